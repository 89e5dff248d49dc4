#include "refresh/stream/join_model.h"

#include "base/calendar.h"
#include "bind/function.h"
#include "plan/terms.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/operator_rows.h"

#include <math.h>

#define F(...) FUNCTION(op->binder, err, __VA_ARGS__)
#define JOIN_ERROR "UNSUPPORTED_OPERATION_FOR_STREAMING"

static bool is_column_of(const Expr *expr, void *plan)
{
    return expr->kind == EXPR_COLUMN && plan_provides(plan, expr->attribute);
}

static bool reads_side(const Operator *op, const Expr *expr, int side)
{
    return expr_any(expr, is_column_of, op->node->inputs.items[side]);
}

/* Whether it follows from a row of that side alone. */
static bool is_local(const Operator *op, const Expr *expr, int side)
{
    return !reads_side(op, expr, !side) && !expr_has(expr, CALL_RANDOM) &&
           !expr_any(expr, expr_is_subquery, NULL);
}

static bool is_key_of(const Operator *op, const Expr *expr, int side)
{
    return reads_side(op, expr, side) && is_local(op, expr, side);
}

static bool is_event_time(const JoinSide *side, const Expr *expr)
{
    return side->event_time && expr_is_attribute(expr, side->event_time);
}

/* If either key is an event time, rows meet only at equal times, and so need not wait. */
static void note_keys(const Operator *op, JoinModel *model, const Expr *term)
{
    Arena *arena = op->binder->arena;
    bool is_strict = expr_is_call(term, "=") || expr_is_call(term, "==");
    if (!is_strict && !expr_is_call(term, "<=>") && !expr_is_call(term, "equal_null"))
        return;
    int swapped = is_key_of(op, term->args.items[0], 1);
    Expr *keys[] = { term->args.items[swapped], term->args.items[!swapped] };
    if (!is_key_of(op, keys[0], 0) || !is_key_of(op, keys[1], 1))
        return;
    JoinSide *sides = model->sides;
    bool is_timed = is_strict && !sides->time &&
                    (is_event_time(&sides[0], keys[0]) || is_event_time(&sides[1], keys[1]));
    for (int i = 0; i < 2; i++) {
        PUSH(arena, sides[i].keys, keys[i]);
        if (is_timed)
            sides[i].time = event_time_of_value(op->binder, keys[i]);
    }
}

/* A sum of times and constants, in microseconds. */
typedef struct Sum {
    const Operator *op;
    Attribute *added, *subtracted;
    Int128 constant;
    Int128 slack; /* by which the expression may differ from it */
} Sum;

/* A number counts seconds, as a timestamp that is cast to one does. */
static bool add_constant(Sum *sum, Expr *expr, int sign)
{
    g_auto(Error) err = { 0 };
    Binder *binder = sum->op->binder;
    bool is_number = type_is_numeric(expr->type);
    if ((!is_number && expr->type->kind != T_DAY_TIME) ||
        expr_has(expr, CALL_RANDOM | CALL_CLOCK) ||
        !(expr = bind_constant(binder, expr, "a bound", &err)) || expr->value.is_null)
        return false;
    Value value = expr->value;
    double seconds = expr->type->kind == T_FLOAT || expr->type->kind == T_DOUBLE
                         ? value.real
                         : (double)value.integer / pow(10, expr->type->scale);
    if (is_number && !(fabs(seconds) < (double)INT64_MAX / MICROS_PER_SECOND))
        return false;
    if (!is_number && value.integer / MICROS_PER_DAY)
        sum->slack += MICROS_PER_DAY;
    sum->constant += sign * (is_number ? llround(seconds * MICROS_PER_SECOND) : value.integer);
    return true;
}

static bool is_instant(const Type *type)
{
    return type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ;
}

static bool add_to_sum(Sum *sum, Expr *expr, int sign)
{
    Expr **args = expr->args.items;
    if (!reads_side(sum->op, expr, 0) && !reads_side(sum->op, expr, 1))
        return add_constant(sum, expr, sign);
    if (expr->kind == EXPR_COLUMN) {
        Attribute **slot = sign > 0 ? &sum->added : &sum->subtracted;
        bool is_free = !*slot;
        *slot = expr->attribute;
        return is_free && is_instant(expr->type);
    }
    if (expr_is_call(expr, "cast")) {
        bool is_wide = expr->type->kind == T_LONG || expr->type->kind == T_DOUBLE;
        sum->slack += is_wide ? MICROS_PER_SECOND : NO_REACH;
        return type_is_numeric(expr->type) && add_to_sum(sum, args[0], sign);
    }
    bool subtracts = expr_is_call(expr, "-");
    if (expr->type->kind == T_DAY_TIME) /* a difference is one of local times */
        sum->slack += MICROS_PER_DAY;
    return (subtracts || expr_is_call(expr, "+")) && expr->args.len == 2 &&
           add_to_sum(sum, args[0], sign) && add_to_sum(sum, args[1], subtracts ? -sign : sign);
}

