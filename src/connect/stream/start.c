/* connect/stream/start.c: makes a flow of a writeStream, and gives it its checkpoint. */
#include "connect/stream/state.h"

#include "base/interval.h"
#include "catalog/moves.h"
#include "catalog/paths.h"
#include "connect/client.h"
#include "connect/outline.h"
#include "connect/translate.h"
#include "duck/duck.h"
#include "store/store.h"
#include "write/journal.h"

#define CHECKPOINT_SETTING "spark.sql.streaming.checkpointLocation"
#define PROGRESS_SETTING "spark.sql.streaming.numRecentProgressUpdates"
/* Listings pass over it, should the checkpoint be inside a folder of data. */
#define JOURNAL_FOLDER "_lochan_stream"

enum { RETRIES = 6, USUAL_PROGRESS = 100 };

static bool read_trigger(Request *request, const Write *write, Trigger *trigger, Error *err)
{
    *trigger = (Trigger){ WRITE(has_available_now)(write) ? TRIGGER_AVAILABLE_NOW
                          : WRITE(has_once)(write)        ? TRIGGER_ONCE
                                                          : TRIGGER_ON_INPUT,
                          .retries = RETRIES };
    if (!WRITE(has_processing_time_interval)(write))
        return true;
    const char *text = request_text(request, WRITE(processing_time_interval)(write));
    return (interval_parse_duration(text, &trigger->interval, err) && trigger->interval >= 0) ||
           fail(err, "INVALID_INTERVAL_FORMAT", NOWHERE,
                "processingTime must be a time such as '10 seconds', not '%s'", text);
}

static bool read_mode(Request *request, const Write *write, OutputMode *mode, Error *err)
{
    const char *text = request_text(request, WRITE(output_mode)(write));
    int found = names_find(VEC_OF(request->arena, Names, "append", "update", "complete"),
                           *text ? text : "append");
    *mode = MAX(found, 0);
    return found >= 0 || fail(err, "STREAMING_OUTPUT_MODE.INVALID", NOWHERE,
                              "the output mode is append, update or complete, not '%s'", text);
}

/* A sink that keeps its rows needs one that lasts. */
static const char *locate_checkpoint(Stream *stream, const Flow *flow, Options options, Error *err)
{
    Arena *arena = stream->running;
    const Session *session = flow->session;
    const char *path = options_get(options, "checkpointLocation");
    const char *root = options_get(session->conf, CHECKPOINT_SETTING);
    if (!path && root)
        path = store_join(arena, root, stream->name ?: stream->run_id);
    if (path)
        return catalog_resolve_path(arena, session->catalog, session->conf, path, err);
    if (flow->sink->format || g_str_has_prefix(stream->sink, FILE_SINK)) {
        fail(err, "CHECKPOINT_LOCATION_NOT_SPECIFIED", NOWHERE,
             "checkpointLocation must be specified for this sink");
        return error_hint(err, "Add option(\"checkpointLocation\", path), or set %s.",
                          CHECKPOINT_SETTING);
    }
    return store_delete_later(arena,
                              store_join(arena, catalog_scratch(session->catalog), stream->run_id));
}

static bool check_not_sparks(Arena *arena, const char *checkpoint, Error *err)
{
    if (!store_exists(store_join(arena, checkpoint, "offsets")))
        return true;
    fail(err, "UNSUPPORTED_CHECKPOINT", NOWHERE,
         "the checkpoint %s was written by Spark, and lochan cannot go on from it", checkpoint);
    return error_hint(err, "Give a new checkpointLocation. The query then reads its input again, "
                           "unless an option such as startingVersion says where to start.");
}

static bool lock_checkpoint(Stream *stream, const Flow *flow, const char *checkpoint, Error *err)
{
    if (store_lock(stream->running, store_join(stream->running, flow->location, "lock"), err))
        return true;
    if (!error_is(err, "LOCK_HELD"))
        return false;
    g_autofree char *holder = g_strdup(err->message);
    fail(err, "CONCURRENT_STREAM_LOG_UPDATE", NOWHERE,
         "another query is already active on the checkpoint %s, in %s", checkpoint, holder);
    return error_hint(err, "Stop that one, or give each query a checkpointLocation of its own.");
}

