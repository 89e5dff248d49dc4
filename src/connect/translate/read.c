/* A read becomes what SQL has for the same: a table's name, or a call of a table function. */
#include "connect/translate/read.h"

#include "connect/sql.h"
#include "connect/translate.h"
#include "connect/types.h"
#include "connect/views.h"
#include "source/options.h"
#include "sql/unparse.h"
#include "statement/save.h"
#include "store/store.h"

/* Those that decide what is read of a Delta table. The others only pace a stream, or are for the
 * files of other formats, and Spark passes over them too. */
static Options delta_options(Arena *arena, Options given, bool streaming)
{
    Names idle = VEC_OF(arena, Names, "maxFilesPerTrigger", "maxBytesPerTrigger", "mergeSchema",
                        "overwriteSchema", "header", "inferSchema", "sep", "delimiter", "multiLine",
                        "checkpointLocation", "schemaTrackingLocation", "cloudFiles.format",
                        "cloudFiles.schemaLocation", "cloudFiles.inferColumnTypes");
    Options options = { 0 };
    EACH (option, given)
        if (name_equal(option->key, "readChangeData"))
            options_set(arena, &options, "readChangeFeed", option->value);
        else if (names_find(idle, option->key) < 0 ||
                 (streaming && g_str_has_suffix(arena_lower(arena, option->key), "pertrigger")))
            options_set(arena, &options, option->key, option->value);
    return options;
}

static Plan *read_table(Request *request, const PB(Read_NamedTable) * named, bool streaming,
                        Error *err)
{
    Arena *arena = request->arena;
    Names name = request_table_name(request, PB(Read_NamedTable_unparsed_identifier)(named), err);
    if (!name.len)
        return NULL;
    Options options = OPTIONS_OF(request, PB(Read_NamedTable_options_next), named);
    Plan *table = NEW(arena, Plan, PLAN_TABLE, .names = name, .streaming = streaming,
                      .options = delta_options(arena, options, streaming));
    views_spell_out(request, table, (TemporaryViews){ 0 });
    return table;
}

/* The table function that reads the format, which is NULL if none was given. */
static const char *reading_function(Arena *arena, const char *format, bool streaming, Error *err)
{
    if (!format || name_equal(format, "delta") || format_named(format) != FORMAT_UNKNOWN)
        return "spark_read";
    if (name_equal(format, "kafka"))
        return "read_kafka";
    if (name_equal(format, "rate") || name_equal(format, "rate-micro-batch"))
        return name_equal(format, "rate") ? "rate" : "rate_micro_batch";
    if (name_equal(format, "cloudFiles"))
        return streaming ? "cloud_files"
                         : fail(err, "CF_INCORRECT_BATCH_USAGE", NOWHERE,
                                "cloudFiles is read with spark.readStream, not spark.read");
    fail_unsupported(err, NOWHERE, arena_printf(arena, "reading the format '%s'", format));
    return error_hint(err, "The formats are delta, parquet, json, csv, text, binaryFile, "
                           "cloudFiles, kafka, rate and rate-micro-batch.");
}

static bool add_schema(Request *request, const PB(Read_DataSource) * source, Options *options,
                       Error *err)
{
    const char *text = request_text(request, PB(Read_DataSource_schema)(source));
    const Type *schema = *text ? type_from_text(request->arena, text, err) : NULL;
    if (schema)
        options_set(request->arena, options, "schema", unparse_type(request->arena, schema));
    return schema || !*text;
}

static Plan *read_source(Request *request, const PB(Read_DataSource) * source, bool streaming,
                         Error *err)
{
    Arena *arena = request->arena;
    const char *format = request_text(request, PB(Read_DataSource_format)(source));
    const char *function = reading_function(arena, *format ? format : NULL, streaming, err);
    Options options = OPTIONS_OF(request, PB(Read_DataSource_options_next), source);
    if (!function || !add_schema(request, source, &options, err))
        return NULL;
    if (name_equal(format, "delta"))
        options = delta_options(arena, options, streaming);
    if (*format && g_str_equal(function, "spark_read"))
        options_set(arena, &options, "format", format);
    Names paths = NAMES_OF(request, PB(Read_DataSource_paths), source);
    if (streaming && paths.len > 1)
        return fail_unsupported(err, NOWHERE, "a stream of several paths; use a glob");
    Plan *call = plan_file_function(arena, function, paths, options);
    call->streaming = streaming;
    return call;
}

Plan *translate_read(Request *request, const PB(Read) * read, Error *err)
{
    bool streaming = PB(Read_is_streaming)(read);
    if (PB(Read_has_named_table)(read))
        return read_table(request, PB(Read_named_table)(read), streaming, err);
    if (PB(Read_has_data_source)(read))
        return read_source(request, PB(Read_data_source)(read), streaming, err);
    return request_refuse("Read", PB(Read_read_type_case)(read), err);
}

Plan *translate_parse(Request *request, const PB(Parse) * parse, Error *err)
{
    Arena *arena = request->arena;
    Options options = OPTIONS_OF(request, PB(Parse_options_next), parse);
    options_set(arena, &options, "format",
                PB(Parse_format)(parse) == PB(Parse_PARSE_FORMAT_CSV) ? "csv" : "json");
    if (PB(Parse_has_schema)(parse)) {
        const Type *schema = type_from_message(request, PB(Parse_schema)(parse), err);
        if (!schema)
            return NULL;
        options_set(arena, &options, "schema", unparse_type(arena, schema));
    }
    const char *folder =
        store_delete_later(arena, store_join(arena, catalog_scratch(request->session->catalog),
                                             store_unique_name(arena)));
    /* A write locks the folder above its own, and the scratch folder is locked already. */
    folder = store_join(arena, folder, "lines");
    Statement write = { STATEMENT_SAVE, .table = { .format = "text", .location = folder },
                        .save = &(Save){ .single_file = true },
                        .query = translate_relation(request, PB(Parse_input)(parse), err) };
    return write.query && request_run(request, &write, NULL, err)
               ? plan_file_function(arena, "spark_read", VEC_OF(arena, Names, folder), options)
               : NULL;
}