/* Whether the term says that a time of this side is above the other side's event time plus some
 * constant. Spark counts that in whole milliseconds, and goes by the most lenient such term. */
static bool note_bound(const Operator *op, JoinModel *model, int position, const Expr *term)
{
    bool is_greater = expr_is_call(term, ">") || expr_is_call(term, ">=");
    bool is_strict = expr_is_call(term, ">") || expr_is_call(term, "<");
    JoinSide *side = &model->sides[position];
    const Attribute *other = model->sides[!position].event_time;
    Sum sum = { op };
    if (!other || !(is_greater || is_strict || expr_is_call(term, "<=")) ||
        !add_to_sum(&sum, term->args.items[is_greater], 1) ||
        !add_to_sum(&sum, term->args.items[!is_greater], -1) || !sum.added || !sum.subtracted ||
        sum.added->id != other->id ||
        !plan_provides(op->node->inputs.items[position], sum.subtracted) ||
        sum.constant > INT64_MAX / 4 || sum.constant < INT64_MIN / 4)
        return false;
    if (side->event_time && side->event_time->id == sum.subtracted->id) {
        int64_t patience =
            (!is_strict - floor_div(sum.constant, MICROS_PER_MILLI)) * MICROS_PER_MILLI;
        side->patience = side->time ? MAX(side->patience, patience) : patience;
        side->time = expr_column(op->binder->arena, side->event_time);
        if (sum.slack < NO_REACH / 2)
            side->reach = CLAMP(sum.slack - sum.constant, -NO_REACH, side->reach);
    }
    return true;
}

static bool find_bounds(const Operator *op, JoinModel *model, Exprs terms, Error *err)
{
    if (model->sides->time)
        return true;
    for (int i = 0; i < 2; i++) {
        bool is_bounded = false;
        EACH (term, terms)
            is_bounded |= note_bound(op, model, i, *term);
        if (is_bounded || !(model->sides[i].is_outer || (op->node->join == JOIN_SEMI && !i)))
            continue;
        fail(err, JOIN_ERROR, op->node->span,
             "an outer or semi join of two streams is not supported without a watermark in the "
             "join keys, or a watermark on the %s side and a range condition that bounds its time",
             i ? "left" : "right");
        return error_hint(err, "Give both streams a watermark, and add a condition such as b.time "
                               "BETWEEN a.time AND a.time + INTERVAL 1 HOUR.");
    }
    return true;
}

static bool start_side(const Operator *op, JoinModel *model, int position, Error *err)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node, *input = node->inputs.items[position];
    JoinSide *side = &model->sides[position];
    side->columns = operator_columns(op, input, VEC_OF(arena, Exprs, model->condition));
    side->reach = NO_REACH;
    side->is_outer = node->join == JOIN_FULL || node->join == (position ? JOIN_RIGHT : JOIN_LEFT);
    Exprs terms = condition_terms(arena, node->condition);
    Expr *holds = expr_boolean(arena, true), *all = holds;
    EACH (term, terms)
        if (is_local(op, *term, position))
            all = F("and", all, *term);
    side->can_match = all == holds ? holds : F("<=>", all, holds);
    return side->can_match && operator_event_time(op, input, side->columns, &side->event_time, err);
}

bool join_model(const Operator *op, JoinModel *model, Error *err)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node;
    if (op->mode != OUTPUT_APPEND)
        return fail(err, OUTPUT_MODE_ERROR, node->span,
                    "a join of two streams is supported only in the append output mode");
    model->condition = node->condition ?: expr_boolean(arena, true);
    EACH (filter, op->filters)
        if (node->join == JOIN_INNER && !expr_has(*filter, CALL_ROUTINE))
            model->condition = F("and", model->condition, *filter);
        else
            break;
    if (!model->condition || !start_side(op, model, 0, err) || !start_side(op, model, 1, err))
        return false;
    Exprs terms = condition_terms(arena, model->condition);
    EACH (term, terms)
        note_keys(op, model, *term);
    if (!model->sides->keys.len) {
        fail(err, JOIN_ERROR, node->span,
             "a join of two streams is not supported without an equality predicate");
        return error_hint(err, "Add a condition such as a.id = b.id.");
    }
    return find_bounds(op, model, terms, err);
}
