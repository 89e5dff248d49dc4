/* catalog/entries.h: entries, their names and lists of text as they are stored. Private to
 * catalog/. */
#pragma once
#include "catalog/database.h"

#define ENTRY_COLUMNS                                                                              \
    "parent, family, name, kind, comment, external_location, is_private, owner_name, owner_spec, " \
    "view_text, view_catalog, view_schema, view_columns, properties, view_outputs, "               \
    "view_settings, managed_location"

/* In lower case, with slashes between the parts; and back. */
char *name_path(Arena *arena, Names name);
Names path_name(Arena *arena, const char *path);
const char *pack_names(Arena *arena, Names names);
Names unpack_names(Arena *arena, const char *json);

static inline Names name_parent(Names name)
{
    return name_start(name, name.len - 1);
}

/* From a row of ENTRY_COLUMNS. */
CatalogEntry entry_read(Arena *arena, const Catalog *catalog, const char **row);
/* Sorted by name. */
[[nodiscard]] bool entries_select(Arena *arena, Catalog *catalog, const char *where,
                                  const char *const *parameters, CatalogEntries *entries,
                                  Error *err);
[[nodiscard]] bool entry_find(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                              CatalogEntry **found, Error *err);
/* These change the row alone. */
[[nodiscard]] bool entry_write(Arena *arena, Catalog *catalog, const CatalogEntry *entry,
                               Error *err);
[[nodiscard]] bool entry_delete(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                                Error *err);

/* catalog.c */
EntryKind kind_named(const char *name);
bool fail_taken(Arena *arena, const CatalogEntry *existing, Error *err);

/* dropped.c: within the transaction that drops the entry, keeps the tables that go with it. */
[[nodiscard]] bool dropped_keep(Arena *arena, Catalog *catalog, const CatalogEntry *entry,
                                Dropping how, Error *err);
