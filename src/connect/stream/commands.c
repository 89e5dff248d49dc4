/* connect/stream/commands.c: StreamingQuery, spark.streams and their listeners. */
#include "connect/stream/state.h"

#include "base/json.h"
#include "connect/client.h"
#include "duck/duck.h"

#define COMMAND(name) PB(StreamingQueryCommand_##name)
#define RESULT(name) PB(StreamingQueryCommandResult_##name)
#define MANAGER(name) PB(StreamingQueryManagerCommand_##name)
#define MANAGED(name) PB(StreamingQueryManagerCommandResult_##name)
#define EVENTS(name) PB(StreamingQueryListenerEventsResult_##name)
#define FOREVER INT64_MAX

typedef VEC(Stream *) StreamList;

/* They last as long as the call. */
static StreamList streams_of(Request *request)
{
    Streams *streams = client_streams(request->client);
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    StreamList list = { 0 };
    for (guint i = 0; i < streams->all->len; i++)
        PUSH(request->arena, list,
             OWN(request->arena, g_atomic_rc_box_acquire(streams->all->pdata[i]), stream_unref));
    return list;
}

void stream_identify(const Stream *stream, PB(StreamingQueryInstanceId) * id)
{
    PB(StreamingQueryInstanceId_set_id)(id, VIEW(stream->id));
    PB(StreamingQueryInstanceId_set_run_id)(id, VIEW(stream->run_id));
}

static int64_t deadline_after(bool has_timeout, int64_t milliseconds)
{
    return has_timeout && milliseconds < FOREVER / 2000
               ? g_get_monotonic_time() + MAX(milliseconds, 0) * 1000
               : FOREVER;
}

static bool await_end(Request *request, Stream *stream, int64_t deadline, bool *ended, Error *err)
{
    G_MUTEX_AUTO_LOCK(&stream->streams->lock, locked);
    while (!stream->ended && streams_wait(stream->streams, request, deadline))
        continue;
    *ended = stream->ended;
    return duck_check_cancelled(request->session->duck, err) && stream_check(stream, err);
}

static bool await_input(Request *request, Stream *stream, bool hurry, Error *err)
{
    bool ended;
    if (!driver_await_input(stream->driver, hurry, request->session->duck, err))
        return false;
    return !driver_has_ended(stream->driver) || await_end(request, stream, FOREVER, &ended, err);
}

static const char *status_text(Arena *arena, const Stream *stream)
{
    if (stream->failure.code)
        return arena_printf(arena, "Terminated with exception: [%s] %s", stream->failure.code,
                            stream->failure.message);
    return stream->ended              ? "Stopped"
           : stream->in_batch         ? "Processing new data"
           : !stream->last_start      ? "Initializing sources"
           : stream->trigger.interval ? "Waiting for next trigger"
                                      : "Waiting for data to arrive";
}

static upb_StringView valid_text(Request *request, const char *text)
{
    return VIEW(arena_utf8(request->arena, text));
}

static void tell_status(Request *request, const Stream *stream, RESULT(StatusResult) * status)
{
    RESULT(StatusResult_set_status_message)(
        status, valid_text(request, status_text(request->arena, stream)));
    RESULT(StatusResult_set_is_data_available)(status, !stream->ended &&
                                                           (stream->in_batch || stream->has_data));
    RESULT(StatusResult_set_is_trigger_active)(status, stream->in_batch);
    RESULT(StatusResult_set_is_active)(status, !stream->ended);
}

static void tell_progress(Request *request, const GList *first, RESULT(RecentProgressResult) * list)
{
    for (const GList *link = first; link; link = link->next)
        RESULT(RecentProgressResult_add_recent_progress_json)(
            list, VIEW(arena_strdup(request->arena, link->data)), request->messages);
}

/* pyspark drops what stands before the first colon. */
static void tell_failure(Request *request, Stream *stream, RESULT(ExceptionResult) * exception)
{
    g_auto(Error) err = { 0 };
    if (stream_check(stream, &err))
        return;
    const char *text = arena_printf(request->arena, "StreamingQueryException: %s",
                                    error_text(request->arena, &err));
    RESULT(ExceptionResult_set_exception_message)(exception, valid_text(request, text));
    RESULT(ExceptionResult_set_error_class)(exception, valid_text(request, err.code));
}

