/* exec/used_columns.h: which columns a query has to read. DuckDB works that out for itself, but
 * the files are checked before it starts. */
#pragma once
#include "plan/plan.h"

typedef struct UsedColumns UsedColumns;

/* `wanted` are the outputs that are taken. The answer may have more than is read, never less. */
const UsedColumns *used_columns_find(Arena *arena, const Plan *plan, Attributes wanted);
/* NULL has every column. */
bool used_columns_has(const UsedColumns *used, const Attribute *column);

/* Whether the query ends as soon as its one scan has given enough rows for a LIMIT. */
bool plan_ends_early(const Plan *plan);
