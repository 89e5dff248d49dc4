/* Goes up a stack, and writes each computed column out in those that use it for as long as it is
 * cheap. One that is not goes into the lowest layer that has all that it reads, and each layer
 * becomes one node. A filter goes above the layers so far, and below all that is not in one. */
#include "exec/merge_projections.h"

#include "bind/function.h"

enum { LOWEST_TALL_STACK = 24, MOST_REPEATED_COST = 12 };

typedef struct Merge {
    Arena *arena;
    Plan *input;
    Plans layers;         /* above `input`, each with only the columns that it adds */
    GHashTable *heights;  /* from the id of a layer's column to the number of layers up to it */
    GHashTable *computed; /* from an attribute's id to its value, in terms of those */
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
static int cost_of(Arena *arena, const Expr *expr)
{
    if (expr->kind == EXPR_COLUMN || expr->kind == EXPR_LITERAL)
        return 0;
    const Function *row = expr->function;
    const char *sql = !row ? NULL : row->make_sql ? row->make_sql(arena, expr) : row->sql;
    if (!sql)
        return MOST_REPEATED_COST + 1;
    int operands = 0, marks = 0; /* a template may write an operand more than once */
    EACH (arg, expr->args)
        operands += cost_of(arena, *arg);
    for (const char *at = sql; *at; at++)
        marks += at[0] == '$' && at[1] != 'T';
    return MIN(1 + operands * MAX(marks - expr->args.len + 1, 1), MOST_REPEATED_COST + 1);
}

static Expr *value_of(Expr *expr, void *data)
{
    const Merge *merge = data;
    if (expr->kind != EXPR_COLUMN)
        return NULL;
    return g_hash_table_lookup(merge->computed, GINT_TO_POINTER(expr->attribute->id)) ?: expr;
}

typedef struct Height {
    GHashTable *heights;
    int greatest;
} Height;

static bool note_height(const Expr *expr, void *data)
{
    Height *height = data;
    void *id = GINT_TO_POINTER(expr->kind == EXPR_COLUMN ? expr->attribute->id : 0);
    height->greatest =
        MAX(height->greatest, GPOINTER_TO_INT(g_hash_table_lookup(height->heights, id)));
    return false;
}

/* As value_of(), for a column that is about to be repeated. */
static Expr *cheap_value_of(Expr *expr, void *data)
{
    Merge *merge = data;
    Arena *arena = merge->arena;
    Expr *value = value_of(expr, merge);
    if (!value || cost_of(arena, value) <= MOST_REPEATED_COST)
        return value;
    Height height = { merge->heights };
    expr_any(value, note_height, &height);
    if (height.greatest == merge->layers.len)
        PUSH(arena, merge->layers, NEW(arena, Plan, PLAN_PROJECT));
    Plan *layer = merge->layers.items[height.greatest];
    Expr *column = expr_column(arena, attribute_new(arena, expr->attribute->name, value->type));
    PUSH(arena, layer->exprs, value);
    PUSH(arena, layer->outputs, column->attribute);
    g_hash_table_insert(merge->heights, GINT_TO_POINTER(column->attribute->id),
                        GINT_TO_POINTER(height.greatest + 1));
    g_hash_table_insert(merge->computed, GINT_TO_POINTER(expr->attribute->id), column);
    return column;
}

static void close_layers(Merge *merge)
{
    Arena *arena = merge->arena;
    EACH (layer, merge->layers) {
        Plan *node = plan_above(arena, PLAN_PROJECT, merge->input);
        node->exprs = expr_columns(arena, node->outputs);
        PUSH_ALL(arena, node->exprs, (*layer)->exprs);
        PUSH_ALL(arena, node->outputs, (*layer)->outputs);
        merge->input = node;
    }
    merge->layers.len = 0;
    g_hash_table_remove_all(merge->heights);
}

static void take_in(Merge *merge, const Plan *plan)
{
    Arena *arena = merge->arena;
    if (plan->kind == PLAN_FILTER) {
        Expr *condition = expr_rewrite(arena, plan->condition, cheap_value_of, merge);
        close_layers(merge);
        merge->input = plan_filter(arena, merge->input, condition);
    }
    for (int i = 0; i < plan->exprs.len; i++)
        if (!expr_is_attribute(plan->exprs.items[i], plan->outputs.items[i]))
            g_hash_table_insert(merge->computed, GINT_TO_POINTER(plan->outputs.items[i]->id),
                                expr_rewrite(arena, plan->exprs.items[i], cheap_value_of, merge));
}

/* The stack is listed from its top, which stays as it is. */
static Plan *merge_stack(Arena *arena, Plans stack, Plan *input)
{
    g_autoptr(GHashTable) heights = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) computed = g_hash_table_new(NULL, NULL);
    Merge merge = { arena, input, .heights = heights, .computed = computed };
    for (int level = stack.len - 1; level > 0; level--)
        take_in(&merge, stack.items[level]);
    close_layers(&merge);
    Plan *rest = plan_above(arena, PLAN_PROJECT, merge.input);
    rest->outputs = VEC_COPY(arena, stack.items[1]->outputs);
    rest->hidden.len = 0;
    PUSH_ALL(arena, rest->outputs, stack.items[1]->hidden);
    EACH (column, rest->outputs)
        PUSH(arena, rest->exprs, value_of(expr_column(arena, *column), &merge));
    Plan *top = plan_copy(arena, stack.items[0]);
    top->inputs.items[0] = rest;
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
