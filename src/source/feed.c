/* A batch looks at the files that the last one was offered, at those that events have named, and at
 * the head of the backlog. */
#include "source/feed.h"

#include "store/remote.h"
#include "store/watch.h"

/* In microseconds. */
enum {
    QUIET = 2 * G_USEC_PER_SEC, /* a file that may be unfinished has had time to change again */
    LONG_QUIET = 60 * G_USEC_PER_SEC,
    FIRST_PATIENCE = 1000,
    LAST_PATIENCE = G_USEC_PER_SEC / 2,
};

typedef struct Waiting {
    int64_t size; /* 0 if not known */
    char path[];
} Waiting;

struct FileFeed {
    Waker *waker;
    Watch *watch;
    bool listed;
    GPtrArray *offered; /* paths, with those of unfinished files */
    GQueue backlog;     /* of Waiting, oldest first */
    int64_t patience;   /* before unfinished files are looked at again */
};

static void release_feed(FileFeed *feed)
{
    g_ptr_array_unref(feed->offered);
    g_queue_clear_full(&feed->backlog, g_free);
}

FileFeed *feed_new(Arena *arena, Waker *waker)
{
    FileFeed *feed = NEW(arena, FileFeed, waker, waker ? watch_new(arena, waker) : NULL,
                         .offered = g_ptr_array_new_with_free_func(g_free));
    return OWN(arena, feed, release_feed);
}

bool feed_is_ready(const FileFeed *feed)
{
    return feed && (feed->listed || feed->watch);
}

static Waiting *waiting_new(const char *path, int64_t size)
{
    Waiting *file = g_malloc(sizeof *file + strlen(path) + 1);
    file->size = size;
    memcpy(file->path, path, strlen(path) + 1);
    return file;
}

static Names take_candidates(Arena *arena, FileFeed *feed, BatchLimit limit, Names changed)
{
    Names paths = { 0 };
    for (guint i = 0; i < feed->offered->len; i++)
        PUSH(arena, paths, arena_strdup(arena, feed->offered->pdata[i]));
    if (!feed->backlog.length)
        PUSH_ALL(arena, paths, changed);
    else
        EACH (path, changed)
            g_queue_push_tail(&feed->backlog, waiting_new(*path, 0));
    BatchLimit taken = { 0 };
    for (Waiting *next;
         (next = g_queue_peek_head(&feed->backlog)) && limit_admits(limit, &taken, next->size);) {
        PUSH(arena, paths, arena_strdup(arena, next->path));
        g_free(g_queue_pop_head(&feed->backlog));
    }
    return paths;
}

bool feed_list(Arena *arena, const FileRequest *request, const ReadOptions *options, bool whole,
               Listing *listing, Error *err)
{
    FileFeed *feed = request->feed;
    WatchNews news = feed->watch ? watch_take(arena, feed->watch) : (WatchNews){ 0 };
    if (news.paths.len)
        feed->patience = 0;
    ListingScope scope = { feed->watch, feed->watch && request->streaming,
                           .partial = feed->listed && !whole && !news.unknown };
    if (scope.partial)
        scope.paths = take_candidates(arena, feed, options->listing.limit, news.paths);
    else
        g_queue_clear_full(&feed->backlog, g_free);
    int64_t start = g_get_monotonic_time();
    bool listed = listing_read_within(arena, request, options, scope, listing, err);
    if (feed->watch && !scope.partial)
        watch_note_listing(feed->watch, g_get_monotonic_time() - start);
    return listed;
}

/* A writer that gives a file such a name means to rename it. */
static bool has_passing_name(const LandingFile *file)
{
    static const char *const endings[] = { ".tmp",      ".temp",       ".part",       ".partial",
                                           ".filepart", ".crdownload", ".inprogress", "~" };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(file->path, endings[i]))
            return true;
    return false;
}

/* Its writer may open it again for each piece. */
static bool looks_cut_off(const ReadOptions *options, const LandingFile *file)
{
    FileFormat format = options->format;
    if (format == FORMAT_UNKNOWN)
        format = landing_file_format(file);
    const char *last_bytes = format_traits(format)->last_bytes;
    g_auto(Error) unreadable = { 0 };
    char last;
    return last_bytes && !options->encoding && !landing_file_is_gzip(file) &&
           store_read_at(file->path, file->size - 1, &last, 1, &unreadable) &&
           !strchr(last_bytes, last);
}

static bool is_finished(FileFeed *feed, const ReadOptions *options, LandingFile *file)
{
    if (store_is_remote(file->path)) /* an object appears whole */
        return true;
    int64_t age = ABS(g_get_real_time() - file->modified);
    Writing writing = watch_writing(feed->watch, file->path);
    if (writing == WRITING_NOW || (writing == WRITING_SEEN && age < LONG_QUIET))
        return false;
    if (age < QUIET &&
        (writing == WRITING_UNKNOWN || has_passing_name(file) || looks_cut_off(options, file)))
        return false;
    /* It may have been finished since it was listed. */
    return landing_files_are_current((LandingFiles){ file, 1 });
}

static LandingFiles without(Arena *arena, LandingFiles files, GHashTable *paths)
{
    LandingFiles kept = { 0 };
    EACH (file, files)
        if (!g_hash_table_contains(paths, file->path))
            PUSH(arena, kept, *file);
    return kept;
}

void feed_offer(Arena *arena, FileFeed *feed, const ReadOptions *options, Listing *listing,
                LandingFiles *files)
{
    g_autoptr(GHashTable) unfinished = g_hash_table_new(g_str_hash, g_str_equal);
    feed->listed = true;
    g_ptr_array_set_size(feed->offered, 0);
    EACH (file, *files)
        if (feed->watch && !is_finished(feed, options, file)) {
            g_hash_table_add(unfinished, (char *)file->path);
            g_ptr_array_add(feed->offered, g_strdup(file->path));
        }
    if (feed->offered->len) {
        listing->files = without(arena, listing->files, unfinished);
        *files = without(arena, *files, unfinished);
        feed->patience = CLAMP(feed->patience * 2, FIRST_PATIENCE, LAST_PATIENCE);
        waker_wake_at(feed->waker, g_get_monotonic_time() + feed->patience);
    }
    EACH (file, *files)
        g_ptr_array_add(feed->offered, g_strdup(file->path));
}

bool feed_limit(FileFeed *feed, BatchLimit limit, LandingFiles *files)
{
    BatchLimit taken = { 0 };
    while (taken.files < files->len && limit_admits(limit, &taken, files->items[taken.files].size))
        continue;
    for (; files->len > taken.files; files->len--) {
        g_queue_push_head(&feed->backlog, waiting_new(LAST(*files).path, LAST(*files).size));
        g_ptr_array_remove_index(feed->offered, feed->offered->len - 1);
    }
    return feed->backlog.length;
}
