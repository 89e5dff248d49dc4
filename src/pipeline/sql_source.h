/* pipeline/sql_source.h: the datasets and flows that a SQL file defines. */
#pragma once
#include "pipeline/pipeline.h"

/* Adds the file's datasets to the pipeline, and its flows to *flows. A flow's target may be in a
 * later file, so graph_build() joins the two. */
[[nodiscard]] bool sql_source_read(Pipeline *pipeline, const char *path, PipelineFlows *flows,
                                   Error *err);
