/* pipeline/resolve.h: lets the binder see a pipeline's own tables and views. */
#pragma once
#include "pipeline/pipeline.h"

/* The flow as refresh/ takes it. */
Flow resolve_flow(Arena *arena, Pipeline *pipeline, const PipelineFlow *flow);

/* For binding outside any flow. It samples landing files. */
Binder *resolve_binder(Arena *arena, Pipeline *pipeline, Session *session);

/* Opens files as any query does, less what the pipeline has set aside. */
FileHook resolve_whole_files(Pipeline *pipeline);

/* Binds a view outside any flow, for its errors and its schema. */
[[nodiscard]] const Type *resolve_view_alone(Pipeline *pipeline, const Dataset *view, Error *err);

/* What `use` reads of a table that will have that schema, as a scan with no source. */
[[nodiscard]] Plan *resolve_unmade(Binder *binder, const Dataset *table, const Type *schema,
                                   const Plan *use, Error *err);

/* The table as it is stored, with version -1 if it is not. Stays valid until its flows run. */
[[nodiscard]] DeltaSnapshot *resolve_snapshot(Pipeline *pipeline, Dataset *table, Error *err);
/* The same for a query that is being bound, which in a continuous update gets the latest. */
[[nodiscard]] DeltaSnapshot *resolve_snapshot_for(Binder *binder, Pipeline *pipeline,
                                                  Dataset *table, Error *err);
