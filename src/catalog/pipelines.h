/* catalog/pipelines.h: what the lakehouse keeps for a pipeline beside its published tables. */
#pragma once
#include "catalog/catalog.h"

/* A UUID that follows from the pipeline's name and spec path. */
char *catalog_pipeline_uuid(Arena *arena, PipelineId pipeline);
/* The path to give store_lock. */
char *catalog_pipeline_lock(Arena *arena, const Catalog *catalog, PipelineId pipeline);
/* The folder of a private table, which needs no entry; catalog_check_name the name first. */
char *catalog_private_location(Arena *arena, const Catalog *catalog, PipelineId pipeline,
                               const char *table);

/* The folder that has a folder for the state of each flow into the sink. */
char *catalog_sink_location(Arena *arena, const Catalog *catalog, PipelineId pipeline,
                            const char *sink);

typedef VEC(PipelineId) PipelineIds;

/* Puts the pipeline among those that catalog_list_pipelines gives. */
[[nodiscard]] bool catalog_remember_pipeline(Catalog *catalog, PipelineId pipeline, Error *err);
[[nodiscard]] bool catalog_list_pipelines(Arena *arena, Catalog *catalog, PipelineIds *pipelines,
                                          Error *err);

/* The pipeline that last logged an event about catalog.schema.table; its name is NULL for none. */
[[nodiscard]] bool catalog_pipeline_of_events(Arena *arena, Catalog *catalog, const char *table,
                                              PipelineId *pipeline, Error *err);

/* A row of the event log. Text that does not apply is NULL. */
typedef struct Event {
    int64_t sequence;  /* given by the log; rises */
    int64_t timestamp; /* microseconds since 1970 */
    const char *update_id, *flow_name, *dataset_name;
    int64_t batch_id; /* -1 for none */
    const char *level, *event_type, *message;
    const char *details, *error; /* JSON */
} Event;
typedef VEC(Event) Events;

/* Does not wait for the disk: the event log is a copy, never the record. */
[[nodiscard]] bool catalog_append_events(Catalog *catalog, PipelineId pipeline, Events events,
                                         Error *err);
/* Deletes the events from before a time in microseconds, unless there is no later one. */
[[nodiscard]] bool catalog_trim_events(Catalog *catalog, PipelineId pipeline, int64_t before,
                                       Error *err);

/* All zeros finds every event, oldest first. */
typedef struct EventSearch {
    int64_t after, before; /* sequences */
    const char *update_id;
    bool only_problems, newest_first;
    int limit;
    const char *event_type;
} EventSearch;

[[nodiscard]] bool catalog_search_events(Arena *arena, Catalog *catalog, PipelineId pipeline,
                                         EventSearch search, Events *events, Error *err);
