/* Preloaded, this stands between a process and the files under $DISK_ROOT, and numbers its calls.
 *
 * It runs the program once for each line "N KIND" of its input, and then prints "#exit STATUS".
 * Forking spares each run the loading of libraries. KIND says what happens at the Nth call:
 *
 *       eio        it fails;                       eio+      so does every later one
 *       enospc     it fails if it needs space;     enospc+   so does every later one that does
 *       vanish     the file $DISK_VICTIM is deleted just before it
 *       trace      nothing, but $DISK_TRACE gets a line for each call, and the bytes written
 *
 * Nothing is really synced: tests/faults/crashes.py works out from the trace what would last. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct Call {
    const char *name, *path, *other_path;
    int file; /* if there is no path, or the folder that it starts from */
    bool needs_space;
    long offset;
    const void *data;
} Call;

static const char *root;
static char kind[16];
static long fault_at, calls;
static int trace = -1;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local char place[2 * PATH_MAX];

/* Returns only in the copies. */
__attribute__((constructor)) static void serve(void)
{
    enum { MOST_SECONDS = 300 };
    char line[64], *rest;
    unsetenv("LD_PRELOAD");
    for (int status; fgets(line, sizeof line, stdin);) {
        pid_t copy = fork();
        if (copy) {
            waitpid(copy, &status, 0);
            dprintf(STDOUT_FILENO, "#exit %d\n", status);
            continue;
        }
        fault_at = strtol(line, &rest, 10);
        snprintf(kind, sizeof kind, "%.*s", (int)strcspn(rest + 1, "\n"), rest + 1);
        if (strcmp(kind, "trace") == 0)
            trace = open(getenv("DISK_TRACE"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        root = getenv("DISK_ROOT");
        alarm(MOST_SECONDS);
        return;
    }
    _exit(0);
}

/* Sets `place` to the whole path. */
static bool is_watched(const Call *call)
{
    long length = 0;
    if (!root)
        return false;
    if (!call->path || *call->path != '/') {
        char link[64] = "/proc/self/cwd";
        if (call->file != AT_FDCWD)
            snprintf(link, sizeof link, "/proc/self/fd/%d", call->file);
        if ((length = readlink(link, place, PATH_MAX)) < 0)
            return false;
    }
    snprintf(place + length, PATH_MAX, "%s%s", length && call->path ? "/" : "", call->path ?: "");
    return strncmp(place, root, strlen(root)) == 0;
}

/* The error that the call is to get, or 0. */
static int next_fault(const Call *call)
{
    if (++calls < fault_at || (calls > fault_at && !strchr(kind, '+')))
        return 0;
    if (strcmp(kind, "vanish") == 0) {
        syscall(SYS_unlinkat, AT_FDCWD, getenv("DISK_VICTIM"), 0);
        return 0;
    }
    return strstr(kind, "eio") ? EIO : strstr(kind, "enospc") && call->needs_space ? ENOSPC : 0;
}

static long record(const Call *call, long result)
{
    int failure = errno;
    struct stat status = { 0 };
    char line[4 * PATH_MAX];
    bool is_opened = strcmp(call->name, "create") == 0;
    if (trace >= 0 && (is_opened || !call->path))
        syscall(SYS_fstat, is_opened ? result : call->file, &status);
    int length =
        snprintf(line, sizeof line, "%s\t%ld\t%d\t%lu\t%ld\t%s\t%s\n", call->name, result,
                 call->needs_space, status.st_ino, call->offset, place, call->other_path ?: "");
    if (trace >= 0)
        syscall(SYS_write, trace, line, length);
    if (trace >= 0 && call->data && result > 0)
        syscall(SYS_write, trace, call->data, result);
    pthread_mutex_unlock(&lock);
    errno = failure;
    return result;
}

/* Watched calls take turns, so that the trace has them in the order that they took effect. */
#define INTERCEPT(real, ...)                                                                       \
    ({                                                                                             \
        const Call call_ = { __VA_ARGS__ };                                                        \
        if (!is_watched(&call_))                                                                   \
            return real;                                                                           \
        pthread_mutex_lock(&lock);                                                                 \
        int fault_ = next_fault(&call_);                                                           \
        errno = fault_ ?: errno;                                                                   \
        record(&call_, fault_ ? -1 : (long)(real));                                                \
    })
#define AT(where) .file = AT_FDCWD, .path = (where)
#define ALIAS(name, target) __asm__(".globl " #name "\n.set " #name ", " #target)

int open(const char *path, int flags, ...)
{
    va_list args;
    va_start(args, flags);
    int mode = flags & O_CREAT ? va_arg(args, int) : 0;
    va_end(args);
    bool is_new = (flags & O_CREAT) && syscall(SYS_faccessat, AT_FDCWD, path, F_OK) != 0;
    return INTERCEPT(syscall(SYS_openat, AT_FDCWD, path, flags, mode),
                     is_new || (flags & O_TRUNC) ? "create" : "open", AT(path),
                     .needs_space = is_new);
}
ALIAS(open64, open);

ssize_t read(int file, void *data, size_t size)
{
    return INTERCEPT(syscall(SYS_read, file, data, size), "read", .file = file);
}

ssize_t pread(int file, void *data, size_t size, off_t offset)
{
    return INTERCEPT(syscall(SYS_pread64, file, data, size, offset), "read", .file = file);
}
ALIAS(pread64, pread);

/* Only files that are appended to are written this way. */
ssize_t write(int file, const void *data, size_t size)
{
    return INTERCEPT(syscall(SYS_write, file, data, size), "write", .file = file,
                     .needs_space = true, .offset = -1, .data = data);
}

/* Writing over what a file has takes no space. Nor does SQLite's shared memory, which it has just
 * cut short by as much. */
static bool grows(int file, off_t end)
{
    struct stat status;
    return is_watched(&(Call){ .file = file }) && !strstr(place, "-shm") &&
           syscall(SYS_fstat, file, &status) == 0 && status.st_blocks * 512 < end;
}

ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    return INTERCEPT(syscall(SYS_pwrite64, file, data, size, offset), "write", .file = file,
                     .needs_space = grows(file, offset + (off_t)size), .offset = offset,
                     .data = data);
}
ALIAS(pwrite64, pwrite);

int ftruncate(int file, off_t size)
{
    return INTERCEPT(syscall(SYS_ftruncate, file, size), "truncate", .file = file, .offset = size);
}
ALIAS(ftruncate64, ftruncate);

/* Some file systems find out only here that a file does not fit. */
int fsync(int file)
{
    struct stat status;
    bool is_file = syscall(SYS_fstat, file, &status) == 0 && S_ISREG(status.st_mode);
    return INTERCEPT(0, "sync", .file = file, .needs_space = is_file);
}
ALIAS(fdatasync, fsync);

int mkdir(const char *path, mode_t mode)
{
    return INTERCEPT(syscall(SYS_mkdirat, AT_FDCWD, path, mode), "mkdir", AT(path),
                     .needs_space = syscall(SYS_faccessat, AT_FDCWD, path, F_OK) != 0);
}

int link(const char *from, const char *to)
{
    return INTERCEPT(syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0), "link", AT(from),
                     .other_path = to, .needs_space = true);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    return INTERCEPT(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags),
                     flags & RENAME_EXCHANGE ? "exchange" : "rename", .file = from_folder,
                     .path = from, .other_path = to, .needs_space = true);
}

