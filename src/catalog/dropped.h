/* catalog/dropped.h: tables that were dropped, and can be brought back until their time is up.
 * Each keeps its files, in Dropped/<id>/, with its owner, grants, policies, tags and lineage. */
#pragma once
#include "catalog/lineage.h"

typedef struct DroppedTable {
    const char *id;
    CatalogEntry entry;       /* as it was, but its location is where the files are now */
    int64_t dropped, expires; /* microseconds since 1970 */
    const char *dropped_by, *owner;
} DroppedTable;
typedef VEC(DroppedTable) DroppedTables;

/* The latest first. Deletes those that have expired, and completes moves that a kill cut short. */
[[nodiscard]] bool dropped_list(Arena *arena, Catalog *catalog, DroppedTables *tables, Error *err);
/* The edges into and out of tables that were there when those were dropped, of columns and of whole
 * places. Only the places, the columns and `is_copy` are set. */
[[nodiscard]] bool dropped_lineage(Arena *arena, Catalog *catalog, LineageEdges *edges, Error *err);

/* Gives the table its name again. Makes its schema, and the functions that its policies call, where
 * they are missing. */
[[nodiscard]] bool dropped_restore(Catalog *catalog, const DroppedTable *table, Error *err);
/* Deletes those that have expired. It costs one look-up if there are none. */
[[nodiscard]] bool dropped_expire(Catalog *catalog, Error *err);
