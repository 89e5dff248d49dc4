/* refresh/cdc/retention.h: lets AUTO CDC forget. The horizon is the greatest sequence so far, but
 * no later than the clock, less the retention. Events before it are rejected, so the memory needs
 * no more of that time than the table shows. Private to AUTO CDC. */
#pragma once
#include "refresh/cdc/memory.h"

/* Makes batch->rows reject the events before the last batch's horizon. */
[[nodiscard]] bool cdc_retention_reject(FlowBatch *batch, RejectedRows *rejected, Error *err);
/* After those rows have been applied: moves the horizon, and forgets what is due. */
[[nodiscard]] bool cdc_retention_forget(FlowBatch *batch, TableWrite *write, Error *err);
