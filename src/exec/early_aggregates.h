/* exec/early_aggregates.h: sums up a large table before it is joined, where it has few keys.
 * A join hashes each row's string, and an aggregate only each entry of a Parquet dictionary. */
#pragma once
#include "plan/plan.h"

/* It changes the plan's nodes in place, so they must be those of prune_columns(). */
void aggregate_early(Arena *arena, GTimeZone *zone, Plan *plan);
