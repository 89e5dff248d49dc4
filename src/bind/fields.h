/* bind/fields.h: `x.name`, where x is a value and not a table. */
#pragma once
#include "bind/binder.h"

/* A field of a struct, that field of every struct in an array, or a map's value for the key
 * `name`. `bound` is bound already, and so is the result. */
[[nodiscard]] Expr *field_access(Binder *binder, Expr *bound, const char *name, Span span,
                                 Error *err);

/* A struct's field by position, for `x.*` and for fields that share a name. */
Expr *field_at(Binder *binder, Expr *bound, int position);

/* The name of the field that a bound expression takes, or NULL if it does something else. */
const char *field_name(const Expr *bound);
