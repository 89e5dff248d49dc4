/* What a table's columns and properties may be. */
#include "base/interval.h"
#include "base/type_limits.h"
#include "delta/feed.h"
#include "delta/protocol.h"
#include "delta/schema.h"

#define UNSAFE_IN_NAMES " ,;{}()\n\t="
#define ROW_TRACKING_PROPERTY "delta.enableRowTracking"

enum { MAX_NESTING = 100 };

typedef struct SchemaCheck {
    Arena *arena;
    Names unsafe_names;
    Error *err;
} SchemaCheck;

static bool check_type(SchemaCheck *check, const Type *type, const char *path, int depth);

static bool check_fields(SchemaCheck *check, Fields fields, const char *path, int depth)
{
    Arena *arena = check->arena;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (field, fields) {
        const char *name = name_quote(arena, field->name);
        if (path)
            name = arena_printf(arena, "%s.%s", path, name);
        if (!g_hash_table_add(seen, arena_lower(arena, field->name)))
            return fail(check->err, "DELTA_DUPLICATE_COLUMNS_FOUND", NOWHERE,
                        "the column %s appears more than once", name);
        if (!*field->name || strpbrk(field->name, UNSAFE_IN_NAMES))
            PUSH(arena, check->unsafe_names, name);
        if (!check_type(check, field->type, name, depth + 1))
            return false;
    }
    return true;
}

static bool check_type(SchemaCheck *check, const Type *type, const char *path, int depth)
{
    if (depth > MAX_NESTING)
        return fail_unsupported(check->err, NOWHERE, "columns nested more than 100 deep");
    if (type->kind == T_VOID || type_is_interval(type) || type->kind == T_CALENDAR ||
        (type->kind == T_STRUCT && !type->fields.len)) {
        fail(check->err, "DELTA_UNSUPPORTED_DATA_TYPES", NOWHERE,
             "a Delta table cannot hold the type %s of the column %s", type_sql(check->arena, type),
             path);
        return error_hint(check->err, "CAST it to another type.");
    }
    if (type->element)
        return check_type(check, type->element, path, depth + 1);
    return !type->fields.len || check_fields(check, type->fields, path, depth);
}

static bool check_schema(Arena *arena, const DeltaMetadata *metadata, Error *err)
{
    SchemaCheck check = { arena, .err = err };
    if (!type_check_size(metadata->schema, NOWHERE, err) ||
        !check_fields(&check, metadata->schema->fields, NULL, 0))
        return false;
    if (!check.unsafe_names.len || delta_column_mapping(metadata) != MAPPING_NONE)
        return true;
    fail(err, "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAMES", NOWHERE,
         "column names may not be empty or hold any of ' ,;{}()\\n\\t=': %s",
         names_join(arena, check.unsafe_names, ", "));
    return error_hint(err,
                      "Rename them, or set TBLPROPERTIES ('" MAPPING_MODE_PROPERTY "' = 'name').");
}

static bool check_partitions(Arena *arena, const DeltaMetadata *metadata, Error *err)
{
    Names columns = metadata->partition_columns;
    for (int i = 0; i < columns.len; i++) {
        const char *name = name_quote(arena, columns.items[i]);
        int found = type_find_field(metadata->schema, columns.items[i]);
        if (found < 0)
            return fail(err, "DELTA_PARTITION_COLUMN_NOT_FOUND", NOWHERE,
                        "the partition column %s is not a column of the table", name);
        if (names_find(columns, columns.items[i]) < i)
            return fail(err, "DELTA_DUPLICATE_COLUMNS_FOUND", NOWHERE,
                        "the partition column %s appears more than once", name);
        const Type *type = metadata->schema->fields.items[found].type;
        if (type_is_nested(type) || type_is_encoded(type))
            return fail(err, "DELTA_INVALID_PARTITION_COLUMN_TYPE", NOWHERE,
                        "cannot partition by %s, of type %s", name, type_sql(arena, type));
    }
    return !columns.len || columns.len < metadata->schema->fields.len ||
           fail(err, "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION", NOWHERE,
                "a table needs a column that is not a partition column");
}

typedef enum ValueKind { ANY, FLAG, COUNT, DURATION, CHOICE, REFUSED } ValueKind;

static const struct Property {
    const char *key;
    ValueKind kind;
    const char *choices; /* each between spaces */
} properties[] = {
    { "delta.appendOnly", FLAG },
    { "delta.autoOptimize", FLAG },
    { "delta.autoOptimize.autoCompact", ANY },
    { "delta.autoOptimize.optimizeWrite", FLAG },
    { "delta.checkpoint.writeStatsAsJson", FLAG },
    { "delta.checkpoint.writeStatsAsStruct", FLAG },
    { INTERVAL_PROPERTY, COUNT },
    { "delta.checkpointPolicy", CHOICE, " classic v2 " },
    { "delta.checkpointRetentionDuration", DURATION },
    { MAPPING_LAST_ID_PROPERTY, ANY },
    { MAPPING_MODE_PROPERTY, CHOICE, " none name id " },
    { "delta.dataSkippingNumIndexedCols", ANY },
    { "delta.dataSkippingStatsColumns", ANY },
    { RETENTION_PROPERTY, DURATION },
    { FEED_PROPERTY, FLAG },
    { "delta.enableDeletionVectors", FLAG },
    { "delta.enableExpiredLogCleanup", FLAG },
    { "delta.enableIcebergCompatV1", REFUSED },
    { "delta.enableIcebergCompatV2", REFUSED },
    { STAMP_PROPERTY, FLAG },
    { ROW_TRACKING_PROPERTY, FLAG },
    { "delta.enableTypeWidening", FLAG },
    { "delta.inCommitTimestampEnablementTimestamp", ANY },
    { "delta.inCommitTimestampEnablementVersion", ANY },
    { "delta.isolationLevel", CHOICE, " serializable writeserializable " },
    { "delta.logRetentionDuration", DURATION },
    { "delta.minReaderVersion", CHOICE, " 1 2 3 " },
    { "delta.minWriterVersion", CHOICE, " 1 2 3 4 5 6 7 " },
    { "delta.parquet.compression.codec", ANY },
    { "delta.randomizeFilePrefixes", FLAG },
    { "delta.randomPrefixLength", COUNT },
    { "delta.setTransactionRetentionDuration", DURATION },
    { "delta.targetFileSize", ANY },
    { "delta.tuneFileSizesForRewrites", FLAG },
    { "delta.universalFormat.enabledFormats", REFUSED },
};

