/* catalog/lineage.c: the rows of the catalog's table `lineage`. */
#include "catalog/lineage.h"

#include "catalog/database.h"

#define EDGE_COLUMNS "writer, target_column, source, source_column, is_copy, is_direct, forms"
enum { EDGE_WIDTH = 7 };

bool lineage_is_table(const char *place)
{
    return !strchr(place, '/') && !g_str_has_prefix(place, TOPIC_PREFIX);
}

static const char **edge_row(Arena *arena, const char *writer, const LineageEdge *edge)
{
    const char *row[EDGE_WIDTH] = { writer,
                                    edge->target_column,
                                    edge->source,
                                    edge->source_column,
                                    edge->is_copy ? "1" : "0",
                                    edge->is_direct ? "1" : "0",
                                    edge->forms ?: "" };
    return arena_copy(arena, row, sizeof row);
}

static char *row_key(Arena *arena, const char **row)
{
    return names_join(arena, (Names){ row, EDGE_WIDTH }, "\x1f");
}

static bool is_replaced(const LineageWrite *write, const char *writer)
{
    if (g_str_equal(writer, write->writer))
        return write->mode != LINEAGE_ADD;
    return write->mode == LINEAGE_REPLACE_ALL && names_find(write->spared, writer) < 0;
}

typedef struct Change {
    Rows stale, missing;
} Change;

static bool find_change(Arena *arena, Catalog *catalog, const LineageWrite *write,
                        LineageEdges edges, Change *change, Error *err)
{
    Rows stored = { 0 };
    if (!database_run(arena, catalog, "SELECT " EDGE_COLUMNS " FROM lineage WHERE target = ?",
                      PARAMETERS(write->target), &stored, err))
        return false;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (edge, edges) {
        const char **row = edge_row(arena, write->writer, edge);
        g_hash_table_insert(wanted, row_key(arena, row), row);
    }
    EACH (row, stored)
        if (!g_hash_table_remove(wanted, row_key(arena, *row)) && is_replaced(write, (*row)[0]))
            PUSH(arena, change->stale, *row);
    GHashTableIter each;
    g_hash_table_iter_init(&each, wanted);
    for (void *row; g_hash_table_iter_next(&each, NULL, &row);)
        PUSH(arena, change->missing, row);
    return true;
}

static bool apply_change(Arena *arena, Catalog *catalog, const char *target, Change change,
                         const char *user, Option entity, Error *err)
{
    const char *now = arena_number(arena, g_get_real_time());
    EACH (row, change.stale)
        if (!database_run(NULL, catalog,
                          "DELETE FROM lineage WHERE target = ? AND writer = ? AND"
                          " target_column = ? AND source = ? AND source_column = ? AND is_copy = ?"
                          " AND is_direct = ?",
                          PARAMETERS(target, (*row)[0], (*row)[1], (*row)[2], (*row)[3], (*row)[4],
                                     (*row)[5]),
                          NULL, err))
            return false;
    EACH (each, change.missing) {
        const char **row = *each;
        if (!database_run(NULL, catalog,
                          "INSERT OR REPLACE INTO lineage (target, " EDGE_COLUMNS
                          ", entity_type, entity_id, created_by, time)"
                          " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                          PARAMETERS(target, row[0], row[1], row[2], row[3], row[4], row[5], row[6],
                                     entity.key, entity.value, user, now),
                          NULL, err))
            return false;
    }
    return true;
}

bool catalog_put_lineage(Catalog *catalog, const LineageWrite *write, LineageEdges edges,
                         const char *user, Option entity, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Change change = { 0 };
    if (!find_change(arena, catalog, write, edges, &change, err))
        return false;
    if (!change.stale.len && !change.missing.len)
        return true;
    return database_begin_lightly(catalog, err) &&
           database_end(catalog,
                        apply_change(arena, catalog, write->target, change, user, entity, err),
                        err);
}

bool catalog_has_lineage(Catalog *catalog, const LineageWrite *write)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) met_again_in_writing = { 0 };
    Rows rows = { 0 };
    return database_run(arena, catalog,
                        "SELECT 1 FROM lineage WHERE target = ? AND writer = ? LIMIT 1",
                        PARAMETERS(write->target, write->writer), &rows, &met_again_in_writing) &&
           rows.len;
}

bool catalog_read_lineage(Arena *arena, Catalog *catalog, bool of_columns, LineageEdges *edges,
                          Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT target, target_column, source, source_column, entity_type, entity_id,"
                      " created_by, max(is_copy), max(is_direct), min(time) FROM lineage"
                      " WHERE (target_column != '') = CAST(? AS INTEGER)"
                      " GROUP BY 1, 2, 3, 4, 5, 6, 7",
                      PARAMETERS(of_columns ? "1" : "0"), &rows, err))
        return false;
    *edges = (LineageEdges){ 0 };
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *edges,
             (LineageEdge){ row[2],
                            row[3],
                            row[1],
                            *row[7] == '1',
                            *row[8] == '1',
                            row[0],
                            row[6],
                            { row[4], row[5] },
                            number_of(row[9]) });
    }
    return true;
}

bool catalog_all_lineage(Arena *arena, Catalog *catalog, LineageEdges *edges, Error *err)
{
    Rows rows = { 0 };
    *edges = (LineageEdges){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT " EDGE_COLUMNS ", target FROM lineage UNION SELECT " EDGE_COLUMNS
                      ", target FROM dropped_lineage",
                      NULL, &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *edges,
             (LineageEdge){ row[2], row[3], row[1], *row[4] == '1', *row[5] == '1', row[7],
                            .forms = row[6], .writer = row[0] });
    }
    return true;
}

bool catalog_move_lineage(Catalog *catalog, const char *table, const char *to, Error *err)
{
    const char *const *names = PARAMETERS(table, to);
    if (!to)
        return database_run(NULL, catalog, "DELETE FROM lineage WHERE target = ?1 OR source = ?1",
                            names, NULL, err);
    return database_run(NULL, catalog,
                        "UPDATE OR REPLACE lineage SET target = ?2 WHERE target = ?1", names, NULL,
                        err) &&
           database_run(NULL, catalog,
                        "UPDATE OR REPLACE lineage SET source = ?2 WHERE source = ?1", names, NULL,
                        err) &&
           database_run(NULL, catalog,
                        "INSERT OR IGNORE INTO erasures SELECT ?2, path, print FROM erasures "
                        "WHERE target = ?1",
                        names, NULL, err);
}

#define AS_TARGET "target = ?1 AND target_column = ?2 COLLATE NOCASE"
#define AS_SOURCE "source = ?1 AND source_column = ?2 COLLATE NOCASE"

bool catalog_move_column_lineage(Catalog *catalog, const char *table, const char *column,
                                 const char *to, Error *err)
{
    const char *const *names = PARAMETERS(table, column, to);
    if (!to)
        return database_run(NULL, catalog, "DELETE FROM lineage WHERE " AS_TARGET " OR " AS_SOURCE,
                            names, NULL, err);
    return database_run(NULL, catalog,
                        "UPDATE OR REPLACE lineage SET target_column = ?3 WHERE " AS_TARGET, names,
                        NULL, err) &&
           database_run(NULL, catalog,
                        "UPDATE OR REPLACE lineage SET source_column = ?3 WHERE " AS_SOURCE, names,
                        NULL, err) &&
           database_run(NULL, catalog,
                        "UPDATE OR REPLACE erasures SET path = json_set(path, '$[0]', ?3) "
                        "WHERE target = ?1 AND path ->> 0 = ?2 COLLATE NOCASE",
                        names, NULL, err);
}
