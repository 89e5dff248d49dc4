/* The store on S3 and its like. A new object is gathered in a local file, and sent when it is
 * finished. Locks are local too, so they hold among the processes of one lakehouse. */
#include "store/backend.h"

#include "store/descriptor.h"
#include "store/remote.h"
#include "store/s3/cache.h"
#include "store/s3/listing.h"
#include "store/s3/upload.h"

#include <fcntl.h>
#include <unistd.h>

#include <glib/gstdio.h>

static char *s3_read(Arena *arena, const char *path, size_t *size, Error *err)
{
    size_t unwanted;
    size = size ?: &unwanted;
    /* A survey has vouched for whatever the cache holds of it. */
    if (s3_is_surveyed(path))
        return s3_stat(path, &(StoreEntry){ 0 }, err) ? store_read_settled(arena, path, size, err)
                                                      : NULL;
    g_autoptr(Arena) scratch = arena_new();
    S3Reply reply;
    if (!s3_send(scratch, (S3Request){ "GET", path, "read" }, &reply, err))
        return NULL;
    return arena_copy(arena, reply.body->str, (*size = reply.body->len) + 1);
}

static StoreReader *s3_open(Arena *arena, const char *path, [[maybe_unused]] Error *err)
{
    return NEW(arena, StoreReader, &s3_store, path);
}

static bool s3_reader_read(const StoreReader *reader, int64_t offset, void *data, size_t size,
                           Error *err)
{
    return cache_read(reader->path, offset, data, size, err);
}

static const uint8_t *s3_reader_map([[maybe_unused]] StoreReader *reader)
{
    return NULL;
}

static const void *s3_map(Arena *arena, const char *path, size_t size)
{
    g_auto(Error) missing = { 0 };
    Names local = VEC_OF(arena, Names, path);
    return store_localize(arena, &local, &missing) ? store_map(arena, local.items[0], size) : NULL;
}

static bool s3_exists(const char *path)
{
    g_auto(Error) missing = { 0 };
    return s3_stat(path, &(StoreEntry){ 0 }, &missing);
}

static bool s3_list_names(Arena *arena, const char *folder, Names *names, Error *err)
{
    StoreEntries entries;
    *names = (Names){ 0 };
    if (!s3_list(arena, folder, &entries, err))
        return false;
    EACH (entry, entries)
        PUSH(arena, *names, entry->name);
    return true;
}

static bool s3_replace(const char *path, const void *data, size_t size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *etag;
    if (!upload_bytes(arena, path, (S3Bytes){ data, .size = size }, &etag, err))
        return false;
    cache_keep_bytes(path, etag, data, size);
    return true;
}

/* An empty folder is an empty object whose key ends in a slash. */
static bool s3_make_folder(const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool found;
    return store_find(path, &found, err) &&
           (found || s3_replace(store_join(arena, path, ""), "", 0, err));
}

static bool s3_sync_folder([[maybe_unused]] const char *path, [[maybe_unused]] Error *err)
{
    return true;
}

/* What was written is durable already, so writing nothing over it has nothing to do. */
static bool s3_overwrite(const char *path, const void *data, size_t size,
                         [[maybe_unused]] bool durable, Error *err)
{
    bool found = false;
    return (size || store_find(path, &found, err)) && (found || s3_replace(path, data, size, err));
}

static bool s3_delete(const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    S3Reply reply;
    cache_forget(path);
    store_crash_point();
    if (s3_send(arena, (S3Request){ "DELETE", path, "delete" }, &reply, err))
        return true;
    if (!error_is(err, "PATH_NOT_FOUND"))
        return false;
    error_clear(err);
    return true;
}

static bool s3_rename(const char *from, const char *to, Error *err)
{
    return upload_copy(from, to, err) && s3_delete(from, err);
}

