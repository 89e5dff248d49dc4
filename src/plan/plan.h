/* plan/plan.h: query plans, before and after binding.
 * As with expressions, binding returns a new tree. Every bound node has `outputs`. */
#pragma once
#include "plan/expr.h"

typedef struct Plan Plan;
struct Binder;
typedef VEC(Plan *) Plans;
typedef VEC(Exprs) ExprLists;

typedef enum PlanKind {
    /* Before and after binding: */
    PLAN_VALUES,    /* rows */
    PLAN_JOIN,      /* inputs[0] `join` inputs[1] ON condition; unbound also USING names, natural */
    PLAN_SET,       /* inputs (two or more for UNION) combined by `set`, with `distinct` or ALL */
    PLAN_SORT,      /* inputs[0] ORDER BY order. Directly on a SELECT, it sees that block's input */
    PLAN_LIMIT,     /* inputs[0] LIMIT limit OFFSET offset; either may be NULL */
    PLAN_GENERATE,  /* inputs[0] LATERAL VIEW [outer] exprs[0] name AS names */
    PLAN_WATERMARK, /* inputs[0] WATERMARK exprs[0] DELAY OF exprs[1] */
    PLAN_WITH,      /* the last input, where the others are PLAN_CTE */
    PLAN_CTE,       /* name (names) AS inputs[0]; `recursive`. Most are inlined by binding.
                     * Bound and recursive: inputs[1] is the step, and exprs the most levels and rows */
    /* Only before binding: */
    /* names, or IDENTIFIER(exprs[0]), with `streaming` and `options`. `keys` are EXPR_NAMED for the
     * options that binding computes: versionAsOf, timestampAsOf, starting and ending. */
    PLAN_TABLE,
    PLAN_TABLE_FUNCTION, /* name(exprs), with `streaming`. TABLE(t) is a subquery with a name */
    PLAN_ALIAS,          /* inputs[0] AS name (names) */
    PLAN_SELECT,         /* a SELECT block; no input if it has no FROM */
    PLAN_PIVOT,          /* inputs[0] PIVOT (exprs FOR keys IN (rows[0], each maybe an alias)) */
    PLAN_UNPIVOT,        /* inputs[0] UNPIVOT (names FOR name IN (exprs)); `outer` includes NULLs */
    PLAN_STEP,           /* a method of DataFrame: see plan/step.h */
    /* Only after binding: */
    PLAN_SCAN,      /* scan; files in which `condition` cannot hold may be skipped */
    PLAN_RANGE,     /* exprs: start, end, step, all literals */
    PLAN_PROJECT,   /* outputs[i] = exprs[i], which may hold window calls */
    PLAN_FILTER,    /* condition */
    PLAN_AGGREGATE, /* outputs: keys, then exprs; grouping_sets list some of the keys */
    PLAN_DISTINCT,
    PLAN_CTE_READ, /* the rows of `cte` */
    PLAN_OBSERVE,  /* shows exprs to `observer`, and passes on the rows that it keeps */
    /* What the routine that exprs[0] calls makes of the columns rows[0] of inputs[0], in `order`.
     * With a `condition` it takes a group of `keys` at a time, and a row for which that holds is
     * one of a second table, with the columns rows[1]. */
    PLAN_APPLY,
} PlanKind;

typedef enum JoinKind {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,
    JOIN_ANTI
} JoinKind;
typedef enum SetKind { SET_UNION, SET_INTERSECT, SET_EXCEPT } SetKind;
/* For how long dropDuplicates on a stream remembers a key. */
typedef enum Deduplication {
    DEDUPLICATE_NOT,
    DEDUPLICATE_ALWAYS,
    DEDUPLICATE_WITHIN
} Deduplication;

/* The schema of global temporary views. It is part of their names: "global_temp.orders". */
#define GLOBAL_VIEW_SCHEMA "global_temp"

/* Where a bound plan's rows come from. With no source set it has a schema and no rows, which
 * stands for a table that a dry run has not made. */
