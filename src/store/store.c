/* The front of the store: names, and the choice of a back end by the path. */
#include "store/backend.h"
#include "store/gate.h"

#include "store/remote.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

static const StoreBackend *backend_of(const char *path)
{
    return store_is_remote(path) ? &s3_store : &local_store;
}

bool store_backdate(const char *path, int64_t modified, Error *err)
{
    struct timespec times[] = { { .tv_nsec = UTIME_OMIT },
                                { modified / G_USEC_PER_SEC, modified % G_USEC_PER_SEC * 1000 } };
    return backend_of(path) != &local_store || utimensat(AT_FDCWD, path, times, 0) == 0 ||
           fail_errno(err, "set the time of", path);
}

void store_crash_point(void)
{
    static atomic_llong changes;
    const char *kill_at = g_getenv("LOCHAN_KILL_AT");
    if (kill_at && ++changes == g_ascii_strtoll(kill_at, NULL, 10))
        raise(SIGKILL);
}

char *store_join(Arena *arena, const char *folder, const char *name)
{
    return arena_printf(arena, "%s%s%s", folder, g_str_has_suffix(folder, "/") ? "" : "/", name);
}

char *store_parent(Arena *arena, const char *path)
{
    return arena_own(arena, g_path_get_dirname(path), g_free);
}

char *store_unique_name(Arena *arena)
{
    return arena_own(arena, g_uuid_string_random(), g_free);
}

char *store_read(Arena *arena, const char *path, size_t *size, Error *err)
{
    return backend_of(path)->read(arena, path, size, err);
}

bool store_read_at(const char *path, int64_t offset, void *data, size_t size, Error *err)
{
    return backend_of(path)->read_at(path, offset, data, size, err);
}

StoreReader *store_open(Arena *arena, const char *path, Error *err)
{
    return backend_of(path)->open(arena, path, err);
}

bool store_reader_read(const StoreReader *reader, int64_t offset, void *data, size_t size,
                       Error *err)
{
    return reader->backend->reader_read(reader, offset, data, size, err);
}

const uint8_t *store_reader_map(StoreReader *reader)
{
    return reader->backend->reader_map(reader);
}

const char *store_reader_path(const StoreReader *reader)
{
    return reader->path;
}

const void *store_map(Arena *arena, const char *path, size_t size)
{
    return backend_of(path)->map(arena, path, size);
}

bool store_stat(const char *path, StoreEntry *entry, Error *err)
{
    return backend_of(path)->stat(path, entry, err);
}

bool store_exists(const char *path)
{
    return backend_of(path)->exists(path);
}

bool store_is_stale_draft(const char *path)
{
    g_auto(Error) err = { 0 };
    StoreEntry entry;
    return g_str_has_suffix(path, ".tmp") && store_stat(path, &entry, &err) &&
           entry.modified < g_get_real_time() - G_TIME_SPAN_DAY;
}

bool store_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err)
{
    return backend_of(folder)->list(arena, folder, entries, err);
}

bool store_list_names(Arena *arena, const char *folder, Names *names, Error *err)
{
    return backend_of(folder)->list_names(arena, folder, names, err);
}

static bool is_durable = true;

void store_forgo_durability(void)
{
    is_durable = false;
}

bool store_is_durable(void)
{
    return is_durable;
}

bool store_make_folder(const char *path, Error *err)
{
    return backend_of(path)->make_folder(path, err);
}

bool store_sync_folder(const char *path, Error *err)
{
    return backend_of(path)->sync_folder(path, err);
}

bool store_put_if_absent(const char *path, const void *data, size_t size, Error *err)
{
    return backend_of(path)->put_if_absent(path, data, size, err);
}

bool store_replace(const char *path, const void *data, size_t size, Error *err)
{
    return backend_of(path)->replace(path, data, size, err);
}

bool store_overwrite(const char *path, const void *data, size_t size, bool durable, Error *err)
{
    return backend_of(path)->overwrite(path, data, size, durable, err);
}

bool store_rename(const char *from, const char *to, Error *err)
{
    return backend_of(from)->rename(from, to, err);
}

bool store_adopt(const char *from, const char *to, Error *err)
{
    return (backend_of(from)->adopt ?: backend_of(from)->rename)(from, to, err);
}

bool store_delete(const char *path, Error *err)
{
    return backend_of(path)->delete_one(path, err);
}

bool store_delete_tree(const char *path, Error *err)
{
    return backend_of(path)->delete_tree(path, err);
}

static void delete_or_tell(const char *path)
{
    g_auto(Error) err = { 0 };
    if (!store_delete_tree(path, &err))
        notice("%s", err.message);
}

const char *store_delete_later(Arena *arena, const char *path)
{
    return OWN(arena, (char *)path, delete_or_tell);
}

StoreWriter *store_create_in(Arena *arena, SyncGroup *group, const char *path, Error *err)
{
    return backend_of(path)->create(arena, group, path, err);
}

StoreWriter *store_create(Arena *arena, const char *path, Error *err)
{
    return store_create_in(arena, NULL, path, err);
}

bool store_write_at(StoreWriter *writer, int64_t offset, const void *data, size_t size, Error *err)
{
    return writer->backend->write_at(writer, offset, data, size, err);
}

bool store_finish(StoreWriter *writer, Error *err)
{
    return writer->backend->finish(writer, err);
}

bool store_lock(Arena *arena, const char *path, Error *err)
{
    return backend_of(path)->lock(arena, path, false, err);
}

bool store_lock_waiting(Arena *arena, const char *path, Error *err)
{
    return backend_of(path)->lock(arena, path, true, err);
}

bool store_lock_folder(Arena *arena, const char *path, bool shared, Error *err)
{
    return gate_pass(arena, err) && backend_of(path)->lock_folder(arena, path, shared, err);
}
