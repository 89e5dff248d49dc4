#include "bind/system_table.h"

#include "base/value_text.h"
#include "bind/access.h"
#include "sql/parse.h"

static const SystemTable *const groups[] = {
    information_tables,
    job_tables,
    audit_tables,
    lineage_tables,
};

void system_rows_add(SystemRows *rows, const char *const *values)
{
    batch_append_texts(rows->batch, values);
}

SystemTables system_tables(Arena *arena, const char *catalog)
{
    SystemTables tables = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(groups); i++)
        for (const SystemTable *table = groups[i]; table->name; table++)
            if (g_str_equal(catalog, SYSTEM_CATALOG) ||
                g_str_equal(table->schema, INFORMATION_SCHEMA))
                PUSH(arena, tables, table);
    return tables;
}

const SystemTable *system_table_find(Names name)
{
    if (name.len != 3 || !(g_str_equal(name.items[0], SYSTEM_CATALOG) ||
                           g_str_equal(name.items[1], INFORMATION_SCHEMA)))
        return NULL;
    g_autoptr(Arena) arena = arena_new();
    SystemTables tables = system_tables(arena, name.items[0]);
    EACH (table, tables)
        if (g_str_equal((*table)->schema, name.items[1]) &&
            g_str_equal((*table)->name, name.items[2]))
            return *table;
    return NULL;
}

bool system_name_is_open(Names name)
{
    const SystemTable *table = system_table_find(name);
    if (table || name.len == 3)
        return table && !table->needs_grant;
    g_autoptr(Arena) arena = arena_new();
    return system_entry(arena, name.len == 1 ? ENTRY_CATALOG : ENTRY_SCHEMA, name);
}

CatalogEntries system_entries(Arena *arena, EntryKind kind, Names parent)
{
    CatalogEntries entries = { 0 };
    if (!parent.len) {
        PUSH(arena, entries, (CatalogEntry){ ENTRY_CATALOG, VEC_OF(arena, Names, SYSTEM_CATALOG) });
        return entries;
    }
    SystemTables tables = system_tables(arena, *parent.items);
    Names schemas = { 0 };
    EACH (each, tables) {
        const SystemTable *table = *each;
        Names name = VEC_OF(arena, Names, *parent.items, table->schema, table->name);
        if (kind == ENTRY_SCHEMA && names_find(schemas, table->schema) < 0)
            PUSH(arena, entries, (CatalogEntry){ ENTRY_SCHEMA, name_start(name, 2) });
        else if (kind >= ENTRY_TABLE && g_str_equal(LAST(parent), table->schema))
            PUSH(arena, entries, (CatalogEntry){ ENTRY_VIEW, name, table->comment });
        PUSH(arena, schemas, table->schema);
    }
    return entries;
}

CatalogEntry *system_entry(Arena *arena, EntryKind kind, Names name)
{
    if (name.len == 3 && !system_table_find(name))
        return NULL;
    CatalogEntries entries = system_entries(arena, kind, name_start(name, name.len - 1));
    EACH (entry, entries)
        if (entry->name.len == name.len && g_str_equal(LAST(entry->name), LAST(name)))
            return entry;
    return NULL;
}

Plan *system_table_empty(Arena *arena, const SystemTable *table)
{
    g_auto(Error) err = { 0 };
    const Type *schema = parse_schema(arena, table->columns, &err);
    g_assert(schema);
    return plan_rows(arena, schema, batch_new(arena, schema));
}

Plan *bind_system_table(Binder *binder, const Plan *table, Names name, Error *err)
{
    const SystemTable *declared = system_table_find(name);
    if (table->streaming || table->options.len)
        return fail_unsupported(err, table->span,
                                "STREAM, time travel or options on a system table");
    g_autoptr(Arena) arena = arena_new();
    Session *session = binder->session;
    SystemRows rows = { arena, binder, session->catalog, .table = declared };
    if (!g_str_equal(name.items[0], SYSTEM_CATALOG)) {
        rows.within = name.items[0];
        if (!catalog_get(arena, rows.catalog, ENTRY_CATALOG, name_start(name, 1), err))
            return NULL;
    }
    if (!access_require(session, (Need){ PRIVILEGE_SELECT, ENTRY_TABLE, name }, err) ||
        !(rows.rights = rights_load(arena, rows.catalog, session->user, err)))
        return NULL;
    Plan *listed = system_table_empty(binder->arena, declared);
    rows.schema = plan_schema(binder->arena, listed);
    rows.batch = (Batch *)listed->scan->rows;
    if (!declared->fill(&rows, err))
        return NULL;
    if (declared->needs_grant)
        access_mark_read(binder->arena, rows.query ?: listed, names_join(binder->arena, name, "."));
    return rows.query ?: listed;
}
