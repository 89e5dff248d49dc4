/* pipeline/graph.h: joins datasets and flows into a graph, and refuses one that cannot run. */
#pragma once
#include "pipeline/pipeline.h"

/* Gives each flow its target, name and inputs, and puts the datasets in run order. */
[[nodiscard]] bool graph_build(Pipeline *pipeline, PipelineFlows flows, Error *err);
