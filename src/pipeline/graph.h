/* pipeline/graph.h: joins datasets and flows into a graph, and refuses one that cannot run. */
#pragma once
#include "pipeline/pipeline.h"

/* Once all is defined: gives each flow its target and its name, or adds a fault. Then takes out the
 * datasets that are `left_out`. */
void graph_attach(Pipeline *pipeline);

/* For a table that takes its kind from its query, which has turned out to read no stream. */
[[nodiscard]] bool graph_make_materialized(PipelineFlow *flow, Error *err);

/* Once all queries have their plans: finds their inputs, and puts the datasets in run order. */
[[nodiscard]] bool graph_build(Pipeline *pipeline, Error *err);

/* Those tables, and the tables and sinks that depend on them however far down, in run order. */
Datasets graph_with_downstream(const Pipeline *pipeline, Datasets tables);
