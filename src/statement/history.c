/* statement/history.c: DESCRIBE HISTORY and DESCRIBE DETAIL, with Delta's columns. */
#include "statement/execution.h"

#include "base/json.h"
#include "base/json_rows.h"
#include "bind/policy.h"
#include "delta/history.h"
#include "sql/parse.h"
#include "sql/table_change.h"
#include "store/remote.h"
#include "write/clustering.h"

#define HISTORY_COLUMNS                                                                            \
    "version BIGINT, timestamp TIMESTAMP, userId STRING, userName STRING, operation STRING, "      \
    "operationParameters MAP<STRING, STRING>, job STRUCT<jobId: STRING, jobName: STRING, "         \
    "jobRunId: STRING, runId: STRING, jobOwnerId: STRING, triggerType: STRING>, "                  \
    "notebook STRUCT<notebookId: STRING>, clusterId STRING, readVersion BIGINT, "                  \
    "isolationLevel STRING, isBlindAppend BOOLEAN, operationMetrics MAP<STRING, STRING>, "         \
    "userMetadata STRING, engineInfo STRING"

#define DETAIL_COLUMNS                                                                             \
    "format STRING, id STRING, name STRING, description STRING, location STRING, "                 \
    "createdAt TIMESTAMP, lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, "                \
    "clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, "                       \
    "properties MAP<STRING, STRING>, minReaderVersion INT, minWriterVersion INT, "                 \
    "tableFeatures ARRAY<STRING>"

static void append_row(Batch *rows, const Type *schema, json_object *object)
{
    columns_append_members(rows->columns, schema, object);
    rows->rows++;
}

/* What holds a statement's values, or counts rows that a filter hides. */
static json_object *withhold(json_object *info, bool withholds)
{
    static const char *const keys[] = { "operationParameters", "operationMetrics", "userMetadata",
                                        "numFiles", "sizeInBytes" };
    for (size_t i = 0; withholds && i < G_N_ELEMENTS(keys); i++)
        json_object_object_del(info, keys[i]);
    return info;
}

static bool list_history(Batch *rows, const Type *schema, const DeltaSnapshot *table, int64_t limit,
                         bool withholds, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Arena *scratch = arena_child(arena);
    VersionTimes times;
    if (!delta_version_times(arena, table, &times, err))
        return false;
    for (int i = times.len; i-- > 0 && rows->rows < limit; arena_reset(scratch)) {
        VersionTime time = times.items[i];
        json_object *info = delta_commit_info(scratch, table, time.version, err);
        if (!info)
            break;
        json_set_integer(info, "timestamp", time.timestamp);
        append_row(rows, schema, withhold(info, withholds));
    }
    return !err->code;
}

static json_object *detail_of(Arena *arena, const Target *target)
{
    const DeltaSnapshot *table = target->table;
    const DeltaMetadata *metadata = &table->metadata;
    json_object *detail = OWN(arena, json_object_new_object(), json_object_put);
    json_set_string(detail, "format", "delta");
    json_set_string(detail, "id", metadata->id);
    json_set_string(detail, "name", target->entry ? target->label : metadata->name);
    json_set_string(detail, "description", metadata->description);
    json_set_string(detail, "location", store_uri(arena, table->location));
    json_set_integer(detail, "createdAt", metadata->created);
    json_set_integer(detail, "lastModified", table->timestamp);
    json_object_object_add(detail, "partitionColumns", json_of_names(metadata->partition_columns));
    json_object_object_add(detail, "clusteringColumns",
                           json_of_names(clustering_columns(arena, metadata)));
    json_set_integer(detail, "numFiles", table->files.len);
    json_set_integer(detail, "sizeInBytes", delta_total_size(table->files));
    json_object_object_add(detail, "properties",
                           json_of_options(options_sorted(arena, metadata->properties)));
    json_set_integer(detail, "minReaderVersion", table->protocol.reader);
    json_set_integer(detail, "minWriterVersion", table->protocol.writer);
    json_object_object_add(detail, "tableFeatures",
                           json_of_names(delta_table_features(arena, &table->protocol)));
    return detail;
}

static Plan *describe(const Execution *outer, Binder *binder, const Plan *call, Error *err)
{
    Arena *arena = binder->arena;
    Execution run = *outer;
    run.session = binder->session;
    run.statement = &(Statement){ .name = call->names, .name_span = call->span };
    const Target *target = target_open(&run, err);
    if (!target)
        return NULL;
    if (!target->table)
        return fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", call->span,
                    "%s is a view, and %s needs a table", target->label, call->name);
    Policies withheld = { 0 };
    if (target->entry &&
        (!access_require(run.session, (Need){ PRIVILEGE_SELECT, ENTRY_TABLE, target->name }, err) ||
         !policies_withholding(arena, run.session, target->name, &withheld, err)))
        return NULL;
    bool is_history = g_str_equal(call->name, HISTORY_FUNCTION);
    const Type *schema = parse_schema(arena, is_history ? HISTORY_COLUMNS : DETAIL_COLUMNS, err);
    Batch *rows = batch_new(arena, schema);
    int64_t limit = call->exprs.len ? call->exprs.items[0]->value.integer : INT64_MAX;
    if (!is_history)
        append_row(rows, schema, withhold(detail_of(arena, target), withheld.len));
    else if (!list_history(rows, schema, target->table, limit, withheld.len, err))
        return NULL;
    return plan_rows(arena, schema, rows);
}

bool find_table_description(void *data, Binder *binder, const Plan *call, Plan **found, Error *err)
{
    const Execution *run = data;
    TableFunctionHook others = run->hooks->table_functions;
    if (g_str_equal(call->name, HISTORY_FUNCTION) || g_str_equal(call->name, DETAIL_FUNCTION))
        return (*found = describe(run, binder, call, err)) || error_locate(err, call->span);
    return !others.find || others.find(others.data, binder, call, found, err);
}
