/* pipeline/resolve.h: lets the binder see a pipeline's own tables and views. */
#pragma once
#include "pipeline/pipeline.h"

/* The flow as refresh/ takes it. */
Flow resolve_flow(Arena *arena, Pipeline *pipeline, const PipelineFlow *flow);

/* Binds a view that no flow reads, for its errors. */
[[nodiscard]] bool resolve_view_alone(Pipeline *pipeline, const Dataset *view, Error *err);

/* The table as it is stored, with version -1 if it is not. Stays valid until its flows run. */
[[nodiscard]] DeltaSnapshot *resolve_snapshot(Pipeline *pipeline, Dataset *table, Error *err);
