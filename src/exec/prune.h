/* exec/prune.h: leaves out the columns that a query does not read. DuckDB would too, but only after
 * it has planned each of them at every level, and the files are checked before it starts. */
#pragma once
#include "plan/plan.h"

/* A projection of just the `wanted` columns of the plan. It is only fit to be written as SQL. */
Plan *prune_columns(Arena *arena, Plan *plan, Attributes wanted);
