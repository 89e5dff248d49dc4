/* A batch's result as its state keeps it, and totals of many. The event log is written after the
 * commit, and is completed from here if the process died in between. */
#include "base/json.h"
#include "refresh/driver.h"
#include "refresh/sink/sink.h"

void batch_note_result(FlowBatch *batch)
{
    const FlowResult *result = batch->result;
    json_object *record = json_object_new_object(), *rules = json_object_new_array();
    json_set_integer(record, "time", batch->binder->now);
    json_set_integer(record, "base_version", batch->target->version);
    json_set_integer(record, "strategy", result->strategy);
    json_set_integer(record, "technique", result->technique);
    json_set_string(record, "reason", result->reason);
    json_set_integer(record, "written", result->rows_written);
    json_set_integer(record, "upserted", result->rows_upserted);
    json_set_integer(record, "deleted", result->rows_deleted);
    json_set_integer(record, "dropped", result->rows_dropped);
    json_set_integer(record, "rejected", result->rows_rejected);
    if (batch->stateful) {
        json_set_integer(record, "late", result->rows_late);
        json_set_integer(record, "state_rows", result->state_rows);
        json_set_integer(record, "watermark", result->watermark);
        json_set_string(record, "warning", result->warning);
    }
    EACH (count, result->expectations) {
        json_object *rule = json_push_object(rules);
        json_set_string(rule, "dataset", count->dataset);
        json_set_string(rule, "name", count->name);
        json_set_integer(rule, "action", count->action);
        json_set_integer(rule, "passed", count->passed);
        json_set_integer(rule, "failed", count->failed);
    }
    json_object_object_add(record, "expectations", rules);
    json_object_object_add(batch->state, "result", record);
}

bool flow_last_result(Arena *arena, const Flow *flow, const DeltaSnapshot *table, int64_t since,
                      FlowResult *result, Error *err)
{
    const FlowState *state =
        table ? state_load(arena, table, flow->name, err) : sink_state(arena, flow->location, err);
    if (!state)
        return false;
    const json_object *record = json_member(state->content, "result");
    *result = (FlowResult){
        .committed = json_integer(record, "time", -1) >= since,
        .version = json_integer(record, "base_version", -1) + 1,
        .strategy = json_integer(record, "strategy", STRATEGY_SKIP),
        .technique = json_integer(record, "technique", TECHNIQUE_USUAL),
        .reason = json_string(record, "reason"),
        .rows_written = json_integer(record, "written", 0),
        .rows_upserted = json_integer(record, "upserted", 0),
        .rows_deleted = json_integer(record, "deleted", 0),
        .rows_dropped = json_integer(record, "dropped", 0),
        .rows_rejected = json_integer(record, "rejected", 0),
        .rows_late = json_integer(record, "late", 0),
        .state_rows = json_integer(record, "state_rows", 0),
        .watermark = json_integer(record, "watermark", 0),
        .warning = json_string(record, "warning"),
    };
    const json_object *rules = json_member(record, "expectations");
    for (size_t i = 0; i < json_length(rules); i++) {
        const json_object *rule = json_object_array_get_idx(rules, i);
        PUSH(arena, result->expectations,
             (ExpectationCount){ json_string(rule, "dataset"), json_string(rule, "name"),
                                 json_integer(rule, "action", VIOLATION_WARN),
                                 json_integer(rule, "passed", 0),
                                 json_integer(rule, "failed", 0) });
    }
    return true;
}

static void add_rule(Arena *arena, ExpectationCounts *totals, ExpectationCount rule)
{
    EACH (total, *totals)
        if (g_str_equal(total->dataset, rule.dataset) && g_str_equal(total->name, rule.name)) {
            total->passed += rule.passed;
            total->failed += rule.failed;
            return;
        }
    rule.dataset = arena_strdup(arena, rule.dataset);
    rule.name = arena_strdup(arena, rule.name);
    PUSH(arena, *totals, rule);
}

void flow_result_add(Arena *arena, FlowResult *total, const FlowResult *batch)
{
    if (!total->reason || (batch->committed && !total->committed))
        total->reason = arena_strdup(arena, batch->reason);
    if (batch->strategy != STRATEGY_SKIP) {
        total->strategy = batch->strategy;
        total->technique = batch->technique;
    }
    total->committed |= batch->committed;
    total->version = batch->version;
    if (batch->committed) {
        total->state_rows = batch->state_rows;
        total->watermark = batch->watermark;
    }
    if (!total->warning)
        total->warning = arena_strdup(arena, batch->warning);
    total->rows_withdrawn += batch->rows_withdrawn;
    total->rows_replayed = MAX(total->rows_replayed, batch->rows_replayed);
    total->rows_late += batch->rows_late;
    total->rows_read += batch->rows_read;
    total->rows_written += batch->rows_written;
    total->rows_upserted += batch->rows_upserted;
    total->rows_deleted += batch->rows_deleted;
    total->rows_dropped += batch->rows_dropped;
    total->rows_rejected += batch->rows_rejected;
    EACH (rule, batch->expectations)
        add_rule(arena, &total->expectations, *rule);
}
