/* refresh/retention.h: how long a flow keeps its rejected rows, and AUTO CDC its memory.
 * Each is a property of the table, or else a setting, and without either is for ever. */
#pragma once
#include "refresh/batch.h"

#define REJECTED_RETENTION "lochan.rejected_rows.retention"
#define CDC_RETENTION "lochan.auto_cdc.retention"

/* In microseconds, or -1 for none. */
[[nodiscard]] bool retention_read(const FlowBatch *batch, const char *name, int64_t *retention,
                                  Error *err);

/* Takes the rows whose time is up out of the files of the flow's last state. It needs no commit. */
[[nodiscard]] bool retention_expire_rejected(const FlowBatch *batch, Error *err);