/* The commands that do not wait. */
static bool tell(Request *request, Stream *stream, int kind,
                 PB(StreamingQueryCommandResult) * result, Error *err)
{
    upb_Arena *messages = request->messages;
    G_MUTEX_AUTO_LOCK(&stream->streams->lock, locked);
    if (kind == COMMAND(command_status))
        tell_status(request, stream, RESULT(mutable_status)(result, messages));
    else if (kind == COMMAND(command_last_progress))
        tell_progress(request, stream->progress.tail,
                      RESULT(mutable_recent_progress)(result, messages));
    else if (kind == COMMAND(command_recent_progress))
        tell_progress(request, stream->progress.head,
                      RESULT(mutable_recent_progress)(result, messages));
    else if (kind == COMMAND(command_exception))
        tell_failure(request, stream, RESULT(mutable_exception)(result, messages));
    else if (kind == COMMAND(command_explain))
        RESULT(ExplainResult_set_result)(RESULT(mutable_explain)(result, messages),
                                         VIEW(stream->plan));
    else
        return request_refuse("StreamingQueryCommand", kind, err);
    return true;
}

/* pyspark deadlocks if an event reaches it during removeListener(), which often follows stop(). */
static void let_listeners_hear(const Request *request, Streams *streams)
{
    enum { HEARING_TIME = 300 * G_TIME_SPAN_MILLISECOND };
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    while (streams->listening && streams->events.length && streams_wait(streams, request, FOREVER))
        continue;
    int64_t deadline = g_get_monotonic_time() + HEARING_TIME;
    while (streams->listening && streams_wait(streams, request, deadline))
        continue;
}

static bool obey(Request *request, Stream *stream, const PB(StreamingQueryCommand) * command,
                 PB(StreamingQueryCommandResult) * result, Error *err)
{
    const COMMAND(AwaitTerminationCommand) *wait = COMMAND(await_termination)(command);
    if (COMMAND(has_stop)(command)) {
        stream_stop(stream);
        let_listeners_hear(request, stream->streams);
        return true;
    }
    if (COMMAND(has_process_all_available)(command))
        return await_input(request, stream, false, err);
    if (!wait)
        return tell(request, stream, COMMAND(command_case)(command), result, err);
    bool ended;
    int64_t deadline = deadline_after(COMMAND(AwaitTerminationCommand_has_timeout_ms)(wait),
                                      COMMAND(AwaitTerminationCommand_timeout_ms)(wait));
    if (!await_end(request, stream, deadline, &ended, err))
        return false;
    RESULT(AwaitTerminationResult_set_terminated)(
        RESULT(mutable_await_termination)(result, request->messages), ended);
    return true;
}

bool command_stream(Request *request, const PB(StreamingQueryCommand) * command, Error *err)
{
    const PB(StreamingQueryInstanceId) *id = COMMAND(query_id)(command);
    const char *run = id ? request_text(request, PB(StreamingQueryInstanceId_run_id)(id)) : "";
    StreamList streams = streams_of(request);
    EACH (stream, streams) {
        if (!g_str_equal((*stream)->run_id, run))
            continue;
        PB(ExecutePlanResponse) *response = request_response(request);
        PB(StreamingQueryCommandResult) *result =
            PB(ExecutePlanResponse_mutable_streaming_query_command_result)(response,
                                                                           request->messages);
        stream_identify(*stream, RESULT(mutable_query_id)(result, request->messages));
        return obey(request, *stream, command, result, err) && request_send(request, response, err);
    }
    return fail(err, "CONNECT_INVALID_PLAN.STREAMING_QUERY_NOT_FOUND", NOWHERE,
                "the session has no query with the runId %s", run);
}

static void describe(Request *request, const Stream *stream,
                     MANAGED(StreamingQueryInstance) * instance)
{
    stream_identify(stream,
                    MANAGED(StreamingQueryInstance_mutable_id)(instance, request->messages));
    if (stream->name)
        MANAGED(StreamingQueryInstance_set_name)(instance, VIEW(stream->name));
}

static bool await_any(Request *request, Streams *streams,
                      const MANAGER(AwaitAnyTerminationCommand) * wait,
                      MANAGED(AwaitAnyTerminationResult) * result, Error *err)
{
    int64_t deadline = deadline_after(MANAGER(AwaitAnyTerminationCommand_has_timeout_ms)(wait),
                                      MANAGER(AwaitAnyTerminationCommand_timeout_ms)(wait));
    while (!streams->last_ended && streams_wait(streams, request, deadline))
        continue;
    MANAGED(AwaitAnyTerminationResult_set_terminated)(result, streams->last_ended);
    return duck_check_cancelled(request->session->duck, err) &&
           (!streams->last_ended || stream_check(streams->last_ended, err));
}

