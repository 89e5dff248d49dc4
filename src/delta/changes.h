/* delta/changes.h: the rows that a commit added to a table and took from it. */
#pragma once
#include "delta/snapshot.h"

/* Files for a scan, narrowed with delta_file_rows() where only a deletion vector changed. A
 * rewritten file counts whole on both sides. */
typedef struct DeltaChanges {
    DeltaFiles added, removed;
} DeltaChanges;

/* Appends those of one commit of the table. Compaction changes nothing. */
[[nodiscard]] bool delta_commit_changes(Arena *arena, const DeltaSnapshot *table,
                                        const DeltaCommit *commit, DeltaChanges *changes,
                                        Error *err);
