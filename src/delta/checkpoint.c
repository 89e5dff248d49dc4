/* Reads every kind of checkpoint, and writes the classic one: a single Parquet file.
 * Adds and removes go straight between columns and DeltaFiles. The few other actions pass
 * through their JSON form, so that actions.c alone knows what they mean.
 *
 * Starting DuckDB takes longer than parsing a few thousand actions, so the latest small checkpoint
 * has a hidden copy in JSON. Its first line says which file it is a copy of. In place of the
 * removes, which pile up and which only checkpoints and VACUUM need, it has a summary of them. */
#include "base/checksum.h"
#include "base/json_text.h"
#include "delta/log.h"
#include "delta/retention.h"
#include "duck/duck.h"
#include "parquet/duck_read.h"
#include "parquet/verify.h"
#include "parquet/writer.h"
#include "store/remote.h"

#define REMOVES_SUMMARY "{\"removesArrivalEnd\":"

enum { MAX_FILES_IN_COPY = 2000 };

/* Positions in the schema below. The last field of an add or remove is the only one they do not
 * share, save for their time's name; sidecars and parsed statistics are only read. */
enum { ADD, REMOVE, FIRST_OTHER_ACTION };
enum { PATH, PARTITION_VALUES, SIZE, TIME, DATA_CHANGE, TAGS, VECTOR, STATS, STATS_PARSED };
enum { STORAGE, VECTOR_DATA, OFFSET, VECTOR_SIZE, CARDINALITY };

#define STRUCT(...) type_struct(arena, VEC_OF(arena, Fields, __VA_ARGS__))

static const Type *checkpoint_schema(Arena *arena, bool reading)
{
    const Type *text = type_of(T_STRING), *flag = type_of(T_BOOLEAN), *small = type_of(T_INT);
    const Type *number = type_of(T_LONG), *map = type_map(arena, text, text);
    const Type *list = type_array(arena, text);
    const Type *vector =
        STRUCT({ "storageType", text }, { "pathOrInlineDv", text }, { "offset", small },
               { "sizeInBytes", small }, { "cardinality", number });
    Fields add = VEC_OF(arena, Fields, { "path", text }, { "partitionValues", map },
                        { "size", number }, { "modificationTime", number }, { "dataChange", flag },
                        { "tags", map }, { "deletionVector", vector }, { "stats", text });
    Fields remove = VEC_COPY(arena, add);
    remove.items[TIME].name = "deletionTimestamp";
    LAST(remove) = (Field){ "extendedFileMetadata", flag };
    if (reading)
        PUSH(arena, add, (Field){ "stats_parsed", STRUCT({ "numRecords", number }) });
    const Type *format = STRUCT({ "provider", text }, { "options", map });
    const Type *metadata =
        STRUCT({ "id", text }, { "name", text }, { "description", text }, { "format", format },
               { "schemaString", text }, { "partitionColumns", list }, { "configuration", map },
               { "createdTime", number });
    const Type *protocol = STRUCT({ "minReaderVersion", small }, { "minWriterVersion", small },
                                  { "readerFeatures", list }, { "writerFeatures", list });
    const Type *txn = STRUCT({ "appId", text }, { "version", number }, { "lastUpdated", number });
    const Type *domain = STRUCT({ "domain", text }, { "configuration", text }, { "removed", flag });
    Fields actions = VEC_OF(arena, Fields, { "add", type_struct(arena, add) },
                            { "remove", type_struct(arena, remove) }, { "metaData", metadata },
                            { "protocol", protocol }, { "txn", txn }, { "domainMetadata", domain });
    if (reading)
        PUSH(arena, actions, (Field){ "sidecar", STRUCT({ "path", text }) });
    return type_struct(arena, actions);
}

static int64_t integer_at(const Column *column, int64_t row, int64_t fallback)
{
    return column_is_null(column, row) ? fallback : (int64_t)column_integer(column, row);
}

static Options options_at(Arena *arena, const Column *map, int64_t row)
{
    Slice slice = column_is_null(map, row) ? (Slice){ 0 } : VALUES(Slice, map)[row];
    if (!slice.length)
        return (Options){ 0 };
    Options options = { NEW_ARRAY(arena, Option, slice.length), slice.length, slice.length };
    const Column *entries = map->children->children;
    for (int i = 0; i < options.len; i++)
        options.items[i] = (Option){ column_string(arena, &entries[0], slice.offset + i),
                                     column_string(arena, &entries[1], slice.offset + i) };
    return options;
}

