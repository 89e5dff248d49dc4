/* catalog/catalog.c: finding, creating, dropping and renaming the catalog's entries. */
#include "catalog/dropped.h"
#include "catalog/entries.h"
#include "catalog/folders.h"
#include "catalog/lineage.h"
#include "catalog/places.h"
#include "store/store.h"

enum { NAME_MAX_BYTES = 255 };

static const struct {
    const char *name, *missing, *taken, *not_empty;
    int parts;
} kinds[] = {
    [ENTRY_CATALOG] = { "catalog", "NO_SUCH_CATALOG_EXCEPTION", "CATALOG_ALREADY_EXISTS",
                        "CATALOG_NOT_EMPTY", 1 },
    [ENTRY_SCHEMA] = { "schema", "SCHEMA_NOT_FOUND", "SCHEMA_ALREADY_EXISTS", "SCHEMA_NOT_EMPTY",
                       2 },
    [ENTRY_FUNCTION] = { "function", "ROUTINE_NOT_FOUND", "ROUTINE_ALREADY_EXISTS", NULL, 3 },
    [ENTRY_VOLUME] = { "volume", "UC_VOLUME_NOT_FOUND", "VOLUME_ALREADY_EXISTS", NULL, 3 },
    [ENTRY_TABLE] = { "table", "TABLE_OR_VIEW_NOT_FOUND", "TABLE_OR_VIEW_ALREADY_EXISTS", NULL, 3 },
    [ENTRY_VIEW] = { "view" },
    [ENTRY_STREAMING_TABLE] = { "streaming table" },
    [ENTRY_MATERIALIZED_VIEW] = { "materialized view" },
};

const char *catalog_kind_name(EntryKind kind)
{
    return kinds[kind].name;
}

EntryKind kind_named(const char *name)
{
    EntryKind kind = 0;
    while (kind < ENTRY_MATERIALIZED_VIEW && !g_str_equal(kinds[kind].name, name))
        kind++;
    return kind;
}

const char *catalog_type_name(const CatalogEntry *entry)
{
    return entry->kind == ENTRY_VIEW                ? "VIEW"
           : entry->kind == ENTRY_STREAMING_TABLE   ? "STREAMING_TABLE"
           : entry->kind == ENTRY_MATERIALIZED_VIEW ? "MATERIALIZED_VIEW"
           : entry->external                        ? "EXTERNAL"
                                                    : "MANAGED";
}

static bool is_safe_part(const char *part)
{
    for (const char *c = part; *c; c++)
        if (g_ascii_iscntrl(*c) || strchr(" ./\\", *c))
            return false;
    return *part && strlen(part) <= NAME_MAX_BYTES && g_utf8_validate(part, -1, NULL);
}

bool catalog_check_name(Names name, Error *err)
{
    EACH (part, name) {
        if (is_safe_part(*part))
            continue;
        fail(err, "INVALID_SCHEMA_OR_RELATION_NAME", NOWHERE, "`%s` is not a valid name", *part);
        return error_hint(err,
                          "A name has 1 to %d bytes, and no dots, spaces, slashes or control "
                          "characters.",
                          NAME_MAX_BYTES);
    }
    return true;
}

bool catalog_find(Arena *arena, Catalog *catalog, EntryKind kind, Names name, CatalogEntry **found,
                  Error *err)
{
    *found = NULL;
    return name.len != kinds[catalog_family(kind)].parts ||
           entry_find(arena, catalog, kind, name, found, err);
}

static bool check_parent(Arena *arena, Catalog *catalog, Names parent, Error *err)
{
    return !parent.len ||
           catalog_get(arena, catalog, parent.len == 1 ? ENTRY_CATALOG : ENTRY_SCHEMA, parent, err);
}

bool catalog_list(Arena *arena, Catalog *catalog, EntryKind kind, Names parent,
                  CatalogEntries *entries, Error *err)
{
    return check_parent(arena, catalog, parent, err) &&
           entries_select(
               arena, catalog, "WHERE parent = ? AND family = ?",
               PARAMETERS(name_path(arena, parent), catalog_kind_name(catalog_family(kind))),
               entries, err);
}

