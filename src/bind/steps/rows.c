/* The methods that choose and order a DataFrame's rows. */
#include "bind/coerce.h"
#include "bind/function.h"
#include "bind/steps/steps.h"

#include <math.h>

static bool reads_storage(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && (!plan->scan->rows || plan->scan->streaming);
}

bool step_is_local(const Plan *plan)
{
    return !plan_any(plan, reads_storage, NULL);
}

static void add_key(Arena *arena, Exprs *order, Attribute *column, bool descending)
{
    PUSH(arena, *order, expr_sort(arena, expr_column(arena, column), descending));
}

/* The rows of each input come before those of the next. */
static Plan *number_inputs(Arena *arena, Plan *plan, Exprs *order)
{
    plan = plan_copy(arena, plan);
    for (int i = 0; i < plan->inputs.len; i++)
        plan->inputs.items[i] =
            plan_extend(arena, plan->inputs.items[i], expr_integer(arena, type_of(T_INT), i), "");
    PUSH(arena, plan->outputs, attribute_new(arena, "", type_of(T_INT)));
    add_key(arena, order, LAST(plan->outputs), false);
    return plan_hide_last(arena, plan);
}

/* The keys that count before arrival. */
static Plan *expose_leading_keys(Arena *arena, Plan *plan, Exprs *order)
{
    if (plan->kind == PLAN_RANGE)
        add_key(arena, order, plan->outputs.items[0], LAST(plan->exprs)->value.integer < 0);
    if (plan->kind == PLAN_SET && plan->set == SET_UNION && !plan->distinct)
        return number_inputs(arena, plan, order);
    bool follows_left =
        plan->kind == PLAN_JOIN && plan->join != JOIN_RIGHT && plan->join != JOIN_FULL;
    if (!follows_left && !step_passing_input(plan))
        return plan;
    int first = order->len;
    if (plan->kind == PLAN_SORT)
        EACH (key, plan->order)
            if ((*key)->args.items[0]->kind == EXPR_COLUMN)
                PUSH(arena, *order, *key);
    Plan *input = expose_leading_keys(arena, plan->inputs.items[0], order);
    if (order->len == first)
        return plan;
    plan = plan_copy(arena, plan);
    plan->inputs.items[0] = input;
    for (int i = first; i < order->len; i++) {
        /* Under no name, so that it cannot be taken for a column that is still there. */
        Attribute key = *order->items[i]->args.items[0]->attribute;
        key.name = "";
        if (!plan_provides(plan, &key))
            PUSH(arena, plan->hidden, arena_copy(arena, &key, sizeof key));
    }
    return plan;
}

Plan *step_expose_order(Arena *arena, Plan *plan, Exprs *order)
{
    if (!plan_is_streaming(plan))
        plan = expose_leading_keys(arena, plan, order);
    Attribute *arrival = plan_expose_arrival(arena, &plan);
    if (arrival)
        add_key(arena, order, arrival, false);
    return plan;
}

Plan *step_filter(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Scope scope = { input, binder->scope };
    Expr *condition = bind_predicate(binder, &scope, step->condition, "a filter", 0, err);
    return condition ? plan_filter(binder->arena, input, condition) : NULL;
}

/* Rows that a program has listed keep their order where they tie, as they do in Spark. */
Plan *step_sort(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Exprs order = VEC_COPY(arena, step->order);
    if (step_is_local(input))
        input = step_expose_order(arena, input, &order);
    return bind_sorted(binder, input, order, step->span, err);
}

/* Adds a last output that numbers the rows of each partition. */
static Plan *number_rows(Binder *binder, Plan *input, Exprs partition, Exprs order, Error *err)
{
    Arena *arena = binder->arena;
    if (!order.len)
        PUSH(arena, order, expr_sort(arena, expr_boolean(arena, true), false));
    Expr *number = expr_call(arena, "row_number", (Exprs){ 0 });
    number->window = NEW(arena, Window, .partition = partition, .order = order);
    if (!(number = bind_in(binder, &(Scope){ .input = input }, number, "", ALLOW_WINDOWS, err)))
        return NULL;
    Pending pending = { input };
    PUSH(arena, pending.exprs, &number);
    stage_windows(arena, &pending);
    return pending.rows;
}

Plan *step_identify_rows(Binder *binder, Plan *input, bool counts, Error *err)
{
    Arena *arena = binder->arena;
    Exprs order = { 0 };
    Plan *rows = input;
    Attribute *arrival = plan_expose_arrival(arena, &rows);
    bool is_unique = arrival && !plan_may_share_arrival(input);
    if (is_unique && !counts)
        return plan_hide_last(
            arena, plan_extend(arena, rows, expr_column(arena, arrival), ROW_NUMBER_NAME));
    rows = step_expose_order(arena, input, &order);
    EACH (column, input->outputs)
        if (!is_unique && coerce_has_order((*column)->type))
            add_key(arena, &order, *column, false);
    if (!(rows = number_rows(binder, rows, (Exprs){ 0 }, order, err)))
        return NULL;
    Expr *position = FUNCTION(binder, err, "-", expr_column(arena, LAST(rows->outputs)),
                              expr_integer(arena, type_of(T_LONG), 1));
    rows = plan_hide_last(arena, rows);
    return position ? plan_hide_last(arena, plan_extend(arena, rows, position, ROW_NUMBER_NAME))
                    : NULL;
}

static Plan *filter_by(Binder *binder, Plan *input, const Expr *condition, Error *err)
{
    Expr *bound = bind_expression(binder, input, condition, err);
    return bound ? plan_filter(binder->arena, input, bound) : NULL;
}

