/* exec/row_scan.h: scans of rows in memory. */
#pragma once
#include "exec/emit.h"

/* plan_rows() of `rows->rows` rows, for which a column with a list of `picks` gives those of its
 * values. Nothing is copied until it is read. */
Plan *plan_picked_rows(Arena *arena, const Type *schema, const Batch *rows,
                       const int32_t *const *picks);

void emit_row_scan(Emitter *out, const Plan *plan);
