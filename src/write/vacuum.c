#include "write/vacuum.h"

#include "delta/retention.h"
#include "delta/transaction.h"
#include "store/remote.h"
#include "write/lookup.h"
#include "write/state.h"

enum { DEEPEST_FOLDER = 128 };

typedef struct Sweep {
    Arena *arena;
    const DeltaSnapshot *table;
    int64_t cutoff;
    GHashTable *needed;
    GHashTable *allowed; /* for LITE, the files and folders to look at; else NULL */
    Names *files, *folders;
} Sweep;

static GHashTable *path_set(Arena *arena, Names paths, bool with_folders)
{
    GHashTable *set = arena_string_table(arena);
    EACH (each, paths) {
        const char *path = store_canonical(arena, *each);
        while (g_hash_table_add(set, (char *)path) && with_folders)
            path = store_parent(arena, path);
    }
    return set;
}

static bool is_partition_folder(const Sweep *sweep, const char *name)
{
    const DeltaMetadata *metadata = &sweep->table->metadata;
    const char *equals = strchr(name, '=');
    return equals && names_find(metadata->partition_columns,
                                arena_strndup(sweep->arena, name, equals - name)) >= 0;
}

/* `metadata` is where Iceberg readers keep theirs. */
static bool is_hidden(const Sweep *sweep, const char *name)
{
    return (*name == '_' || *name == '.' || g_str_equal(name, "metadata")) &&
           !g_str_equal(name, "_change_data") && !g_str_equal(name, "_delta_index") &&
           !is_partition_folder(sweep, name);
}

static bool is_spared(const Sweep *sweep, const char *name, const char *path)
{
    return is_hidden(sweep, name) || g_hash_table_contains(sweep->needed, path) ||
           (sweep->allowed && !g_hash_table_contains(sweep->allowed, path)) || store_is_link(path);
}

static bool sweep_folder(Sweep *sweep, const char *folder, int depth, Error *err)
{
    Arena *arena = sweep->arena;
    Names names;
    if (depth > DEEPEST_FOLDER)
        return fail(err, "IO_ERROR", NOWHERE, "%s is more than %d folders deep", folder,
                    DEEPEST_FOLDER);
    if (!store_list_names(arena, folder, &names, err))
        return false;
    if (depth && names_find(names, "_delta_log") >= 0) /* another table */
        return true;
    EACH (name, names) {
        const char *path = store_join(arena, folder, *name);
        StoreEntry entry;
        if (is_spared(sweep, *name, path))
            continue;
        if (!store_stat(path, &entry, err)) {
            if (!error_is(err, "PATH_NOT_FOUND"))
                return false;
            error_clear(err);
            continue;
        }
        if (entry.is_folder && !sweep_folder(sweep, path, depth + 1, err))
            return false;
        if (entry.modified <= sweep->cutoff)
            PUSH(arena, *(entry.is_folder ? sweep->folders : sweep->files), path);
    }
    return true;
}

bool vacuum_find(Arena *arena, const DeltaSnapshot *table, Vacuum request, Names *files,
                 Names *folders, Error *err)
{
    g_autoptr(Arena) surveyed = arena_new();
    DeltaHistoryFiles history;
    if (!store_survey_tree(surveyed, table->location, err) ||
        !delta_check_writable(delta_begin(arena, table, "VACUUM"), err) ||
        !delta_history_files(arena, table, request.cutoff, request.lite, &history, err))
        return false;
    *files = *folders = (Names){ 0 };
    Sweep sweep = { arena,
                    table,
                    request.cutoff,
                    path_set(arena, history.needed, false),
                    request.lite ? path_set(arena, history.past, true) : NULL,
                    files,
                    folders };
    return sweep_folder(&sweep, store_canonical(arena, table->location), 0, err);
}

bool vacuum_delete(const DeltaSnapshot *table, Names files, Names folders, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    bool is_remote = store_is_remote(table->location);
    if (is_remote && !store_delete_all(files, err))
        return false;
    for (int i = 0; !is_remote && i < files.len; i++) {
        const char *folder = store_parent(arena, files.items[i]);
        bool ends_folder =
            i + 1 == files.len || !g_str_equal(folder, store_parent(arena, files.items[i + 1]));
        /* What was deleted for its contents must not come back with a power cut. */
        if (!store_delete(files.items[i], err) || (ends_folder && !store_sync_folder(folder, err)))
            return false;
    }
    EACH (folder, folders) {
        g_auto(Error) not_empty = { 0 };
        if (!store_delete(*folder, &not_empty))
            g_debug("%s", not_empty.message);
    }
    return vacuum_indexes(table, err);
}

/* The names, without folders, of the table's data files and of its flows' side files. */
static GHashTable *names_in_use(Arena *arena, const DeltaSnapshot *table, Error *err)
{
    Names paths = { 0 }, flows = state_flows(arena, table);
    EACH (file, table->files) {
        PUSH(arena, paths, delta_file_location(arena, table, *file, err));
        if (!LAST(paths))
            return NULL;
    }
    EACH (flow, flows) {
        const FlowState *state = state_load(arena, table, *flow, err);
        if (!state)
            return NULL;
        PUSH_ALL(arena, paths, state->side_files);
    }
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    EACH (path, paths)
        g_hash_table_add(names, g_path_get_basename(*path));
    return OWN(arena, names, g_hash_table_unref);
}

bool vacuum_indexes(const DeltaSnapshot *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = store_join(arena, table->location, KEY_INDEX_FOLDER);
    Names indexes;
    if (!store_list_names(arena, folder, &indexes, err))
        return false;
    GHashTable *in_use = indexes.len ? names_in_use(arena, table, err) : NULL;
    if (!in_use)
        return !indexes.len;
    EACH (index, indexes) {
        const char *path = store_join(arena, folder, *index), *digest = strrchr(*index, '.');
        const char *file = arena_strndup(arena, *index, digest ? digest - *index : 0);
        bool is_dead = g_str_has_suffix(path, ".tmp") ? store_is_stale_draft(path)
                                                      : !g_hash_table_contains(in_use, file);
        if (is_dead && !store_delete(path, err))
            return false;
    }
    return true;
}
