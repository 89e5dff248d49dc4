/* Compares a listing with what was loaded before. */
#include "source/loaded.h"

#include "base/checksum.h"
#include "base/json.h"
#include "base/remedies.h"
#include "store/store.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CHANGED_FILES_NAMED = 10, MOST_MARKS_IN_STATE = 256 };

typedef struct Mark {
    XXH128_canonical_t path;
    XXH64_canonical_t version;
} Mark;
typedef VEC(Mark) Marks;

/* The root under which the memory has its files. The same written path leads elsewhere after the
 * lakehouse or the project has been moved or copied, and its files are still the same. */
static const char *remembered_root(json_object *memory, const Listing *listing)
{
    bool same_path = !g_strcmp0(json_string(memory, "shown_root"), listing->shown_root);
    return (same_path ? json_string(memory, "root") : NULL) ?: listing->root;
}

static Mark mark_of(GString *path, const char *root, const Listing *listing,
                    const LandingFile *file)
{
    g_string_append(g_string_assign(path, root), file->path + strlen(listing->root));
    const int64_t version[] = { GINT64_TO_LE(file->size), GINT64_TO_LE(file->modified) };
    Mark mark;
    XXH128_canonicalFromHash(&mark.path, XXH3_128bits(path->str, path->len));
    XXH64_canonicalFromHash(&mark.version, XXH3_64bits(version, sizeof version));
    return mark;
}

static int by_path(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(XXH128_canonical_t));
}

static Mark *find_mark(Marks marks, const Mark *mark)
{
    return marks.len ? bsearch(mark, marks.items, marks.len, sizeof *mark, by_path) : NULL;
}

/* False if the memory is damaged. */
static bool read_marks(Arena *arena, json_object *memory, Marks *marks)
{
    const char *text = json_string(memory, "files");
    gsize size = 0;
    Mark *items = text ? OWN(arena, g_base64_decode(text, &size), g_free) : NULL;
    *marks = (Marks){ items, size / sizeof *items, size / sizeof *items };
    return json_object_is_type(json_member(memory, "files"), json_type_string) &&
           size % sizeof *items == 0;
}

static void write_marks(json_object *memory, Marks marks)
{
    g_autofree char *text = g_base64_encode((const guchar *)marks.items, marks.len * sizeof(Mark));
    json_set_string(memory, "files", text);
}

Names loaded_runs(Arena *arena, json_object *memory)
{
    Names names = json_names(arena, json_member(memory, "runs"));
    EACH (name, names)
        *name = *name ?: "";
    return names;
}

char *loaded_run_extension(Arena *arena, const void *bytes, size_t size)
{
    return arena_printf(arena, "%016" G_GINT64_MODIFIER "x.marks", checksum_of(bytes, size));
}

/* A name with one dot is from before they had a checksum. */
static bool is_whole_run(Arena *arena, const char *path, const StoreEntry *file, const void *bytes)
{
    uint64_t key = checksum_key(path, file->size, file->modified, "");
    const char *extension = strchrnul(file->name, '.');
    if (!checksum_has_passed(key) && *extension && strchr(extension + 1, '.') &&
        !g_str_equal(extension + 1, loaded_run_extension(arena, bytes, file->size)))
        return false;
    checksum_note_passed(key);
    return file->size && file->size % sizeof(Mark) == 0;
}

static bool map_run(Arena *arena, const char *table, const char *name, Marks *marks, Error *err)
{
    const char *path = store_join(arena, table, name);
    StoreEntry file;
    bool exists = store_stat(path, &file, err);
    if (!exists && !error_is(err, "PATH_NOT_FOUND"))
        return false;
    if (exists) {
        size_t size = file.size;
        const void *bytes = store_map(arena, path, size) ?: store_read(arena, path, &size, err);
        if (!bytes)
            return false;
        *marks = (Marks){ (Mark *)bytes, size / sizeof(Mark) };
        if (size == (size_t)file.size && is_whole_run(arena, path, &file, bytes))
            return true;
    }
    fail(err, "FLOW_STATE_DAMAGED", NOWHERE, "%s, which lists files that were loaded, is %s", path,
         exists ? "damaged" : "missing");
    return error_hint(err, FILE_REMEDY);
}

typedef VEC(Marks) MarkRuns;

/* From the oldest on; the last are those in the state itself. */
static bool read_runs(Arena *arena, const char *table, json_object *memory, MarkRuns *runs,
                      Error *err)
{
    Names names = loaded_runs(arena, memory);
    *runs = (MarkRuns){ NEW_ARRAY(arena, Marks, names.len + 1), names.len + 1 };
    for (int i = 0; i < names.len; i++)
        if (!map_run(arena, table, names.items[i], &runs->items[i], err))
            return false;
    if (read_marks(arena, memory, &LAST(*runs)))
        return true;
    fail(err, "FLOW_STATE_DAMAGED", NOWHERE,
         "the record of the files that were loaded from %s is damaged",
         json_string(memory, "shown_root") ?: "a stream");
    return error_hint(err, "Rebuild the table with a full refresh.");
}

