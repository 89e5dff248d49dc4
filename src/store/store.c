/* The store on a POSIX file system. A name is durable once its folder has been synced. */
#include "store/store.h"

#include "store/sync_group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <glib/gstdio.h>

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

static bool read_range(int file, const char *path, int64_t offset, char *data, size_t size,
                       Error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, data + done, size - done, offset + done);
        if (count == 0)
            return fail(err, "IO_ERROR", NOWHERE, "%s is shorter than it should be", path);
        if (count < 0 && errno != EINTR)
            return fail_errno(err, "read", path);
        done += MAX(count, 0);
    }
    return true;
}

char *store_read(Arena *arena, const char *path, size_t *size, Error *err)
{
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return fail_errno(err, "read", path);
    char *data = arena_bytes(arena, status.st_size + 1);
    data[status.st_size] = '\0';
    if (size)
        *size = status.st_size;
    return read_range(file, path, 0, data, status.st_size, err) ? data : NULL;
}

bool store_read_at(const char *path, int64_t offset, void *data, size_t size, Error *err)
{
    g_autofd int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail_errno(err, "read", path);
    return read_range(file, path, offset, data, size, err);
}

struct StoreReader {
    const char *path;
    int file;
    GMappedFile *map;
};

static void close_reader(StoreReader *reader)
{
    g_clear_pointer(&reader->map, g_mapped_file_unref);
    close(reader->file);
}

StoreReader *store_open(Arena *arena, const char *path, Error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    return file < 0 ? fail_errno(err, "read", path)
                    : OWN(arena, NEW(arena, StoreReader, path, file), close_reader);
}

bool store_reader_read(const StoreReader *reader, int64_t offset, void *data, size_t size,
                       Error *err)
{
    return read_range(reader->file, reader->path, offset, data, size, err);
}

const uint8_t *store_reader_map(StoreReader *reader)
{
    if (!reader->map)
        reader->map = g_mapped_file_new_from_fd(reader->file, false, NULL);
    return reader->map ? (uint8_t *)g_mapped_file_get_contents(reader->map) : NULL;
}

const char *store_reader_path(const StoreReader *reader)
{
    return reader->path;
}

const void *store_map(Arena *arena, const char *path, size_t size)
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

bool store_stat(const char *path, StoreEntry *entry, Error *err)
{
    return find_entry(AT_FDCWD, path, entry) || fail_errno(err, "read", path);
}