/* Some writers leave a struct of NULLs where there is no vector. */
static const DeletionVector *vector_at(Arena *arena, const Column *column, int64_t row)
{
    const Column *fields = column->children;
    if (column_is_null(column, row) || column_is_null(&fields[STORAGE], row) ||
        column_is_null(&fields[VECTOR_DATA], row))
        return NULL;
    char storage = *column_string(arena, &fields[STORAGE], row);
    return !storage
               ? NULL
               : NEW(arena, DeletionVector, storage,
                     column_string(arena, &fields[VECTOR_DATA], row),
                     integer_at(&fields[OFFSET], row, -1), integer_at(&fields[VECTOR_SIZE], row, 0),
                     integer_at(&fields[CARDINALITY], row, 0));
}

typedef struct Reader {
    Arena *arena;
    const Type *schema;
    DeltaCommit *commit;
    GString *other_actions;
} Reader;

static bool read_file(Reader *reader, const Column *fields, int64_t row, bool is_add, Error *err)
{
    Arena *arena = reader->arena;
    DeltaFile *file = NEW(arena, DeltaFile, .path = column_string(arena, &fields[PATH], row),
                          .partition_values = options_at(arena, &fields[PARTITION_VALUES], row),
                          .size = integer_at(&fields[SIZE], row, 0),
                          .modified = integer_at(&fields[TIME], row, 0), .data_change = true,
                          .rows = -1, .tags = options_at(arena, &fields[TAGS], row),
                          .deleted = vector_at(arena, &fields[VECTOR], row));
    if (!file->path)
        return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "it has a file without a path");
    if (is_add)
        file->stats = column_string(arena, &fields[STATS], row);
    if (is_add && !file->stats && !column_is_null(&fields[STATS_PARSED], row) &&
        !column_is_null(fields[STATS_PARSED].children, row))
        file->stats = arena_printf(arena, "{\"numRecords\":%" G_GINT64_FORMAT "}",
                                   integer_at(fields[STATS_PARSED].children, row, 0));
    return actions_add_file(arena, reader->commit, file, is_add, err);
}

