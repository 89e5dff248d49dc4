/* catalog/folders.c: locks, empties and moves the folders of tables and volumes. */
#include "catalog/folders.h"

#include "catalog/entries.h"
#include "catalog/places.h"
#include "store/remote.h"

bool entry_is_placed(const Catalog *catalog, const CatalogEntry *entry)
{
    return !entry->external && catalog_is_placed(catalog, entry->location);
}

char *folder_path(Arena *arena, const Catalog *catalog, const char *folder)
{
    return *folder == '/' || strstr(folder, "://") ? arena_strdup(arena, folder)
                                                   : store_join(arena, catalog->home, folder);
}

char *managed_folder(Arena *arena, EntryKind kind, Names name)
{
    return store_join(arena, kind == ENTRY_VOLUME ? "Volumes" : "Tables", name_path(arena, name));
}

const char *folder_of(Arena *arena, const Catalog *catalog, const CatalogEntry *entry)
{
    return entry_is_placed(catalog, entry) ? entry->location
                                           : managed_folder(arena, entry->kind, entry->name);
}

bool entry_has_folder(const CatalogEntry *entry)
{
    return entry->kind >= ENTRY_VOLUME && entry->kind != ENTRY_VIEW && !entry->external;
}

char *catalog_table_location(Arena *arena, const Catalog *catalog, Names name)
{
    return store_join(arena, catalog->home, managed_folder(arena, ENTRY_TABLE, name));
}

bool folder_lock(Arena *arena, Catalog *catalog, const char *folder, Error *err)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    return store_lock_waiting(arena, arena_printf(arena, "%s/locks/%.32s", catalog->home, digest),
                              err);
}

bool folder_set_leftover(Catalog *catalog, const char *folder, bool is_leftover, Error *err)
{
    return database_run(NULL, catalog,
                        is_leftover ? "REPLACE INTO leftovers VALUES (?)"
                                    : "DELETE FROM leftovers WHERE folder = ?",
                        PARAMETERS(folder), NULL, err);
}

/* A write that is under way may add files meanwhile, though it can no longer commit them. */
static bool delete_folder(const char *path, Error *err)
{
    enum { ATTEMPTS = 100 };
    g_autoptr(Arena) locked = arena_new();
    if (!store_lock_folder(locked, path, false, err))
        return false;
    for (int attempt = 1; !store_delete_tree(path, err); attempt++, error_clear(err))
        if (attempt == ATTEMPTS)
            return false;
    return true;
}

bool folder_clear_locked(Arena *arena, Catalog *catalog, const char *folder, Error *err)
{
    Rows rows = { 0 };
    bool is_taken;
    return database_run(arena, catalog, "SELECT 1 FROM leftovers WHERE folder = ?",
                        PARAMETERS(folder), &rows, err) &&
           (!rows.len || (dropped_rescue(arena, catalog, folder, err) &&
                          place_is_taken(catalog, folder, &is_taken, err) &&
                          (is_taken || delete_folder(folder_path(arena, catalog, folder), err)) &&
                          folder_set_leftover(catalog, folder, false, err)));
}

void folder_prune(Arena *arena, const char *path, int levels)
{
    g_auto(Error) ignored = { 0 };
    StoreEntries entries;
    if (levels > 1 && store_list(arena, path, &entries, &ignored))
        EACH (entry, entries)
            folder_prune(arena, store_join(arena, path, entry->name), levels - 1);
    if (store_list(arena, path, &entries, &ignored) && !entries.len &&
        !store_delete(path, &ignored))
        g_debug("%s", ignored.message);
}

/* A write that failed because its table went may have made the table's folders again. */
static bool list_contents(Arena *arena, const char *location, Names *contents, Error *err)
{
    enum { LEVELS = 32 };
    if (!store_is_remote(location) && store_exists(location))
        folder_prune(arena, location, LEVELS);
    return store_list_names(arena, location, contents, err);
}

bool folder_vacate(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Error *err)
{
    Names contents;
    if (!folder_clear_locked(arena, catalog, folder_of(arena, catalog, entry), err) ||
        !list_contents(arena, entry->location, &contents, err))
        return false;
    if (!contents.len)
        return true;
    fail(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", NOWHERE,
         "cannot create the %s %s: %s holds files that the catalog does not know",
         catalog_kind_name(entry->kind), names_quote(arena, entry->name), entry->location);
    return error_hint(err, "Move that folder away, or choose another name.");
}

/* A folder that is at its new place already was moved by an attempt that died. */
bool folder_move(Arena *arena, const char *from, const char *to, Error *err)
{
    Names contents;
    if (!store_exists(from))
        return true;
    if (!list_contents(arena, to, &contents, err))
        return false;
    if (contents.len)
        return fail(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", NOWHERE,
                    "%s holds files that the catalog does not know", to);
    return store_make_folder(store_parent(arena, to), err) && store_rename(from, to, err);
}

bool folder_clear(Catalog *catalog, const char *folder, Error *err)
{
    g_autoptr(Arena) locked = arena_new();
    return folder_lock(locked, catalog, folder, err) &&
           folder_clear_locked(locked, catalog, folder, err);
}
