/* refresh/stream/operator.h: what a stateful operator is, and what it can rely on.
 * An operator is one file that defines an OperatorKind, which is listed in
 * refresh/stream/stateful.c. It stands for one node of a bound plan (see
 * refresh/stream/operator_nodes.h). Times are in microseconds. */
#pragma once
#include "refresh/flow.h"
#include "refresh/state/archive.h"
#include "refresh/state/store.h"

typedef struct Operator Operator;

enum { OPERATOR_ARCHIVES = 2 }; /* one for each input */

/* In each batch the steps run in the order in which they stand here. */
typedef struct OperatorKind {
    const char *name; /* as in "an aggregate" */
    /* Whether a node over a stream is one of these. */
    bool (*matches)(const Plan *node);
    /* Checks the node and sets `layout` and `self`. It runs nothing, and has no state yet. */
    bool (*prepare)(Operator *op, Error *err);
    /* Runs each of `inputs` exactly once, to its end. They stand for the node's inputs and have the
     * same columns. `evict_until` is not known yet, since these very rows may move it. */
    bool (*absorb)(Operator *op, Plans inputs, Error *err);
    /* A plan with the node's columns, of what the batch emits. It may be run any number of times.
     */
    Plan *(*emit)(Operator *op, Error *err);
    /* Brings `state` up to date, once the emitted rows are no longer needed. NULL if an earlier
     * step has done so. */
    bool (*settle)(Operator *op, Error *err);
    /* The watermark of the emitted rows, given that of the input. NULL if they are equal. */
    int64_t (*output_watermark)(const Operator *op, int64_t watermark);
} OperatorKind;

struct Operator {
    const OperatorKind *kind;
    const Plan *node;
    Binder *binder;
    OutputMode mode;
    int64_t batch_number; /* rises from batch to batch */
    /* Conditions on the node's columns, each guarded by those before it. Rows that fail one are
     * filtered out further up, so `emit` may leave them out. */
    Exprs filters;
    Attributes read; /* those of the node's outputs and hidden columns that are read above it */
    /* Set by `prepare`: */
    const char *layout; /* all that the saved bytes depend on; if it changes, they no longer fit */
    void *self;
    const char *needs_every_row; /* what keeps it from running on a cluster, or NULL */
    /* For an erasure to tell whose an item is: what its key starts with, or for a join each side's
     * rows. An archive has the same columns. */
    Attributes stored[OPERATOR_ARCHIVES];
    /* From `absorb` on: */
    StateStore *state;
    Archive archives[OPERATOR_ARCHIVES];
    int64_t late_until;  /* the last batch's `evict_until`: rows up to this time are late */
    int64_t evict_until; /* from `emit` on. Both are NO_WATERMARK if its input has none */
    struct Watermarks *watermarks;
};

#define NO_WATERMARK INT64_MIN
#define OUTPUT_MODE_ERROR "STREAMING_OUTPUT_MODE.UNSUPPORTED_OPERATION"

/* The input less its rows whose `time`, a timestamp, is at most `until`. They go to the flow's
 * rejected rows. Hidden columns stay. */
Plan *operator_drop_late(Operator *op, Plan *input, Expr *time, int64_t until);

extern const OperatorKind aggregate_operator, session_operator, dedup_operator, join_operator,
    limit_operator;
