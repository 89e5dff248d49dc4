/* plan/terms.h: what a bound condition requires of its rows. */
#pragma once
#include "plan/expr.h"

/* The operands of a chain of "and" or of "or", in order, however it is bracketed. None for NULL. */
Exprs connective_terms(Arena *arena, const Expr *expr, const char *connective);
/* The terms that must all hold. */
Exprs condition_terms(Arena *arena, Expr *condition);

/* The values that it requires to be at most 1, as `row_number = 1` does. */
Exprs condition_ones(Arena *arena, Expr *condition);
