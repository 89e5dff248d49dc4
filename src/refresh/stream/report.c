#include "refresh/stream/report.h"

#include "base/datetime.h"
#include "base/json.h"
#include "base/zone.h"
#include "delta/snapshot.h"
#include "source/kafka_source.h"
#include "source/rate.h"

/* Takes over the offsets, which may be NULL. */
static json_object *source_json(const char *description, int64_t rows, json_object *start,
                                json_object *end)
{
    json_object *source = json_object_new_object();
    json_set_string(source, "description", description);
    json_object_object_add(source, "startOffset", start);
    json_object_object_add(source, "endOffset", end);
    json_object_object_add(source, "latestOffset", NULL);
    json_set_integer(source, "numInputRows", rows);
    return source;
}

static json_object *kafka_offset(json_object *state, const KafkaSource *source)
{
    json_object *entries = json_member(state, "kafka");
    for (size_t i = 0; i < json_length(entries); i++) {
        json_object *entry = json_object_array_get_idx(entries, i);
        if (g_strcmp0(json_string(entry, "subscription"), source->options->subscription) == 0)
            return json_object_get(json_member(entry, "offsets"));
    }
    return NULL;
}

/* Spark names the first commit that is not wholly read. */
static json_object *table_offset(json_object *state, const Scan *scan)
{
    const json_object *position = json_member(json_member(state, "tables"), scan->name);
    if (!position)
        return NULL;
    bool in_snapshot = json_boolean(position, "in_snapshot");
    json_object *offset = json_object_new_object();
    json_set_integer(offset, "sourceVersion", 1);
    json_set_string(offset, "reservoirId", json_string(position, "id"));
    json_set_integer(offset, "reservoirVersion",
                     json_integer(position, "version", 0) + !in_snapshot);
    json_set_integer(offset, "index", json_integer(position, "files", 0) - 1);
    json_set_boolean(offset, "isStartingVersion", in_snapshot);
    return offset;
}

static json_object *file_offset(int64_t batch_id)
{
    json_object *offset = batch_id < 0 ? NULL : json_object_new_object();
    if (offset)
        json_set_integer(offset, "logOffset", batch_id);
    return offset;
}

static json_object *rate_offset(const RateSource *rate, int64_t position)
{
    if (!rate->by_batch)
        return json_object_new_int64(position);
    json_object *offset = json_object_new_object();
    json_set_integer(offset, "offset", rate_value_at(rate, position));
    json_set_integer(offset, "timestamp", rate_time_at(rate, position));
    return offset;
}

static json_object *describe_source(const FlowBatch *batch, const Scan *scan)
{
    Arena *arena = batch->arena;
    json_object *before = batch->previous->content, *after = batch->state;
    if (scan->kafka)
        return source_json(arena_printf(arena, "KafkaV2[%s]", scan->kafka->options->subscription),
                           scan->kafka->rows_read, kafka_offset(before, scan->kafka),
                           kafka_offset(after, scan->kafka));
    if (scan->rate)
        return source_json(scan->rate->by_batch ? "RatePerMicroBatchStream" : "RateStreamV2",
                           rate_row_count(scan->rate), rate_offset(scan->rate, scan->rate->from),
                           rate_offset(scan->rate, scan->rate->to));
    if (scan->source)
        return source_json(arena_printf(arena, "FileStreamSource[%s]", scan->name),
                           file_source_rows_read(scan->source), file_offset(batch->target->version),
                           file_offset(batch->result->version));
    return source_json(arena_printf(arena, "DeltaSource[%s]", scan->name),
                       scan->files ? delta_row_estimate(*scan->files) : 0,
                       table_offset(before, scan), table_offset(after, scan));
}

static json_object *describe_sources(const FlowBatch *batch)
{
    json_object *sources = json_object_new_array();
    VEC(FileSource *) seen = { 0 };
    EACH (scan, batch->scans) {
        bool is_new = (*scan)->streaming;
        EACH (source, seen)
            is_new &= *source != (*scan)->source;
        if (is_new && (*scan)->source)
            PUSH(batch->arena, seen, (*scan)->source);
        if (is_new)
            json_object_array_add(sources, describe_source(batch, *scan));
    }
    return sources;
}

static const char *operator_name(const char *layout)
{
    g_autofree char *kind = g_strndup(layout, strcspn(layout, ":"));
    return strstr(kind, "session")     ? "sessionWindowStateStoreSaveExec"
           : strstr(kind, "aggregate") ? "stateStoreSave"
           : strstr(kind, "limit")     ? "globalLimit"
           : strstr(kind, "join")      ? "symmetricHashJoin"
                                       : "dedupe";
}

static json_object *describe_operator(const json_object *saved, bool has_run, int64_t late)
{
    static const char *const unmeasured[] = { "allUpdatesTimeMs", "allRemovalsTimeMs",
                                              "commitTimeMs", "memoryUsedBytes" };
    json_object *op = json_object_new_object();
    json_set_string(op, "operatorName", operator_name(json_string(saved, "layout") ?: ""));
    json_set_integer(op, "numRowsTotal", json_integer(saved, "rows", 0));
    json_set_integer(op, "numRowsUpdated", has_run ? json_integer(saved, "updated", 0) : 0);
    json_set_integer(op, "numRowsRemoved", has_run ? json_integer(saved, "removed", 0) : 0);
    json_set_integer(op, "numRowsDroppedByWatermark", late);
    json_set_integer(op, "numShufflePartitions", 1);
    json_set_integer(op, "numStateStoreInstances", 1);
    for (size_t i = 0; i < G_N_ELEMENTS(unmeasured); i++)
        json_set_integer(op, unmeasured[i], 0);
    return op;
}

json_object *stream_report(const FlowBatch *batch)
{
    json_object *report = OWN(batch->arena, json_object_new_object(), json_object_put);
    json_object *operators = json_object_new_array(), *times = json_object_new_object();
    bool has_run = batch->result->strategy != STRATEGY_SKIP, is_timed = false;
    const json_object *state =
        json_member(has_run ? batch->state : batch->previous->content, "stateful");
    const json_object *saved = json_member(state, "operators");
    /* From the top down. Rows are late at the first operator that they meet. */
    for (int i = (int)json_length(saved) - 1; i >= 0; i--) {
        const json_object *op = json_object_array_get_idx(saved, i);
        is_timed |= json_member(op, "watermark") != NULL;
        json_object_array_add(operators,
                              describe_operator(op, has_run, i ? 0 : batch->result->rows_late));
    }
    if (is_timed)
        json_set_string(times, "watermark",
                        stream_time_text(batch->arena, json_integer(state, "applied", 0)));
    json_set_boolean(report, "wasBatch", has_run && !batch->only_starts);
    json_object_object_add(report, "eventTime", times);
    json_object_object_add(report, "stateOperators", operators);
    json_object_object_add(report, "sources", describe_sources(batch));
    return report;
}

const char *stream_time_text(Arena *arena, int64_t instant)
{
    char text[DATETIME_TEXT_MAX];
    int length = timestamp_format_iso(text, instant, zone_find("UTC", strlen("UTC")), 3, true);
    return arena_strndup(arena, text, length);
}
