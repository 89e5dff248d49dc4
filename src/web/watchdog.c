/* web/watchdog.c: a deadline for each connection, looked at ten times a second. */
#include "web/watchdog.h"

#include <poll.h>
#include <sys/socket.h>

#define NEVER INT64_MAX
#define PATIENCE (PATIENCE_SECONDS * G_TIME_SPAN_SECOND)

struct Watchdog {
    GMutex lock; /* over this and the watches */
    GCond changed;
    GQueue watches;
    bool stopping;
    GThread *thread;
};

struct Watch {
    GList link;
    Watchdog *watchdog;
    int socket;
    int64_t deadline; /* monotonic */
    bool awaits_request, timed_out;
    Duck *query; /* or NULL */
};

/* Its thread then finds the connection closed, and ends the watch. */
static void hang_up(Watch *watch)
{
    shutdown(watch->socket, SHUT_RDWR);
    watch->deadline = NEVER;
    watch->awaits_request = false;
}

static bool client_has_gone(const Watch *watch)
{
    return poll(&(struct pollfd){ watch->socket, POLLRDHUP }, 1, 0) > 0;
}

static void inspect(Watch *watch, int64_t now)
{
    bool is_late = now > watch->deadline;
    if (watch->query && (is_late || client_has_gone(watch))) {
        watch->timed_out = is_late;
        duck_cancel(watch->query);
    } else if (is_late) {
        hang_up(watch);
    }
}

static void *patrol(void *data)
{
    Watchdog *watchdog = data;
    G_MUTEX_AUTO_LOCK(&watchdog->lock, locked);
    while (!watchdog->stopping) {
        int64_t now = g_get_monotonic_time();
        for (GList *link = watchdog->watches.head; link; link = link->next)
            inspect(link->data, now);
        if (watchdog->watches.length)
            g_cond_wait_until(&watchdog->changed, &watchdog->lock, now + G_TIME_SPAN_SECOND / 10);
        else
            g_cond_wait(&watchdog->changed, &watchdog->lock);
    }
    return NULL;
}

static void watchdog_stop(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    g_cond_signal(&watchdog->changed);
    g_mutex_unlock(&watchdog->lock);
    g_thread_join(watchdog->thread);
}

Watchdog *watchdog_new(Arena *arena)
{
    Watchdog *watchdog = NEW_ARRAY(arena, Watchdog, 1);
    watchdog->thread = g_thread_new("web watchdog", patrol, watchdog);
    return OWN(arena, watchdog, watchdog_stop);
}

int watchdog_connections(Watchdog *watchdog)
{
    G_MUTEX_AUTO_LOCK(&watchdog->lock, locked);
    return watchdog->watches.length;
}

static void make_room(Watchdog *watchdog, Watch *newest)
{
    Watch *longest = newest;
    for (GList *link = watchdog->watches.head; link; link = link->next) {
        Watch *watch = link->data;
        if (watch->awaits_request && watch->deadline < longest->deadline)
            longest = watch;
    }
    hang_up(longest);
}

Watch *watch_begin(Watchdog *watchdog, int socket)
{
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){ { watch }, watchdog, socket, g_get_monotonic_time() + PATIENCE, true };
    G_MUTEX_AUTO_LOCK(&watchdog->lock, locked);
    if (watchdog->watches.length >= MOST_CONNECTIONS)
        make_room(watchdog, watch);
    g_queue_push_tail_link(&watchdog->watches, &watch->link);
    if (watchdog->watches.length == 1)
        g_cond_signal(&watchdog->changed);
    return watch;
}

void watch_end(Watch *watch)
{
    G_MUTEX_AUTO_LOCK(&watch->watchdog->lock, locked);
    g_queue_unlink(&watch->watchdog->watches, &watch->link);
    g_free(watch);
}

static void set_turn(Watch *watch, int64_t span, bool awaits_request, Duck *query)
{
    G_MUTEX_AUTO_LOCK(&watch->watchdog->lock, locked);
    watch->deadline = span == NEVER ? NEVER : g_get_monotonic_time() + span;
    watch->awaits_request = awaits_request;
    watch->query = query;
}

void watch_await_request(Watch *watch)
{
    set_turn(watch, PATIENCE, true, NULL);
}

static int64_t time_for(int64_t bytes)
{
    return bytes * G_TIME_SPAN_SECOND / SLOWEST_RATE;
}

void watch_transfer(Watch *watch, int64_t bytes)
{
    set_turn(watch, PATIENCE + time_for(bytes), false, NULL);
}

void watch_extend(Watch *watch, int64_t bytes)
{
    G_MUTEX_AUTO_LOCK(&watch->watchdog->lock, locked);
    if (watch->deadline != NEVER)
        watch->deadline = MIN(watch->deadline + time_for(bytes), g_get_monotonic_time() + PATIENCE);
}

void watch_pause(Watch *watch)
{
    set_turn(watch, NEVER, false, NULL);
}

void watch_query(Watch *watch, Duck *duck, int64_t seconds)
{
    watch->timed_out = false;
    set_turn(watch, seconds * G_TIME_SPAN_SECOND, false, duck);
}

bool watch_query_end(Watch *watch)
{
    watch_pause(watch);
    return watch->timed_out;
}
