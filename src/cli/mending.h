/* cli/mending.h: the update with which `set-aside` and `replay` end. */
#pragma once
#include "pipeline/update.h"

/* Brings the tables, and those after them, up to date with what the pipeline has loaded. Prints
 * each flow's failure, and what has changed. */
[[nodiscard]] bool mending_run(Arena *arena, Pipeline *pipeline, Update *update, Datasets tables,
                               Error *err);
