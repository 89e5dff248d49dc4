/* pipeline/cutover.h: adoption and backfills of a pipeline's tables. Both are audited.
 * The caller holds the pipeline's lock. */
#pragma once
#include "pipeline/pipeline.h"
#include "refresh/cutover/adopt.h"
#include "refresh/cutover/backfill.h"

/* The streaming table that the user names so. */
[[nodiscard]] Dataset *cutover_find(const Pipeline *pipeline, const char *written, Error *err);

/* `source` names the table, view or folder whose rows to copy; NULL if they are in place. */
[[nodiscard]] Adopted *cutover_adopt(Pipeline *pipeline, Dataset *table, const char *source,
                                     Adoption adoption, Error *err);

/* Checks the pipeline, and backfills the table alone. */
[[nodiscard]] Backfilled *cutover_backfill(Pipeline *pipeline, Dataset *table,
                                           const Backfill *request, Error *err);
/* The tables that depend on it, however far down, without sinks. */
Datasets cutover_downstream(const Pipeline *pipeline, Dataset *table);
