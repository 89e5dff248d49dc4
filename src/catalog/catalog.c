/* Finding, creating and dropping the catalog's entries, and the folders that go with them. */
#include "base/json.h"
#include "catalog/database.h"
#include "catalog/dropped.h"
#include "catalog/lineage.h"
#include "catalog/places.h"
#include "store/remote.h"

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

static Names parent_of(Names name)
{
    return name_start(name, name.len - 1);
}

const char *catalog_type_name(const CatalogEntry *entry)
{
    return entry->kind == ENTRY_VIEW                ? "VIEW"
           : entry->kind == ENTRY_STREAMING_TABLE   ? "STREAMING_TABLE"
           : entry->kind == ENTRY_MATERIALIZED_VIEW ? "MATERIALIZED_VIEW"
           : entry->external                        ? "EXTERNAL"
                                                    : "MANAGED";
}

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

/* The primary key of an entry, as three parameters. */
#define KEY(arena, kind, name)                                                                     \
    name_path(arena, parent_of(name)), catalog_kind_name(catalog_family(kind)),                    \
        arena_lower(arena, LAST(name))
#define AT_KEY " WHERE parent = ? AND family = ? AND name = ?"

/* From the lakehouse's home. */
char *managed_folder(Arena *arena, EntryKind kind, Names name)
{
    return store_join(arena, kind == ENTRY_VOLUME ? "Volumes" : "Tables", name_path(arena, name));
}

/* As `leftovers` and locks know it. */
static const char *folder_of(Arena *arena, const Catalog *catalog, const CatalogEntry *entry)
{
    return entry_is_placed(catalog, entry) ? entry->location
                                           : managed_folder(arena, entry->kind, entry->name);
}

static bool has_managed_folder(const CatalogEntry *entry)
{
    return entry->kind >= ENTRY_VOLUME && entry->kind != ENTRY_VIEW && !entry->external;
}

char *catalog_table_location(Arena *arena, const Catalog *catalog, Names name)
{
    return store_join(arena, catalog->home, managed_folder(arena, ENTRY_TABLE, name));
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

CatalogEntry read_entry(Arena *arena, const Catalog *catalog, const char **row)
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
    if (has_managed_folder(&entry) && !entry.location)
        entry.location =
            store_join(arena, catalog->home, managed_folder(arena, entry.kind, entry.name));
    return entry;
}

static bool write_entry(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Error *err)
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

