/* store/store.h: objects named by path, with only the operations that an object store can offer
 * too. Paths are local files and folders. Everything here may be called from any thread.
 *
 * With LOCHAN_KILL_AT=N in its environment, the process kills itself just before its Nth
 * change to the store. A test that tries each N in turn sees every state a crash can leave. */
#pragma once
#include "base/error.h"
#include "base/names.h"

typedef struct StoreEntry {
    const char *name; /* without its folder */
    bool is_folder;
    int64_t size;
    int64_t modified; /* microseconds since 1970 */
    bool is_link;     /* and the rest is about what it leads to */
} StoreEntry;
typedef VEC(StoreEntry) StoreEntries;

/* folder/name */
char *store_join(Arena *arena, const char *folder, const char *name);
/* The folder that holds `path`. */
char *store_parent(Arena *arena, const char *path);
/* A random UUID, for names that no other writer picks. */
char *store_unique_name(Arena *arena);

/* Reading. A missing object fails with the class PATH_NOT_FOUND. */

/* The whole object, followed by a NUL. `size` may be NULL. */
[[nodiscard]] char *store_read(Arena *arena, const char *path, size_t *size, Error *err);
/* Exactly `size` bytes. */
[[nodiscard]] bool store_read_at(const char *path, int64_t offset, void *data, size_t size,
                                 Error *err);
/* An object that stays open until the arena is freed, for many reads. */
typedef struct StoreReader StoreReader;
[[nodiscard]] StoreReader *store_open(Arena *arena, const char *path, Error *err);
[[nodiscard]] bool store_reader_read(const StoreReader *reader, int64_t offset, void *data,
                                     size_t size, Error *err);
/* The whole object as memory that is read when touched, or NULL if it cannot be had so. */
const uint8_t *store_reader_map(StoreReader *reader);
const char *store_reader_path(const StoreReader *reader);
/* The object as memory that is read when touched; NULL unless it exists and has that size. */
const void *store_map(Arena *arena, const char *path, size_t size);
/* entry->name points into `path`. */
[[nodiscard]] bool store_stat(const char *path, StoreEntry *entry, Error *err);
bool store_exists(const char *path);
bool store_is_link(const char *path);
/* Whether the path, which need not exist, stays in the folder when links are followed. */
bool store_is_within(const char *path, const char *folder);
/* Whether it is a temporary file that a killed process left: one that is a day old. */
bool store_is_stale_draft(const char *path);
/* A folder's entries, sorted by name; none if it is missing. Links are followed. */
[[nodiscard]] bool store_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err);
/* The names alone, which is quicker. */
[[nodiscard]] bool store_list_names(Arena *arena, const char *folder, Names *names, Error *err);

/* Changing. What these make survives a power cut once they return, and missing folders above
 * a new object are made on the way. */

[[nodiscard]] bool store_make_folder(const char *path, Error *err);
/* For names that were made in it outside this module. */
[[nodiscard]] bool store_sync_folder(const char *path, Error *err);
/* Makes the whole object appear at once, or fails with PATH_ALREADY_EXISTS. */
[[nodiscard]] bool store_put_if_absent(const char *path, const void *data, size_t size, Error *err);
/* Readers see the old object or the new one, never a mixture. */
[[nodiscard]] bool store_replace(const char *path, const void *data, size_t size, Error *err);
/* Writes over the start of an object, which is made if need be and never shrinks. A crash may leave
 * a mixture, and unless it is `durable`, a power cut may undo it. */
[[nodiscard]] bool store_overwrite(const char *path, const void *data, size_t size, bool durable,
                                   Error *err);
/* Sets when a local file was modified. An object store keeps its own times, so there it does
 * nothing. */
[[nodiscard]] bool store_backdate(const char *path, int64_t modified, Error *err);
/* Gives a finished object another name in its folder, in place of any that has it. */
[[nodiscard]] bool store_rename(const char *from, const char *to, Error *err);
/* Moves an object that another program has finished to a new name in the same store, in any folder,
 * and makes it durable. */
[[nodiscard]] bool store_adopt(const char *from, const char *to, Error *err);
/* Deletes an object or an empty folder; a missing one is no error. Links are removed, never
 * followed. A power cut may undo these two. */
[[nodiscard]] bool store_delete(const char *path, Error *err);
[[nodiscard]] bool store_delete_tree(const char *path, Error *err);
/* Deletes a tree when the arena is freed. Returns `path`, which must last until then. */
const char *store_delete_later(Arena *arena, const char *path);

/* A new object written in pieces. It may be visible before it is whole, so give it a unique
 * name. If the arena is freed before store_finish succeeds, the object is deleted. */
typedef struct StoreWriter StoreWriter;

[[nodiscard]] StoreWriter *store_create(Arena *arena, const char *path, Error *err);
/* Several threads may write different ranges at once. The bytes start for the disk at once, so
 * that finishing has little to wait for. */
[[nodiscard]] bool store_write_at(StoreWriter *writer, int64_t offset, const void *data,
                                  size_t size, Error *err);
/* Makes the object durable and closes it. */
[[nodiscard]] bool store_finish(StoreWriter *writer, Error *err);

/* Takes the lock at `path` until the arena is freed or the process ends, however it ends.
 * If it is taken, fails with LOCK_HELD, whose message is "process P on HOST, since TIME". */
[[nodiscard]] bool store_lock(Arena *arena, const char *path, Error *err);
/* The same, but waits for its turn. */
[[nodiscard]] bool store_lock_waiting(Arena *arena, const char *path, Error *err);

/* Waits for a lock on the folder itself, which several may hold if it is `shared`. It stays with
 * the folder if that is renamed. A missing folder is no error, and is not locked. */
[[nodiscard]] bool store_lock_folder(Arena *arena, const char *path, bool shared, Error *err);

/* From now on no change waits for the disk. For a process that writes only what it will delete. */
void store_forgo_durability(void);
bool store_is_durable(void);

/* The point that LOCHAN_KILL_AT counts; for changes that are made outside this module. */
void store_crash_point(void);
