/* The walk goes from the top down, so a node's readers have all been seen when it is reached. */
#include "exec/used_columns.h"

struct UsedColumns {
    GHashTable *ids;
};

bool used_columns_has(const UsedColumns *used, const Attribute *column)
{
    return !used || g_hash_table_contains(used->ids, GINT_TO_POINTER(column->id));
}

static void use_column(UsedColumns *used, const Attribute *column)
{
    g_hash_table_add(used->ids, GINT_TO_POINTER(column->id));
}

static void use_columns(UsedColumns *used, Attributes columns)
{
    EACH (column, columns)
        use_column(used, *column);
}

static void walk(UsedColumns *used, const Plan *plan);

static bool use_operand(const Expr *expr, void *used)
{
    if (expr->attribute)
        use_column(used, expr->attribute);
    if (expr->query) {
        use_columns(used, expr->query->outputs);
        walk(used, expr->query);
    }
    return false;
}

static void use_input(UsedColumns *used, const Plan *plan, const Plan *input)
{
    if (plan->kind == PLAN_SET && plan->set == SET_UNION && !plan->distinct) {
        for (int i = 0; i < plan->outputs.len; i++)
            if (used_columns_has(used, plan->outputs.items[i]))
                use_column(used, input->outputs.items[i]);
    } else if (plan->kind == PLAN_SET || plan->kind == PLAN_DISTINCT || plan->kind == PLAN_CTE ||
               plan->kind == PLAN_APPLY) {
        use_columns(used, input->outputs);
    }
    walk(used, input);
}

static void walk(UsedColumns *used, const Plan *plan)
{
    if (plan->kind != PLAN_PROJECT)
        plan_any_expr(plan, use_operand, used);
    for (int i = 0; plan->kind == PLAN_PROJECT && i < plan->exprs.len; i++)
        if (used_columns_has(used, plan->outputs.items[i]))
            expr_any(plan->exprs.items[i], use_operand, used);
    EACH (input, plan->inputs)
        use_input(used, plan, *input);
}

const UsedColumns *used_columns_find(Arena *arena, const Plan *plan, Attributes wanted)
{
    UsedColumns *used =
        NEW(arena, UsedColumns, OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref));
    use_columns(used, wanted);
    walk(used, plan);
    return used;
}

bool plan_ends_early(const Plan *plan)
{
    bool is_limited = false;
    for (; plan->kind == PLAN_LIMIT || plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER;
         plan = plan->inputs.items[0]) {
        if (plan_any_expr(plan, expr_reads_other_rows, NULL))
            return false;
        is_limited |= plan->limit != NULL;
    }
    return is_limited && plan->kind == PLAN_SCAN;
}
