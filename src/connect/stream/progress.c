/* connect/stream/progress.c: a query's progress and events, in the JSON that pyspark reads. */
#include "connect/stream/state.h"

#include "base/json.h"
#include "refresh/stream/report.h"

static json_object *event_new(const Stream *stream, int64_t time)
{
    g_autoptr(Arena) arena = arena_new();
    json_object *event = json_object_new_object();
    json_set_string(event, "id", stream->id);
    json_set_string(event, "runId", stream->run_id);
    json_set_string(event, "name", stream->name);
    json_set_string(event, "timestamp", stream_time_text(arena, time));
    return event;
}

static char *into_text(json_object *event)
{
    char *text = g_utf8_make_valid(json_plain_text(event), -1);
    json_object_put(event);
    return text;
}

static void set_rate(json_object *object, const char *key, int64_t span)
{
    double rows = (double)json_integer(object, "numInputRows", 0);
    json_object_object_add(
        object, key, json_object_new_double(span > 0 ? rows * G_USEC_PER_SEC / (double)span : 0));
}

static void set_rates(json_object *object, int64_t since_last, int64_t duration)
{
    set_rate(object, "inputRowsPerSecond", since_last);
    set_rate(object, "processedRowsPerSecond", duration);
}

char *progress_of_batch(const Stream *stream, const FlowResult *result, int64_t start,
                        int64_t duration)
{
    int64_t since_last = stream->last_start ? start - stream->last_start : 0;
    bool was_batch = json_boolean(result->report, "wasBatch");
    json_object *progress = event_new(stream, start), *durations = json_object_new_object();
    json_set_integer(progress, "batchId", result->version + !was_batch);
    json_set_integer(progress, "batchDuration", duration / 1000);
    json_set_integer(progress, "numInputRows", result->rows_read);
    set_rates(progress, since_last, duration);
    json_set_integer(durations, "triggerExecution", duration / 1000);
    if (was_batch)
        json_set_integer(durations, "addBatch", duration / 1000);
    json_object_object_add(progress, "durationMs", durations);
    static const char *const reported[] = { "eventTime", "stateOperators", "sources" };
    for (size_t i = 0; i < G_N_ELEMENTS(reported); i++)
        json_object_object_add(progress, reported[i],
                               json_object_get(json_member(result->report, reported[i])));
    json_object *sources = json_member(progress, "sources"), *sink = json_object_new_object();
    for (size_t i = 0; i < json_object_array_length(sources); i++)
        set_rates(json_object_array_get_idx(sources, i), since_last, duration);
    json_set_string(sink, "description", stream->sink);
    json_set_integer(sink, "numOutputRows", result->rows_written);
    json_object_object_add(progress, "sink", sink);
    return into_text(progress);
}

char *progress_of_start(const Stream *stream)
{
    return into_text(event_new(stream, g_get_real_time()));
}

char *progress_of_end(const Stream *stream)
{
    g_autoptr(Arena) arena = arena_new();
    const Error *failure = &stream->failure;
    json_object *event = event_new(stream, g_get_real_time());
    json_set_string(event, "exception", failure->code ? error_text(arena, failure) : NULL);
    json_set_string(event, "errorClassOnException", failure->code);
    return into_text(event);
}
