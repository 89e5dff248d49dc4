/* refresh/commit.h: the end of a batch: its rows, rejected rows and next state in one commit. */
#pragma once
#include "refresh/batch.h"

/* For a batch whose strategy is chosen. With nothing to change it commits nothing. If it fails and
 * sets batch->gave_up, a recompute may still succeed. */
[[nodiscard]] bool commit_batch(FlowBatch *batch, Error *err);