static bool read_batch(void *data, const Batch *batch, Error *err)
{
    Reader *reader = data;
    for (int action = 0; action < batch->width; action++) {
        const Column *column = &batch->columns[action];
        for (int64_t row = 0; row < batch->rows; row++) {
            if (column_is_null(column, row))
                continue;
            if (action >= FIRST_OTHER_ACTION) {
                g_string_append_printf(reader->other_actions,
                                       "{\"%s\":", reader->schema->fields.items[action].name);
                json_append_value(reader->other_actions, column, row, &(JsonStyle){ 0 });
                g_string_append(reader->other_actions, "}\n");
            } else if (!read_file(reader, column->children, row, action == ADD, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool read_parquet_files(Arena *arena, Duck *duck, Names paths, DeltaCommit *commit,
                               Names *sidecars, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    if (!store_localize(scratch, &paths, err))
        return false;
    if (!parquet_verify(paths, NULL, err))
        return false;
    const ParquetRead read = { paths, checkpoint_schema(scratch, true) };
    GString *sql = arena_string(scratch);
    for (int i = 0; i < read.schema->fields.len; i++) {
        g_string_append(sql, i ? ", " : "SELECT ");
        parquet_read_field(sql, &read, i);
    }
    g_string_append(sql, " FROM ");
    parquet_read_source(sql, &read);
    Reader reader = { arena, read.schema, commit, arena_string(scratch) };
    return duck_query(duck, sql->str, read.schema, read_batch, &reader, err) &&
           (!reader.other_actions->len ||
            actions_parse(arena, "its actions", reader.other_actions->str, commit, sidecars, err));
}

static char *copy_path(Arena *arena, const DeltaSnapshot *table)
{
    return store_join(arena, table->location, "_delta_log/.lochan_checkpoint");
}

static char *copy_heading(Arena *arena, const char *checkpoint, Error *err)
{
    StoreEntry file;
    if (!store_stat(checkpoint, &file, err))
        return NULL;
    return arena_printf(arena, "{\"copyOf\":\"%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT "\"}\n",
                        file.name, file.size, file.modified);
}

/* False, leaving *commit as it was, unless there is a good copy of that very file. */
static bool read_copy(Arena *arena, DeltaSnapshot *table, const char *checkpoint,
                      DeltaCommit *commit)
{
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Error) unusable = { 0 };
    size_t size;
    const char *text = store_read(scratch, copy_path(scratch, table), &size, &unusable);
    const char *rest = text ? checksum_check_member(text, size, "{") : NULL;
    const char *heading = rest ? copy_heading(scratch, checkpoint, &unusable) : NULL;
    DeltaCommit copied = *commit;
    if (!heading || !g_str_has_prefix(rest, ++heading) ||
        !actions_parse(arena, checkpoint, text, &copied, NULL, &unusable))
        return false;
    *commit = copied;
    const char *summary = rest + strlen(heading);
    if (g_str_has_prefix(summary, REMOVES_SUMMARY)) {
        table->unread_tombstones = arena_strdup(arena, checkpoint);
        table->unread_arrival_end = g_ascii_strtoll(summary + strlen(REMOVES_SUMMARY), NULL, 10);
    }
    return true;
}

static bool write_copy(const DeltaSnapshot *table, const char *checkpoint, DeltaCommit state,
                       Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (state.adds.len > MAX_FILES_IN_COPY)
        return store_delete(copy_path(arena, table), err);
    const char *heading = copy_heading(arena, checkpoint, err);
    if (!heading)
        return false;
    g_autoptr(GString) text = g_string_new(heading);
    if (state.removes.len)
        g_string_append_printf(text, REMOVES_SUMMARY "%" G_GINT64_FORMAT "}\n",
                               delta_arrival_end(state.removes));
    state.removes = (DeltaFiles){ 0 };
    actions_print(text, &state);
    checksum_add_member(text, "{");
    return store_replace(copy_path(arena, table), text->str, text->len, err);
}

bool checkpoint_read(Arena *arena, DeltaSnapshot *table, Names paths, DeltaCommit *commit,
                     Error *err)
{
    if (read_copy(arena, table, paths.items[0], commit))
        return true;
    Names sidecars = { 0 };
    if (g_str_has_suffix(paths.items[0], ".json")) {
        g_autoptr(Arena) scratch = arena_new();
        const char *text = store_read(scratch, paths.items[0], NULL, err);
        if (!text || !actions_parse(arena, "its actions", text, commit, &sidecars, err))
            return false;
    } else if (!read_parquet_files(arena, table->duck, paths, commit, &sidecars, err)) {
        return false;
    }
    EACH (sidecar, sidecars) {
        char *folder = store_join(arena, table->location, "_delta_log/_sidecars");
        if (!(*sidecar = log_resolve(arena, folder, *sidecar, err)))
            return false;
    }
    return !sidecars.len || read_parquet_files(arena, table->duck, sidecars, commit, NULL, err);
}

bool checkpoint_tombstones(Arena *arena, const DeltaSnapshot *snapshot, DeltaFiles *tombstones,
                           Error *err)
{
    *tombstones = VEC_COPY(arena, snapshot->tombstones);
    if (!snapshot->unread_tombstones)
        return true;
    DeltaCommit earlier = { 0 };
    if (!read_parquet_files(arena, snapshot->duck,
                            VEC_OF(arena, Names, snapshot->unread_tombstones), &earlier, NULL,
                            err)) {
        const DeltaSnapshot *rebuilt =
            log_pass_checkpoint(arena, snapshot, snapshot->unread_tombstones, err);
        if (!rebuilt)
            return false;
        earlier.removes = rebuilt->tombstones;
    }
    GHashTable *known = file_set_new(arena);
    file_set_add(known, snapshot->files);
    file_set_add(known, snapshot->tombstones);
    file_set_keep_others(arena, known, earlier.removes, tombstones);
    return true;
}

static void append_options(Column *map, Options options)
{
    Column *entries = map->children;
    int64_t first = entries->rows;
    EACH (option, options) {
        column_append_row(entries);
        column_append_string(&entries->children[0], option->key);
        column_append_string(&entries->children[1], option->value);
    }
    column_append_slice(map, first);
}

/* `value` may be NULL. */
static void append_json(Arena *arena, Column *column, const JsonNode *value)
{
    if (!value) {
        column_append_null(column);
    } else if (column->type->kind == T_STRUCT) {
        column_append_row(column);
        for (int i = 0; i < column->type->fields.len; i++)
            append_json(arena, &column->children[i],
                        node_member(value, column->type->fields.items[i].name));
    } else if (column->type->kind == T_MAP) {
        append_options(column, node_options(arena, value));
    } else if (column->type->kind == T_ARRAY) {
        int64_t first = column->children->rows;
        EACH_JSON_ITEM (item, value)
            append_json(arena, column->children, item);
        column_append_slice(column, first);
    } else if (column->type->kind == T_STRING) {
        column_append_string(column, node_text(arena, value));
    } else {
        column_append_integer(column, value->kind == JSON_BOOLEAN ? node_flag(value, false)
                                                                  : node_integer(value, 0));
    }
}

static void append_other_actions(Arena *arena, const Type *schema, Batch *batch, DeltaCommit state)
{
    GString *lines = arena_string(arena);
    state.adds = state.removes = (DeltaFiles){ 0 };
    actions_print(lines, &state);
    for (const char *line = lines->str, *end; (end = strchr(line, '\n')); line = end + 1) {
        const JsonNode *action = node_parse(arena, bytes_between(line, end));
        for (int i = 0; i < batch->width; i++)
            append_json(arena, &batch->columns[i],
                        node_member(action, schema->fields.items[i].name));
        batch->rows++;
    }
}

static void append_vector(Column *column, const DeletionVector *vector)
{
    if (!vector) {
        column_append_null(column);
        return;
    }
    Column *fields = column->children;
    column_append_row(column);
    column_append_text(&fields[STORAGE], &vector->storage, 1);
    column_append_string(&fields[VECTOR_DATA], vector->data);
    if (vector->offset < 0)
        column_append_null(&fields[OFFSET]);
    else
        column_append_integer(&fields[OFFSET], vector->offset);
    column_append_integer(&fields[VECTOR_SIZE], vector->size);
    column_append_integer(&fields[CARDINALITY], vector->cardinality);
}

static void append_file(Arena *arena, Batch *batch, const DeltaFile *file, int action)
{
    for (int i = 0; i < batch->width; i++)
        if (i != action)
            column_append_null(&batch->columns[i]);
    batch->rows++;
    column_append_row(&batch->columns[action]);
    Column *fields = batch->columns[action].children;
    column_append_string(&fields[PATH], file->path);
    append_options(&fields[PARTITION_VALUES], file->partition_values);
    column_append_integer(&fields[SIZE], file->size);
    column_append_integer(&fields[TIME], file->modified);
    column_append_integer(&fields[DATA_CHANGE], false);
    append_options(&fields[TAGS], actions_file_tags(arena, file));
    append_vector(&fields[VECTOR], file->deleted);
    if (action == ADD)
        column_append_string(&fields[STATS], file->stats);
    else
        column_append_integer(&fields[STATS], file->size > 0); /* extendedFileMetadata */
}

static bool write_files(ParquetFile *out, Batch *batch, DeltaFiles files, int action, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    for (int first = 0; first < files.len; first += BATCH_ROWS) {
        arena_reset(arena);
        batch_clear(batch);
        for (int i = first; i < MIN(first + BATCH_ROWS, files.len); i++)
            append_file(arena, batch, files.items[i], action);
        if (!parquet_write(out, batch, err))
            return false;
    }
    return true;
}

/* A removed file is remembered for as long as VACUUM must spare it. One that was short-lived is
 * spared by its own age, so it is remembered only if it shows how far arrival has come. */
static DeltaFiles unexpired(Arena *arena, const DeltaSnapshot *snapshot, DeltaFiles tombstones)
{
    g_auto(Error) unreadable = { 0 };
    int64_t retention;
    if (!delta_file_retention(&snapshot->metadata, &retention, &unreadable))
        return tombstones;
    int64_t oldest = (g_get_real_time() - retention) / 1000;
    int64_t arrival_end = delta_arrival_end(snapshot->files);
    DeltaFiles kept = { 0 };
    EACH (each, tombstones) {
        const DeltaFile *file = *each;
        bool is_furthest = file->has_arrival && file->arrival_max >= arrival_end;
        if (file->modified <= oldest || (!is_furthest && options_get(file->tags, SHORT_LIVED_TAG)))
            continue;
        PUSH(arena, kept, file);
        if (is_furthest)
            arrival_end = file->arrival_max + 1;
    }
    return kept;
}

bool checkpoint_write(const DeltaSnapshot *snapshot, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    DeltaFiles tombstones;
    if (!checkpoint_tombstones(arena, snapshot, &tombstones, err))
        return false;
    const char *path =
        log_path(arena, snapshot->location, snapshot->version, ".checkpoint.parquet");
    const char *folder = store_parent(arena, path);
    const char *draft = arena_printf(arena, "%s/.%s.tmp", folder, store_unique_name(arena));
    const Type *schema = checkpoint_schema(arena, false);
    const ParquetLayout *layout = parquet_layout(arena, schema, err);
    ParquetFile *out = layout ? parquet_create(arena, layout, draft, err) : NULL;
    Batch *batch = batch_new(arena, schema);
    const DeltaCommit state = { .protocol = &snapshot->protocol,
                                .metadata = &snapshot->metadata,
                                .adds = snapshot->files,
                                .removes = unexpired(arena, snapshot, tombstones),
                                .txns = snapshot->txns,
                                .domains = snapshot->domains };
    append_other_actions(arena, schema, batch, state);
    if (!out || !parquet_write(out, batch, err) || !write_files(out, batch, state.adds, ADD, err) ||
        !write_files(out, batch, state.removes, REMOVE, err))
        return false;
    const ParquetSummary *summary = parquet_finish(arena, out, err);
    if (!summary || !store_rename(draft, path, err) || !write_copy(snapshot, path, state, err))
        return false;
    const char *pointer =
        arena_printf(arena,
                     "{\"version\":%" G_GINT64_FORMAT ",\"size\":%" G_GINT64_FORMAT
                     ",\"sizeInBytes\":%" G_GINT64_FORMAT ",\"numOfAddFiles\":%d}\n",
                     snapshot->version, summary->rows, summary->bytes, snapshot->files.len);
    return store_replace(store_join(arena, folder, "_last_checkpoint"), pointer, strlen(pointer),
                         err);
}
