/* pipeline/diff/row_key.h: the columns that tell a query's rows apart, where its plan shows them.
 */
#pragma once
#include "plan/plan.h"

typedef struct RowKey {
    bool is_known;
    Names columns; /* none for a query of one row */
} RowKey;

/* `tables` maps the full names of the tables whose keys are known to those. A join may repeat a
 * key, so it is only likely to be unique. */
RowKey row_key_of(Arena *arena, const Plan *plan, GHashTable *tables);
