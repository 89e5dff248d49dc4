/* bind/coerce.h: Spark's rules for which type becomes which, and the casts that do it. */
#pragma once
#include "bind/binder.h"

/* The bound cast, if Spark allows it in that mode. Returns the operand if it has the type
 * already, and a literal for a literal that converts. A NULL operand gives NULL and leaves *err.
 * A cast that remains is a call named "cast" of one argument. */
[[nodiscard]] Expr *cast_to(Binder *binder, Expr *expr, const Type *type, CastMode mode,
                            Error *err);
bool cast_is_allowed(const Type *from, const Type *to, CastMode mode); /* not CAST_SESSION */

/* The type that UNION, VALUES, CASE and the like give values of both types, or NULL. */
const Type *coerce_wider(Binder *binder, const Type *a, const Type *b);
/* The same for the types of any number of expressions; VOID for none. */
const Type *coerce_wider_of(Binder *binder, Exprs exprs);
/* Casts the items, in place, to their wider type, and returns it. `what` names the construct in
 * the error, whose class is DATATYPE_MISMATCH.DATA_DIFF_TYPES. */
[[nodiscard]] const Type *coerce_all(Binder *binder, Exprs exprs, const char *what, Error *err);

/* Casts both, in place, to the type in which = and < compare them. */
[[nodiscard]] bool coerce_comparison(Binder *binder, Expr **left, Expr **right, Error *err);

/* Casts a value and the items that IN compares it with, in place. */
[[nodiscard]] bool coerce_list(Binder *binder, Exprs exprs, Error *err);
/* Maps, VARIANT values and calendar intervals have no order. */
bool coerce_has_order(const Type *type);
/* Fails if the expression's values have none. */
[[nodiscard]] bool coerce_orderable(Binder *binder, const Expr *expr, Error *err);

/* Whether a function that wants `to` takes a value of type `from`, by a cast. */
bool coerce_is_implicit(const Binder *binder, const Type *from, const Type *to);

/* The decimal type that holds every value of an integer or decimal type. */
const Type *coerce_decimal_for(Arena *arena, const Type *type);
/* The same, but an integer literal gets just the digits that it needs. */
const Type *coerce_decimal_of(Arena *arena, const Expr *expr);
