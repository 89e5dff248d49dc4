/* write/compact.h: moves a table's rows into fewer and better ordered files, in one commit that
 * changes no data. Where there is nothing to gain, nothing is committed. */
#pragma once
#include "write/write.h"

typedef struct Optimize {
    DeltaFiles files;      /* of the table: all those of some partitions */
    const char *predicate; /* that chose them, for the history; or NULL */
    Names zorder_by;       /* empty for the table's clustering columns, if it has any */
    bool full;             /* also rewrites large groups of files that are clustered already */
} Optimize;

typedef struct Compacted {
    DeltaFiles added, removed;
    int partitions; /* that had files rewritten */
} Compacted;

[[nodiscard]] Compacted *compact_optimize(Arena *arena, Session *session, const char *name,
                                          DeltaSnapshot *table, const Optimize *request,
                                          Error *err);

/* Rewrites just those of the request's files that hold deleted rows or dropped columns. */
[[nodiscard]] Compacted *compact_purge(Arena *arena, Session *session, const char *name,
                                       DeltaSnapshot *table, const Optimize *request, Error *err);

/* Merges small files where a partition has many of like size, unless a property or setting
 * forbids it. The work is bounded, however large the table. */
[[nodiscard]] Compacted *compact_automatically(Arena *arena, Session *session, const char *name,
                                               DeltaSnapshot *table, Error *err);
