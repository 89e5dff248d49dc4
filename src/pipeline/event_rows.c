/* pipeline/event_rows.c: lays stored events out in columns. */
#include "pipeline/event_rows.h"

#include "base/json.h"
#include "bind/access.h"
#include "catalog/pipelines.h"
#include "pipeline/withheld.h"
#include "sql/parse.h"

/* The functions below append in this order. */
static const char COLUMNS[] =
    "id STRING, sequence STRUCT<control_plane_seq_no: BIGINT>,"
    "origin STRUCT<pipeline_id: STRING, pipeline_name: STRING, update_id: STRING, flow_id: STRING,"
    "  flow_name: STRING, dataset_name: STRING, batch_id: BIGINT>,"
    "timestamp TIMESTAMP, message STRING, level STRING, maturity_level STRING,"
    "error STRUCT<fatal: BOOLEAN, exceptions: ARRAY<STRUCT<error_class: STRING, message: STRING>>>,"
    "details STRING, event_type STRING";

/* Adds a row to a struct, and returns its first field. */
static Column *append_struct(Column *column)
{
    column_append_row(column);
    return column->children;
}

static void append_origin(Arena *arena, Column *origin, const char *uuid, const char *name,
                          const Event *event)
{
    Column *field = append_struct(origin);
    column_append_string(field++, uuid);
    column_append_string(field++, name);
    column_append_string(field++, event->update_id);
    column_append_string(
        field++, event->flow_name ? arena_printf(arena, "%s/%s", uuid, event->flow_name) : NULL);
    column_append_string(field++, event->flow_name);
    column_append_string(field++, event->dataset_name);
    if (event->batch_id < 0)
        column_append_null(field);
    else
        column_append_integer(field, event->batch_id);
}

static void append_error(Arena *arena, Column *error, const char *json)
{
    if (!json) {
        column_append_null(error);
        return;
    }
    json_object *stored = json_parse(arena, json);
    Column *fatal = append_struct(error), *exceptions = fatal + 1;
    column_append_integer(fatal, true);
    int64_t first = exceptions->children->rows;
    Column *field = append_struct(exceptions->children);
    column_append_string(field++, json_string(stored, "error_class"));
    column_append_string(field, json_string(stored, "message"));
    column_append_slice(exceptions, first);
}

Plan *event_rows_read(Arena *arena, const Session *session, PipelineId pipeline, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const Type *schema = parse_schema(arena, COLUMNS, err);
    Events events;
    if (!schema ||
        !catalog_search_events(scratch, session->catalog, pipeline, (EventSearch){ 0 }, &events,
                               err) ||
        !withhold_events(scratch, session, pipeline, &events, err))
        return NULL;
    const char *uuid = catalog_pipeline_uuid(scratch, pipeline);
    Batch *rows = batch_new(arena, schema);
    EACH (event, events) {
        Column *column = rows->columns;
        column_append_string(column++, arena_printf(scratch, "%.24s%012" G_GINT64_MODIFIER "x",
                                                    event->update_id, event->sequence));
        column_append_integer(append_struct(column++), event->sequence);
        append_origin(scratch, column++, uuid, pipeline.name, event);
        column_append_integer(column++, event->timestamp);
        column_append_string(column++, event->message);
        column_append_string(column++, event->level);
        column_append_string(column++, "STABLE");
        append_error(scratch, column++, event->error);
        column_append_string(column++, event->details);
        column_append_string(column, event->event_type);
    }
    rows->rows = events.len;
    Plan *log = plan_rows(arena, schema, rows);
    access_mark_read(arena, log, arena_printf(arena, "event_log(%s)", pipeline.name));
    return log;
}
