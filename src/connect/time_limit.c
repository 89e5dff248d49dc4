#include "connect/time_limit.h"

#include "bind/settings.h"
#include "duck/duck.h"

#define SETTING "lochan.connect.query_timeout"
enum { USUAL_SECONDS = 10 * 60 };

struct TimeLimit {
    Duck *duck;
    int64_t seconds;
    GAsyncQueue *ended;
    GThread *thread;
};

int64_t time_limit_seconds(const Session *server, Error *err)
{
    return settings_seconds(server->conf, SETTING, USUAL_SECONDS, err);
}

/* Returns the limit if it was reached. */
static void *watch(void *data)
{
    TimeLimit *limit = data;
    if (g_async_queue_timeout_pop(limit->ended, limit->seconds * G_USEC_PER_SEC))
        return NULL;
    duck_cancel(limit->duck);
    return limit;
}

TimeLimit *time_limit_start(const Session *call, int64_t seconds)
{
    if (g_str_equal(call->user, OWNER_USER))
        return NULL;
    TimeLimit *limit = g_new(TimeLimit, 1);
    *limit = (TimeLimit){ call->duck, seconds, g_async_queue_new() };
    limit->thread = g_thread_new("time limit", watch, limit);
    return limit;
}

void time_limit_end(TimeLimit *limit, Error *err)
{
    if (!limit)
        return;
    g_async_queue_push(limit->ended, limit);
    if (g_thread_join(limit->thread) && err->code) {
        fail(err, "QUERY_TIMED_OUT", NOWHERE, "the query was stopped after %" G_GINT64_FORMAT " s",
             limit->seconds);
        error_hint(err, "`lochan serve --conf " SETTING "=SECONDS` sets the limit.");
    }
    g_async_queue_unref(limit->ended);
    g_free(limit);
}
