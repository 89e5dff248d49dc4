#include "refresh/stream/event_time.h"

#include "base/calendar.h"
#include "base/interval.h"
#include "bind/fields.h"
#include "bind/function.h"
#include "bind/time_window.h"
#include "plan/terms.h"

enum { DAYS_PER_MONTH = 31 };

static int output_position(const Plan *plan, const Attribute *column)
{
    for (int i = 0; i < plan->outputs.len; i++)
        if (plan->outputs.items[i]->id == column->id)
            return i;
    return -1;
}

static const Plan *source_of_value(const Plan *input, const Expr *value)
{
    while (time_window_operand(value))
        value = time_window_operand(value);
    return value->kind == EXPR_COLUMN ? event_time_source(input, value->attribute) : NULL;
}

static const Plan *source_of_output(const Plan *plan, int position)
{
    return position < 0 ? NULL : event_time_source(plan, plan->outputs.items[position]);
}

const Plan *event_time_source(const Plan *plan, const Attribute *column)
{
    int position = output_position(plan, column);
    if (plan->kind == PLAN_WATERMARK)
        return expr_is_attribute(plan->exprs.items[0], (void *)column) ? plan : NULL;
    if (plan->kind == PLAN_SET)
        return source_of_output(plan->inputs.items[0], position);
    if (plan->kind == PLAN_PROJECT && position >= 0)
        return source_of_value(plan->inputs.items[0], plan->exprs.items[position]);
    if (plan->kind == PLAN_GENERATE && position >= plan->inputs.items[0]->outputs.len)
        return source_of_value(plan->inputs.items[0], plan->exprs.items[0]);
    EACH (input, plan->inputs)
        if (plan_provides(*input, column))
            return event_time_source(*input, column);
    return NULL;
}

Expr *event_time_of_value(Binder *binder, Expr *value)
{
    return value->type->kind == T_STRUCT ? field_at(binder, value, 1) : value;
}

Expr *event_time_of(Binder *binder, Attribute *column)
{
    return event_time_of_value(binder, expr_column(binder->arena, column));
}

bool event_time_delay(Binder *binder, const Plan *watermark, int64_t *delay, Error *err)
{
    const Expr *given =
        bind_constant(binder, watermark->exprs.items[1], "a watermark's delay", err);
    if (!given)
        return false;
    TypeKind kind = given->value.is_null ? T_VOID : given->type->kind;
    UnitInterval units = { .months = kind == T_YEAR_MONTH ? given->value.integer : 0,
                           .micros = kind == T_DAY_TIME ? given->value.integer : 0 };
    if (kind == T_STRING &&
        !interval_parse_units(given->value.text, given->value.length, &units, err))
        return error_locate(err, watermark->span);
    Int128 micros =
        ((Int128)units.months * DAYS_PER_MONTH + units.days) * MICROS_PER_DAY + units.micros;
    if ((kind != T_STRING && kind != T_YEAR_MONTH && kind != T_DAY_TIME) || micros < 0 ||
        micros > INT64_MAX / 4)
        return fail(err, "INVALID_WATERMARK_DELAY", watermark->span,
                    "a watermark's delay must be an interval from zero to 70,000 years");
    *delay = micros - micros % MICROS_PER_MILLI;
    return true;
}

typedef struct Descent {
    Arena *arena;
    const Plan *plan, *input;
    bool is_blocked;
} Descent;

/* A column of the node in terms of its input. */
static Expr *in_terms_of_input(Expr *expr, void *data)
{
    Descent *descent = data;
    const Plan *plan = descent->plan;
    if (expr->kind != EXPR_COLUMN || (!plan_provides(plan, expr->attribute) &&
                                      !plan_provides(LAST(plan->inputs), expr->attribute)))
        return NULL;
    int position = output_position(plan, expr->attribute);
    if (plan->kind == PLAN_PROJECT && position >= 0)
        return plan->exprs.items[position];
    if (plan->kind == PLAN_SET && position >= 0)
        return expr_column(descent->arena, descent->input->outputs.items[position]);
    descent->is_blocked |= !plan_provides(descent->input, expr->attribute) ||
                           (plan->kind == PLAN_WATERMARK && expr_equal(expr, plan->exprs.items[0]));
    return expr;
}

static bool lets_filters_through(const Plan *plan, int input)
{
    switch (plan->kind) {
    case PLAN_PROJECT:
        return !plan_any_expr(plan, expr_has_flag, &(unsigned){ CALL_RANDOM });
    case PLAN_FILTER:
        return !plan->deduplication && !expr_has(plan->condition, CALL_RANDOM);
    case PLAN_JOIN:
        return plan->join == JOIN_INNER ||
               (plan->join != JOIN_FULL && input == (plan->join == JOIN_RIGHT));
    case PLAN_AGGREGATE:
        return plan->keys.len && !plan->grouping_sets.len;
    default:
        return plan->kind == PLAN_GENERATE || plan->kind == PLAN_WATERMARK ||
               plan->kind == PLAN_SET || plan->kind == PLAN_SORT;
    }
}

static bool count_part([[maybe_unused]] const Expr *expr, void *left)
{
    return --*(int *)left < 0;
}

/* Projections that each use a column twice would double a term again and again. */
static bool is_huge(const Expr *term)
{
    return expr_any(term, count_part, &(int){ 10000 });
}

/* A join's terms, for an input whose rows need a partner. Its keys cannot then be NULL. */
static Exprs join_filters(Arena *arena, const Plan *join, int input)
{
    static const Function is_known = { "isnotnull", .sql = "$1 IS NOT NULL" };
    Exprs filters = { 0 }, terms = condition_terms(arena, join->condition);
    if (join->join == JOIN_FULL || join->join == (input ? JOIN_RIGHT : JOIN_LEFT) ||
        (join->join == JOIN_ANTI && !input))
        return filters;
    EACH (term, terms) {
        PUSH(arena, filters, *term);
        EACH (key, (*term)->args)
            if (expr_is_call(*term, "=") && (*key)->kind == EXPR_COLUMN)
                PUSH(arena, filters, APPLY(arena, &is_known, type_of(T_BOOLEAN), *key));
    }
    return filters;
}

Exprs event_time_filters(Arena *arena, const Plan *plan, Exprs conditions, int input)
{
    Exprs terms = { 0 }, passed = { 0 };
    if (plan->kind == PLAN_JOIN)
        terms = join_filters(arena, plan, input);
    if (lets_filters_through(plan, input)) {
        if (plan->kind == PLAN_FILTER)
            terms = condition_terms(arena, plan->condition);
        PUSH_ALL(arena, terms, conditions);
    }
    EACH (term, terms) {
        Descent descent = { arena, plan, plan->inputs.items[input] };
        Expr *below = expr_rewrite(arena, *term, in_terms_of_input, &descent);
        if (!descent.is_blocked && !is_huge(below) && !expr_has(below, CALL_RANDOM) &&
            !expr_any(below, expr_reads_other_rows, NULL))
            PUSH(arena, passed, below);
    }
    return passed;
}
