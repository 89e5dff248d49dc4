/* The parts of remote.h that serve both kinds of store. */
#include "store/remote.h"

#include "store/s3/cache.h"
#include "store/s3/upload.h"

enum { MOST_THREADS = 16, COPIED_AT_ONCE = 4 << 20 };

bool store_is_remote(const char *path)
{
    return *path == 's' && (g_str_has_prefix(path, S3_SCHEME) || g_str_has_prefix(path, "s3a://") ||
                            g_str_has_prefix(path, "s3n://"));
}

char *store_canonical(Arena *arena, const char *path)
{
    if (store_is_remote(path)) {
        const char *bucket = strstr(path, "//") + 2, *end = strchrnul(bucket, '/');
        const char *key = *end ? store_canonical(arena, end) : "/";
        return arena_printf(arena, S3_SCHEME "%.*s%s", (int)(end - bucket), bucket,
                            key[1] ? key : "");
    }
    /* POSIX lets two leading slashes mean something else, so GLib would keep them. */
    while (g_str_has_prefix(path, "//"))
        path++;
    return arena_own(arena, g_canonicalize_filename(path, NULL), g_free);
}

char *store_uri(Arena *arena, const char *path)
{
    return arena_printf(arena, "%s%s", store_is_remote(path) ? "" : "file:", path);
}

bool store_find(const char *path, bool *found, Error *err)
{
    if (!store_is_remote(path)) {
        *found = store_exists(path);
        return true;
    }
    StoreEntry entry;
    if ((*found = store_stat(path, &entry, err)) || !error_is(err, "PATH_NOT_FOUND"))
        return *found;
    error_clear(err);
    return true;
}

bool store_size(const char *path, int64_t *size, Error *err)
{
    if (store_is_remote(path))
        return cache_size_of(path, size, err);
    StoreEntry entry = { 0 };
    bool found = store_stat(path, &entry, err);
    *size = entry.size;
    return found;
}

char *store_read_settled(Arena *arena, const char *path, size_t *size, Error *err)
{
    if (!store_is_remote(path))
        return store_read(arena, path, size, err);
    int64_t length;
    if (!cache_size_of(path, &length, err))
        return NULL;
    char *data = arena_bytes(arena, (*size = length) + 1);
    data[length] = '\0';
    return cache_read(path, 0, data, length, err) ? data : NULL;
}

static bool copy_to_disk(Arena *arena, const char *from, const char *to, Error *err)
{
    const char *draft =
        arena_printf(arena, "%s/.%s.tmp", store_parent(arena, to), store_unique_name(arena));
    int64_t size;
    StoreWriter *writer = store_size(from, &size, err)
                              ? store_create(arena, store_delete_later(arena, draft), err)
                              : NULL;
    if (!writer)
        return false;
    char *buffer = arena_bytes(arena, MIN(size, COPIED_AT_ONCE));
    for (int64_t at = 0; at < size; at += COPIED_AT_ONCE) {
        size_t length = MIN(size - at, COPIED_AT_ONCE);
        if (!store_read_at(from, at, buffer, length, err) ||
            !store_write_at(writer, at, buffer, length, err))
            return false;
    }
    return store_finish(writer, err) && store_rename(draft, to, err);
}

bool store_copy(const char *from, const char *to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return store_is_remote(to) ? upload_copy(from, to, err) : copy_to_disk(arena, from, to, err);
}

static bool delete_nth(void *paths, int index, Error *err)
{
    return store_delete(((const char **)paths)[index], err);
}

bool store_delete_all(Names paths, Error *err)
{
    if (paths.len && store_is_remote(paths.items[0]))
        return store_in_parallel(paths.len, delete_nth, paths.items, err);
    EACH (path, paths)
        if (!store_delete(*path, err))
            return false;
    return true;
}

typedef struct Work {
    int count;
    bool (*run)(void *data, int index, Error *err);
    void *data;
    Error *err; /* of the first to fail */
    int next, failures;
} Work;

static void *take_turns(void *data)
{
    Work *work = data;
    g_auto(Error) err = { 0 };
    for (int index; !g_atomic_int_get(&work->failures) &&
                    (index = g_atomic_int_add(&work->next, 1)) < work->count;)
        if (!work->run(work->data, index, &err) && !g_atomic_int_add(&work->failures, 1))
            error_move(work->err, &err);
    return NULL;
}

bool store_in_parallel(int count, bool (*run)(void *data, int index, Error *err), void *data,
                       Error *err)
{
    Work work = { count, run, data, err };
    GThread *others[MOST_THREADS];
    int started = 0;
    while (started < MIN(count, MOST_THREADS) - 1 &&
           (others[started] = g_thread_try_new("store", take_turns, &work, NULL)))
        started++;
    take_turns(&work);
    while (started)
        g_thread_join(others[--started]);
    return !work.failures;
}
