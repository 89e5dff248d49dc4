/* A dropped table's rows move to tables of their own, under an id, in the transaction that drops
 * it. Its folder moves afterwards, and moves back before its rows do. Meanwhile `stray` names the
 * folder under Tables/, which is a leftover that whoever clears it moves to Dropped/ and does not
 * delete. */
#include "catalog/dropped.h"

#include "catalog/entries.h"
#include "catalog/folders.h"
#include "catalog/policies.h"
#include "store/store.h"

#define FACT_COLUMNS "object, family, kind, subject, key, value"
#define LINEAGE_COLUMNS                                                                            \
    "target, writer, target_column, source, source_column, is_copy, is_direct, entity_type, "      \
    "entity_id, created_by, time, forms"
#define FULL_NAME "replace(parent, '/', '.') || '.' || name"

static const char *kept_folder(Arena *arena, const char *id)
{
    return store_join(arena, "Dropped", id);
}

static bool keep_rows(Arena *arena, Catalog *catalog, const char *id, EntryKind kind, Names name,
                      Error *err)
{
    static const char *const statements[] = {
        "INSERT OR IGNORE INTO dropped_entries SELECT ?1, " ENTRY_COLUMNS
        " FROM entries WHERE parent = ?2 AND family = ?3 AND name = ?4",
        "INSERT OR IGNORE INTO dropped_facts SELECT ?1, " FACT_COLUMNS
        " FROM facts WHERE object = ?2 || '/' || ?4 AND family = ?3",
        NULL,
    };
    return database_run_all(catalog, statements,
                            PARAMETERS(id, name_path(arena, name_start(name, 2)),
                                       catalog_kind_name(catalog_family(kind)), LAST(name)),
                            err);
}

static bool keep_table(Arena *arena, Catalog *catalog, const CatalogEntry *table, Dropping how,
                       Error *err)
{
    const char *id = store_unique_name(arena);
    int64_t now = g_get_real_time();
    Policies policies;
    if (!policies_of(arena, catalog, table->name, &policies, err))
        return false;
    EACH (policy, policies)
        if (!keep_rows(arena, catalog, id, ENTRY_FUNCTION, policy->function, err))
            return false;
    return keep_rows(arena, catalog, id, ENTRY_TABLE, table->name, err) &&
           database_run(NULL, catalog,
                        "INSERT INTO dropped_lineage SELECT ?1, " LINEAGE_COLUMNS
                        " FROM lineage WHERE target = ?2 OR source = ?2",
                        PARAMETERS(id, names_join(arena, table->name, ".")), NULL, err) &&
           database_run(NULL, catalog, "INSERT INTO dropped VALUES (?, ?, ?, ?, ?)",
                        PARAMETERS(id, arena_number(arena, now),
                                   arena_number(arena, now + how.kept_for), how.user,
                                   table->external || entry_is_placed(catalog, table)
                                       ? NULL
                                       : managed_folder(arena, ENTRY_TABLE, table->name)),
                        NULL, err);
}

bool dropped_keep(Arena *arena, Catalog *catalog, const CatalogEntry *entry, Dropping how,
                  Error *err)
{
    /* A placed folder stays taken until the last of it is deleted. */
    bool is_kept = entry->kind >= ENTRY_TABLE && entry->kind != ENTRY_VIEW &&
                   (how.kept_for > 0 || entry_is_placed(catalog, entry));
    if (entry->kind > ENTRY_SCHEMA)
        return !is_kept || keep_table(arena, catalog, entry, how, err);
    CatalogEntries children;
    if (!catalog_list(arena, catalog, entry->kind == ENTRY_CATALOG ? ENTRY_SCHEMA : ENTRY_TABLE,
                      entry->name, &children, err))
        return false;
    EACH (child, children)
        if (!dropped_keep(arena, catalog, child, how, err))
            return false;
    return true;
}

static bool set_stray(Catalog *catalog, const char *id, const char *folder, Error *err)
{
    return database_change(catalog, "UPDATE dropped SET stray = ? WHERE id = ?",
                           PARAMETERS(folder, id), err);
}

static bool move_files(Arena *arena, Catalog *catalog, const char *from, const char *to, Error *err)
{
    g_autoptr(Arena) locked = arena_new();
    from = store_join(arena, catalog->home, from);
    return store_lock_folder(locked, from, false, err) &&
           folder_move(arena, from, store_join(arena, catalog->home, to), err);
}

