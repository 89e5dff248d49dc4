/* refresh/placement.h: whether a flow that was given a cluster is computed there. */
#pragma once
#include "refresh/batch.h"

/* For a batch whose strategy is chosen. Hands the cluster to the flow's own session, or refuses, or
 * leaves the flow here. What the user should know of that goes into batch->caveats. */
[[nodiscard]] bool placement_choose(FlowBatch *batch, Error *err);
