/* Settles the format and the schema of a source that has chosen its files, and what a scan must do
 * to bear that schema out. */
#include "base/json.h"
#include "base/type_limits.h"
#include "delta/schema.h"
#include "source/partitions.h"
#include "source/schema.h"
#include "source/source_state.h"
#include "store/store.h"

static bool is_parsed(const FileSource *source)
{
    return format_is_inferred(source->options->format);
}

static bool gains_columns(const FileSource *source)
{
    return !source->request.schema &&
           (!source->kept || source->options->evolution <= EVOLVE_ADD_AND_WIDEN);
}

static bool fail_no_schema(const FileSource *source, Error *err)
{
    const FileRequest *request = &source->request;
    if (!source->listing.files.len) {
        fail(err,
             source->options->auto_loader ? "CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE"
                                          : "UNABLE_TO_INFER_SCHEMA",
             request->span, "%s holds no files to infer a schema from", request->shown_path);
        error_hint(err, "Give a schema, or run again when a file has arrived.");
    } else if (!source->inference.saw_malformed) {
        fail(err, "UNABLE_TO_INFER_SCHEMA", request->span, "the files of %s show no columns",
             request->shown_path);
        error_hint(err, "Give a schema.");
    } else {
        fail(err,
             source->options->auto_loader ? "UNABLE_TO_INFER_SCHEMA"
                                          : "UNSUPPORTED_FEATURE.QUERY_ONLY_CORRUPT_RECORD_COLUMN",
             request->span, "no record of %s can be read as %s", request->shown_path,
             format_name(source->options->format));
        error_hint(err, "If a record runs over several lines, set the option multiLine. The mode "
                        "FAILFAST, with a schema, shows the first fault.");
    }
    return error_blame_input(err);
}

/* Spark's own reader makes room for the text of a malformed record once it has seen one. */
static bool infers_corrupt_column(const FileSource *source)
{
    const ReadOptions *options = source->options;
    return !options->auto_loader && options->format == FORMAT_JSON &&
           options->mode == MODE_PERMISSIVE;
}

static const Type *inferred_columns(const FileSource *source)
{
    Arena *arena = source->arena;
    const Type *seen = source->inference.seen;
    if (!is_parsed(source))
        return seen;
    Fields fields = VEC_COPY(arena, schema_complete(arena, seen, source->options)->fields);
    Field corrupt = { source->options->corrupt_column, type_of(T_STRING) };
    if (fields.len && source->inference.saw_malformed && infers_corrupt_column(source) &&
        type_find_field(seen, corrupt.name) < 0) {
        PUSH(arena, fields, corrupt);
        for (Field *at = &LAST(fields); at > fields.items && strcmp(at[-1].name, corrupt.name) > 0;
             at--) {
            at[0] = at[-1];
            at[-1] = corrupt;
        }
    }
    return type_struct(arena, fields);
}

/* Spark puts the partition columns of a given schema last. */
static const Type *given_columns(const FileSource *source)
{
    Fields data = { 0 }, last = { 0 };
    EACH (field, source->request.schema->fields) {
        Field nullable = { field->name, field->type, .comment = field->comment };
        if (!source->options->auto_loader && names_find(source->partitions, field->name) >= 0)
            PUSH(source->arena, last, nullable);
        else
            PUSH(source->arena, data, nullable);
    }
    EACH (field, last)
        PUSH(source->arena, data, *field);
    return type_struct(source->arena, data);
}

static const Type *data_columns(const FileSource *source, Error *err)
{
    const ReadOptions *options = source->options;
    const Type *given = source->request.schema ? given_columns(source) : NULL;
    const Type *fixed = format_traits(options->format)->columns;
    if (!fixed && given)
        return given;
    if (!fixed && source->kept)
        return source->inference.seen
                   ? schema_evolve(source->arena, source->kept, inferred_columns(source),
                                   options->evolution == EVOLVE_ADD_AND_WIDEN)
                   : source->kept;
    if (fixed)
        return given ?: source->kept ?: fixed;
    const Type *inferred = inferred_columns(source);
    return inferred->fields.len ||
                   (source->request.hints.len && !source->inference.saw_malformed) ||
                   fail_no_schema(source, err)
               ? inferred
               : NULL;
}

static const Type *with_string_column(Arena *arena, const Type *schema, const char *name)
{
    return schema_with_field(arena, schema, name, type_of(T_STRING));
}

