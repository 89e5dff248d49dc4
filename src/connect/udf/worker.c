/* connect/udf/worker.c: forks workers from their parent, keeps the idle ones, and talks to them. */
#include "connect/udf/worker.h"

#include "base/machine.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { IDLE_PER_CORE = 4, CANCEL_CHECK_MS = 20 };

/* What the parent is asked: one of these with a worker's channel, which it answers with the
 * process id, or a process id, which it kills and answers with the wait status. */
enum { FORK_LOADED = 0, FORK_LIGHT = -1 };

struct WorkerPool {
    const char *identity;
    Interpreter interpreter;
    guint most_idle;
    GMutex lock;   /* over the rest */
    Arena *parent; /* holds that process; NULL while there is none */
    int channel;
    int generation; /* counts the parents that have ended */
    GQueue idle;    /* the latest to return first */
};

struct Worker {
    WorkerPool *pool;
    char *owner;
    int generation;
    int64_t process; /* 0 once it has ended */
    int channel;
    GString *payload;
};

typedef struct FrameHead {
    int64_t kind, length;
} FrameHead;

static struct {
    GMutex lock; /* over the rest */
    Arena *arena;
    VEC(WorkerPool *) all;
} pools;

/* Its workers end with it. */
static void end_parent(WorkerPool *pool)
{
    if (!pool->parent)
        return;
    arena_free(g_steal_pointer(&pool->parent));
    close(pool->channel);
    pool->generation++;
}

static void end_parents(void)
{
    G_MUTEX_AUTO_LOCK(&pools.lock, locked);
    EACH (pool, pools.all) {
        G_MUTEX_AUTO_LOCK(&(*pool)->lock, pool_locked);
        end_parent(*pool);
    }
}

static const char *identity_of(Arena *arena, const Interpreter *interpreter)
{
    Names parts = VEC_OF(arena, Names, interpreter->program);
    PUSH_ALL(arena, parts, interpreter->import_paths);
    EACH (variable, interpreter->environment)
        PUSH(arena, parts, arena_printf(arena, "%s=%s", variable->key, variable->value));
    return names_join(arena, parts, "\n");
}

static WorkerPool *pool_new(Arena *arena, const Interpreter *interpreter)
{
    WorkerPool *pool = NEW(arena, WorkerPool, identity_of(arena, interpreter),
                           { arena_strdup(arena, interpreter->program) },
                           IDLE_PER_CORE * machine_own().processors);
    EACH (path, interpreter->import_paths)
        PUSH(arena, pool->interpreter.import_paths, arena_strdup(arena, *path));
    EACH (variable, interpreter->environment)
        PUSH(arena, pool->interpreter.environment,
             (Option){ arena_strdup(arena, variable->key), arena_strdup(arena, variable->value) });
    return pool;
}

WorkerPool *worker_pool(const Interpreter *interpreter)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *identity = identity_of(scratch, interpreter);
    G_MUTEX_AUTO_LOCK(&pools.lock, locked);
    if (!pools.arena) {
        pools.arena = arena_new();
        (void)atexit(end_parents);
    }
    EACH (pool, pools.all)
        if (strcmp((*pool)->identity, identity) == 0)
            return *pool;
    PUSH(pools.arena, pools.all, pool_new(pools.arena, interpreter));
    return LAST(pools.all);
}

static bool start_parent(WorkerPool *pool, Error *err)
{
    int ends[2];
    if (!python_open_channel(ends, err))
        return false;
    pool->parent = arena_new();
    pool->channel = ends[0];
    PythonCommand command = { "lochan.worker", .channel = ends[1] };
    bool started = python_start(pool->parent, &pool->interpreter, &command, err);
    close(ends[1]);
    if (!started)
        end_parent(pool);
    return started;
}

/* `descriptor` goes along unless it is negative. A parent that does not answer is ended. */
static bool ask_parent(WorkerPool *pool, int64_t question, int descriptor, int64_t *answer)
{
    union {
        struct cmsghdr head;
        char room[CMSG_SPACE(sizeof(int))];
    } rights = { .room = { 0 } };
    struct msghdr message = { .msg_iov = &(struct iovec){ &question, sizeof question },
                              .msg_iovlen = 1 };
    if (descriptor >= 0) {
        rights.head.cmsg_len = CMSG_LEN(sizeof(int));
        rights.head.cmsg_level = SOL_SOCKET;
        rights.head.cmsg_type = SCM_RIGHTS;
        memcpy(rights.room + CMSG_LEN(0), &descriptor, sizeof descriptor);
        message.msg_control = &rights;
        message.msg_controllen = sizeof rights;
    }
    if (TEMP_FAILURE_RETRY(sendmsg(pool->channel, &message, MSG_NOSIGNAL)) == sizeof question &&
        TEMP_FAILURE_RETRY(recv(pool->channel, answer, sizeof *answer, MSG_WAITALL)) ==
            sizeof *answer)
        return true;
    end_parent(pool);
    return false;
}

/* Returns its wait status. The caller holds the pool's lock, as for the next four. */
static int end_worker(Worker *worker)
{
    int64_t status = W_EXITCODE(0, SIGKILL);
    if (worker->process && worker->generation == worker->pool->generation)
        ask_parent(worker->pool, worker->process, -1, &status);
    worker->process = 0;
    return (int)status;
}

static void worker_free(Worker *worker)
{
    end_worker(worker);
    close(worker->channel);
    g_string_free(worker->payload, true);
    g_free(worker->owner);
    g_free(worker);
}

