/* All watches share one inotify instance, since a user may have few, and one thread that reads it.
 * A folder that does not exist is awaited in the nearest folder above it that does. */
#include "store/watch.h"

#include "store/remote.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <glib/gstdio.h>

#define WANTED_EVENTS                                                                              \
    (IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE | IN_DELETE | IN_MOVE_SELF | IN_ONLYDIR)
#define ZFS_MAGIC 0x2fc12fc1

enum {
    MOST_PATHS = 100000,
    REMOTE = -2,                     /* in place of a descriptor, for all remote folders */
    BLIND_POLL = G_USEC_PER_SEC,     /* between listings, without events */
    IDLE_POLL = 30 * G_USEC_PER_SEC, /* with them: a link's target or a mount may change unseen */
    POLL_PER_LISTING_TIME = 100,
    POLL_PER_REMOTE_LISTING_TIME = 10, /* which is spent waiting, not working */
};

struct Watch {
    Waker *waker;
    bool blind; /* some folder may change without an event */
    bool is_remote;
    int64_t quiet_since, listing_time;
    GHashTable *closed_before; /* `closed`, as it was last taken */

    /* Under the hub's lock: */
    bool unknown;
    GPtrArray *paths;
    GHashTable *writing, *closed;
};

typedef struct Interest {
    Watch *watch;
    char *folder;
    char *awaited; /* the one entry of the folder that matters, or NULL */
} Interest;

static struct {
    GMutex start_lock; /* over `watches`, and the start and end of the rest */
    int watches;
    int events, stop; /* descriptors; `events` is -1 if inotify cannot be had */
    GThread *reader;

    GMutex lock;
    GHashTable *interests; /* watch descriptor to a GPtrArray of them */
} hub;

static GHashTable *path_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void lose_track(Watch *watch)
{
    watch->unknown = true;
    g_ptr_array_set_size(watch->paths, 0);
    g_hash_table_remove_all(watch->writing);
    g_hash_table_remove_all(watch->closed);
    waker_wake(watch->waker);
}

static void note_entry(Watch *watch, const char *path, uint32_t mask)
{
    if (mask & IN_MODIFY) {
        g_hash_table_add(watch->writing, g_strdup(path));
        return;
    }
    g_hash_table_remove(watch->writing, path);
    if (mask & (IN_CLOSE_WRITE | IN_MOVED_TO))
        g_hash_table_add(watch->closed, g_strdup(path));
    g_ptr_array_add(watch->paths, g_strdup(path));
    waker_wake(watch->waker);
}

static void tell(const Interest *interest, const struct inotify_event *event)
{
    Watch *watch = interest->watch;
    if (!event->len || watch->paths->len + g_hash_table_size(watch->writing) > MOST_PATHS ||
        g_strcmp0(interest->awaited, event->name) == 0) {
        lose_track(watch);
    } else if (!interest->awaited && event->name[0] != '.') {
        g_autofree char *path = g_strconcat(interest->folder, "/", event->name, NULL);
        note_entry(watch, path, event->mask);
    }
}

static void tell_all([[maybe_unused]] void *descriptor, void *interests, void *event)
{
    const GPtrArray *list = interests;
    for (guint i = 0; i < list->len; i++)
        tell(list->pdata[i], event);
}

static void dispatch(struct inotify_event *event)
{
    void *descriptor = GINT_TO_POINTER(event->wd);
    GPtrArray *interests = g_hash_table_lookup(hub.interests, descriptor);
    if (event->mask & IN_Q_OVERFLOW)
        g_hash_table_foreach(hub.interests, tell_all, event);
    if (!interests)
        return;
    tell_all(descriptor, interests, event);
    if (event->mask & (IN_IGNORED | IN_MOVE_SELF)) {
        inotify_rm_watch(hub.events, event->wd);
        g_hash_table_remove(hub.interests, descriptor);
    }
}

/* The caller holds the lock. */
static void read_events(void)
{
    _Alignas(struct inotify_event) char buffer[16 << 10];
    for (ssize_t size; (size = read(hub.events, buffer, sizeof buffer)) > 0;)
        for (char *at = buffer; at < buffer + size;) {
            struct inotify_event *event = (struct inotify_event *)at;
            dispatch(event);
            at += sizeof *event + event->len;
        }
}

