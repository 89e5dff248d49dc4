/* connect/python.c: finds an interpreter, and starts its processes, each under a keeper. */
#include "connect/python.h"

#include "store/store.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The program is build/lochan, or once installed bin/lochan, in the folder that holds python/ and
 * .env/. */
static const char *installed(Arena *arena, const char *path)
{
    const char *self = process_own_program(arena);
    return store_join(arena, store_parent(arena, store_parent(arena, self)), path);
}

bool python_open_channel(int ends[2], Error *err)
{
    return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ||
           fail_errno(err, "open", "a channel to Python");
}

Process *python_start(Arena *arena, const Interpreter *interpreter, const PythonCommand *command,
                      Error *err)
{
    ProcessCommand whole = {
        VEC_OF(arena, Names, interpreter->program, installed(arena, "python/lochan/launch.py"),
               arena_printf(arena, "%d", interpreter->import_paths.len)),
        VEC_OF(arena, Options, { "LOCHAN", process_own_program(arena) }),
        command->channel,
    };
    PUSH_ALL(arena, whole.arguments, interpreter->import_paths);
    PUSH(arena, whole.arguments, command->module);
    PUSH_ALL(arena, whole.arguments, command->arguments);
    PUSH_ALL(arena, whole.environment, interpreter->environment);
    PUSH_ALL(arena, whole.environment, command->environment);
    return process_start(arena, &whole, err);
}

bool python_wait(Process *process, int *status, Error *err)
{
    int ending = process_wait(process);
    if (WIFSIGNALED(ending))
        return fail(err, "PYTHON_PROCESS_DIED", NOWHERE, "Python was ended by signal %d (%s)",
                    WTERMSIG(ending), g_strsignal(WTERMSIG(ending)));
    *status = WEXITSTATUS(ending);
    return true;
}

/* Sets *program to the user's interpreter, if one is active. */
static bool find_active(Arena *arena, const char **program, Error *err)
{
    const char *named = g_getenv("PYSPARK_PYTHON");
    if (named && *named) {
        *program = arena_own(arena, g_find_program_in_path(named), g_free);
        return *program || fail(err, "PYTHON_NOT_FOUND", NOWHERE,
                                "PYSPARK_PYTHON names %s, which is not a program", named);
    }
    static const char *const prefixes[] = { "VIRTUAL_ENV", "CONDA_PREFIX" };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes) && !*program; i++) {
        const char *prefix = g_getenv(prefixes[i]);
        const char *candidate = prefix && *prefix ? store_join(arena, prefix, "bin/python") : NULL;
        if (candidate && store_exists(candidate))
            *program = candidate;
    }
    return true;
}

/* Only the interpreter itself can tell what it lacks. It answers with the program to use. */
static const char *complete(Arena *arena, const Interpreter *base, Names dependencies, Error *err)
{
    int ends[2], status = 0;
    if (!python_open_channel(ends, err))
        return NULL;
    g_autoptr(Arena) scratch = arena_new();
    PythonCommand command = { "lochan.environment", dependencies, .channel = ends[1] };
    Process *process = python_start(scratch, base, &command, err);
    close(ends[1]);
    bool ended = process && python_wait(process, &status, err);
    char answer[PATH_MAX];
    ssize_t size = recv(ends[0], answer, sizeof answer, MSG_DONTWAIT);
    close(ends[0]);
    if (!ended)
        return NULL;
    if (status == 0 && size > 0)
        return arena_strndup(arena, answer, size);
    return fail(err, "PYTHON_ENVIRONMENT_FAILED", NOWHERE, "cannot prepare %s%s%s", base->program,
                dependencies.len ? " with " : "", names_join(scratch, dependencies, " "));
}

Interpreter *interpreter_find(Arena *arena, Names dependencies, Error *err)
{
    const char *own = installed(arena, ".env/bin/python"), *package = installed(arena, "python");
    if (!store_exists(own) || !store_exists(package)) {
        fail(err, "PYTHON_NOT_FOUND", NOWHERE, "%s is missing", store_exists(own) ? package : own);
        return error_hint(err,
                          "Leave the program where it was built or installed, and link to it.");
    }
    const char *active = NULL;
    if (!find_active(arena, &active, err))
        return NULL;
    Interpreter *found = NEW(arena, Interpreter, active ?: own, VEC_OF(arena, Names, package));
    if (active || dependencies.len)
        found->program = complete(arena, found, dependencies, err);
    return found->program ? found : NULL;
}
