/* delta/retention.h: how long a table keeps its past, and which files that past consists of. */
#pragma once
#include "delta/snapshot.h"

/* delta.deletedFileRetentionDuration, in microseconds. */
[[nodiscard]] bool delta_file_retention(const DeltaMetadata *metadata, int64_t *micros, Error *err);

/* Places in the store of data, deletion vector and change data files. A file may be listed often,
 * and in both lists. */
typedef struct DeltaHistoryFiles {
    Names needed; /* by some version that was the latest at or after the cutoff */
    Names past;   /* that the log names from before then */
} DeltaHistoryFiles;

/* `cutoff` is in microseconds since 1970. Without `whole_log`, `past` may be incomplete. */
[[nodiscard]] bool delta_history_files(Arena *arena, const DeltaSnapshot *table, int64_t cutoff,
                                       bool whole_log, DeltaHistoryFiles *files, Error *err);