static void *await_events([[maybe_unused]] void *data)
{
    struct pollfd awaited[] = { { hub.events, POLLIN }, { hub.stop, POLLIN } };
    while (poll(awaited, G_N_ELEMENTS(awaited), -1) < 0 || !awaited[1].revents) {
        G_MUTEX_AUTO_LOCK(&hub.lock, locked);
        read_events();
    }
    return NULL;
}

static void join_hub(void)
{
    G_MUTEX_AUTO_LOCK(&hub.start_lock, locked);
    if (hub.watches++)
        return;
    hub.interests = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    hub.stop = eventfd(0, EFD_CLOEXEC);
    hub.events = hub.stop < 0 ? -1 : inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    hub.reader = hub.events < 0 ? NULL : g_thread_new("watch", await_events, NULL);
}

static void leave_hub(void)
{
    G_MUTEX_AUTO_LOCK(&hub.start_lock, locked);
    if (--hub.watches)
        return;
    if (hub.reader) {
        eventfd_write(hub.stop, 1);
        g_thread_join(hub.reader);
    }
    g_clear_fd(&hub.events, NULL);
    g_clear_fd(&hub.stop, NULL);
    g_hash_table_unref(hub.interests);
}

static gboolean withdraw(void *descriptor, void *interests, void *watch)
{
    GPtrArray *list = interests;
    for (guint i = list->len; i-- > 0;)
        if (((Interest *)list->pdata[i])->watch == watch)
            g_ptr_array_remove_index_fast(list, i);
    if (!list->len)
        inotify_rm_watch(hub.events, GPOINTER_TO_INT(descriptor));
    return !list->len;
}

static void release_watch(Watch *watch)
{
    g_mutex_lock(&hub.lock);
    g_hash_table_foreach_remove(hub.interests, withdraw, watch);
    g_mutex_unlock(&hub.lock);
    leave_hub();
    g_ptr_array_unref(watch->paths);
    g_hash_table_unref(watch->writing);
    g_hash_table_unref(watch->closed);
    g_hash_table_unref(watch->closed_before);
}

Watch *watch_new(Arena *arena, Waker *waker)
{
    join_hub();
    Watch *watch = NEW(arena, Watch, waker, .quiet_since = g_get_monotonic_time(),
                       .paths = g_ptr_array_new_with_free_func(g_free), .writing = path_set_new(),
                       .closed = path_set_new(), .closed_before = path_set_new());
    return OWN(arena, watch, release_watch);
}

/* Elsewhere, another machine or the host of a container may write. */
static bool is_local(const char *path)
{
    static const uint32_t kinds[] = { EXT4_SUPER_MAGIC,  XFS_SUPER_MAGIC,
                                      BTRFS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC,
                                      F2FS_SUPER_MAGIC,  TMPFS_MAGIC,
                                      ZFS_MAGIC };
    struct statfs system = { 0 };
    statfs(path, &system);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if ((uint32_t)system.f_type == kinds[i])
            return true;
    return false;
}

static void free_interest(void *handle)
{
    Interest *interest = handle;
    g_free(interest->folder);
    g_free(interest->awaited);
    g_free(interest);
}

static void add_interest(int descriptor, Watch *watch, const char *folder, const char *awaited)
{
    GPtrArray *list = g_hash_table_lookup(hub.interests, GINT_TO_POINTER(descriptor));
    if (!list)
        g_hash_table_insert(hub.interests, GINT_TO_POINTER(descriptor),
                            list = g_ptr_array_new_with_free_func(free_interest));
    for (guint i = 0; i < list->len; i++) {
        const Interest *known = list->pdata[i];
        if (known->watch == watch && g_str_equal(known->folder, folder) &&
            g_strcmp0(known->awaited, awaited) == 0)
            return;
    }
    Interest interest = { watch, g_strdup(folder), g_strdup(awaited) };
    g_ptr_array_add(list, g_memdup2(&interest, sizeof interest));
}

