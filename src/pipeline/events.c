/* pipeline/events.c: the message and the details JSON of each kind of event. */
#include "pipeline/events.h"

#include "base/datetime.h"
#include "base/json_text.h"
#include "base/secrets.h"
#include "catalog/pipelines.h"
#include "delta/schema.h"
#include "pipeline/engine.h"
#include "pipeline/resolve.h"
#include "store/store.h"

#include <inttypes.h>

static const char *quoted(Arena *arena, const char *text)
{
    GString *json = arena_string(arena);
    json_append_string(json, text, strlen(text));
    return json->str;
}

static void warn_unlogged(const Error *err)
{
    notice("the event log misses an event: %s", err->message);
}

/* `members` are those of the object that `details` holds under the event's type. */
static Event complete(Arena *arena, const EventLog *log, Event event, const PipelineFlow *flow,
                      const char *members, const Error *failure)
{
    event.timestamp = g_get_real_time();
    event.update_id = log->update_id;
    event.flow_name = flow ? flow->name : NULL;
    event.dataset_name = flow ? flow->target->full_name : NULL;
    event.batch_id = flow && flow->result.committed ? flow->result.version : -1;
    event.level = failure ? "ERROR" : event.level ? event.level : "INFO";
    event.details = arena_printf(arena, "{\"%s\":{%s}}", event.event_type, members);
    if (failure)
        event.error =
            arena_printf(arena, "{\"error_class\":%s,\"message\":%s}", quoted(arena, failure->code),
                         quoted(arena, error_text(arena, failure)));
    return event;
}

static void save(const EventLog *log, Events events)
{
    g_auto(Error) err = { 0 };
    if (!catalog_append_events(log->pipeline->session->catalog, log->pipeline->spec->id, events,
                               &err))
        warn_unlogged(&err);
}

static void append(Arena *arena, const EventLog *log, Event event, const PipelineFlow *flow,
                   const char *members, const Error *failure)
{
    save(log, VEC_OF(arena, Events, complete(arena, log, event, flow, members, failure)));
}

EventLog events_open(const Pipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    if (!catalog_remember_pipeline(pipeline->session->catalog, pipeline->spec->id, &err))
        warn_unlogged(&err);
    return (EventLog){ pipeline, pipeline->session->authorship.run_id };
}

void events_update_progress(const EventLog *log, const char *state, const Error *failure)
{
    g_autoptr(Arena) arena = arena_new();
    Event event = { .event_type = "update_progress",
                    .message = arena_printf(arena, "Update %.6s is %s.", log->update_id, state) };
    append(arena, log, event, NULL,
           arena_printf(arena, "\"state\":\"%s\",\"engine\":%s", state,
                        quoted(arena, engine_name(log->pipeline))),
           failure);
}

void events_engine_caveat(const EventLog *log, const PipelineFlow *flow, const char *caveat)
{
    g_autoptr(Arena) arena = arena_new();
    Event event = { .event_type = "engine_caveat", .level = "WARN", .message = caveat };
    append(arena, log, event, flow,
           arena_printf(arena, "\"engine\":%s", quoted(arena, engine_name(log->pipeline))), NULL);
}

static void append_schema(Arena *arena, GString *members, const Type *schema)
{
    Names columns = { 0 };
    EACH (field, schema->fields) {
        const char *name = quoted(arena, field->name);
        PUSH(arena, columns,
             arena_printf(arena, "{\"name\":%s,\"path\":[%s],\"data_type\":%s}", name, name,
                          quoted(arena, type_sql(arena, field->type))));
    }
    g_string_append_printf(members, ",\"schema\":[%s],\"schema_json\":%s",
                           names_join(arena, columns, ","),
                           quoted(arena, delta_schema_to_json(arena, schema)));
}

