/* web/history.c: adds each new event to the JSON that describes its update. */
#include "web/history.h"

#include "catalog/pipelines.h"
#include "store/store.h"
#include "web/exchange.h"

enum { EVENTS_AT_ONCE = 2000 };

typedef struct History {
    int64_t sequence;     /* of the last event that was read */
    json_object *updates; /* oldest first */
    json_object *totals, *outcomes;
    int64_t last_success;
} History;

struct Histories {
    Catalog *catalog;
    GMutex lock;
    GHashTable *by_pipeline;
};

static void history_free(void *data)
{
    History *history = data;
    json_object_put(history->updates);
    json_object_put(history->totals);
    json_object_put(history->outcomes);
    g_free(history);
}

Histories *histories_new(Arena *arena, Catalog *catalog)
{
    GHashTable *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, history_free);
    return NEW(arena, Histories, catalog, .by_pipeline = OWN(arena, table, g_hash_table_unref));
}

static json_object *member_or_new(json_object *object, const char *key)
{
    return json_member(object, key) ?: json_add_object(object, key);
}

static void add_count(json_object *object, const char *key, int64_t more)
{
    json_set_integer(object, key, json_integer(object, key, 0) + more);
}

/* The newest if `id` is NULL. */
static json_object *find_update(const History *history, const char *id)
{
    for (size_t i = json_object_array_length(history->updates); i--;) {
        json_object *update = json_object_array_get_idx(history->updates, i);
        if (!id || g_str_equal(json_string(update, "id"), id))
            return update;
    }
    return NULL;
}

static bool is_under_way(const json_object *update)
{
    return update && !json_member(update, "ended");
}

static void end_update(History *history, json_object *update, const char *state)
{
    json_set_string(update, "state", state);
    json_set_integer(update, "ended", json_integer(update, "heard", 0));
    add_count(history->outcomes, state, 1);
    if (g_str_equal(state, "COMPLETED"))
        history->last_success = json_integer(update, "ended", 0) * 1000;
    json_object_object_foreach (json_member(update, "flows"), name, flow)
        if (name && strstr("QUEUED RUNNING", json_string(flow, "status") ?: ""))
            json_set_string(flow, "status", "STOPPED");
}

static json_object *begin_update(History *history, const Event *event)
{
    json_object *before = find_update(history, NULL);
    if (is_under_way(before))
        end_update(history, before, "INTERRUPTED");
    if (json_object_array_length(history->updates) == KEPT_UPDATES)
        json_object_array_del_idx(history->updates, 0, 1);
    json_object *update = json_push_object(history->updates);
    json_set_string(update, "id", event->update_id);
    json_set_string(update, "state", "RUNNING");
    json_set_time(update, "started", event->timestamp);
    json_set_integer(update, "first_event", event->sequence);
    json_set_integer(update, "rows", 0);
    json_add_object(update, "flows");
    return update;
}

static void note_error(json_object *target, const Event *event)
{
    json_object *error = event->error ? json_tokener_parse(event->error) : NULL;
    json_set_string(target, "error", json_string(error, "message"));
    json_object_put(error);
}

static int64_t rows_of(const json_object *progress)
{
    const json_object *metrics = json_member(progress, "metrics");
    return json_integer(metrics, "num_output_rows", 0) +
           json_integer(metrics, "num_upserted_rows", 0);
}

static void add_counts(json_object *flow, const json_object *progress)
{
    const json_object *quality = json_member(progress, "data_quality");
    add_count(flow, "rows", rows_of(progress));
    add_count(flow, "deleted",
              json_integer(json_member(progress, "metrics"), "num_deleted_rows", 0));
    add_count(flow, "dropped", json_integer(quality, "dropped_records", 0));
    json_object *rules = member_or_new(flow, "expectations");
    EACH_JSON (counted, json_member(quality, "expectations")) {
        json_object *rule = member_or_new(rules, json_string(counted, "name"));
        add_count(rule, "passed", json_integer(counted, "passed_records", 0));
        add_count(rule, "failed", json_integer(counted, "failed_records", 0));
    }
}

static json_object *flow_of(json_object *flows, const Event *event)
{
    json_object *flow = member_or_new(flows, event->flow_name);
    json_set_string(flow, "dataset", event->dataset_name);
    return flow;
}

static void note_flow(json_object *update, const Event *event, const json_object *details)
{
    json_object *flow = flow_of(json_member(update, "flows"), event);
    if (g_str_equal(event->event_type, "flow_definition")) {
        json_set_string(flow, "status", "QUEUED");
        json_set_string(flow, "type", json_string(details, "flow_type"));
        json_object *inputs = json_add_array(flow, "inputs");
        EACH_JSON (input, json_member(details, "input_datasets"))
            json_object_array_add(inputs, json_object_new_string(json_string(input, "name")));
    } else if (g_str_equal(event->event_type, "planning_information")) {
        json_set_string(flow, "strategy", json_string(details, "strategy"));
        json_set_string(flow, "reason", json_string(details, "reason"));
    } else if (g_str_equal(event->event_type, "flow_progress")) {
        json_set_string(flow, "status", json_string(details, "status"));
        json_set_time(flow, json_member(flow, "started") ? "ended" : "started", event->timestamp);
        note_error(flow, event);
        add_counts(flow, details);
        add_count(update, "rows", rows_of(details));
    }
}

