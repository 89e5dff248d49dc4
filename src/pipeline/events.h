/* pipeline/events.h: writes an update's events, in the shapes of Databricks' event log.
 * The log is a copy of what the commits hold, so failing to write it is only a notice. */
#pragma once
#include "pipeline/pipeline.h"

typedef struct EventLog {
    const Pipeline *pipeline;
    const char *update_id;
} EventLog;

EventLog events_open(const Pipeline *pipeline);

/* `state` is Databricks' word, such as RUNNING. `failure` may be NULL. Any thread may call it. */
void events_update_progress(const EventLog *log, const char *state, const Error *failure);
/* Something that differs because the flow was to run on a cluster. */
void events_engine_caveat(const EventLog *log, const PipelineFlow *flow, const char *caveat);
/* Of every flow. */
void events_flow_definitions(const EventLog *log);
/* The flow's status, and for one that has finished its strategy, counts or error. */
void events_flow_progress(const EventLog *log, const PipelineFlow *flow);
/* For a continuous update: the counts of some batches of a flow that goes on, and its end. */
void events_flow_activity(const EventLog *log, const PipelineFlow *flow, const FlowResult *batches);
void events_flow_stopped(const EventLog *log, const PipelineFlow *flow);
/* Writes the event of each flow's last commit, if a fault kept it from the log. */
void events_recover(Pipeline *pipeline);