int rename(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path)
{
    return INTERCEPT(syscall(SYS_unlinkat, AT_FDCWD, path, 0), "delete", AT(path));
}

int rmdir(const char *path)
{
    return INTERCEPT(syscall(SYS_unlinkat, AT_FDCWD, path, AT_REMOVEDIR), "delete", AT(path));
}

int remove(const char *path)
{
    return unlink(path) == 0 ? 0 : errno == EISDIR ? rmdir(path) : -1;
}

int access(const char *path, int mode)
{
    return INTERCEPT(syscall(SYS_faccessat, AT_FDCWD, path, mode), "stat", AT(path));
}

int fstatat(int folder, const char *path, struct stat *status, int flags)
{
    return INTERCEPT(syscall(SYS_newfstatat, folder, path, status, flags), "stat", .file = folder,
                     .path = path);
}

int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, 0);
}

int lstat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

DIR *opendir(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? NULL : fdopendir(folder);
}

static int list_to_end(DIR *folder)
{
    return INTERCEPT(0, "list", .file = dirfd(folder));
}

/* A listing counts as one call, which fails in place of its end. */
struct dirent *readdir(DIR *folder)
{
    struct dirent *entry = (struct dirent *)readdir64(folder);
    if (!entry)
        list_to_end(folder);
    return entry;
}
