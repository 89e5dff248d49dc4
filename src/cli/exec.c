/* cli/exec.c: `lochan exec`, which runs a notebook: here if it is all SQL, else through Python. */
#include "cli/command.h"

#include "base/json.h"
#include "catalog/paths.h"
#include "cli/output.h"
#include "connect/notebook.h"
#include "delta/warm.h"
#include "store/store.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static char **parameters, **settings, **packages, *schema, *output_folder;
static gboolean attached;

static bool run_sql_cell(Session *session, const Cell *cell, Widgets *widgets, Error *err)
{
    Arena *arena = session->arena;
    Script *script = script_open(arena, cell->origin, cell_placed_text(arena, cell));
    while (!script_at_end(script)) {
        Statement *statement;
        if (!notebook_next_statement(arena, session, script, widgets, &statement, err) ||
            (statement && !output_statement(session, statement, OUTPUT_TABLE, err)))
            return false;
    }
    return true;
}

static bool run_in_sql(Session *session, const Notebook *notebook, Widgets *widgets, Error *err)
{
    widgets_add(session->arena, widgets, notebook->file->widgets);
    EACH (step, notebook->steps) {
        Options outer = widgets->given;
        widgets->given = widgets_values(session->arena, &(Widgets){ step->widgets, outer });
        if (!(step->included ? run_in_sql(session, step->included, widgets, err)
                             : run_sql_cell(session, step->cell, widgets, err)))
            return false;
        widgets->given = outer;
    }
    return true;
}

static const Process *running;
static volatile sig_atomic_t stopped_by;

/* The first Ctrl-C is the notebook's to handle. */
static void on_stop(int number)
{
    int saved = errno;
    process_signal(running, number == SIGINT && !stopped_by ? SIGINT : SIGKILL);
    stopped_by = number;
    errno = saved;
}

static Server *start_server(Arena *arena, const Session *session, Names dependencies,
                            Interpreter **interpreter, Error *err)
{
    if (!(*interpreter = interpreter_find(arena, dependencies, err)))
        return NULL;
    const char *mounts = options_get(session->conf, MOUNTS_SETTING);
    options_set(arena, &(*interpreter)->environment, "LOCHAN_HOME", catalog_home(session->catalog));
    if (mounts)
        options_set(arena, &(*interpreter)->environment, MOUNTS_VARIABLE, mounts);
    Session *shared = session_fork(arena, session);
    shared->warm = warm_tables_new(arena);
    ServerOptions options = { shared, .statements = command_statement_hooks(),
                              .interpreter = *interpreter };
    return server_listen_privately(arena, &options, err);
}

static bool run_in_python(const Session *session, const Notebook *notebook, Options given,
                          const char *output, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Interpreter *interpreter;
    Names dependencies = VEC_COPY(arena, notebook->dependencies);
    for (char **package = packages; package && *package; package++)
        PUSH(arena, dependencies, *package);
    const Server *server = start_server(arena, session, dependencies, &interpreter, err);
    if (!server)
        return false;
    PythonCommand command = {
        "lochan.runner",
        VEC_OF(arena, Names, notebook->file->path, json_into_text(arena, json_of_options(given))),
        VEC_OF(arena, Options, { "SPARK_REMOTE", server_url(server) }, { "LOCHAN_OUTPUT", output }),
    };
    Process *process = python_start(arena, interpreter, &command, err);
    if (!(running = process))
        return false;
    int status = 0;
    command_handle_stops(on_stop);
    server_warm_up(session);
    bool ended = python_wait(process, &status, err);
    command_handle_stops(SIG_DFL);
    if (stopped_by && (!ended || status))
        return fail(err, "INTERRUPTED", NOWHERE, "%s was stopped", notebook->file->path);
    return ended && (!status || fail(err, "NOTEBOOK_FAILED", NOWHERE, "%s ended with status %d",
                                     notebook->file->path, status));
}

/* For `import lochan.notebook`: prints a private server's URL, and serves until stdin ends. */
static bool serve_attached(Arena *arena, const Session *session, Error *err)
{
    Interpreter *interpreter;
    const Server *server = start_server(arena, session, (Names){ 0 }, &interpreter, err);
    if (!server)
        return false;
    puts(server_url(server));
    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    while (getchar() != EOF)
        continue;
    return true;
}

