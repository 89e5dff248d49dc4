/* bind/binder.h: gives a plan's names their meaning and its expressions their Spark types.
 * Binding reads the catalog, table logs and samples of files, and writes nothing. */
#pragma once
#include "bind/session.h"

typedef struct Binder Binder;
struct FileRequest;

/* Looks up a PLAN_TABLE ahead of the catalog. Sets *found to a bound plan, or leaves it NULL. */
typedef struct TableHook {
    bool (*find)(void *data, Binder *binder, const Plan *table, Plan **found, Error *err);
    void *data;
} TableHook;

/* Opens landing files in place of the binder, which would infer a schema from all of them. */
typedef struct FileHook {
    struct FileSource *(*open)(void *data, Binder *binder, const struct FileRequest *request,
                               Error *err);
    void *data;
} FileHook;

/* Binds a table function that a higher layer owns, such as event_log. Same contract as above. */
typedef struct TableFunctionHook {
    bool (*find)(void *data, Binder *binder, const Plan *call, Plan **found, Error *err);
    void *data;
} TableFunctionHook;

typedef struct BoundFrame {
    int64_t frame;
    const Plan *rows;
} BoundFrame;

struct Binder {
    Arena *arena;
    Session *session; /* may be swapped while binding a view that has other settings */
    int64_t now;      /* current_timestamp(), in microseconds */
    bool allow_streams;
    TableHook tables;
    FileHook files;
    TableFunctionHook table_functions;
    /* The text of each catalog view that was expanded and the value of each parameter that was
     * read, since they are part of what a query means. */
    Names view_texts;
    /* Whether the clock went into a constant, such as a path, where no CALL_CLOCK shows it. */
    bool folded_clock;

    /* Private: where in the tree the binder is. */
    const struct Scope *scope;
    struct CteScope *ctes;
    int depth, view_depth, plan_nodes;
    VEC(struct DeltaSnapshot *) snapshots; /* so that a query sees one version of each table */
    VEC(BoundFrame) frames;                /* the DataFrames that have been bound */
};

Binder *binder_new(Arena *arena, Session *session);

/* The bound plan. Bound subtrees (those with outputs) are taken as they are, so a rewrite can
 * build an unbound SELECT over bound inputs. */
[[nodiscard]] Plan *bind_query(Binder *binder, const Plan *query, Error *err);

/* Binds a row-by-row expression over the outputs of `input`, or over none if it is NULL. */
[[nodiscard]] Expr *bind_expression(Binder *binder, const Plan *input, const Expr *expr,
                                    Error *err);

/* As bind_expression, for a BOOLEAN. A name that *input dropped in its last projections is
 * found below them, as Spark does for a filter; *input then gains it as a further output. */
[[nodiscard]] Expr *bind_condition(Binder *binder, Plan **input, const Expr *expr, Error *err);

/* For function resolvers: binds a lambda whose parameters have these types. It may declare
 * fewer parameters than there are types. The result's type is its body's. */
[[nodiscard]] Expr *bind_lambda(Binder *binder, const Expr *lambda, Types parameters, Error *err);

/* The literal that a bound expression of a type that is not nested comes to; `what` names it
 * in the error if it is not constant. */
[[nodiscard]] Expr *bind_constant(Binder *binder, Expr *expr, const char *what, Error *err);

/* The parts of the name that IDENTIFIER(expr) stands for. Empty on error. */
Names bind_identifier_name(Binder *binder, const Expr *expr, Error *err);

/* A scan of a Delta table for the PLAN_TABLE `table`, which gives the span, options and mode.
 * A change data feed is a projection over its scan. */
[[nodiscard]] Plan *bind_delta_scan(Binder *binder, const Plan *table, const char *name,
                                    struct DeltaSnapshot *snapshot, Error *err);
