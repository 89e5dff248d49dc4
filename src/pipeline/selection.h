/* pipeline/selection.h: which tables an update refreshes, and which it rebuilds. */
#pragma once
#include "pipeline/pipeline.h"

/* All zeros refreshes every table. */
typedef struct Selection {
    Names refresh, full_refresh; /* table names as SQL writes them */
    bool full_refresh_all;
} Selection;

/* Sets `excluded` and `full_refresh` on the datasets. */
[[nodiscard]] bool selection_apply(Pipeline *pipeline, const Selection *selection, Error *err);
