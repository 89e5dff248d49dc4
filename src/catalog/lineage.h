/* catalog/lineage.h: which tables, paths and topics each was written from, column by column.
 * A place is a table's catalog.schema.name, a path, which has a slash, or TOPIC_PREFIX and a name.
 */
#pragma once
#include "catalog/catalog.h"

#define TOPIC_PREFIX "kafka:"

bool lineage_is_table(const char *place);

/* Both columns are "" in an edge that is about the places as wholes. */
typedef struct LineageEdge {
    const char *source, *source_column, *target_column;
    bool is_copy;   /* some of the target's values are the source's, unchanged */
    bool is_direct; /* it was not read through a view */

    /* Only when read: */
    const char *target, *user;
    Option entity;
    int64_t time; /* microseconds since 1970 */

    const char *forms;  /* as in bind/forms.h, of the values that are no copies; may be NULL */
    const char *writer; /* only from catalog_all_lineage() */
} LineageEdge;
typedef VEC(LineageEdge) LineageEdges;

/* What becomes of the edges that the target has. */
typedef enum LineageMode {
    LINEAGE_ADD,
    LINEAGE_REPLACE_OWN, /* those of the same writer go */
    LINEAGE_REPLACE_ALL, /* and those of other writers, unless they are `spared` */
} LineageMode;

typedef struct LineageWrite {
    const char *target;
    const char *writer; /* tells apart what writes to one target, such as its flows */
    LineageMode mode;
    Names spared;
} LineageWrite;

/* Writes only if that changes something, and does not wait for the disk. No edge may repeat. */
[[nodiscard]] bool catalog_put_lineage(Catalog *catalog, const LineageWrite *write,
                                       LineageEdges edges, const char *user, Option entity,
                                       Error *err);
bool catalog_has_lineage(Catalog *catalog, const LineageWrite *write);

/* Of columns, or else of whole places. An edge comes once for each entity that has made it. */
[[nodiscard]] bool catalog_read_lineage(Arena *arena, Catalog *catalog, bool of_columns,
                                        LineageEdges *edges, Error *err);

/* Every edge as it is stored, those of dropped tables too, without who made it and when. */
[[nodiscard]] bool catalog_all_lineage(Arena *arena, Catalog *catalog, LineageEdges *edges,
                                       Error *err);

/* After a table or view, or else one of its columns, is renamed. `to` is NULL if it is dropped. */
[[nodiscard]] bool catalog_move_lineage(Catalog *catalog, const char *table, const char *to,
                                        Error *err);
[[nodiscard]] bool catalog_move_column_lineage(Catalog *catalog, const char *table,
                                               const char *column, const char *to, Error *err);
