/* pipeline/verify.h: checks a pipeline's tables against their definitions. */
#pragma once
#include "pipeline/pipeline.h"
#include "refresh/verify/verify.h"

/* Both are for a table of a pipeline that check_pipeline() has passed. */

[[nodiscard]] Verdict *verify_table(Arena *arena, Pipeline *pipeline, Dataset *table, Error *err);
/* Why the next run would change the table, or NULL. */
const char *verify_pending(const Dataset *table);
