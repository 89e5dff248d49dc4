/* web/pipelines.c: joins what the supervisor, the files, the event log and the tables say. */
#include "web/pipelines.h"

#include "catalog/pipelines.h"
#include "delta/summary.h"
#include "web/definitions.h"
#include "web/history.h"

enum { LISTED_UPDATES = 20, EVENTS_ON_A_PAGE = 200 };

static const ServedPipeline *with_id(ServedPipelines pipelines, const char *id)
{
    EACH (pipeline, pipelines)
        if (g_str_equal(pipeline->id, id))
            return pipeline;
    return NULL;
}

bool pipelines_all(const Exchange *exchange, ServedPipelines *all, Error *err)
{
    Arena *arena = exchange->arena;
    *all = supervisor_pipelines(arena, exchange->web->options.supervisor);
    PipelineIds known;
    if (!catalog_list_pipelines(arena, exchange->session->catalog, &known, err))
        return false;
    EACH (pipeline, known) {
        const char *id = catalog_pipeline_uuid(arena, *pipeline);
        if (!with_id(*all, id))
            PUSH(arena, *all, (ServedPipeline){ id, *pipeline, { pipeline->spec } });
    }
    return true;
}

static const ServedPipeline *requested_pipeline(const Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    ServedPipelines all;
    if (!id || !pipelines_all(exchange, &all, err))
        return NULL;
    return with_id(all, id)
               ?: fail(err, "PIPELINE_NOT_FOUND", NOWHERE, "there is no such pipeline");
}

/* A process that this server started may not have logged anything yet, or ever. */
static const char *state_of(const ServedPipeline *pipeline, const json_object *latest)
{
    bool is_logged = latest && json_integer(latest, "started", 0) >= pipeline->started / 1000;
    switch (pipeline->state) {
    case SERVED_RUNNING:
        return "RUNNING";
    case SERVED_STOPPING:
        return "STOPPING";
    case SERVED_RESTARTING:
        return "RESTARTING";
    case SERVED_FAILED:
        return is_logged ? json_string(latest, "state") : "FAILED";
    default:
        return json_string(latest, "state") ?: "NEW";
    }
}

/* Adds the history's members and the pipeline's own. */
static bool summarize(Exchange *exchange, json_object *json, const ServedPipeline *pipeline,
                      HistoryRequest wanted, Error *err)
{
    json_object *history =
        history_read(exchange->arena, exchange->web->histories, pipeline->pipeline, wanted, err);
    if (!history)
        return false;
    const json_object *latest = json_object_array_get_idx(json_member(history, "updates"), 0);
    json_set_string(json, "id", pipeline->id);
    json_set_string(json, "name", pipeline->pipeline.name);
    json_set_string(json, "spec", pipeline->pipeline.spec);
    json_set_string(json, "state", state_of(pipeline, latest));
    json_set_boolean(json, "is_served", pipeline->folder);
    json_set_boolean(json, "can_stop",
                     pipeline->state == SERVED_RUNNING || pipeline->state == SERVED_RESTARTING);
    json_set_boolean(json, "continuous", pipeline->continuous);
    json_set_time(json, "restart_at", pipeline->restart_at);
    bool is_news = json_integer(latest, "started", 0) < pipeline->started / 1000;
    json_set_string(json, "start_error", is_news ? pipeline->message : NULL);
    json_object_object_foreach (history, key, value)
        json_object_object_add(json, key, json_object_get(value));
    return true;
}

bool pipelines_list(Exchange *exchange, Error *err)
{
    ServedPipelines all;
    if (!pipelines_all(exchange, &all, err))
        return false;
    json_object *list = json_add_array(reply_object(exchange), "pipelines");
    EACH (pipeline, all)
        if (!summarize(exchange, json_push_object(list), pipeline,
                       (HistoryRequest){ LISTED_UPDATES }, err))
            return false;
    return true;
}

/* The files may have changed since the update, or be out of reach. */
static void add_logged_datasets(json_object *datasets, json_object *flows)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    EACH_JSON (dataset, datasets)
        g_hash_table_insert(by_name, (char *)json_string(dataset, "name"), NULL);
    json_object_object_foreach (flows, flow_name, flow) {
        const char *name = json_string(flow, "dataset") ?: flow_name;
        if (!g_hash_table_contains(by_name, name)) {
            json_object *dataset = json_push_object(datasets);
            bool is_view = g_strcmp0(json_string(flow, "type"), "MATERIALIZED_VIEW") == 0;
            json_set_string(dataset, "name", name);
            json_set_string(dataset, "label", strrchr(name, '.') ? strrchr(name, '.') + 1 : name);
            json_set_string(dataset, "kind", is_view ? "materialized view" : "streaming table");
            json_add_object(dataset, "expectations");
            g_hash_table_insert(by_name, (char *)name, json_add_array(dataset, "inputs"));
        }
        json_object *inputs = g_hash_table_lookup(by_name, name);
        if (inputs)
            EACH_JSON (input, json_member(flow, "inputs"))
                json_object_array_add(inputs, json_object_get(input));
    }
}

