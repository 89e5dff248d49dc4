/* store/copy.h: checked copies of objects, from any store to any other. */
#pragma once
#include "store/sync_group.h"

/* What a copy is checked by, and has beside its bytes. */
typedef struct Copied {
    int64_t size;
    int64_t modified; /* microseconds since 1970 */
    uint64_t hash;
    bool is_private; /* only its owner may read it */
} Copied;

/* Copies to a new object. A local one gets the time and the privacy of `like`, or if that is NULL
 * of the original. `group` may be NULL. A missing original fails with PATH_NOT_FOUND. */
[[nodiscard]] bool store_duplicate(const char *from, const char *to, SyncGroup *group,
                                   const Copied *like, Copied *copied, Error *err);
/* Gives a local file a second name, if the file system can. */
bool store_link(const char *from, const char *to);
/* Makes a local folder if need be, and keeps all but its owner out. Other paths are left alone. */
[[nodiscard]] bool store_make_private(const char *folder, Error *err);
/* Whether the path is the folder or below it, by their text. */
bool store_path_starts(const char *path, const char *folder);
