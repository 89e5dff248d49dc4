/* refresh/stream/report.h: a batch's sources and operators, as Spark's query progress has them. */
#pragma once
#include "refresh/batch.h"

/* For a batch that has been written, or found nothing to do: an object with `wasBatch`, `sources`,
 * `stateOperators` and `eventTime`, which lasts as long as the batch's arena. */
json_object *stream_report(const FlowBatch *batch);

/* As in 2026-01-31T09:30:00.000Z. */
const char *stream_time_text(Arena *arena, int64_t instant);
