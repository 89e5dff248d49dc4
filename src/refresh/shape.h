/* refresh/shape.h: whether a streaming query can be computed one batch at a time. */
#pragma once
#include "plan/plan.h"

typedef enum StreamShape {
    SHAPE_BATCH,     /* it reads no stream */
    SHAPE_APPEND,    /* each batch's rows can be added to those before */
    SHAPE_AGGREGATE, /* it aggregates a stream, so every batch needs all of that stream */
} StreamShape;

/* Of a bound plan. Refuses, by name, a shape that needs state kept between batches. */
[[nodiscard]] bool shape_of(const Plan *plan, StreamShape *shape, Error *err);
