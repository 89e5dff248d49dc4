/* pipeline/update.h: one update of a pipeline: lock, check, then run the flows.
 * A triggered update runs each until it has caught up; a continuous one, until it is stopped. */
#pragma once
#include "pipeline/selection.h"

typedef struct Update Update;

/* What a flow of a continuous update has committed since it was last reported. */
typedef struct FlowActivity {
    int64_t batches;
    double slowest; /* in seconds */
    FlowResult result;
} FlowActivity;

typedef struct UpdateListener {
    void (*flow_changed)(void *data, const PipelineFlow *flow); /* its status */
    void (*flow_advanced)(void *data, const PipelineFlow *flow, const FlowActivity *activity);
    void *data;
} UpdateListener;

/* Takes the lock of a pipeline until the arena is freed, for a command that changes it. */
[[nodiscard]] bool update_lock(Arena *arena, const Session *session, PipelineId id, Error *err);

/* Takes the pipeline's lock, which is held until its arena is freed. */
[[nodiscard]] Update *update_begin(Pipeline *pipeline, bool continuous, Error *err);

/* Fails if the check does, with no table written, or if the catalog cannot be written. Otherwise
 * each flow holds its own outcome. */
[[nodiscard]] bool update_run(Update *update, const Selection *selection, UpdateListener listener,
                              Error *err);
bool update_has_failed_flows(const Update *update);

/* Makes update_run() return soon, if the update is continuous. Any thread may call it. */
void update_stop(Update *update);

/* Logs that the process is about to end in mid-update. Any thread may call it. */
void update_note_cancelled(const Update *update);
