/* connect/stream/query.c: the life of a streaming query, from its thread's start to its end. */
#include "connect/stream/state.h"

#include "duck/duck.h"

enum {
    MOST_KEPT = 1000, /* queries, beyond which those that have ended are forgotten */
    STOP_GRACE = 5 * G_USEC_PER_SEC,
    CANCEL_CHECK = G_USEC_PER_SEC / 10,
};

static void clear_stream(void *data)
{
    Stream *stream = data;
    g_clear_pointer(&stream->thread, g_thread_join);
    g_clear_pointer(&stream->running, arena_free);
    g_queue_clear_full(&stream->progress, g_free);
    error_clear(&stream->failure);
    arena_free(stream->arena);
}

Stream *stream_new(Streams *streams)
{
    Stream *stream = g_atomic_rc_box_new(Stream);
    *stream = (Stream){ streams, arena_new(), arena_new() };
    stream->run_id = OWN(stream->arena, g_uuid_string_random(), g_free);
    return stream;
}

void stream_unref(Stream *stream)
{
    g_atomic_rc_box_release_full(stream, clear_stream);
}

void stream_event_free(void *event)
{
    g_free(((StreamEvent *)event)->json);
    g_free(event);
}

static void release_streams(Streams *streams)
{
    g_clear_pointer(&streams->last_ended, stream_unref);
    g_ptr_array_unref(streams->all);
    g_queue_clear_full(&streams->events, stream_event_free);
    g_cond_clear(&streams->changed);
    g_mutex_clear(&streams->lock);
}

Streams *streams_new(Arena *arena)
{
    Streams *streams =
        NEW(arena, Streams, .all = g_ptr_array_new_with_free_func((GDestroyNotify)stream_unref));
    g_mutex_init(&streams->lock);
    g_cond_init(&streams->changed);
    return OWN(arena, streams, release_streams);
}

static bool any_is_active(const Streams *streams)
{
    for (guint i = 0; i < streams->all->len; i++)
        if (!((Stream *)streams->all->pdata[i])->ended)
            return true;
    return false;
}

bool streams_are_active(Streams *streams)
{
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    return any_is_active(streams);
}

void streams_close(Streams *streams)
{
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    streams->closed = true;
    for (guint i = 0; i < streams->all->len; i++) {
        Stream *stream = streams->all->pdata[i];
        driver_stop(stream->driver);
        duck_cancel(stream->duck);
    }
    while (any_is_active(streams))
        g_cond_wait(&streams->changed, &streams->lock);
}

bool streams_wait(Streams *streams, const Request *request, int64_t deadline)
{
    int64_t now = g_get_monotonic_time();
    if (now >= deadline || request_is_cancelled(request))
        return false;
    g_cond_wait_until(&streams->changed, &streams->lock, MIN(deadline, now + CANCEL_CHECK));
    return true;
}

/* Takes over `json`. */
static void post_event(Streams *streams, int type, char *json)
{
    StreamEvent *event = g_memdup2(&(StreamEvent){ type, json }, sizeof *event);
    if (streams->listening)
        g_queue_push_tail(&streams->events, event);
    else
        stream_event_free(event);
    g_cond_broadcast(&streams->changed);
}

static void note_progress(Stream *stream, char *progress)
{
    post_event(stream->streams, PB(QUERY_PROGRESS_EVENT),
               g_strdup_printf("{\"progress\":%s}", progress));
    g_queue_push_tail(&stream->progress, progress);
    if (stream->progress.length > stream->most_progress)
        g_free(g_queue_pop_head(&stream->progress));
}

static FlowResult *run_batch(void *data, Arena *arena, const Flow *flow, Error *err)
{
    Stream *stream = data;
    g_mutex_lock(&stream->streams->lock);
    stream->in_batch = true;
    g_mutex_unlock(&stream->streams->lock);
    int64_t start = g_get_real_time();
    FlowResult *result = flow_run(arena, flow, NULL, err);

    G_MUTEX_AUTO_LOCK(&stream->streams->lock, locked);
    stream->in_batch = false;
    stream->has_data = result && result->runs_again;
    /* A run that finds nothing new says so once. */
    if (result && (result->strategy != STRATEGY_SKIP || !stream->last_start)) {
        note_progress(stream, progress_of_batch(stream, result, start, g_get_real_time() - start));
        stream->last_start = start;
    }
    return result;
}

