/* All that is held of an object comes from one version of it, named by its ETag. Pieces that nobody
 * uses wait in two queues, for memory and for disk, and the oldest go first. */
#include "store/s3/cache.h"

#include "base/machine.h"
#include "store/descriptor.h"
#include "store/remote.h"
#include "store/s3/request.h"

#include <fcntl.h>
#include <unistd.h>

#include <glib/gstdio.h>

#define FILE_PREFIX "s3-"

enum {
    PIECE_BYTES = 4 << 20,
    PART_BYTES = 16 << 20, /* of a copy, for one request */
    WHOLE = -1,            /* the number of the piece that is a copy on disk */
    PIECE_OVERHEAD = 512,
    LEAST_MEMORY = 96 << 20,
    MOST_UNREAD = 64 << 20,
    PIECES_AHEAD = 8,
    OBJECTS_AHEAD = 16,
    TRUSTED_FOR = 60 * G_USEC_PER_SEC, /* without asking whether the object is still there */
    SIDE_FILES_TRUSTED_FOR = 2 * G_USEC_PER_SEC, /* erasing rewrites those in place */
    IDLE_LIFE = 120 * G_USEC_PER_SEC,
};

typedef struct Object {
    char *path, *etag;
    int64_t size; /* -1 until something has been fetched */
    int64_t checked_at;
    int users; /* its pieces among them */
    bool is_dropped;
    GHashTable *pieces; /* by number */
} Object;

typedef struct Piece {
    Object *object;
    int number, users;
    bool is_loading, has_failed, is_unread;
    char *content; /* the bytes, or the path of the copy */
    int64_t size, used_at;
    GList link;
} Piece;

typedef struct Shelf {
    GQueue idle;
    int64_t bytes; /* of those in use too */
} Shelf;

typedef struct Expected {
    const StoreObject *object, *end;
} Expected;

static struct {
    GMutex lock; /* over the rest, and all objects and pieces */
    GCond loaded, closing;
    char *scratch, *locks;
    GHashTable *objects, *expected; /* by path */
    Shelf memory, disk;
    int64_t unread;
    GThreadPool *fetchers;
    GThread *sweeper;
    bool is_closing;
} cache;

/* From here to the fetching, the caller holds the lock. */

static Shelf *shelf_of(const Piece *piece)
{
    return piece->number == WHOLE ? &cache.disk : &cache.memory;
}

static Piece *piece_of(const Object *object, int number)
{
    return g_hash_table_lookup(object->pieces, GINT_TO_POINTER(number));
}

static void release_object(Object *object)
{
    if (--object->users)
        return;
    if (!object->is_dropped)
        g_hash_table_remove(cache.objects, object->path);
    g_hash_table_unref(object->pieces);
    g_free(object->path);
    g_free(object->etag);
    g_free(object);
}

static void mark_read(Piece *piece)
{
    cache.unread -= piece->is_unread ? (piece->is_loading ? PIECE_BYTES : piece->size) : 0;
    piece->is_unread = false;
}

static void free_piece(Piece *piece)
{
    mark_read(piece);
    if (piece->number == WHOLE && piece->content)
        unlink(piece->content);
    shelf_of(piece)->bytes -= piece->size + PIECE_OVERHEAD;
    if (!piece->has_failed)
        g_hash_table_remove(piece->object->pieces, GINT_TO_POINTER(piece->number));
    release_object(piece->object);
    g_free(piece->content);
    g_free(piece);
}

static void evict(Piece *piece)
{
    g_queue_unlink(&shelf_of(piece)->idle, &piece->link);
    free_piece(piece);
}

static void trim(Shelf *shelf, int64_t limit)
{
    int64_t stale = g_get_monotonic_time() - IDLE_LIFE;
    for (Piece *oldest; (oldest = g_queue_peek_head(&shelf->idle)) &&
                        (shelf->bytes > limit || oldest->used_at < stale);)
        evict(oldest);
}

static void trim_to_limit(Shelf *shelf)
{
    static int64_t memory_limit;
    if (!memory_limit)
        memory_limit = LEAST_MEMORY + (int64_t)machine_own().processors * 2 * PIECE_BYTES;
    trim(shelf, shelf == &cache.disk ? store_cache_limit() : memory_limit);
}

static void release_piece(Piece *piece)
{
    if (--piece->users)
        return;
    if (piece->has_failed || piece->object->is_dropped) {
        free_piece(piece);
        return;
    }
    piece->used_at = g_get_monotonic_time();
    g_queue_push_tail_link(&shelf_of(piece)->idle, &piece->link);
    trim_to_limit(shelf_of(piece));
}

