/* bind/functions/aggregate.h: the parts of an aggregate that is a tree around DuckDB's. */
#pragma once
#include "bind/function.h"

/* A call of `row` over the same rows as `whole`: with its DISTINCT, FILTER and OVER. */
Expr *aggregate_part(Arena *arena, const Expr *whole, const Function *row, const Type *type,
                     Exprs args);
#define PART(arena, whole, row, type, ...)                                                         \
    aggregate_part(arena, whole, row, type, VEC_OF(arena, Exprs, __VA_ARGS__))

/* Narrows the call's FILTER to the rows in which `value` is not NULL, and returns the call. */
[[nodiscard]] Expr *aggregate_skip_nulls(Binder *binder, Expr *call, Expr *value, Error *err);

/* The array of the values that are not NULL, or NULL if there are none. */
[[nodiscard]] Expr *aggregate_values(Binder *binder, const Expr *whole, Expr *value, Error *err);

/* The array of the different values that are not NULL, which may be empty. */
[[nodiscard]] Expr *aggregate_set(Binder *binder, const Expr *whole, Expr *value, Error *err);

/* Whether the value of a bound call depends on the order of its rows, and it has been given none.
 */
bool aggregate_shows_order(const Expr *call);
