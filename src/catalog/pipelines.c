/* A pipeline's folder in the lakehouse, and its event log. */
#include "catalog/pipelines.h"

#include "catalog/folders.h"

#include <inttypes.h>

char *catalog_pipeline_uuid(Arena *arena, PipelineId pipeline)
{
    char *identity = arena_printf(arena, "%s\n%s", pipeline.name, pipeline.spec);
    g_autofree char *hex = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);
    return arena_printf(arena, "%.8s-%.4s-8%.3s-8%.3s-%.12s", hex, hex + 8, hex + 12, hex + 15,
                        hex + 18);
}

char *catalog_pipeline_lock(Arena *arena, const Catalog *catalog, PipelineId pipeline)
{
    return arena_printf(arena, "%s/locks/%s", catalog->home,
                        catalog_pipeline_uuid(arena, pipeline));
}

char *catalog_private_location(Arena *arena, const Catalog *catalog, PipelineId pipeline,
                               const char *table)
{
    return private_place(arena, catalog,
                         arena_printf(arena, "Pipelines/%s/%s",
                                      catalog_pipeline_uuid(arena, pipeline),
                                      arena_lower(arena, table)));
}

char *catalog_sink_location(Arena *arena, const Catalog *catalog, PipelineId pipeline,
                            const char *sink)
{
    return catalog_private_location(arena, catalog, pipeline, arena_printf(arena, "sink.%s", sink));
}

bool catalog_remember_pipeline(Catalog *catalog, PipelineId pipeline, Error *err)
{
    return database_run(NULL, catalog, "INSERT OR IGNORE INTO pipelines VALUES (?,?)",
                        PARAMETERS(pipeline.name, pipeline.spec), NULL, err);
}

bool catalog_list_pipelines(Arena *arena, Catalog *catalog, PipelineIds *pipelines, Error *err)
{
    Rows rows = { 0 };
    *pipelines = (PipelineIds){ 0 };
    if (!database_run(arena, catalog, "SELECT name, spec FROM pipelines ORDER BY name, spec", NULL,
                      &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *pipelines, (PipelineId){ (*row)[0], (*row)[1] });
    return true;
}

bool catalog_pipeline_of_events(Arena *arena, Catalog *catalog, const char *table,
                                PipelineId *pipeline, Error *err)
{
    Rows rows = { 0 };
    PipelineIds known;
    if (!catalog_list_pipelines(arena, catalog, &known, err) ||
        !database_run(arena, catalog,
                      "SELECT pipeline FROM events WHERE dataset_name = ? "
                      "ORDER BY sequence DESC LIMIT 1",
                      PARAMETERS(table), &rows, err))
        return false;
    *pipeline = (PipelineId){ 0 };
    EACH (each, known)
        if (rows.len && g_str_equal(catalog_pipeline_uuid(arena, *each), rows.items[0][0]))
            *pipeline = *each;
    return true;
}

#define COLUMNS                                                                                    \
    "timestamp, update_id, flow_name, dataset_name, batch_id, level, event_type, message, "        \
    "details, error"

bool catalog_append_events(Catalog *catalog, PipelineId pipeline, Events events, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *uuid = catalog_pipeline_uuid(arena, pipeline);
    bool are_several = events.len > 1, done = true;
    if (are_several && !database_begin_lightly(catalog, err))
        return false;
    EACH (event, events)
        done = done &&
               database_run(
                   NULL, catalog,
                   "INSERT INTO events (" COLUMNS ", pipeline) VALUES (?,?,?,?,?,?,?,?,?,?,?)",
                   PARAMETERS(arena_number(arena, event->timestamp), event->update_id,
                              event->flow_name, event->dataset_name,
                              arena_number(arena, event->batch_id), event->level, event->event_type,
                              event->message, event->details, event->error, uuid),
                   NULL, err);
    return are_several ? database_end(catalog, done, err) : done;
}

/* Both searches start at the pipeline's oldest event, so the cost is that of what is deleted. */
bool catalog_trim_events(Catalog *catalog, PipelineId pipeline, int64_t before, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return database_run(
        NULL, catalog,
        "DELETE FROM events WHERE pipeline = ?1 AND sequence < (SELECT sequence "
        "FROM events WHERE pipeline = ?1 AND timestamp >= ?2 ORDER BY sequence "
        "LIMIT 1)",
        PARAMETERS(catalog_pipeline_uuid(arena, pipeline), arena_number(arena, before)), NULL, err);
}

static Event read_event(const char **row)
{
    return (Event){
        .timestamp = number_of(row[0]),
        .update_id = row[1],
        .flow_name = row[2],
        .dataset_name = row[3],
        .batch_id = number_of(row[4]),
        .level = row[5],
        .event_type = row[6],
        .message = row[7],
        .details = row[8],
        .error = row[9],
        .sequence = number_of(row[10]),
    };
}

bool catalog_search_events(Arena *arena, Catalog *catalog, PipelineId pipeline, EventSearch search,
                           Events *events, Error *err)
{
    const char *sql = arena_printf(
        arena,
        "SELECT " COLUMNS ", sequence FROM events WHERE pipeline = ?1 AND sequence > %" PRId64
        " AND sequence < %" PRId64 " AND (?2 IS NULL OR update_id = ?2) "
        "AND (?3 IS NULL OR event_type = ?3) %s ORDER BY sequence %s LIMIT %d",
        search.after, search.before ?: INT64_MAX, search.only_problems ? "AND level <> 'INFO'" : "",
        search.newest_first ? "DESC" : "", search.limit ?: -1);
    Rows rows = { 0 };
    *events = (Events){ 0 };
    if (!database_run(
            arena, catalog, sql,
            PARAMETERS(catalog_pipeline_uuid(arena, pipeline), search.update_id, search.event_type),
            &rows, err))
        return false;
    EACH (row, rows)
        PUSH(arena, *events, read_event(*row));
    return true;
}