/* Text and binaryFile fill their columns by position, so those must be of the right types. */
static bool check_fixed_columns(const FileSource *source, Error *err)
{
    const Type *fixed = format_traits(source->options->format)->columns;
    int found = 0;
    bool fits = true;
    for (int i = 0; fixed && i < source->schema->fields.len; i++)
        if (source->roles[i] == ROLE_DATA) {
            fits &=
                found < fixed->fields.len && (found == i || fixed->fields.len == 1) &&
                type_equal(source->schema->fields.items[i].type, fixed->fields.items[found].type);
            found++;
        }
    return !fixed || (fits && found == fixed->fields.len) ||
           fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", source->request.span,
                "the schema of the format %s is %s", format_name(source->options->format),
                type_sql(source->arena, fixed));
}

static void assign_roles(FileSource *source)
{
    Fields fields = source->schema->fields;
    ColumnRole *roles = NEW_ARRAY(source->arena, ColumnRole, fields.len);
    CsvOptions *csv = &source->options->csv;
    for (int i = 0; i < fields.len; i++) {
        roles[i] = names_find(source->partitions, fields.items[i].name) >= 0
                       ? ROLE_PARTITION
                       : rows_role_of(source->options, &fields.items[i]);
        if (roles[i] == ROLE_DATA && source->request.schema)
            PUSH(source->arena, csv->columns, fields.items[i].name);
    }
    source->roles = roles;
    if (source->request.schema)
        csv->known = csv->columns;
}

static bool settle_schema(FileSource *source, Error *err)
{
    Arena *arena = source->arena;
    const FileRequest *request = &source->request;
    const ReadOptions *options = source->options;
    const Type *schema = data_columns(source, err), *settled = request->schema ?: source->kept;
    if (!schema)
        return false;
    EACH (name, source->partitions)
        if (!settled || type_find_field(settled, *name) < 0)
            schema = schema_with_field(
                arena, schema, *name, partition_type(arena, options, source->listing.files, *name));
    if (!(schema = schema_apply_hints(arena, schema, request->hints, request->span, err)))
        return false;
    if (options->auto_loader && options->corrupt_column_given && !request->schema &&
        is_parsed(source))
        schema = with_string_column(arena, schema, options->corrupt_column);
    if (options->rescued_column)
        schema = with_string_column(arena, schema, options->rescued_column);
    if (!type_check_size(schema, request->span, err))
        return error_prefix(err, "in the files of %s, ", request->shown_path);
    source->schema = schema;
    assign_roles(source);
    if (source->outlines &&
        !parquet_files_check(options, source->files, source->outlines, schema, err))
        return error_blame_input(err);
    return schema_check(schema, options, err) && check_fixed_columns(source, err);
}

/* A stream that passes over the files that exist still takes its schema from them. */
static LandingFiles files_to_infer_from(const FileSource *source)
{
    return source->files.len || source->kept ? source->files : source->listing.files;
}

static bool infer_parquet(FileSource *source, Error *err)
{
    LandingFiles files = gains_columns(source) ? files_to_infer_from(source) : source->files;
    if (!(source->outlines = parquet_files_read(source->arena, files, err)))
        return false;
    if (gains_columns(source))
        source->inference =
            (Inference){ parquet_files_merge(source->arena, source->outlines, files.len),
                         .complete = true };
    return true;
}

static bool infer_first(FileSource *source, bool from_sample, Error *err)
{
    ReadOptions *options = source->options;
    LandingFiles files = files_to_infer_from(source);
    if (options->format == FORMAT_PARQUET)
        return infer_parquet(source, err);
    CsvOptions *csv = &options->csv;
    csv->known =
        source->kept ? type_field_names(source->arena, source->kept) : source->request.spellings;
    if (!is_parsed(source) || source->request.schema || source->kept)
        return true;
    if (options->format == FORMAT_CSV && !csv->known.len &&
        (files.len > 1 || !options->auto_loader) &&
        !infer_first_columns(source->arena, options, files, &csv->known, err))
        return false;
    if (!options->auto_loader)
        csv->columns = csv->known;
    /* A guess needs a scan to check it. */
    return (from_sample && source->files.len ? infer_from_sample : infer_from_all)(
        source->arena, options, files, &source->inference, err);
}

static bool settle_format(FileSource *source, Error *err)
{
    ReadOptions *options = source->options;
    const char *kept = json_string(source->memory, "format");
    if (options->format == FORMAT_UNKNOWN)
        options->format = kept ? format_named(kept) : listing_format(source->listing.files);
    if (format_traits(options->format)->columns)
        options->rescued_column = NULL;
    if (options->format != FORMAT_UNKNOWN)
        return true;
    if (!source->listing.files.len && !source->request.schema)
        return fail_no_schema(source, err);
    fail(err, "CF_MISSING_FORMAT", options->span,
         "the names of the files in %s do not show one format", source->request.shown_path);
    return error_hint(err, "Give the option format, such as format => 'json'.");
}

