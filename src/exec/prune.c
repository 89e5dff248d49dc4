/* The walk goes from the top down, so a node's readers have all been seen when it is reached. */
#include "exec/prune.h"

#include "source/scan.h"

typedef struct Pruner {
    Arena *arena;
    GHashTable *read; /* the ids of columns */
} Pruner;

static Plan *prune(Pruner *pruner, const Plan *whole);

static bool is_read(const Pruner *pruner, const Attribute *column)
{
    return column && g_hash_table_contains(pruner->read, GINT_TO_POINTER(column->id));
}

static void note_read(Pruner *pruner, const Attribute *column)
{
    g_hash_table_add(pruner->read, GINT_TO_POINTER(column->id));
}

static Attributes those_read(const Pruner *pruner, Attributes columns)
{
    Attributes kept = { 0 };
    EACH (column, columns)
        if (is_read(pruner, *column))
            PUSH(pruner->arena, kept, *column);
    return kept;
}

static Plan *prune_to(Pruner *pruner, Plan *plan, Attributes wanted)
{
    Plan *projection = plan_keep(pruner->arena, plan, wanted);
    EACH (column, projection->outputs)
        note_read(pruner, *column);
    return prune(pruner, projection);
}

static bool note_until_subquery(const Expr *expr, void *pruner)
{
    if (expr->kind == EXPR_COLUMN)
        note_read(pruner, expr->attribute);
    return expr->query;
}

static Expr *prune_expr(Expr *expr, void *data)
{
    Pruner *pruner = data;
    if (!expr_any(expr, note_until_subquery, pruner))
        return expr;
    expr = expr_map(pruner->arena, expr, prune_expr, pruner);
    if (expr->query)
        expr->query =
            prune_to(pruner, expr->query,
                     expr->kind == EXPR_EXISTS ? (Attributes){ 0 } : expr->query->outputs);
    return expr;
}

static Exprs prune_exprs(Pruner *pruner, Exprs exprs)
{
    exprs = VEC_COPY(pruner->arena, exprs);
    EACH (expr, exprs)
        *expr = prune_expr(*expr, pruner);
    return exprs;
}

/* Its hidden columns become outputs. */
static void narrow_projection(const Pruner *pruner, Plan *plan)
{
    Arena *arena = pruner->arena;
    Attributes outputs = { 0 }, hidden = those_read(pruner, plan->hidden);
    Exprs exprs = { 0 };
    for (int i = 0; i < plan->outputs.len; i++) {
        if (!is_read(pruner, plan->outputs.items[i]))
            continue;
        PUSH(arena, outputs, plan->outputs.items[i]);
        PUSH(arena, exprs, plan->exprs.items[i]);
    }
    PUSH_ALL(arena, outputs, hidden);
    PUSH_ALL(arena, exprs, expr_columns(arena, hidden));
    plan->outputs = outputs;
    plan->exprs = exprs;
    plan->hidden = (Attributes){ 0 };
}

static void narrow_table_scan(const Pruner *pruner, Plan *plan)
{
    Scan *scan = plan->scan = arena_copy(pruner->arena, plan->scan, sizeof *scan);
    plan->outputs = those_read(pruner, plan->outputs);
    scan->metadata = is_read(pruner, scan->metadata) ? scan->metadata : NULL;
    scan->arrival = is_read(pruner, scan->arrival) ? scan->arrival : NULL;
    scan->address = is_read(pruner, scan->address) ? scan->address : NULL;
}

static void narrow_parquet_files(Pruner *pruner, Plan *plan)
{
    EACH (column, plan->outputs)
        if (!file_scan_is_stored(plan->scan->source, (*column)->name))
            note_read(pruner, *column);
    plan->outputs = those_read(pruner, plan->outputs);
}

static void narrow_union(const Pruner *pruner, Plan *plan)
{
    EACH (input, plan->inputs) {
        Attributes columns = { 0 };
        for (int i = 0; i < plan->outputs.len; i++)
            if (is_read(pruner, plan->outputs.items[i]))
                PUSH(pruner->arena, columns, (*input)->outputs.items[i]);
        *input = plan_keep(pruner->arena, *input, columns);
    }
    plan->outputs = those_read(pruner, plan->outputs);
}