static void note_event(History *history, const Event *event)
{
    json_object *document = json_tokener_parse(event->details);
    const json_object *details = json_member(document, event->event_type);
    history->sequence = event->sequence;
    json_object *update = find_update(history, event->update_id) ?: begin_update(history, event);
    json_set_time(update, "heard", event->timestamp);
    if (event->flow_name)
        note_flow(update, event, details);
    if (g_str_equal(event->event_type, "flow_progress"))
        add_counts(flow_of(history->totals, event), details);
    const char *state = json_string(details, "state");
    if (g_str_equal(event->event_type, "update_progress") && is_under_way(update) &&
        !strstr("INITIALIZING RUNNING", state ?: "")) {
        note_error(update, event);
        end_update(history, update, state);
    }
    json_object_put(document);
}

static bool read_new_events(Catalog *catalog, History *history, PipelineId pipeline, Error *err)
{
    for (;;) {
        g_autoptr(Arena) arena = arena_new();
        Events events;
        EventSearch search = { .after = history->sequence, .limit = EVENTS_AT_ONCE };
        if (!catalog_search_events(arena, catalog, pipeline, search, &events, err))
            return false;
        EACH (event, events)
            note_event(history, event);
        if (events.len < EVENTS_AT_ONCE)
            return true;
    }
}

/* A process that is killed logs no end, but its lock is free. The lock is let go at once, so as not
 * to keep another run from starting. */
static bool is_lock_free(const Catalog *catalog, PipelineId pipeline)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) held = { 0 };
    return store_lock(arena, catalog_pipeline_lock(arena, catalog, pipeline), &held);
}

static bool catch_up(Catalog *catalog, History *history, PipelineId pipeline, Error *err)
{
    if (!read_new_events(catalog, history, pipeline, err))
        return false;
    if (!is_under_way(find_update(history, NULL)) || !is_lock_free(catalog, pipeline))
        return true;
    g_autofree char *id = g_strdup(json_string(find_update(history, NULL), "id"));
    if (!read_new_events(catalog, history, pipeline, err))
        return false;
    if (is_under_way(find_update(history, id)))
        end_update(history, find_update(history, id), "INTERRUPTED");
    return true;
}

static void copy_member(json_object *to, const char *key, json_object *value)
{
    json_object *copy = NULL;
    if (value)
        json_object_deep_copy(value, &copy, NULL);
    json_object_object_add(to, key, copy);
}

static json_object *describe(Arena *arena, const History *history, HistoryRequest wanted)
{
    json_object *copy = OWN(arena, json_object_new_object(), json_object_put);
    json_object *updates = json_add_array(copy, "updates");
    for (size_t i = json_length(history->updates); i-- && wanted.updates--;) {
        json_object *summary = json_push_object(updates);
        json_object_object_foreach (json_object_array_get_idx(history->updates, i), key, value)
            if (!g_str_equal(key, "flows"))
                copy_member(summary, key, value);
    }
    copy_member(copy, "outcomes", history->outcomes);
    json_set_time(copy, "last_success", history->last_success);
    if (wanted.with_flows) {
        copy_member(copy, "update",
                    find_update(history, wanted.update_id) ?: find_update(history, NULL));
        copy_member(copy, "totals", history->totals);
    }
    return copy;
}

json_object *history_read(Arena *arena, Histories *histories, PipelineId pipeline,
                          HistoryRequest wanted, Error *err)
{
    const char *id = catalog_pipeline_uuid(arena, pipeline);
    G_MUTEX_AUTO_LOCK(&histories->lock, locked);
    History *history = g_hash_table_lookup(histories->by_pipeline, id);
    if (!history) {
        history = g_new(History, 1);
        *history = (History){ 0, json_object_new_array(), json_object_new_object(),
                              json_object_new_object() };
        g_hash_table_insert(histories->by_pipeline, g_strdup(id), history);
    }
    return catch_up(histories->catalog, history, pipeline, err) ? describe(arena, history, wanted)
                                                                : NULL;
}

int64_t history_sequence_before(Histories *histories, PipelineId pipeline, const char *update_id)
{
    g_autoptr(Arena) arena = arena_new();
    G_MUTEX_AUTO_LOCK(&histories->lock, locked);
    const History *history =
        g_hash_table_lookup(histories->by_pipeline, catalog_pipeline_uuid(arena, pipeline));
    const json_object *update = history && update_id ? find_update(history, update_id) : NULL;
    return json_integer(update, "first_event", 1) - 1;
}
