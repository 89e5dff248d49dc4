/* refresh/selects.h: small queries over bound plans, with unbound expressions.
 * Each fails if `rows` is NULL, so that they can be nested. */
#pragma once
#include "bind/binder.h"

/* The rows for which the condition holds. */
[[nodiscard]] Plan *select_where(Binder *binder, Plan *rows, Expr *condition, Error *err);

[[nodiscard]] Plan *select_exprs(Binder *binder, Plan *rows, Exprs exprs, Error *err);
/* SELECT keys, more GROUP BY keys HAVING having, which may be NULL. */
[[nodiscard]] Plan *select_groups(Binder *binder, Plan *rows, Names keys, Exprs more, Expr *having,
                                  Error *err);
/* Runs a count of those rows, or of all if the condition is NULL. -1 on error. */
[[nodiscard]] int64_t select_count(Binder *binder, Plan *rows, Expr *condition, Error *err);