bool catalog_external_folders(Arena *arena, Catalog *catalog, Names *folders, Error *err)
{
    Rows rows = { 0 };
    *folders = (Names){ 0 };
    if (!database_run(
            arena, catalog,
            "SELECT * FROM (SELECT coalesce(external_location, managed_location) f FROM entries "
            "WHERE family = 'table' UNION SELECT coalesce(external_location, managed_location) "
            "FROM dropped_entries UNION SELECT location FROM private_places) WHERE f NOT NULL",
            NULL, &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *folders, **row);
    return true;
}

/* Says which of the entry's catalog and schema is missing too, or how to make a volume. */
static void explain_absence(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    g_auto(Error) unread = { 0 };
    GString *statements = arena_string(arena);
    for (int parts = 1; parts < name.len; parts++) {
        EntryKind outer = parts == 1 ? ENTRY_CATALOG : ENTRY_SCHEMA;
        const char *shown = names_quote(arena, name_start(name, parts));
        CatalogEntry *found;
        if (!catalog_find(arena, catalog, outer, name_start(name, parts), &found, &unread))
            return;
        if (found)
            continue;
        if (kind != ENTRY_VOLUME) {
            error_hint(err, "There is no %s %s either.", kinds[outer].name, shown);
            return;
        }
        g_string_append_printf(statements, "CREATE %s %s; ", parts == 1 ? "CATALOG" : "SCHEMA",
                               shown);
    }
    if (kind == ENTRY_VOLUME)
        error_hint(err, "To make it, run in `lochan sql`: %sCREATE VOLUME %s;", statements->str,
                   names_quote(arena, name));
}

static void suggest_entry(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    g_auto(Error) unlisted = { 0 };
    CatalogEntries siblings;
    Names names = { 0 };
    if (catalog_list(arena, catalog, kind, name_parent(name), &siblings, &unlisted)) {
        EACH (sibling, siblings)
            if (!sibling->is_private)
                PUSH(arena, names, LAST(sibling->name));
    }
    const char *near = names_nearest(names, LAST(name));
    if (near)
        error_hint(err, "Did you mean %s?", name_quote(arena, near));
    else
        explain_absence(arena, catalog, kind, name, err);
}

CatalogEntry *catalog_get(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    CatalogEntry *found;
    if (!catalog_find(arena, catalog, kind, name, &found, err) || found)
        return found;
    kind = catalog_family(kind);
    fail(err, kinds[kind].missing, NOWHERE, "the %s %s cannot be found",
         kind == ENTRY_TABLE ? "table or view" : kinds[kind].name, names_quote(arena, name));
    if (name.len == kinds[kind].parts)
        suggest_entry(arena, catalog, kind, name, err);
    return NULL;
}

bool fail_taken(Arena *arena, const CatalogEntry *existing, Error *err)
{
    return fail(err, kinds[catalog_family(existing->kind)].taken, NOWHERE,
                "the %s %s already exists", catalog_kind_name(existing->kind),
                names_quote(arena, existing->name));
}

bool catalog_reserve_place(Arena *arena, Catalog *catalog, Names name, const char *location,
                           Error *err)
{
    const CatalogEntry table = { ENTRY_TABLE, name, .location = location };
    const char *folder = folder_of(arena, catalog, &table);
    CatalogEntry *existing;
    if (!catalog_check_name(name, err) || !check_parent(arena, catalog, name_parent(name), err) ||
        !folder_lock(arena, catalog, managed_folder(arena, ENTRY_TABLE, name), err) ||
        (entry_is_placed(catalog, &table) && !folder_lock(arena, catalog, folder, err)) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, name, &existing, err))
        return false;
    if (existing)
        return fail_taken(arena, existing, err);
    return folder_vacate(arena, catalog, &table, err) && database_begin(catalog, err) &&
           database_end(catalog, folder_set_leftover(catalog, folder, true, err), err);
}

char *catalog_reserve_table(Arena *arena, Catalog *catalog, Names name, Error *err)
{
    char *location = catalog_table_location(arena, catalog, name);
    return catalog_reserve_place(arena, catalog, name, location, err) ? location : NULL;
}

/* A new table's rows are written, and its raw text is marked, before it has an entry. */
static bool forget_facts(Arena *arena, Catalog *catalog, const CatalogEntry *entry, bool is_new,
                         Error *err)
{
    return database_run(
        NULL, catalog, "DELETE FROM facts WHERE object = ? AND family = ? AND kind != ?",
        PARAMETERS(name_path(arena, entry->name), catalog_kind_name(catalog_family(entry->kind)),
                   is_new ? RAW_TEXT_FACT : ""),
        NULL, err);
}

static bool check_not_reserved(Names name, Error *err)
{
    bool is_reserved =
        name.len < 3 && name_equal(LAST(name), name.len == 1 ? SYSTEM_CATALOG : INFORMATION_SCHEMA);
    return !is_reserved || fail(err, "INVALID_SCHEMA_OR_RELATION_NAME", NOWHERE,
                                "the name `%s` is taken by the system tables", LAST(name));
}