static void add_folder(Watch *watch, const char *folder, const char *awaited)
{
    const char *path = *folder ? folder : "/";
    int descriptor = inotify_add_watch(hub.events, path, WANTED_EVENTS);
    bool is_missing = descriptor < 0 && (errno == ENOENT || errno == ENOTDIR);
    g_autofree char *parent = g_path_get_dirname(path), *name = g_path_get_basename(path);
    if (is_missing && !g_str_equal(parent, path)) {
        add_folder(watch, parent, name);
        /* It may have been made just now. */
        if ((descriptor = inotify_add_watch(hub.events, path, WANTED_EVENTS)) < 0)
            return;
    }
    watch->blind |= descriptor < 0 || !is_local(path);
    if (descriptor >= 0)
        add_interest(descriptor, watch, folder, awaited);
}

static int64_t next_poll(const Watch *watch)
{
    int factor = watch->is_remote ? POLL_PER_REMOTE_LISTING_TIME : POLL_PER_LISTING_TIME;
    return watch->quiet_since +
           MAX(watch->blind ? BLIND_POLL : IDLE_POLL, watch->listing_time * factor);
}

void watch_folder(Watch *watch, const char *folder)
{
    G_MUTEX_AUTO_LOCK(&hub.lock, locked);
    if (store_is_remote(folder)) {
        watch->blind = watch->is_remote = true;
        add_interest(REMOTE, watch, folder, NULL);
    } else {
        add_folder(watch, folder, NULL);
    }
    waker_wake_at(watch->waker, next_poll(watch));
}

void watch_tell(const char *folder)
{
    G_MUTEX_AUTO_LOCK(&hub.start_lock, started);
    G_MUTEX_AUTO_LOCK(&hub.lock, locked);
    const GPtrArray *list =
        hub.watches ? g_hash_table_lookup(hub.interests, GINT_TO_POINTER(REMOTE)) : NULL;
    for (guint i = 0; list && i < list->len; i++) {
        const Interest *interest = list->pdata[i];
        if (g_str_equal(interest->folder, folder)) {
            interest->watch->unknown = true;
            waker_wake(interest->watch->waker);
        }
    }
}

WatchNews watch_take(Arena *arena, Watch *watch)
{
    G_MUTEX_AUTO_LOCK(&hub.lock, locked);
    read_events();
    int64_t now = g_get_monotonic_time();
    if (watch->paths->len && !watch->blind)
        watch->quiet_since = now;
    WatchNews news = { watch->unknown || now >= next_poll(watch) };
    if (news.unknown)
        watch->quiet_since = now;
    for (guint i = 0; i < watch->paths->len; i++)
        PUSH(arena, news.paths, arena_strdup(arena, watch->paths->pdata[i]));
    g_ptr_array_set_size(watch->paths, 0);
    g_hash_table_unref(watch->closed_before);
    watch->closed_before = watch->closed;
    watch->closed = path_set_new();
    watch->unknown = false;
    waker_wake_at(watch->waker, next_poll(watch));
    return news;
}

void watch_note_listing(Watch *watch, int64_t duration)
{
    watch->listing_time = duration;
}

/* The kernel refuses a read lease on a file that is open for writing, but only its owner may ask.
 * A writer that comes while the lease is held sends a signal: SIGURG does nothing. */
Writing watch_ask_kernel(const char *path)
{
    g_autofd int file = is_local(path) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0 || fcntl(file, F_SETSIG, SIGURG) != 0)
        return WRITING_UNKNOWN;
    if (fcntl(file, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN ? WRITING_NOW : WRITING_UNKNOWN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    return WRITING_DONE;
}

Writing watch_writing(Watch *watch, const char *path)
{
    Writing known = watch_ask_kernel(path);
    if (known != WRITING_UNKNOWN)
        return known;
    G_MUTEX_AUTO_LOCK(&hub.lock, locked);
    read_events();
    if (g_hash_table_contains(watch->writing, path))
        return WRITING_SEEN;
    return g_hash_table_contains(watch->closed_before, path) ? WRITING_DONE : WRITING_UNKNOWN;
}
