/* catalog/entries.c: the columns of `entries`, and the text in them. */
#include "catalog/entries.h"

#include "base/json.h"
#include "catalog/folders.h"
#include "store/store.h"

Names name_split(Arena *arena, const char *text)
{
    return names_split(arena, text, ".");
}

Names path_name(Arena *arena, const char *path)
{
    return names_split(arena, path, "/");
}

char *name_path(Arena *arena, Names name)
{
    return arena_lower(arena, names_join(arena, name, "/"));
}

/* Lists of text are stored as JSON arrays; options as key, value, key, value. */
const char *pack_names(Arena *arena, Names names)
{
    return names.len ? json_into_text(arena, json_of_names(names)) : NULL;
}

Names unpack_names(Arena *arena, const char *json)
{
    return json_names(arena, json_parse(arena, json));
}

static const char *pack_options(Arena *arena, Options options)
{
    Names flat = { 0 };
    EACH (option, options) {
        PUSH(arena, flat, option->key);
        PUSH(arena, flat, option->value);
    }
    return pack_names(arena, flat);
}

static Options unpack_options(Arena *arena, const char *json)
{
    Names flat = unpack_names(arena, json);
    Options options = { 0 };
    for (int i = 0; i + 1 < flat.len; i += 2)
        PUSH(arena, options, (Option){ flat.items[i], flat.items[i + 1] });
    return options;
}

/* The primary key of an entry, as three parameters. */
#define KEY(arena, kind, name)                                                                     \
    name_path(arena, name_parent(name)), catalog_kind_name(catalog_family(kind)),                  \
        arena_lower(arena, LAST(name))
#define AT_KEY " WHERE parent = ? AND family = ? AND name = ?"

CatalogEntry entry_read(Arena *arena, const Catalog *catalog, const char **row)
{
    CatalogEntry entry = {
        .kind = kind_named(row[3]),
        .name = path_name(arena, row[0]),
        .comment = row[4],
        .location = row[5] ?: row[16],
        .external = row[5],
        .is_private = row[6],
        .owner = { row[7], row[8] },
        .view_text = row[9],
        .view_catalog = row[10],
        .view_schema = row[11],
        .view_shape = { unpack_names(arena, row[14]), unpack_names(arena, row[12]),
                        unpack_options(arena, row[15]) },
        .properties = unpack_options(arena, row[13]),
    };
    PUSH(arena, entry.name, row[2]);
    if (entry_has_folder(&entry) && !entry.location)
        entry.location =
            store_join(arena, catalog->home, managed_folder(arena, entry.kind, entry.name));
    return entry;
}

bool entry_write(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Error *err)
{
    const char *const *values = PARAMETERS(
        KEY(arena, entry->kind, entry->name), catalog_kind_name(entry->kind), entry->comment,
        entry->external ? entry->location : NULL, entry->is_private ? "true" : NULL,
        entry->owner.name, entry->owner.spec, entry->view_text, entry->view_catalog,
        entry->view_schema, pack_names(arena, entry->view_shape.columns),
        pack_options(arena, entry->properties), pack_names(arena, entry->view_shape.outputs),
        pack_options(arena, entry->view_shape.settings),
        entry_is_placed(catalog, entry) ? entry->location : NULL);
    return database_run(NULL, catalog,
                        "REPLACE INTO entries (" ENTRY_COLUMNS
                        ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                        values, NULL, err);
}

bool entries_select(Arena *arena, Catalog *catalog, const char *where,
                    const char *const *parameters, CatalogEntries *entries, Error *err)
{
    char *sql =
        arena_printf(arena, "SELECT " ENTRY_COLUMNS " FROM entries %s ORDER BY name", where);
    Rows rows = { 0 };
    *entries = (CatalogEntries){ 0 };
    if (!database_run(arena, catalog, sql, parameters, &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *entries, entry_read(arena, catalog, *row));
    return true;
}

bool entry_find(Arena *arena, Catalog *catalog, EntryKind kind, Names name, CatalogEntry **found,
                Error *err)
{
    CatalogEntries entries;
    bool done =
        entries_select(arena, catalog, AT_KEY, PARAMETERS(KEY(arena, kind, name)), &entries, err);
    *found = entries.len ? entries.items : NULL;
    return done;
}

bool entry_delete(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    return database_run(NULL, catalog, "DELETE FROM entries" AT_KEY,
                        PARAMETERS(KEY(arena, kind, name)), NULL, err);
}
