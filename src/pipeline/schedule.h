/* pipeline/schedule.h: takes datasets in turn, and independent ones side by side, so that one
 * flow's waits for the disk and its work on one thread leave no core idle. */
#pragma once
#include "pipeline/pipeline.h"

/* Calls `visit` for each dataset once it has returned for all that the dataset reads. It is called
 * on several threads, with pipeline->lock held; it should let go of that for its long work. */
void schedule_datasets(Pipeline *pipeline, void (*visit)(void *data, Dataset *dataset), void *data);