typedef struct Scan {
    const char *name; /* the table's full name, or the path */
    bool streaming;
    Options options; /* skipChangeCommits and so on */

    struct DeltaSnapshot *snapshot;
    const struct DeltaFiles *files; /* those of the snapshot to read; NULL for all */
    Names constants; /* outputs that are no columns of the table, but among partition values */
    struct FileSource *source;           /* landing files */
    struct KafkaSource *kafka;           /* messages */
    struct RateSource *rate;             /* counted rows */
    const Batch *rows;                   /* rows in memory */
    const int32_t *const *picks;         /* of those: see exec/row_scan.h */
    const struct KeptRows *kept;         /* from exec_materialize */
    const struct Provenance *provenance; /* of kept rows that a user's query gave, or NULL */
    bool leads; /* a join is to look up its rows in the other side, which keeps their order */
    struct Reading *reading; /* what running it tells the audit log (bind/access.h), or NULL */
    const Error *refusal;    /* only its schema may be known: running it fails with this */

    /* Columns beside the outputs, which cost nothing unless used: */
    Attribute *metadata;   /* `_metadata`; NULL for rows in memory */
    Attribute *arrival;    /* BIGINT from 0 up, larger for a row that arrived later; has gaps */
    Attribute *address;    /* of a Delta scan only: a row_address() */
    int64_t first_arrival; /* of a table or of files: what `arrival` counts from */
} Scan;

/* Whether its source hands out rows by their offsets, as Kafka does, and is no table or file. */
static inline bool scan_reads_offsets(const Scan *scan)
{
    return scan->kafka || scan->rate;
}

/* A row of the file that has that position among a scan's files. */
enum { ADDRESS_ROW_BITS = 40 };

static inline int64_t row_address(int file, int64_t row)
{
    return ((int64_t)file << ADDRESS_ROW_BITS) + row;
}

static inline int address_file(int64_t address)
{
    return address >> ADDRESS_ROW_BITS;
}

static inline int64_t address_row(int64_t address)
{
    return address & ((INT64_C(1) << ADDRESS_ROW_BITS) - 1);
}

/* Sees a plan's rows as they pass, on several threads at once and in no fixed order. This is
 * how rows are written, counted and checked. */
typedef struct Observer {
    /* `*local` starts as NULL and stays with the calling thread for one execution. `keep`
     * arrives all true. The batch is valid during the call only. */
    bool (*see)(void *data, void **local, const Batch *batch, bool *keep, Error *err);
    void *data;
    /* If not 0, the last expression is a condition, and this many before it are details. The rows
     * that meet it come in batches of their own, and only those have the details. */
    int details;
    /* The same effect on a cluster, without each row coming here: see exec/remote_observer.h. It
     * gets a PLAN_OBSERVE whose input can be run many times, and gives the rows that stay. */
    Plan *(*by_plans)(struct Binder *binder, const Plan *node, Error *err);
} Observer;

struct Plan {
    PlanKind kind;
    Span span;
    Plans inputs;
    Attributes outputs;
    Attributes hidden; /* passed on and found by name, but outside `*`: _metadata, USING keys */
    const char *name;
    Names names;

    Exprs exprs;             /* also the SELECT list */
    Expr *condition;         /* also WHERE */
    Exprs keys;              /* also GROUP BY */
    ExprLists grouping_sets; /* ROLLUP and CUBE are spelled out; `keys` has each key once */
    Exprs order;             /* EXPR_SORT */
    ExprLists rows;
    Expr *limit, *offset;
    Expr *having, *qualify;
    VEC(Window *) windows;

    JoinKind join; /* a cross join is an inner join without a condition */
    SetKind set;
    bool distinct, group_by_all, natural, lateral, outer, recursive, streaming;
    /* What is below it is not the user's to see: no name is looked for there, and if it is a
     * filter, nothing above it is computed of the rows that it drops. */
    bool is_barrier;
    Options options;

    const struct Step *step;
    int64_t frame; /* of an unbound node: which of a client's DataFrames it is, or 0 */
    /* Of the filter `row_number = 1` that dropDuplicates makes of a stream. Its input is the
     * projection whose last output is that number, partitioned by the keys. */
    Deduplication deduplication;

    const char *view; /* of a bound node: the full name of the stored view that it gives */
    Scan *scan;
    Attribute *arrival; /* of a projection: the input column that says when each row arrived */
    Plan *cte;
    const Observer *observer;
    const struct Routine *routine; /* of a table function or a PLAN_APPLY: see bind/routine.h */
};

