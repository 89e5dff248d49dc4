/* pipeline/update.h: one update of a pipeline: lock, check, then each flow in turn.
 * A flow uses every core, so running one at a time costs little and keeps memory bounded. */
#pragma once
#include "pipeline/selection.h"

typedef struct Update Update;

/* Told of each change of a flow's status. */
typedef struct UpdateListener {
    void (*flow_changed)(void *data, const PipelineFlow *flow);
    void *data;
} UpdateListener;

/* Takes the pipeline's lock, which is held until its arena is freed. */
[[nodiscard]] Update *update_begin(Pipeline *pipeline, Error *err);

/* Fails if the check does, with no table written, or if the catalog cannot be written. Otherwise
 * each flow holds its own outcome. */
[[nodiscard]] bool update_run(Update *update, const Selection *selection, UpdateListener listener,
                              Error *err);
bool update_has_failed_flows(const Update *update);

/* Logs that the process is about to end in mid-update. Any thread may call it. */
void update_note_cancelled(const Update *update);
