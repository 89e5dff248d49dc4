/* plan/expr_size.h: how large an expression may be. Its nodes are shared, so each use of an alias,
 * or of an operand such as that of CASE, can double what a walk of it has to visit. */
#pragma once
#include "plan/expr.h"

/* Takes little time, however large the expression is. It does not go into subqueries. */
[[nodiscard]] bool expr_check_size(const Expr *expr, Span span, Error *err);
