/* refresh/sink/format.h: what each kind of sink does with a batch. Private to the sinks. */
#pragma once
#include "refresh/sink/sink.h"
#include "write/journal.h"

typedef struct SinkFormat {
    const char *name;
    bool (*check)(FlowBatch *batch, Error *err); /* as sink_check(); may be NULL */
    /* Runs batch->rows exactly once, and returns their number, or -1. It calls sink_begin() before
     * it has any effect. */
    int64_t (*write)(FlowBatch *batch, Error *err);
} SinkFormat;

extern const SinkFormat delta_sink, kafka_sink;

typedef struct SinkBatch {
    Journal *journal;
    json_object *replayed; /* the intent of the batch that is being repeated, or NULL */
} SinkBatch;

/* Makes the batch's inputs and time durable, so that a crash from here on repeats it. */
[[nodiscard]] bool sink_begin(FlowBatch *batch, Error *err);
