/* plan/policy.h: MASK function [USING COLUMNS (arguments)], or ROW FILTER function ON (arguments).
 */
#pragma once
#include "base/error.h"
#include "base/names.h"

typedef struct Policy {
    const char *column; /* the one that it masks; NULL for a row filter */
    Names function;
    /* What the function gets, after the masked column. Each is SQL: a column or a constant. */
    Names arguments;
    bool is_declared; /* by a pipeline's definition, which may take it away again */
    Span span;
} Policy;
typedef VEC(Policy) Policies;

/* The mask of that column, or the row filter for NULL. NULL if there is none. */
static inline const Policy *policies_find(Policies policies, const char *column)
{
    EACH (policy, policies)
        if (column && policy->column ? name_equal(policy->column, column)
                                     : column == policy->column)
            return policy;
    return NULL;
}