/* A grant that raced with the drop of an earlier entry of that name may have been left. */
static bool begin_facts(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Error *err)
{
    Fact owner = { FACT_OWNER, entry->kind, entry->name, entry->creator ?: OWNER_USER };
    return forget_facts(arena, catalog, entry, true, err) &&
           (g_str_equal(owner.subject, OWNER_USER) || facts_add(arena, catalog, owner, err));
}

static bool add_entry(Arena *arena, Catalog *catalog, const CatalogEntry *entry, IfExists if_exists,
                      Error *err)
{
    CatalogEntry *existing;
    if (!check_parent(arena, catalog, name_parent(entry->name), err) ||
        !catalog_find(arena, catalog, entry->kind, entry->name, &existing, err))
        return false;
    if (!existing && !check_not_reserved(entry->name, err))
        return false;
    if (existing && if_exists == IF_EXISTS_KEEP)
        return true;
    if (existing && (if_exists == IF_EXISTS_FAIL ||
                     (existing->kind == ENTRY_VIEW) != (entry->kind == ENTRY_VIEW)))
        return fail_taken(arena, existing, err);
    const char *folder = folder_of(arena, catalog, entry);
    if (entry->kind >= ENTRY_VOLUME && entry->kind != ENTRY_VIEW &&
        !folder_set_leftover(catalog, folder, false, err))
        return false;
    if (entry_has_folder(entry) && !entry_is_placed(catalog, entry) &&
        !store_make_folder(store_join(arena, catalog->home, folder), err))
        return false;
    if (!existing && !begin_facts(arena, catalog, entry, err))
        return false;
    for (int i = 0; i < entry->fact_count; i++)
        if (!facts_add(arena, catalog, entry->facts[i], err))
            return false;
    return entry_write(arena, catalog, entry, err);
}

/* The entry with its location, whose folder is made unless it is the lakehouse's own. */
static const CatalogEntry *prepare_volume(Arena *arena, Catalog *catalog, CatalogEntry volume,
                                          Error *err)
{
    const char *usual = managed_folder(arena, ENTRY_VOLUME, volume.name);
    CatalogEntry *existing;
    if (!folder_lock(arena, catalog, usual, err) ||
        !folder_clear_locked(arena, catalog, usual, err) ||
        !check_parent(arena, catalog, name_parent(volume.name), err) ||
        !catalog_find(arena, catalog, ENTRY_VOLUME, volume.name, &existing, err))
        return NULL;
    if (!existing && !volume.external &&
        !(volume.location = catalog_place(arena, catalog, ENTRY_VOLUME, volume.name, NULL, err)))
        return NULL;
    bool is_placed = entry_is_placed(catalog, &volume);
    if (!existing && is_placed &&
        !(folder_lock(arena, catalog, volume.location, err) &&
          folder_vacate(arena, catalog, &volume, err)))
        return NULL;
    if (!existing && (is_placed || volume.external) && !store_make_folder(volume.location, err))
        return NULL;
    return arena_copy(arena, &volume, sizeof volume);
}

bool catalog_create(Catalog *catalog, const CatalogEntry *entry, IfExists if_exists, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (entry->name.len != kinds[catalog_family(entry->kind)].parts)
        return fail(err, "INVALID_SCHEMA_OR_RELATION_NAME", NOWHERE, "%s is not the name of a %s",
                    names_quote(arena, entry->name), catalog_kind_name(entry->kind));
    if (!catalog_check_name(entry->name, err))
        return false;
    if (entry->kind == ENTRY_VOLUME && !(entry = prepare_volume(arena, catalog, *entry, err)))
        return false;
    return database_begin(catalog, err) &&
           database_end(catalog, add_entry(arena, catalog, entry, if_exists, err), err);
}

bool catalog_ensure_schema(Catalog *catalog, Names name, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const CatalogEntry outer = { ENTRY_CATALOG, name_start(name, 1) };
    const CatalogEntry schema = { ENTRY_SCHEMA, name_start(name, 2) };
    CatalogEntry *found;
    return catalog_find(arena, catalog, ENTRY_SCHEMA, schema.name, &found, err) &&
           (found || (catalog_check_name(schema.name, err) &&
                      catalog_create(catalog, &outer, IF_EXISTS_KEEP, err) &&
                      catalog_create(catalog, &schema, IF_EXISTS_KEEP, err)));
}

