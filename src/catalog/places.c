/* catalog/places.c: chooses the folders that lie outside the lakehouse's own. */
#include "catalog/places.h"

#include "catalog/folders.h"
#include "store/copy.h"
#include "store/store.h"

#define ALL_FOLDERS                                                                                \
    "(SELECT family, managed_location, external_location FROM entries UNION ALL "                  \
    "SELECT family, managed_location, external_location FROM dropped_entries)"

bool catalog_is_placed(const Catalog *catalog, const char *location)
{
    return location && !store_path_starts(location, catalog->home);
}

bool catalog_schema_place(Arena *arena, Catalog *catalog, Names name, const char **folder,
                          Error *err)
{
    CatalogEntry *outer, *schema;
    if (!catalog_find(arena, catalog, ENTRY_CATALOG, name_start(name, 1), &outer, err) ||
        !catalog_find(arena, catalog, ENTRY_SCHEMA, name_start(name, 2), &schema, err))
        return false;
    *folder = schema ? schema->location : NULL;
    if (!*folder && outer && outer->location)
        *folder = store_join(arena, outer->location, arena_lower(arena, name.items[1]));
    return true;
}

bool place_is_taken(Catalog *catalog, const char *folder, bool *is_taken, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = { 0 };
    bool asked = database_run(arena, catalog,
                              "SELECT 1 FROM " ALL_FOLDERS " WHERE instr(coalesce("
                              "managed_location, external_location) || '/', ? || '/') = 1 LIMIT 1",
                              PARAMETERS(folder), &rows, err);
    *is_taken = rows.len;
    return asked;
}

/* A name has no dots, so these endings make no other entry's folder. */
char *catalog_place(Arena *arena, Catalog *catalog, EntryKind kind, Names name, const char *storage,
                    Error *err)
{
    const char *schema;
    if (!catalog_schema_place(arena, catalog, name, &schema, err))
        return NULL;
    char *first =
        schema ? arena_printf(arena, "%s/%s%s", schema, arena_lower(arena, LAST(name)),
                              kind == ENTRY_VOLUME ? ".volume" : "")
               : store_join(arena, storage ?: catalog->home, managed_folder(arena, kind, name));
    char *folder = first;
    bool is_taken = schema || storage;
    for (int next = 2; is_taken; next++) {
        if (!place_is_taken(catalog, folder, &is_taken, err))
            return NULL;
        if (is_taken)
            folder = arena_printf(arena, "%s.%d", first, next);
    }
    return folder;
}

bool catalog_check_location(Catalog *catalog, const char *location, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = { 0 };
    return database_run(arena, catalog,
                        "SELECT 1 FROM " ALL_FOLDERS " WHERE family = 'table' AND "
                        "instr(? || '/', managed_location || '/') = 1",
                        PARAMETERS(location), &rows, err) &&
           (!rows.len || fail(err, "LOCATION_OVERLAP", NOWHERE,
                              "%s is in the folder of a managed table", location));
}

/* A private table is known by its usual folder, from the home. */
bool catalog_place_private(Catalog *catalog, const char *usual, const char *location, Error *err)
{
    return database_change(catalog, "REPLACE INTO private_places VALUES (?, ?)",
                           PARAMETERS(usual + strlen(catalog->home) + 1, location), err);
}

char *private_place(Arena *arena, const Catalog *catalog, const char *folder)
{
    g_auto(Error) unknown = { 0 };
    Rows rows = { 0 };
    if (!database_run(arena, (Catalog *)catalog,
                      "SELECT location FROM private_places WHERE folder = ?", PARAMETERS(folder),
                      &rows, &unknown))
        g_debug("%s", unknown.message);
    return folder_path(arena, catalog, rows.len ? rows.items[0][0] : folder);
}
