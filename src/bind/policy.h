/* bind/policy.h: puts a table's row filter and column masks between its scan and every query.
 * This is the one place that applies them. One that cannot be applied makes the read fail. */
#pragma once
#include "bind/binder.h"
#include "catalog/policies.h"
#include "plan/definition.h"

/* What the session is shown of a table; `rows` is from bind_delta_scan(). `latest` is the version
 * whose columns the policies name; it may be NULL if that is the one that is read. */
[[nodiscard]] Plan *policy_apply(Binder *binder, Plan *rows, Names table, Policies policies,
                                 const struct DeltaSnapshot *latest, Error *err);
/* Whether the policy, whose function has its full name, can be applied to such a table. */
[[nodiscard]] bool policy_check(Binder *binder, const Policy *policy, const Type *schema,
                                Error *err);
/* Whether it masks that column, or is given it. */
bool policy_uses_column(const Policy *policy, const char *column);
/* Those that a table's definition has, as they are written. */
Policies policies_declared(Arena *arena, const TableDefinition *table);

/* Sets *withheld to the table's policies, or to none if the user manages it. Where there are any,
 * what tells of its stored rows, and cannot be filtered and masked, is to be kept from the user. */
[[nodiscard]] bool policies_withholding(Arena *arena, const Session *session, Names table,
                                        Policies *withheld, Error *err);

/* For the body of the stored view or function `name`, which reads with its owner's rights. */
void policy_lend(Binder *binder, const Plan *body, Names name, const char *owner);
/* The same, and gives rows that show nothing of what the body leaves out. */
Plan *policy_lend_rows(Binder *binder, Plan *body, Names name, const char *owner);
