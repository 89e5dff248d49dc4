/* statement/dropped.c: UNDROP and SHOW TABLES DROPPED. */
#include "statement/execution.h"

#include "catalog/dropped.h"
#include "sql/unparse.h"

static bool is_within(Names name, Names container)
{
    for (int i = 0; i < container.len; i++)
        if (!g_str_equal(name.items[i], container.items[i]))
            return false;
    return true;
}

/* Those that the user owned, or that were in a schema which the user manages. */
static bool list_managed(Execution *run, Names container, DroppedTables *tables, Error *err)
{
    const Session *session = run->session;
    const Rights *rights = rights_load(run->arena, session->catalog, session->user, err);
    DroppedTables all;
    *tables = (DroppedTables){ 0 };
    if (!rights || !dropped_list(run->arena, session->catalog, &all, err))
        return false;
    EACH (table, all)
        if (is_within(table->entry.name, container) &&
            (rights_include(rights, table->owner) ||
             rights_allow(rights, PRIVILEGE_MANAGE, ENTRY_SCHEMA,
                          name_start(table->entry.name, 2))))
            PUSH(run->arena, *tables, *table);
    return true;
}

static const char *time_text(Arena *arena, int64_t micros)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(micros / G_USEC_PER_SEC);
    return time ? OWN(arena, g_date_time_format(time, "%F %T UTC"), g_free) : NULL;
}

static void list_table(Execution *run, const DroppedTable *table)
{
    Arena *arena = run->arena;
    const CatalogEntry *entry = &table->entry;
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Error) unreadable = { 0 };
    const DeltaSnapshot *last =
        delta_open(scratch, run->session->duck, entry->location, &unreadable);
    LIST_ROW(run, entry->name.items[0], entry->name.items[1], entry->name.items[2], table->id,
             catalog_type_name(entry), time_text(arena, table->dropped),
             last ? time_text(arena, last->metadata.created * 1000) : NULL,
             last ? time_text(arena, last->timestamp * 1000) : NULL, table->owner, table->owner,
             entry->comment, table->dropped_by, time_text(arena, table->expires));
}

bool run_show_dropped(Execution *run, Error *err)
{
    Names schema = target_name(run, ENTRY_SCHEMA, err);
    DroppedTables tables;
    if (!schema.len || !list_managed(run, schema, &tables, err))
        return false;
    listing_begin(run, "catalogName STRING, schemaName STRING, tableName STRING, tableId STRING, "
                       "tableType STRING, deletedAt STRING, createdAt STRING, updatedAt STRING, "
                       "createdBy STRING, owner STRING, comment STRING, deletedBy STRING, "
                       "expiresAt STRING");
    const char *limit = run->statement->value;
    int64_t most = limit ? g_ascii_strtoll(limit, NULL, 10) : INT64_MAX;
    for (int i = 0; i < MIN(tables.len, most); i++)
        list_table(run, &tables.items[i]);
    return true;
}

/* Of several with one name, the one that was dropped last. */
static const DroppedTable *find_dropped(Execution *run, Error *err)
{
    const char *id = run->statement->key;
    Names name = id ? (Names){ 0 } : target_name(run, ENTRY_TABLE, err);
    DroppedTables tables;
    if ((!id && !name.len) || !list_managed(run, name, &tables, err))
        return NULL;
    EACH (table, tables)
        if (!id || name_equal(table->id, id))
            return table;
    fail(err, "TABLE_OR_VIEW_NOT_FOUND", NOWHERE, "no dropped table of yours has the %s %s",
         id ? "id" : "name", id ? unparse_string(run->arena, id) : unparse_name(run->arena, name));
    return error_hint(err, "SHOW TABLES DROPPED [IN schema] lists those that are still kept.");
}

bool run_undrop(Execution *run, Error *err)
{
    const DroppedTable *table = find_dropped(run, err);
    if (!table)
        return false;
    const CatalogEntry *entry = &table->entry;
    Need need = { PRIVILEGE_CREATE_TABLE, ENTRY_SCHEMA, name_start(entry->name, 2),
                  "UNDROP TABLE" };
    if (!access_require(run->session, need, err) || !hold_owners(run, entry, &(Names){ 0 }, err))
        return false;
    if (dropped_restore(run->session->catalog, table, err))
        return true;
    if (error_is(err, "TABLE_OR_VIEW_ALREADY_EXISTS"))
        error_hint(err, "Rename or drop that one, and then run: UNDROP TABLE WITH ID '%s'",
                   table->id);
    return false;
}