static Event definition_of(Arena *arena, const EventLog *log, const PipelineFlow *flow)
{
    static const char *const flow_types[] = {
        [FLOW_MATERIALIZED_VIEW] = "MATERIALIZED_VIEW",
        [FLOW_APPEND] = "APPEND",
        [FLOW_ONCE] = "APPEND",
        [FLOW_CDC] = "CHANGE",
    };
    Names inputs = { 0 };
    EACH (input, flow->query.inputs) {
        const char *item =
            arena_printf(arena, "{\"name\":%s}", quoted(arena, input->dataset->full_name));
        if (names_find(inputs, item) < 0)
            PUSH(arena, inputs, item);
    }
    GString *members = arena_string(arena);
    g_string_printf(members,
                    "\"output_dataset\":%s,\"input_datasets\":[%s],\"flow_type\":\"%s\","
                    "\"once\":%s,\"language\":\"%s\",\"explain_text\":%s",
                    quoted(arena, flow->target->full_name), names_join(arena, inputs, ","),
                    flow_types[flow->kind], flow->definition->once ? "true" : "false",
                    flow->query.is_python ? "PYTHON" : "SQL",
                    quoted(arena, OWN(arena, secrets_hide(flow->query.text), g_free)));
    if (flow->target->schema)
        append_schema(arena, members, flow->target->schema);
    Event event = { .event_type = "flow_definition",
                    .message = arena_printf(arena, "Flow '%s' is defined as %s.", flow->name,
                                            flow_types[flow->kind]) };
    return complete(arena, log, event, flow, members->str, NULL);
}

void events_flow_definitions(const EventLog *log)
{
    g_autoptr(Arena) arena = arena_new();
    Events events = { 0 };
    EACH (dataset, log->pipeline->datasets)
        EACH (flow, (*dataset)->flows)
            PUSH(arena, events, definition_of(arena, log, *flow));
    save(log, events);
}

static const char *technique_of(const FlowResult *result)
{
    static const char *const techniques[] = {
        [STRATEGY_SKIP] = "NO_OP",
        [STRATEGY_APPEND] = "APPEND_ONLY",
        [STRATEGY_REPLACE_BY_KEY] = "ROW_BASED",
        [STRATEGY_FOLD] = "GROUP_AGGREGATE",
        [STRATEGY_RECOMPUTE] = "COMPLETE_RECOMPUTE",
        [STRATEGY_CLOSE_WINDOWS] = "APPEND_ONLY",
    };
    if (result->technique == TECHNIQUE_USUAL)
        return techniques[result->strategy];
    return result->technique == TECHNIQUE_WINDOW ? "WINDOW_FUNCTION" : "GENERIC_AGGREGATE";
}

static void log_strategy(Arena *arena, const EventLog *log, const PipelineFlow *flow)
{
    const FlowResult *result = &flow->result;
    Event event = { .event_type = "planning_information",
                    .message = arena_printf(arena, "Flow '%s' is planned as %s: %s.", flow->name,
                                            technique_of(result), result->reason) };
    const char *members = arena_printf(
        arena,
        "\"technique_information\":[{\"maintenance_type\":\"MAINTENANCE_TYPE_%s\","
        "\"is_chosen\":true,\"is_applicable\":true}],\"strategy\":\"%s\",\"reason\":%s",
        technique_of(result), strategy_name(result->strategy), quoted(arena, result->reason));
    append(arena, log, event, flow, members, NULL);
}

static void append_state(Arena *arena, GString *members, const FlowResult *result)
{
    char time[DATETIME_TEXT_MAX];
    int length = timestamp_format_iso(time, result->watermark, NULL, 3, true);
    g_string_append_printf(members,
                           ",\"state\":{\"watermark\":\"%.*s\",\"num_rows_total\":%" PRId64
                           ",\"num_rows_dropped_by_watermark\":%" PRId64,
                           length, time, result->state_rows, result->rows_late);
    if (result->warning)
        g_string_append_printf(members, ",\"warning\":%s", quoted(arena, result->warning));
    g_string_append_c(members, '}');
}

static void append_counts(Arena *arena, GString *members, const PipelineFlow *flow)
{
    const FlowResult *result = &flow->result;
    if (flow->kind == FLOW_CDC)
        g_string_append_printf(members,
                               ",\"metrics\":{\"num_upserted_rows\":%" PRId64
                               ",\"num_deleted_rows\":%" PRId64 "}",
                               result->rows_upserted, result->rows_deleted);
    else
        g_string_append_printf(members, ",\"metrics\":{\"num_output_rows\":%" PRId64 "}",
                               result->rows_written);
    Names rules = { 0 };
    EACH (rule, result->expectations)
        PUSH(arena, rules,
             arena_printf(arena,
                          "{\"name\":%s,\"dataset\":%s,\"passed_records\":%" PRId64
                          ",\"failed_records\":%" PRId64 "}",
                          quoted(arena, rule->name), quoted(arena, rule->dataset), rule->passed,
                          rule->failed));
    g_string_append_printf(members, ",\"data_quality\":{\"dropped_records\":%" PRId64,
                           result->rows_dropped);
    if (rules.len)
        g_string_append_printf(members, ",\"expectations\":[%s]", names_join(arena, rules, ","));
    g_string_append_c(members, '}');
    if (result->strategy == STRATEGY_CLOSE_WINDOWS || result->watermark || result->state_rows)
        append_state(arena, members, result);
}

