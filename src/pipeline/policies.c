/* pipeline/policies.c: merges a table's declared policies with its stored ones. */
#include "pipeline/policies.h"

#include "bind/policy.h"
#include "pipeline/resolve.h"

static bool stored_policies(Arena *arena, const Pipeline *pipeline, const Dataset *table,
                            Policies *stored, Error *err)
{
    *stored = (Policies){ 0 };
    return table->is_private ||
           policies_of(arena, pipeline->session->catalog, table->name, stored, err);
}

bool dataset_policies(Arena *arena, const Pipeline *pipeline, const Dataset *table,
                      Policies *policies, Error *err)
{
    Policies stored;
    if (!stored_policies(arena, pipeline, table, &stored, err))
        return false;
    *policies = VEC_COPY(arena, table->policies);
    EACH (policy, stored)
        if ((!policy->is_declared || table->excluded) &&
            !policies_find(table->policies, policy->column))
            PUSH(arena, *policies, *policy);
    return true;
}

bool dataset_check_policies(Pipeline *pipeline, const Dataset *table, Error *err)
{
    EACH (policy, table->policies) {
        g_autoptr(Arena) arena = arena_new();
        if (table->schema && !policy_check(resolve_binder(arena, pipeline, pipeline->session),
                                           policy, table->schema, err))
            return false;
    }
    return true;
}

Facts dataset_policy_facts(Arena *arena, const Dataset *table)
{
    Facts facts = { 0 };
    EACH (policy, table->policies)
        PUSH(arena, facts, policy_fact(arena, table->name, policy));
    return facts;
}

bool dataset_publish_policies(const Pipeline *pipeline, const Dataset *table, bool is_refreshed,
                              Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Policies stored;
    Facts removed = { 0 }, added = { 0 };
    if (!table->entry || table->excluded || (!is_refreshed && !table->policies.len))
        return true;
    if (!stored_policies(arena, pipeline, table, &stored, err))
        return false;
    EACH (policy, table->policies) {
        const Policy *old = policies_find(stored, policy->column);
        Fact fact = policy_fact(arena, table->name, policy);
        if (!old || !g_str_equal(policy_fact(arena, table->name, old).value, fact.value))
            PUSH(arena, added, fact);
    }
    EACH (policy, stored)
        if (is_refreshed && policy->is_declared && !policies_find(table->policies, policy->column))
            PUSH(arena, removed, policy_fact(arena, table->name, policy));
    return (!removed.len && !added.len) ||
           facts_change(pipeline->session->catalog, removed, added, err);
}
