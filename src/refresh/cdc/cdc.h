/* refresh/cdc/cdc.h: AUTO CDC, which applies change events to a table by key. */
#pragma once
#include "refresh/batch.h"

/* Sets the batch's rows, which are events, and its metadata from the bound source. */
[[nodiscard]] bool cdc_bind(FlowBatch *batch, Plan *source, Error *err);
/* Runs those rows, and changes the table and its memory. */
[[nodiscard]] bool cdc_write(FlowBatch *batch, TableWrite *write, RejectedRows *rejected,
                             Error *err);

/* After cdc_bind(): a bound plan of the rows that the target should hold, with the columns of
 * batch->metadata. It is the model over all that the table remembers, from any of its flows, and
 * leaves out the events that no run has read yet. */
[[nodiscard]] Plan *cdc_expected_rows(FlowBatch *batch, Error *err);
