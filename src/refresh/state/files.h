/* refresh/state/files.h: a StateStore as side files, each with the items that one batch changed. */
#pragma once
#include "refresh/state/store.h"
#include "write/side.h"

#include <json-c/json.h>

#define STATE_FILE_SUFFIX ".state"

/* The store that `saved` describes, which may be NULL for an empty one. *kept is the store of an
 * earlier batch, or NULL; it is used as it is if it holds just that, and is made in `arena`. */
[[nodiscard]] bool state_files_load(Arena *arena, const char *root, const json_object *saved,
                                    int64_t room, StateStore **kept, Error *err);

/* Says whether an item stays, and may change its value, which is NULL if it was removed. */
typedef bool StateSieve(void *data, Bytes key, GString *value);
/* Passes a file's items through the sieve. If it `saves`, the file is replaced by what is left. */
[[nodiscard]] bool state_file_sift(const char *path, StateSieve *sieve, void *data, bool saves,
                                   bool *changed, Error *err);

/* Writes what has changed, describes the store in `saved`, and lists all its files in *files. */
[[nodiscard]] bool state_files_save(Arena *arena, StateStore *store, TableWrite *write,
                                    const char *flow, json_object *saved, Names *files, Error *err);
