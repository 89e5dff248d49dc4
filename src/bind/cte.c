/* Binds WITH. A CTE is bound anew wherever it is read, so later stages see one plain tree. Only
 * one with random values is kept apart, since all who read it must see the same rows. */
#include "bind/clauses.h"

typedef struct CteScope {
    const Plan *definition;
    const Scope *scope; /* at the definition */
    struct CteScope *outer;
    Plan *shared;
} CteScope;

static Plan *with_new_outputs(Arena *arena, PlanKind kind, const Plan *like)
{
    Plan *plan = NEW(arena, Plan, .kind = kind, .span = like->span);
    EACH (output, like->outputs)
        PUSH(arena, plan->outputs, attribute_new(arena, (*output)->name, (*output)->type));
    return plan;
}

static Plan *bind_definition(Binder *binder, CteScope *cte, Error *err)
{
    Binder here = *binder;
    binder->scope = cte->scope;
    binder->ctes = cte->outer;
    Plan *rows = bind_plan(binder, cte->definition->inputs.items[0], err);
    binder->scope = here.scope;
    binder->ctes = here.ctes;
    return rows;
}

bool bind_cte_reference(Binder *binder, const Plan *table, Plan **found, Error *err)
{
    Arena *arena = binder->arena;
    CteScope *cte = table->names.len == 1 ? binder->ctes : NULL;
    while (cte && !name_equal(cte->definition->name, table->names.items[0]))
        cte = cte->outer;
    if (!cte)
        return true;
    Plan *rows = cte->shared ? NULL : bind_definition(binder, cte, err);
    if (!rows && !cte->shared)
        return false;
    if (rows && plan_has(rows, CALL_RANDOM) && !plan_is_streaming(rows)) {
        cte->shared = with_new_outputs(arena, PLAN_CTE, rows);
        PUSH(arena, cte->shared->inputs, rows);
    }
    if (cte->shared) {
        rows = with_new_outputs(arena, PLAN_CTE_READ, cte->shared);
        rows->cte = cte->shared;
    }
    *found =
        bind_alias(binder, rows, table->names, cte->definition->names, cte->definition->span, err);
    return *found;
}

static bool reads_name(const Plan *plan, void *name)
{
    return plan->kind == PLAN_TABLE && plan->names.len == 1 &&
           name_equal(plan->names.items[0], name);
}

Plan *bind_with(Binder *binder, const Plan *with, Error *err)
{
    Arena *arena = binder->arena;
    int count = with->inputs.len - 1;
    CteScope *outer = binder->ctes, *ctes = NEW_ARRAY(arena, CteScope, count);
    for (int i = 0; i < count; i++) {
        const Plan *cte = with->inputs.items[i];
        if ((cte->recursive || with->recursive) && plan_any(cte, reads_name, (void *)cte->name))
            return fail_unsupported(err, cte->span, "recursive CTEs");
        for (int earlier = 0; earlier < i; earlier++)
            if (name_equal(ctes[earlier].definition->name, cte->name))
                return fail(err, "DUPLICATED_CTE_NAMES", cte->span, "WITH defines `%s` twice",
                            cte->name);
        ctes[i] = (CteScope){ cte, binder->scope, i ? &ctes[i - 1] : outer };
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
