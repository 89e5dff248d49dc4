/* refresh/input/table_stream.h: a Delta table read as a stream. */
#pragma once
#include "refresh/flow.h"
#include "source/limit.h"

/* The `operation` of the commit that starts a pipeline's table afresh. */
#define FULL_REFRESH_OPERATION "FULL REFRESH"

/* How far a flow has read a table. */
typedef struct StreamPosition {
    const char *table_id; /* NULL before the first read */
    int64_t version;
    /* A limit on the batch may leave it within a version: with `in_snapshot`, after that many files
     * of the table as it stood at `version`; else after that many of the commit that follows. */
    int64_t files;
    bool in_snapshot;
    bool in_backlog;      /* the last commit that it read said so */
    bool before_backfill; /* it has stopped before such a commit: see refresh/cutover/backfill.h */
} StreamPosition;

/* Among the parameters of a flow's commit: its input had more waiting. */
#define BACKLOG_PARAMETER "backlog"

/* Sets scan->files to those that the table gained after *position, up to `until` or as far as the
 * limit allows, and moves *position on. */
[[nodiscard]] bool table_stream_advance(Arena *arena, const Flow *flow, Scan *scan,
                                        const struct DeltaSnapshot *table, StreamPosition *position,
                                        StreamPosition until, BatchLimit limit, Error *err);

/* Whether it reads the table's change data feed. */
bool table_stream_is_feed(const Scan *scan);
/* Whether it goes on past commits that remove rows, and so may have read some that are gone. */
bool table_stream_passes_deletes(const Scan *scan);
/* Whether the stream's first read is of the table as it stands: it has no option that starts it
 * somewhere else, and is no change data feed. */
bool table_stream_is_whole(const Scan *scan);

/* Whether the error says that what happened to the table keeps the stream from going on. */
bool table_stream_is_broken(const Error *err);

/* Fails if an edit has replaced all of a flow's streams by tables that it would read from their
 * start, as renaming its source does. `positions` are those of its last commit, or NULL. */
[[nodiscard]] bool table_stream_refuse_swap(const Flow *flow, Scans scans,
                                            struct json_object *positions, Error *err);
