/* Splits a block's expressions at their aggregates and window calls, which get nodes of their own.
 */
#include "bind/functions/aggregate.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/steps/steps.h"
#include "plan/expr_table.h"

/* A call as written, until the keys are known; then one bit per key. */
static const Function grouping_written = { "grouping_id", .flags = FN_AGGREGATE };
static const Function grouping_bit = { "grouping", .flags = FN_AGGREGATE, .sql = "GROUPING($1)" };

Expr *grouping_call(Arena *arena, const Expr *call)
{
    Expr *bound =
        function_apply(arena, &grouping_written,
                       type_of(expr_is_call(call, "grouping") ? T_BYTE : T_LONG), call->args);
    bound->flags |= CALL_AGGREGATE;
    bound->span = call->span;
    return bound;
}

/* As plan_aggregate_output(), where `results` has the column of each call so far. */
static Expr *result_of(Arena *arena, Plan *node, GHashTable *results, Expr *call)
{
    Attribute *result = g_hash_table_lookup(results, call);
    if (!result) {
        result = attribute_new(arena, call->name, call->type);
        PUSH(arena, node->exprs, call);
        PUSH(arena, node->outputs, result);
        g_hash_table_insert(results, call, result);
    }
    return expr_column(arena, result);
}

typedef struct Grouping {
    Binder *binder;
    const Plan *input;
    Exprs keys; /* over the input; the node's own are plain columns */
    Plan *node;
    GHashTable *results;
    Exprs order; /* of the input's rows, if an aggregate shows it */
    Error *err;
    bool failed;
} Grouping;

static Expr *grouping_number(Grouping *grouping, const Expr *call)
{
    Binder *binder = grouping->binder;
    Arena *arena = binder->arena;
    Error *err = grouping->err;
    if (!grouping->node->grouping_sets.len)
        return fail(err, "UNSUPPORTED_GROUPING_EXPRESSION", call->span,
                    "grouping() and grouping_id() need ROLLUP, CUBE or GROUPING SETS");
    Expr *number = expr_integer(arena, type_of(T_LONG), 0),
         *two = expr_integer(arena, type_of(T_LONG), 2);
    Exprs columns = call->args.len ? call->args : grouping->keys;
    EACH (column, columns) {
        int key = exprs_find(grouping->keys, *column);
        if (key < 0)
            return fail(err, "GROUPING_COLUMN_MISMATCH", (*column)->span,
                        "this is not one of the GROUP BY keys");
        Expr *bit = APPLY(arena, &grouping_bit, type_of(T_LONG), grouping->node->keys.items[key]);
        bit->flags |= CALL_AGGREGATE;
        number = FUNCTION(binder, err, "+", FUNCTION(binder, err, "*", number, two),
                          result_of(arena, grouping->node, grouping->results, bit));
    }
    return cast_to(binder, number, call->type, CAST_ANSI, err);
}

static void fail_ungrouped(Grouping *grouping, const Expr *column)
{
    const char *name = column->attribute->name;
    fail(grouping->err, grouping->keys.len ? "MISSING_AGGREGATION" : "MISSING_GROUP_BY",
         column->span, "`%s` is neither grouped by nor inside an aggregate", name);
    error_hint(grouping->err, "Add it to GROUP BY, or write any_value(%s).", name);
}

static bool needs_order(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_aggregate(expr) && aggregate_shows_order(expr);
}

static Expr *read_group(Expr *expr, void *data)
{
    Grouping *grouping = data;
    Arena *arena = grouping->binder->arena;
    if (grouping->failed || expr->kind == EXPR_LITERAL)
        return expr;
    int key = exprs_find(grouping->keys, expr);
    if (key >= 0)
        return grouping->node->keys.items[key];
    if (expr->function == &grouping_written) {
        Expr *number = grouping_number(grouping, expr);
        grouping->failed = !number;
        return number ? number : expr;
    }
    if (needs_order(expr, NULL)) {
        expr = expr_copy(arena, expr);
        expr->order = grouping->order;
    }
    if (expr_is_aggregate(expr))
        return result_of(arena, grouping->node, grouping->results, expr);
    if (expr->kind == EXPR_COLUMN && plan_provides(grouping->input, expr->attribute)) {
        fail_ungrouped(grouping, expr);
        grouping->failed = true;
    }
    return NULL;
}

/* Threads take rows in any order, so `first` and its kin are told of an earlier sort and of
 * arrival. A stream's state keeps the order by itself. */
static Exprs expose_order(Arena *arena, Pending *pending)
{
    Exprs order = { 0 };
    bool is_shown = false;
    EACH (expr, pending->exprs)
        is_shown |= expr_any(**expr, needs_order, NULL);
    if (is_shown && !plan_is_streaming(pending->rows))
        pending->rows = step_expose_order(arena, pending->rows, &order);
    return order;
}

