/* pipeline/exposure.h: where a pipeline carries masked columns into columns without a mask. */
#pragma once
#include "pipeline/pipeline.h"

/* Both are table.column. */
typedef struct Exposure {
    const char *column, *masked;
    bool is_copy; /* all the way */
} Exposure;
typedef VEC(Exposure) Exposures;

/* For a pipeline that was checked with `traces`. */
[[nodiscard]] bool exposures_find(Arena *arena, const Pipeline *pipeline, Exposures *found,
                                  Error *err);
