/* Binds a DataFrame's method: its input, the columns that it needs from further down, and then
 * the method itself. */
#include "bind/steps/steps.h"

#include "bind/function.h"

Plan *step_passing_input(const Plan *plan)
{
    bool passes =
        plan->kind == PLAN_LIMIT || plan->kind == PLAN_GENERATE || plan->kind == PLAN_WATERMARK;
    return passes ? plan->inputs.items[0] : plan_row_by_row_input(plan);
}

typedef struct Reach {
    Binder *binder;
    Plan *rows;
    bool takes_dropped; /* columns that were selected away, beside hidden ones */
} Reach;

/* The plan with the column that `name` means below it as a hidden one, or NULL. A table, a view and
 * an alias, which have a name, hide what is below them. */
static Plan *reach_below(const Reach *reach, Plan *plan, const Expr *name, Attribute **column)
{
    Arena *arena = reach->binder->arena;
    Plan *input = plan->name || plan->is_barrier ? NULL : step_passing_input(plan);
    if (!input)
        return NULL;
    Plan visible = *input;
    if (!reach->takes_dropped)
        visible.outputs.len = 0;
    if (!(*column = scope_column_in(reach->binder, &visible, name)) &&
        !(input = reach_below(reach, input, name, column)))
        return NULL;
    plan = plan_copy(arena, plan);
    plan->inputs.items[0] = input;
    if (!plan_provides(plan, *column))
        PUSH(arena, plan->hidden, *column);
    return plan;
}

static bool reach_name(const Expr *expr, void *data)
{
    Reach *reach = data;
    Attribute *column;
    if (expr->kind == EXPR_NAME && (reach->takes_dropped || expr->frame || expr->names.len > 1) &&
        !scope_column_in(reach->binder, reach->rows, expr))
        reach->rows = reach_below(reach, reach->rows, expr, &column) ?: reach->rows;
    return false;
}

static bool is_seeded(const Expr *expr, [[maybe_unused]] void *data)
{
    const Function *row =
        expr->kind == EXPR_CALL && !expr->function ? function_find(expr->name) : NULL;
    return row && (row->flags & FN_RANDOM) && expr->args.len > row->variant;
}

static Expr *drop_seed(Expr *expr, void *arena);

static Expr *drop_seeds(Expr *expr, void *arena)
{
    return expr_rewrite(arena, expr, drop_seed, arena);
}

static Expr *drop_seed(Expr *expr, void *arena)
{
    if (!is_seeded(expr, NULL))
        return NULL;
    Expr *call = expr_map(arena, expr, drop_seeds, arena);
    call->args.len--;
    return call;
}

/* The client makes up a seed where it is given none, with which every batch of a stream would draw
 * the same numbers. */
static const Plan *without_seeds(Arena *arena, const Plan *step)
{
    Plan *copy = plan_copy(arena, step);
    EACH (expr, copy->exprs)
        *expr = expr_rewrite(arena, *expr, drop_seed, arena);
    if (copy->condition)
        copy->condition = expr_rewrite(arena, copy->condition, drop_seed, arena);
    return copy;
}

static bool counts_rows(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_call(expr, "monotonically_increasing_id");
}

static bool changes_rows(const Expr *expr, void *session)
{
    return expr_names_aggregate(expr, session) || expr_names_generator(expr);
}

static bool keeps_listed_order(const Plan *plan)
{
    while (step_passing_input(plan))
        plan = step_passing_input(plan);
    return !plan->inputs.len && step_is_local(plan);
}

/* A DataFrame gives each row the same random values and ids at each action. Rows that a program
 * has listed come on one thread, and need no help for that. */
static Plan *steady_rows(Binder *binder, const Plan *step, Plan *input, Error *err)
{
    bool counts = plan_any_expr(step, counts_rows, NULL);
    if ((!counts && !plan_any_expr(step, is_seeded, NULL)) ||
        (counts ? keeps_listed_order(input) : step_is_local(input)) || plan_is_streaming(input) ||
        plan_is_step(step, STEP_AGGREGATE) || plan_is_step(step, STEP_PIVOT) ||
        plan_any_expr(step, changes_rows, binder->session))
        return input;
    return step_identify_rows(binder, input, counts, err);
}

