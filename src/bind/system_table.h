/* bind/system_table.h: the tables of the catalog `system` and of each information_schema, whose
 * rows are made when they are read. To add some, write a file in bind/system/ that defines an array
 * of them, and name the array below and in system_table.c. */
#pragma once
#include "bind/binder.h"
#include "catalog/rights.h"

typedef struct SystemRows {
    Arena *arena; /* freed once the table is filled */
    Binder *binder;
    Catalog *catalog;
    const Rights *rights; /* the reader's: leave out rows about what rights_show() hides */
    const char *within;   /* the catalog whose information_schema is read; NULL in `system` */
    const struct SystemTable *table;
    const Type *schema;
    Batch *batch; /* system_rows_add() appends to it; or append to each column, and count the row */
    Plan *query;  /* instead of rows: a bound plan of that schema */
} SystemRows;

/* A value in text, as CAST reads it, or NULL, for each column. */
void system_rows_add(SystemRows *rows, const char *const *values);
#define SYSTEM_ROW(rows, ...) system_rows_add(rows, (const char *[]){ __VA_ARGS__ })

typedef struct SystemTable {
    const char *schema, *name, *comment;
    const char *columns; /* a schema in text */
    bool (*fill)(SystemRows *rows, Error *err);
    /* It is not filtered for its reader, who needs SELECT on it, as on an ordinary table. */
    bool needs_grant;
    /* For a `fill` that several tables share: the rows about one entry of that kind. */
    EntryKind kind;
    bool (*list)(SystemRows *rows, const CatalogEntry *entry, Error *err);
} SystemTable;
typedef VEC(const SystemTable *) SystemTables;

/* Each ends with a table without a name. */
extern const SystemTable information_tables[], audit_tables[], job_tables[], lineage_tables[];

/* Those in a catalog, which for any but `system` are its information_schema. */
SystemTables system_tables(Arena *arena, const char *catalog);
/* The table of that full name, or NULL. */
const SystemTable *system_table_find(Names name);
/* Whether that is a system table that needs no grant, or a schema or catalog of system tables. */
bool system_name_is_open(Names name);
/* What stands in the catalog for a system table, which is like a view, or for what it is in. */
CatalogEntries system_entries(Arena *arena, EntryKind kind, Names parent);
CatalogEntry *system_entry(Arena *arena, EntryKind kind, Names name); /* or NULL */

/* Its columns, and no rows. */
Plan *system_table_empty(Arena *arena, const SystemTable *table);
/* `table` is the PLAN_TABLE that reads it under that full name. */
[[nodiscard]] Plan *bind_system_table(Binder *binder, const Plan *table, Names name, Error *err);
