/* store/sync_group.h: makes many new files durable side by side. One at a time, each would wait for
 * the disk, and again for its folder; together they share the file system's commits. */
#pragma once
#include "store/store.h"

typedef struct SyncGroup SyncGroup;

/* For files anywhere below the folder `root`, which must last. */
SyncGroup *sync_group_new(Arena *arena, const char *root);

/* As store_create, but store_finish leaves it to the group, if there is one, to make it durable. */
[[nodiscard]] StoreWriter *store_create_in(Arena *arena, SyncGroup *group, const char *path,
                                           Error *err);

/* Makes the folders above a file. They are durable once the file is. */
[[nodiscard]] bool sync_group_make_folders(SyncGroup *group, const char *path, Error *err);
/* Takes over the descriptor of a finished file. Any thread may call it. */
void sync_group_add(SyncGroup *group, const char *path, int file);
/* Has the group call finish(file), which makes an object durable in a way of its own. */
void sync_group_run(SyncGroup *group, bool (*finish)(void *file, Error *err), void *file);
/* Returns when the files and their names are durable. Nothing may be added afterwards. */
[[nodiscard]] bool sync_group_finish(SyncGroup *group, Error *err);
