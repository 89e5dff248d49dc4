/* refresh/stream/shape.h: whether a streaming query can be computed one batch at a time. */
#pragma once
#include "refresh/flow.h"

typedef enum StreamShape {
    SHAPE_BATCH,     /* it reads no stream */
    SHAPE_APPEND,    /* a batch needs only what is new, and the state of its stateful operators */
    SHAPE_AGGREGATE, /* it aggregates a stream without a watermark into a table, like a view */
} StreamShape;

/* Of the flow's bound query. Refuses, by name, a shape that cannot be computed batch by batch. */
[[nodiscard]] bool shape_of(const Flow *flow, const Plan *plan, StreamShape *shape, Error *err);

/* Whether some stream reaches the plan's rows without passing through an aggregate. */
bool shape_streams_unaggregated(const Plan *plan);
/* A test for plan_any(). */
bool shape_aggregates_stream(const Plan *plan, void *data);
