/* refresh/erased.h: keeps the people who were erased from a flow's target out of it. */
#pragma once
#include "refresh/flow.h"

struct FlowBatch;

/* The bound query of the batch's flow, less their rows. Sets batch->erased. */
[[nodiscard]] Plan *batch_guard(struct FlowBatch *batch, Plan *rows, Error *err);

/* Refuses a flow that is not a view's, or that would change its table's definition if it ran. */
[[nodiscard]] bool flow_check_same_view(const Flow *flow, Error *err);
