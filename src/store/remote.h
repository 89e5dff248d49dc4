/* store/remote.h: what code must know of objects that are far away, where every request takes
 * time and may fail. Their paths are s3://bucket/key, and a folder exists while a key begins with
 * it. All of this takes local paths too, and then does nothing that they do not need. */
#pragma once
#include "store/store.h"

#define STORE_CACHE_SETTING "lochan.s3.cache_size"

/* Also true of the spellings s3a:// and s3n://, which store_canonical() replaces. */
bool store_is_remote(const char *path);
/* Absolute, and without `.`, `..` or spare slashes. */
char *store_canonical(Arena *arena, const char *path);
/* With its scheme, as Spark shows a location. */
char *store_uri(Arena *arena, const char *path);

/* Takes a setting, for the whole process, if store_is_setting(). NULL withdraws it. */
void store_configure(const char *key, const char *value);
bool store_is_setting(const char *key);
/* The local folders for copies of remote objects and for their locks, until the arena is freed.
 * While one pair is in force, another is ignored. */
void store_set_local_folders(Arena *arena, const char *scratch, const char *locks);

/* store_exists(), for where a failure must not pass for absence. */
[[nodiscard]] bool store_find(const char *path, bool *found, Error *err);
/* Of an object that is about to be read. */
[[nodiscard]] bool store_size(const char *path, int64_t *size, Error *err);

/* store_read() of an object that is never replaced, and so may come from memory. */
[[nodiscard]] char *store_read_settled(Arena *arena, const char *path, size_t *size, Error *err);

/* Lists a remote folder's names from `first` to `last`; NULL is no bound. Until the arena is freed,
 * by this thread, this thread asks no more about them: they are as the listing found them. `names`
 * may be NULL. */
[[nodiscard]] bool store_survey(Arena *arena, const char *folder, const char *first,
                                const char *last, Names *names, Error *err);
/* The same for all that is below a folder, at any depth. */
[[nodiscard]] bool store_survey_tree(Arena *arena, const char *folder, Error *err);

typedef struct StoreObject {
    const char *path;
    int64_t starts_at; /* the offset that will be read first */
} StoreObject;
typedef VEC(StoreObject) StoreObjects;

/* Until the arena is freed, reading one of these starts to fetch those after it. */
void store_expect(Arena *arena, StoreObjects objects);

/* Makes *paths a list with a local copy in place of each remote object. The copies must not be
 * changed, and stay until the arena is freed. */
[[nodiscard]] bool store_localize(Arena *arena, Names *paths, Error *err);
/* Has an error that names such a copy name its original. */
void store_name_originals(Error *err);
/* How many bytes of copies are kept. Only those in use can take more. */
int64_t store_cache_limit(void);

/* Copies an object within a store or between two. It appears whole, in place of any other. */
[[nodiscard]] bool store_copy(const char *from, const char *to, Error *err);
/* store_delete() of each, in any order. */
[[nodiscard]] bool store_delete_all(Names paths, Error *err);
/* Calls run(data, i) for each i below `count`, on many threads, until one fails. */
[[nodiscard]] bool store_in_parallel(int count, bool (*run)(void *data, int index, Error *err),
                                     void *data, Error *err);
