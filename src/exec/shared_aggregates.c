/* Each aggregate is described by a text, in which its columns are numbered as they first appear.
 * Equal texts mean equal rows. */
#include "exec/shared_aggregates.h"

#include "bind/access.h"
#include "plan/expr_table.h"

#include <stdlib.h>

typedef struct Description {
    Arena *arena;
    GHashTable *exprs;   /* one of each, over numbered columns; the same in all descriptions */
    GHashTable *numbers; /* by a column's id */
    GString *text;
    bool stands_alone; /* it reads no outer column, and nothing that a text cannot tell */
} Description;

static int number_of(const Description *description, const Attribute *column)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(description->numbers, GINT_TO_POINTER(column->id)));
}

static void describe_column(Description *description, const Attribute *column)
{
    if (column && !number_of(description, column))
        g_hash_table_insert(description->numbers, GINT_TO_POINTER(column->id),
                            GINT_TO_POINTER(g_hash_table_size(description->numbers) + 1));
    g_string_append_printf(description->text, " %d", column ? number_of(description, column) : 0);
}

static Expr *renumber(Expr *expr, void *data)
{
    Description *description = data;
    if (expr->query || (expr->flags & (CALL_RANDOM | CALL_ROUTINE)))
        description->stands_alone = false;
    if (expr->kind != EXPR_COLUMN)
        return NULL;
    int number = number_of(description, expr->attribute);
    description->stands_alone &= number != 0;
    return expr_column(description->arena,
                       NEW(description->arena, Attribute, number, .type = expr->type));
}

static void describe_exprs(Description *description, Exprs exprs)
{
    EACH (expr, exprs) {
        Expr *numbered = expr_rewrite(description->arena, *expr, renumber, description);
        const Expr *known = g_hash_table_lookup(description->exprs, numbered);
        if (!known)
            g_hash_table_add(description->exprs, numbered);
        g_string_append_printf(description->text, " %p", (void *)(known ?: numbered));
    }
    g_string_append_c(description->text, ';');
}

static void describe_name(Description *description, const char *name)
{
    g_string_append_printf(description->text, " %zu:%s", strlen(name ?: ""), name ?: "");
}

/* Reads that the audit log tells apart stay apart. */
static void describe_scan(Description *description, const Plan *plan)
{
    const Scan *scan = plan->scan;
    description->stands_alone &= scan->snapshot && !scan->refusal && !scan->constants.len;
    g_string_append_printf(description->text, " %p %p %" G_GINT64_FORMAT, (void *)scan->snapshot,
                           (void *)scan->files, scan->first_arrival);
    describe_name(description, scan->reading ? scan->reading->object : NULL);
    describe_name(description, scan->reading ? scan->reading->through : NULL);
    EACH (column, plan->outputs) {
        describe_name(description, (*column)->name);
        describe_column(description, *column);
    }
    describe_column(description, scan->metadata);
    describe_column(description, scan->arrival);
    describe_column(description, scan->address);
}

static void describe(Description *description, const Plan *plan)
{
    bool passes_columns = plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN;
    description->stands_alone &= passes_columns || plan->kind == PLAN_SCAN ||
                                 plan->kind == PLAN_PROJECT || plan->kind == PLAN_AGGREGATE ||
                                 plan->kind == PLAN_SET || plan->kind == PLAN_DISTINCT;
    if (!description->stands_alone)
        return;
    g_string_append_printf(description->text, "(%d %d %d %d %d", plan->kind, plan->join, plan->set,
                           plan->distinct, plan->is_barrier);
    EACH (input, plan->inputs)
        describe(description, *input);
    if (plan->kind == PLAN_SCAN)
        describe_scan(description, plan);
    describe_exprs(description, plan->exprs);
    describe_exprs(description, plan->keys);
    describe_exprs(description, (Exprs){ (Expr **)&plan->condition, plan->condition != NULL });
    EACH (set, plan->grouping_sets)
        describe_exprs(description, *set);
    for (int i = 0; !passes_columns && i < plan->outputs.len; i++)
        describe_column(description, plan->outputs.items[i]);
    g_string_append_c(description->text, ')');
}

typedef struct Copies {
    size_t size; /* of their text, which is more than that of any aggregate within them */
    Plans nodes;
} Copies;
typedef VEC(Copies *) CopiesList;

