/* Goes up a stack, and writes each computed column out in those that use it for as long as it is
 * cheap. Where one is not, the projections so far become one node. A filter goes below them. */
#include "exec/merge_projections.h"

#include "bind/function.h"

enum { LOWEST_TALL_STACK = 24, MOST_REPEATED_COST = 48 };

typedef struct Merge {
    Arena *arena;
    Plan *input;
    GHashTable *computed; /* from an attribute's id to its value, in terms of `input` */
} Merge;

static bool stays_apart(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_reads_other_rows(expr, NULL) || (expr->flags & CALL_RANDOM);
}

static bool can_merge(const Plan *plan)
{
    if ((plan->kind != PLAN_PROJECT && plan->kind != PLAN_FILTER) || plan->arrival ||
        plan->is_barrier)
        return false;
    if (plan->kind == PLAN_FILTER)
        return !expr_any(plan->condition, stays_apart, NULL);
    EACH (expr, plan->exprs)
        if ((*expr)->kind != EXPR_COLUMN && expr_any(*expr, stays_apart, NULL))
            return false;
    return true;
}

/* About how many calls DuckDB is given for it, or more than may be repeated. */
static int cost_of(const Expr *expr)
{
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_LITERAL)
        return 0;
    if (!expr->function || !expr->function->sql)
        return MOST_REPEATED_COST + 1;
    int operands = 0, marks = 0; /* a template may write an operand more than once */
    EACH (arg, expr->args)
        operands += cost_of(*arg);
    for (const char *at = expr->function->sql; *at; at++)
        marks += *at == '$';
    return MIN(1 + operands * MAX(marks - expr->args.len + 1, 1), MOST_REPEATED_COST + 1);
}

static Expr *value_of(Expr *expr, void *data)
{
    const Merge *merge = data;
    if (expr->kind != EXPR_COLUMN)
        return NULL;
    return g_hash_table_lookup(merge->computed, GINT_TO_POINTER(expr->attribute->id)) ?: expr;
}

static bool is_costly(const Expr *expr, void *merge)
{
    return expr->kind == EXPR_COLUMN && cost_of(value_of((Expr *)expr, merge)) > MOST_REPEATED_COST;
}

static bool passes_on(const Plan *plan, int position)
{
    const Attribute *column = plan->exprs.items[position]->attribute;
    return column && column->id == plan->outputs.items[position]->id;
}

static bool uses_costly(Merge *merge, const Plan *plan)
{
    for (int i = 0; i < plan->exprs.len; i++)
        if (!passes_on(plan, i) && expr_any(plan->exprs.items[i], is_costly, merge))
            return true;
    return plan->condition && expr_any(plan->condition, is_costly, merge);
}

/* Makes one node of all that has been taken in, of which `last` is the highest. */
static void close_merge(Merge *merge, const Plan *last)
{
    Arena *arena = merge->arena;
    Plan *node = plan_above(arena, PLAN_PROJECT, merge->input);
    node->outputs = VEC_COPY(arena, last->outputs);
    node->hidden.len = 0;
    PUSH_ALL(arena, node->outputs, last->hidden);
    EACH (column, node->outputs)
        PUSH(arena, node->exprs, value_of(expr_column(arena, *column), merge));
    merge->input = node;
    g_hash_table_remove_all(merge->computed);
}

/* The stack is listed from its top, which stays as it is. */
static Plan *merge_stack(Arena *arena, Plans stack, Plan *input)
{
    g_autoptr(GHashTable) computed = g_hash_table_new(NULL, NULL);
    Merge merge = { arena, input, computed };
    for (int level = stack.len - 1; level > 0; level--) {
        const Plan *plan = stack.items[level];
        if (uses_costly(&merge, plan))
            close_merge(&merge, stack.items[level + 1]);
        if (plan->kind == PLAN_FILTER)
            merge.input = plan_filter(arena, merge.input,
                                      expr_rewrite(arena, plan->condition, value_of, &merge));
        for (int i = 0; i < plan->exprs.len; i++)
            if (!passes_on(plan, i))
                g_hash_table_insert(computed, GINT_TO_POINTER(plan->outputs.items[i]->id),
                                    expr_rewrite(arena, plan->exprs.items[i], value_of, &merge));
    }
    close_merge(&merge, stack.items[1]);
    Plan *top = plan_copy(arena, stack.items[0]);
    top->inputs.items[0] = merge.input;
    return top;
}

Plan *merge_projections(Arena *arena, Plan *plan)
{
    Plans stack = { 0 };
    Plan *below = plan;
    for (; can_merge(below); below = below->inputs.items[0])
        PUSH(arena, stack, below);
    if (stack.len >= LOWEST_TALL_STACK)
        return merge_stack(arena, stack, merge_projections(arena, below));
    Plan *merged = plan;
    for (int i = 0; i < plan->inputs.len; i++) {
        Plan *input = merge_projections(arena, plan->inputs.items[i]);
        if (input == plan->inputs.items[i])
            continue;
        merged = merged == plan ? plan_copy(arena, plan) : merged;
        merged->inputs.items[i] = input;
    }
    return merged;
}
