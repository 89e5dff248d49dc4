/* exec/shared_aggregates.h: computes an aggregate once, however often a query has it.
 * Binding spells out a CTE, a view or a DataFrame wherever it is read. */
#pragma once
#include "plan/plan.h"

/* The same rows, with each repeated aggregate of tables as a CTE. It changes the plan's nodes in
 * place, so they must be those of prune_columns(). */
Plan *share_aggregates(Arena *arena, Plan *plan);
