/* delta/archive.h: keeps what commits say of themselves after the log has let them go. */
#pragma once
#include "delta/snapshot.h"

#include <json-c/json.h>

#define COMMIT_ARCHIVE_FOLDER "_lochan/_commits"

/* Gets a commitInfo with its `version`, and must take a reference to keep it. */
typedef void CommitVisitor(void *data, json_object *info);

/* Visits each commit up to the snapshot's own that the archive or the log has, oldest first. */
[[nodiscard]] bool delta_visit_commits(const DeltaSnapshot *table, CommitVisitor *visit, void *data,
                                       Error *err);

/* Copies the commits that the archive lacks, if the first of them is from before `cutoff`, which
 * is in microseconds since 1970. */
[[nodiscard]] bool delta_archive_commits(const DeltaSnapshot *table, int64_t cutoff, Error *err);