static void narrow(Pruner *pruner, Plan *plan)
{
    switch (plan->kind) {
    case PLAN_PROJECT:
        return narrow_projection(pruner, plan);
    case PLAN_SCAN:
        expr_any(plan->condition, note_until_subquery, pruner);
        /* Only Parquet's columns are found by name. The other sources give theirs by position. */
        if (plan->scan->snapshot)
            narrow_table_scan(pruner, plan);
        else if (plan->scan->source && file_scan_is_parquet(plan->scan->source))
            narrow_parquet_files(pruner, plan);
        return;
    case PLAN_SET:
        if (plan->set == SET_UNION && !plan->distinct)
            narrow_union(pruner, plan);
        return;
    case PLAN_DISTINCT:
        EACH (column, plan->outputs)
            note_read(pruner, *column);
        return;
    case PLAN_FILTER:
    case PLAN_JOIN:
    case PLAN_OBSERVE:
    case PLAN_SORT:
    case PLAN_LIMIT:
        plan->outputs = those_read(pruner, plan->outputs);
        plan->hidden = those_read(pruner, plan->hidden);
        return;
    default:
        return;
    }
}

/* A projection that only picks and renames takes the place of one below it, unless it would then
 * compute something twice. */
static void absorb_projection(Arena *arena, Plan *plan)
{
    const Plan *below = plan->inputs.items[0];
    if (below->kind != PLAN_PROJECT)
        return;
    g_autoptr(GHashTable) values = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < below->outputs.len; i++)
        g_hash_table_insert(values, GINT_TO_POINTER(below->outputs.items[i]->id),
                            below->exprs.items[i]);
    Exprs exprs = VEC_COPY(arena, plan->exprs);
    EACH (expr, exprs)
        if ((*expr)->kind != EXPR_COLUMN ||
            !g_hash_table_steal_extended(values, GINT_TO_POINTER((*expr)->attribute->id), NULL,
                                         (void **)expr))
            return;
    plan->exprs = exprs;
    plan->inputs = below->inputs;
}

/* Its outputs are those of its input, and then those that it makes. */
static void follow_generator_input(Arena *arena, Plan *plan, int passed)
{
    Attributes made = { plan->outputs.items + passed, plan->outputs.len - passed };
    plan->outputs = VEC_COPY(arena, plan->inputs.items[0]->outputs);
    PUSH_ALL(arena, plan->outputs, made);
}

static Plan *prune(Pruner *pruner, const Plan *whole)
{
    Arena *arena = pruner->arena;
    Plan *plan = arena_copy(arena, whole, sizeof *whole);
    plan->inputs = VEC_COPY(arena, plan->inputs);
    narrow(pruner, plan);
    plan->exprs = prune_exprs(pruner, plan->exprs);
    plan->keys = prune_exprs(pruner, plan->keys);
    plan->order = prune_exprs(pruner, plan->order);
    plan->condition = prune_expr(plan->condition, pruner);
    plan->rows = VEC_COPY(arena, plan->rows);
    EACH (row, plan->rows)
        *row = prune_exprs(pruner, *row);
    bool goes_by_position = plan->kind == PLAN_SET || plan->kind == PLAN_CTE;
    for (int i = plan->inputs.len - 1; i >= 0; i--) { /* a lateral side reads the one before it */
        Plan *input = plan->inputs.items[i];
        plan->inputs.items[i] =
            goes_by_position ? prune_to(pruner, input, input->outputs) : prune(pruner, input);
    }
    if (plan->kind == PLAN_PROJECT)
        absorb_projection(arena, plan);
    if (plan->kind == PLAN_GENERATE)
        follow_generator_input(arena, plan, whole->inputs.items[0]->outputs.len);
    return plan;
}

Plan *prune_columns(Arena *arena, Plan *plan, Attributes wanted)
{
    g_autoptr(GHashTable) read = g_hash_table_new(NULL, NULL);
    return prune_to(&(Pruner){ arena, read }, plan, wanted);
}
