/* refresh/cdc/snapshot.h: AUTO CDC from snapshots. Each snapshot is compared with the table's
 * current rows, and what differs becomes events with its version for their sequence.
 *
 * A version is JSON text: {"type": "bigint", "string", "date" or "timestamp", "value": ...}, with
 * days and microseconds for the last two. Other members are kept for whoever gave it. */
#pragma once
#include "refresh/flow.h"

#define NO_SNAPSHOT_YET "its function has given no snapshot yet"

typedef struct Snapshot {
    const Plan *query; /* unbound; NULL if there is none */
    const char *version;
} Snapshot;

/* All zeros for a flow whose own query is its snapshot, with the time for a version. */
typedef struct SnapshotSource {
    /* Sets *next to the snapshot after a version, or to the first if that is NULL. */
    bool (*next)(void *data, Arena *arena, const char *after, Snapshot *next, Error *err);
    void *data;
    const char *version; /* of the flow's query */
} SnapshotSource;

/* Sets *after to the last version that the table has taken, with a query of the table's columns
 * that has no rows; or to zeros. */
[[nodiscard]] bool cdc_snapshot_last(Arena *arena, const Flow *flow, Snapshot *after, Error *err);

/* flow_run() for a source that has `next`: takes one snapshot. The result's version is -1 if there
 * has never been one. */
[[nodiscard]] FlowResult *cdc_snapshot_run(Arena *arena, const Flow *flow, FlowProgress *progress,
                                           Error *err);

/* The parts of a batch. */
struct FlowBatch;

/* The snapshot's version, as a literal. */
[[nodiscard]] Expr *cdc_snapshot_sequence(struct FlowBatch *batch, Error *err);
/* From a snapshot's rows as events: those that change the table, and a delete for each key gone. */
[[nodiscard]] Plan *cdc_snapshot_changes(struct FlowBatch *batch, Plan *events, Error *err);
[[nodiscard]] bool cdc_snapshot_choose(struct FlowBatch *batch, Error *err);
