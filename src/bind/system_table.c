#include "bind/system_table.h"

#include "base/value_text.h"
#include "sql/parse.h"

static const SystemTable *const groups[] = {
    information_tables,
    job_tables,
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
    if (!(rows.rights = rights_load(arena, rows.catalog, session->user, err)) ||
        !(rows.schema = parse_schema(binder->arena, declared->columns, err)))
        return NULL;
    rows.batch = batch_new(binder->arena, rows.schema);
    if (!declared->fill(&rows, err))
        return NULL;
    return rows.query ?: plan_rows(binder->arena, rows.schema, rows.batch);
}
