/* delta/feed.h: a table's change data feed, as files for a scan.
 * Each file has the constants of delta_feed_constants() among its partition values. */
#pragma once
#include "delta/snapshot.h"

/* Stored in change data files. */
#define CHANGE_TYPE_COLUMN "_change_type"
#define COMMIT_VERSION_COLUMN "_commit_version"
#define COMMIT_TIMESTAMP_COLUMN "_commit_timestamp"
/* The change type of every row of a data file; NULL for a change data file. */
#define FILE_CHANGE_COLUMN "_lochan_change"

#define FEED_PROPERTY "delta.enableChangeDataFeed"

/* The classes of error for commits whose changes cannot be read. */
#define FEED_NOT_RECORDED "DELTA_MISSING_CHANGE_DATA"
#define FEED_RESHAPED "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE"

/* The file's change type, the version and the timestamp, in that order. */
Fields delta_feed_constants(Arena *arena);

/* The changes of consecutive commits, to be read with the metadata of `table`. They arrive in the
 * order of their commits, and within one the deleted rows come first. */
[[nodiscard]] bool delta_feed_of_commits(Arena *arena, const DeltaSnapshot *table,
                                         DeltaCommits commits, DeltaFiles *files, Error *err);
/* Every row of the table, as inserted by its version. */
[[nodiscard]] bool delta_feed_of_snapshot(Arena *arena, const DeltaSnapshot *table,
                                          DeltaFiles *files, Error *err);

/* Checks that the metadata of `table` reads the files that these consecutive commits name. Fails
 * with the class `code` if a column has since been dropped or has changed its type. */
[[nodiscard]] bool delta_check_commits_readable(const DeltaSnapshot *table, DeltaCommits commits,
                                                const char *code, Error *err);
