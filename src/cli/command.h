/* cli/command.h: the commands of the program, and what they have in common. */
#pragma once
#include "statement/statement.h"

typedef enum ExitStatus { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 } ExitStatus;

typedef struct Command {
    const char *name;
    const char *summary;     /* one line, without a full stop */
    const char *arguments;   /* those after the options, for the usage line: "DIR"; or NULL */
    int argument_count;      /* exactly this many are required */
    bool arguments_optional; /* ... unless this is set */
    bool is_server;          /* it goes on until it is stopped */
    const char *details;     /* printed at the end of --help; may be NULL */
    /* Ends with G_OPTION_ENTRY_NULL; may be NULL. The entries point at static variables of the
     * command's file. Their strings are freed after `run` returns. Use G_OPTION_ARG_FILENAME
     * and G_OPTION_ARG_FILENAME_ARRAY for text, which leave its bytes as they are. */
    const GOptionEntry *options;
    /* If it sets *err, that is printed. The arena is freed afterwards. */
    ExitStatus (*run)(Arena *arena, Names arguments, Error *err);
} Command;

typedef struct Commands {
    const Command *const *items;
    int len;
} Commands;

/* In the order of the help. */
extern const Commands commands;

#define CONF_ENTRY(pairs, meaning)                                                                 \
    { "conf", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(pairs), meaning, "KEY=VALUE" }
#define DRY_RUN_ENTRY(flag)                                                                        \
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &(flag), "Only show what it would do", NULL }

/* On the lakehouse that the environment names, computing with DuckDB. */
[[nodiscard]] Session *command_open_session(Arena *arena, Error *err);
/* The same, with these settings. */
[[nodiscard]] Session *command_open_with(Arena *arena, Options conf, Error *err);
/* What statements, wherever they are run, need from pipelines. */
StatementHooks command_statement_hooks(void);

/* Adds the `key=value` arguments of an option such as --conf; `pairs` may be NULL. */
[[nodiscard]] bool command_parse_pairs(Arena *arena, const char *option, char **pairs,
                                       Options *parsed, Error *err);

/* The items of `a, b`, without spaces and empty ones. */
Names command_split_list(Arena *arena, const char *list);

/* For SIGINT and SIGTERM. */
void command_handle_stops(void (*handler)(int));

/* Sets *err to a complaint about the command line, and returns EXIT_USAGE. */
ExitStatus command_misused(Error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* On stderr, with control characters made visible. */
void command_print_error(const Error *err);
/* The same for a notice; this is the handler that commands start with. */
void command_print_notice(void *data, const char *text);
/* The same for a line of progress. */
void command_print_line(const char *text);

/* A line on stdout, with control characters made visible. */
void command_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Appends text for a terminal: control characters become escapes such as \n and \x1b. */
void command_append_visible(GString *out, const char *text, size_t length);
char *command_visible(Arena *arena, const char *text);
/* The terminal cells that such text takes. */
int command_text_width(const char *text);
