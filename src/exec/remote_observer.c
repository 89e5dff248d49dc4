#include "exec/remote_observer.h"

#include "exec/exec.h"

typedef struct Showing {
    const Observer *observer;
    void *local;
    Arena *arena; /* for copies of a row */
} Showing;

static bool show_batch(void *data, const Batch *batch, Error *err)
{
    Showing *showing = data;
    bool keep[BATCH_ROWS];
    memset(keep, true, sizeof keep);
    return !batch->rows ||
           showing->observer->see(showing->observer->data, &showing->local, batch, keep, err);
}

static Plan *project(Arena *arena, Plan *rows, Exprs values)
{
    Plan *plan = NEW(arena, Plan, PLAN_PROJECT, rows->span, VEC_OF(arena, Plans, rows),
                     .exprs = VEC_COPY(arena, values));
    EACH (value, values)
        PUSH(arena, plan->outputs, attribute_new(arena, "", (*value)->type));
    return plan;
}

Plan *observer_keep(Binder *binder, const Plan *node, Expr *condition, Error *err)
{
    Plan *input = node->inputs.items[0];
    return (condition = bind_expression(binder, input, condition, err))
               ? plan_filter(binder->arena, input, condition)
               : NULL;
}

Expr *observer_unless(Arena *arena, Expr *condition)
{
    return CALL(arena, "not", CALL(arena, "<=>", condition, expr_boolean(arena, true)));
}

bool observer_show(Binder *binder, const Plan *node, Expr *condition, Error *err)
{
    Plan *rows = condition ? observer_keep(binder, node, condition, err) : node->inputs.items[0];
    Exprs seen = { node->exprs.items, node->exprs.len - (node->observer->details > 0) };
    return rows && exec_stream(binder->session, project(binder->arena, rows, seen), show_batch,
                               &(Showing){ node->observer }, err);
}

Expr *observer_count(Arena *arena)
{
    return CALL(arena, "count", expr_integer(arena, type_of(T_LONG), 1));
}

/* The keys become columns first, since GROUP BY would take a constant for a position. */
Plan *observer_groups(Binder *binder, Plan *rows, Exprs keys, Exprs calls, Error *err)
{
    Arena *arena = binder->arena;
    Plan select = { PLAN_SELECT };
    EACH (key, keys) {
        rows = plan_extend(arena, rows, *key, "");
        PUSH(arena, select.keys, expr_column(arena, LAST(rows->outputs)));
    }
    select.inputs = VEC_OF(arena, Plans, rows);
    select.exprs = VEC_COPY(arena, select.keys);
    PUSH_ALL(arena, select.exprs, calls);
    return bind_query(binder, &select, err);
}

static bool repeat_row(Showing *showing, const Batch *counted, int width, int64_t row, Error *err)
{
    int64_t count = column_integer(&counted->columns[counted->width - 1], row);
    arena_reset(showing->arena);
    Batch copies = { 0, width, NEW_ARRAY(showing->arena, Column, width) };
    for (int i = 0; i < width; i++) {
        column_init(showing->arena, &copies.columns[i], counted->columns[i].type);
        for (int64_t made = 0; made < MIN(count, BATCH_ROWS); made++)
            column_append_from(&copies.columns[i], &counted->columns[i], row);
    }
    for (; count > 0; count -= copies.rows) {
        copies.rows = MIN(count, BATCH_ROWS);
        if (!show_batch(showing, &copies, err))
            return false;
    }
    return true;
}

static bool repeat_rows(const Plan *node, const Batch *counted, int width, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Showing showing = { node->observer, .arena = arena };
    for (int64_t row = 0; row < counted->rows; row++)
        if (!repeat_row(&showing, counted, width, row, err))
            return false;
    return true;
}

bool observer_repeat(Binder *binder, const Plan *node, Plan *counted, Error *err)
{
    const Batch *rows = exec_collect(binder->arena, binder->session, counted, err);
    return rows && repeat_rows(node, rows, rows->width - 1, err);
}

Plan *observer_by_counts(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    int details = node->observer->details;
    Exprs keys = VEC_COPY(arena, node->exprs);
    int width = keys.len -= details + (details > 0);
    if (details)
        PUSH(arena, keys, LAST(node->exprs));
    Plan *groups = observer_groups(binder, node->inputs.items[0], keys,
                                   VEC_OF(arena, Exprs, observer_count(arena)), err);
    Batch *counted = groups ? exec_collect(arena, binder->session, groups, err) : NULL;
    if (!counted)
        return NULL;
    bool has_details = false;
    for (int64_t row = 0; details && row < counted->rows; row++)
        if (!column_is_null(&counted->columns[width], row) &&
            VALUES(bool, &counted->columns[width])[row]) {
            has_details = true;
            VALUES(int64_t, &counted->columns[width + 1])[row] = 0;
        }
    return (!has_details || observer_show(binder, node, LAST(node->exprs), err)) &&
                   repeat_rows(node, counted, width, err)
               ? node->inputs.items[0]
               : NULL;
}
