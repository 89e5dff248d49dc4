/* refresh/stream/stateful.h: streaming queries that remember something from one batch to the next.
 * Whatever the flow's target, a batch goes: stateful_plan() once its rows are bound, stateful_run()
 * once its streams are narrowed to what is new, then the write, stateful_save() and the commit.
 * To add an operator, see refresh/stream/operator.h. */
#pragma once
#include "refresh/batch.h"

/* A test for plan_any(), on a plan from operator_nodes(). */
bool stateful_is_operator(const Plan *node, void *unused);
/* The same for one whose rows are not just some of its input's, and whether a batch has one. */
bool stateful_merges_node(const Plan *node, void *unused);
bool stateful_merges_rows(const FlowBatch *batch);
/* Before stateful_plan(): the operators start empty, and with PACE_BACKLOG close just what the last
 * batch did. */
void stateful_forget(FlowBatch *batch);
/* The side files that hold the state of a flow's operators. */
Names stateful_files(Arena *arena, const FlowState *state);

/* Sets batch->stateful if batch->rows has stateful operators. Refuses what the flow's output mode
 * does not allow, and a query that does not fit the saved state. Call it for every flow that reads
 * its streams batch by batch, so that one whose operators were edited away is noticed too. */
[[nodiscard]] bool stateful_plan(FlowBatch *batch, Error *err);

/* After that: the operator that a cluster could not relieve of any row, or NULL. */
const char *stateful_needs_every_row(const FlowBatch *batch);

/* What comes after a batch, which decides when the watermark takes in the batch's events. */
typedef enum BatchPace {
    /* No more input is waiting. The batch includes the empty one that Spark would run next, so it
     * emits all that its own events make final. */
    PACE_CAUGHT_UP,
    /* The user's own limit, such as maxFilesPerTrigger, cut it short. As in Spark, its events move
     * the watermark of the next batch. */
    PACE_LIMITED,
    /* A flow upstream is part way through a backlog. The watermark waits for its end. */
    PACE_BACKLOG,
} BatchPace;

/* As the batch's inputs have it, once they are narrowed. */
BatchPace stateful_pace(const FlowBatch *batch);

/* Whether a batch is needed though no input is new, since the watermark has yet to take effect.
 * False without batch->stateful. */
bool stateful_is_due(const FlowBatch *batch);

/* Has stateful_run() apply that watermark, whatever the events say. */
void stateful_hold_watermark(const FlowBatch *batch, int64_t watermark);

/* Feeds the new input to the operators, and replaces batch->rows by what the batch emits in the
 * flow's output mode. The same input and pace on the same state give the same rows. Does nothing
 * without batch->stateful. */
[[nodiscard]] bool stateful_run(FlowBatch *batch, BatchPace pace, RejectedRows *rejected,
                                Error *err);

/* After batch->rows has run, and before state_save(): writes what changed in the operators' state,
 * and adds to batch->state, batch->side_files and batch->result. If there was no stateful_run(), it
 * carries the last state over. Does nothing without batch->stateful. */
[[nodiscard]] bool stateful_save(FlowBatch *batch, TableWrite *write, Error *err);
