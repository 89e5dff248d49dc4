/* bind/scope.h: the columns that an expression can see.
 * Scopes chain outward, through lambdas and subqueries; the nearest match wins. */
#pragma once
#include "bind/binder.h"
#include "bind/column_index.h"

/* An item of a SELECT list, which later items and clauses may name. */
typedef struct SelectItem {
    const char *name;
    Expr *expr; /* bound */
} SelectItem;
typedef VEC(SelectItem) SelectItems;

typedef struct Scope {
    const Plan *input; /* its outputs and hidden columns; may be NULL */
    const struct Scope *outer;
    const Plan *select;     /* the block that defines named windows */
    Attribute *time_window; /* what window(...) stands for */
    SelectItems items;
    const char *function; /* whose parameters the items are; it may stand before their names */
    /* Whether an item beats a column of its name, as in ORDER BY, unless that is one of `keys`. */
    bool items_first;
    Exprs keys;
    bool is_join_condition;
    const ColumnIndex *index; /* of the input's outputs, or NULL */
} Scope;

/* Of the input's columns, within `outer`, for binding so many expressions. */
Scope scope_over(Arena *arena, const Plan *input, const Scope *outer, int exprs);

/* Sets *found to what an EXPR_NAME means, or to NULL if nothing has that name. */
[[nodiscard]] bool scope_find(Binder *binder, const Scope *scope, const Expr *name, Expr **found,
                              Error *err);
/* The column of the plan that a name starts with; NULL if there is none, or more than one. A name
 * that was taken from a DataFrame means only that DataFrame's own column. */
Attribute *scope_column_in(Binder *binder, const Plan *plan, const Expr *name);
/* Fails with UNRESOLVED_COLUMN and the nearest name. */
void *scope_fail_unresolved(Arena *arena, const Scope *scope, const Expr *name, Error *err);

/* Appends the columns or struct fields that an EXPR_STAR stands for. */
[[nodiscard]] bool scope_expand_star(Binder *binder, const Scope *scope, const Expr *star,
                                     SelectItems *items, Error *err);