bool store_exists(const char *path)
{
    return access(path, F_OK) == 0;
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

bool store_is_stale_draft(const char *path)
{
    g_auto(Error) err = { 0 };
    StoreEntry entry;
    return g_str_has_suffix(path, ".tmp") && store_stat(path, &entry, &err) &&
           entry.modified < g_get_real_time() - G_TIME_SPAN_DAY;
}

bool store_list_names(Arena *arena, const char *folder, Names *names, Error *err)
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

bool store_list(Arena *arena, const char *folder, StoreEntries *entries, Error *err)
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

static bool is_durable = true;

void store_forgo_durability(void)
{
    is_durable = false;
}

bool store_is_durable(void)
{
    return is_durable;
}

bool store_sync_folder(const char *path, Error *err)
{
    if (!is_durable)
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

bool store_make_folder(const char *path, Error *err)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    g_autofree char *parent = g_path_get_dirname(path);
    if (strcmp(parent, path) != 0 && !store_make_folder(parent, err))
        return false;
    store_crash_point();
    if (mkdir(path, 0777) != 0 && (errno != EEXIST || !g_file_test(path, G_FILE_TEST_IS_DIR)))
        return fail_errno(err, "make the folder", path);
    return sync_parent(path, err);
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

struct StoreWriter {
    const char *path;
    int file;
    bool finished;
    SyncGroup *group; /* or NULL */

    GMutex lock; /* over the rest */
    int64_t unsynced;
    GThread *syncer; /* which may have ended */
    bool is_syncing;
    int sync_errno; /* the kernel reports a failure only once */
};

static void *sync_so_far(void *data)
{
    StoreWriter *writer = data;
    int failure = fdatasync(writer->file) == 0 ? 0 : errno;
    G_MUTEX_AUTO_LOCK(&writer->lock, locked);
    writer->sync_errno = writer->sync_errno ?: failure;
    writer->is_syncing = false;
    return NULL;
}

/* Sets errno if that sync, or an earlier one, failed. */
static bool await_syncer(StoreWriter *writer)
{
    if (writer->syncer)
        g_thread_join(g_steal_pointer(&writer->syncer));
    return !(errno = writer->sync_errno);
}

/* A disk's own cache takes long to empty, so a large file is synced as it grows, by a thread of
 * its own. Little is then left to wait for at its end. */
static void sync_behind(StoreWriter *writer, size_t written)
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
    StoreWriter *writer = handle;
    await_syncer(writer);
    g_clear_fd(&writer->file, NULL);
    if (!writer->finished)
        unlink(writer->path);
}

StoreWriter *store_create_in(Arena *arena, SyncGroup *group, const char *path, Error *err)
{
    store_crash_point();
    if (group && !sync_group_make_folders(group, path, err))
        return NULL;
    int file = open_with_folder(path, O_WRONLY | O_EXCL, err);
    if (file < 0)
        return NULL;
    return arena_own(
        arena, NEW(arena, StoreWriter, arena_strdup(arena, path), file, .group = group), abandon);
}

StoreWriter *store_create(Arena *arena, const char *path, Error *err)
{
    return store_create_in(arena, NULL, path, err);
}

bool store_write_at(StoreWriter *writer, int64_t offset, const void *data, size_t size, Error *err)
{
    enum { WORTH_A_HEAD_START = 64 << 10 };
    store_crash_point();
    for (size_t done = 0; done < size;) {
        ssize_t count = pwrite(writer->file, (const char *)data + done, size - done, offset + done);
        if (count < 0 && errno != EINTR)
            return fail_errno(err, "write", writer->path);
        done += MAX(count, 0);
    }
    if (is_durable && size >= WORTH_A_HEAD_START)
        sync_file_range(writer->file, offset, size, SYNC_FILE_RANGE_WRITE);
    if (is_durable)
        sync_behind(writer, size);
    return true;
}

static bool sync_and_close(StoreWriter *writer, Error *err)
{
    return (await_syncer(writer) && (!is_durable || fdatasync(writer->file) == 0) &&
            g_clear_fd(&writer->file, NULL)) ||
           fail_errno(err, "write", writer->path);
}

bool store_finish(StoreWriter *writer, Error *err)
{
    store_crash_point();
    if (!await_syncer(writer))
        return fail_errno(err, "write", writer->path);
    if (writer->group)
        sync_group_add(writer->group, writer->path, g_steal_fd(&writer->file));
    return writer->finished =
               writer->group || (sync_and_close(writer, err) && sync_parent(writer->path, err));
}

/* A hidden file beside `path` that holds the data, and that is deleted with the arena. */
static const char *write_draft(Arena *arena, const char *path, const void *data, size_t size,
                               Error *err)
{
    char *name = arena_printf(arena, ".%s.tmp", store_unique_name(arena));
    StoreWriter *draft =
        store_create(arena, store_join(arena, store_parent(arena, path), name), err);
    bool written = draft && store_write_at(draft, 0, data, size, err) && sync_and_close(draft, err);
    return written ? draft->path : NULL;
}

bool store_put_if_absent(const char *path, const void *data, size_t size, Error *err)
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

bool store_rename(const char *from, const char *to, Error *err)
{
    store_crash_point();
    return rename(from, to) == 0 ? sync_parent(to, err) : (bool)fail_errno(err, "replace", to);
}

bool store_replace(const char *path, const void *data, size_t size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *draft = write_draft(arena, path, data, size, err);
    return draft && store_rename(draft, path, err);
}

bool store_overwrite(const char *path, const void *data, size_t size, bool durable, Error *err)
{
    bool is_new = !store_exists(path);
    StoreWriter writer = { path, open_with_folder(path, O_WRONLY, err) };
    bool written = writer.file >= 0 && (!is_new || sync_parent(path, err)) &&
                   store_write_at(&writer, 0, data, size, err) &&
                   (!durable || sync_and_close(&writer, err));
    await_syncer(&writer);
    g_clear_fd(&writer.file, NULL);
    return written;
}

bool store_delete(const char *path, Error *err)
{
    store_crash_point();
    return remove(path) == 0 || errno == ENOENT || fail_errno(err, "delete", path);
}

bool store_delete_tree(const char *path, Error *err)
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

static bool take_lock(Arena *arena, const char *path, int flags, Error *err)
{
    g_autofd int file = open_with_folder(path, O_RDWR, err);
    if (file < 0)
        return false;
    while (flock(file, LOCK_EX | flags) != 0)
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

bool store_lock(Arena *arena, const char *path, Error *err)
{
    return take_lock(arena, path, LOCK_NB, err);
}

bool store_lock_waiting(Arena *arena, const char *path, Error *err)
{
    return take_lock(arena, path, 0, err);
}

bool store_lock_folder(Arena *arena, const char *path, bool shared, Error *err)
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
