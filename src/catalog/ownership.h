/* catalog/ownership.h: all that belongs to one pipeline, to hand on or to delete.
 * The caller holds the lock of each pipeline that it names. */
#pragma once
#include "catalog/pipelines.h"

typedef struct Belongings {
    CatalogEntries entries; /* tables and views */
    Names folders;          /* the names of private tables, and `sink.` before those of sinks */
} Belongings;

[[nodiscard]] bool ownership_list(Arena *arena, Catalog *catalog, PipelineId pipeline,
                                  Belongings *belongings, Error *err);

/* Before one table moves: has the other pipeline leave out what this one has set aside. */
[[nodiscard]] bool ownership_share_asides(Catalog *catalog, PipelineId from, PipelineId to,
                                          Error *err);

/* If the process dies on the way, the same call completes either of these. */

/* Gives it all, and the event log, to the other. */
[[nodiscard]] bool ownership_move(Catalog *catalog, PipelineId from, PipelineId to, Error *err);
/* Drops its tables and views, or with `keeps` makes them plain ones. Then deletes the rest. */
[[nodiscard]] bool ownership_delete(Catalog *catalog, PipelineId pipeline, bool keeps, Dropping how,
                                    Error *err);