/* Appends the folders that are now nobody's to *folders. */
static bool remove_entry(Arena *arena, Catalog *catalog, const CatalogEntry *entry, bool cascade,
                         Names *folders, Error *err)
{
    CatalogEntries children = { 0 };
    if (entry->kind <= ENTRY_SCHEMA &&
        !entries_select(arena, catalog, "WHERE parent = ?",
                        PARAMETERS(name_path(arena, entry->name)), &children, err))
        return false;
    if (children.len && !cascade) {
        fail(err, kinds[entry->kind].not_empty, NOWHERE, "the %s %s still holds the %s %s",
             catalog_kind_name(entry->kind), names_quote(arena, entry->name),
             catalog_kind_name(children.items->kind), names_quote(arena, children.items->name));
        return error_hint(err, "Add CASCADE to drop all that it holds too.");
    }
    EACH (child, children)
        if (!remove_entry(arena, catalog, child, cascade, folders, err))
            return false;
    if (entry_has_folder(entry)) {
        PUSH(arena, *folders, folder_of(arena, catalog, entry));
        if (!folder_set_leftover(catalog, LAST(*folders), true, err))
            return false;
    }
    return entry_delete(arena, catalog, entry->kind, entry->name, err) &&
           forget_facts(arena, catalog, entry, false, err) &&
           (entry->kind < ENTRY_TABLE ||
            catalog_move_lineage(catalog, names_join(arena, entry->name, "."), NULL, err));
}

bool catalog_drop(Catalog *catalog, EntryKind kind, Names name, Dropping how, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Names folders = { 0 };
    if (!database_begin(catalog, err))
        return false;
    const CatalogEntry *entry = catalog_get(arena, catalog, kind, name, err);
    bool removed = entry && dropped_keep(arena, catalog, entry, how, err) &&
                   remove_entry(arena, catalog, entry, how.cascade, &folders, err);
    if (!database_end(catalog, removed, err))
        return false;
    EACH (folder, folders)
        if (!folder_clear(catalog, *folder, err))
            return false;
    for (EntryKind held = ENTRY_VOLUME; kind <= ENTRY_SCHEMA && held <= ENTRY_TABLE; held++)
        folder_prune(arena, store_join(arena, catalog->home, managed_folder(arena, held, name)),
                     kinds[held].parts - name.len);
    return how.kept_for > 0 || dropped_expire(catalog, err);
}

static bool move_entry(Arena *arena, Catalog *catalog, Names from, Names to, Error *err)
{
    CatalogEntry *entry = catalog_get(arena, catalog, ENTRY_TABLE, from, err), *existing;
    if (!entry || !check_parent(arena, catalog, name_parent(to), err) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, to, &existing, err))
        return false;
    if (existing)
        return fail_taken(arena, existing, err);
    entry->name = to;
    return entry_delete(arena, catalog, ENTRY_TABLE, from, err) &&
           database_run(
               NULL, catalog,
               "UPDATE OR REPLACE facts SET object = ? WHERE object = ? AND family = 'table'",
               PARAMETERS(name_path(arena, to), name_path(arena, from)), NULL, err) &&
           catalog_move_lineage(catalog, names_join(arena, from, "."), names_join(arena, to, "."),
                                err) &&
           entry_write(arena, catalog, entry, err) &&
           (!entry_has_folder(entry) || entry_is_placed(catalog, entry) ||
            folder_move(arena, entry->location, catalog_table_location(arena, catalog, to), err));
}

bool catalog_rename(Catalog *catalog, Names from, Names to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = managed_folder(arena, ENTRY_TABLE, to);
    return catalog_check_name(to, err) && folder_lock(arena, catalog, folder, err) &&
           folder_clear_locked(arena, catalog, folder, err) &&
           store_lock_folder(arena, catalog_table_location(arena, catalog, from), false, err) &&
           database_begin(catalog, err) &&
           database_end(catalog, move_entry(arena, catalog, from, to, err), err);
}

bool catalog_set_owner(Catalog *catalog, Names name, PipelineId owner, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!database_begin(catalog, err))
        return false;
    CatalogEntry *entry = catalog_get(arena, catalog, ENTRY_TABLE, name, err);
    if (entry)
        entry->owner = owner;
    return database_end(catalog, entry && entry_write(arena, catalog, entry, err), err);
}

bool pipeline_id_equal(PipelineId a, PipelineId b)
{
    return g_strcmp0(a.name, b.name) == 0 && g_strcmp0(a.spec, b.spec) == 0;
}