/* An idle worker has nothing to say, unless it has died. */
static Worker *take_idle(WorkerPool *pool, const char *owner)
{
    for (GList *link = pool->idle.head, *next; link; link = next) {
        Worker *worker = link->data;
        next = link->next;
        if (strcmp(worker->owner, owner) != 0)
            continue;
        g_queue_delete_link(&pool->idle, link);
        if (poll(&(struct pollfd){ worker->channel, POLLIN }, 1, 0) == 0)
            return worker;
        worker_free(worker);
    }
    return NULL;
}

static bool fork_on(WorkerPool *pool, int channel, bool light, int64_t *process, Error *err)
{
    int64_t question = light ? FORK_LIGHT : FORK_LOADED;
    if (pool->parent && ask_parent(pool, question, channel, process))
        return true;
    if (!start_parent(pool, err))
        return false;
    if (ask_parent(pool, question, channel, process))
        return true;
    fail(err, "PYTHON_WORKER_FAILED", NOWHERE, "cannot start a worker with %s",
         pool->interpreter.program);
    return error_hint(err, "What Python printed says why. It needs pyspark, pandas and pyarrow.");
}

static Worker *fork_worker(WorkerPool *pool, const char *owner, bool light, Error *err)
{
    int ends[2];
    if (!python_open_channel(ends, err))
        return NULL;
    Worker *worker = g_new(Worker, 1);
    *worker = (Worker){ pool, g_strdup(owner), .channel = ends[0], .payload = g_string_new(NULL) };
    bool forked = fork_on(pool, ends[1], light, &worker->process, err);
    worker->generation = pool->generation;
    close(ends[1]);
    if (!forked)
        g_clear_pointer(&worker, worker_free);
    return worker;
}

Worker *worker_take(WorkerPool *pool, const char *owner, bool light, Error *err)
{
    G_MUTEX_AUTO_LOCK(&pool->lock, locked);
    return take_idle(pool, owner) ?: fork_worker(pool, owner, light, err);
}

void worker_return(Worker *worker)
{
    WorkerPool *pool = worker->pool;
    G_MUTEX_AUTO_LOCK(&pool->lock, locked);
    g_queue_push_head(&pool->idle, worker);
    if (pool->idle.length > pool->most_idle)
        worker_free(g_queue_pop_tail(&pool->idle));
}

void worker_discard(Worker *worker)
{
    G_MUTEX_AUTO_LOCK(&worker->pool->lock, locked);
    worker_free(worker);
}

void frame_append(GString *frames, FrameKind kind, const void *data, size_t length)
{
    FrameHead head = { kind, (int64_t)length };
    g_string_append_len(frames, (const char *)&head, sizeof head);
    g_string_append_len(frames, data, head.length);
}

static bool fail_crashed(Worker *worker, Error *err)
{
    G_MUTEX_AUTO_LOCK(&worker->pool->lock, locked);
    int status = end_worker(worker);
    g_autofree char *how = WIFSIGNALED(status) ? g_strdup_printf("signal %d (%s)", WTERMSIG(status),
                                                                 g_strsignal(WTERMSIG(status)))
                                               : g_strdup_printf("status %d", WEXITSTATUS(status));
    fail(err, "PYTHON_WORKER_CRASHED", NOWHERE,
         "Python worker exited unexpectedly (crashed), with %s", how);
    return error_hint(err, "It may have run out of memory, or met a fault in a native library.");
}

/* Moves the bytes of two pieces in the direction of `event`, POLLIN or POLLOUT. */
static bool transfer(Worker *worker, short event, struct iovec pieces[2], const Duck *duck,
                     Error *err)
{
    struct msghdr message = { .msg_iov = pieces, .msg_iovlen = 2 };
    while (pieces[0].iov_len || pieces[1].iov_len) {
        if (!duck_check_cancelled(duck, err))
            return false;
        ssize_t moved = event == POLLIN
                            ? recvmsg(worker->channel, &message, MSG_DONTWAIT)
                            : sendmsg(worker->channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved > 0) {
            for (struct iovec *piece = pieces; moved; piece++) {
                size_t part = MIN(piece->iov_len, (size_t)moved);
                *piece = (struct iovec){ (char *)piece->iov_base + part, piece->iov_len - part };
                moved -= (ssize_t)part;
            }
        } else if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){ worker->channel, event }, 1, CANCEL_CHECK_MS);
        } else {
            return fail_crashed(worker, err);
        }
    }
    return true;
}

bool worker_send(Worker *worker, const GString *opening, const GString *frames, const Duck *duck,
                 Error *err)
{
    struct iovec pieces[] = { { opening ? opening->str : frames->str, opening ? opening->len : 0 },
                              { frames->str, frames->len } };
    return transfer(worker, POLLOUT, pieces, duck, err);
}

bool worker_receive(Worker *worker, FrameKind *kind, Bytes *payload, const Duck *duck, Error *err)
{
    const int64_t longest = INT64_C(1) << 36;
    FrameHead head;
    if (!transfer(worker, POLLIN, (struct iovec[2]){ { &head, sizeof head } }, duck, err))
        return false;
    if (head.kind < FRAME_CODE || head.kind > FRAME_ERROR || head.length < 0 ||
        head.length > longest)
        return fail_crashed(worker, err);
    g_string_set_size(worker->payload, head.length);
    *kind = head.kind;
    *payload = (Bytes){ worker->payload->str, head.length };
    struct iovec pieces[2] = { { worker->payload->str, head.length } };
    return transfer(worker, POLLIN, pieces, duck, err);
}
