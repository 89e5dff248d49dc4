/* refresh/mend/rejects.h: reads and changes the rejected rows that a flow has kept. */
#pragma once
#include "refresh/batch.h"

/* The side files that hold them. */
Names rejects_files(Arena *arena, const FlowState *state);

/* The row is valid during the call only. */
typedef bool RejectTest(void *data, const RejectedRow *row);

/* Counts the rows of the batch's last state for which the test holds. */
[[nodiscard]] bool rejects_count(const FlowBatch *batch, RejectTest *test, void *data,
                                 int64_t *count, Error *err);
/* Moves the others to `rejected`, which takes the place of batch->rejected_files. */
[[nodiscard]] bool rejects_drop(FlowBatch *batch, RejectTest *test, void *data,
                                RejectedRows *rejected, Error *err);
