/* refresh/rows.h: the small queries over bound plans that the strategies build theirs from.
 * Those that take an Error fail if a plan is NULL, and leave the error as it is, so they nest. */
#pragma once
#include "bind/binder.h"

/* The outputs, and then the hidden columns. */
Attributes rows_all_columns(Arena *arena, const Plan *rows);

/* The outputs of those names, in that order. */
Plan *rows_named(Arena *arena, Plan *rows, Names names);
/* The first outputs as the given attributes, and then the rest of them. */
Plan *rows_relabel(Arena *arena, Plan *rows, Attributes as);
/* The bound expressions as new attributes. */
Plan *rows_values(Arena *arena, Plan *rows, Exprs exprs);
/* One more output, which numbers the rows of each partition from 1. */
Plan *rows_number(Arena *arena, Plan *rows, Exprs partition, Exprs order);
/* UNION ALL with the first's attributes. Either may be NULL, for no rows. */
Plan *rows_union(Arena *arena, Plan *first, Plan *second);
/* UNION ALL of any number. NULL if there are none. */
Plan *rows_union_all(Arena *arena, Plans parts);

/* The plan with other nodes where `replace` gives one, below which it does not look. */
typedef Plan *NodeRewrite(Plan *node, void *data);
Plan *rows_rewrite(Arena *arena, Plan *plan, NodeRewrite *replace, void *data);

/* The column in a form that can be compared, which a map cannot. */
Expr *rows_comparable(Arena *arena, Attribute *column);
/* Whether each bound expression equals its counterpart, as by <=>, though it be a map. */
[[nodiscard]] Expr *rows_equal(Binder *binder, Exprs left, Exprs right, Error *err);
/* The same for the two plans' columns of those names. */
[[nodiscard]] Expr *rows_agree(Binder *binder, const Plan *left, const Plan *right, Names names,
                               Error *err);
/* The rows of `left` that do (JOIN_SEMI) or do not (JOIN_ANTI) so agree with one of `right`. */
[[nodiscard]] Plan *rows_match(Binder *binder, JoinKind join, Plan *left, Plan *right, Names names,
                               Error *err);

/* These take unbound expressions. */

[[nodiscard]] Plan *rows_where(Binder *binder, Plan *rows, Expr *condition, Error *err);
[[nodiscard]] Plan *rows_select(Binder *binder, Plan *rows, Exprs exprs, Error *err);
/* SELECT keys, more GROUP BY keys HAVING having, which may be NULL. */
[[nodiscard]] Plan *rows_group(Binder *binder, Plan *rows, Names keys, Exprs more, Expr *having,
                               Error *err);

/* These run the plan. */

/* The rows for which the unbound condition holds, or all if that is NULL. -1 on error. */
[[nodiscard]] int64_t rows_count(Binder *binder, Plan *rows, Expr *condition, Error *err);
/* A scan of the result, which can be read many times. `count` may be NULL. */
[[nodiscard]] Plan *rows_hold(Binder *binder, Plan *rows, int64_t *count, Error *err);
/* The same as a stand-in for the plan: it has the hidden columns too. */
[[nodiscard]] Plan *rows_hold_whole(Binder *binder, Plan *rows, bool streaming, Error *err);