static bool open_journal(Stream *stream, const Flow *flow, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Journal *journal = journal_open(arena, flow->location, false, err);
    if (!journal || !journal_establish(journal, err))
        return false;
    stream->id = arena_strdup(stream->arena, journal_id(journal));
    if (journal_batch_id(journal) && g_str_equal(stream->sink, MEMORY_SINK) &&
        flow->mode != OUTPUT_COMPLETE) {
        fail(err, "UNSUPPORTED_FEATURE", NOWHERE,
             "a query into memory does not support recovering from its checkpoint location");
        return error_hint(err, "Delete the checkpoint, or leave out checkpointLocation.");
    }
    return true;
}

/* Its columns. A fault of its input is left for the query to meet, as in Spark. */
static const Type *check_flow(Arena *arena, Stream *stream, const Flow *flow, Error *err)
{
    const FlowCheck *check = flow_check(arena, flow, NULL, err);
    if (error_is(err, "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE"))
        return fail(err, "WRITE_STREAM_NOT_ALLOWED", NOWHERE,
                    "writeStream can be called only on a streaming DataFrame");
    if (!check)
        return NULL;
    error_clear(err);
    stream->plan = arena_strdup(stream->arena, outline_plan(arena, check->rows));
    return check->schema;
}

static bool define_flow(Request *request, const Write *write, Stream *stream, Flow *flow,
                        Error *err)
{
    Session *session = session_fork(stream->running, request->session);
    session->duck = stream->duck = duck_fork(stream->arena, request->server->session->duck);
    session->frames = (FrameHook){ 0 };
    *flow = (Flow){ "query",
                    FLOW_APPEND,
                    translate_relation(request, WRITE(input)(write), err),
                    .table = NEW_ARRAY(stream->running, TableDefinition, 1),
                    .is_query = true,
                    .session = session,
                    .table_functions = request->server->statements.table_functions };
    guint64 most = USUAL_PROGRESS;
    const char *setting = options_get(session->conf, PROGRESS_SETTING);
    if (setting && !g_ascii_string_to_unsigned(setting, 10, 1, INT_MAX, &most, NULL))
        return fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be a number", PROGRESS_SETTING);
    stream->most_progress = most;
    return flow->query && read_mode(request, write, &flow->mode, err) &&
           read_trigger(request, write, &stream->trigger, err);
}

static bool prepare(Request *request, const Write *write, Stream *stream, Flow *flow, Error *err)
{
    Options options = OPTIONS_OF(request, WRITE(options_next), write);
    const char *name = request_given(request, WRITE(query_name)(write));
    stream->name = arena_strdup(stream->arena, name ?: options_get(options, "queryName"));
    if (!define_flow(request, write, stream, flow, err) ||
        !stream_choose_sink(request, write, options, stream, flow, err))
        return false;
    const char *checkpoint = locate_checkpoint(stream, flow, options, err);
    if (!checkpoint || !check_not_sparks(request->arena, checkpoint, err) ||
        !catalog_note_checkpoint(flow->session->catalog, checkpoint, err))
        return false;
    flow->location = store_join(stream->running, checkpoint, JOURNAL_FOLDER);
    g_autoptr(Arena) scratch = arena_new();
    const Type *schema = lock_checkpoint(stream, flow, checkpoint, err)
                             ? check_flow(scratch, stream, flow, err)
                             : NULL;
    return schema && open_journal(stream, flow, err) &&
           stream_open_sink(request, write, stream, flow, type_copy(request->arena, schema), err);
}

bool command_start_stream(Request *request, const Write *write, Error *err)
{
    if (request->server->pipeline)
        return fail_unsupported(err, NOWHERE, "writeStream in a pipeline; declare a sink");
    g_autoptr(Stream) stream = stream_new(client_streams(request->client));
    request_keep(request, stream->running);
    Flow flow;
    if (!prepare(request, write, stream, &flow, err) || !stream_start(stream, &flow, err)) {
        stream_adapt_hint(err);
        return false;
    }
    upb_Arena *messages = request->messages;
    PB(ExecutePlanResponse) *response = request_response(request);
    PB(WriteStreamOperationStartResult) *result =
        PB(ExecutePlanResponse_mutable_write_stream_operation_start_result)(response, messages);
    g_autofree char *started = progress_of_start(stream);
    stream_identify(stream, PB(WriteStreamOperationStartResult_mutable_query_id)(result, messages));
    PB(WriteStreamOperationStartResult_set_name)(result, VIEW(stream->name ?: ""));
    PB(WriteStreamOperationStartResult_set_query_started_event_json)(result, VIEW(started));
    return request_send(request, response, err);
}
