/* connect/process.c: starts a keeper, and talks to it. */
#include "connect/process.h"

#include "connect/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
enum { CHANNEL = 3 };

struct Process {
    pid_t keeper;
    int line;
    GMutex lock; /* of what follows */
    bool ended;
    int status;
};

const char *process_own_program(Arena *arena)
{
    static const char replaced[] = " (deleted)";
    char *path = arena_own(arena, g_file_read_link(SELF, NULL), g_free);
    if (path && g_str_has_suffix(path, replaced))
        path[strlen(path) - strlen(replaced)] = '\0';
    return path ?: SELF;
}

static void arrange_files(posix_spawn_file_actions_t *files, const ProcessCommand *command,
                          int line)
{
    if (command->output) {
        posix_spawn_file_actions_adddup2(files, command->output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(files, command->errors, STDERR_FILENO);
        posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    if (command->channel)
        posix_spawn_file_actions_adddup2(files, command->channel, CHANNEL);
    else
        posix_spawn_file_actions_addopen(files, CHANNEL, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(files, line, KEEPER_LINE);
}

/* Returns an errno value. */
static int spawn_keeper(pid_t *keeper, const ProcessCommand *command, int line)
{
    /* Out of the way of the channel, which is put in place first. */
    int moved = fcntl(line, F_DUPFD_CLOEXEC, KEEPER_LINE + 1);
    if (moved < 0)
        return errno;
    g_autoptr(Arena) arena = arena_new();
    Names arguments = VEC_OF(arena, Names, KEEPER_NAME, command->folder ?: ".");
    PUSH_ALL(arena, arguments, command->arguments);
    PUSH(arena, arguments, NULL);
    g_auto(GStrv) variables = g_get_environ();
    EACH (variable, command->environment)
        variables = g_environ_setenv(variables, variable->key, variable->value, true);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    arrange_files(&files, command, moved);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure =
        posix_spawn(keeper, SELF, &files, &attributes, (char **)arguments.items, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(moved);
    return failure;
}

int process_wait(Process *process)
{
    G_MUTEX_AUTO_LOCK(&process->lock, locked);
    if (!process->ended) {
        if (TEMP_FAILURE_RETRY(read(process->line, &process->status, sizeof(int))) != sizeof(int))
            process->status = W_EXITCODE(0, SIGKILL); /* the keeper was killed, and so was it */
        TEMP_FAILURE_RETRY(waitpid(process->keeper, NULL, 0));
        process->ended = true;
    }
    return process->status;
}

static void end_process(Process *process)
{
    shutdown(process->line, SHUT_WR);
    process_wait(process);
    close(process->line);
    g_mutex_clear(&process->lock);
}

Process *process_start(Arena *arena, const ProcessCommand *command, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "start", command->arguments.items[0]);
    Process *process = NEW(arena, Process, .line = ends[0]);
    int failure = spawn_keeper(&process->keeper, command, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        errno = failure;
        return fail_errno(err, "start", command->arguments.items[0]);
    }
    g_mutex_init(&process->lock);
    return OWN(arena, process, end_process);
}

void process_signal(const Process *process, int number)
{
    send(process->line, &(unsigned char){ number }, 1, MSG_NOSIGNAL);
}