bool stage_aggregate(Binder *binder, Pending *pending, Exprs keys, ExprLists sets, Error *err)
{
    Arena *arena = binder->arena;
    Exprs order = expose_order(arena, pending);
    Plan *input = pending->rows;
    Plan *node = NEW(arena, Plan, .kind = PLAN_AGGREGATE, .span = input->span);
    EACH (key, keys) {
        /* A key keeps its attribute, so a correlated subquery still finds it above the node. */
        bool is_column = (*key)->kind == EXPR_COLUMN && plan_provides(input, (*key)->attribute);
        if (!is_column)
            input = plan_extend(arena, input, *key, "");
        PUSH(arena, node->outputs, is_column ? (*key)->attribute : LAST(input->outputs));
    }
    node->keys = expr_columns(arena, node->outputs);
    PUSH(arena, node->inputs, input);
    EACH (written, sets) {
        Exprs set = { 0 };
        EACH (key, *written)
            PUSH(arena, set, node->keys.items[exprs_find(keys, *key)]);
        PUSH(arena, node->grouping_sets, set);
    }
    Grouping grouping = { binder, pending->rows, keys, node, expr_table_new(arena), order, err };
    EACH (expr, pending->exprs)
        **expr = expr_rewrite(arena, **expr, read_group, &grouping);
    pending->rows = node;
    return !grouping.failed;
}

typedef struct Windowing {
    Arena *arena;
    Plan *rows;
    Plan *node; /* NULL until a call is met */
    GHashTable *results;
    bool deferred;
} Windowing;

static bool count_window(const Expr *expr, void *count)
{
    *(int *)count += expr->window != NULL;
    return false;
}

/* Rows that tie are numbered in the order that they arrived, so that deduplication keeps the same
 * row in every run. */
static Expr *break_ties(Windowing *windowing, Expr *call)
{
    Arena *arena = windowing->arena;
    Attribute *arrival =
        expr_is_call(call, "row_number") ? plan_expose_arrival(arena, &windowing->rows) : NULL;
    if (!arrival)
        return call;
    Window *window = arena_copy(arena, call->window, sizeof *window);
    window->order = VEC_COPY(arena, window->order);
    Expr *by_arrival = expr_sort(arena, expr_column(arena, arrival), false);
    EACH (sort, window->order)
        if (expr_equal((*sort)->args.items[0], by_arrival->args.items[0]))
            return call;
    PUSH(arena, window->order, by_arrival);
    call = expr_copy(arena, call);
    call->window = window;
    return call;
}

/* In a window without an order, `first` and its kin take the rows as they do in a group. */
static Expr *follow_rows(Windowing *windowing, Expr *call)
{
    Arena *arena = windowing->arena;
    if (call->window->order.len || call->window->frame != FRAME_DEFAULT ||
        !aggregate_shows_order(call) || plan_is_streaming(windowing->rows))
        return call;
    Window *window =
        NEW(arena, Window, .partition = call->window->partition, .frame = FRAME_ROWS,
            .start.kind = BOUND_UNBOUNDED_PRECEDING, .end.kind = BOUND_UNBOUNDED_FOLLOWING);
    windowing->rows = step_expose_order(arena, windowing->rows, &window->order);
    call = expr_copy(arena, call);
    call->window = window;
    return call;
}

static Expr *read_window(Expr *expr, void *data)
{
    Windowing *windowing = data;
    if (!expr->window)
        return NULL;
    int calls = 0;
    expr_any(expr, count_window, &calls);
    if (calls > 1) { /* the inner ones come first */
        windowing->deferred = true;
        return NULL;
    }
    if (!windowing->node) {
        windowing->node = plan_keep(windowing->arena, windowing->rows, windowing->rows->outputs);
        windowing->results = expr_table_new(windowing->arena);
    }
    expr = follow_rows(windowing, break_ties(windowing, expr));
    return result_of(windowing->arena, windowing->node, windowing->results, expr);
}

void stage_windows(Arena *arena, Pending *pending)
{
    Windowing windowing = { arena, pending->rows };
    EACH (expr, pending->exprs)
        if (expr_any(**expr, expr_is_window_call, NULL))
            **expr = expr_rewrite(arena, **expr, read_window, &windowing);
    if (!windowing.node)
        return;
    windowing.node->inputs.items[0] = windowing.rows;
    windowing.node->hidden = VEC_COPY(arena, pending->rows->hidden);
    pending->rows = windowing.node;
    if (windowing.deferred)
        stage_windows(arena, pending);
}