static bool is_forgotten(const Mark *mark)
{
    return memcmp(&mark->version, &(XXH64_canonical_t){ 0 }, sizeof mark->version) == 0;
}

static const Mark *find_latest(MarkRuns runs, const Mark *mark)
{
    const Mark *found = NULL;
    for (int i = runs.len; !found && i-- > 0;)
        found = find_mark(runs.items[i], mark);
    return found && !is_forgotten(found) ? found : NULL;
}

bool loaded_choose_new(Arena *arena, const char *table, json_object *memory, const Listing *listing,
                       const ReadOptions *options, LandingFiles *chosen, Error *err)
{
    *chosen = (LandingFiles){ 0 };
    if (!memory) {
        if (options->listing.include_existing)
            *chosen = VEC_COPY(arena, listing->files);
        return true;
    }
    g_autoptr(Arena) scratch = arena_new();
    MarkRuns loaded;
    if (!read_runs(scratch, table, memory, &loaded, err))
        return error_locate(err, options->span);
    const char *root = remembered_root(memory, listing);
    GString *path = arena_string(scratch);
    int changed = 0;
    EACH (file, listing->files) {
        Mark mark = mark_of(path, root, listing, file);
        const Mark *known = find_latest(loaded, &mark);
        if (known && memcmp(known, &mark, sizeof mark) == 0)
            continue;
        if (!known || options->listing.allow_overwrites)
            PUSH(arena, *chosen, *file);
        else if (!file->has_asides && changed++ < CHANGED_FILES_NAMED)
            notice("%s has changed since it was loaded, and is not read again. %s reads it afresh.",
                   file->shown, options->listing.how_to_reload);
    }
    if (changed > CHANGED_FILES_NAMED)
        notice("%d more files have changed since they were loaded.", changed - CHANGED_FILES_NAMED);
    return true;
}

bool loaded_keep_known(const char *table, json_object *memory, const Listing *listing,
                       LandingFiles *files, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *root = remembered_root(memory, listing);
    GString *path = arena_string(arena);
    MarkRuns known;
    if (!read_runs(arena, table, memory, &known, err))
        return false;
    int kept = 0;
    EACH (file, *files) {
        Mark mark = mark_of(path, root, listing, file);
        if (find_latest(known, &mark))
            files->items[kept++] = *file;
    }
    files->len = kept;
    return true;
}

bool loaded_find(const char *table, json_object *memory, const Listing *listing,
                 const LandingFile *file, Loading *loading, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    MarkRuns loaded = { 0 };
    *loading = LOADED_NEVER;
    if (!memory)
        return true;
    if (!read_runs(arena, table, memory, &loaded, err))
        return false;
    Mark mark = mark_of(arena_string(arena), remembered_root(memory, listing), listing, file);
    const Mark *known = find_latest(loaded, &mark);
    if (known)
        *loading = memcmp(known, &mark, sizeof mark) == 0 ? LOADED_AS_IT_IS : LOADED_OTHERWISE;
    return true;
}

static bool keep_known(const char *table, json_object *memory, Listing *listing, bool keeps_changed,
                       int64_t *altered, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    MarkRuns loaded;
    if (!read_runs(arena, table, memory, &loaded, err))
        return false;
    *altered = 0;
    EACH (run, loaded)
        EACH (mark, *run)
            *altered += find_latest(loaded, mark) == mark;
    const char *root = remembered_root(memory, listing);
    GString *path = arena_string(arena);
    int kept = 0;
    EACH (file, listing->files) {
        Mark mark = mark_of(path, root, listing, file);
        const Mark *known = find_latest(loaded, &mark);
        bool is_same = known && memcmp(known, &mark, sizeof mark) == 0;
        *altered -= is_same;
        if (is_same || (known && keeps_changed))
            listing->files.items[kept++] = *file;
    }
    listing->files.len = kept;
    return true;
}

bool loaded_keep_all_known(const char *table, json_object *memory, Listing *listing,
                           int64_t *altered, Error *err)
{
    return keep_known(table, memory, listing, true, altered, err);
}

bool loaded_keep_unchanged(const char *table, json_object *memory, Listing *listing,
                           int64_t *altered, Error *err)
{
    return keep_known(table, memory, listing, false, altered, err);
}

