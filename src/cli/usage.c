/* Help and the man page. */
#include "cli/usage.h"

#define PURPOSE "runs Lakeflow and Spark Declarative Pipelines on Delta tables, without a JVM"
#define LAKEHOUSE "The lakehouse is the folder $LOCHAN_HOME, by default $XDG_DATA_HOME/lochan."
#define EXIT_STATUS "0 done, 1 failed, 2 wrong usage."

const GOptionEntry help_option = { "help", 'h', .description = "Show this help" };

static const Option own_options[] = {
    { "--version", "Print the version" },
    { "--completion SHELL", "Print completions for bash, zsh or fish" },
    { "--man", "Print the man page" },
};

ShownOptions usage_options(Arena *arena, const Command *command)
{
    ShownOptions shown = { 0 };
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            PUSH(arena, shown, option);
    PUSH(arena, shown, &help_option);
    return shown;
}

static const char *option_form(Arena *arena, const GOptionEntry *option)
{
    return arena_printf(arena, "%s--%s%s%s",
                        option->short_name ? arena_printf(arena, "-%c, ", option->short_name) : "",
                        option->long_name, option->arg_description ? " " : "",
                        option->arg_description ?: "");
}

static const char *command_form(Arena *arena, const Command *command)
{
    return arena_printf(arena, "lochan %s [OPTIONS]%s%s", command->name,
                        command->arguments ? " " : "", command->arguments ?: "");
}

static const char *line_end(const char *text)
{
    return g_str_has_suffix(text, "\n") ? "" : "\n";
}

void usage_print_overview(FILE *out)
{
    fputs("lochan " PURPOSE ".\n\nUsage: lochan COMMAND [OPTIONS]\n\nCommands:\n", out);
    EACH (command, commands)
        fprintf(out, "  %-15s %s\n", (*command)->name, (*command)->summary);
    fputs("\nIn place of a command:\n", out);
    for (size_t i = 0; i < G_N_ELEMENTS(own_options); i++)
        fprintf(out, "  %-19s %s\n", own_options[i].key, own_options[i].value);
    fputs("\n`lochan COMMAND --help` lists a command's options.\n" LAKEHOUSE
          "\nExit status: " EXIT_STATUS "\n",
          out);
}

void usage_print_help(Arena *arena, const Command *command)
{
    printf("%s.\n\nUsage: %s\n\nOptions:\n", command->summary, command_form(arena, command));
    ShownOptions options = usage_options(arena, command);
    EACH (option, options) {
        int indent = (*option)->short_name ? 0 : 4;
        printf("  %*s%-*s %s\n", indent, "", 27 - indent, option_form(arena, *option),
               (*option)->description);
    }
    if (command->details)
        printf("\n%s%s", command->details, line_end(command->details));
}

static const char *roff(Arena *arena, const char *text)
{
    GString *escaped = g_string_assign(arena_string(arena), text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_replace(escaped, "'", "\\(aq", 0);
    g_string_replace(escaped, "\n.", "\n\\&.", 0);
    return g_string_prepend(escaped, *text == '.' ? "\\&" : "")->str;
}

static void print_man_item(Arena *arena, const char *term, const char *meaning)
{
    printf(".TP\n\\fB%s\\fR\n%s\n", roff(arena, term), roff(arena, meaning));
}

void usage_print_man_page(Arena *arena)
{
    puts(".TH LOCHAN 1 \"\" \"lochan " LOCHAN_VERSION "\"\n.SH NAME\nlochan \\- " PURPOSE
         "\n.SH SYNOPSIS\n.B lochan\nCOMMAND [OPTIONS]\n.SH OPTIONS");
    for (size_t i = 0; i < G_N_ELEMENTS(own_options); i++)
        print_man_item(arena, own_options[i].key, own_options[i].value);
    puts(".SH COMMANDS");
    EACH (each, commands) {
        const Command *command = *each;
        printf(".SS \"%s\"\n%s.\n", command_form(arena, command), roff(arena, command->summary));
        ShownOptions options = usage_options(arena, command);
        EACH (option, options)
            if (*option != &help_option)
                print_man_item(arena, option_form(arena, *option), (*option)->description);
        if (command->details)
            printf(".PP\n.nf\n%s%s.fi\n", roff(arena, command->details),
                   line_end(command->details));
    }
    puts(".SH ENVIRONMENT\n" LAKEHOUSE "\n.SH EXIT STATUS\n" EXIT_STATUS
         "\n.SH SEE ALSO\nThe manual, which is installed in share/doc/lochan.");
}
