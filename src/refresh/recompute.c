/* The recompute strategy: the query runs over all of its inputs and replaces the table, unless
 * nothing that its result depends on has changed. */
#include "refresh/batch.h"

/* Follows the clock up through a plan. A value that is only carried to the output is an audit
 * timestamp; used in any other way, the clock decides what the rows are. */
typedef struct ClockTrace {
    GHashTable *stamps; /* ids of the attributes that hold such a value */
    bool decides;
} ClockTrace;

static bool is_stamp(const ClockTrace *trace, const Attribute *attribute)
{
    return g_hash_table_contains(trace->stamps, GINT_TO_POINTER(attribute->id));
}

static void mark_stamp(ClockTrace *trace, const Attribute *attribute)
{
    g_hash_table_add(trace->stamps, GINT_TO_POINTER(attribute->id));
}

static bool uses_clock(const Expr *expr, void *trace)
{
    return (expr->flags & CALL_CLOCK) || (expr->query && plan_has(expr->query, CALL_CLOCK)) ||
           (expr->kind == EXPR_COLUMN && is_stamp(trace, expr->attribute));
}

static bool uses_data(const Expr *expr, void *trace)
{
    return expr->query || (expr->kind == EXPR_COLUMN && !is_stamp(trace, expr->attribute));
}

static void inherit_stamps(ClockTrace *trace, const Plan *plan, const Plan *from)
{
    for (int i = 0; i < MIN(plan->outputs.len, from->outputs.len); i++)
        if (is_stamp(trace, from->outputs.items[i]))
            mark_stamp(trace, plan->outputs.items[i]);
}

static void trace_clock(ClockTrace *trace, const Plan *plan)
{
    EACH (input, plan->inputs)
        trace_clock(trace, *input);
    switch (plan->kind) {
    case PLAN_PROJECT:
        for (int i = 0; i < plan->exprs.len; i++)
            if (expr_any(plan->exprs.items[i], uses_clock, trace)) {
                mark_stamp(trace, plan->outputs.items[i]);
                trace->decides |= expr_any(plan->exprs.items[i], uses_data, trace);
            }
        return;
    case PLAN_OBSERVE:
        EACH (expr, plan->exprs) /* verdicts; the other values only show a rejected row */
            trace->decides |=
                (*expr)->type->kind == T_BOOLEAN && expr_any(*expr, uses_clock, trace);
        return;
    case PLAN_CTE_READ:
        return inherit_stamps(trace, plan, plan->cte);
    case PLAN_CTE:
    case PLAN_SET:
        EACH (input, plan->inputs)
            inherit_stamps(trace, plan, *input);
        if (plan->kind == PLAN_SET && (plan->set != SET_UNION || plan->distinct))
            trace->decides |= plan_has(plan, CALL_CLOCK);
        return;
    default:
        trace->decides |= plan_any_expr(plan, uses_clock, trace);
    }
}

static bool depends_on_clock(const Plan *plan)
{
    g_autoptr(GHashTable) stamps = g_hash_table_new(NULL, NULL);
    ClockTrace trace = { stamps };
    trace_clock(&trace, plan);
    return trace.decides;
}

/* Why the table may differ from its query's result, or NULL. */
static const char *why_stale(FlowBatch *batch, const char *news)
{
    bool edited = batch_note_definition(batch);
    if (batch->flow->full_refresh)
        return "full refresh";
    if (!batch->previous->content)
        return "first load";
    if (edited)
        return "its definition changed";
    if (news)
        return news;
    if (plan_has(batch->rows, CALL_RANDOM))
        return "it calls a random function";
    return depends_on_clock(batch->rows) ? "it depends on the clock" : NULL;
}

bool recompute_choose(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    if (flow->other_flows.len) {
        fail_unsupported(err, flow->span, "a streaming aggregate in a table with several flows");
        return error_hint(err, "Give the aggregate a materialized view of its own.");
    }
    const char *news = NULL;
    if (!inputs_compare(batch->inputs, batch->rows, batch->state, &news, err))
        return false;
    const char *reason = why_stale(batch, news);
    return reason ? batch_choose(batch, STRATEGY_RECOMPUTE, reason)
                  : batch_choose(batch, STRATEGY_SKIP, "its inputs are unchanged");
}