/* Adds `rows` if the dataset is stored, and `is_published` if the catalog has it. */
static void add_stored(const Session *session, PipelineId pipeline, json_object *dataset)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) absent = { 0 };
    const char *name = json_string(dataset, "name"), *location = NULL;
    Names full = names_split(arena, name, ".");
    CatalogEntry *entry = NULL;
    if (full.len != 3 || !catalog_check_name(full, &absent))
        return;
    if (g_str_has_prefix(json_string(dataset, "kind"), "private"))
        location = catalog_private_location(arena, session->catalog, pipeline, name);
    else if (catalog_find(arena, session->catalog, ENTRY_TABLE, full, &entry, &absent) && entry)
        location = entry->kind == ENTRY_VIEW ? NULL : entry->location;
    json_set_boolean(dataset, "is_published", entry);
    const DeltaSummary *table =
        location ? delta_summarize(arena, session->duck, location, &absent) : NULL;
    if (table && table->rows >= 0)
        json_set_integer(dataset, "rows", table->rows);
}

bool pipelines_describe(Exchange *exchange, Error *err)
{
    const ServedPipeline *pipeline = requested_pipeline(exchange, err);
    if (!pipeline)
        return false;
    Definition defined = definitions_read(exchange->arena, exchange->web->definitions, pipeline);
    json_object *reply = reply_object(exchange), *datasets = defined.datasets;
    HistoryRequest wanted = { KEPT_UPDATES, .with_flows = true, exchange_text(exchange, "update") };
    if (!summarize(exchange, reply, pipeline, wanted, err))
        return false;
    json_object *flows = json_member(json_member(reply, "update"), "flows");
    if (flows)
        add_logged_datasets(datasets, flows);
    EACH_JSON (dataset, datasets)
        add_stored(exchange->session, pipeline->pipeline, dataset);
    json_object_object_add(reply, "datasets", json_object_get(datasets));
    /* Whoever ran one that is not served may have given it settings that it needs. */
    json_set_string(reply, "fault", pipeline->folder ? defined.fault : NULL);
    json_set_boolean(reply, "is_being_read", defined.is_stale);
    return true;
}

static void describe_event(json_object *json, const Event *event)
{
    json_set_integer(json, "sequence", event->sequence);
    json_set_time(json, "time", event->timestamp);
    json_set_string(json, "update", event->update_id);
    json_set_string(json, "level", event->level);
    json_set_string(json, "type", event->event_type);
    json_set_string(json, "message", event->message);
    json_object_object_add(json, "details", json_tokener_parse(event->details));
    json_object_object_add(json, "error", event->error ? json_tokener_parse(event->error) : NULL);
}

bool pipelines_events(Exchange *exchange, Error *err)
{
    const ServedPipeline *pipeline = requested_pipeline(exchange, err);
    if (!pipeline)
        return false;
    const char *update = exchange_text(exchange, "update");
    EventSearch search = {
        .after = history_sequence_before(exchange->web->histories, pipeline->pipeline, update),
        .before = exchange_number(exchange, "before"),
        .update_id = update,
        .only_problems = exchange_flag(exchange, "problems", false),
        .newest_first = true,
        .limit = EVENTS_ON_A_PAGE + 1,
    };
    Events events;
    if (!catalog_search_events(exchange->arena, exchange->session->catalog, pipeline->pipeline,
                               search, &events, err))
        return false;
    json_object *reply = reply_object(exchange), *list = json_add_array(reply, "events");
    json_set_boolean(reply, "has_more", events.len > EVENTS_ON_A_PAGE);
    events.len = MIN(events.len, EVENTS_ON_A_PAGE);
    EACH (event, events)
        describe_event(json_push_object(list), event);
    return true;
}

bool pipelines_start(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    PipelineStart start = { exchange_flag(exchange, "continuous", false),
                            exchange_flag(exchange, "full_refresh_all", false),
                            .force = exchange_flag(exchange, "force", false) };
    return id && exchange_names(exchange, "refresh", &start.refresh, err) &&
           exchange_names(exchange, "full_refresh", &start.full_refresh, err) &&
           supervisor_start_pipeline(exchange->web->options.supervisor, exchange->session, id,
                                     start, err) &&
           reply_object(exchange);
}

bool pipelines_stop(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    return id &&
           supervisor_stop_pipeline(exchange->web->options.supervisor, exchange->session, id,
                                    err) &&
           reply_object(exchange);
}