static bool pin_schema(Session *session, Names name, Error *err)
{
    EACH (part, name)
        *part = arena_lower(session->arena, *part);
    session->current_catalog = name.len == 2 ? name.items[0] : session->current_catalog;
    session->current_schema = LAST(name);
    name = VEC_OF(session->arena, Names, session->current_catalog, session->current_schema);
    return catalog_ensure_schema(session->catalog, name, err) &&
           session_set(session, LAKEHOUSE_SETTING, names_join(session->arena, name, "."), err);
}

static Names notebook_files(Arena *arena, const Notebook *notebook)
{
    Names files = VEC_OF(arena, Names, notebook->file->path);
    EACH (step, notebook->steps)
        if (step->included)
            PUSH_ALL(arena, files, notebook_files(arena, step->included));
    return files;
}

static bool run_notebook(Session *session, const char *written, Options given, Error *err)
{
    Arena *arena = session->arena;
    session->way_in = "notebook";
    const char *path = catalog_resolve_path(arena, session->catalog, session->conf, written, err);
    const Notebook *notebook = path ? notebook_load(arena, session, path, err) : NULL;
    if (!notebook)
        return false;
    session->entity = (Option){ "NOTEBOOK", notebook->file->path };
    authorship_add_parameters(arena, &session->authorship, given);
    if (!authorship_hash_sources(arena, &session->authorship, notebook_files(arena, notebook), err))
        return false;
    const char *output =
        OWN(arena, g_canonicalize_filename(output_folder ?: "output", NULL), g_free);
    const char *folder = store_parent(arena, notebook->file->path);
    if (!notebook->file->is_plain && chdir(folder) != 0)
        return fail_errno(err, "enter", folder);
    return notebook->needs_python ? run_in_python(session, notebook, given, output, err)
                                  : run_in_sql(session, notebook, &(Widgets){ given }, err);
}

static ExitStatus run_exec(Arena *arena, Names arguments, Error *err)
{
    Options given = { 0 }, conf = { 0 };
    if (!arguments.len && !attached)
        return command_misused(err, "NOTEBOOK is missing");
    Names pinned = schema ? parse_name(arena, schema, err) : (Names){ 0 };
    if (schema && (pinned.len < 1 || pinned.len > 2))
        return command_misused(err, "--schema takes catalog.schema, not '%s'", schema);
    if (!command_parse_pairs(arena, "--param", parameters, &given, err) ||
        !command_parse_pairs(arena, "--conf", settings, &conf, err))
        return EXIT_USAGE;
    Session *session = command_open_with(arena, conf, err);
    return session && (!schema || pin_schema(session, pinned, err)) &&
                   (attached ? serve_attached(arena, session, err)
                             : run_notebook(session, arguments.items[0], given, err))
               ? EXIT_DONE
               : EXIT_FAILED;
}

static const GOptionEntry options[] = {
    { "param", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &parameters, "A widget's value; repeatable",
      "NAME=VALUE" },
    { "schema", 0, 0, G_OPTION_ARG_FILENAME, &schema, "For bare table names, Files/ and Tables/",
      "CATALOG.SCHEMA" },
    CONF_ENTRY(settings, "A setting, such as mounts; repeatable"),
    { "output", 0, 0, G_OPTION_ARG_FILENAME, &output_folder,
      "For figures and HTML; by default ./output", "DIR" },
    { "package", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME_ARRAY, &packages },
    { "attached", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &attached },
    G_OPTION_ENTRY_NULL,
};

const Command exec_command = {
    .name = "exec",
    .summary = "Run a notebook or a script with spark, dbutils and display",
    .arguments = "NOTEBOOK",
    .argument_count = 1,
    .arguments_optional = true,
    .details = "NOTEBOOK is a .py, .sql or .ipynb file. A secret is the variable\n"
               "LOCHAN_SECRET_<SCOPE>_<KEY>.",
    .options = options,
    .run = run_exec,
};
