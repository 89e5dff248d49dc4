/* job/pipeline_watch.h: what goes wrong in an update, as alarms: failures, input that has stopped
 * coming, and too many rejected rows. */
#pragma once
#include "pipeline/update.h"

typedef struct PipelineWatch PipelineWatch;

[[nodiscard]] PipelineWatch *pipeline_watch_start(Pipeline *pipeline, bool continuous, Error *err);
/* A listener that passes all on to `next`. */
UpdateListener pipeline_watch_listener(PipelineWatch *watch, UpdateListener next);
/* After the update, which failed as a whole if `failure` has a code. */
void pipeline_watch_finish(PipelineWatch *watch, const Error *failure);

/* For a pipeline that could not be loaded. `spec` is its file or folder. */
void pipeline_report_unloaded(const char *name, const char *spec, const Error *failure);
