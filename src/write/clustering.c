#include "write/clustering.h"

#include "base/json.h"
#include "base/json_text.h"

#define COLUMNS_PROPERTY "lochan.clusteringColumns" /* a JSON array of names */
#define AUTO_PROPERTY "lochan.clusterByAuto"

enum { MAX_CLUSTERING_COLUMNS = 4 };

Names clustering_columns(Arena *arena, const DeltaMetadata *metadata)
{
    const char *text = options_get(metadata->properties, COLUMNS_PROPERTY);
    Names columns = json_names(arena, json_parse(arena, text));
    EACH (column, columns)
        *column = *column ?: "";
    return columns;
}

bool clustering_is_auto(const DeltaMetadata *metadata)
{
    return options_flag(metadata->properties, AUTO_PROPERTY, false);
}

Names clustering_path(Arena *arena, const Type *schema, const char *column, Error *err)
{
    Names path = { 0 };
    const Type *type = schema;
    for (const char *rest = column; *rest;) {
        size_t length = type_find_field(type, rest) >= 0 ? strlen(rest) : strcspn(rest, ".");
        int at = type_find_field(type, arena_strndup(arena, rest, length));
        if (at < 0) {
            fail(err, "DELTA_COLUMN_NOT_FOUND_IN_SCHEMA", NOWHERE,
                 "the clustering column %s is not a column of the table",
                 name_quote(arena, column));
            return (Names){ 0 };
        }
        PUSH(arena, path, type->fields.items[at].name);
        type = type->fields.items[at].type;
        rest += length + (rest[length] == '.');
    }
    if (!type_is_nested(type))
        return path;
    fail(err, "DELTA_CLUSTERING_COLUMNS_DATATYPE_NOT_SUPPORTED", NOWHERE,
         "rows cannot be clustered by %s, of type %s", name_quote(arena, column),
         type_sql(arena, type));
    return (Names){ 0 };
}

/* The property's value, with each column spelled as the schema has it. */
static const char *columns_text(Arena *arena, const Type *schema, Names columns, Error *err)
{
    if (columns.len > MAX_CLUSTERING_COLUMNS)
        return fail(err, "DELTA_CLUSTER_BY_INVALID_NUM_COLUMNS", NOWHERE,
                    "CLUSTER BY takes up to %d columns, not %d", MAX_CLUSTERING_COLUMNS,
                    columns.len);
    Names spelled = { 0 };
    EACH (column, columns) {
        Names path = clustering_path(arena, schema, *column, err);
        if (!path.len)
            return NULL;
        if (names_find(columns, *column) < column - columns.items)
            return fail(err, "COLUMN_ALREADY_EXISTS", NOWHERE, "CLUSTER BY names %s twice",
                        name_quote(arena, *column));
        PUSH(arena, spelled, names_join(arena, path, "."));
    }
    return json_names_text(arena, spelled);
}

bool clustering_set(Arena *arena, DeltaMetadata *metadata, Names columns, bool automatic,
                    Error *err)
{
    if (automatic && !columns.len)
        columns = clustering_columns(arena, metadata);
    if ((columns.len || automatic) && metadata->partition_columns.len)
        return fail(err, "SPECIFY_CLUSTER_BY_WITH_PARTITIONED_BY_IS_NOT_ALLOWED", NOWHERE,
                    "a table cannot be both partitioned and clustered");
    const char *text = columns_text(arena, metadata->schema, columns, err);
    if (!text)
        return false;
    Options properties = { 0 };
    EACH (property, metadata->properties)
        if (!name_equal(property->key, COLUMNS_PROPERTY) &&
            !name_equal(property->key, AUTO_PROPERTY))
            PUSH(arena, properties, *property);
    if (columns.len)
        PUSH(arena, properties, (Option){ COLUMNS_PROPERTY, text });
    if (automatic)
        PUSH(arena, properties, (Option){ AUTO_PROPERTY, "true" });
    metadata->properties = properties;
    return true;
}