void events_flow_progress(const EventLog *log, const PipelineFlow *flow)
{
    static const char *const statuses[] = {
        [STATUS_QUEUED] = "QUEUED",       [STATUS_RUNNING] = "RUNNING",
        [STATUS_COMPLETED] = "COMPLETED", [STATUS_IDLE] = "IDLE",
        [STATUS_FAILED] = "FAILED",       [STATUS_SKIPPED] = "SKIPPED",
        [STATUS_EXCLUDED] = "EXCLUDED",
    };
    g_autoptr(Arena) arena = arena_new();
    bool has_counts = flow->status == STATUS_COMPLETED ||
                      (flow->status == STATUS_RUNNING && flow->result.committed);
    if (has_counts || flow->status == STATUS_IDLE)
        log_strategy(arena, log, flow);
    GString *members = arena_string(arena);
    g_string_printf(members, "\"status\":\"%s\"", statuses[flow->status]);
    if (has_counts)
        append_counts(arena, members, flow);
    Event event = { .event_type = "flow_progress",
                    .level = flow->status == STATUS_SKIPPED ? "WARN" : NULL,
                    .message = arena_printf(arena, "Flow '%s' is %s.", flow->name,
                                            statuses[flow->status]) };
    if (flow->status == STATUS_COMPLETED && flow->result.warning) {
        event.level = "WARN";
        event.message = arena_printf(arena, "%s But %s.", event.message, flow->result.warning);
    }
    append(arena, log, event, flow, members->str,
           flow->status == STATUS_FAILED ? &flow->error : NULL);
}

void events_flow_activity(const EventLog *log, const PipelineFlow *flow, const FlowResult *batches)
{
    events_flow_progress(log, &(PipelineFlow){ .name = flow->name,
                                               .kind = flow->kind,
                                               .target = flow->target,
                                               .status = STATUS_RUNNING,
                                               .result = *batches });
}

void events_flow_stopped(const EventLog *log, const PipelineFlow *flow)
{
    g_autoptr(Arena) arena = arena_new();
    Event event = { .event_type = "flow_progress",
                    .message = arena_printf(arena, "Flow '%s' is STOPPED.", flow->name) };
    append(arena, log, event, flow, "\"status\":\"STOPPED\"", NULL);
}

static void recover_flow(Pipeline *pipeline, const PipelineFlow *flow, const Event *last)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unreadable = { 0 }; /* which the flow itself reports */
    Flow resolved = resolve_flow(arena, pipeline, flow);
    const DeltaSnapshot *table =
        resolved.sink ? NULL : resolve_snapshot(pipeline, flow->target, &unreadable);
    PipelineFlow finished = {
        .name = flow->name, .kind = flow->kind, .target = flow->target, .status = STATUS_COMPLETED
    };
    if (unreadable.code ||
        !flow_last_result(arena, &resolved, table, last->timestamp, &finished.result,
                          &unreadable) ||
        !finished.result.committed)
        return;
    /* A power cut can take all events of an update. */
    bool is_same_update = strstr(last->details, "\"status\":\"RUNNING\"");
    events_flow_progress(
        &(EventLog){ pipeline, is_same_update ? last->update_id : store_unique_name(arena) },
        &finished);
}

/* Goes back through the log once, until it has met the latest progress of each flow. */
void events_recover(Pipeline *pipeline)
{
    enum { EVENTS_AT_ONCE = 256 };
    g_autoptr(GHashTable) unmet = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (dataset, pipeline->datasets)
        EACH (flow, (*dataset)->flows)
            g_hash_table_insert(unmet, (char *)(*flow)->name, *flow);
    EventSearch search = { .event_type = "flow_progress",
                           .newest_first = true,
                           .limit = EVENTS_AT_ONCE };
    while (g_hash_table_size(unmet)) {
        g_autoptr(Arena) arena = arena_new();
        g_auto(Error) err = { 0 };
        Events events;
        if (!catalog_search_events(arena, pipeline->session->catalog, pipeline->spec->id, search,
                                   &events, &err))
            return warn_unlogged(&err);
        if (!events.len)
            return;
        EACH (event, events) {
            void *flow;
            if (!event->error && g_hash_table_steal_extended(unmet, event->flow_name, NULL, &flow))
                recover_flow(pipeline, flow, event);
        }
        search.before = LAST(events).sequence;
    }
}
