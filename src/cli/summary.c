/* cli/summary.c: the tables that end a run. */
#include "cli/summary.h"

#include "cli/columns.h"
#include "cli/project.h"

#include <stdio.h>

static const char *const status_words[] = {
    [STATUS_QUEUED] = "waiting",    [STATUS_RUNNING] = "running", [STATUS_COMPLETED] = "updated",
    [STATUS_IDLE] = "up to date",   [STATUS_FAILED] = "failed",   [STATUS_SKIPPED] = "skipped",
    [STATUS_EXCLUDED] = "excluded",
};

int64_t summary_rows(const PipelineFlow *flow)
{
    const FlowResult *result = &flow->result;
    return flow->kind == FLOW_CDC ? result->rows_upserted + result->rows_deleted
                                  : result->rows_written;
}

const char *summary_status(Arena *arena, const PipelineFlow *flow)
{
    if (flow->status == STATUS_SKIPPED)
        return arena_printf(arena, "skipped, as %s failed", flow->held_up_by->shown_name);
    if (flow->status == STATUS_COMPLETED && flow->target->full_refresh)
        return "rebuilt";
    return status_words[flow->status];
}

const char *summary_action(ViolationAction action)
{
    static const char *const actions[] = { [VIOLATION_WARN] = "warn",
                                           [VIOLATION_DROP] = "drop",
                                           [VIOLATION_FAIL] = "fail" };
    return actions[action];
}

/* Rounded down, so that 100% means every row. */
static const char *pass_rate(Arena *arena, const ExpectationCount *rule)
{
    if (!rule->failed)
        return rule->passed ? "100%" : "-";
    int hundredths = (Int128)rule->passed * 10000 / (rule->passed + rule->failed);
    return arena_printf(arena, "%d.%02d%%", hundredths / 100, hundredths % 100);
}

static void add_expectations(Arena *arena, TextRows *rows, const PipelineFlow *flow)
{
    EACH (rule, flow->result.expectations) {
        bool of_view = !g_str_equal(rule->dataset, flow->target->full_name);
        ADD_ROW(arena, *rows, project_flow_label(arena, flow),
                of_view ? arena_printf(arena, "%s.%s", rule->dataset, rule->name) : rule->name,
                summary_action(rule->action), columns_count(arena, rule->passed),
                columns_count(arena, rule->failed), pass_rate(arena, rule));
    }
}

static void add_flow(Arena *arena, TextRows *rows, const PipelineFlow *flow)
{
    bool wrote = flow->status == STATUS_COMPLETED;
    ADD_ROW(arena, *rows, project_flow_label(arena, flow), summary_status(arena, flow),
            wrote ? strategy_name(flow->result.strategy) : "-",
            wrote ? columns_count(arena, summary_rows(flow)) : "-",
            wrote ? columns_count(arena, flow->result.rows_rejected) : "-",
            flow->seconds ? columns_duration(arena, flow->seconds) : "-");
}

void summary_print(Arena *arena, const Pipeline *pipeline, double seconds)
{
    TextRows flows = { 0 }, rules = { 0 };
    ADD_ROW(arena, flows, "Table", "Status", "Strategy", "Rows", "Rejected", "Time");
    ADD_ROW(arena, rules, "Table", "Expectation", "Action", "Passed", "Failed", "Pass rate");
    int counts[G_N_ELEMENTS(status_words)] = { 0 };
    EACH (dataset, pipeline->datasets)
        EACH (flow, (*dataset)->flows) {
            counts[(*flow)->status]++;
            add_flow(arena, &flows, *flow);
            if ((*flow)->status == STATUS_COMPLETED)
                add_expectations(arena, &rules, *flow);
        }
    putchar('\n');
    columns_print(arena, flows, "lllrrr", "");
    if (rules.len > 1) {
        putchar('\n');
        columns_print(arena, rules, "lllrrr", "");
    }
    Names outcomes = { 0 };
    for (size_t status = 0; status < G_N_ELEMENTS(counts); status++)
        if (counts[status])
            PUSH(arena, outcomes,
                 arena_printf(arena, "%d %s", counts[status], status_words[status]));
    printf("\n%s %s%s%s.\n", counts[STATUS_FAILED] ? "Failed after" : "Done in",
           columns_duration(arena, seconds), outcomes.len ? ": " : "",
           names_join(arena, outcomes, ", "));
}