bool dropped_rescue(Arena *arena, Catalog *catalog, const char *folder, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog, "SELECT id FROM dropped WHERE stray = ?", PARAMETERS(folder),
                      &rows, err))
        return false;
    if (!rows.len)
        return true;
    const char *id = rows.items[0][0], *kept = kept_folder(arena, id);
    /* If it has been moved, all that can be here is what a write left as it failed. */
    bool is_moved = store_exists(store_join(arena, catalog->home, kept));
    return (is_moved || move_files(arena, catalog, folder, kept, err)) &&
           set_stray(catalog, id, NULL, err);
}

static bool forget(Catalog *catalog, const char *id, Error *err)
{
    static const char *const statements[] = {
        "DELETE FROM dropped WHERE id = ?",
        "DELETE FROM dropped_entries WHERE id = ?",
        "DELETE FROM dropped_facts WHERE id = ?",
        "DELETE FROM dropped_lineage WHERE id = ?",
        NULL,
    };
    return database_run_all(catalog, statements, PARAMETERS(id), err);
}

/* The rows go last, so that a kill leaves a table that is still due to be deleted. */
static bool delete_table(Catalog *catalog, const char *id, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = kept_folder(arena, id);
    Rows placed = { 0 };
    if (!folder_lock(arena, catalog, folder, err) ||
        !database_run(arena, catalog,
                      "SELECT managed_location FROM dropped_entries WHERE id = ? AND "
                      "managed_location NOT NULL",
                      PARAMETERS(id), &placed, err))
        return false;
    const char *path = folder_path(arena, catalog, placed.len ? placed.items[0][0] : folder);
    if (!store_lock_folder(arena, path, false, err) || !store_delete_tree(path, err)) {
        if (!placed.len)
            return false;
        /* This process may have no way to that store, and others' work must go on. */
        notice("a dropped table's files are left for later: %s", err->message);
        error_clear(err);
        return true;
    }
    return database_begin(catalog, err) && database_end(catalog, forget(catalog, id, err), err);
}

bool dropped_expire(Catalog *catalog, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT id, stray, expires <= ?1 FROM dropped "
                      "WHERE stray NOT NULL OR expires <= ?1",
                      PARAMETERS(arena_number(arena, g_get_real_time())), &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        if ((row[1] && !folder_clear(catalog, row[1], err)) ||
            (*row[2] == '1' && !delete_table(catalog, row[0], err)))
            return false;
    }
    return true;
}

bool dropped_list(Arena *arena, Catalog *catalog, DroppedTables *tables, Error *err)
{
    Rows rows = { 0 };
    *tables = (DroppedTables){ 0 };
    if (!dropped_expire(catalog, err) ||
        !database_run(
            arena, catalog,
            "SELECT id, time, expires, user, (SELECT subject FROM dropped_facts f WHERE "
            "f.id = dropped.id AND f.family = 'table' AND f.kind = 'owner'), " ENTRY_COLUMNS
            " FROM dropped JOIN dropped_entries USING (id) WHERE family = 'table' "
            "AND expires > time ORDER BY time DESC, name",
            NULL, &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        DroppedTable table = { row[0],
                               entry_read(arena, catalog, row + 5),
                               number_of(row[1]),
                               number_of(row[2]),
                               row[3],
                               row[4] ?: OWNER_USER };
        if (!table.entry.external && !entry_is_placed(catalog, &table.entry))
            table.entry.location = store_join(arena, catalog->home, kept_folder(arena, table.id));
        PUSH(arena, *tables, table);
    }
    return true;
}

bool dropped_lineage(Arena *arena, Catalog *catalog, LineageEdges *edges, Error *err)
{
    Rows rows = { 0 };
    *edges = (LineageEdges){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT source, source_column, target_column, target, max(is_copy) "
                      "FROM dropped_lineage GROUP BY 1, 2, 3, 4",
                      NULL, &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *edges,
             (LineageEdge){ row[0], row[1], row[2], *row[4] == '1', .target = row[3] });
    }
    return true;
}

#define OWNER_IN(facts)                                                                            \
    "coalesce((SELECT subject FROM " facts " object = d.parent || '/' || d.name AND "              \
    "family = 'function' AND kind = 'owner'), '" OWNER_USER "')"