/* `_metadata` can be asked for after any number of projections. */
static Plan *keep_metadata(Arena *arena, Plan *rows, const Plan *input)
{
    EACH (hidden, input->hidden)
        if (strcmp((*hidden)->name, "_metadata") == 0)
            rows = plan_expose(arena, rows, *hidden) ?: rows;
    return rows;
}

static Plan *step_same(Binder *binder, [[maybe_unused]] const Plan *step, Plan *input,
                       [[maybe_unused]] Error *err)
{
    return plan_copy(binder->arena, input);
}

static StepBinder *const step_binders[] = {
    [STEP_SAME] = step_same,
    [STEP_ROWS] = step_rows,
    [STEP_SELECT] = step_select,
    [STEP_WITH_COLUMNS] = step_with_columns,
    [STEP_DROP] = step_drop,
    [STEP_RENAME] = step_rename,
    [STEP_TO_NAMES] = step_to_names,
    [STEP_TO_SCHEMA] = step_to_schema,
    [STEP_FILTER] = step_filter,
    [STEP_SORT] = step_sort,
    [STEP_DEDUPLICATE] = step_deduplicate,
    [STEP_SAMPLE] = step_sample,
    [STEP_AGGREGATE] = step_aggregate,
    [STEP_PIVOT] = step_pivot,
    [STEP_UNPIVOT] = step_unpivot,
    [STEP_TRANSPOSE] = step_transpose,
    [STEP_UNION_BY_NAME] = step_union_by_name,
    [STEP_FILL] = step_fill,
    [STEP_DROP_MISSING] = step_drop_missing,
    [STEP_REPLACE] = step_replace,
    [STEP_SUMMARY] = step_summary,
};

static bool is_of_groups(const Expr *expr, void *session)
{
    return expr_names_aggregate(expr, session) || expr_is_call(expr, "grouping") ||
           expr_is_call(expr, "grouping_id");
}

typedef struct Untying {
    Arena *arena;
    int64_t frame;
} Untying;

static Expr *untie_name(Expr *expr, void *data)
{
    const Untying *untying = data;
    if (expr->kind != EXPR_NAME || expr->frame != untying->frame)
        return NULL;
    expr = expr_copy(untying->arena, expr);
    expr->frame = 0;
    return expr;
}

/* A filter or a sort by an aggregate is the HAVING or the ORDER BY of the step below it. */
static Plan *bind_with_groups(Binder *binder, const Plan *step, Error *err)
{
    Arena *arena = binder->arena;
    const Plan *grouping = step->inputs.items[0];
    Plan *input = bind_plan(binder, grouping->inputs.items[0], err);
    Plan *select = input ? step_grouped_select(binder, grouping, input, err) : NULL;
    if (!select)
        return NULL;
    Untying untying = { arena, grouping->frame };
    Exprs order = VEC_COPY(arena, step->order);
    EACH (key, order)
        *key = expr_rewrite(arena, *key, untie_name, &untying);
    if (step->condition)
        select->having = expr_rewrite(arena, step->condition, untie_name, &untying);
    Plan *rows = bind_select(binder, select, order, err);
    if (rows)
        PUSH(arena, binder->frames, (BoundFrame){ grouping->frame, rows });
    return rows;
}

Plan *bind_step(Binder *binder, const Plan *step, Error *err)
{
    Arena *arena = binder->arena;
    bool keeps_columns = plan_is_step(step, STEP_FILTER) || plan_is_step(step, STEP_SORT);
    if (keeps_columns && plan_is_step(step->inputs.items[0], STEP_AGGREGATE) &&
        plan_any_expr(step, is_of_groups, binder->session))
        return bind_with_groups(binder, step, err);
    Plan *input = bind_plan(binder, step->inputs.items[0], err);
    if (!input)
        return NULL;
    if (plan_any_expr(step, is_seeded, NULL) && plan_is_streaming(input))
        step = without_seeds(arena, step);
    Reach reach = { binder, input, keeps_columns };
    plan_any_expr(step, reach_name, &reach);
    if (!(reach.rows = steady_rows(binder, step, reach.rows, err)))
        return NULL;
    Plan *rows = step_binders[step->step->kind](binder, step, reach.rows, err);
    if (rows && rows->kind == PLAN_FILTER && reach.rows != input)
        rows->hidden = input->hidden;
    return rows ? keep_metadata(arena, rows, input) : NULL;
}