static Piece *use_piece(Piece *piece)
{
    if (!piece->users++)
        g_queue_unlink(&shelf_of(piece)->idle, &piece->link);
    return piece;
}

static Piece *new_piece(Object *object, int number)
{
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){ object, number, 1, .is_loading = true, .link.data = piece };
    object->users++;
    shelf_of(piece)->bytes += PIECE_OVERHEAD;
    g_hash_table_insert(object->pieces, GINT_TO_POINTER(number), piece);
    return piece;
}

/* Ends the loading of a piece, which has failed if `content` is NULL. */
static void fill_piece(Piece *piece, char *content, int64_t size)
{
    cache.unread -= piece->is_unread ? PIECE_BYTES - size : 0;
    shelf_of(piece)->bytes += size;
    piece->is_loading = false;
    piece->content = content;
    piece->size = size;
    if ((piece->has_failed = !content))
        g_hash_table_remove(piece->object->pieces, GINT_TO_POINTER(piece->number));
    trim_to_limit(shelf_of(piece));
    g_cond_broadcast(&cache.loaded);
}

static Object *find_object(const char *path)
{
    return cache.objects ? g_hash_table_lookup(cache.objects, path) : NULL;
}

/* Those who use it go on with what they have. */
static void drop_object(Object *object)
{
    if (!object || object->is_dropped)
        return;
    g_hash_table_remove(cache.objects, object->path);
    object->is_dropped = true;
    object->users++;
    g_autoptr(GList) pieces = g_hash_table_get_values(object->pieces);
    for (const GList *link = pieces; link; link = link->next)
        if (!((Piece *)link->data)->users)
            evict(link->data);
    release_object(object);
}

/* An idle server must not keep rows that have since been erased. */
static void *sweep([[maybe_unused]] void *nothing)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    while (!cache.is_closing) {
        g_cond_wait_until(&cache.closing, &cache.lock, g_get_monotonic_time() + IDLE_LIFE / 4);
        trim_to_limit(&cache.memory);
        trim_to_limit(&cache.disk);
    }
    return NULL;
}

static Object *hold_object(const char *path)
{
    Object *object = find_object(path);
    if (!object) {
        cache.objects = cache.objects ?: g_hash_table_new(g_str_hash, g_str_equal);
        cache.sweeper = cache.sweeper ?: g_thread_new("sweep", sweep, NULL);
        object = g_new(Object, 1);
        *object = (Object){ g_strdup(path), .size = -1, .checked_at = g_get_monotonic_time(),
                            .pieces = g_hash_table_new(NULL, NULL) };
        g_hash_table_insert(cache.objects, object->path, object);
    }
    object->users++;
    return object;
}

/* Listings and headers need not agree on the quotes. */
static bool same_etag(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    a += *a == '"';
    b += *b == '"';
    return strcspn(a, "\"") == strcspn(b, "\"") && !strncmp(a, b, strcspn(a, "\""));
}

/* Whether a reply is about the version that is held. The first one decides. */
static bool accept_version(Object *object, const char *etag, int64_t size)
{
    if (object->size >= 0 && (object->size != size || !same_etag(object->etag, etag))) {
        drop_object(object);
        return false;
    }
    g_set_str(&object->etag, etag);
    object->size = size;
    object->checked_at = g_get_monotonic_time();
    return true;
}

/* Fetching, which is done without the lock. */

static bool fail_short(const char *path, Error *err)
{
    return fail(err, "IO_ERROR", NOWHERE, "%s is shorter than it should be", path);
}

static bool fetch_range(Arena *arena, Object *object, S3Bytes range, S3Reply *reply, Error *err)
{
    const char *header = arena_printf(arena, "Range: bytes=%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT,
                                      range.offset, range.offset + range.size - 1);
    S3Request request = { "GET", object->path, "read", .headers = VEC_OF(arena, Names, header),
                          .into = range };
    if (!s3_send(arena, request, reply, err)) {
        if (reply->status != S3_BAD_RANGE)
            return false;
        if (range.offset)
            return fail_short(object->path, err);
        /* An empty object has no range at all. */
        error_clear(err);
        request.headers.len = 0;
        if (!s3_send(arena, request, reply, err))
            return false;
    }
    if (reply->status == 200 && range.offset)
        return fail_unsupported(err, NOWHERE, "an object store that cannot send part of an object");
    if (reply->received < MIN(range.size, reply->size - range.offset))
        return fail_short(object->path, err);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    if (accept_version(object, reply->etag, reply->size))
        return true;
    fail(err, "IO_ERROR", NOWHERE, "%s was replaced while it was being read", object->path);
    return error_blame_input(err);
}