/* Whoever defines a function that a policy names decides what its table shows. */
static bool check_functions(Arena *arena, Catalog *catalog, const DroppedTable *table, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT " FULL_NAME " FROM dropped_entries d JOIN entries e USING (parent, "
                      "family, name) WHERE id = ?1 AND family = 'function' AND d.view_text != "
                      "e.view_text AND " OWNER_IN(
                          "facts WHERE") " NOT IN (?2, '" OWNER_USER
                                         "', " OWNER_IN("dropped_facts WHERE id = ?1 AND") ")",
                      PARAMETERS(table->id, table->owner), &rows, err))
        return false;
    if (!rows.len)
        return true;
    fail(err, "ROUTINE_ALREADY_EXISTS", NOWHERE,
         "a policy of `%s` calls %s, which someone else has defined since", LAST(table->entry.name),
         rows.items[0][0]);
    return error_hint(err,
                      "Drop that function, and the one that the table had comes back with it.");
}

static bool ensure_schemas(Arena *arena, Catalog *catalog, const char *id, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog, "SELECT parent FROM dropped_entries WHERE id = ?",
                      PARAMETERS(id), &rows, err))
        return false;
    EACH (row, rows)
        if (!catalog_ensure_schema(catalog, path_name(arena, **row), err))
            return false;
    return true;
}

static bool restore_rows(Arena *arena, Catalog *catalog, const DroppedTable *table, Error *err)
{
    static const char *const statements[] = {
        "DELETE FROM facts WHERE object = replace(?2, '.', '/') AND family = 'table'",
        "REPLACE INTO facts SELECT " FACT_COLUMNS " FROM dropped_facts f WHERE id = ?1 AND NOT "
        "EXISTS (SELECT 1 FROM entries WHERE family = f.family AND parent || '/' || name = object)",
        "INSERT OR IGNORE INTO entries (" ENTRY_COLUMNS ") SELECT " ENTRY_COLUMNS
        " FROM dropped_entries WHERE id = ?1",
        /* An edge whose other end is dropped too waits for that table. */
        "UPDATE dropped_lineage SET id = coalesce((SELECT id FROM dropped_entries d WHERE "
        "family = 'table' AND " FULL_NAME " IN (target, source) AND NOT EXISTS (SELECT 1 FROM "
        "entries e WHERE (e.parent, e.family, e.name) = (d.parent, d.family, d.name))), id) "
        "WHERE id = ?1",
        "INSERT OR IGNORE INTO lineage (" LINEAGE_COLUMNS ") SELECT " LINEAGE_COLUMNS
        " FROM dropped_lineage WHERE id = ?1",
        "DELETE FROM leftovers WHERE folder = ?3",
        NULL,
    };
    Names name = table->entry.name;
    CatalogEntry *existing;
    if (!catalog_get(arena, catalog, ENTRY_SCHEMA, name_start(name, 2), err) ||
        !catalog_find(arena, catalog, ENTRY_TABLE, name, &existing, err))
        return false;
    if (existing)
        return fail_taken(arena, existing, err);
    return database_run_all(catalog, statements,
                            PARAMETERS(table->id, names_join(arena, name, "."),
                                       managed_folder(arena, ENTRY_TABLE, name)),
                            err) &&
           forget(catalog, table->id, err);
}

static bool check_still_kept(Arena *arena, Catalog *catalog, const DroppedTable *table, Error *err)
{
    Rows rows = { 0 };
    return database_run(arena, catalog, "SELECT 1 FROM dropped WHERE id = ? AND expires > ?",
                        PARAMETERS(table->id, arena_number(arena, g_get_real_time())), &rows,
                        err) &&
           (rows.len || fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE,
                             "the dropped table `%s` is no longer kept", LAST(table->entry.name)));
}

static bool bring_files_back(Arena *arena, Catalog *catalog, const DroppedTable *table, Error *err)
{
    const char *folder = managed_folder(arena, ENTRY_TABLE, table->entry.name);
    return set_stray(catalog, table->id, folder, err) &&
           move_files(arena, catalog, kept_folder(arena, table->id), folder, err);
}

bool dropped_restore(Catalog *catalog, const DroppedTable *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return check_functions(arena, catalog, table, err) &&
           ensure_schemas(arena, catalog, table->id, err) &&
           catalog_reserve_table(arena, catalog, table->entry.name, err) &&
           folder_lock(arena, catalog, kept_folder(arena, table->id), err) &&
           check_still_kept(arena, catalog, table, err) &&
           (table->entry.external || entry_is_placed(catalog, &table->entry) ||
            bring_files_back(arena, catalog, table, err)) &&
           database_begin(catalog, err) &&
           database_end(catalog, restore_rows(arena, catalog, table, err), err);
}
