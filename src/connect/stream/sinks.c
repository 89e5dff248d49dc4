/* connect/stream/sinks.c: the sink that a writeStream asks for. */
#include "connect/stream/state.h"

#include "catalog/paths.h"
#include "connect/show.h"
#include "connect/sql.h"
#include "connect/stream/batch_function.h"
#include "connect/stream/file_sink.h"
#include "connect/stream/memory_sink.h"
#include "refresh/sink/rejected.h"
#include "refresh/sink/sink.h"
#include "sql/parse.h"
#include "statement/save.h"

#include <stdio.h>

typedef struct Choice {
    Request *request;
    const Write *write;
    Options options; /* less those that are about the query */
    const char *format, *path, *table;
    Stream *stream;
    Flow *flow;
    SinkDefinition *sink;
} Choice;

static bool fail_mode(const Choice *choice, const char *code, const char *allowed, Error *err)
{
    fail(err, code, NOWHERE, "the data source %s does not support the %s output mode",
         choice->format, choice->flow->mode == OUTPUT_UPDATE ? "update" : "complete");
    return error_hint(err, "Use %s, or foreachBatch.", allowed);
}

static bool check_path(const Choice *choice, Error *err)
{
    return choice->path || choice->table ||
           fail(err, "REQUIRED_PARAMETER_NOT_FOUND", NOWHERE, "a path to write to is missing");
}

/* Spark passes over the options that it does not know. */
static bool choose_delta(Choice *choice, Error *err)
{
    Arena *arena = choice->request->arena;
    SinkDefinition *sink = choice->sink;
    Names followed = VEC_OF(arena, Names, "mergeSchema", "overwriteSchema");
    Names refused = VEC_OF(arena, Names, "replaceWhere", "partitionOverwriteMode", "txnAppId",
                           "txnVersion", "dataChange");
    if (choice->flow->mode == OUTPUT_UPDATE)
        return fail_mode(choice, "DELTA_UNSUPPORTED_OUTPUT_MODE", "append or complete", err);
    EACH (option, choice->options)
        if (names_find(followed, option->key) >= 0)
            PUSH(arena, sink->options, *option);
        else if (names_find(refused, option->key) >= 0)
            return fail_unsupported(
                err, NOWHERE, arena_printf(arena, "the option %s of writeStream", option->key));
    sink->format = "delta";
    choice->flow->target = choice->table ?: choice->path;
    options_set(arena, &sink->options, choice->table ? "tableName" : "path", choice->flow->target);
    choice->stream->sink =
        arena_printf(choice->stream->arena, "DeltaSink[%s]", choice->flow->target ?: "");
    return check_path(choice, err);
}

static bool choose_files(Choice *choice, Error *err)
{
    Arena *arena = choice->request->arena;
    const Session *session = choice->request->session;
    if (choice->flow->mode != OUTPUT_APPEND)
        return fail_mode(choice, "STREAMING_OUTPUT_MODE.UNSUPPORTED_DATASOURCE", "append", err);
    FolderWrite folder = { .format = choice->format,
                           .options = choice->options,
                           .partition_by = choice->sink->partition_by };
    if (!check_path(choice, err) ||
        !(folder.path =
              catalog_resolve_path(arena, session->catalog, session->conf, choice->path, err)))
        return false;
    choice->sink->callback = file_sink_new(arena, folder, choice->path, &choice->stream->id);
    choice->stream->sink = arena_printf(choice->stream->arena, FILE_SINK "[%s]", choice->path);
    return true;
}

static bool print_rows(void *data, Session *session, SinkRows *rows, Error *err)
{
    static const char rule[] = "-------------------------------------------";
    const Options *options = data;
    enum { USUAL_WIDTH = 20 };
    const char *count = options_get(*options, "numRows") ?: "20";
    const char *table = show_rows(rows->arena, session, rows->plan,
                                  (int)CLAMP(g_ascii_strtoll(count, NULL, 10), 0, INT_MAX),
                                  options_flag(*options, "truncate", true) ? USUAL_WIDTH : 0, err);
    if (!table)
        return false;
    printf("%s\nBatch: %" G_GINT64_FORMAT "\n%s\n%s\n", rule, rows->batch_id, rule, table);
    (void)fflush(stdout);
    return true;
}

static bool drop_rows([[maybe_unused]] void *data, [[maybe_unused]] Session *session,
                      [[maybe_unused]] SinkRows *rows, [[maybe_unused]] Error *err)
{
    return true;
}

static const PB(StreamingForeachFunction) * function_of(const Write *write)
{
    return WRITE(foreach_batch)(write) ?: WRITE(foreach_writer)(write);
}

static bool choose_function(Choice *choice, Error *err)
{
    if (!PB(StreamingForeachFunction_has_python_function)(function_of(choice->write)))
        return fail_unsupported(err, NOWHERE, "a function in Java or Scala");
    if (choice->table || choice->sink->partition_by.len)
        return fail_unsupported(err, NOWHERE,
                                "toTable or partitionBy with foreachBatch or foreach");
    Stream *stream = choice->stream;
    choice->sink->callback =
        batch_function_new(stream->running, choice->request->client, stream->run_id);
    stream->sink = "ForeachBatchSink";
    return true;
}

