/* The store on a POSIX file system. A name is durable once its folder has been synced. */
#include "store/backend.h"
#include "store/descriptor.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib/gstdio.h>

static char *local_read(Arena *arena, const char *path, size_t *size, Error *err)
{
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return fail_errno(err, "read", path);
    char *data = arena_bytes(arena, status.st_size + 1);
    data[status.st_size] = '\0';
    if (size)
        *size = status.st_size;
    return descriptor_read(file, path, 0, data, status.st_size, err) ? data : NULL;
}

static bool local_read_at(const char *path, int64_t offset, void *data, size_t size, Error *err)
{
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_errno(err, "read", path);
    return descriptor_read(file, path, offset, data, size, err);
}

typedef struct LocalReader {
    StoreReader base;
    int file;
    GMappedFile *map;
} LocalReader;

static void close_reader(LocalReader *reader)
{
    g_clear_pointer(&reader->map, g_mapped_file_unref);
    close(reader->file);
}

static StoreReader *local_open(Arena *arena, const char *path, Error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    return file < 0
               ? fail_errno(err, "read", path)
               : OWN(arena, NEW(arena, LocalReader, { &local_store, path }, file), close_reader);
}

static bool local_reader_read(const StoreReader *reader, int64_t offset, void *data, size_t size,
                              Error *err)
{
    return descriptor_read(((const LocalReader *)reader)->file, reader->path, offset, data, size,
                           err);
}

static const uint8_t *local_reader_map(StoreReader *base)
{
    LocalReader *reader = (LocalReader *)base;
    if (!reader->map)
        reader->map = g_mapped_file_new_from_fd(reader->file, false, NULL);
    return reader->map ? (uint8_t *)g_mapped_file_get_contents(reader->map) : NULL;
}

static const void *local_map(Arena *arena, const char *path, size_t size)
{
    GMappedFile *map = OWN(arena, g_mapped_file_new(path, false, NULL), g_mapped_file_unref);
    return map && g_mapped_file_get_length(map) == size ? g_mapped_file_get_contents(map) : NULL;
}

static bool find_entry(int folder, const char *path, StoreEntry *entry)
{
    struct stat status;
    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    bool is_link = S_ISLNK(status.st_mode);
    if (is_link && fstatat(folder, path, &status, 0) != 0)
        return false;
    const char *slash = strrchr(path, '/');
    *entry = (StoreEntry){
        .name = slash ? slash + 1 : path,
        .is_folder = S_ISDIR(status.st_mode),
        .size = status.st_size,
        .modified = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000,
        .is_link = is_link,
    };
    return true;
}

static bool local_stat(const char *path, StoreEntry *entry, Error *err)
{
    return find_entry(AT_FDCWD, path, entry) || fail_errno(err, "read", path);
}

/* A disk that keeps failing must not make things seem absent. Whoever reads next reports it. */
static bool local_exists(const char *path)
{
    for (int attempt = 0; attempt < 2; attempt++) {
        if (access(path, F_OK) == 0)
            return true;
        if (errno != EIO && errno != ESTALE)
            return false;
    }
    return true;
}

bool store_is_link(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

bool store_is_within(const char *path, const char *folder)
{
    g_autofree char *root = realpath(folder, NULL), *real = realpath(path, NULL);
    g_autofree char *part = g_strdup(path);
    while (root && !real && !store_is_link(part) && strrchr(part, '/')) {
        *strrchr(part, '/') = '\0';
        real = realpath(part, NULL);
    }
    return !root || (real && g_str_has_prefix(real, root) && strchr("/", real[strlen(root)]));
}

static bool local_list_names(Arena *arena, const char *folder, Names *names, Error *err)
{
    *names = (Names){ 0 };
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT || fail_errno(err, "list", folder);
    for (struct dirent *entry; (errno = 0, entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            PUSH(arena, *names, arena_strdup(arena, entry->d_name));
    bool whole = !errno || fail_errno(err, "list", folder);
    closedir(listing);
    names_sort(*names);
    return whole;
}

static bool local_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err)
{
    *entries = (StoreEntries){ 0 };
    Names names;
    if (!store_list_names(arena, folder, &names, err))
        return false;
    /* Asking relative to the folder spares the kernel a walk of the whole path for each. */
    g_autofd int opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (opened < 0)
        return errno == ENOENT || fail_errno(err, "list", folder);
    EACH (name, names) {
        StoreEntry entry;
        if (find_entry(opened, *name, &entry))
            PUSH(arena, *entries, entry);
        else if (errno != ENOENT && errno != ENOTDIR) /* else deleted since it was listed */
            return fail_errno(err, "read", store_join(arena, folder, *name));
    }
    return true;
}

static bool local_sync_folder(const char *path, Error *err)
{
    if (!store_is_durable())
        return true;
    g_autofd int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system does not sync folders. */
    return (folder >= 0 && (fsync(folder) == 0 || errno == EINVAL)) ||
           fail_errno(err, "sync", path);
}

static bool sync_parent(const char *path, Error *err)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return store_sync_folder(parent, err);
}

static bool local_make_folder(const char *path, Error *err)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (strcmp(parent, path) != 0 && !store_make_folder(parent, err))
        return false;
    store_crash_point();
    if (mkdir(path, 0777) != 0 && (errno != EEXIST || !g_file_test(path, G_FILE_TEST_IS_DIR)))
        return fail_errno(err, "make the folder", path);
    if (sync_parent(path, err))
        return true;
    rmdir(path); /* or the next writer would take it for durable */
    return false;
}

