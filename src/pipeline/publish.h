/* pipeline/publish.h: a pipeline's datasets in the catalog: who owns them, and their rows. */
#pragma once
#include "pipeline/pipeline.h"

/* Finds each dataset's entry and location, and refuses a name that is not the pipeline's to
 * write. Changes nothing. */
[[nodiscard]] bool publish_check(Pipeline *pipeline, Error *err);
/* The same for one dataset. */
[[nodiscard]] bool publish_locate(const Pipeline *pipeline, Dataset *dataset, Error *err);
/* Only sets the location that the table's definition gives it. */
[[nodiscard]] bool publish_place(const Pipeline *pipeline, Dataset *table, Error *err);

/* Before a table's flow runs: if the table is new, makes its schema and holds its name until the
 * arena is freed. */
[[nodiscard]] bool publish_prepare(Arena *arena, Pipeline *pipeline, const Dataset *table,
                                   Error *err);
/* Once a table has a commit, or a view's inputs exist: brings its catalog row up to date. */
[[nodiscard]] bool publish_dataset(Pipeline *pipeline, Dataset *dataset, Error *err);
/* The same if it is a view whose inputs are published. */
[[nodiscard]] bool publish_view(Pipeline *pipeline, Dataset *dataset, Error *err);
/* Makes the view of the event log, if the spec names one. */
[[nodiscard]] bool publish_event_log(Pipeline *pipeline, Error *err);
