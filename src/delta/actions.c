/* Actions to and from the JSON lines of a commit. Unknown actions and members are ignored. */
#include "delta/log.h"
#include "delta/schema.h"

#define ARRIVAL_TAG "lochan.arrival."
enum { LONGEST_LINE = 64 << 20 };

static int64_t read_row_count(const char *stats)
{
    static const char usual_start[] = "{\"numRecords\":";
    if (g_str_has_prefix(stats, usual_start) && g_ascii_isdigit(stats[strlen(usual_start)]))
        return g_ascii_strtoll(stats + strlen(usual_start), NULL, 10);
    g_autoptr(Arena) arena = arena_new();
    return node_integer(node_member(node_parse(arena, string_bytes(stats)), "numRecords"), -1);
}

static bool read_arrival_tag(const DeltaFile *file, const char *key, int64_t *value)
{
    const char *text = options_get(file->tags, key);
    return text && g_ascii_string_to_signed(text, 10, 0, INT64_MAX / 2, value, NULL);
}

/* Milliseconds since 1970, kept to what can be counted in microseconds. */
static int64_t bounded_time(int64_t time)
{
    return CLAMP(time, -LOG_LARGEST_NUMBER, LOG_LARGEST_NUMBER);
}

/* Of bytes or rows in one file; those of millions of files can then be added up. */
static bool is_plausible(int64_t count)
{
    return count >= 0 && count <= INT64_C(1) << 41;
}

static bool check_counts(const DeltaFile *file, Error *err)
{
    const DeletionVector *vector = file->deleted;
    return (is_plausible(file->size) && is_plausible(MAX(file->rows, 0)) &&
            (!vector ||
             (is_plausible(vector->cardinality) && is_plausible(MAX(vector->offset, 0)) &&
              (file->rows < 0 || vector->cardinality <= file->rows)))) ||
           fail(err, "DELTA_CORRUPT_LOG", NOWHERE,
                "it gives %s an impossible size or count of rows", file->path);
}

bool actions_add_file(Arena *arena, DeltaCommit *commit, DeltaFile *file, bool is_add, Error *err)
{
    if (file->stats)
        file->rows = read_row_count(file->stats);
    file->modified = bounded_time(file->modified);
    file->has_arrival = read_arrival_tag(file, ARRIVAL_TAG "min", &file->arrival_min) &&
                        read_arrival_tag(file, ARRIVAL_TAG "max", &file->arrival_max);
    read_arrival_tag(file, ARRIVAL_TAG "shift", &file->arrival_shift);
    DeltaFiles *changes = is_add ? &commit->adds : &commit->removes;
    DeltaFiles *moves = is_add ? &commit->compaction_adds : &commit->compaction_removes;
    PUSH(arena, *(file->data_change ? changes : moves), file);
    return check_counts(file, err);
}

static void set_number(Arena *arena, Options *tags, const char *key, int64_t value)
{
    options_set(arena, tags, key, arena_number(arena, value));
}

Options actions_file_tags(Arena *arena, const DeltaFile *file)
{
    if (!file->has_arrival)
        return file->tags;
    Options tags = VEC_COPY(arena, file->tags);
    set_number(arena, &tags, ARRIVAL_TAG "min", file->arrival_min);
    set_number(arena, &tags, ARRIVAL_TAG "max", file->arrival_max);
    if (file->arrival_shift)
        set_number(arena, &tags, ARRIVAL_TAG "shift", file->arrival_shift);
    return tags;
}

static bool fail_incomplete(const char *action, Error *err)
{
    return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "its %s action is incomplete", action);
}