static bool choose_by_format(Choice *choice, Error *err)
{
    Arena *arena = choice->request->arena;
    SinkDefinition *sink = choice->sink;
    Stream *stream = choice->stream;
    const char *format = choice->format;
    if (choice->table || name_equal(format, "delta"))
        return choose_delta(choice, err);
    if (folder_format_is_known(format))
        return choose_files(choice, err);
    if (name_equal(format, "kafka")) {
        sink->format = "kafka";
        sink->options = choice->options;
        stream->sink = "KafkaTable";
    } else if (name_equal(format, "memory")) {
        sink->callback = memory_sink_new(arena, choice->flow->mode == OUTPUT_COMPLETE);
        stream->sink = MEMORY_SINK;
        return stream->name || fail(err, "REQUIRED_PARAMETER_NOT_FOUND", NOWHERE,
                                    "queryName must be specified for the memory sink");
    } else if (name_equal(format, "console")) {
        sink->callback =
            (SinkCallback){ print_rows, arena_copy(arena, &choice->options, sizeof(Options)) };
        stream->sink = "ConsoleTable";
    } else if (name_equal(format, "noop")) {
        sink->callback = (SinkCallback){ drop_rows };
        stream->sink = "NoopTable";
    } else {
        fail_unsupported(err, NOWHERE, arena_printf(arena, "streaming to the format '%s'", format));
        return error_hint(err, "The formats are delta, parquet, csv, json, text, kafka, memory, "
                               "console and noop. foreachBatch can write anything else.");
    }
    return true;
}

static const char *path_of(Request *request, const Write *write)
{
    return request_given(request, WRITE(path)(write))
               ?: options_get(OPTIONS_OF(request, WRITE(options_next), write), "path");
}

bool stream_choose_sink(Request *request, const Write *write, Options options, Stream *stream,
                        Flow *flow, Error *err)
{
    Arena *arena = request->arena;
    Choice choice = {
        request,
        write,
        .format = request_given(request, WRITE(format)(write))
                      ?: options_get(request->session->conf, DEFAULT_FORMAT_SETTING) ?: "delta",
        .path = path_of(request, write),
        .table = request_given(request, WRITE(table_name)(write)),
        .stream = stream,
        .flow = flow,
        .sink = NEW(arena, SinkDefinition,
                    .partition_by = NAMES_OF(request, WRITE(partitioning_column_names), write)),
    };
    Names general = VEC_OF(arena, Names, "checkpointLocation", "queryName", "path");
    EACH (option, options)
        if (names_find(general, option->key) < 0)
            PUSH(arena, choice.options, *option);
    flow->sink = choice.sink;
    flow->target = stream->name ?: "the query's sink";
    return function_of(write) ? choose_function(&choice, err) : choose_by_format(&choice, err);
}

/* As in Spark, the table can be read as soon as the query has started. */
static bool create_table(Request *request, const Write *write, const Flow *flow, const Type *schema,
                         const char *id, Error *err)
{
    Arena *arena = request->arena;
    const char *path = path_of(request, write);
    bool is_named = WRITE(has_table_name)(write);
    Statement create = {
        STATEMENT_CREATE_TABLE,
        .name = is_named ? request_table_name(request, WRITE(table_name)(write), err)
                         : table_name_at(arena, request->session, path, err),
        .if_exists = true,
        .table = { .partition_by = flow->sink->partition_by,
                   .cluster_by = NAMES_OF(request, WRITE(clustering_column_names), write),
                   .format = request_given(request, WRITE(format)(write)),
                   .location = is_named ? path : NULL },
    };
    create.table.name = create.name;
    EACH (field, schema->fields)
        PUSH(arena, create.table.columns, (ColumnDefinition){ { field->name, field->type } });
    Options options = OPTIONS_OF(request, WRITE(options_next), write);
    EACH (option, options)
        if (g_str_has_prefix(option->key, "delta."))
            PUSH(arena, create.table.properties, *option);
    Session *session = session_fork(arena, flow->session);
    options_set(arena, &session->conf, TXN_APPLICATION_SETTING,
                arena_printf(arena, SINK_CREATOR_FORMAT, id));
    options_set(arena, &session->conf, TXN_VERSION_SETTING, "0");
    Request own = *request;
    own.session = session;
    return create.name.len && request_run(&own, &create, NULL, err);
}

static bool announce_to_table(Request *request, const Write *write, const Flow *flow,
                              const char *id, Error *err)
{
    Arena *arena = request->arena;
    Names name = request_table_name(request, WRITE(table_name)(write), err);
    name = session_qualify(arena, request->session, name, NOWHERE, err);
    const CatalogEntry *table =
        name.len ? catalog_get(arena, request->session->catalog, ENTRY_TABLE, name, err) : NULL;
    return table && sink_announce(table->location, id, flow->location, err);
}

static bool show_memory(Request *request, const Stream *stream, const Flow *flow,
                        const Type *schema, Error *err)
{
    Statement create = { STATEMENT_CREATE_VIEW, .temporary = true, .replace = true,
                         .name = parse_name(request->arena, stream->name, err) };
    if (!create.name.len || !temporary_view_check(request->session, &create, err))
        return false;
    Plan *query = memory_sink_query(request->arena, flow->sink->callback, schema);
    temporary_view_put(request->session, &create, (TemporaryView){ .query = query });
    return true;
}

bool stream_open_sink(Request *request, const Write *write, const Stream *stream, const Flow *flow,
                      const Type *schema, Error *err)
{
    if (g_strcmp0(flow->sink->format, "delta") == 0)
        return create_table(request, write, flow, schema, stream->id, err) &&
               (!WRITE(has_table_name)(write) ||
                announce_to_table(request, write, flow, stream->id, err));
    if (g_str_equal(stream->sink, MEMORY_SINK))
        return show_memory(request, stream, flow, schema, err);
    const PB(PythonUDF) *function =
        function_of(write) ? PB(StreamingForeachFunction_python_function)(function_of(write))
                           : NULL;
    return !function || !PB(PythonUDF_command)(function).size ||
           batch_function_start(stream->running, request, flow->sink->callback, function,
                                !WRITE(has_foreach_batch)(write), err);
}
