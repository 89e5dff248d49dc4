/* The lakehouse is built beside its place, and gets its name when it is whole. */
#include "backup/manifest.h"

#include "catalog/audit.h"
#include "catalog/moves.h"
#include "store/remote.h"

#define DRAFT_SUFFIX ".restoring"
#define CLAIMS_FILE "restoring" /* in the draft: the other folders that are being filled */
#define QUERIES_FOLDER "_lochan/_queries"

typedef struct Restoring {
    Arena *arena;
    Restoration *request;
    const Manifest *manifest;
    const char *draft;
    Names places; /* where each root is written */
    Error *err;
} Restoring;

/* A folder from outside goes into the lakehouse unless it is given a place, since the old lakehouse
 * may still be writing to the original. */
static void choose_places(Restoring *restoring)
{
    Arena *arena = restoring->arena;
    Restoration *request = restoring->request;
    const BackupSummary *summary = &restoring->manifest->summary;
    Options given = VEC_COPY(arena, request->moves);
    options_set(arena, &request->moves, summary->home, request->home);
    PUSH(arena, restoring->places, restoring->draft);
    EACH (root, summary->outside) {
        const char *place = moves_follow(arena, given, root->key);
        if (place == root->key) {
            g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, place, -1);
            const char *external =
                arena_printf(arena, "External/%.8s%s", digest, strrchr(place, '/'));
            place = store_join(arena, request->home, *root->value ? root->value : external);
            PUSH(arena, request->moves, (Option){ root->key, place });
        }
        if (store_path_starts(place, request->home))
            place = arena_printf(arena, "%s%s", restoring->draft, place + strlen(request->home));
        PUSH(arena, restoring->places, place);
    }
}

static bool is_claimed(const char *claims, const char *place)
{
    g_autofree char *line = g_strconcat("\n", place, "\n", NULL);
    return claims && strstr(claims, line);
}

/* What an attempt that was killed has written is deleted. */
static bool claim_places(const Restoring *restoring)
{
    Arena *arena = restoring->arena;
    Error *err = restoring->err;
    const char *file = store_join(arena, restoring->draft, CLAIMS_FILE);
    g_auto(Error) missing = { 0 };
    const char *claims = store_read(arena, file, NULL, &missing);
    if (!claims && !backup_check_empty(restoring->draft, err))
        return false;
    EACH (place, restoring->places)
        if (!store_path_starts(*place, restoring->draft) && !is_claimed(claims, *place) &&
            !backup_check_empty(*place, err))
            return false;
    if (restoring->request->only_checks)
        return true;
    const char *text = arena_printf(arena, "\n%s\n", names_join(arena, restoring->places, "\n"));
    Names old;
    if (!store_make_private(restoring->draft, err) ||
        !store_overwrite(file, text, strlen(text), true, err) ||
        !store_list_names(arena, restoring->draft, &old, err))
        return false;
    EACH (name, old)
        if (!g_str_equal(*name, CLAIMS_FILE) &&
            !store_delete_tree(store_join(arena, restoring->draft, *name), err))
            return false;
    for (int i = 1; i < restoring->places.len; i++)
        if (!store_path_starts(restoring->places.items[i], restoring->draft) &&
            !store_delete_tree(restoring->places.items[i], err))
            return false;
    return true;
}

/* Such a file holds the path of a streaming query's journal. */
static bool follow_query(const Restoring *restoring, Arena *arena, const char *file)
{
    const char *journal = store_read(arena, file, NULL, restoring->err);
    if (!journal)
        return false;
    journal = moves_follow(arena, restoring->request->moves, journal);
    return store_replace(file, journal, strlen(journal), restoring->err);
}

static bool restore_item(const Restoring *restoring, const Item *item, SyncGroup *group)
{
    g_autoptr(Arena) arena = arena_new();
    Error *err = restoring->err;
    const char *place = store_join(arena, restoring->places.items[item->root], item->path);
    if (item->is_folder)
        return store_make_folder(place, err);
    const char *kept =
        store_join(arena, manifest_root(arena, restoring->request->backup, item->root), item->path);
    Copied copied;
    bool is_copied = store_duplicate(kept, place, group, &item->copied, &copied, err);
    if (!is_copied && !error_is(err, "PATH_NOT_FOUND"))
        return false;
    if (!is_copied || copied.size != item->copied.size || copied.hash != item->copied.hash)
        return fail(err, "BACKUP_DAMAGED", NOWHERE, "%s is %s", kept,
                    is_copied ? "not as it was written" : "missing");
    return !g_str_has_suffix(store_parent(arena, item->path), QUERIES_FOLDER) ||
           follow_query(restoring, arena, place);
}

static bool restore_files(const Restoring *restoring)
{
    for (int root = 0; root < restoring->places.len; root++) {
        g_autoptr(Arena) arena = arena_new();
        SyncGroup *group = sync_group_new(arena, restoring->places.items[root]);
        EACH (item, restoring->manifest->items)
            if (item->root == root && !restore_item(restoring, item, group))
                return false;
        if (!sync_group_finish(group, restoring->err))
            return false;
    }
    return true;
}

static bool update_catalog(const Restoring *restoring)
{
    g_autoptr(Arena) arena = arena_new();
    const Restoration *request = restoring->request;
    Catalog *catalog = catalog_open(arena, restoring->draft, restoring->err);
    Options details = VEC_OF(arena, Options, { "lakehouse", restoring->manifest->summary.home });
    return catalog && catalog_apply_moves(catalog, request->home, request->moves, restoring->err) &&
           audit_record(
               catalog,
               (AuditEvent){ OWNER_USER, "sql", "RESTORE BACKUP", request->backup, details },
               restoring->err);
}

/* There is no lakehouse yet to hold the copies of remote objects. */
static bool open_scratch(Arena *arena, Error *err)
{
    char *scratch = store_join(arena, g_get_tmp_dir(), "lochan-XXXXXX");
    if (!g_mkdtemp(scratch))
        return fail_errno(err, "make the folder", scratch);
    store_set_local_folders(arena, store_delete_later(arena, scratch), scratch);
    return true;
}

BackupSummary *backup_restore(Arena *arena, Restoration *request, Error *err)
{
    bool is_remote = store_is_remote(request->backup);
    EACH (move, request->moves)
        is_remote |= store_is_remote(move->value);
    if (is_remote && !open_scratch(arena, err))
        return NULL;
    Manifest *manifest = manifest_read(arena, request->backup, err);
    if (!manifest || !backup_check_empty(request->home, err))
        return NULL;
    if (store_path_starts(request->home, request->backup))
        return fail(err, "LOCATION_OVERLAP", NOWHERE, "%s is inside the backup", request->home);
    Restoring restoring = { arena, request, manifest,
                            arena_printf(arena, "%s" DRAFT_SUFFIX, request->home), .err = err };
    choose_places(&restoring);
    bool done = claim_places(&restoring) &&
                (request->only_checks ||
                 (restore_files(&restoring) && update_catalog(&restoring) &&
                  store_rename(restoring.draft, request->home, err) &&
                  store_delete(store_join(arena, request->home, CLAIMS_FILE), err)));
    return done ? &manifest->summary : NULL;
}