/* Of two marks of one path, that of `added` is kept. */
static Marks merge_marks(Arena *arena, Marks before, Marks added)
{
    Marks all = { NEW_ARRAY(arena, Mark, before.len + added.len) };
    for (int b = 0, a = 0; b < before.len || a < added.len;) {
        int order = a == added.len    ? -1
                    : b == before.len ? 1
                                      : by_path(&before.items[b], &added.items[a]);
        all.items[all.len++] = order < 0 ? before.items[b] : added.items[a++];
        b += order <= 0;
    }
    return all;
}

typedef struct Search {
    Listing listing; /* with only a root */
    const char *remembered;
    Marks marks;
    GString *path;
    int found;
} Search;

static bool search_below(Search *search, const char *path, const StoreEntry *entry, int depth,
                         Error *err)
{
    enum { MOST_DEPTH = 64, MOST_LINKED_DEPTH = 8 }; /* the latter ends a loop of links */
    if (!entry->is_folder) {
        Mark mark =
            mark_of(search->path, search->remembered, &search->listing, &(LandingFile){ path });
        search->found += entry->size && find_mark(search->marks, &mark);
        return true;
    }
    if (depth > (entry->is_link ? MOST_LINKED_DEPTH : MOST_DEPTH))
        return true;
    g_autoptr(Arena) arena = arena_new();
    StoreEntries entries = { 0 };
    if (!store_list(arena, path, &entries, err))
        return false;
    EACH (inner, entries)
        if (search->found < search->marks.len &&
            !search_below(search, store_join(arena, path, inner->name), inner, depth + 1, err))
            return false;
    return true;
}

bool loaded_count_gone(const char *table, json_object *memory, const char *root, LoadedCount *count,
                       Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    MarkRuns runs;
    if (!read_runs(arena, table, memory, &runs, err))
        return false;
    Search search = { { root }, json_string(memory, "root") ?: "", .path = arena_string(arena) };
    EACH (run, runs)
        search.marks = merge_marks(arena, search.marks, *run);
    Marks all = search.marks;
    search.marks.len = 0;
    EACH (mark, all)
        if (!is_forgotten(mark))
            search.marks.items[search.marks.len++] = *mark;
    StoreEntry top;
    if (root && !(store_stat(root, &top, err) && search_below(&search, root, &top, 0, err))) {
        if (!error_is(err, "PATH_NOT_FOUND"))
            return false;
        error_clear(err);
    }
    *count = (LoadedCount){ search.marks.len, search.marks.len - search.found };
    return true;
}

void loaded_remember(json_object *updated, json_object *memory, const Listing *listing,
                     LandingFiles files)
{
    g_autoptr(Arena) arena = arena_new();
    const char *root = remembered_root(memory, listing);
    GString *path = arena_string(arena);
    Marks before, added = { 0 };
    read_marks(arena, memory, &before);
    EACH (file, files)
        PUSH(arena, added, mark_of(path, root, listing, file));
    if (added.len)
        qsort(added.items, added.len, sizeof *added.items, by_path);
    json_set_string(updated, "root", root);
    json_set_string(updated, "shown_root", listing->shown_root);
    write_marks(updated, merge_marks(arena, before, added));
    if (json_member(memory, "runs"))
        json_object_object_add(updated, "runs", json_object_get(json_member(memory, "runs")));
}

void loaded_forget(json_object *memory, const Listing *listing, const char *path)
{
    g_autoptr(Arena) arena = arena_new();
    Marks before;
    if (!read_marks(arena, memory, &before))
        return;
    Mark mark = mark_of(arena_string(arena), remembered_root(memory, listing), listing,
                        &(LandingFile){ path });
    mark.version = (XXH64_canonical_t){ 0 };
    write_marks(memory, merge_marks(arena, before, (Marks){ &mark, 1 }));
}

bool loaded_spill(json_object *memory, const char *table, RunWriter *write, void *data, Error *err)
{
    size_t length = json_object_get_string_len(json_member(memory, "files"));
    if (length * 3 / 4 <= MOST_MARKS_IN_STATE * sizeof(Mark))
        return true;
    g_autoptr(Arena) arena = arena_new();
    MarkRuns runs;
    if (!read_runs(arena, table, memory, &runs, err))
        return false;
    Names names = loaded_runs(arena, memory);
    Marks merged = LAST(runs);
    while (names.len && runs.items[names.len - 1].len / 2 <= merged.len)
        merged = merge_marks(arena, runs.items[--names.len], merged);
    PUSH(arena, names, write(data, merged.items, merged.len * sizeof(Mark), err));
    if (!LAST(names))
        return false;
    json_object_object_add(memory, "runs", json_of_names(names));
    json_set_string(memory, "files", "");
    return true;
}