static bool load_piece(Piece *piece, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_autofree char *room = g_malloc(PIECE_BYTES);
    S3Bytes range = { room, NULL, (int64_t)piece->number * PIECE_BYTES, PIECE_BYTES };
    S3Reply reply;
    bool fetched = fetch_range(arena, piece->object, range, &reply, err);
    size_t size = fetched ? MIN(reply.received, PIECE_BYTES) : 0;
    char *bytes = fetched ? g_realloc(g_steal_pointer(&room), MAX(size, 1)) : NULL;
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    fill_piece(piece, bytes, size);
    return fetched;
}

/* A failure is left for the reader to meet. */
static void load_ahead(void *piece, [[maybe_unused]] void *nothing)
{
    g_auto(Error) later = { 0 };
    load_piece(piece, &later);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    release_piece(piece);
}

static void start_piece(Object *object, int number)
{
    if (cache.unread >= MOST_UNREAD || piece_of(object, number) || piece_of(object, WHOLE))
        return;
    Piece *piece = new_piece(object, number);
    piece->is_unread = true;
    cache.unread += PIECE_BYTES;
    cache.fetchers =
        cache.fetchers ?: g_thread_pool_new(load_ahead, NULL, OBJECTS_AHEAD, false, NULL);
    g_thread_pool_push(cache.fetchers, piece, NULL);
}

static const Expected *find_expected(const char *path)
{
    return cache.expected ? g_hash_table_lookup(cache.expected, path) : NULL;
}

/* Called when a piece is first read. */
static void read_ahead(Object *object, int number)
{
    const Piece *before = number ? piece_of(object, number - 1) : NULL;
    int ahead = before && !before->is_unread ? PIECES_AHEAD : 1;
    for (int next = number + 1; next <= number + ahead; next++)
        if ((int64_t)next * PIECE_BYTES < object->size)
            start_piece(object, next);
    const Expected *expected = find_expected(object->path);
    if (!expected)
        return;
    /* Large objects leave room for their own pieces. */
    int objects = object->size > PIECE_BYTES ? OBJECTS_AHEAD / 4 : OBJECTS_AHEAD;
    for (const StoreObject *next = expected->object + 1; next < expected->end && objects--;
         next++) {
        Object *coming = hold_object(next->path);
        start_piece(coming, next->starts_at / PIECE_BYTES);
        release_object(coming);
    }
}

static void put_back_piece(Piece *piece)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    release_piece(piece);
}

static void put_back_object(Object *object)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    release_object(object);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Piece, put_back_piece)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Object, put_back_object)

/* The piece once it is there; or else a new one, which the caller must load. */
static Piece *claim_piece(Object *object, int number, bool *is_new)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    for (Piece *piece; (piece = piece_of(object, number)); release_piece(piece)) {
        use_piece(piece);
        while (piece->is_loading)
            g_cond_wait(&cache.loaded, &cache.lock);
        if (!piece->has_failed)
            return piece;
    }
    *is_new = true;
    return new_piece(object, number);
}

static Piece *get_piece(Object *object, int number, bool looks_ahead, Error *err)
{
    bool is_new = false;
    g_autoptr(Piece) piece = claim_piece(object, number, &is_new);
    if (is_new && !load_piece(piece, err))
        return NULL;
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    bool is_first_use = is_new || piece->is_unread;
    mark_read(piece);
    if (is_first_use && looks_ahead)
        read_ahead(object, number);
    return g_steal_pointer(&piece);
}

static Object *get_object(const char *path, Error *err)
{
    g_mutex_lock(&cache.lock);
    g_autoptr(Object) object = hold_object(path);
    bool is_trusted = g_get_monotonic_time() - object->checked_at <
                      (strstr(path, "/_lochan/") ? SIDE_FILES_TRUSTED_FOR : TRUSTED_FOR);
    g_mutex_unlock(&cache.lock);
    if (is_trusted)
        return g_steal_pointer(&object);
    g_autoptr(Arena) arena = arena_new();
    S3Reply reply;
    if (!s3_send(arena, (S3Request){ "HEAD", path, "read" }, &reply, err))
        return NULL;
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    accept_version(object, reply.etag, reply.size);
    return hold_object(path);
}

static Piece *ready_copy(const Object *object)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    Piece *copy = piece_of(object, WHOLE);
    return copy && !copy->is_loading ? use_piece(copy) : NULL;
}

