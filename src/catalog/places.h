/* catalog/places.h: managed tables and volumes that lie outside the lakehouse's own folder, under
 * a MANAGED LOCATION or a pipeline's `storage`. Such a folder may be in an object store, so it
 * never moves: its entry names it, through a rename and while it can be undropped. */
#pragma once
#include "catalog/catalog.h"

/* The folder for what a schema holds, if it or its catalog has a location; else *folder is NULL. */
[[nodiscard]] bool catalog_schema_place(Arena *arena, Catalog *catalog, Names name,
                                        const char **folder, Error *err);
/* Where a new table or volume goes. `storage`, if not NULL, stands in for the lakehouse. */
[[nodiscard]] char *catalog_place(Arena *arena, Catalog *catalog, EntryKind kind, Names name,
                                  const char *storage, Error *err);
/* catalog_reserve_table(), for a location that catalog_place() gave. */
[[nodiscard]] bool catalog_reserve_place(Arena *arena, Catalog *catalog, Names name,
                                         const char *location, Error *err);
/* Whether a managed location is one of these. */
bool catalog_is_placed(const Catalog *catalog, const char *location);
/* Refuses a LOCATION that would be deleted along with such a table. */
[[nodiscard]] bool catalog_check_location(Catalog *catalog, const char *location, Error *err);

/* Has catalog_private_location() give this location from now on. */
[[nodiscard]] bool catalog_place_private(Catalog *catalog, const char *usual, const char *location,
                                         Error *err);
