/* store/s3/listing.h: what a bucket holds. An object's time always comes from a listing, since some
 * stores give it more finely there than in an object's headers. */
#pragma once
#include "store/store.h"

[[nodiscard]] bool s3_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err);
[[nodiscard]] bool s3_stat(const char *path, StoreEntry *entry, Error *err);
/* The paths of the objects below a folder, those that only mark a folder too: `all`, or a page. */
[[nodiscard]] bool s3_list_below(Arena *arena, const char *folder, bool all, Names *paths,
                                 Error *err);
/* Whether this thread has a survey that tells of the path. */
bool s3_is_surveyed(const char *path);
