/* A policy is a fact whose subject is the masked column in lower case, and whose value is a list:
 * who set it, the function, and the arguments. */
#include "catalog/policies.h"

#include "catalog/entries.h"

Fact policy_fact(Arena *arena, Names table, const Policy *policy)
{
    Names parts = VEC_OF(arena, Names, policy->is_declared ? "pipeline" : "statement",
                         name_path(arena, policy->function));
    PUSH_ALL(arena, parts, policy->arguments);
    return (Fact){ FACT_POLICY,
                   ENTRY_TABLE,
                   table,
                   arena_lower(arena, policy->column ?: ""),
                   policy->column ? "mask" : "filter",
                   pack_names(arena, parts) };
}

Policy policy_of_fact(Arena *arena, const Fact *fact)
{
    Names parts = unpack_names(arena, fact->value);
    return (Policy){ .column = g_str_equal(fact->key, "mask") ? fact->subject : NULL,
                     .function = path_name(arena, parts.items[1]),
                     .arguments = { parts.items + 2, parts.len - 2, parts.len - 2 },
                     .is_declared = g_str_equal(parts.items[0], "pipeline") };
}

bool policies_of(Arena *arena, Catalog *catalog, Names table, Policies *policies, Error *err)
{
    Facts facts;
    *policies = (Policies){ 0 };
    if (!facts_find(arena, catalog, (Fact){ FACT_POLICY, ENTRY_TABLE, table }, &facts, err))
        return false;
    EACH (fact, facts)
        PUSH(arena, *policies, policy_of_fact(arena, fact));
    return true;
}
