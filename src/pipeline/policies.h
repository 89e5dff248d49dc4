/* pipeline/policies.h: the masks and row filters of a pipeline's tables. Those that a definition
 * declares stand beside those that ALTER TABLE has set, and win where both have one. */
#pragma once
#include "catalog/policies.h"
#include "pipeline/pipeline.h"

/* All that hold for the table. */
[[nodiscard]] bool dataset_policies(Arena *arena, const Pipeline *pipeline, const Dataset *table,
                                    Policies *policies, Error *err);
/* Whether those that it declares fit the schema that it is to have. */
[[nodiscard]] bool dataset_check_policies(Pipeline *pipeline, const Dataset *table, Error *err);

/* The declared ones, for a new row of the catalog. */
Facts dataset_policy_facts(Arena *arena, const Dataset *table);
/* Gives those to the row that the table has. One that is no longer declared goes only if
 * `is_refreshed`, since until then the table holds what it was meant for. */
[[nodiscard]] bool dataset_publish_policies(const Pipeline *pipeline, const Dataset *table,
                                            bool is_refreshed, Error *err);
