/* exec/emit.h: writes a bound plan as DuckDB SQL.
 * Every attribute is the column c<id>, so nothing needs qualifying and no user's name reaches
 * DuckDB. Values have the types that duck_type_sql gives. */
#pragma once
#include "bind/session.h"
#include "duck/duck.h"

typedef struct Emitter {
    Arena *arena; /* lives until the query has run */
    Session *session;
    GString *sql;
    Error *err; /* set by the first failure; writing goes on, and the caller checks at the end */
    GHashTable *kernels; /* from a call to its KernelSite; NULL before the first */
    struct KafkaSources *kafka_sources;
    bool drains;          /* the rows go to observers or are kept, in any order */
    int filters_above;    /* filters, joins and subqueries round the node that is being written */
    int subqueries_above; /* scalar and EXISTS ones */
    int dependents_above; /* subqueries of any kind, and lateral sides of joins */
    int limits_above;     /* LIMITs and OFFSETs */
    bool ends_early;      /* it only reads, and a LIMIT may end it long before its scan */
    struct DirectRead *direct; /* takes the plan's one BatchSource in place of DuckDB; or NULL */
} Emitter;

void emit(Emitter *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void emit_attribute(Emitter *out, const Attribute *attribute);
/* A pointer that a callback will get back, as a BIGINT. */
void emit_handle(Emitter *out, const void *handle);

/* Safe to use as an operand. Also writes an EXPR_SORT. */
void emit_expr(Emitter *out, const Expr *expr);
void emit_exprs(Emitter *out, Exprs exprs); /* with commas between */

/* A SELECT with a column for each output, and maybe others. */
void emit_plan(Emitter *out, const Plan *plan);

/* The same for a plan that may read the columns of an outer query. */
void emit_dependent(Emitter *out, const Plan *plan);

/* ` FROM (plan)`. */
void emit_from(Emitter *out, const Plan *plan);
/* This function of one value gives it back at no cost. DuckDB's planner does not know that, so it
 * assumes nothing about the result, and moves no filter on it into a scan. */
#define OPAQUE "greatest"

/* A SELECT of just the outputs, under the given names. */
void emit_outputs(Emitter *out, const Plan *plan, Attributes names);

/* A SELECT of these columns, and no rows. It leaves out any that are NULL. */
void emit_no_rows(Emitter *out, Attributes columns);

/* emit_plan for a PLAN_SCAN, with columns for its metadata and arrival too. */
void emit_delta_scan(Emitter *out, const Plan *plan);
void emit_file_scan(Emitter *out, const Plan *plan);

/* Produces batches for a scan. DuckDB calls it on several threads. */
typedef struct BatchSource {
    const Type *schema;
    int64_t estimated_rows;
    int max_threads;
    /* Once per scan of the source. `wanted[i]` says whether field i is used. Returns the state
     * that `next` gets. Anything it allocates goes in `arena`. */
    void *(*start)(void *data, Arena *arena, const bool *wanted);
    /* Sets *batch to up to BATCH_ROWS rows with a column per field (unwanted ones may be empty),
     * or to NULL when this thread has no more. The batch must stay valid until the thread's next
     * call. `*local` starts as NULL; it and `arena` belong to the thread. */
    bool (*next)(void *state, Arena *arena, void **local, const Batch **batch, Error *err);
    void *data;
} BatchSource;

/* A SELECT of the source's rows, with its fields named as `columns`. */
void emit_batch_source(Emitter *out, const BatchSource *source, Attributes columns);
