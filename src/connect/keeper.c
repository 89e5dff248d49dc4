/* connect/keeper.c: runs a program, and adopts and kills the processes that it leaves. */
#include "connect/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static void become(const char *folder, char **program, pid_t keeper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper)
        _exit(1);
    /* A terminal sends Ctrl-C to all of us, and what it means is for lochan to decide. */
    signal(SIGINT, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (g_str_equal(folder, ".") || chdir(folder) == 0)
        execv(program[0], program);
    fprintf(stderr, "error: cannot run %s: %s\n", program[0], g_strerror(errno));
    _exit(127);
}

/* Whether the child ended, as opposed to lochan. */
static bool watch(pid_t child, int *status)
{
    sigset_t ended;
    sigemptyset(&ended);
    sigaddset(&ended, SIGCHLD);
    struct pollfd events[] = { { KEEPER_LINE, POLLIN }, { signalfd(-1, &ended, 0), POLLIN } };
    while (poll(events, G_N_ELEMENTS(events), -1) >= 0 || errno == EINTR) {
        unsigned char number;
        struct signalfd_siginfo unused;
        if (events[0].revents && (read(KEEPER_LINE, &number, 1) != 1 || kill(child, number) != 0))
            break;
        if (events[1].revents && read(events[1].fd, &unused, sizeof unused) > 0)
            for (pid_t found; (found = waitpid(-1, status, WNOHANG)) > 0;)
                if (found == child)
                    return true;
    }
    return false;
}

static bool is_our_child(const char *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%s/stat", process), *stat = NULL;
    if (!g_ascii_isdigit(*process) || !g_file_get_contents(path, &stat, NULL, NULL))
        return false;
    const char *name_end = strrchr(stat, ')');
    return name_end && g_ascii_strtoll(name_end + strlen(") S "), NULL, 10) == getpid();
}

static int kill_children(void)
{
    int killed = 0;
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    for (const char *name; processes && (name = g_dir_read_name(processes));)
        killed += is_our_child(name) && kill((pid_t)g_ascii_strtoll(name, NULL, 10), SIGKILL) == 0;
    return killed;
}

/* The orphans of each generation become our children in turn. */
static void kill_descendants(void)
{
    for (pid_t ended; (ended = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (ended == 0 && (kill_children() == 0 || wait(NULL) < 0))
            return;
}

int keeper_main(char **argv)
{
    prctl(PR_SET_NAME, KEEPER_NAME);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGCHLD, SIG_DFL);
    g_closefrom(KEEPER_LINE + 1);
    fcntl(KEEPER_LINE, F_SETFD, FD_CLOEXEC);
    pid_t keeper = getpid(), child = fork();
    if (child < 0)
        return 1;
    if (child == 0)
        become(argv[1], argv + 2, keeper);
    close(KEEPER_LINE - 1); /* the program's channel must close when the program closes it */
    int status;
    if (!watch(child, &status))
        status = W_EXITCODE(0, SIGKILL);
    kill_descendants();
    return write(KEEPER_LINE, &status, sizeof status) != sizeof status;
}