static bool is_valid(Arena *arena, const struct Property *property, const char *value)
{
    g_auto(Error) invalid = { 0 };
    int64_t number;
    switch (property->kind) {
    case FLAG:
        return name_equal(value, "true") || name_equal(value, "false");
    case COUNT:
        return g_ascii_string_to_signed(value, 10, 1, INT_MAX, &number, NULL);
    case DURATION:
        return interval_parse_duration(value, &number, &invalid) && number >= 0;
    case CHOICE:
        return !strchr(value, ' ') &&
               strstr(property->choices, arena_printf(arena, " %s ", arena_lower(arena, value)));
    default:
        return true;
    }
}

/* Other readers match keys exactly, so a known key is given its usual spelling. */
static bool check_property(Arena *arena, Option *option, Error *err)
{
    const char *value = option->value ? option->value : "";
    Names keys = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(properties); i++) {
        PUSH(arena, keys, properties[i].key);
        if (!name_equal(properties[i].key, option->key))
            continue;
        option->key = properties[i].key;
        if (properties[i].kind == REFUSED && !name_equal(value, "false"))
            return fail_unsupported(err, NOWHERE,
                                    arena_printf(arena, "the table property %s", option->key));
        return is_valid(arena, &properties[i], value) ||
               fail(err, "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED", NOWHERE,
                    "'%s' is not a valid value for the table property %s", value, option->key);
    }
    if (g_ascii_strncasecmp(option->key, "delta.", strlen("delta.")) != 0 ||
        g_str_has_prefix(option->key, "delta.constraints.") ||
        g_str_has_prefix(option->key, FEATURE_PREFIX))
        return true;
    fail(err, "DELTA_UNKNOWN_CONFIGURATION", NOWHERE, "%s is not a Delta table property",
         option->key);
    const char *near = names_nearest(keys, option->key);
    return near && error_hint(err, "Did you mean %s?", near);
}

/* Databricks needs row ids to refresh views incrementally, and lochan does not. Definitions may ask
 * for them, but a table must not promise its readers what it does not keep. */
static void leave_out_row_tracking(Options *wanted, Options before)
{
    int kept = 0;
    EACH (option, *wanted)
        if (options_get(before, option->key) ||
            (!name_equal(option->key, ROW_TRACKING_PROPERTY) &&
             !name_equal(option->key, FEATURE_PREFIX "rowTracking")))
            wanted->items[kept++] = *option;
    wanted->len = kept;
}

static bool check_feed_names(const DeltaMetadata *metadata, Error *err)
{
    static const char *const names[] = { CHANGE_TYPE_COLUMN, COMMIT_VERSION_COLUMN,
                                         COMMIT_TIMESTAMP_COLUMN, FILE_CHANGE_COLUMN };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (options_flag(metadata->properties, FEED_PROPERTY, false) &&
            type_find_field(metadata->schema, names[i]) >= 0)
            return fail(err, "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS", NOWHERE,
                        "a table with a change data feed cannot have a column named %s", names[i]);
    return true;
}

bool metadata_check(DeltaMetadata *metadata, const DeltaMetadata *old, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    EACH (option, metadata->properties) {
        /* What the table has already was for its first writer to judge. */
        const char *before = options_get(old->properties, option->key);
        Option spelled = *option;
        bool valid = check_property(arena, &spelled, err);
        if (!valid && (!before || g_strcmp0(before, option->value) != 0))
            return false;
        error_clear(err);
        *option = spelled;
    }
    leave_out_row_tracking(&metadata->properties, old->properties);
    if (!metadata->schema->fields.len && old->schema && old->schema->fields.len)
        return fail(err, "DELTA_EMPTY_DATA", NOWHERE, "the table must keep at least one column");
    ColumnMapping mapping = delta_column_mapping(old);
    if (mapping != MAPPING_NONE && mapping != delta_column_mapping(metadata))
        return fail(err, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE", NOWHERE,
                    "a table's " MAPPING_MODE_PROPERTY " cannot change once it is set");
    return check_schema(arena, metadata, err) && check_partitions(arena, metadata, err) &&
           check_feed_names(metadata, err);
}

bool metadata_same_partitions(const DeltaMetadata *a, const DeltaMetadata *b)
{
    bool same = a->partition_columns.len == b->partition_columns.len;
    for (int i = 0; same && i < a->partition_columns.len; i++)
        same = name_equal(a->partition_columns.items[i], b->partition_columns.items[i]);
    return same;
}
