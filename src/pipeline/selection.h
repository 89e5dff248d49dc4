/* pipeline/selection.h: which tables an update refreshes, and which it rebuilds. */
#pragma once
#include "pipeline/pipeline.h"

/* Sets `excluded` and `full_refresh` on the datasets. All zeros refreshes every table. */
[[nodiscard]] bool selection_apply(Pipeline *pipeline, const Selection *selection, Error *err);

/* The table that the user names so. */
[[nodiscard]] Dataset *selection_find_table(const Pipeline *pipeline, const char *written,
                                            Error *err);
