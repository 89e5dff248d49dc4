/* exec/remote_files.h: the Parquet files through which rows pass between a cluster and us. */
#pragma once
#include "exec/remote.h"

typedef struct RemoteFile {
    const char *path;
    Names partition_values; /* as its folders have them, with NULL for NULL */
    const ParquetSummary *summary;
} RemoteFile;
typedef VEC(RemoteFile) RemoteFiles;

/* Has the cluster write a lowered plan's rows. Lists the files of the tasks that counted, less any
 * without rows. The output's partition columns are its last. Its folder goes with the arena. */
[[nodiscard]] bool remote_write(Arena *arena, Session *session, Plan *plan, SparkOutput output,
                                RemoteFiles *files, Error *err);

#define STORAGE_NOT_SHARED "ENGINE_STORAGE_NOT_SHARED"
void *remote_fail_unshared(const Remote *remote, const char *folder, Error *err);

/* Each runs the plan into files in the scratch folder, and gives a plan that reads them: the first
 * a lowered one on the cluster, the second one that runs here. `count` may be NULL. */
[[nodiscard]] Plan *remote_set_down(Arena *arena, Session *session, Plan *plan, int64_t *count,
                                    Error *err);
[[nodiscard]] Plan *remote_hand_over(Arena *arena, Session *session, Plan *plan, int64_t *count,
                                     Error *err);
