/* catalog/asides.c: the rows of the table `asides`. */
#include "catalog/asides.h"

#include "catalog/database.h"
#include "catalog/pipelines.h"

bool catalog_read_asides(Arena *arena, Catalog *catalog, PipelineId pipeline, AsideList *asides,
                         Error *err)
{
    Rows rows = { 0 };
    *asides = (AsideList){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT place, line, size, modified, digest, rest, is_undone FROM asides "
                      "WHERE pipeline = ? ORDER BY rowid",
                      PARAMETERS(catalog_pipeline_uuid(arena, pipeline)), &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *asides,
             (Aside){ row[0], number_of(row[1]), number_of(row[2]), number_of(row[3]), row[4],
                      row[5], *row[6] == '1' });
    }
    return true;
}

bool catalog_save_asides(Catalog *catalog, PipelineId pipeline, AsideList asides, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (!database_begin(catalog, err))
        return false;
    bool saved = true;
    EACH (aside, asides)
        saved = saved &&
                database_run(
                    NULL, catalog, "INSERT OR REPLACE INTO asides VALUES (?,?,?,?,?,?,?,?)",
                    PARAMETERS(catalog_pipeline_uuid(arena, pipeline), aside->place,
                               arena_number(arena, aside->line), arena_number(arena, aside->size),
                               arena_number(arena, aside->modified), aside->digest, aside->rest,
                               aside->is_undone ? "1" : "0"),
                    NULL, err);
    return database_end(catalog, saved, err);
}
