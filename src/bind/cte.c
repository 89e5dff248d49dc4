/* Binds WITH. A CTE is bound anew wherever it is read, so later stages see one plain tree. Only
 * one with random values is kept apart, since all who read it must see the same rows, and so is
 * one that reads itself. */
#include "bind/clauses.h"
#include "bind/coerce.h"

typedef struct CteScope {
    const Plan *definition;
    const Scope *scope; /* at the definition */
    struct CteScope *outer;
    bool reads_itself;
    Plan *shared;
    GHashTable *steady; /* bound nodes in and below which no value is random */
} CteScope;

static Plan *with_new_outputs(Arena *arena, PlanKind kind, const Plan *like)
{
    Plan *plan = NEW(arena, Plan, .kind = kind, .span = like->span);
    EACH (output, like->outputs)
        PUSH(arena, plan->outputs, attribute_new(arena, (*output)->name, (*output)->type));
    return plan;
}

static bool reads_name(const Plan *plan, void *name)
{
    return plan->kind == PLAN_TABLE && plan->names.len == 1 &&
           name_equal(plan->names.items[0], name);
}

/* Binds a part of the CTE's definition, where `visible` is the nearest CTE. */
static Plan *bind_part(Binder *binder, const CteScope *cte, CteScope *visible, const Plan *part,
                       Error *err)
{
    Binder here = *binder;
    binder->scope = cte->scope;
    binder->ctes = visible;
    Plan *rows = bind_plan(binder, part, err);
    binder->scope = here.scope;
    binder->ctes = here.ctes;
    return rows;
}

static Plan *shared_cte(Arena *arena, Plan *rows)
{
    Plan *shared = with_new_outputs(arena, PLAN_CTE, rows);
    PUSH(arena, shared->inputs, rows);
    return shared;
}

/* Cuts `[WITH ...] anchor UNION ALL step` in two. */
static bool split_recursion(Arena *arena, const Plan *body, Plan **anchor, Plan **step)
{
    if (body->kind == PLAN_WITH) {
        Plan *first = plan_copy(arena, body), *second = plan_copy(arena, body);
        *anchor = first;
        *step = second;
        return split_recursion(arena, LAST(body->inputs), &LAST(first->inputs),
                               &LAST(second->inputs));
    }
    if (body->kind != PLAN_SET || body->set != SET_UNION || body->distinct)
        return false;
    *step = LAST(body->inputs);
    *anchor = plan_copy(arena, body->inputs.len > 2 ? body : body->inputs.items[0]);
    if (body->inputs.len > 2)
        (*anchor)->inputs.len--;
    return true;
}

static bool reads_cte(const Plan *plan, void *cte)
{
    return plan->cte == cte;
}

/* Whether the node would give other rows level by level than over all levels at once. */
static bool needs_all_levels(const Plan *plan, void *cte)
{
    if (plan->kind == PLAN_AGGREGATE)
        return plan_any(plan, reads_cte, cte);
    if (plan->kind != PLAN_JOIN || plan->join == JOIN_INNER)
        return false;
    return (plan->join != JOIN_RIGHT && plan_any(plan->inputs.items[1], reads_cte, cte)) ||
           ((plan->join == JOIN_RIGHT || plan->join == JOIN_FULL) &&
            plan_any(plan->inputs.items[0], reads_cte, cte));
}

/* The step's rows in the types of the anchor's. */
static Plan *conform_step(Binder *binder, const Plan *anchor, Plan *step, Span span, Error *err)
{
    Arena *arena = binder->arena;
    Exprs columns = expr_columns(arena, step->outputs);
    if (columns.len != anchor->outputs.len)
        return fail(err, "NUM_COLUMNS_MISMATCH", span,
                    "this query has %d columns, and the first has %d", columns.len,
                    anchor->outputs.len);
    for (int i = 0; i < columns.len; i++) {
        const Type *from = columns.items[i]->type, *to = anchor->outputs.items[i]->type;
        const Type *wider = coerce_wider(binder, from, to);
        if (!wider || !type_equal(wider, to)) {
            fail(err, "CANNOT_MERGE_INCOMPATIBLE_DATA_TYPE", span,
                 "column %d starts as %s, and the recursion makes it %s", i + 1,
                 type_sql(arena, to), type_sql(arena, from));
            return error_hint(err, "CAST both to one type.");
        }
        if (!(columns.items[i] = cast_to(binder, columns.items[i], to, CAST_SESSION, err)))
            return NULL;
    }
    return plan_project(arena, step, columns, type_field_names(arena, plan_schema(arena, anchor)));
}

static bool add_limit(Binder *binder, Plan *cte, const Expr *written, const char *setting,
                      const char *usual, Error *err)
{
    const char *value = options_get(binder->session->conf, setting);
    Expr *limit =
        bind_literal(binder, written ? written : expr_string(binder->arena, value ? value : usual),
                     T_LONG, setting, err);
    PUSH(binder->arena, cte->exprs, limit);
    return limit;
}

