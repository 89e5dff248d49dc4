/* refresh/cdc/cdc.h: what AUTO CDC offers beside its strategy, which batch.h declares. */
#pragma once
#include "refresh/batch.h"

/* After cdc_bind(): a bound plan of the rows that the target should hold, with the columns of
 * batch->metadata. It is the model over all that the table remembers, from any of its flows, and
 * leaves out the events that no run has read yet. */
[[nodiscard]] Plan *cdc_expected_rows(FlowBatch *batch, Error *err);