static bool parse_file(Arena *arena, const JsonNode *json, bool is_add, DeltaCommit *commit,
                       Error *err)
{
    DeltaFile *file =
        NEW(arena, DeltaFile, .path = node_text(arena, node_member(json, "path")),
            .partition_values = node_options(arena, node_member(json, "partitionValues")),
            .size = node_integer(node_member(json, "size"), 0),
            .modified = node_integer(
                node_member(json, is_add ? "modificationTime" : "deletionTimestamp"), 0),
            .data_change = node_flag(node_member(json, "dataChange"), true), .rows = -1,
            .stats = node_text(arena, node_member(json, "stats")),
            .tags = node_options(arena, node_member(json, "tags")));
    const JsonNode *vector = node_member(json, "deletionVector");
    const char *storage = node_text(arena, node_member(vector, "storageType"));
    const char *data = node_text(arena, node_member(vector, "pathOrInlineDv"));
    if (!file->path || (vector && !(storage && data)))
        return fail_incomplete(is_add ? "add" : "remove", err);
    if (vector)
        file->deleted = NEW(arena, DeletionVector, *storage, data,
                            node_integer(node_member(vector, "offset"), -1),
                            node_integer(node_member(vector, "sizeInBytes"), 0),
                            node_integer(node_member(vector, "cardinality"), 0));
    return actions_add_file(arena, commit, file, is_add, err);
}

static bool parse_change_file(Arena *arena, const JsonNode *json, DeltaCommit *commit, Error *err)
{
    PUSH(arena, commit->change_files,
         NEW(arena, DeltaFile, .path = node_text(arena, node_member(json, "path")),
             .partition_values = node_options(arena, node_member(json, "partitionValues")),
             .size = node_integer(node_member(json, "size"), 0), .rows = -1));
    const DeltaFile *file = LAST(commit->change_files);
    return file->path ? check_counts(file, err) : fail_incomplete("cdc", err);
}

static bool parse_metadata(Arena *arena, const JsonNode *json, DeltaCommit *commit, Error *err)
{
    DeltaMetadata *metadata =
        NEW(arena, DeltaMetadata, .id = node_text(arena, node_member(json, "id")),
            .name = node_text(arena, node_member(json, "name")),
            .description = node_text(arena, node_member(json, "description")),
            .partition_columns = node_names(arena, node_member(json, "partitionColumns")),
            .properties = node_options(arena, node_member(json, "configuration")),
            .created = bounded_time(node_integer(node_member(json, "createdTime"), 0)),
            .schema_json = node_text(arena, node_member(json, "schemaString")));
    if (!metadata->id || !metadata->schema_json)
        return fail_incomplete("metaData", err);
    const char *format = node_text(arena, node_member(node_member(json, "format"), "provider"));
    if (format && !name_equal(format, "parquet"))
        return fail_unsupported(err, NOWHERE, arena_printf(arena, "data files in %s", format));
    if (!(metadata->schema = delta_schema_from_json(arena, metadata->schema_json, err)))
        return false;
    EACH (column, metadata->partition_columns) {
        int found = type_find_field(metadata->schema, *column);
        if (found < 0 || type_is_nested(metadata->schema->fields.items[found].type))
            return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "`%s` cannot be a partition column",
                        *column);
    }
    commit->metadata = metadata;
    return true;
}

