/* Opens landing files: lists them, picks those to read, and settles their schema. */
#include "base/json.h"
#include "base/type_limits.h"
#include "delta/schema.h"
#include "source/aside.h"
#include "source/feed.h"
#include "source/listing_cache.h"
#include "source/loaded.h"
#include "source/partitions.h"
#include "source/schema.h"
#include "source/source_state.h"
#include "store/store.h"

enum { REJECTS_NOTICED = 5 };

static bool is_parsed(const FileSource *source)
{
    return source->options->format == FORMAT_JSON || source->options->format == FORMAT_CSV;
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
    const Type *fixed = syntax_fixed_schema(source->arena, options->format);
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
    const Type *fixed = syntax_fixed_schema(source->arena, source->options->format);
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
    for (int i = 0; source->footers && i < source->files.len; i++)
        if (!parquet_files_check(options, &source->files.items[i], &source->footers[i], schema,
                                 err))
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
    if (!(source->footers = parquet_files_read(source->arena, source->request.duck, files, err)))
        return false;
    if (gains_columns(source))
        source->inference =
            (Inference){ parquet_files_merge(source->arena, source->footers, files.len),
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
    if (options->format == FORMAT_TEXT || options->format == FORMAT_BINARY)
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
    for (size_t i = 0; kept && !told && i < json_object_array_length(kept); i++)
        PUSH(source->arena, source->partitions,
             json_object_get_string(json_object_array_get_idx(kept, i)));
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

static void release_source(FileSource *source)
{
    json_object_put(source->memory);
    roaring64_bitmap_free(source->rejected);
    g_mutex_clear(&source->reject_lock);
}

/* The source outlives the binding that asked for it. */
static FileRequest copy_request(Arena *arena, const FileRequest *request)
{
    FileRequest copy = *request;
    copy.path = arena_strdup(arena, request->path);
    copy.shown_path = arena_strdup(arena, request->shown_path);
    copy.schema = request->schema ? type_copy(arena, request->schema) : NULL;
    copy.hints = VEC_COPY(arena, request->hints);
    EACH (hint, copy.hints) {
        hint->type = type_copy(arena, hint->type);
        hint->path = VEC_COPY(arena, hint->path);
        EACH (name, hint->path)
            *name = arena_strdup(arena, *name);
    }
    return copy;
}

static bool choose_new(FileSource *source, Error *err)
{
    if (!loaded_choose_new(source->arena, source->request.table_root, source->memory,
                           &source->listing, source->options, &source->files, err))
        return false;
    return !source->request.replayed ||
           loaded_keep_known(source->request.table_root, source->request.replayed, &source->listing,
                             &source->files, err);
}

static void keep_admitted(FileSource *source)
{
    LandingFiles admitted = { 0 };
    EACH (file, source->listing.files)
        if (source->request.admits(source->request.admits_data, file->path))
            PUSH(source->arena, admitted, *file);
    source->listing.files = admitted;
}

/* An earlier listing serves a stream as long as it is right about the files to read. */
static bool find_files(FileSource *source, bool for_flow, Error *err)
{
    const FileRequest *request = &source->request;
    bool is_fed = feed_is_ready(request->feed);
    if (source->memory && request->listings && !is_fed) {
        if (!listing_cache_read(source->arena, request, source->options, &source->listing, err))
            return false;
        aside_mark_listing(source);
        if (!choose_new(source, err))
            return false;
        if (landing_files_are_current(source->files))
            return true;
    }
    if (request->listing)
        source->listing = *request->listing;
    else if (is_fed ? !feed_list(source->arena, request, source->options, !source->memory,
                                 &source->listing, err)
                    : !listing_read(source->arena, request, source->options, &source->listing, err))
        return false;
    if (request->admits)
        keep_admitted(source);
    aside_mark_listing(source);
    source->files = source->listing.files;
    return !for_flow || !request->streaming || choose_new(source, err);
}

static void mind_writers(FileSource *source)
{
    /* Nor is a first schema to come from half a file. */
    if (landing_files_mind_writers(&source->files, source->request.streaming) &&
        !json_member(source->memory, "partitions"))
        source->listing.files = VEC_COPY(source->arena, source->files);
}

FileSource *source_new(Arena *arena, const FileRequest *request, json_object *memory)
{
    FileSource *source =
        NEW(arena, FileSource, arena, copy_request(arena, request),
            .memory = request->streaming ? json_object_get(memory) : NULL,
            .map_arena = arena_child(arena), .rejected = roaring64_bitmap_create());
    g_mutex_init(&source->reject_lock);
    return OWN(arena, source, release_source);
}

static FileSource *open_source(Arena *arena, const FileRequest *request, json_object *memory,
                               bool for_flow, Error *err)
{
    FileSource *source = source_new(arena, request, memory);
    if (request->schema && request->hints.len)
        return fail(err, "CF_INVALID_SCHEMA_HINTS_OPTION", request->span,
                    "schemaHints are for a schema that is inferred, and here one is given");
    const ReadOptions *options = source->options = read_options_new(arena, &source->request, err);
    if (!options || !find_files(source, for_flow, err) || !aside_sift_files(source, err))
        return NULL;
    if (!feed_is_ready(request->feed) && !request->listing && !request->replayed &&
        (for_flow || !request->streaming))
        mind_writers(source);
    if (request->feed)
        feed_offer(arena, request->feed, options, &source->listing, &source->files);
    if (!settle_format(source, err))
        return NULL;
    /* A sample is checked by the scan, which sees only one batch of a load that has a limit. */
    bool samples = for_flow && !options->listing.limit.files && !options->listing.limit.bytes;
    number_arrivals(options, source->listing.files);
    number_arrivals(options, source->files);
    const char *kept = request->schema ? NULL : json_string(source->memory, "schema");
    if ((kept && !(source->kept = delta_schema_from_json(arena, kept, err))) ||
        !settle_partitions(source, err) || !infer_first(source, samples, err))
        error_blame_input(err);
    else if (settle_schema(source, err))
        return source;
    return error_locate(err, request->span);
}

FileSource *file_source_open(Arena *arena, const FileRequest *request, Error *err)
{
    return open_source(arena, request, NULL, false, err);
}

FileSource *file_source_resume(Arena *arena, const FileRequest *request, json_object *memory,
                               Error *err)
{
    return open_source(arena, request, memory, true, err);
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

static void reject_once(void *data, int64_t place, const RejectedRecord *record)
{
    FileSource *source = data;
    G_MUTEX_AUTO_LOCK(&source->reject_lock, locker);
    if (!roaring64_bitmap_add_checked(source->rejected, place))
        return;
    if (source->on_reject) {
        source->on_reject(source->reject_data, record);
        return;
    }
    int count = source->rejects_noticed++;
    if (count < REJECTS_NOTICED)
        notice("%s:%" G_GINT64_FORMAT ": malformed record: %s", record->file, record->line,
               record->reason);
    else if (count == REJECTS_NOTICED)
        notice("%s has more malformed records.", source->request.shown_path);
}

RowRules source_rules(FileSource *source, const bool *wanted)
{
    RowRules rules = { source->options,       source->schema, source->roles,   wanted,
                       .reject = reject_once, .data = source, source->listener };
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

bool file_source_limit(FileSource *source)
{
    return source->request.feed &&
           feed_limit(source->request.feed, source->options->listing.limit, &source->files);
}

const FileRequest *file_source_request(const FileSource *source)
{
    return &source->request;
}

bool file_source_is_raw_text(const FileSource *source, const char *column)
{
    int at = type_find_field(source->schema, column);
    return at >= 0 && source->roles[at] >= ROLE_RESCUED;
}

const Type *file_source_schema(const FileSource *source)
{
    return source->schema;
}

const char *file_source_fingerprint(const FileSource *source)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    EACH (file, source->listing.files)
        landing_file_digest(checksum, file);
    return arena_strdup(source->arena, g_checksum_get_string(checksum));
}

json_object *file_source_memory(const FileSource *source)
{
    json_object *memory = json_object_new_object();
    json_set_string(memory, "format", format_name(source->options->format));
    /* A schema of nothing but hints must not stand in the way of inference from the first files. */
    if (source->listing.files.len || json_member(source->memory, "partitions")) {
        json_object *partitions = json_object_new_array();
        EACH (name, source->partitions)
            json_object_array_add(partitions, json_object_new_string(*name));
        json_object_object_add(memory, "partitions", partitions);
        json_set_string(memory, "schema", delta_schema_to_json(source->arena, source->schema));
    }
    /* The files that a first run leaves out count as loaded. */
    bool leaves_out = !source->memory && !source->options->listing.include_existing;
    loaded_remember(memory, source->memory, &source->listing,
                    leaves_out ? source->listing.files : source->files);
    return memory;
}

void file_source_on_reject(FileSource *source, RejectHandler *handler, void *data)
{
    source->on_reject = handler;
    source->reject_data = data;
}

int64_t file_source_bytes(const FileSource *source)
{
    return landing_files_size(source->files);
}

int64_t file_source_bytes_read(const FileSource *source)
{
    return MIN(__atomic_load_n(&source->bytes_read, __ATOMIC_RELAXED), file_source_bytes(source));
}

int64_t file_source_rows_read(const FileSource *source)
{
    int64_t rows = source->rows_read;
    for (int i = 0; source->footers && i < source->files.len; i++)
        rows += source->footers[i].rows;
    return rows;
}

Names file_source_paths(Arena *arena, const FileSource *source)
{
    Names paths = { 0 };
    EACH (file, source->files)
        PUSH(arena, paths, file->shown);
    return paths;
}

int file_source_file_count(const FileSource *source)
{
    return source->files.len;
}