bool cache_read(const char *path, int64_t offset, void *data, size_t size, Error *err)
{
    g_autoptr(Object) object = get_object(path, err);
    if (!object)
        return false;
    g_autoptr(Piece) copy = ready_copy(object);
    if (offset < 0 || offset / PIECE_BYTES >= INT_MAX / 2 || (copy && offset + size > copy->size))
        return fail_short(path, err);
    if (copy)
        return store_read_at(copy->content, offset, data, size, err);
    for (size_t done = 0, count; done < size; done += count) {
        int64_t start = (offset + done) % PIECE_BYTES;
        g_autoptr(Piece) piece = get_piece(object, (offset + done) / PIECE_BYTES, true, err);
        if (!piece)
            return false;
        if (start >= piece->size)
            return fail_short(path, err);
        count = MIN(size - done, piece->size - start);
        memcpy((char *)data + done, piece->content + start, count);
    }
    return true;
}

/* Any piece tells it, so this takes the one that will be read first. */
bool cache_size_of(const char *path, int64_t *size, Error *err)
{
    g_autoptr(Object) object = get_object(path, err);
    if (!object)
        return false;
    g_mutex_lock(&cache.lock);
    const Expected *expected = find_expected(path);
    int first = expected ? expected->object->starts_at / PIECE_BYTES : 0;
    *size = object->size;
    g_mutex_unlock(&cache.lock);
    if (*size >= 0)
        return true;
    g_autoptr(Piece) piece = get_piece(object, first, true, err);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    *size = object->size;
    return piece;
}

typedef struct Download {
    Object *object;
    int file;
    int64_t start, size;
} Download;

static bool download_part(void *data, int index, Error *err)
{
    const Download *download = data;
    g_autoptr(Arena) arena = arena_new();
    int64_t offset = download->start + (int64_t)index * PART_BYTES;
    S3Bytes range = { NULL, &download->file, offset, MIN(PART_BYTES, download->size - offset) };
    S3Reply reply;
    return fetch_range(arena, download->object, range, &reply, err);
}

static bool download_into(Download *download, const char *file, Error *err)
{
    g_autoptr(Piece) first = get_piece(download->object, 0, false, err);
    if (!first)
        return false;
    g_mutex_lock(&cache.lock);
    download->start = first->size;
    download->size = download->object->size;
    g_mutex_unlock(&cache.lock);
    g_autofd int opened = download->file = open(file, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (opened < 0)
        return fail_errno(err, "create", file);
    return descriptor_write(opened, file, 0, first->content, first->size, err) &&
           store_in_parallel((download->size - download->start + PART_BYTES - 1) / PART_BYTES,
                             download_part, download, err);
}

static Piece *get_copy(const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *file = cache_new_file(arena, err);
    g_autoptr(Object) object = file ? get_object(path, err) : NULL;
    if (!object)
        return NULL;
    bool is_new = false;
    g_autoptr(Piece) copy = claim_piece(object, WHOLE, &is_new);
    if (!is_new)
        return g_steal_pointer(&copy);
    Download download = { object };
    bool made = download_into(&download, file, err);
    if (!made)
        unlink(file);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    fill_piece(copy, made ? g_strdup(file) : NULL, made ? download.size : 0);
    return made ? g_steal_pointer(&copy) : NULL;
}

typedef struct Copying {
    Names paths;
    Piece **copies;
} Copying;

static bool copy_nth(void *data, int index, Error *err)
{
    const Copying *copying = data;
    const char *path = copying->paths.items[index];
    return !store_is_remote(path) || (copying->copies[index] = get_copy(path, err));
}

bool store_localize(Arena *arena, Names *paths, Error *err)
{
    bool any_remote = false;
    EACH (path, *paths)
        any_remote |= store_is_remote(*path);
    if (!any_remote)
        return true;
    Copying copying = { *paths, NEW_ARRAY(arena, Piece *, paths->len) };
    bool copied = store_in_parallel(paths->len, copy_nth, &copying, err);
    *paths = VEC_COPY(arena, *paths);
    for (int i = 0; i < paths->len; i++)
        if (OWN(arena, copying.copies[i], put_back_piece))
            paths->items[i] = copying.copies[i]->content;
    return copied;
}

void store_name_originals(Error *err)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    if (!cache.objects || !err->message || !strstr(err->message, "/" FILE_PREFIX))
        return;
    g_autoptr(GString) message = g_string_new(err->message);
    GHashTableIter each;
    g_hash_table_iter_init(&each, cache.objects);
    for (Object *object; g_hash_table_iter_next(&each, NULL, (void **)&object);) {
        const Piece *copy = piece_of(object, WHOLE);
        if (copy && copy->content)
            g_string_replace(message, copy->content, object->path, 0);
    }
    g_set_str(&err->message, message->str);
}