static bool parse_action(Arena *arena, const JsonNode *line, DeltaCommit *commit, Names *sidecars,
                         Error *err)
{
    const JsonNode *json;
    if ((json = node_member(line, "add")))
        return parse_file(arena, json, true, commit, err);
    if ((json = node_member(line, "remove")))
        return parse_file(arena, json, false, commit, err);
    if ((json = node_member(line, "cdc")))
        return parse_change_file(arena, json, commit, err);
    if ((json = node_member(line, "metaData")))
        return parse_metadata(arena, json, commit, err);
    if ((json = node_member(line, "protocol"))) {
        commit->protocol =
            NEW(arena, DeltaProtocol, node_integer(node_member(json, "minReaderVersion"), 1),
                node_integer(node_member(json, "minWriterVersion"), 1),
                node_names(arena, node_member(json, "readerFeatures")),
                node_names(arena, node_member(json, "writerFeatures")));
    } else if ((json = node_member(line, "txn"))) {
        PUSH(arena, commit->txns,
             (DeltaTxn){ node_text(arena, node_member(json, "appId")),
                         node_integer(node_member(json, "version"), -1),
                         bounded_time(node_integer(node_member(json, "lastUpdated"), 0)) });
        return LAST(commit->txns).app_id || fail_incomplete("txn", err);
    } else if ((json = node_member(line, "domainMetadata"))) {
        PUSH(arena, commit->domains,
             (DeltaDomain){ node_text(arena, node_member(json, "domain")),
                            node_text(arena, node_member(json, "configuration")),
                            node_flag(node_member(json, "removed"), false) });
        return LAST(commit->domains).name || fail_incomplete("domainMetadata", err);
    } else if ((json = node_member(line, "commitInfo"))) {
        commit->operation = node_text(arena, node_member(json, "operation"));
        commit->blind_append = node_flag(node_member(json, "isBlindAppend"), false);
        commit->info = node_text(arena, json);
        commit->timestamp =
            bounded_time(node_integer(node_member(json, "inCommitTimestamp"), commit->timestamp));
    } else if ((json = node_member(line, "sidecar")) && sidecars) {
        PUSH(arena, *sidecars, node_text(arena, node_member(json, "path")));
        return LAST(*sidecars) || fail_incomplete("sidecar", err);
    }
    return true;
}

/* Passes over the lines that lack `wanted`. */
static bool parse_lines(Arena *arena, const char *path, const char *text, Bytes wanted,
                        DeltaCommit *commit, Names *sidecars, Error *err)
{
    if (!*text)
        return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "%s is empty", path);
    g_autoptr(Arena) scratch = arena_new();
    for (int number = 1; *text; number++, arena_reset(scratch)) {
        Bytes line = bytes_between(text, strchrnul(text, '\n'));
        text = bytes_end(line) + (*bytes_end(line) == '\n');
        if (line.length > LONGEST_LINE)
            return fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "line %d of %s is longer than %d MiB",
                        number, path, LONGEST_LINE >> 20);
        if (strspn(line.data, " \t\r") >= line.length || !bytes_find(line, wanted))
            continue;
        const JsonNode *action = node_parse(scratch, line);
        if (!action)
            fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "it is not a JSON object");
        if (!action || !parse_action(arena, action, commit, sidecars, err))
            return error_prefix(err, "cannot read line %d of %s: ", number, path);
    }
    return true;
}

bool actions_parse(Arena *arena, const char *path, const char *text, DeltaCommit *commit,
                   Names *sidecars, Error *err)
{
    return parse_lines(arena, path, text, string_bytes(""), commit, sidecars, err);
}

bool actions_parse_info(Arena *arena, const char *path, const char *text, DeltaCommit *commit,
                        Error *err)
{
    return parse_lines(arena, path, text, string_bytes("\"commitInfo\""), commit, NULL, err);
}

static void print_text(GString *out, const char *key, const char *text)
{
    if (!text)
        return;
    delta_json_key(out, key);
    delta_json_text(out, text);
}

static void print_integer(GString *out, const char *key, int64_t value)
{
    g_string_append_printf(out, ",\"%s\":%" G_GINT64_FORMAT, key, value);
}

static void print_names(GString *out, const char *key, Names names)
{
    delta_json_key(out, key);
    g_string_append_c(out, '[');
    EACH (name, names) {
        g_string_append(out, name == names.items ? "" : ",");
        delta_json_text(out, *name);
    }
    g_string_append_c(out, ']');
}

void actions_print_options(GString *out, const char *key, Options options)
{
    delta_json_key(out, key);
    g_string_append_c(out, '{');
    EACH (option, options) {
        delta_json_key(out, option->key);
        delta_json_text(out, option->value);
    }
    g_string_append_c(out, '}');
}

