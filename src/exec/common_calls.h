/* exec/common_calls.h: computes once what several columns of a projection have in common.
 * DuckDB does that itself, but not for a kernel that can fail, which it must take for volatile. */
#pragma once
#include "plan/plan.h"

typedef struct CommonCalls {
    Exprs calls, results; /* each result is a new column, for the value of its call */
    Exprs exprs;          /* the projection's, in terms of those */
} CommonCalls;

CommonCalls common_calls_find(Arena *arena, const Plan *projection);
