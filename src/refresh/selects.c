/* Each is one unbound SELECT block on a bound input. */
#include "refresh/selects.h"

#include "exec/exec.h"

static Plan *bind_over(Binder *binder, Plan *rows, Plan select, Error *err)
{
    select.kind = PLAN_SELECT;
    select.inputs = VEC_OF(binder->arena, Plans, rows);
    return rows ? bind_query(binder, &select, err) : NULL;
}

Plan *select_where(Binder *binder, Plan *rows, Expr *condition, Error *err)
{
    condition = rows ? bind_expression(binder, rows, condition, err) : NULL;
    return condition ? plan_filter(binder->arena, rows, condition) : NULL;
}

Plan *select_exprs(Binder *binder, Plan *rows, Exprs exprs, Error *err)
{
    return bind_over(binder, rows, (Plan){ .exprs = exprs }, err);
}

Plan *select_groups(Binder *binder, Plan *rows, Names keys, Exprs more, Expr *having, Error *err)
{
    Arena *arena = binder->arena;
    Plan select = { .having = having };
    EACH (key, keys)
        PUSH(arena, select.keys, expr_name(arena, *key));
    PUSH_ALL(arena, select.exprs, select.keys);
    PUSH_ALL(arena, select.exprs, more);
    return bind_over(binder, rows, select, err);
}

int64_t select_count(Binder *binder, Plan *rows, Expr *condition, Error *err)
{
    Arena *arena = binder->arena;
    Expr *count = CALL(arena, "count", expr_integer(arena, type_of(T_INT), 1));
    rows = bind_over(binder, rows,
                     (Plan){ .exprs = VEC_OF(arena, Exprs, count), .condition = condition }, err);
    const Batch *result = rows ? exec_collect(arena, binder->session, rows, err) : NULL;
    return result ? (int64_t)column_integer(result->columns, 0) : -1;
}