static bool select_entries(Arena *arena, Catalog *catalog, const char *where,
                           const char *const *parameters, CatalogEntries *entries, Error *err)
{
    char *sql =
        arena_printf(arena, "SELECT " ENTRY_COLUMNS " FROM entries %s ORDER BY name", where);
    Rows rows = { 0 };
    *entries = (CatalogEntries){ 0 };
    if (!database_run(arena, catalog, sql, parameters, &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *entries, read_entry(arena, catalog, *row));
    return true;
}

bool catalog_find(Arena *arena, Catalog *catalog, EntryKind kind, Names name, CatalogEntry **found,
                  Error *err)
{
    CatalogEntries entries = { 0 };
    bool done =
        name.len != kinds[catalog_family(kind)].parts ||
        select_entries(arena, catalog, AT_KEY, PARAMETERS(KEY(arena, kind, name)), &entries, err);
    *found = entries.len ? entries.items : NULL;
    return done;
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
           select_entries(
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

static void suggest_entry(Arena *arena, Catalog *catalog, EntryKind kind, Names name, Error *err)
{
    g_auto(Error) unlisted = { 0 };
    CatalogEntries siblings;
    if (!catalog_list(arena, catalog, kind, parent_of(name), &siblings, &unlisted)) {
        error_hint(err, "Also, %s.%s%s", unlisted.message, unlisted.hint ? " " : "",
                   unlisted.hint ? unlisted.hint : "");
        return;
    }
    Names names = { 0 };
    EACH (sibling, siblings)
        if (!sibling->is_private)
            PUSH(arena, names, LAST(sibling->name));
    const char *near = names_nearest(names, LAST(name));
    if (near)
        error_hint(err, "Did you mean %s?", name_quote(arena, near));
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

/* Whoever fills or empties a managed folder that has no entry holds its lock. */
bool lock_folder(Arena *arena, Catalog *catalog, const char *folder, Error *err)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, folder, -1);
    return store_lock_waiting(arena, arena_printf(arena, "%s/locks/%.32s", catalog->home, digest),
                              err);
}

static bool set_leftover(Catalog *catalog, const char *folder, bool is_leftover, Error *err)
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

/* Deletes the folder if it is on record as nobody's. The caller holds its lock. */
bool clear_leftover(Arena *arena, Catalog *catalog, const char *folder, Error *err)
{
    Rows rows = { 0 };
    bool is_taken;
    return database_run(arena, catalog, "SELECT 1 FROM leftovers WHERE folder = ?",
                        PARAMETERS(folder), &rows, err) &&
           (!rows.len || (dropped_rescue(arena, catalog, folder, err) &&
                          place_is_taken(catalog, folder, &is_taken, err) &&
                          (is_taken || delete_folder(folder_path(arena, catalog, folder), err)) &&
                          set_leftover(catalog, folder, false, err)));
}

/* A folder that holds anything is somebody's, and stays. */
static void delete_empty_folders(Arena *arena, const char *path, int levels)
{
    g_auto(Error) ignored = { 0 };
    StoreEntries entries;
    if (levels > 1 && store_list(arena, path, &entries, &ignored))
        EACH (entry, entries)
            delete_empty_folders(arena, store_join(arena, path, entry->name), levels - 1);
    if (store_list(arena, path, &entries, &ignored) && !entries.len &&
        !store_delete(path, &ignored))
        g_debug("%s", ignored.message);
}

/* A write that failed because its table went may have made the table's folders again. */
static bool list_contents(Arena *arena, const char *location, Names *contents, Error *err)
{
    enum { LEVELS = 32 };
    if (!store_is_remote(location) && store_exists(location))
        delete_empty_folders(arena, location, LEVELS);
    return store_list_names(arena, location, contents, err);
}

/* Makes sure that the folder is empty. The caller holds its lock. */
static bool vacate(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Error *err)
{
    Names contents;
    if (!clear_leftover(arena, catalog, folder_of(arena, catalog, entry), err) ||
        !list_contents(arena, entry->location, &contents, err))
        return false;
    if (!contents.len)
        return true;
    fail(err, "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION", NOWHERE,
         "cannot create the %s %s: %s holds files that the catalog does not know",
         catalog_kind_name(entry->kind), names_quote(arena, entry->name), entry->location);
    return error_hint(err, "Move that folder away, or choose another name.");
}

bool catalog_reserve_place(Arena *arena, Catalog *catalog, Names name, const char *location,
                           Error *err)
{
    const CatalogEntry table = { ENTRY_TABLE, name, .location = location };
    const char *folder = folder_of(arena, catalog, &table);
    CatalogEntry *existing;
    if (!catalog_check_name(name, err) || !check_parent(arena, catalog, parent_of(name), err) ||
        !lock_folder(arena, catalog, managed_folder(arena, ENTRY_TABLE, name), err) ||
        (entry_is_placed(catalog, &table) && !lock_folder(arena, catalog, folder, err)) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, name, &existing, err))
        return false;
    if (existing)
        return fail_taken(arena, existing, err);
    return vacate(arena, catalog, &table, err) && database_begin(catalog, err) &&
           database_end(catalog, set_leftover(catalog, folder, true, err), err);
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
    if (!check_parent(arena, catalog, parent_of(entry->name), err) ||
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
        !set_leftover(catalog, folder, false, err))
        return false;
    if (has_managed_folder(entry) && !entry_is_placed(catalog, entry) &&
        !store_make_folder(store_join(arena, catalog->home, folder), err))
        return false;
    if (!existing && !begin_facts(arena, catalog, entry, err))
        return false;
    for (int i = 0; i < entry->fact_count; i++)
        if (!facts_add(arena, catalog, entry->facts[i], err))
            return false;
    return write_entry(arena, catalog, entry, err);
}

/* The entry with its location, whose folder is made unless it is the lakehouse's own. */
static const CatalogEntry *prepare_volume(Arena *arena, Catalog *catalog, CatalogEntry volume,
                                          Error *err)
{
    const char *usual = managed_folder(arena, ENTRY_VOLUME, volume.name);
    CatalogEntry *existing;
    if (!lock_folder(arena, catalog, usual, err) || !clear_leftover(arena, catalog, usual, err) ||
        !check_parent(arena, catalog, parent_of(volume.name), err) ||
        !catalog_find(arena, catalog, ENTRY_VOLUME, volume.name, &existing, err))
        return NULL;
    if (!existing && !volume.external &&
        !(volume.location = catalog_place(arena, catalog, ENTRY_VOLUME, volume.name, NULL, err)))
        return NULL;
    bool is_placed = entry_is_placed(catalog, &volume);
    if (!existing && is_placed &&
        !(lock_folder(arena, catalog, volume.location, err) &&
          vacate(arena, catalog, &volume, err)))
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
    const CatalogEntry outer = { ENTRY_CATALOG, { name.items, 1, 1 } };
    const CatalogEntry schema = { ENTRY_SCHEMA, { name.items, 2, 2 } };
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
        !select_entries(arena, catalog, "WHERE parent = ?",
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
    if (has_managed_folder(entry)) {
        PUSH(arena, *folders, folder_of(arena, catalog, entry));
        if (!set_leftover(catalog, LAST(*folders), true, err))
            return false;
    }
    return database_run(NULL, catalog, "DELETE FROM entries" AT_KEY,
                        PARAMETERS(KEY(arena, entry->kind, entry->name)), NULL, err) &&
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
    EACH (folder, folders) {
        g_autoptr(Arena) locked = arena_new();
        if (!lock_folder(locked, catalog, *folder, err) ||
            !clear_leftover(locked, catalog, *folder, err))
            return false;
    }
    for (EntryKind held = ENTRY_VOLUME; kind <= ENTRY_SCHEMA && held <= ENTRY_TABLE; held++)
        delete_empty_folders(arena,
                             store_join(arena, catalog->home, managed_folder(arena, held, name)),
                             kinds[held].parts - name.len);
    return how.kept_for > 0 || dropped_expire(catalog, err);
}

/* A folder that is at its new place already was moved by an attempt that died. */
bool move_folder(Arena *arena, const char *from, const char *to, Error *err)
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

static bool move_entry(Arena *arena, Catalog *catalog, Names from, Names to, Error *err)
{
    CatalogEntry *entry = catalog_get(arena, catalog, ENTRY_TABLE, from, err), *existing;
    if (!entry || !check_parent(arena, catalog, parent_of(to), err) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, to, &existing, err))
        return false;
    if (existing)
        return fail_taken(arena, existing, err);
    entry->name = to;
    return database_run(NULL, catalog, "DELETE FROM entries" AT_KEY,
                        PARAMETERS(KEY(arena, ENTRY_TABLE, from)), NULL, err) &&
           database_run(
               NULL, catalog,
               "UPDATE OR REPLACE facts SET object = ? WHERE object = ? AND family = 'table'",
               PARAMETERS(name_path(arena, to), name_path(arena, from)), NULL, err) &&
           catalog_move_lineage(catalog, names_join(arena, from, "."), names_join(arena, to, "."),
                                err) &&
           write_entry(arena, catalog, entry, err) &&
           (!has_managed_folder(entry) || entry_is_placed(catalog, entry) ||
            move_folder(arena, entry->location, catalog_table_location(arena, catalog, to), err));
}

bool catalog_rename(Catalog *catalog, Names from, Names to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = managed_folder(arena, ENTRY_TABLE, to);
    return catalog_check_name(to, err) && lock_folder(arena, catalog, folder, err) &&
           clear_leftover(arena, catalog, folder, err) &&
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
    return database_end(catalog, entry && write_entry(arena, catalog, entry, err), err);
}

bool pipeline_id_equal(PipelineId a, PipelineId b)
{
    return g_strcmp0(a.name, b.name) == 0 && g_strcmp0(a.spec, b.spec) == 0;
}
