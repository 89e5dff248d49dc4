/* Only a call that every row reaches may be computed ahead, or it could fail where the query would
 * not. A first operand is always reached, even that of CASE, AND or coalesce. */
#include "exec/common_calls.h"

#include "bind/function.h"

static bool is_unsettled(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_reads_other_rows(expr, NULL) || (expr->flags & (CALL_RANDOM | CALL_ROUTINE));
}

/* The lowest call that can fail on the way down the first operands, if those end in a column. */
static Expr *first_call(Expr *expr, const Attribute **column)
{
    Expr *found = NULL;
    for (; expr->kind == EXPR_CALL && expr->args.len; expr = expr->args.items[0])
        found = kernel_can_fail(expr) ? expr : found;
    *column = expr->kind == EXPR_COLUMN ? expr->attribute : NULL;
    return *column ? found : NULL;
}

static Expr *use_result(Expr *expr, void *data)
{
    const CommonCalls *common = data;
    return expr_equal(expr, common->calls.items[0]) ? common->results.items[0] : NULL;
}

CommonCalls common_calls_find(Arena *arena, const Plan *projection)
{
    CommonCalls common = { .exprs = projection->exprs };
    g_autoptr(GHashTable) last_by_column = g_hash_table_new(NULL, NULL);
    const Attribute *column;
    EACH (expr, projection->exprs) {
        Expr *call = first_call(*expr, &column);
        if (!call)
            continue;
        const Expr *last = g_hash_table_lookup(last_by_column, GINT_TO_POINTER(column->id));
        g_hash_table_insert(last_by_column, GINT_TO_POINTER(column->id), call);
        if (last && expr_equal(last, call) &&
            expr_intern(arena, &common.calls, call) == common.results.len)
            PUSH(arena, common.results, expr_column(arena, attribute_new(arena, "", call->type)));
    }
    if (!common.calls.len || plan_any_expr(projection, is_unsettled, NULL))
        return (CommonCalls){ .exprs = projection->exprs };
    common.exprs = VEC_COPY(arena, common.exprs);
    EACH (expr, common.exprs) {
        Expr *call = first_call(*expr, &column);
        int found = call ? exprs_find(common.calls, call) : -1;
        if (found >= 0)
            *expr = expr_rewrite(arena, *expr, use_result,
                                 &(CommonCalls){ { &common.calls.items[found], 1 },
                                                 { &common.results.items[found], 1 } });
    }
    return common;
}
