/* source/loaded.h: the files that a stream has loaded, as its flow's state keeps them:
 * {"root": local, "shown_root": as written, "files": marks}. A file is known by its path, and stays
 * known after it is removed. Its mark is a hash of the path and one of its size and time. The marks
 * are sorted and stand in one Base64 string, so that old files cost next to nothing to read.
 * Once they are many, they move to a side file, and "runs" lists those from the oldest on. */
#pragma once
#include "source/listing.h"

/* Sets *chosen to the files of the listing to load now. Gives a notice for those that changed after
 * loading. Runs are named from the folder `table`. */
[[nodiscard]] bool loaded_choose_new(Arena *arena, const char *table, struct json_object *memory,
                                     const Listing *listing, const ReadOptions *options,
                                     LandingFiles *chosen, Error *err);

/* Drops those of `files`, which are of the listing, that the memory does not have. */
[[nodiscard]] bool loaded_keep_known(const char *table, struct json_object *memory,
                                     const Listing *listing, LandingFiles *files, Error *err);

/* Drops the files of the listing that were never loaded. *altered counts the loaded ones that are
 * gone or have changed. */
[[nodiscard]] bool loaded_keep_all_known(const char *table, struct json_object *memory,
                                         Listing *listing, int64_t *altered, Error *err);

/* The same, but drops those that have changed too. */
[[nodiscard]] bool loaded_keep_unchanged(const char *table, struct json_object *memory,
                                         Listing *listing, int64_t *altered, Error *err);

typedef enum Loading { LOADED_NEVER, LOADED_AS_IT_IS, LOADED_OTHERWISE } Loading;

/* For a file below the listing's root. The memory may be NULL. */
[[nodiscard]] bool loaded_find(const char *table, struct json_object *memory,
                               const Listing *listing, const LandingFile *file, Loading *loading,
                               Error *err);
/* From now on it was never loaded: its mark gets zeros for its size and time. */
void loaded_forget(struct json_object *memory, const Listing *listing, const char *path);

typedef struct LoadedCount {
    int loaded, gone;
} LoadedCount;

/* `root` is where the memory's root is now, or NULL if nowhere. An empty file counts as gone. */
[[nodiscard]] bool loaded_count_gone(const char *table, struct json_object *memory,
                                     const char *root, LoadedCount *count, Error *err);

/* Sets those members of `updated`, to say that `files`, which are of the listing, are loaded too.
 */
void loaded_remember(struct json_object *updated, struct json_object *memory,
                     const Listing *listing, LandingFiles files);

/* Stores a run, and returns its name from the table's folder. */
typedef const char *RunWriter(void *data, const void *bytes, size_t size, Error *err);

/* Moves the marks of a memory that loaded_remember() made to a run, if they are many. Merges runs
 * so that each is over twice the size of the next. */
[[nodiscard]] bool loaded_spill(struct json_object *memory, const char *table, RunWriter *write,
                                void *data, Error *err);
/* The names point into the memory, which may be NULL. */
Names loaded_runs(Arena *arena, struct json_object *memory);
/* What the name of a run with these bytes must end with, after its first dot. */
char *loaded_run_extension(Arena *arena, const void *bytes, size_t size);
