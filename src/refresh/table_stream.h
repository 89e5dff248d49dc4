/* refresh/table_stream.h: a Delta table read as a stream. */
#pragma once
#include "refresh/flow.h"

/* The `operation` of the commit that starts a pipeline's table afresh. */
#define FULL_REFRESH_OPERATION "FULL REFRESH"

/* How far a flow has read a table. */
typedef struct StreamPosition {
    const char *table_id; /* NULL before the first read */
    int64_t version;
} StreamPosition;

/* Sets scan->files to those that the table gained after `from`, up to the version `to`. */
[[nodiscard]] bool table_stream_advance(Arena *arena, const Flow *flow, Scan *scan,
                                        StreamPosition from, const struct DeltaSnapshot *to,
                                        Error *err);

/* Whether the stream's first read is of the table as it stands: it has no option that starts it
 * somewhere else, and is no change data feed. */
bool table_stream_is_whole(const Scan *scan);

/* Whether the error says that what happened to the table keeps the stream from going on. */
bool table_stream_is_broken(const Error *err);
