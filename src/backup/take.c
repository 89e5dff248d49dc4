/* With the gate closed, every file gets a second name in the scratch folder, which keeps it as it
 * is whatever runs go on to delete or replace. The copying is done with the gate open again. */
#include "backup/manifest.h"

#include "base/json.h"
#include "bind/access.h"
#include "catalog/moves.h"
#include "delta/history.h"
#include "store/gate.h"
#include "store/remote.h"

#define UNFINISHED_FILE "unfinished"

enum { MOST_DEPTH = 64 };

typedef struct Taking {
    Arena *arena;
    Session *session;
    const char *folder, *held; /* the backup, and the second names */
    bool only_counts;
    Manifest manifest;
    Names sources; /* where to copy each item from */
    Error *err;
} Taking;

/* Choosing the folders. */

/* Another engine's table goes on without us, and a stream of it needs the original. */
static bool is_written_here(const Taking *taking, const char *place, bool *is_ours)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unreadable = { 0 };
    const DeltaSnapshot *table = delta_open(arena, taking->session->duck, place, &unreadable);
    json_object *last = table ? delta_commit_info(arena, table, table->version, &unreadable) : NULL;
    *is_ours = g_str_has_prefix(json_string(last, "engineInfo") ?: "", "lochan");
    return table || store_exists(store_join(arena, place, "_delta_log"));
}

static bool is_covered(const Taking *taking, const char *place)
{
    EACH (root, taking->manifest.summary.outside)
        if (store_path_starts(place, root->key))
            return true;
    return store_path_starts(place, taking->manifest.summary.home);
}

static bool choose_roots(Taking *taking)
{
    Arena *arena = taking->arena;
    BackupSummary *summary = &taking->manifest.summary;
    OutsidePlaces places;
    if (!catalog_outside_places(arena, taking->session->catalog, &places, taking->err))
        return false;
    EACH (place, places.others) {
        bool is_ours;
        if (is_covered(taking, *place) || !is_written_here(taking, *place, &is_ours))
            continue;
        if (is_ours)
            PUSH(arena, places.with_state, (Option){ *place, "" });
        else
            PUSH(arena, summary->left_out, *place);
    }
    places.with_state = options_sorted(arena, places.with_state); /* a folder before those in it */
    EACH (place, places.with_state) {
        Names names;
        if (is_covered(taking, place->key))
            continue;
        if (!store_list_names(arena, place->key, &names, taking->err))
            return false;
        if (names.len || *place->value)
            PUSH(arena, summary->outside, *place);
    }
    return !is_covered(taking, taking->folder) ||
           fail(taking->err, "LOCATION_OVERLAP", NOWHERE, "%s is inside what is to be backed up",
                taking->folder);
}

/* Holding the files. */

static bool is_left_out(const char *folder, const char *name, int root)
{
    static const char *const fleeting[] = { "locks", "tmp", NULL };
    if (!root && !*folder)
        return g_strv_contains(fleeting, name) || g_str_has_prefix(name, CATALOG_FILE);
    return g_str_has_suffix(folder, "_lochan") && g_str_equal(name, "_index");
}

static bool is_written_in_place(const char *name)
{
    return g_pattern_match_simple("journal.?", name);
}

/* Data files and commits stay for days. */
static bool may_go_soon(const char *path, const char *name)
{
    return strstr(path, "/_lochan") || *name == '_' || *name == '.';
}

static void add_item(Taking *taking, Item item, const char *source)
{
    PUSH(taking->arena, taking->manifest.items, item);
    PUSH(taking->arena, taking->sources, source);
}

static const char *next_held(const Taking *taking)
{
    return arena_printf(taking->arena, "%s/%d", taking->held, taking->sources.len);
}

/* One that has gone since it was listed was needed by no commit. */
static bool hold_file(Taking *taking, Item item, const char *path, const char *name)
{
    const char *held = next_held(taking);
    bool in_place = is_written_in_place(name);
    if (!taking->only_counts && !in_place && store_link(path, held)) {
        path = held;
    } else if (!taking->only_counts && (in_place || may_go_soon(path, name))) {
        if (!store_duplicate(path, held, NULL, NULL, &item.copied, taking->err)) {
            if (error_is(taking->err, "PATH_NOT_FOUND"))
                error_clear(taking->err);
            return !taking->err->code;
        }
        path = held;
    }
    add_item(taking, item, path);
    return true;
}

static bool hold_folder(Taking *taking, int root, const char *top, const char *folder, int depth)
{
    Arena *arena = taking->arena;
    const char *place = *folder ? store_join(arena, top, folder) : top;
    StoreEntries entries;
    if (depth > MOST_DEPTH)
        return fail(taking->err, "INVALID_PATH", NOWHERE, "%s is more than %d folders deep", place,
                    MOST_DEPTH);
    if (!store_list(arena, place, &entries, taking->err))
        return false;
    add_item(taking, (Item){ root, folder, true }, NULL);
    EACH (entry, entries) {
        const char *name = entry->name, *path = store_join(arena, place, name);
        Item item = { root, *folder ? store_join(arena, folder, name) : name,
                      .copied.size = entry->size };
        if (is_left_out(folder, name, root))
            continue;
        if (entry->is_link && !root && store_path_starts(folder, "Volumes") && depth > 3 &&
            (entry->is_folder || !store_is_within(path, top)))
            notice("the link %s is left out", path);
        else if (entry->is_folder ? !hold_folder(taking, root, top, item.path, depth + 1)
                                  : !hold_file(taking, item, path, name))
            return false;
    }
    return true;
}

