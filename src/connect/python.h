/* connect/python.h: the Python processes that lochan starts. None outlives it. */
#pragma once
#include "connect/process.h"

typedef struct Interpreter {
    const char *program;
    Names import_paths;  /* put ahead on sys.path: lochan's own package, a project's root */
    Options environment; /* variables that its processes get beside ours */
} Interpreter;

/* The user's own interpreter if one is active, else lochan's. With `dependencies`, as pip takes
 * them, an environment on top of it that has those, which is made once and kept. One that starts
 * with a dash is split as a shell would: "-r /project/requirements.txt". */
[[nodiscard]] Interpreter *interpreter_find(Arena *arena, Names dependencies, Error *err);

/* Two connected sockets, which no process inherits. */
[[nodiscard]] bool python_open_channel(int ends[2], Error *err);

typedef struct PythonCommand {
    const char *module; /* run as by `python -m` */
    Names arguments;
    Options environment;
    int channel; /* a descriptor that the process gets as number 3; 0 for none */
} PythonCommand;

/* As process_start; it shares our standard streams. */
[[nodiscard]] Process *python_start(Arena *arena, const Interpreter *interpreter,
                                    const PythonCommand *command, Error *err);
/* Waits for its end. Sets *status to its exit status, or fails with the signal that ended it. */
[[nodiscard]] bool python_wait(Process *process, int *status, Error *err);