/* The step reads a CTE that has only the anchor, so that the plan has no cycle. */
static Plan *bind_recursion(Binder *binder, const CteScope *cte, Error *err)
{
    Arena *arena = binder->arena;
    const Plan *definition = cte->definition, *body = definition->inputs.items[0];
    Plan *anchor, *step;
    if (!split_recursion(arena, body, &anchor, &step) ||
        plan_any(anchor, reads_name, (void *)definition->name))
        return fail(err,
                    body->kind == PLAN_SET && body->set == SET_UNION && body->distinct
                        ? "UNION_NOT_SUPPORTED_IN_RECURSIVE_CTE"
                        : "INVALID_RECURSIVE_CTE",
                    definition->span,
                    "`%s` must be a query that does not read it, UNION ALL, and one that does",
                    definition->name);
    if (!(anchor = bind_part(binder, cte, cte->outer, anchor, err)))
        return NULL;
    CteScope inside = *cte;
    inside.shared = shared_cte(arena, anchor);
    Span span = step->span;
    if (!(step = bind_part(binder, cte, &inside, step, err)) ||
        !(step = conform_step(binder, anchor, step, span, err)))
        return NULL;
    if (plan_any(step, needs_all_levels, inside.shared))
        return fail(err, "INVALID_RECURSIVE_REFERENCE.PLACE", span,
                    "`%s` cannot read itself under an aggregate, or on the side of a join whose "
                    "rows are not kept",
                    definition->name);
    Plan *whole = plan_copy(arena, inside.shared);
    whole->recursive = true;
    PUSH(arena, whole->inputs, step);
    if (plan_is_streaming(whole))
        return fail_unsupported(err, definition->span, "a stream in a recursive CTE");
    return add_limit(binder, whole, definition->limit, "spark.sql.cteRecursionLevelLimit", "100",
                     err) &&
                   add_limit(binder, whole, NULL, "spark.sql.cteRecursionRowLimit", "1000000", err)
               ? whole
               : NULL;
}

static bool is_random(const Expr *expr, [[maybe_unused]] void *data)
{
    return (expr->flags & CALL_RANDOM) || (expr->query && plan_has(expr->query, CALL_RANDOM));
}

/* In a chain of CTEs, each holds all those before it, which are not searched again. */
static bool has_random_values(Plan *plan, GHashTable *steady)
{
    if (g_hash_table_contains(steady, plan))
        return false;
    EACH (input, plan->inputs)
        if (has_random_values(*input, steady))
            return true;
    if (plan_any_expr(plan, is_random, NULL))
        return true;
    g_hash_table_add(steady, plan);
    return false;
}

static Plan *bind_rows(Binder *binder, CteScope *cte, Error *err)
{
    Arena *arena = binder->arena;
    if (!cte->shared && cte->reads_itself && !(cte->shared = bind_recursion(binder, cte, err)))
        return NULL;
    if (!cte->shared) {
        Plan *rows = bind_part(binder, cte, cte->outer, cte->definition->inputs.items[0], err);
        if (!rows || !has_random_values(rows, cte->steady) || plan_is_streaming(rows))
            return rows;
        cte->shared = shared_cte(arena, rows);
    }
    Plan *read = with_new_outputs(arena, PLAN_CTE_READ, cte->shared);
    read->cte = cte->shared;
    return read;
}

bool bind_cte_reference(Binder *binder, const Plan *table, Plan **found, Error *err)
{
    CteScope *cte = table->names.len == 1 ? binder->ctes : NULL;
    while (cte && !name_equal(cte->definition->name, table->names.items[0]))
        cte = cte->outer;
    if (!cte)
        return true;
    Plan *rows = bind_rows(binder, cte, err);
    return rows && (*found = bind_alias(binder, rows, table->names, cte->definition->names,
                                        cte->definition->span, err));
}

Plan *bind_with(Binder *binder, const Plan *with, Error *err)
{
    Arena *arena = binder->arena;
    int count = with->inputs.len - 1;
    CteScope *outer = binder->ctes, *ctes = NEW_ARRAY(arena, CteScope, count);
    g_autoptr(GHashTable) steady = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < count; i++) {
        const Plan *cte = with->inputs.items[i];
        ctes[i] = (CteScope){ cte, binder->scope, i ? &ctes[i - 1] : outer,
                              cte->recursive && plan_any(cte, reads_name, (void *)cte->name),
                              .steady = steady };
    }
    binder->ctes = &ctes[count - 1];
    Plan *body = bind_plan(binder, LAST(with->inputs), err);
    binder->ctes = outer;
    if (!body)
        return NULL;
    Plans inputs = { 0 };
    for (int i = 0; i < count; i++)
        if (ctes[i].shared)
            PUSH(arena, inputs, ctes[i].shared);
    if (!inputs.len)
        return body;
    PUSH(arena, inputs, body);
    Plan *plan = plan_above(arena, PLAN_WITH, body);
    plan->inputs = inputs;
    return plan;
}