static void stop_expecting(Expected *all)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    for (int i = 0; i < all->end - all->object; i++)
        if (find_expected(all[i].object->path) == &all[i])
            g_hash_table_remove(cache.expected, all[i].object->path);
}

void store_expect(Arena *arena, StoreObjects objects)
{
    StoreObjects own = { 0 };
    EACH (object, objects)
        if (store_is_remote(object->path))
            PUSH(arena, own,
                 (StoreObject){ arena_strdup(arena, object->path),
                                CLAMP(object->starts_at, 0, (int64_t)INT_MAX / 2 * PIECE_BYTES) });
    if (!own.len)
        return;
    Expected *all = OWN(arena, NEW_ARRAY(arena, Expected, own.len), stop_expecting);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    cache.expected = cache.expected ?: g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < own.len; i++) {
        all[i] = (Expected){ &own.items[i], own.items + own.len };
        g_hash_table_replace(cache.expected, (char *)own.items[i].path, &all[i]);
    }
}

void cache_confirm(const char *path, const char *etag)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    Object *object = find_object(path);
    if (object && etag && same_etag(object->etag, etag))
        object->checked_at = g_get_monotonic_time();
    else if (object && object->size >= 0)
        drop_object(object);
}

void cache_forget(const char *path)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    drop_object(find_object(path));
}

static void keep(const char *path, const char *etag, int number, char *content, int64_t size)
{
    drop_object(find_object(path));
    Object *object = hold_object(path);
    accept_version(object, etag, size);
    Piece *piece = new_piece(object, number);
    fill_piece(piece, content, size);
    release_piece(piece);
    release_object(object);
}

void cache_keep_bytes(const char *path, const char *etag, const void *data, size_t size)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    if (size && size <= PIECE_BYTES)
        keep(path, etag, 0, g_memdup2(data, size), size);
    else
        drop_object(find_object(path));
}

void cache_keep_file(const char *path, const char *etag, const char *file, int64_t size)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    keep(path, etag, WHOLE, g_strdup(file), size);
}

void cache_move(const char *from, const char *to, const char *etag)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    drop_object(find_object(to));
    const Object *object = find_object(from);
    Piece *copy = object ? piece_of(object, WHOLE) : NULL;
    if (!copy || copy->users)
        return;
    char *file = g_steal_pointer(&copy->content);
    int64_t size = copy->size;
    evict(copy);
    keep(to, etag, WHOLE, file, size);
}

static char *in_folder(Arena *arena, char *const *folder, const char *name, Error *err)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    return *folder ? store_join(arena, *folder, name)
                   : fail_unsupported(err, NOWHERE, "S3 in a command that opens no lakehouse");
}

char *cache_new_file(Arena *arena, Error *err)
{
    return in_folder(arena, &cache.scratch,
                     arena_printf(arena, FILE_PREFIX "%s", store_unique_name(arena)), err);
}

char *cache_lock_path(Arena *arena, const char *path, Error *err)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    return in_folder(arena, &cache.locks, arena_printf(arena, FILE_PREFIX "%.32s", digest), err);
}

static void close_cache([[maybe_unused]] void *handle)
{
    g_mutex_lock(&cache.lock);
    GThreadPool *fetchers = g_steal_pointer(&cache.fetchers);
    GThread *sweeper = g_steal_pointer(&cache.sweeper);
    cache.is_closing = true;
    g_cond_signal(&cache.closing);
    g_mutex_unlock(&cache.lock);
    if (fetchers)
        g_thread_pool_free(fetchers, false, true);
    if (sweeper)
        g_thread_join(sweeper);
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    trim(&cache.memory, 0);
    trim(&cache.disk, 0);
    g_clear_pointer(&cache.scratch, g_free);
    g_clear_pointer(&cache.locks, g_free);
    cache.is_closing = false;
}

void store_set_local_folders(Arena *arena, const char *scratch, const char *locks)
{
    G_MUTEX_AUTO_LOCK(&cache.lock, locked);
    if (cache.scratch)
        return;
    cache.scratch = g_strdup(scratch);
    cache.locks = g_strdup(locks);
    arena_own(arena, &cache, close_cache);
}
