/* refresh/flow.h: how one flow brings its table up to date.
 * A run binds the flow's query against what its inputs hold now, picks a strategy, and makes at
 * most one commit, with which its rows, progress, counts and rejected rows all become true. */
#pragma once
#include "bind/binder.h"
#include "plan/definition.h"
#include "refresh/cache.h"

#include <stdatomic.h>

typedef enum FlowKind {
    FLOW_MATERIALIZED_VIEW,
    FLOW_APPEND, /* into a streaming table */
    FLOW_ONCE,   /* a query that is appended once, and again after a full refresh */
    FLOW_CDC,
} FlowKind;

typedef enum Strategy {
    STRATEGY_SKIP,
    STRATEGY_APPEND,
    STRATEGY_REPLACE_BY_KEY,
    STRATEGY_FOLD,
    STRATEGY_RECOMPUTE,
    STRATEGY_CLOSE_WINDOWS, /* of any flow with stateful operators */
} Strategy;

/* "skip", "append", "replace by key", "fold", "recompute" or "close windows". */
const char *strategy_name(Strategy strategy);

/* What a view's keys are the keys of, which the event log tells apart. */
typedef enum Technique { TECHNIQUE_USUAL, TECHNIQUE_AGGREGATE, TECHNIQUE_WINDOW } Technique;

/* An input that is to be written before the flow runs. */
typedef struct PendingInput {
    const char *name, *shown_name;
    Strategy strategy;
} PendingInput;
typedef VEC(PendingInput) PendingInputs;

typedef struct Flow {
    const char *name; /* unique among the target's flows; its state is kept under it */
    FlowKind kind;
    const Plan *query; /* unbound */
    const char *text;  /* of the query */
    const CdcSpec *cdc;
    bool once; /* AUTO CDC ONCE */
    Span span;

    const char *target;           /* catalog.schema.table */
    const char *location;         /* the table's folder, which need not exist yet */
    const TableDefinition *table; /* with the expectations */
    Names other_flows;            /* of the same target; they must not run at the same time */

    /* For a flow into a sink, `target` is the sink's name, `location` a folder for this flow's
     * state alone, and `table` an empty definition. */
    const SinkDefinition *sink;
    OutputMode mode;
    bool is_query; /* of writeStream: its batches are numbered and reported as Spark's are */

    /* Starts afresh. A run also empties the table and forgets what its other flows have read, all
     * in its one commit: set it on each of a table's flows to check them, and on the first alone
     * to run them. */
    bool full_refresh;
    /* Infers the schema of landing files from all of them, not from a sample. A flow does so by
     * itself when its own query needs it; set it to check again if a flow downstream does. */
    bool infer_fully;
    PendingInputs pending; /* for a check */
    bool traces;           /* a check is to give the provenance */
    bool checking;         /* set by flow_check(), which contacts no server */

    /* A driver sets these. Without one, a batch takes all input. */
    FlowCache *cache;
    struct FollowedTables *followed;
    bool is_awaited; /* someone waits for all input, so a source must ask how much there is */
    bool unlimited;  /* one batch takes all input, whatever maxFilesPerTrigger and its kin say */

    const struct Remote *remote; /* the cluster that is to compute it, or NULL */
    /* See refresh/mend/mend.h. */
    const struct Asides *asides; /* what its pipeline has set aside, or NULL */
    const struct Flow *siblings; /* for AUTO CDC: one for each of `other_flows` */
    bool rereads;                /* it is bound only to be read, beside a run */
    bool replays;                /* it tries its rejected rows again */

    Session *session;
    TableHook tables; /* a table that does not exist yet is a plan_scan() without a source */
    TableFunctionHook table_functions;
} Flow;

typedef struct FlowCheck {
    const Type *schema; /* that the target will have */
    Strategy strategy;  /* as far as can be known before anything runs */
    const char *reason;
    const Plan *rows;                    /* bound; NULL if the query was not */
    const struct Provenance *provenance; /* of the target's columns, or NULL */
    Names caveats;                       /* of running it on a cluster, as sentences */
} FlowCheck;

/* Binds and plans the flow, and writes nothing. `schema` is what the check of the target's
 * previous flow gave, or NULL for its first. If the flow is rightly written but will fail on
 * its input, *err is set beside a check that has only the schema. */
[[nodiscard]] FlowCheck *flow_check(Arena *arena, const Flow *flow, const Type *schema, Error *err);

/* Any thread may read these while the flow runs. They fall back to zero if it starts over. */
typedef struct FlowProgress {
    _Atomic int64_t rows;                    /* that the query has given so far */
    _Atomic int64_t bytes_read, bytes_total; /* of landing files; zero for other inputs */
} FlowProgress;

typedef struct ExpectationCount {
    const char *dataset, *name;
    ViolationAction action;
    int64_t passed, failed;
} ExpectationCount;
typedef VEC(ExpectationCount) ExpectationCounts;

typedef struct FlowResult {
    bool committed;  /* else it was idle */
    int64_t version; /* of the table afterwards; for a sink, the id of the last batch */
    const Type *schema;
    Strategy strategy;
    Technique technique;
    bool replaces;   /* the flow may remove rows, as a view and AUTO CDC do */
    bool runs_again; /* at once: the batch left input behind, or moved the watermark */
    const char *reason;
    int64_t rows_read;      /* from its streams */
    int64_t rows_written;   /* added to the table */
    int64_t rows_upserted;  /* AUTO CDC only */
    int64_t rows_deleted;   /* by AUTO CDC, or from a view by key */
    int64_t rows_dropped;   /* by expectations, each row once */
    int64_t rows_rejected;  /* those, late rows, and records that could not be read */
    int64_t rows_withdrawn; /* since their input was set aside */
    int64_t rows_replayed;  /* taken from its rejected rows, and tried again */
    /* Of a flow with stateful operators: */
    int64_t rows_late;
    int64_t state_rows;  /* that they hold afterwards */
    int64_t watermark;   /* in microseconds; 0 until it has moved */
    const char *warning; /* about a jump of the watermark and the rows that it costs, or NULL */
    ExpectationCounts expectations;
    struct json_object *report; /* of a flow that `is_query`: see refresh/stream/report.h */
} FlowResult;

/* Brings the table up to date, and creates it if it has no commit yet. `progress` may be NULL.
 * Flows of different tables may run on different threads, each with its own arena. */
[[nodiscard]] FlowResult *flow_run(Arena *arena, const Flow *flow, FlowProgress *progress,
                                   Error *err);

/* The result of the flow's last commit, without its schema, as its state recorded it. Its
 * `committed` is false if the flow began none at or after `since`, in microseconds. A sink has no
 * `table`. */
[[nodiscard]] bool flow_last_result(Arena *arena, const Flow *flow,
                                    const struct DeltaSnapshot *table, int64_t since,
                                    FlowResult *result, Error *err);

/* For a TableHook that has bound the query of one of the pipeline's views with the flow's binder:
 * makes the view's text a part of the flow's definition, and applies its expectations, which count
 * toward that flow. Returns the plan to use. */
[[nodiscard]] Plan *flow_read_view(Binder *binder, const char *view, const char *text,
                                   Expectations expectations, Plan *rows, Error *err);

/* A bound plan of the rows that were kept out of the table, as rejected_scan() gives them. */
[[nodiscard]] Plan *flow_rejected_rows(Binder *binder, const struct DeltaSnapshot *table,
                                       Error *err);
