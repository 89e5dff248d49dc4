/* refresh/batch.h: one attempt at a flow's next commit, as the strategies share it. */
#pragma once
#include "refresh/expectations.h"
#include "refresh/input/inputs.h"
#include "write/state.h"

typedef struct FlowBatch {
    Arena *arena;
    const Flow *flow;
    DeltaSnapshot *target;
    const Type *schema_so_far; /* of the target; NULL if it is new or starts afresh */
    FlowState *previous;       /* without content if the flow starts afresh */
    Inputs *inputs;
    const char *gave_up; /* why an earlier attempt found that a view must be recomputed */

    /* From binding: */
    Binder *binder;
    Quality *quality;
    const struct Fingerprints *erased; /* of the keys that the target must not get, or NULL */
    bool recomputes;         /* the table is to hold just what the query gives over all input */
    Plan *rows;              /* with the expectations; for AUTO CDC, the events */
    const Plan *defined;     /* the same, before any strategy has rewritten it */
    DeltaMetadata *metadata; /* that the target is to have */
    struct CdcBatch *cdc;
    struct ViewRefresh *view;
    struct Stateful *stateful; /* NULL unless the query has stateful operators */
    struct SinkBatch *sink;    /* NULL unless the flow writes to a sink */
    struct OriginNotes *notes; /* NULL unless its rows are numbered */
    struct Replay *replay;     /* NULL unless it reads rejected rows again */
    bool edited;               /* since its last commit, whose rows stay */
    Scans scans;               /* of a flow that reads its streams batch by batch */
    Names caveats;             /* see refresh/placement.h */
    bool only_starts; /* a query's first batch has no input, so it only saves where it starts */

    json_object *state;               /* the next one, filled in along the way */
    Names rejected_files, side_files; /* that the next state keeps; the latter hold no rejects */
    FlowResult *result;
} FlowBatch;

/* The name under which a table's AUTO CDC flows share their memory of events, as a state. */
#define CDC_MEMORY "_auto_cdc"

/* In a state's content: rows have since been erased that may have counted in the table's. */
#define ERASED_MEMBER "erased"
#define ERASED_REASON "rows were erased from its input"

static inline bool flow_runs_once(const Flow *flow)
{
    return flow->kind == FLOW_ONCE || flow->once;
}

/* A copy to be run here, whatever a driver is doing with the flow itself. */
Flow *flow_apart(Arena *arena, const Flow *flow);

/* A batch that is bound and no more, for reading only. */
[[nodiscard]] FlowBatch *flow_bind(Arena *arena, const Flow *flow, Error *err);
/* The same from the state `previous`, and not the flow's own, up to `replayed` (see inputs_replay).
 * `schema` is as for flow_check(). Each may be NULL. */
[[nodiscard]] FlowBatch *flow_bind_at(Arena *arena, const Flow *flow, const Type *schema,
                                      json_object *previous, json_object *replayed, Error *err);

static inline bool batch_choose(FlowBatch *batch, Strategy strategy, const char *reason)
{
    batch->result->strategy = strategy;
    batch->result->reason = reason;
    return true;
}

/* Notes what the flow's rows mean: its query, views, expectations, columns and settings. Returns
 * whether that differs from its last commit. */
bool batch_note_definition(FlowBatch *batch);

/* Refuses a flow that would mix its rows with those of a flow that writes in another way. */
[[nodiscard]] bool batch_note_mode(FlowBatch *batch, Error *err);

/* For a flow that replaces all of its table's rows. */
[[nodiscard]] bool batch_check_only_flow(const FlowBatch *batch, Error *err);

/* Whether the table is yet to be created, or to get batch->metadata. */
bool batch_redefines(const FlowBatch *batch);
/* Begins the write to its table, which does that too. */
[[nodiscard]] TableWrite *batch_begin_write(const FlowBatch *batch, Error *err);
RejectedRows *batch_begin_rejects(const FlowBatch *batch, TableWrite *write);

/* Notes the result, so that its counts become true with the commit. */
void batch_note_result(FlowBatch *batch);

/* Adds the advice of a full refresh of the flow's table to an error, and returns NULL. */
void *advise_full_refresh(Error *err, const Flow *flow);