/* The catalog comes first: a table is committed before it has its row, and moved after it lost it.
 */
static bool hold_all(Taking *taking)
{
    g_autoptr(Arena) closed = arena_new();
    BackupSummary *summary = &taking->manifest.summary;
    if (!taking->only_counts) {
        const char *catalog = next_held(taking);
        if (!store_make_folder(taking->held, taking->err) || !gate_close(closed, taking->err) ||
            !catalog_copy(taking->session->catalog, catalog, taking->err))
            return false;
        add_item(taking, (Item){ 0, CATALOG_FILE }, catalog);
    }
    summary->time = g_get_real_time();
    if (!choose_roots(taking))
        return false;
    for (int root = 0; root <= summary->outside.len; root++)
        if (!hold_folder(taking, root, root ? summary->outside.items[root - 1].key : summary->home,
                         "", 0))
            return false;
    return true;
}

/* Copying them. */

/* For a file that could not be held, and went before its turn. */
static bool check_not_needed(const Taking *taking, const char *copy)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = store_parent(arena, copy);
    for (; !store_exists(store_join(arena, folder, "_delta_log"));
         folder = store_parent(arena, folder))
        if (strlen(folder) <= strlen(taking->folder))
            return true;
    const DeltaSnapshot *table =
        delta_open_or_absent(arena, taking->session->duck, folder, taking->err);
    if (!table)
        return false;
    EACH (file, table->files)
        if (!g_strcmp0(delta_file_location(arena, table, *file, taking->err), copy)) {
            fail(taking->err, "BACKUP_DAMAGED", NOWHERE, "the original of %s was deleted meanwhile",
                 copy);
            return error_hint(taking->err, "Take the backup again, while no VACUUM or DROP runs.");
        }
    return !taking->err->code;
}

static bool copy_all(Taking *taking)
{
    Arena *arena = taking->arena;
    Error *err = taking->err;
    SyncGroup *group = sync_group_new(arena, taking->folder);
    Items items = taking->manifest.items;
    Names missed = { 0 };
    taking->manifest.items.len = 0;
    for (int i = 0; i < items.len; i++) {
        Item item = items.items[i];
        const char *copy =
            store_join(arena, manifest_root(arena, taking->folder, item.root), item.path);
        if (item.is_folder ||
            store_duplicate(taking->sources.items[i], copy, group, NULL, &item.copied, err))
            items.items[taking->manifest.items.len++] = item;
        else if (error_is(err, "PATH_NOT_FOUND"))
            PUSH(arena, missed, copy);
        else
            return false;
        error_clear(err);
    }
    if (!sync_group_finish(group, err))
        return false;
    EACH (copy, missed)
        if (!check_not_needed(taking, *copy))
            return false;
    return true;
}

/* Clears what a backup that was killed has left. The mark goes last. */
static bool prepare_folder(const Taking *taking)
{
    Arena *arena = taking->arena;
    Error *err = taking->err;
    const char *folder = taking->folder, *mark = store_join(arena, folder, UNFINISHED_FILE);
    Names names = { 0 };
    if (!store_exists(mark))
        return backup_check_empty(folder, err) &&
               (taking->only_counts ||
                (store_make_private(folder, err) && store_overwrite(mark, "", 0, true, err)));
    if (!taking->only_counts && !store_list_names(arena, folder, &names, err))
        return false;
    EACH (name, names) {
        bool is_ours = g_str_equal(*name, "lakehouse") || g_str_equal(*name, "outside") ||
                       strstr(*name, MANIFEST_FILE);
        if (is_ours && !store_delete_tree(store_join(arena, folder, *name), err))
            return false;
    }
    return true;
}

static bool take(Taking *taking)
{
    Arena *arena = taking->arena;
    Error *err = taking->err;
    const char *home = taking->manifest.summary.home;
    if (store_path_starts(taking->folder, home) ||
        (!store_is_remote(taking->folder) && store_is_within(taking->folder, home)))
        return fail(err, "LOCATION_OVERLAP", NOWHERE, "%s is inside the lakehouse", taking->folder);
    if (!store_lock_waiting(arena, store_join(arena, home, "locks/backup"), err) ||
        !prepare_folder(taking) || !hold_all(taking))
        return false;
    return taking->only_counts ||
           (copy_all(taking) && manifest_write(&taking->manifest, taking->folder, err) &&
            store_delete(store_join(arena, taking->folder, UNFINISHED_FILE), err));
}

BackupSummary *backup_take(Arena *arena, Session *session, const char *folder, bool only_counts,
                           Error *err)
{
    Catalog *catalog = session->catalog;
    if (!access_require_owner(session, "back up the lakehouse", err))
        return NULL;
    const char *held = store_join(arena, catalog_scratch(catalog), "backup");
    Taking *taking = NEW(arena, Taking, arena, session, folder, store_delete_later(arena, held),
                         only_counts, { { catalog_home(catalog) } }, .err = err);
    bool done = take(taking);
    if (!only_counts)
        audit_note(catalog, (AuditEvent){ session->user, session->way_in, "BACKUP", folder,
                                          .failure = done ? NULL : err });
    manifest_sum(&taking->manifest);
    return done ? &taking->manifest.summary : NULL;
}