static bool s3_delete_tree(const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *first = NULL;
    for (;; arena_reset(arena)) {
        Names paths = { 0 };
        if (!s3_list_below(arena, path, false, &paths, err))
            return false;
        if (!paths.len)
            return !*s3_key(path) || s3_delete(path, err);
        if (!g_set_str(&first, paths.items[0]))
            return fail(err, "IO_ERROR", NOWHERE, "%s is still there after it was deleted", first);
        if (!store_delete_all(paths, err))
            return false;
    }
}

/* It outlives its writer if a group sends it. */
typedef struct Draft {
    char *path, *local;
    int file;
} Draft;

typedef struct S3Writer {
    StoreWriter base;
    SyncGroup *group; /* or NULL */
    Draft *draft;     /* NULL once it is finished */
} S3Writer;

static void discard_draft(Draft *draft)
{
    if (draft->local)
        unlink(draft->local);
    close(draft->file);
    g_free(draft->local);
    g_free(draft->path);
    g_free(draft);
}

static bool send_draft(void *data, Error *err)
{
    Draft *draft = data;
    g_autoptr(Arena) arena = arena_new();
    S3Bytes bytes = { NULL, &draft->file, 0, lseek(draft->file, 0, SEEK_END) };
    const char *etag;
    bool sent = upload_bytes(arena, draft->path, bytes, &etag, err);
    if (sent) {
        cache_keep_file(draft->path, etag, draft->local, bytes.size);
        g_clear_pointer(&draft->local, g_free);
    }
    discard_draft(draft);
    return sent;
}

static void abandon(S3Writer *writer)
{
    g_clear_pointer(&writer->draft, discard_draft);
}

static StoreWriter *s3_create(Arena *arena, SyncGroup *group, const char *path, Error *err)
{
    const char *local = cache_new_file(arena, err);
    if (!local)
        return NULL;
    int file = open(local, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return fail_errno(err, "create", local);
    Draft draft = { g_strdup(path), g_strdup(local), file };
    return OWN(arena,
               NEW(arena, S3Writer, { &s3_store, arena_strdup(arena, path) }, group,
                   g_memdup2(&draft, sizeof draft)),
               abandon);
}

static bool s3_write_at(StoreWriter *writer, int64_t offset, const void *data, size_t size,
                        Error *err)
{
    const Draft *draft = ((S3Writer *)writer)->draft;
    return descriptor_write(draft->file, draft->local, offset, data, size, err);
}

static bool s3_finish(StoreWriter *base, Error *err)
{
    S3Writer *writer = (S3Writer *)base;
    if (!writer->group)
        return send_draft(g_steal_pointer(&writer->draft), err);
    sync_group_run(writer->group, send_draft, g_steal_pointer(&writer->draft));
    return true;
}

static bool s3_lock(Arena *arena, const char *path, bool waits, Error *err)
{
    const char *local = cache_lock_path(arena, path, err);
    return local && local_store.lock(arena, local, waits, err);
}

static bool s3_lock_folder(Arena *arena, const char *path, bool shared, Error *err)
{
    const char *local = cache_lock_path(arena, store_join(arena, path, ""), err);
    return local && store_make_folder(local, err) && store_lock_folder(arena, local, shared, err);
}

const StoreBackend s3_store = {
    .read = s3_read,
    .read_at = cache_read,
    .open = s3_open,
    .reader_read = s3_reader_read,
    .reader_map = s3_reader_map,
    .map = s3_map,
    .stat = s3_stat,
    .exists = s3_exists,
    .list = s3_list,
    .list_names = s3_list_names,
    .make_folder = s3_make_folder,
    .sync_folder = s3_sync_folder,
    .put_if_absent = upload_if_absent,
    .replace = s3_replace,
    .overwrite = s3_overwrite,
    .rename = s3_rename,
    .delete_one = s3_delete,
    .delete_tree = s3_delete_tree,
    .create = s3_create,
    .write_at = s3_write_at,
    .finish = s3_finish,
    .lock = s3_lock,
    .lock_folder = s3_lock_folder,
};