static void note_stall(void *data, const Error *fault, int64_t delay)
{
    const Stream *stream = data;
    notice("the query %s tries again in %.1f s: [%s] %s", stream->name ?: stream->id, delay / 1e6,
           fault->code, fault->message);
}

void stream_adapt_hint(Error *err)
{
    if (!err->hint)
        return;
    if (strstr(err->hint, "SKIPCHANGECOMMITS"))
        error_hint(err, "Read it with the option skipChangeCommits to pass over such commits, or "
                        "start afresh with a new checkpointLocation.");
    else if (g_pattern_match_simple("*full?refresh*", err->hint))
        error_hint(err, "To start afresh, give the query a new checkpointLocation.");
    else if (strstr(err->hint, "materialized view"))
        error_hint(err, "Inside foreachBatch, each batch is a plain DataFrame that allows this.");
}

/* It lets go of its checkpoint before it is seen to end, so that it can be started again at once.
 */
static void *run_stream(void *data)
{
    Stream *stream = data;
    Streams *streams = stream->streams;
    g_auto(Error) err = { 0 };
    if (!driver_run(stream->driver, &err))
        stream_adapt_hint(&err);
    g_clear_pointer(&stream->running, arena_free);

    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    stream->ended = true;
    error_move(&stream->failure, &err);
    if (!streams->last_ended || stream->failure.code) {
        g_clear_pointer(&streams->last_ended, stream_unref);
        streams->last_ended = g_atomic_rc_box_acquire(stream);
    }
    post_event(streams, PB(QUERY_TERMINATED_EVENT), progress_of_end(stream));
    return NULL;
}

static bool admit(Streams *streams, const Stream *stream, Error *err)
{
    if (streams->closed)
        return fail(err, "OPERATION_CANCELED", NOWHERE, "the session was stopped");
    for (guint i = 0; i < streams->all->len; i++) {
        Stream *other = streams->all->pdata[i];
        if (!other->ended && stream->name && g_strcmp0(other->name, stream->name) == 0)
            return fail(err, "STREAMING_QUERY_NAME_IN_USE", NOWHERE,
                        "a query with the name %s is already active in this session", stream->name);
        other->failure_is_known |= other->ended && g_str_equal(other->id, stream->id);
        if (other->ended && streams->all->len >= MOST_KEPT)
            g_ptr_array_remove_index(streams->all, i--);
    }
    return true;
}

bool stream_start(Stream *stream, const Flow *flow, Error *err)
{
    Streams *streams = stream->streams;
    stream->driver = driver_new(stream->arena, flow, stream->trigger,
                                (DriverHooks){ run_batch, note_stall, stream });
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    if (!admit(streams, stream, err))
        return false;
    g_ptr_array_add(streams->all, g_atomic_rc_box_acquire(stream));
    stream->thread = g_thread_new("stream", run_stream, stream);
    return true;
}

void stream_stop(Stream *stream)
{
    Streams *streams = stream->streams;
    int64_t deadline = g_get_monotonic_time() + STOP_GRACE;
    driver_stop(stream->driver);
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    while (!stream->ended && g_cond_wait_until(&streams->changed, &streams->lock, deadline))
        continue;
    duck_cancel(stream->duck);
    while (!stream->ended)
        g_cond_wait(&streams->changed, &streams->lock);
}

bool stream_check(Stream *stream, Error *err)
{
    if (!stream->failure.code)
        return true;
    g_autoptr(Arena) arena = arena_new();
    stream->failure_is_known = true;
    return fail(err, "STREAM_FAILED", NOWHERE,
                "Query %s%s[id = %s, runId = %s] terminated with exception: %s", stream->name ?: "",
                stream->name ? " " : "", stream->id, stream->run_id,
                error_text(arena, &stream->failure));
}