static void print_protocol(GString *out, const DeltaProtocol *protocol)
{
    g_string_append_printf(out, "{\"protocol\":{\"minReaderVersion\":%d,\"minWriterVersion\":%d",
                           protocol->reader, protocol->writer);
    if (protocol->reader >= READER_WITH_FEATURES)
        print_names(out, "readerFeatures", protocol->reader_features);
    if (protocol->writer >= WRITER_WITH_FEATURES)
        print_names(out, "writerFeatures", protocol->writer_features);
    g_string_append(out, "}}\n");
}

static void print_metadata(GString *out, const DeltaMetadata *metadata)
{
    g_string_append(out, "{\"metaData\":{");
    print_text(out, "id", metadata->id);
    print_text(out, "name", metadata->name);
    print_text(out, "description", metadata->description);
    g_string_append(out, ",\"format\":{\"provider\":\"parquet\",\"options\":{}}");
    print_text(out, "schemaString", metadata->schema_json);
    print_names(out, "partitionColumns", metadata->partition_columns);
    actions_print_options(out, "configuration", metadata->properties);
    print_integer(out, "createdTime", metadata->created);
    g_string_append(out, "}}\n");
}

static void print_vector(GString *out, const DeletionVector *vector)
{
    g_string_append_printf(out, ",\"deletionVector\":{\"storageType\":\"%c\"", vector->storage);
    print_text(out, "pathOrInlineDv", vector->data);
    if (vector->offset >= 0)
        print_integer(out, "offset", vector->offset);
    print_integer(out, "sizeInBytes", vector->size);
    print_integer(out, "cardinality", vector->cardinality);
    g_string_append_c(out, '}');
}

static void print_file_start(GString *out, const char *action, const DeltaFile *file)
{
    g_string_append_printf(out, "{\"%s\":{", action);
    print_text(out, "path", file->path);
    actions_print_options(out, "partitionValues", file->partition_values);
    print_integer(out, "size", file->size);
}

static void print_files(Arena *arena, GString *out, DeltaFiles files, bool is_add)
{
    EACH (item, files) {
        const DeltaFile *file = *item;
        print_file_start(out, is_add ? "add" : "remove", file);
        print_integer(out, is_add ? "modificationTime" : "deletionTimestamp", file->modified);
        g_string_append_printf(out, ",\"dataChange\":%s", file->data_change ? "true" : "false");
        if (is_add)
            print_text(out, "stats", file->stats);
        else
            g_string_append(out, ",\"extendedFileMetadata\":true");
        if (file->tags.len || file->has_arrival)
            actions_print_options(out, "tags", actions_file_tags(arena, file));
        if (file->deleted)
            print_vector(out, file->deleted);
        g_string_append(out, "}}\n");
    }
}

void actions_print(GString *out, const DeltaCommit *commit)
{
    g_autoptr(Arena) arena = arena_new();
    if (commit->info)
        g_string_append_printf(out, "{\"commitInfo\":%s}\n", commit->info);
    if (commit->protocol)
        print_protocol(out, commit->protocol);
    if (commit->metadata)
        print_metadata(out, commit->metadata);
    EACH (txn, commit->txns) {
        g_string_append(out, "{\"txn\":{");
        print_text(out, "appId", txn->app_id);
        print_integer(out, "version", txn->version);
        if (txn->updated)
            print_integer(out, "lastUpdated", txn->updated);
        g_string_append(out, "}}\n");
    }
    EACH (domain, commit->domains) {
        g_string_append(out, "{\"domainMetadata\":{");
        print_text(out, "domain", domain->name);
        print_text(out, "configuration", domain->configuration);
        g_string_append_printf(out, ",\"removed\":%s}}\n", domain->removed ? "true" : "false");
    }
    print_files(arena, out, commit->removes, false);
    print_files(arena, out, commit->compaction_removes, false);
    print_files(arena, out, commit->adds, true);
    print_files(arena, out, commit->compaction_adds, true);
    EACH (file, commit->change_files) {
        print_file_start(out, "cdc", *file);
        g_string_append(out, ",\"dataChange\":false}}\n");
    }
}