Plan *plan_copy(Arena *arena, const Plan *plan); /* of the node, with lists of its own */
const Type *plan_schema(Arena *arena, const Plan *plan);
/* The output of that name, or NULL. */
Attribute *plan_output(const Plan *plan, const char *name);

/* An unbound call of a table function such as read_files, with the options as named arguments. */
Plan *plan_file_function(Arena *arena, const char *name, Names paths, Options options);

/* Builders of bound nodes, from bound parts. */

/* A node of one input, with that input's columns. */
Plan *plan_above(Arena *arena, PlanKind kind, Plan *input);
/* A new attribute per field of the schema; sets scan->arrival. */
Plan *plan_scan(Arena *arena, const Type *schema, Scan *scan);
Plan *plan_rows(Arena *arena, const Type *schema, const Batch *rows);
/* An expression that is just a column of the same name keeps its attribute. */
Plan *plan_project(Arena *arena, Plan *input, Exprs exprs, Names names);
/* The input's columns, the hidden ones too, and then one more output. */
Plan *plan_extend(Arena *arena, Plan *input, Expr *expr, const char *name);
Plan *plan_keep(Arena *arena, Plan *input, Attributes outputs);
/* The same outputs as new attributes. */
Plan *plan_rename(Arena *arena, Plan *input);
/* Makes the last output a hidden column. */
Plan *plan_hide_last(Arena *arena, Plan *plan);
Plan *plan_filter(Arena *arena, Plan *input, Expr *condition);
Plan *plan_join(Arena *arena, JoinKind join, Plan *left, Plan *right, Expr *condition);
/* UNION ALL by position, of inputs with equal types; named as the first. */
Plan *plan_union(Arena *arena, Plans inputs);
/* GROUP BY some columns of the input. plan_aggregate_output() adds the aggregates. */
Plan *plan_aggregate(Arena *arena, Plan *input, Attributes keys);
/* The column in which a node that is being built gives `call`, which it gains if need be. */
Expr *plan_aggregate_output(Arena *arena, Plan *node, Expr *call);
Plan *plan_observe(Arena *arena, Plan *input, Exprs exprs, const Observer *observer);

/* Whether `test` holds for some node, also in subqueries. A plain visit if it returns false. */
bool plan_any(const Plan *plan, bool (*test)(const Plan *, void *data), void *data);
/* expr_any over the expressions of this one node. */
bool plan_any_expr(const Plan *plan, bool (*test)(const Expr *, void *data), void *data);
/* Whether a call anywhere in the plan has one of the flags. */
bool plan_has(const Plan *plan, unsigned flags);
/* A test for plan_any(). */
bool plan_is_observer(const Plan *plan, void *unused);
bool plan_is_streaming(const Plan *plan);
typedef VEC(Scan *) Scans;
Scans plan_scans(Arena *arena, const Plan *plan);

/* The same rows with one more output, last: the Scan.arrival of the row that each came from.
 * NULL where rows have no one origin, as after an aggregate. A join follows its streaming side,
 * else its left. */
Plan *plan_with_arrival(Arena *arena, Plan *plan);
/* The rows sorted by that, or as they are if they have none. */
Plan *plan_in_order_of_arrival(Arena *arena, Plan *rows);
/* The other way: the rows less their last output, which becomes their arrival. */
Plan *plan_arriving_by_last(Arena *arena, Plan *plan);
/* As plan_with_arrival(), but as a hidden column of a new *plan. */
Attribute *plan_expose_arrival(Arena *arena, Plan **plan);
/* The scans that give its rows their arrival; none if they have no one origin. */
Scans plan_arrival_scans(Arena *arena, const Plan *plan);
/* Whether two of its rows can have the same arrival. */
bool plan_may_share_arrival(const Plan *plan);

/* The plan with a column from below its projections, filters, semi and anti joins, sorts and
 * observers as a hidden one, unless it has it already. NULL if the column is not there. */
Plan *plan_expose(Arena *arena, Plan *plan, Attribute *column);
/* The input of such a node; NULL for any other. */
Plan *plan_row_by_row_input(const Plan *plan);
/* Whether the plan has that column, hidden or not. */
bool plan_provides(const Plan *plan, const Attribute *attribute);