static bool find_keys(Arena *arena, const Plan *step, const Plan *input, Plan *keys, Error *err)
{
    EACH (name, step->names) {
        if (plan_output(input, *name))
            continue;
        scope_fail_unresolved(arena, &(Scope){ .input = input }, expr_name(arena, *name), err);
        g_set_str(&err->code, "UNRESOLVED_COLUMN_AMONG_FIELD_NAMES");
        return false;
    }
    EACH (column, input->outputs)
        if (step->distinct || names_find(step->names, (*column)->name) >= 0)
            PUSH(arena, keys->outputs, *column);
    return refuse_maps(arena, keys, step->span, err);
}

Plan *step_deduplicate(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan keys = { 0 };
    if (!find_keys(arena, step, input, &keys, err))
        return NULL;
    bool streams = plan_is_streaming(input), is_local = step_is_local(input);
    if (step->deduplication == DEDUPLICATE_WITHIN && !streams)
        return fail(err, "UNSUPPORTED_OPERATION_FOR_BATCH", step->span,
                    "dropDuplicatesWithinWatermark needs a stream; use dropDuplicates");
    if (keys.outputs.len && keys.outputs.len == input->outputs.len && !streams && !is_local)
        return plan_above(arena, PLAN_DISTINCT, plan_keep(arena, input, input->outputs));
    Exprs order = { 0 };
    Plan *rows = step_expose_order(arena, input, &order);
    if (!(rows = number_rows(binder, rows, expr_columns(arena, keys.outputs), order, err)))
        return NULL;
    Expr *is_first = CALL(arena, "=", expr_column(arena, LAST(rows->outputs)),
                          expr_integer(arena, type_of(T_INT), 1));
    if (!(rows = filter_by(binder, rows, is_first, err)))
        return NULL;
    rows->deduplication = streams ? step->deduplication : DEDUPLICATE_NOT;
    if (is_local && order.len) {
        rows = plan_above(arena, PLAN_SORT, rows);
        rows->order = order;
    }
    return plan_keep(arena, rows, input->outputs);
}

/* A number from 0 up to 1 for each row, which follows from the seed, the row and its place. So it
 * is the same however many threads read the rows, and the parts of a randomSplit never overlap. */
static Expr *draw_for_rows(Binder *binder, int64_t seed, Plan **rows, Error *err)
{
    enum { FRACTION_BITS = 53 };
    Arena *arena = binder->arena;
    Exprs parts = VEC_OF(arena, Exprs, expr_integer(arena, type_of(T_LONG), seed)), order = { 0 };
    EACH (column, (*rows)->outputs)
        if (coerce_has_order((*column)->type))
            PUSH(arena, parts, expr_column(arena, *column));
    *rows = step_expose_order(arena, *rows, &order);
    EACH (key, order)
        PUSH(arena, parts, (*key)->args.items[0]);
    if (!order.len) { /* equal rows are told apart by counting them */
        Exprs alike = VEC_OF(arena, Exprs, expr_call(arena, "xxhash64", VEC_COPY(arena, parts)));
        if (!(*rows = number_rows(binder, *rows, alike, order, err)))
            return NULL;
        PUSH(arena, parts, expr_column(arena, LAST((*rows)->outputs)));
    }
    Expr *bits = CALL(arena, "shiftrightunsigned", expr_call(arena, "xxhash64", parts),
                      expr_integer(arena, type_of(T_INT), 64 - FRACTION_BITS));
    return CALL(arena, "*", bits, expr_real(arena, type_of(T_DOUBLE), ldexp(1, -FRACTION_BITS)));
}

/* Repeats each row as often as a Poisson distribution gives for its draw. */
static Plan *repeat_rows(Binder *binder, Plan *rows, Expr *draw, double mean, Error *err)
{
    enum { LARGEST_MEAN = 500 };
    Arena *arena = binder->arena;
    if (mean > LARGEST_MEAN)
        return fail_unsupported(err, NOWHERE, "a sample of more than 500 times the rows");
    Exprs branches = { 0 };
    double chance = exp(-mean), total = 0;
    for (int count = 0; count <= mean || chance > 1e-15; chance *= mean / ++count) {
        total += chance;
        PUSH(arena, branches, CALL(arena, "<", draw, expr_real(arena, type_of(T_DOUBLE), total)));
        PUSH(arena, branches, expr_integer(arena, type_of(T_INT), count));
    }
    Expr *copies = CALL(
        arena, "explode",
        CALL(arena, "array_repeat", expr_boolean(arena, true), expr_call(arena, "case", branches)));
    Plan generate = { PLAN_GENERATE, .inputs = VEC_OF(arena, Plans, rows),
                      .exprs = VEC_OF(arena, Exprs, copies) };
    return bind_plan(binder, &generate, err);
}

Plan *step_sample(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows = input;
    Expr *low = step->exprs.items[0], *high = step->exprs.items[1];
    Expr *draw = draw_for_rows(binder, step->step->seed, &rows, err);
    if (!draw || !(draw = bind_expression(binder, rows, draw, err)))
        return NULL;
    rows = plan_extend(arena, rows, draw, "");
    draw = expr_column(arena, LAST(rows->outputs));
    rows = step->step->replaces ? repeat_rows(binder, rows, draw, high->value.real, err)
                                : filter_by(binder, rows,
                                            CALL(arena, "and", CALL(arena, ">=", draw, low),
                                                 CALL(arena, "<", draw, high)),
                                            err);
    return rows ? plan_keep(arena, rows, input->outputs) : NULL;
}