static bool manage(Request *request, const PB(StreamingQueryManagerCommand) * command,
                   PB(StreamingQueryManagerCommandResult) * result, Error *err)
{
    upb_Arena *messages = request->messages;
    Streams *streams = client_streams(request->client);
    StreamList all = streams_of(request);
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    int kind = MANAGER(command_case)(command);
    switch (kind) {
    case MANAGER(command_active):
        EACH (stream, all)
            if (!(*stream)->ended)
                describe(request, *stream,
                         MANAGED(ActiveResult_add_active_queries)(
                             MANAGED(mutable_active)(result, messages), messages));
        return true;
    case MANAGER(command_get_query):
        EACH (stream, all)
            if (!(*stream)->ended &&
                g_str_equal((*stream)->id, request_text(request, MANAGER(get_query)(command))))
                describe(request, *stream, MANAGED(mutable_query)(result, messages));
        return true;
    case MANAGER(command_await_any_termination):
        return await_any(request, streams, MANAGER(await_any_termination)(command),
                         MANAGED(mutable_await_any_termination)(result, messages), err);
    case MANAGER(command_reset_terminated):
        g_clear_pointer(&streams->last_ended, stream_unref);
        return true;
    default:
        return request_refuse("StreamingQueryManagerCommand", kind, err);
    }
}

bool command_streams(Request *request, const PB(StreamingQueryManagerCommand) * command, Error *err)
{
    PB(ExecutePlanResponse) *response = request_response(request);
    return manage(request, command,
                  PB(ExecutePlanResponse_mutable_streaming_query_manager_command_result)(
                      response, request->messages),
                  err) &&
           request_send(request, response, err);
}

static void set_listening(Streams *streams, bool listening)
{
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    streams->listening = listening;
    g_cond_broadcast(&streams->changed);
}

/* NULL once the listeners are removed and have had all. */
static StreamEvent *next_event(Request *request, Streams *streams)
{
    G_MUTEX_AUTO_LOCK(&streams->lock, locked);
    while (!streams->events.length && streams->listening && streams_wait(streams, request, FOREVER))
        continue;
    g_cond_broadcast(&streams->changed);
    return g_queue_pop_head(&streams->events);
}

/* With no event, it says that the listener is added. */
static bool send_event(const Request *request, const StreamEvent *event, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Request part = request_part(arena, request);
    PB(ExecutePlanResponse) *response = request_response(&part);
    PB(StreamingQueryListenerEventsResult) *result =
        PB(ExecutePlanResponse_mutable_streaming_query_listener_events_result)(response,
                                                                               part.messages);
    if (event) {
        PB(StreamingQueryListenerEvent) *message = EVENTS(add_events)(result, part.messages);
        PB(StreamingQueryListenerEvent_set_event_type)(message, event->type);
        PB(StreamingQueryListenerEvent_set_event_json)(message, VIEW(event->json));
    } else {
        EVENTS(set_listener_bus_listener_added)(result, true);
    }
    return request_send(&part, response, err);
}

bool command_listen(Request *request, const PB(StreamingQueryListenerBusCommand) * command,
                    Error *err)
{
    Streams *streams = client_streams(request->client);
    bool adds = PB(StreamingQueryListenerBusCommand_has_add_listener_bus_listener)(command);
    if (!adds) {
        /* pyspark waits for its listeners' thread with the lock that another event would need. */
        G_MUTEX_AUTO_LOCK(&streams->lock, locked);
        streams->listening = false;
        g_queue_clear_full(&streams->events, stream_event_free);
        g_cond_broadcast(&streams->changed);
        return true;
    }
    set_listening(streams, true);
    bool sent = send_event(request, NULL, err);
    for (StreamEvent *event; sent && (event = next_event(request, streams));) {
        sent = send_event(request, event, err);
        stream_event_free(event);
    }
    set_listening(streams, false);
    return sent;
}

/* Lets a query that ends by itself do so. Another gets what its input holds now. */
static bool let_finish(Request *request, Stream *stream, Error *err)
{
    g_mutex_lock(&stream->streams->lock);
    bool is_settled = stream->ended && stream->failure_is_known;
    g_mutex_unlock(&stream->streams->lock);
    bool ended;
    if (is_settled || stream->trigger.kind != TRIGGER_ON_INPUT)
        return is_settled || await_end(request, stream, FOREVER, &ended, err);
    if (!await_input(request, stream, true, err))
        return false;
    if (!driver_has_ended(stream->driver))
        notice("the query %s was still active at the end, and is stopped now that it has caught up",
               stream->name ?: stream->id);
    stream_stop(stream);
    return await_end(request, stream, FOREVER, &ended, err);
}

/* With `wait`, fails if a query has failed and the client has not been told. The others finish all
 * the same. Then lets the listeners' thread end, which would keep Python from doing so. */
static bool finish_streams(Request *request, json_object *arguments,
                           [[maybe_unused]] json_object **answer, Error *err)
{
    StreamList streams = json_boolean(arguments, "wait") ? streams_of(request) : (StreamList){ 0 };
    EACH (stream, streams) {
        g_auto(Error) failure = { 0 };
        if (!let_finish(request, *stream, &failure) && !err->code)
            error_move(err, &failure);
    }
    set_listening(client_streams(request->client), false);
    return !err->code;
}

const Call stream_calls[] = {
    { "streams.finish", finish_streams },
    { 0 },
};
