/* refresh/sink/sink.h: the batches of a flow whose target is a sink.
 * Such a flow keeps its state in a journal, and its batch's `target` is an empty stand-in for a
 * table in the journal's folder, which holds its side files. Its version is the last batch's id. */
#pragma once
#include "refresh/batch.h"

/* Sets start->target, previous, inputs and sink. If a batch was begun and not finished, the inputs
 * are made to repeat it. */
[[nodiscard]] bool sink_open(Arena *arena, FlowBatch *start, Error *err);
/* Before binding: a batch that is repeated has the time that it had. */
void sink_set_clock(const FlowBatch *batch);
/* Once batch->rows is bound: refuses rows and options that the sink cannot take. */
[[nodiscard]] bool sink_check(FlowBatch *batch, Error *err);
/* Hands batch->rows to the sink, and counts them in the result. */
[[nodiscard]] bool sink_write(FlowBatch *batch, Error *err);
/* Takes the place of state_save() and the commit. */
[[nodiscard]] bool sink_finish(FlowBatch *batch, TableWrite *write, Error *err);

/* The application of a txn in the commit that creates a table for the flow with that journal id.
 * Its columns may be a guess, so until the table has another commit, the flow may replace them. */
#define SINK_CREATOR_FORMAT "%s:create"

/* The state that a flow into a sink has in that folder. */
[[nodiscard]] FlowState *sink_state(Arena *arena, const char *folder, Error *err);
