#include "refresh/view/clock.h"

bool clock_is_stamp(const ClockTrace *trace, const Attribute *attribute)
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
           (expr->kind == EXPR_COLUMN && clock_is_stamp(trace, expr->attribute));
}

static bool uses_data(const Expr *expr, void *trace)
{
    return expr->query || (expr->kind == EXPR_COLUMN && !clock_is_stamp(trace, expr->attribute));
}

static void inherit_stamps(ClockTrace *trace, const Plan *plan, const Plan *from)
{
    for (int i = 0; i < MIN(plan->outputs.len, from->outputs.len); i++)
        if (clock_is_stamp(trace, from->outputs.items[i]))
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

ClockTrace clock_trace(Arena *arena, const Plan *plan)
{
    ClockTrace trace = { OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref) };
    trace_clock(&trace, plan);
    return trace;
}
