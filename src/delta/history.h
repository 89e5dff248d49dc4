/* delta/history.h: a table's past: when its versions were committed, and going back to one. */
#pragma once
#include "delta/transaction.h"

typedef struct VersionTime {
    int64_t version;
    int64_t timestamp; /* milliseconds since 1970 */
} VersionTime;
typedef VEC(VersionTime) VersionTimes;

/* The commits that the log still has, up to the snapshot's own, oldest first. */
[[nodiscard]] bool delta_version_times(Arena *arena, const DeltaSnapshot *table,
                                       VersionTimes *times, Error *err);
/* The last version committed at or before a time in microseconds since 1970, or -1 on error. */
[[nodiscard]] int64_t delta_version_at(const DeltaSnapshot *table, int64_t micros, Error *err);
/* The first committed at or after it, or -1 on error. As in Spark, there must be one. */
[[nodiscard]] int64_t delta_version_from(const DeltaSnapshot *table, int64_t micros, Error *err);
/* The commits from `first` to `last`. Fails as delta_commits_since does. */
[[nodiscard]] bool delta_commits_between(Arena *arena, const DeltaSnapshot *table, int64_t first,
                                         int64_t last, DeltaCommits *commits, Error *err);

/* A commit's commitInfo, with its `version` and a `timestamp`; released with the arena. NULL, but
 * no error, if the log has been cleaned of it. */
[[nodiscard]] struct json_object *delta_commit_info(Arena *arena, const DeltaSnapshot *table,
                                                    int64_t version, Error *err);

/* Makes the change give the table the files of an earlier version, if they are all still there,
 * and that version's metadata with `schema` in place of its own. */
[[nodiscard]] bool delta_restore(DeltaTransaction *change, const DeltaSnapshot *earlier,
                                 const Type *schema, Error *err);

/* In bytes. */
int64_t delta_total_size(DeltaFiles files);
