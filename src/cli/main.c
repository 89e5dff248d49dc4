/* cli/main.c: picks the command, reads its options and runs it. */
#include "cli/usage.h"

#include "cli/deferred.h"
#include "connect/keeper.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void free_option_values(const Command *command)
{
    for (const GOptionEntry *option = command->options; option && option->long_name; option++) {
        if (option->arg == G_OPTION_ARG_FILENAME || option->arg == G_OPTION_ARG_STRING)
            g_clear_pointer((char **)option->arg_data, g_free);
        if (option->arg == G_OPTION_ARG_FILENAME_ARRAY || option->arg == G_OPTION_ARG_STRING_ARRAY)
            g_clear_pointer((char ***)option->arg_data, g_strfreev);
    }
}

static ExitStatus refuse_argument(const Command *command, const char *argument, Error *err)
{
    command_misused(err, "unexpected argument '%s'", argument);
    bool is_path = g_file_test(argument, G_FILE_TEST_EXISTS);
    const char *likely[] = { is_path ? "spec" : "execute", is_path ? "file" : NULL, NULL };
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (g_strv_contains(likely, option->long_name))
            error_hint(err, "Put --%s before it.", option->long_name);
    return EXIT_USAGE;
}

/* argv[0] is the command's name. */
static ExitStatus invoke(Arena *arena, const Command *command, int argc, char **argv, Error *err)
{
    gboolean wants_help = false;
    GOptionEntry common[] = { help_option, G_OPTION_ENTRY_NULL };
    common[0].arg_data = &wants_help;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, common, NULL);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        return command_misused(err, "%s", error->message);
    if (wants_help) {
        usage_print_help(arena, command);
        return EXIT_DONE;
    }
    Names arguments = { 0 };
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--") != 0)
            PUSH(arena, arguments, argv[i]);
    if (arguments.len > command->argument_count)
        return refuse_argument(command, arguments.items[command->argument_count], err);
    if (arguments.len < command->argument_count && !command->arguments_optional)
        return command_misused(err, "%s is missing", command->arguments);
    if (command->is_server)
        deferred_load_all();
    return command->run(arena, arguments, err);
}

static const Command *find_command(Arena *arena, const char *name, Error *err)
{
    Names names = { 0 };
    EACH (command, commands) {
        if (g_str_equal((*command)->name, name))
            return *command;
        PUSH(arena, names, (*command)->name);
    }
    const char *near = names_nearest(names, name);
    command_misused(err, "there is no command '%s'", name);
    return near ? error_hint(err, "Did you mean `lochan %s`?", near)
                : error_hint(err, "`lochan --help` lists the commands.");
}

static ExitStatus describe_program(Arena *arena, const char *option, const char *value, Error *err)
{
    if (g_str_equal(option, "--version"))
        puts("lochan " LOCHAN_VERSION);
    else if (g_str_equal(option, "--man"))
        usage_print_man_page(arena);
    else if (!g_str_equal(option, "--completion"))
        return command_misused(err, "a command must come before %s; `lochan --help` lists them",
                               option);
    else if (!value || !usage_print_completion(arena, value))
        return command_misused(err, "--completion takes bash, zsh or fish");
    return EXIT_DONE;
}

static ExitStatus dispatch(int argc, char **argv, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool wants_help =
        argc > 1 && g_strv_contains((const char *[]){ "help", "--help", "-h", NULL }, argv[1]);
    if (argc < 2 + wants_help) {
        usage_print_overview(wants_help ? stdout : stderr);
        return wants_help ? EXIT_DONE : EXIT_USAGE;
    }
    if (!wants_help && argv[1][0] == '-')
        return describe_program(arena, argv[1], argv[2], err);
    const Command *command = find_command(arena, argv[1 + wants_help], err);
    if (!command)
        return EXIT_USAGE;
    if (wants_help) {
        usage_print_help(arena, command);
        return EXIT_DONE;
    }
    ExitStatus status = invoke(arena, command, argc - 1, argv + 1, err);
    free_option_values(command);
    if (status == EXIT_USAGE && err->code && !err->hint)
        error_hint(err, "See `lochan %s --help`.", command->name);
    return status;
}

/* GLib aborts when the system refuses it memory or a thread. Ending here is as safe as a kill. */
static void handle_fatal(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    if (!strstr(message, "failed to allocate") && !strstr(message, "creating thread"))
        return g_log_default_handler(domain, level, message, data);
    fputs("error: [OUT_OF_MEMORY] the system has no more memory for this process\n"
          "  hint: Lower the settings lochan.memory_limit and lochan.threads.\n",
          stderr);
    _exit(EXIT_FAILED);
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[0], KEEPER_NAME) == 0)
        return keeper_main(argv);
    g_auto(Error) err = { 0 };
    /* Page faults cost as much as the work, so malloc keeps freed blocks for their next use. */
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    signal(SIGXFSZ, SIG_IGN); /* a write past `ulimit -f` then fails, as on a full disk */
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, handle_fatal, NULL);
    notice_set_handler(command_print_notice, NULL);
    ExitStatus status = dispatch(argc, argv, &err);
    if (fflush(stdout) != 0 && status == EXIT_DONE) {
        fail_errno(&err, "write to", "the standard output");
        status = EXIT_FAILED;
    }
    if (err.code)
        command_print_error(&err);
    return status;
}
