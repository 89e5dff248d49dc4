/* refresh/append.h: the append strategy: a batch is whatever the flow's streams gained since its
 * last commit. AUTO CDC and stateful queries read their input in the same way. */
#pragma once
#include "refresh/batch.h"

/* Narrows the streams, and sets the result's strategy and reason. */
[[nodiscard]] bool append_choose(FlowBatch *batch, Error *err);
