/* A pipeline is in rows by its name and spec, and in its folder and events by its UUID. */
#include "catalog/ownership.h"

#include "catalog/entries.h"
#include "catalog/folders.h"
#include "store/store.h"

#define OWNED " WHERE owner_name = ?1 AND owner_spec = ?2"

static const char *own_folder(Arena *arena, const Catalog *catalog, PipelineId pipeline)
{
    return store_parent(arena, catalog_private_location(arena, catalog, pipeline, "any"));
}

/* The names and locations of the private tables that lie elsewhere. */
static bool list_placed(Arena *arena, Catalog *catalog, PipelineId pipeline, Rows *rows, Error *err)
{
    return database_run(arena, catalog,
                        "SELECT folder, location FROM private_places WHERE instr(folder, ?)",
                        PARAMETERS(catalog_pipeline_uuid(arena, pipeline)), rows, err);
}

bool ownership_list(Arena *arena, Catalog *catalog, PipelineId pipeline, Belongings *belongings,
                    Error *err)
{
    Rows rows = { 0 };
    *belongings = (Belongings){ 0 };
    if (!database_run(arena, catalog,
                      "SELECT " ENTRY_COLUMNS " FROM entries" OWNED " ORDER BY parent, name",
                      PARAMETERS(pipeline.name, pipeline.spec), &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, belongings->entries, entry_read(arena, catalog, *row));
    Rows placed = { 0 };
    if (!store_list_names(arena, own_folder(arena, catalog, pipeline), &belongings->folders, err) ||
        !list_placed(arena, catalog, pipeline, &placed, err))
        return false;
    EACH (row, placed)
        PUSH(arena, belongings->folders, strrchr(**row, '/') + 1);
    return true;
}

bool ownership_move(Catalog *catalog, PipelineId from, PipelineId to, Error *err)
{
    static const char *const statements[] = {
        /* The view of its event log names its UUID. */
        "UPDATE entries SET owner_name = ?4, owner_spec = ?5, view_text = replace(view_text, ?3, "
        "?6)" OWNED,
        "UPDATE dropped_entries SET owner_name = ?4, owner_spec = ?5" OWNED,
        "UPDATE OR REPLACE private_places SET folder = replace(folder, ?3, ?6) WHERE instr(folder, "
        "?3)",
        "UPDATE OR IGNORE asides SET pipeline = ?6 WHERE pipeline = ?3",
        "UPDATE events SET pipeline = ?6 WHERE pipeline = ?3",
        "UPDATE lineage SET entity_id = ?6 WHERE entity_id = ?3",
        "UPDATE OR REPLACE pipelines SET name = ?4, spec = ?5 WHERE name = ?1 AND spec = ?2",
        NULL,
    };
    g_autoptr(Arena) arena = arena_new();
    const char *const *ids = PARAMETERS(from.name, from.spec, catalog_pipeline_uuid(arena, from),
                                        to.name, to.spec, catalog_pipeline_uuid(arena, to));
    const char *folder = own_folder(arena, catalog, from);
    return store_lock_folder(arena, folder, false, err) && database_begin(catalog, err) &&
           database_end(catalog,
                        database_run_all(catalog, statements, ids, err) &&
                            folder_move(arena, folder, own_folder(arena, catalog, to), err),
                        err);
}

bool ownership_share_asides(Catalog *catalog, PipelineId from, PipelineId to, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return database_run(
        NULL, catalog,
        "INSERT OR IGNORE INTO asides SELECT ?, place, line, size, modified, digest, rest, "
        "is_undone FROM asides WHERE pipeline = ?",
        PARAMETERS(catalog_pipeline_uuid(arena, to), catalog_pipeline_uuid(arena, from)), NULL,
        err);
}

/* Its own row goes last, since it is found by that. */
bool ownership_delete(Catalog *catalog, PipelineId pipeline, bool keeps, Dropping how, Error *err)
{
    static const char *const statements[] = {
        ("UPDATE entries SET owner_name = NULL, owner_spec = NULL, "
         "kind = iif(kind = 'view', kind, 'table')" OWNED),
        "DELETE FROM private_places WHERE instr(folder, ?3)",
        "DELETE FROM events WHERE pipeline = ?3",
        "DELETE FROM pipelines WHERE name = ?1 AND spec = ?2",
        NULL,
    };
    g_autoptr(Arena) arena = arena_new();
    const char *uuid = catalog_pipeline_uuid(arena, pipeline);
    Belongings belongings;
    if (!ownership_list(arena, catalog, pipeline, &belongings, err))
        return false;
    EACH (entry, belongings.entries)
        if ((!keeps || (entry->view_text && strstr(entry->view_text, uuid))) &&
            !catalog_drop(catalog, entry->kind, entry->name, how, err))
            return false;
    Rows placed = { 0 };
    if (!list_placed(arena, catalog, pipeline, &placed, err))
        return false;
    EACH (row, placed)
        if (!store_delete_tree((*row)[1], err))
            return false;
    return store_delete_tree(own_folder(arena, catalog, pipeline), err) &&
           database_begin(catalog, err) &&
           database_end(catalog,
                        database_run_all(catalog, statements,
                                         PARAMETERS(pipeline.name, pipeline.spec, uuid), err),
                        err);
}
