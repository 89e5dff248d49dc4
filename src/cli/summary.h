/* cli/summary.h: what an update did, in words and figures. */
#pragma once
#include "pipeline/pipeline.h"

/* The rows that a flow wrote, or for AUTO CDC those that it upserted or deleted. */
int64_t summary_rows(const PipelineFlow *flow);
/* "updated", "up to date", "skipped, as orders failed" and so on. */
const char *summary_status(Arena *arena, const PipelineFlow *flow);

/* "warn", "drop" or "fail". */
const char *summary_action(ViolationAction action);

/* On stdout: each flow's rows and time, each expectation's pass rate, and a closing line. */
void summary_print(Arena *arena, const Pipeline *pipeline, double seconds);
