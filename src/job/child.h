/* job/child.h: a command of lochan's as a process of its own, whose output is kept. */
#pragma once
#include "catalog/job_runs.h"

/* An order to stop, which any number of threads can wait for. It is never taken back. */
typedef struct Stop Stop;

[[nodiscard]] Stop *stop_new(Arena *arena, Error *err);
/* Safe in a signal handler. */
void stop_give(const Stop *stop);
/* Whether it has been given, or is within that many microseconds. */
bool stop_comes(const Stop *stop, int64_t within);

/* Gets each line that a child prints, without its line break. */
typedef struct Echo {
    void (*print)(void *data, const char *label, const char *line, bool is_error);
    void *data;
} Echo;

typedef struct ChildCommand {
    const Catalog *catalog; /* of the lakehouse that it works on */
    Names arguments;        /* "run", "--spec" and so on */
    Options environment;
    const char *folder, *output_file;
    int64_t timeout; /* microseconds; 0 for none */
    const Stop *stop;
    const char *label;
    Echo echo; /* may be empty */
} ChildCommand;

/* Returns when it has ended, with all that it started. Unless it succeeded, *message says why. */
RunState child_run(Arena *arena, const ChildCommand *command, const char **message);