/* Once a stream has seen files, it takes further folders as columns only if it is told to. */
static bool settle_partitions(FileSource *source, Error *err)
{
    const json_object *kept = json_member(source->memory, "partitions");
    const Type *given = source->request.schema;
    bool told = source->options->listing.partition_columns;
    Names found = { 0 };
    if ((!kept || told || given) &&
        !partitions_find(source->arena, source->options,
                         kept ? source->files : source->listing.files, &found, err))
        return false;
    if (!told)
        source->partitions = json_names(source->arena, kept);
    EACH (name, found)
        if (names_find(source->partitions, *name) < 0 &&
            (!kept || told || type_find_field(given, *name) >= 0))
            PUSH(source->arena, source->partitions, *name);
    return true;
}

static void number_arrivals(const ReadOptions *options, LandingFiles files)
{
    int64_t arrival = 0;
    EACH (file, files) {
        file->first_arrival = arrival;
        arrival += chunk_arrival_span(options, file);
    }
}

bool source_settle(FileSource *source, bool for_flow, Error *err)
{
    const FileRequest *request = &source->request;
    const ReadOptions *options = source->options;
    if (!settle_format(source, err))
        return false;
    /* A sample is checked by the scan, which sees only one batch of a load that has a limit. */
    bool samples = for_flow && !options->listing.limit.files && !options->listing.limit.bytes;
    number_arrivals(options, source->listing.files);
    number_arrivals(options, source->files);
    const char *kept = request->schema ? NULL : json_string(source->memory, "schema");
    if ((kept && !(source->kept = delta_schema_from_json(source->arena, kept, err))) ||
        !settle_partitions(source, err) || !infer_first(source, samples, err))
        error_blame_input(err);
    else if (settle_schema(source, err))
        return true;
    return error_locate(err, request->span);
}

static bool is_unchecked(const FileSource *source)
{
    return is_parsed(source) && gains_columns(source) && !source->inference.complete;
}

bool file_source_infer_fully(FileSource *source, Error *err)
{
    if (!is_unchecked(source) || !source->files.len)
        return true;
    if (!infer_from_all(source->arena, source->options, source->files, &source->inference, err))
        return error_blame_input(err);
    return settle_schema(source, err);
}

bool file_source_reinfer(FileSource *source, Error *err)
{
    roaring64_bitmap_clear(source->rejected);
    source->bytes_read = source->rows_read = 0;
    return !source->outgrown || file_source_infer_fully(source, err);
}

bool file_source_hint(FileSource *source, SchemaHints hints, Error *err)
{
    source->request.hints = hints;
    read_options_hint(source->arena, source->options, hints);
    return settle_schema(source, err);
}

bool file_source_stop_to_evolve(const FileSource *source, const char *folder, Error *err)
{
    Arena *arena = source->arena;
    const char *added = source->kept && source->options->stops_to_evolve
                            ? schema_new_column(source->kept, source->schema)
                            : NULL;
    if (!added)
        return true;
    const char *path = store_join(arena, folder, "_wider_schema.json");
    const char *schema = delta_schema_to_json(arena, source->schema);
    g_auto(Error) missing = { 0 };
    if (!g_strcmp0(store_read(arena, path, NULL, &missing), schema))
        return true;
    if (!store_replace(path, schema, strlen(schema), err))
        return false;
    fail(err, "UNKNOWN_FIELD_EXCEPTION.NEW_FIELDS_IN_FILE", NOWHERE,
         "the files of %s have the new column `%s`, which the stream's schema now includes",
         source->request.shown_path, added);
    return error_hint(err, "Start the query again. Without the option schemaLocation, it takes new "
                           "columns without stopping.");
}

RowRules source_rules(FileSource *source, const bool *wanted)
{
    RowRules rules = { source->options,         source->schema, source->roles,   wanted,
                       .reject = source_reject, .data = source, source->listener };
    if (is_unchecked(source)) {
        rules.new_column = NEW_COLUMN_CHANGES_SCHEMA;
        rules.widening = source->kept && source->options->evolution == EVOLVE_ADD_AND_WIDEN;
        rules.guess = rules.widening ? source->kept : source->inference.seen;
        rules.malformed_changes_schema =
            !source->kept && !source->inference.saw_malformed && infers_corrupt_column(source);
    } else if (source->options->evolution == EVOLVE_FAIL && !gains_columns(source)) {
        rules.new_column = NEW_COLUMN_FAILS;
    }
    return rules;
}
