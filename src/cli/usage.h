/* cli/usage.h: the command table as help, as a man page and as shell completions, on stdout. */
#pragma once
#include "cli/command.h"

#include <stdio.h>

extern const GOptionEntry help_option;

typedef VEC(const GOptionEntry *) ShownOptions;
/* Those that are not hidden, and --help. */
ShownOptions usage_options(Arena *arena, const Command *command);

void usage_print_overview(FILE *out);
void usage_print_help(Arena *arena, const Command *command);
void usage_print_man_page(Arena *arena);
/* False unless the shell is bash, zsh or fish. */
[[nodiscard]] bool usage_print_completion(Arena *arena, const char *shell);