static int open_with_folder(const char *path, int flags, Error *err)
{
    int file = open(path, flags | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 && errno == ENOENT) {
        g_autofree char *parent = g_path_get_dirname(path);
        if (!store_make_folder(parent, err))
            return -1;
        file = open(path, flags | O_CREAT | O_CLOEXEC, 0666);
    }
    if (file < 0)
        fail_errno(err, "create", path);
    return file;
}

typedef struct LocalWriter {
    StoreWriter base;
    int file;
    bool finished;
    SyncGroup *group; /* or NULL */

    GMutex lock; /* over the rest */
    int64_t unsynced;
    GThread *syncer; /* which may have ended */
    bool is_syncing;
    int sync_errno; /* the kernel reports a failure only once */
} LocalWriter;

static void *sync_so_far(void *data)
{
    LocalWriter *writer = data;
    int failure = fdatasync(writer->file) == 0 ? 0 : errno;
    G_MUTEX_AUTO_LOCK(&writer->lock, locked);
    writer->sync_errno = writer->sync_errno ?: failure;
    writer->is_syncing = false;
    return NULL;
}

/* Sets errno if that sync, or an earlier one, failed. */
static bool await_syncer(LocalWriter *writer)
{
    if (writer->syncer)
        g_thread_join(g_steal_pointer(&writer->syncer));
    return !(errno = writer->sync_errno);
}

/* A disk's own cache takes long to empty, so a large file is synced as it grows, by a thread of
 * its own. Little is then left to wait for at its end. */
static void sync_behind(LocalWriter *writer, size_t written)
{
    enum { WORTH_A_SYNC = 12 << 20 };
    G_MUTEX_AUTO_LOCK(&writer->lock, locked);
    if ((writer->unsynced += written) < WORTH_A_SYNC || writer->is_syncing || !await_syncer(writer))
        return;
    writer->unsynced = 0;
    writer->is_syncing = true;
    writer->syncer = g_thread_new("sync", sync_so_far, writer);
}

static void abandon(void *handle)
{
    LocalWriter *writer = handle;
    await_syncer(writer);
    g_clear_fd(&writer->file, NULL);
    if (!writer->finished)
        unlink(writer->base.path);
}

static StoreWriter *local_create(Arena *arena, SyncGroup *group, const char *path, Error *err)
{
    store_crash_point();
    if (group && !sync_group_make_folders(group, path, err))
        return NULL;
    int file = open_with_folder(path, O_WRONLY | O_EXCL, err);
    if (file < 0)
        return NULL;
    return arena_own(
        arena,
        NEW(arena, LocalWriter, { &local_store, arena_strdup(arena, path) }, file, .group = group),
        abandon);
}

static bool local_write_at(StoreWriter *base, int64_t offset, const void *data, size_t size,
                           Error *err)
{
    enum { WORTH_A_HEAD_START = 64 << 10 };
    LocalWriter *writer = (LocalWriter *)base;
    store_crash_point();
    if (!descriptor_write(writer->file, writer->base.path, offset, data, size, err))
        return false;
    if (store_is_durable() && size >= WORTH_A_HEAD_START)
        sync_file_range(writer->file, offset, size, SYNC_FILE_RANGE_WRITE);
    if (store_is_durable())
        sync_behind(writer, size);
    return true;
}

static bool sync_and_close(LocalWriter *writer, Error *err)
{
    return (await_syncer(writer) && (!store_is_durable() || fdatasync(writer->file) == 0) &&
            g_clear_fd(&writer->file, NULL)) ||
           fail_errno(err, "write", writer->base.path);
}

static bool local_finish(StoreWriter *base, Error *err)
{
    LocalWriter *writer = (LocalWriter *)base;
    store_crash_point();
    if (!await_syncer(writer))
        return fail_errno(err, "write", writer->base.path);
    if (writer->group)
        sync_group_add(writer->group, writer->base.path, g_steal_fd(&writer->file));
    return writer->finished = writer->group ||
                              (sync_and_close(writer, err) && sync_parent(writer->base.path, err));
}

/* A hidden file beside `path` that holds the data, and that is deleted with the arena. */
static const char *write_draft(Arena *arena, const char *path, const void *data, size_t size,
                               Error *err)
{
    char *name = arena_printf(arena, ".%s.tmp", store_unique_name(arena));
    StoreWriter *draft =
        store_create(arena, store_join(arena, store_parent(arena, path), name), err);
    bool written = draft && store_write_at(draft, 0, data, size, err) &&
                   sync_and_close((LocalWriter *)draft, err);
    return written ? draft->path : NULL;
}

