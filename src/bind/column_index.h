/* bind/column_index.h: finds columns by name, for those who look for many among many. */
#pragma once
#include "plan/expr.h"

typedef struct ColumnIndex ColumnIndex;

const ColumnIndex *column_index_new(Arena *arena, Attributes columns);
/* Those whose name is equal to it in any case, in their order. */
Attributes column_index_find(const ColumnIndex *index, const char *name);