static int largest_first(const void *a, const void *b)
{
    size_t left = (*(Copies *const *)a)->size, right = (*(Copies *const *)b)->size;
    return (left < right) - (left > right);
}

static CopiesList find_copies(Arena *arena, Plans aggregates)
{
    GHashTable *exprs = expr_table_new(arena), *by_text = arena_string_table(arena);
    CopiesList list = { 0 };
    EACH (aggregate, aggregates) {
        g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
        Description description = { arena, exprs, numbers, arena_string(arena), true };
        describe(&description, *aggregate);
        if (!description.stands_alone)
            continue;
        Copies *copies = g_hash_table_lookup(by_text, description.text->str);
        if (!copies) {
            PUSH(arena, list, copies = NEW(arena, Copies, description.text->len));
            g_hash_table_insert(by_text, description.text->str, copies);
        }
        PUSH(arena, copies->nodes, *aggregate);
    }
    if (list.len)
        qsort(list.items, list.len, sizeof(Copies *), largest_first);
    return list;
}

static bool note_gone(const Plan *plan, void *gone)
{
    g_hash_table_add(gone, (void *)plan);
    return false;
}

/* The CTE that the copies now read; NULL if only one is left, the others being within larger ones
 * that have gone. */
static Plan *share(Arena *arena, Plans copies, GHashTable *gone)
{
    Plans left = { 0 };
    EACH (copy, copies)
        if (!g_hash_table_contains(gone, *copy))
            PUSH(arena, left, *copy);
    if (left.len < 2)
        return NULL;
    Plan *cte = plan_above(arena, PLAN_CTE, plan_copy(arena, left.items[0]));
    EACH (column, cte->outputs)
        *column = attribute_new(arena, (*column)->name, (*column)->type);
    EACH (copy, left) {
        if (copy != left.items)
            plan_any(*copy, note_gone, gone);
        **copy = (Plan){ PLAN_CTE_READ, .outputs = (*copy)->outputs, .cte = cte };
    }
    return cte;
}

typedef struct Aggregates {
    Arena *arena;
    Plans nodes;
} Aggregates;

/* Stops at a node whose input is a query of its own, or may be run many times. */
static bool collect_aggregate(const Plan *plan, void *data)
{
    Aggregates *found = data;
    if (plan->kind == PLAN_AGGREGATE && plan->outputs.len)
        PUSH(found->arena, found->nodes, (Plan *)plan);
    return plan->kind == PLAN_APPLY || plan->recursive;
}

static bool needs_independent_sides(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_JOIN &&
           (plan->join == JOIN_FULL || plan->join == JOIN_SEMI || plan->join == JOIN_ANTI);
}

static bool queries_such_a_join(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->query && plan_any(expr->query, needs_independent_sides, NULL);
}

/* In a correlated subquery, DuckDB takes a CTE's rows for correlated too, and refuses a full,
 * semi or anti join of such rows. */
static bool may_refuse_ctes(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan_any_expr(plan, queries_such_a_join, NULL) ||
           (plan->lateral && plan_any(LAST(plan->inputs), needs_independent_sides, NULL));
}

Plan *share_aggregates(Arena *arena, Plan *plan)
{
    g_autoptr(Arena) scratch = arena_new();
    Aggregates aggregates = { scratch };
    if (plan_any(plan, collect_aggregate, &aggregates) || aggregates.nodes.len < 2 ||
        plan_any(plan, may_refuse_ctes, NULL))
        return plan;
    CopiesList list = find_copies(scratch, aggregates.nodes);
    g_autoptr(GHashTable) gone = g_hash_table_new(NULL, NULL);
    Plans ctes = { 0 };
    EACH (copies, list) {
        Plan *cte = share(arena, (*copies)->nodes, gone);
        if (cte)
            PUSH(scratch, ctes, cte);
    }
    if (!ctes.len)
        return plan;
    Plan *with = plan_above(arena, PLAN_WITH, plan);
    with->inputs.len = 0;
    while (ctes.len) /* each comes before the larger ones, which may read it */
        PUSH(arena, with->inputs, ctes.items[--ctes.len]);
    PUSH(arena, with->inputs, plan);
    return with;
}
