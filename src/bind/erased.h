/* bind/erased.h: expressions that recognise erased values, and the filter that keeps them out of a
 * table. `prints` is a list as base/fingerprints.h has it. All are bound, and none gives NULL for a
 * truth. */
#pragma once
#include "bind/binder.h"
#include "catalog/erasures.h"

/* Whether the text of a value that is not nested is one of them. */
Expr *erased_equals(Arena *arena, Expr *value, const char *prints);
/* Whether any text in the value mentions one. */
Expr *erased_mentions(Arena *arena, Expr *value, const char *prints);
/* The value with stars for the mentions of distinctive ones. */
Expr *erased_redacted(Arena *arena, Expr *value, const char *prints);
/* The field of a column that the rest of the path leads to; NULL if there is none, or it is nested.
 */
Expr *erased_field(Binder *binder, Attribute *column, Names path);
/* `a OR b`, where either may be a null pointer. */
Expr *erased_either(Arena *arena, Expr *a, Expr *b);
/* Whether all of `keys`, which may be none, are NULL and `mentioned` holds. */
Expr *erased_unkeyed(Arena *arena, Exprs keys, Expr *mentioned);
/* All the keys' fingerprints as one list. */
const char *erased_prints(Arena *arena, ErasedKeys keys);

/* A flow's rows, as if its inputs had never had those with erased keys: each is left out where its
 * key first appears, before operators and expectations see it. `names` are the outputs' columns in
 * the table. */
Plan *erased_guard_flow(Binder *binder, Plan *rows, Names names, ErasedKeys keys);
/* A statement's rows, less those with keys that were erased from the table, which a notice tells.
 */
[[nodiscard]] Plan *erased_guard_write(Binder *binder, Plan *rows, const char *table, Names names,
                                       Error *err);
