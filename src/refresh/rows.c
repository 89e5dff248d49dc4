#include "refresh/rows.h"

#include "bind/clauses.h"
#include "bind/function.h"
#include "exec/exec.h"

Attributes rows_all_columns(Arena *arena, const Plan *rows)
{
    Attributes columns = VEC_COPY(arena, rows->outputs);
    PUSH_ALL(arena, columns, rows->hidden);
    return columns;
}

Plan *rows_named(Arena *arena, Plan *rows, Names names)
{
    Attributes columns = { 0 };
    EACH (name, names)
        PUSH(arena, columns, plan_output(rows, *name));
    return plan_keep(arena, rows, columns);
}

Plan *rows_relabel(Arena *arena, Plan *rows, Attributes as)
{
    rows = plan_keep(arena, rows, rows->outputs);
    for (int i = 0; i < as.len; i++)
        rows->outputs.items[i] = as.items[i];
    return rows;
}

Plan *rows_values(Arena *arena, Plan *rows, Exprs exprs)
{
    Plan *values = plan_keep(arena, rows, (Attributes){ 0 });
    values->exprs = exprs;
    EACH (expr, exprs)
        PUSH(arena, values->outputs, attribute_new(arena, "", (*expr)->type));
    return values;
}

Plan *rows_number(Arena *arena, Plan *rows, Exprs partition, Exprs order)
{
    static const Function number = { "number", .sql = "row_number()" };
    Expr *call = function_apply(arena, &number, type_of(T_LONG), (Exprs){ 0 });
    call->window = NEW(arena, Window, .partition = partition, .order = order);
    return plan_extend(arena, rows, call, "");
}

Plan *rows_union(Arena *arena, Plan *first, Plan *second)
{
    if (!first || !second)
        return first ? first : second;
    Plan *both = plan_union(arena, VEC_OF(arena, Plans, first, second));
    both->outputs = VEC_COPY(arena, first->outputs);
    return both;
}

Plan *rows_union_all(Arena *arena, Plans parts)
{
    return parts.len > 1 ? plan_union(arena, parts) : parts.len ? parts.items[0] : NULL;
}

/* The readers of a CTE know it by its address, so it stays as it is. */
Plan *rows_rewrite(Arena *arena, Plan *plan, NodeRewrite *replace, void *data)
{
    Plan *result = plan->kind == PLAN_CTE ? plan : replace(plan, data);
    if (result)
        return result;
    result = plan;
    for (int i = 0; i < plan->inputs.len; i++) {
        Plan *input = rows_rewrite(arena, plan->inputs.items[i], replace, data);
        if (input != plan->inputs.items[i] && result == plan)
            result = plan_copy(arena, plan);
        result->inputs.items[i] = input;
    }
    return result;
}

Expr *rows_equal(Binder *binder, Exprs left, Exprs right, Error *err)
{
    static const Function same = { "same", .sql = "$1 IS NOT DISTINCT FROM $2" };
    Arena *arena = binder->arena;
    Expr *equal = expr_boolean(arena, true);
    for (int i = 0; i < left.len; i++)
        equal = FUNCTION(binder, err, "and", equal,
                         APPLY(arena, &same, type_of(T_BOOLEAN), left.items[i], right.items[i]));
    return equal;
}

Expr *rows_comparable(Arena *arena, Attribute *column)
{
    Expr *value = expr_column(arena, column);
    return type_contains(column->type, T_MAP) ? function_sort_key(arena, value) : value;
}

Expr *rows_agree(Binder *binder, const Plan *left, const Plan *right, Names names, Error *err)
{
    Arena *arena = binder->arena;
    Expr *same = NULL;
    EACH (name, names) {
        Expr *equal = FUNCTION(binder, err, "<=>", rows_comparable(arena, plan_output(left, *name)),
                               rows_comparable(arena, plan_output(right, *name)));
        if (!(same = same ? FUNCTION(binder, err, "and", same, equal) : equal))
            return NULL;
    }
    return same;
}

Plan *rows_match(Binder *binder, JoinKind join, Plan *left, Plan *right, Names names, Error *err)
{
    if (!left || !right)
        return NULL;
    right = plan_rename(binder->arena, right);
    Expr *same = rows_agree(binder, left, right, names, err);
    return same ? plan_join(binder->arena, join, left, right, same) : NULL;
}

static Plan *bind_over(Binder *binder, Plan *rows, Plan select, Error *err)
{
    select.kind = PLAN_SELECT;
    select.inputs = VEC_OF(binder->arena, Plans, rows);
    return rows ? bind_query(binder, &select, err) : NULL;
}

Plan *rows_where(Binder *binder, Plan *rows, Expr *condition, Error *err)
{
    condition = rows ? bind_expression(binder, rows, condition, err) : NULL;
    return condition ? plan_filter(binder->arena, rows, condition) : NULL;
}

Plan *rows_select(Binder *binder, Plan *rows, Exprs exprs, Error *err)
{
    return bind_over(binder, rows, (Plan){ .exprs = exprs }, err);
}

Plan *rows_group(Binder *binder, Plan *rows, Names keys, Exprs more, Expr *having, Error *err)
{
    Arena *arena = binder->arena;
    Plan select = { .having = having };
    EACH (key, keys)
        PUSH(arena, select.keys, expr_name(arena, *key));
    PUSH_ALL(arena, select.exprs, select.keys);
    PUSH_ALL(arena, select.exprs, more);
    return bind_over(binder, rows, select, err);
}

int64_t rows_count(Binder *binder, Plan *rows, Expr *condition, Error *err)
{
    Arena *arena = binder->arena;
    Expr *count = CALL(arena, "count", expr_integer(arena, type_of(T_INT), 1));
    rows = bind_over(binder, rows,
                     (Plan){ .exprs = VEC_OF(arena, Exprs, count), .condition = condition }, err);
    const Batch *result = rows ? exec_collect(arena, binder->session, rows, err) : NULL;
    return result ? (int64_t)column_integer(result->columns, 0) : -1;
}

Plan *rows_hold(Binder *binder, Plan *rows, int64_t *count, Error *err)
{
    return rows ? exec_materialize(binder->arena, binder->session, rows, count, err) : NULL;
}

Plan *rows_hold_whole(Binder *binder, Plan *rows, bool streaming, Error *err)
{
    Arena *arena = binder->arena;
    Plan *held =
        rows_hold(binder, plan_keep(arena, rows, rows_all_columns(arena, rows)), NULL, err);
    if (!held)
        return NULL;
    held->scan->streaming = streaming;
    held = plan_keep(arena, held, rows->outputs);
    held->hidden = VEC_COPY(arena, rows->hidden);
    return held;
}
