/* pipeline/commit_history.c: lays each commit's information out in columns. */
#include "pipeline/commit_history.h"

#include "base/json.h"
#include "base/json_rows.h"
#include "bind/access.h"
#include "delta/archive.h"
#include "sql/parse.h"

#define COLUMNS                                                                                    \
    "version BIGINT, timestamp TIMESTAMP, operation STRING, user STRING, service STRING, "         \
    "run_id STRING, pipeline STRING, flow STRING, job_name STRING, job_run_id STRING, "            \
    "notebook STRING, source_hash STRING, parameters MAP<STRING, STRING>, "                        \
    "inputs ARRAY<STRUCT<name: STRING, table_id: STRING, after_version: BIGINT, version: BIGINT, " \
    "files: ARRAY<STRING>, from_offsets: STRING, offsets: STRING>>, "                              \
    "metrics MAP<STRING, STRING>, engine STRING"

typedef struct Listing {
    Batch *rows;
    bool shows_all; /* else not what may tell of rows or tables that the reader cannot see */
} Listing;

static json_object *list_inputs(json_object *by_name)
{
    if (!json_object_is_type(by_name, json_type_object))
        return NULL;
    json_object *inputs = json_object_new_array();
    json_object_object_foreach (by_name, name, input) {
        if (!json_object_is_type(input, json_type_object))
            continue;
        json_set_string(input, "name", name);
        json_object_array_add(inputs, json_object_get(input));
    }
    return inputs;
}

static void add_commit(void *data, json_object *info)
{
    const Listing *listing = data;
    json_object *own = json_member(info, "lochan"), *job = json_member(info, "job");
    json_object *shown = listing->shows_all ? info : NULL;
    json_object *inputs = list_inputs(json_member(json_member(shown, "lochan"), "inputs"));
    json_object *values[] = {
        json_member(info, "version"),
        json_member(info, "timestamp"),
        json_member(info, "operation"),
        json_member(info, "userName"),
        json_member(own, "service"),
        json_member(own, "run_id"),
        json_member(own, "pipeline"),
        json_member(own, "flow"),
        json_member(job, "jobName"),
        json_member(job, "jobRunId"),
        json_member(json_member(info, "notebook"), "notebookId"),
        json_member(own, "source_hash"),
        json_member(json_member(shown, "lochan"), "parameters"),
        inputs,
        json_member(shown, "operationMetrics"),
        json_member(info, "engineInfo"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        column_append_json(&listing->rows->columns[i], values[i]);
    listing->rows->rows++;
    json_object_put(inputs);
}

Plan *commit_history_rows(Binder *binder, const CatalogEntry *table, Error *err)
{
    Arena *arena = binder->arena;
    if (table->kind == ENTRY_VIEW)
        return fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE,
                    "`%s` is a view, and commit_history needs a table", LAST(table->name));
    const DeltaSnapshot *stored = delta_open(arena, binder->session->duck, table->location, err);
    if (!stored)
        return NULL;
    const Type *schema = parse_schema(arena, COLUMNS, err);
    Listing listing = { batch_new(arena, schema), access_manages(binder->session, table->name) };
    return delta_visit_commits(stored, add_commit, &listing, err)
               ? plan_rows(arena, schema, listing.rows)
               : NULL;
}
