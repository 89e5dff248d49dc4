/* cli/sql.c: `lochan sql`, which runs statements from an argument, a file, stdin or a prompt. */
#include "cli/command.h"

#include "catalog/users.h"
#include "cli/output.h"
#include "cli/shell.h"
#include "sql/parse.h"

#include <unistd.h>

static char **texts, **files, **settings, *format_name, *user;
static gboolean keep_going;

typedef struct Console {
    Arena *arena; /* holds the scripts, and so outlives the session's temporary views */
    Session *session;
    OutputFormat format;
} Console;

static bool run_next(const Console *console, Script *script, Error *err)
{
    Statement *statement;
    if (!script_next(script, console->session->conf, &statement, err))
        return false;
    if (!statement)
        return true;
    bool only_last = console->format == OUTPUT_CSV || console->format == OUTPUT_JSON;
    OutputFormat format = only_last && !script_at_end(script) ? OUTPUT_NONE : console->format;
    return output_statement(console->session, statement, format, err);
}

/* Prints the errors itself, and returns whether there were none. */
static bool run_script(const Console *console, Script *script)
{
    bool clean = true;
    do {
        g_auto(Error) err = { 0 };
        if (!run_next(console, script, &err)) {
            command_print_error(&err);
            clean = false;
        }
    } while ((clean || keep_going) && !script_at_end(script));
    return clean;
}

static void run_entry(void *data, const char *text)
{
    const Console *console = data;
    run_script(console, script_open(console->arena, NULL, text));
}

static bool choose_format(OutputFormat *format, Error *err)
{
    static const char *names[] = { [OUTPUT_TABLE] = "table",
                                   [OUTPUT_CSV] = "csv",
                                   [OUTPUT_JSON] = "json",
                                   [OUTPUT_PLAIN] = "plain" };
    int found = names_find((Names){ names, G_N_ELEMENTS(names) }, format_name ?: "table");
    if (found < 0)
        command_misused(err, "--format is table, csv, json or plain, not '%s'", format_name);
    else
        *format = found;
    return found >= 0;
}

static ExitStatus run_sql(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    Console console = { arena };
    Options conf = { 0 };
    if ((texts && (files || texts[1])) || (files && files[1]))
        return command_misused(err, "give one -e or one -f");
    if (!choose_format(&console.format, err) ||
        !command_parse_pairs(arena, "--conf", settings, &conf, err))
        return EXIT_USAGE;
    if (!(console.session = command_open_with(arena, conf, err)))
        return EXIT_FAILED;
    console.session->user = arena_lower(arena, user ?: OWNER_USER);
    if (!users_require(console.session->catalog, PRINCIPAL_USER, console.session->user, err))
        return EXIT_FAILED;
    if (!texts && !files && isatty(STDIN_FILENO)) {
        shell_run(console.session, run_entry, &console);
        return EXIT_DONE;
    }
    Script *script = texts ? script_open(arena, NULL, *texts)
                           : script_read_file(arena, files ? *files : "-", err);
    return script && run_script(&console, script) ? EXIT_DONE : EXIT_FAILED;
}

static const GOptionEntry options[] = {
    { "execute", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &texts, "Run these statements", "SQL" },
    { "file", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &files, "Run a script or a SQL notebook",
      "FILE" },
    { "format", 0, 0, G_OPTION_ARG_FILENAME, &format_name,
      "table (the default), csv, json or plain", "FORMAT" },
    CONF_ENTRY(settings, "Set a setting, or a value for ${KEY}; repeatable"),
    { "user", 0, 0, G_OPTION_ARG_FILENAME, &user,
      "Run with this user's rights, masks and row filters", "NAME" },
    { "keep-going", 0, 0, G_OPTION_ARG_NONE, &keep_going, "Go on after a statement fails" },
    G_OPTION_ENTRY_NULL,
};

const Command sql_command = {
    .name = "sql",
    .summary = "Run Spark SQL on the lakehouse",
    .details = "Without -e or -f it reads the standard input, or opens a shell on a terminal.\n"
               "csv and json print only the last statement's rows; json is one object a line.",
    .options = options,
    .run = run_sql,
};
