/* catalog/policies.h: a table's column masks and row filter. */
#pragma once
#include "catalog/facts.h"
#include "plan/policy.h"

/* `table` is a full name. The row filter, if there is one, comes first. */
[[nodiscard]] bool policies_of(Arena *arena, Catalog *catalog, Names table, Policies *policies,
                               Error *err);

/* The fact that keeps a policy, whose function has its full name; and the other way. */
Fact policy_fact(Arena *arena, Names table, const Policy *policy);
Policy policy_of_fact(Arena *arena, const Fact *fact);
