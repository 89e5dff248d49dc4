/* Shell completions. Each offers commands, their actions and their options, and else files. */
#include "cli/usage.h"

/* The details of a command with actions start with a list of them, two spaces in. */
static Names actions_of(Arena *arena, const Command *command)
{
    Names actions = { 0 };
    if (!command->details || !g_str_has_prefix(command->details, "Actions:\n"))
        return actions;
    for (const char *at = strchr(command->details, '\n'); at && g_str_has_prefix(at, "\n  ");
         at = strchr(at + 1, '\n'))
        if (at[3] != ' ')
            PUSH(arena, actions, arena_strndup(arena, at + 3, strcspn(at + 3, " ")));
    return actions;
}

static const char *quoted(Arena *arena, const char *text)
{
    return OWN(arena, g_shell_quote(text), g_free);
}

static void print_bash(Arena *arena)
{
    fputs("_lochan() {\n  local word=${COMP_WORDS[COMP_CWORD]} options actions words\n"
          "  case ${COMP_WORDS[1]} in\n",
          stdout);
    Names names = { 0 };
    EACH (command, commands) {
        PUSH(arena, names, (*command)->name);
        printf("    %s) actions='%s' options='", LAST(names),
               names_join(arena, actions_of(arena, *command), " "));
        ShownOptions options = usage_options(arena, *command);
        EACH (option, options)
            printf(" --%s", (*option)->long_name);
        puts("' ;;");
    }
    printf("  esac\n  if ((COMP_CWORD == 1)); then words='%s --help --version'\n"
           "  elif [[ $word == -* ]]; then words=$options\n"
           "  elif ((COMP_CWORD == 2)); then words=$actions\n  fi\n"
           "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n}\n"
           "complete -o default -F _lochan lochan\n",
           names_join(arena, names, " "));
}

static const char *zsh_option(Arena *arena, const GOptionEntry *option)
{
    GString *meaning = g_string_assign(arena_string(arena), option->description);
    g_string_replace(meaning, "]", "\\]", 0);
    return quoted(arena, arena_printf(arena, "*--%s[%s]%s", option->long_name, meaning->str,
                                      option->arg == G_OPTION_ARG_NONE ? "" : ":value:_files"));
}

static void print_zsh(Arena *arena)
{
    puts("#compdef lochan\nif ((CURRENT == 2)); then\n  local -a known=(");
    EACH (command, commands)
        printf("    %s\n",
               quoted(arena, arena_printf(arena, "%s:%s", (*command)->name, (*command)->summary)));
    puts("  )\n  _describe command known\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] "
         "in");
    EACH (command, commands) {
        printf("  %s) _arguments", (*command)->name);
        ShownOptions options = usage_options(arena, *command);
        EACH (option, options)
            printf(" \\\n    %s", zsh_option(arena, *option));
        Names actions = actions_of(arena, *command);
        if (actions.len)
            printf(" '1:action:(%s)'", names_join(arena, actions, " "));
        puts(" '*:file:_files' ;;");
    }
    puts("esac");
}

static void print_fish(Arena *arena)
{
    EACH (command, commands) {
        const char *name = (*command)->name;
        printf("complete -c lochan -f -n __fish_use_subcommand -a %s -d %s\n", name,
               quoted(arena, (*command)->summary));
        const char *within = arena_printf(
            arena, "complete -c lochan -n 'test (commandline -opc)[2] = %s 2>/dev/null'", name);
        Names actions = actions_of(arena, *command);
        if (actions.len)
            printf("%s -a '%s'\n", within, names_join(arena, actions, " "));
        ShownOptions options = usage_options(arena, *command);
        EACH (option, options)
            printf("%s -l %s%s -d %s\n", within, (*option)->long_name,
                   (*option)->arg == G_OPTION_ARG_NONE ? "" : " -r",
                   quoted(arena, (*option)->description));
    }
}

bool usage_print_completion(Arena *arena, const char *shell)
{
    typeof(print_bash) *print = g_str_equal(shell, "bash")   ? print_bash
                                : g_str_equal(shell, "zsh")  ? print_zsh
                                : g_str_equal(shell, "fish") ? print_fish
                                                             : NULL;
    if (print)
        print(arena);
    return print;
}
