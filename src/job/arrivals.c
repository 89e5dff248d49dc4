/* job/arrivals.c: compares listings of a folder, as sorted hashes of the files' paths. */
#include "job/arrivals.h"

#include "store/store.h"

#include <stdlib.h>
#include <xxhash.h>

enum {
    MOST_DEPTH = 32,   /* also ends a loop of links */
    REST_PER_WORK = 20 /* so that a large folder takes a twentieth of a core */
};
#define LEAST_REST (G_TIME_SPAN_SECOND / 2)

struct Arrivals {
    const char *folder, *memory;
    GArray *known, *listed;
    uint64_t news; /* a digest of the new files with their sizes and times; 0 for none */
    int64_t listed_at, changed_at, next_listing; /* on the monotonic clock */
};

static int compare_hashes(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* Hidden files are those that readers pass over, such as a file that is still being uploaded. */
static bool list_folder(Arrivals *arrivals, const char *folder, int depth, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntries entries = { 0 };
    if (depth <= MOST_DEPTH && !store_list(arena, folder, &entries, err))
        return false;
    EACH (entry, entries) {
        const char *path = store_join(arena, folder, entry->name);
        if (*entry->name == '.' || (*entry->name == '_' && !strchr(entry->name, '=')))
            continue;
        if (entry->is_folder && !list_folder(arrivals, path, depth + 1, err))
            return false;
        if (entry->is_folder)
            continue;
        path += strlen(arrivals->folder);
        uint64_t hash = XXH3_64bits(path, strlen(path));
        g_array_append_val(arrivals->listed, hash);
        if (!g_array_binary_search(arrivals->known, &hash, compare_hashes, NULL))
            arrivals->news += XXH3_64bits(
                (int64_t[]){ (int64_t)hash, entry->size, entry->modified }, 3 * sizeof(int64_t));
    }
    return true;
}

static bool list(Arrivals *arrivals, Error *err)
{
    uint64_t before = arrivals->news;
    int64_t start = g_get_monotonic_time();
    arrivals->news = 0;
    g_array_set_size(arrivals->listed, 0);
    bool listed = list_folder(arrivals, arrivals->folder, 0, err);
    g_array_sort(arrivals->listed, compare_hashes);
    arrivals->listed_at = g_get_monotonic_time();
    arrivals->next_listing = start + MAX((arrivals->listed_at - start) * REST_PER_WORK, LEAST_REST);
    if (!listed)
        arrivals->news = 0;
    if (arrivals->news != before)
        arrivals->changed_at = arrivals->listed_at;
    return listed;
}

static void know(Arrivals *arrivals, const void *hashes, size_t count)
{
    g_array_set_size(arrivals->known, 0);
    g_array_append_vals(arrivals->known, hashes, count);
    arrivals->news = 0;
}

bool arrivals_accept(Arrivals *arrivals, Error *err)
{
    const GArray *listed = arrivals->listed;
    know(arrivals, listed->data, listed->len);
    return store_replace(arrivals->memory, listed->data ?: "", listed->len * sizeof(uint64_t), err);
}

static GArray *new_hashes(Arena *arena)
{
    return OWN(arena, g_array_new(false, false, sizeof(uint64_t)), g_array_unref);
}

Arrivals *arrivals_open(Arena *arena, const char *folder, const char *memory, Error *err)
{
    Arrivals *arrivals = NEW(arena, Arrivals, folder, memory, new_hashes(arena), new_hashes(arena));
    if (!store_exists(memory))
        return list(arrivals, err) && arrivals_accept(arrivals, err) ? arrivals : NULL;
    g_autoptr(Arena) scratch = arena_new();
    size_t size;
    const char *hashes = store_read(scratch, memory, &size, err);
    if (!hashes)
        return NULL;
    know(arrivals, hashes, size / sizeof(uint64_t));
    return arrivals;
}

bool arrivals_look(Arrivals *arrivals, int64_t quiet, bool *ready, Error *err)
{
    /* A name that has gone is forgotten, so that a file can arrive under it again. */
    if (g_get_monotonic_time() >= arrivals->next_listing &&
        (!list(arrivals, err) || (!arrivals->news && arrivals->listed->len < arrivals->known->len &&
                                  !arrivals_accept(arrivals, err))))
        return false;
    *ready = arrivals->news && arrivals->listed_at - arrivals->changed_at >= MAX(quiet, 1);
    return true;
}
