/* refresh/view/view.h: how a materialized view, or a streaming aggregate, catches up: it is skipped
 * if nothing that its rows depend on has changed, else changed by as little as can be, else
 * recomputed. */
#pragma once
#include "refresh/batch.h"

/* For a batch that `recomputes`: sets the result's strategy and reason. */
[[nodiscard]] bool view_choose(FlowBatch *batch, Error *err);
/* Unless the strategy is recompute, a write that fails may succeed in a new attempt that has
 * `gave_up` set. */
[[nodiscard]] bool view_write(FlowBatch *batch, TableWrite *write, Error *err);

/* Why the query may give other rows at any time, or NULL. */
const char *view_why_volatile(const FlowBatch *batch);
