/* source/file_skipping.h: leaves out the files of a Delta table in which a filter can match no row.
 * It understands AND and OR of a column compared with constants, IN, and IS [NOT] NULL. */
#pragma once
#include "delta/snapshot.h"
#include "plan/plan.h"

/* `input`, where each Delta scan under nothing but filters, row-by-row projections and joins has
 * gained the condition as its own. The filter must still be applied. */
const Plan *skipping_push(Arena *arena, const Plan *input, Expr *condition);
/* The same for a join's own condition, on the sides whose unmatched rows it drops. */
const Plan *skipping_push_on(Arena *arena, const Plan *join);

/* Whether some row of the file may meet the condition of `scan`, a PLAN_SCAN that has one.
 * `physical` is the table's delta_physical_schema. */
bool skipping_may_match(Arena *scratch, const Plan *scan, const Type *physical,
                        const DeltaFile *file, GTimeZone *zone);
