/* bind/clauses.h: how the parts of the binder call each other. Private to bind/. */
#pragma once
#include "bind/scope.h"

/* Like bind_query, but inside the binder's present scope and CTEs. */
[[nodiscard]] Plan *bind_plan(Binder *binder, const Plan *plan, Error *err);
/* The same rows under another table name and, if any are given, other column names. */
[[nodiscard]] Plan *bind_alias(Binder *binder, Plan *rows, Names qualifier, Names columns,
                               Span span, Error *err);

[[nodiscard]] Plan *bind_select(Binder *binder, const Plan *select, Exprs order, Error *err);
/* SELECT * FROM input ORDER BY order */
[[nodiscard]] Plan *bind_sorted(Binder *binder, Plan *input, Exprs order, Span span, Error *err);
[[nodiscard]] Plan *bind_join(Binder *binder, const Plan *join, Error *err);
[[nodiscard]] Plan *bind_table(Binder *binder, const Plan *written, Error *err);
[[nodiscard]] Plan *bind_table_function(Binder *binder, const Plan *call, Error *err);
[[nodiscard]] Plan *bind_pivot(Binder *binder, const Plan *pivot, Plan *input, Error *err);
[[nodiscard]] Plan *bind_unpivot(Binder *binder, const Plan *unpivot, Plan *input, Error *err);
/* The type of bound columns that become one. Unlike UNION, it does not mix strings with others. */
[[nodiscard]] const Type *unpivoted_type(Binder *binder, Exprs values, const char *code, Span span,
                                         Error *err);
[[nodiscard]] Plan *bind_step(Binder *binder, const Plan *step, Error *err);
[[nodiscard]] Plan *bind_with(Binder *binder, const Plan *with, Error *err);
/* Sets *found to the rows of the CTE of that name, if there is one. */
[[nodiscard]] bool bind_cte_reference(Binder *binder, const Plan *table, Plan **found, Error *err);

/* Moves the `keys` of a copy of a PLAN_TABLE to its options. */
[[nodiscard]] bool bind_computed_options(Binder *binder, Plan *table, Error *err);

/* Adds an option whose value is a constant, unless it is there already, which is an error. */
[[nodiscard]] bool bind_option(Binder *binder, Options *options, const char *key,
                               const Expr *written, Error *err);
/* The same for all arguments of a table function, which must be named as in `example`. */
[[nodiscard]] bool bind_named_options(Binder *binder, const Plan *call, const char *example,
                                      Options *options, Error *err);
/* Sets *found if the call is read_files or one of its kin. */
[[nodiscard]] bool bind_file_function(Binder *binder, const Plan *call, Plan **found, Error *err);
/* Sets *found if the name is format.`path`. */
[[nodiscard]] bool bind_path_table(Binder *binder, const Plan *table, Plan **found, Error *err);

/* Counts one more level in binder->depth, which the caller counts down again even on failure.
 * Refuses a query that is too deep or too large. */
[[nodiscard]] bool binder_descend(Binder *binder, Span span, Error *err);

/* The table's latest version, or the one that this binder has opened before. */
[[nodiscard]] struct DeltaSnapshot *bind_snapshot(Binder *binder, const char *location, Error *err);
/* A plan_scan with the hidden column `_metadata`. */
Plan *plan_file_scan(Arena *arena, const Type *schema, Scan *scan, Span span);

/* Returns a node that compares whole rows, unless they hold a map, which has no equality. */
[[nodiscard]] Plan *refuse_maps(Arena *arena, Plan *plan, Span span, Error *err);

/* One row without columns. */
Plan *plan_one_row(Arena *arena);

/* A column for each field that a bound generator gives, named `names` if there are any. */
[[nodiscard]] bool generator_columns(Binder *binder, const Expr *generator, Names names,
                                     Attributes *columns, Error *err);
Plan *plan_generate(Arena *arena, Plan *input, Expr *generator, Attributes columns);

/* What an expression may hold beside row-by-row calls. */
enum { ALLOW_AGGREGATES = 1 << 0, ALLOW_WINDOWS = 1 << 1, ALLOW_GENERATOR = 1 << 2 };

/* `clause` names the place in errors. An alias is passed over. */
[[nodiscard]] Expr *bind_in(Binder *binder, const Scope *scope, const Expr *expr,
                            const char *clause, unsigned allowed, Error *err);
/* The same, for a condition. */
[[nodiscard]] Expr *bind_predicate(Binder *binder, const Scope *scope, const Expr *expr,
                                   const char *clause, unsigned allowed, Error *err);
/* A constant expression as a literal of that type. */
[[nodiscard]] Expr *bind_literal(Binder *binder, const Expr *expr, TypeKind kind, const char *what,
                                 Error *err);

/* Whether the node is an aggregate over a group, not over a window. */
bool expr_is_aggregate(const Expr *expr);
bool expr_holds_aggregate(const Expr *expr);
/* For unbound nodes; the first is a test for expr_any(). */
bool expr_names_aggregate(const Expr *expr, void *session);
bool expr_names_generator(const Expr *expr);

/* What Spark calls the column for a SELECT item, given as it was written. */
const char *column_name(Arena *arena, const Expr *expr);
/* The whole of it in that notation. */
const char *column_text(Arena *arena, const Expr *expr);

/* The expressions that a SELECT block has yet to compute. Each stage puts a node on top of
 * `rows` and rewrites them to read its outputs. */
typedef struct Pending {
    Plan *rows;
    VEC(Expr **) exprs;
} Pending;

[[nodiscard]] bool stage_aggregate(Binder *binder, Pending *pending, Exprs keys, ExprLists sets,
                                   Error *err);
void stage_windows(Arena *arena, Pending *pending);

/* grouping(column) or grouping_id(columns), which stage_aggregate completes. */
Expr *grouping_call(Arena *arena, const Expr *call);