static bool local_put_if_absent(const char *path, const void *data, size_t size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *draft = write_draft(arena, path, data, size, err);
    if (!draft)
        return false;
    store_crash_point();
    if (link(draft, path) != 0)
        return errno == EEXIST ? fail(err, "PATH_ALREADY_EXISTS", NOWHERE, "%s exists", path)
                               : fail_errno(err, "create", path);
    store_crash_point();
    return sync_parent(path, err);
}

static bool local_rename(const char *from, const char *to, Error *err)
{
    store_crash_point();
    return rename(from, to) == 0 ? sync_parent(to, err) : (bool)fail_errno(err, "replace", to);
}

static bool local_adopt(const char *from, const char *to, Error *err)
{
    g_autofree char *folder = g_path_get_dirname(to);
    g_autofd int file = open(from, O_RDONLY | O_CLOEXEC);
    if (file < 0 || (store_is_durable() && fdatasync(file) != 0))
        return fail_errno(err, "sync", from);
    return store_make_folder(folder, err) && local_rename(from, to, err);
}

static bool local_replace(const char *path, const void *data, size_t size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *draft = write_draft(arena, path, data, size, err);
    return draft && store_rename(draft, path, err);
}

static bool local_overwrite(const char *path, const void *data, size_t size, bool durable,
                            Error *err)
{
    bool is_new = !store_exists(path);
    LocalWriter writer = { { &local_store, path }, open_with_folder(path, O_WRONLY, err) };
    bool written = writer.file >= 0 && (!is_new || sync_parent(path, err)) &&
                   store_write_at(&writer.base, 0, data, size, err) &&
                   (!durable || sync_and_close(&writer, err));
    await_syncer(&writer);
    g_clear_fd(&writer.file, NULL);
    return written;
}

static bool local_delete(const char *path, Error *err)
{
    store_crash_point();
    return remove(path) == 0 || errno == ENOENT || fail_errno(err, "delete", path);
}

static bool local_delete_tree(const char *path, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct stat status;
    Names names = { 0 };
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
        !store_list_names(arena, path, &names, err))
        return false;
    EACH (name, names)
        if (!store_delete_tree(store_join(arena, path, *name), err))
            return false;
    return store_delete(path, err);
}

static void close_lock(void *handle)
{
    close(*(int *)handle);
}

static bool fail_held(int file, Error *err)
{
    char holder[256] = "";
    bool known = pread(file, holder, sizeof holder - 1, 0) > 0;
    return fail(err, "LOCK_HELD", NOWHERE, "%s", known ? holder : "another process");
}

static bool local_lock(Arena *arena, const char *path, bool waits, Error *err)
{
    g_autofd int file = open_with_folder(path, O_RDWR, err);
    if (file < 0)
        return false;
    while (flock(file, LOCK_EX | (waits ? 0 : LOCK_NB)) != 0)
        if (errno != EINTR)
            return errno == EWOULDBLOCK ? fail_held(file, err)
                                        : (bool)fail_errno(err, "lock", path);

    /* The NUL ends the text in place of truncating, which makes some file systems flush. */
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *since = g_date_time_format(now, "%F %T UTC");
    char *holder =
        arena_printf(arena, "process %d on %s, since %s", getpid(), g_get_host_name(), since);
    if (pwrite(file, holder, strlen(holder) + 1, 0) < 0)
        return fail_errno(err, "write", path);
    arena_own(arena, NEW(arena, int, g_steal_fd(&file)), close_lock);
    return true;
}

static bool local_lock_folder(Arena *arena, const char *path, bool shared, Error *err)
{
    for (;;) {
        g_autofd int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0)
            return errno == ENOENT || fail_errno(err, "lock", path);
        if (flock(folder, shared ? LOCK_SH : LOCK_EX) != 0) {
            if (errno == EINTR)
                continue;
            return true; /* some network file systems have no locks on folders */
        }
        /* Another folder may have taken the name during the wait. */
        struct stat held, named;
        if (fstat(folder, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino)
            return arena_own(arena, NEW(arena, int, g_steal_fd(&folder)), close_lock);
    }
}

const StoreBackend local_store = {
    .read = local_read,
    .read_at = local_read_at,
    .open = local_open,
    .reader_read = local_reader_read,
    .reader_map = local_reader_map,
    .map = local_map,
    .stat = local_stat,
    .exists = local_exists,
    .list = local_list,
    .list_names = local_list_names,
    .make_folder = local_make_folder,
    .sync_folder = local_sync_folder,
    .put_if_absent = local_put_if_absent,
    .replace = local_replace,
    .overwrite = local_overwrite,
    .rename = local_rename,
    .adopt = local_adopt,
    .delete_one = local_delete,
    .delete_tree = local_delete_tree,
    .create = local_create,
    .write_at = local_write_at,
    .finish = local_finish,
    .lock = local_lock,
    .lock_folder = local_lock_folder,
};
