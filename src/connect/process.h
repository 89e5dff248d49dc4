/* connect/process.h: a program that runs under a keeper, so that nothing it starts outlives us. */
#pragma once
#include "base/error.h"
#include "base/names.h"

typedef struct Process Process;

typedef struct ProcessCommand {
    Names arguments;     /* the program's path is the first */
    Options environment; /* beside ours */
    int channel;         /* a descriptor that it gets as number 3; 0 for none */
    int output, errors;  /* its stdout and stderr, and then it has no stdin; 0 to share ours */
    const char *folder;  /* to work in; NULL for ours */
} ProcessCommand;

/* The path of lochan's own program. */
const char *process_own_program(Arena *arena);

/* Freeing the arena kills it, and what it started, if it still runs; so does our own end, however
 * that comes. Any thread may start one. It starts with SIGINT ignored, since what Ctrl-C means is
 * for lochan to decide. */
[[nodiscard]] Process *process_start(Arena *arena, const ProcessCommand *command, Error *err);
/* Sends it a signal. Safe in a signal handler. */
void process_signal(const Process *process, int number);
/* Waits until it has ended, with all that it started, and gives its wait status. */
int process_wait(Process *process);
