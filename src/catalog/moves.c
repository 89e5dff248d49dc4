/* The tables `checkpoints` and `moves`, and the other columns that hold paths. */
#include "catalog/moves.h"

#include "catalog/database.h"
#include "catalog/ownership.h"
#include "catalog/paths.h"
#include "store/copy.h"

bool catalog_copy(Catalog *catalog, const char *file, Error *err)
{
    return database_run(NULL, catalog, "VACUUM INTO ?", PARAMETERS(file), NULL, err);
}

bool catalog_note_checkpoint(Catalog *catalog, const char *folder, Error *err)
{
    return store_path_starts(folder, catalog->home) ||
           database_run(NULL, catalog, "INSERT OR IGNORE INTO checkpoints VALUES (?)",
                        PARAMETERS(folder), NULL, err);
}

#define USUAL_FOLDER "iif(family = 'volume', 'Volumes/', 'Tables/') || parent || '/' || name"

bool catalog_outside_places(Arena *arena, Catalog *catalog, OutsidePlaces *places, Error *err)
{
    Rows rows = { 0 };
    *places = (OutsidePlaces){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT external_location, iif(owner_name NOT NULL, '', NULL) FROM entries "
                      "WHERE family = 'table' "
                      "UNION SELECT external_location, iif(owner_name NOT NULL, '', NULL) FROM "
                      "dropped_entries "
                      "UNION SELECT managed_location, " USUAL_FOLDER
                      " FROM entries WHERE family IN ('table', 'volume') "
                      "UNION SELECT managed_location, 'Dropped/' || id FROM dropped_entries "
                      "UNION SELECT location, folder FROM private_places "
                      "UNION SELECT folder, '' FROM checkpoints "
                      "UNION SELECT target, NULL FROM lineage WHERE instr(target, '/')",
                      NULL, &rows, err))
        return false;
    EACH (row, rows) {
        g_auto(Error) unmounted = { 0 };
        const char *place = (*row)[0];
        if (!place)
            continue;
        if ((*row)[1])
            PUSH(arena, places->with_state, (Option){ place, (*row)[1] });
        else
            PUSH(arena, places->others,
                 catalog_resolve_path(arena, catalog, (Options){ 0 }, place, &unmounted) ?: place);
    }
    return true;
}

const char *moves_follow(Arena *arena, Options moves, const char *path)
{
    const Option *found = NULL;
    EACH (move, moves)
        if (store_path_starts(path, move->key) &&
            (!found || strlen(move->key) > strlen(found->key)))
            found = move;
    /* A folder may have moved to one below itself. */
    if (!found ||
        (store_path_starts(path, found->value) && strlen(found->value) > strlen(found->key)))
        return path;
    return arena_printf(arena, "%s%s", found->value, path + strlen(found->key));
}

const char *catalog_moved_path(Arena *arena, Catalog *catalog, const char *path, Error *err)
{
    Rows rows = { 0 };
    if (store_path_starts(path, catalog->home))
        return path;
    if (!database_run(arena, catalog, "SELECT old, new FROM moves", NULL, &rows, err))
        return NULL;
    Options moves = { 0 };
    EACH (row, rows)
        PUSH(arena, moves, (Option){ (*row)[0], (*row)[1] });
    return moves_follow(arena, moves, path);
}

bool catalog_has_left(Catalog *catalog, const char *folder)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) met_again_in_writing = { 0 };
    Rows rows = { 0 };
    return database_run(arena, catalog, "SELECT 1 FROM moves WHERE instr(old, ? || '/') = 1",
                        PARAMETERS(folder), &rows, &met_again_in_writing) &&
           rows.len;
}

/* Their new tables must not go among those of the old lakehouse. */
static bool unplace_containers(Arena *arena, Catalog *catalog, Options moves, Error *err)
{
#define CONTAINERS                                                                                 \
    " WHERE family IN ('catalog', 'schema') AND coalesce(managed_location, external_location) "
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT coalesce(managed_location, external_location) FROM entries" CONTAINERS
                      "NOT NULL",
                      NULL, &rows, err))
        return false;
    EACH (row, rows)
        if (moves_follow(arena, moves, **row) == **row &&
            !database_run(
                NULL, catalog,
                "UPDATE entries SET managed_location = NULL, external_location = NULL" CONTAINERS
                "= ?",
                PARAMETERS(**row), NULL, err))
            return false;
    return true;
}

static bool rewrite_column(Catalog *catalog, const char *table, const char *column, Options moves,
                           Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = { 0 };
    const char *select = arena_printf(arena, "SELECT DISTINCT %s FROM %s WHERE instr(%s, '/')",
                                      column, table, column);
    const char *update =
        arena_printf(arena, "UPDATE OR REPLACE %s SET %s = ? WHERE %s = ?", table, column, column);
    if (!database_run(arena, catalog, select, NULL, &rows, err))
        return false;
    EACH (row, rows)
        if (!database_run(NULL, catalog, update,
                          PARAMETERS(moves_follow(arena, moves, **row), **row), NULL, err))
            return false;
    return true;
}

static bool rewrite_paths(Catalog *catalog, const char *home, Options moves, Error *err)
{
    static const char *const tidying[] = {
        "UPDATE entries SET managed_location = NULL WHERE instr(managed_location, ? || '/') = 1",
        ("UPDATE dropped_entries SET managed_location = NULL WHERE instr(managed_location, ? || "
         "'/') = 1"),
        "DELETE FROM private_places WHERE instr(location, ? || '/') = 1",
        "DELETE FROM leftovers WHERE folder LIKE '/%' OR folder LIKE '%://%'",
        "DELETE FROM moves WHERE old = new",
        NULL,
    };
    static const Option columns[] = {
        { "entries", "external_location" },
        { "dropped_entries", "external_location" },
        { "entries", "managed_location" },
        { "dropped_entries", "managed_location" },
        { "private_places", "location" },
        { "lineage", "target" },
        { "lineage", "source" },
        { "dropped_lineage", "target" },
        { "dropped_lineage", "source" },
        { "checkpoints", "folder" },
        { "asides", "place" },
        { "erasures", "target" },
        { "job_runs", "file" },
        { "moves", "new" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        if (!rewrite_column(catalog, columns[i].key, columns[i].value, moves, err))
            return false;
    EACH (move, moves)
        if (!database_run(NULL, catalog, "REPLACE INTO moves VALUES (?, ?)",
                          PARAMETERS(move->key, move->value), NULL, err))
            return false;
    return database_run_all(catalog, tidying, PARAMETERS(home), err);
}

bool catalog_apply_moves(Catalog *catalog, const char *home, Options moves, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    PipelineIds pipelines;
    if (!database_run(arena, catalog, "PRAGMA journal_mode = WAL", NULL, &(Rows){ 0 }, err) ||
        !catalog_list_pipelines(arena, catalog, &pipelines, err))
        return false;
    EACH (pipeline, pipelines) {
        PipelineId moved = { pipeline->name, moves_follow(arena, moves, pipeline->spec) };
        if (!pipeline_id_equal(*pipeline, moved) && !ownership_move(catalog, *pipeline, moved, err))
            return false;
    }
    return database_begin(catalog, err) &&
           database_end(catalog,
                        unplace_containers(arena, catalog, moves, err) &&
                            rewrite_paths(catalog, home, moves, err),
                        err);
}
