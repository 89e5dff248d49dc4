/* connect/udf/udf.h: a client's Python function, and one run of it in a worker. */
#pragma once
#include "bind/routine.h"
#include "connect/udf/worker.h"

#define UDF_EXCEPTION "PYTHON_EXCEPTION"

/* How the function is fed. */
typedef enum UdfShape {
    UDF_SCALAR,    /* a batch of arguments, for as many values */
    UDF_ITERATOR,  /* the same, but one run takes many batches */
    UDF_AGGREGATE, /* a batch of groups, for a value each */
    UDF_MAP,       /* batches, for any rows */
    UDF_GROUPS,    /* groups of one table or of two, for any rows */
    UDF_TABLE,     /* a class that gives any rows for each row of arguments */
} UdfShape;

typedef struct Udf {
    Routine routine;
    UdfShape shape;
    int eval_type; /* as pyspark numbers them; only the worker tells more from it than the shape */
    bool deterministic;
    const Type *result;
    Bytes code;
    const char *key; /* under which a worker keeps the function, once it has unpickled it */
    WorkerPool *pool;
    const char *owner;
} Udf;

static inline const Udf *udf_of(const Expr *call)
{
    return (const Udf *)call->function;
}

/* Makes a call of the function into a bound one of that type. Its arguments lose their names,
 * which go to value.text with commas between, so that expr_equal tells them apart. */
[[nodiscard]] bool udf_settle_call(Binder *binder, Expr *call, const Type *type, Error *err);

/* The members of a function's Routine. */
Resolver udf_resolve;
BatchKernel udf_kernel;
Plan *udf_bind_table(Binder *binder, const Routine *routine, const Plan *call, Error *err);
void udf_emit_apply(struct Emitter *out, const Plan *apply);

/* A thread's runs of one call, one after another. A run that is unfinished when the arena is freed
 * is ended by force. `partition` tells the threads apart. */
typedef struct UdfTask UdfTask;
UdfTask *udf_task_new(Arena *arena, const Expr *call, GTimeZone *zone, int partition,
                      const Duck *duck);
bool udf_task_is_running(const UdfTask *task);
/* Gives the frames of an input to the run that waits for one, or else to a new run. */
[[nodiscard]] bool udf_task_feed(UdfTask *task, const GString *input, Error *err);
/* Sets *rows to the next rows of the result, at most BATCH_ROWS with the columns of `schema`. Sets
 * it to NULL when the run has ended or waits for input. */
[[nodiscard]] bool udf_task_read(Arena *arena, UdfTask *task, const Type *schema, Batch **rows,
                                 Error *err);
/* Tells the run that waits that there is no more input. */
[[nodiscard]] bool udf_task_close_input(UdfTask *task, Error *err);

/* A digest of what the function does, which unlike its pickle is the same in every process, and
 * covers the project's modules that it uses. */
[[nodiscard]] const char *udf_fingerprint(Arena *arena, const Udf *udf, const Duck *duck,
                                          Error *err);
