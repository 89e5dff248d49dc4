#include "write/metadata.h"

#include "delta/transaction.h"
#include "write/clustering.h"
#include "write/constraints.h"
#include "write/identity.h"

/* What a query's type says of its columns, less what belongs to the tables that it read. */
static const Type *plain_type(Arena *arena, const Type *type)
{
    if (!type_is_nested(type))
        return type;
    if (type->kind == T_ARRAY)
        return type_array(arena, plain_type(arena, type->element));
    if (type->kind == T_MAP)
        return type_map(arena, plain_type(arena, type_map_key(type)),
                        plain_type(arena, type_map_value(type)));
    Fields fields = { 0 };
    EACH (field, type->fields)
        PUSH(arena, fields,
             (Field){ field->name, plain_type(arena, field->type), .comment = field->comment });
    return type_struct(arena, fields);
}

/* A table that is made from a CHAR column has one. */
static Fields given_fields(Arena *arena, const Type *query_schema)
{
    Fields fields = plain_type(arena, query_schema)->fields;
    for (int i = 0; i < fields.len; i++) {
        const Field *given = &query_schema->fields.items[i];
        if (field_char_length(given))
            field_set_text(arena, &fields.items[i], FIELD_DECLARED_TYPE,
                           field_property(arena, given, FIELD_DECLARED_TYPE));
    }
    return fields;
}

static bool declare_values(Arena *arena, const TableDefinition *definition,
                           const ColumnDefinition *column, Field *field, Error *err)
{
    if (!!column->generated.text + !!column->default_value.text + !!column->identity > 1)
        return fail(err, "GENERATED_COLUMN_WITH_DEFAULT_VALUE", column->span,
                    "a column can have only one of GENERATED, IDENTITY and DEFAULT");
    field_set_text(arena, field, FIELD_GENERATED, column->generated.text);
    field_set_text(arena, field, FIELD_DEFAULT, column->default_value.text);
    if (!column->identity)
        return true;
    if (names_find(definition->partition_by, field->name) >= 0)
        return fail(err, "DELTA_IDENTITY_COLUMNS_PARTITION_NOT_SUPPORTED", column->span,
                    "a table cannot be partitioned by an identity column");
    return identity_declare(arena, field, column->identity, err) || error_locate(err, column->span);
}

static const Type *declared_schema(Arena *arena, const TableDefinition *definition,
                                   const Type *query_schema, Error *err)
{
    ColumnDefinitions columns = definition->columns;
    Fields given = query_schema ? given_fields(arena, query_schema) : (Fields){ 0 };
    Fields fields = columns.len ? (Fields){ 0 } : given;
    EACH (column, columns) {
        Field field = column->field;
        if (!field.type && given.len != columns.len)
            return fail(err,
                        given.len > columns.len
                            ? "CREATE_VIEW_COLUMN_ARITY_MISMATCH.TOO_MANY_DATA_COLUMNS"
                            : "CREATE_VIEW_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
                        column->span, "%d columns are named without types, and the query gives %d",
                        columns.len, given.len);
        if (!field.type)
            field.type = given.items[fields.len].type;
        if (!declare_values(arena, definition, column, &field, err))
            return NULL;
        PUSH(arena, fields, field);
    }
    return type_struct(arena, fields);
}

static bool is_generated_column(const Expr *expr, void *columns)
{
    if (expr->kind == EXPR_COLUMN)
        EACH (column, *(ColumnDefinitions *)columns)
            if ((column->generated.text || column->identity) &&
                name_equal(column->field.name, expr->attribute->name))
                return true;
    return false;
}

/* Binds every expression that a write will need. */
static bool check_expressions(Binder *binder, const TableDefinition *definition,
                              const DeltaMetadata *metadata, Error *err)
{
    Arena *arena = binder->arena;
    const char *table = names_join(arena, definition->name, ".");
    Plan *rows = plan_scan(arena, metadata->schema, NEW(arena, Scan, .name = table));
    ColumnDefinitions columns = definition->columns;
    for (int i = 0; i < columns.len; i++) {
        const ColumnDefinition *column = &columns.items[i];
        const char *generated = column->generated.text;
        const char *text = generated ? generated : column->default_value.text;
        if (!text)
            continue;
        const Expr *value = field_bind_value(binder, generated ? rows : NULL,
                                             &metadata->schema->fields.items[i], text, err);
        if (!value)
            return error_locate(err, column->span);
        if (expr_any(value, is_generated_column, &columns))
            return fail(err, "DELTA_INVALID_GENERATED_COLUMN_REFERENCES", column->span,
                        "a generated column cannot use a generated or identity column");
    }
    return constraints_enforce(binder, table, metadata, rows, err);
}

/* A transaction that is never committed, to learn what Delta makes of `wanted`. */
static DeltaTransaction *try_metadata(Arena *arena, const DeltaMetadata *current,
                                      DeltaMetadata wanted, Error *err)
{
    DeltaSnapshot *base = delta_absent(arena, NULL, "");
    if (current)
        base->metadata = *current;
    DeltaTransaction *change = delta_begin(arena, base, "");
    return delta_set_metadata(change, wanted, err) ? change : NULL;
}

/* A new table starts with the properties that the session has defaults for. */
static Options default_properties(Arena *arena, const Session *session)
{
    static const char prefix[] = "spark.databricks.delta.properties.defaults.";
    Options properties = { 0 };
    EACH (setting, session->conf)
        if (g_ascii_strncasecmp(setting->key, prefix, strlen(prefix)) == 0)
            options_set(arena, &properties,
                        arena_printf(arena, "delta.%s", setting->key + strlen(prefix)),
                        setting->value);
    return properties;
}

DeltaMetadata *metadata_define(Binder *binder, const TableDefinition *definition,
                               const Type *query_schema, const DeltaMetadata *current, Error *err)
{
    Arena *arena = binder->arena;
    DeltaMetadata wanted = current ? *current : (DeltaMetadata){ 0 };
    wanted.description = definition->comment;
    wanted.partition_columns = definition->partition_by;
    wanted.properties =
        current ? VEC_COPY(arena, current->properties) : default_properties(arena, binder->session);
    EACH (property, definition->properties)
        options_set(arena, &wanted.properties, property->key, property->value);
    if (!(wanted.schema = declared_schema(arena, definition, query_schema, err)))
        return NULL;
    if (!clustering_set(arena, &wanted, definition->cluster_by, definition->cluster_by_auto, err))
        return error_locate(err, definition->span);
    DeltaTransaction *change = try_metadata(arena, current, wanted, err);
    if (!change || !check_expressions(binder, definition, &change->metadata, err))
        return error_locate(err, definition->span);
    return &change->metadata;
}

bool metadata_equal(const DeltaMetadata *a, const DeltaMetadata *b)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    const DeltaTransaction *change = try_metadata(arena, a, *b, &err);
    return change && !change->metadata_changed;
}

const Type *schema_merge(Arena *arena, const Type *schema, const Type *incoming)
{
    if (schema->kind != incoming->kind || !type_is_nested(schema))
        return schema;
    Type merged = *schema;
    if (schema->element)
        merged.element = schema_merge(arena, schema->element, incoming->element);
    bool changed = merged.element != schema->element;
    merged.fields = VEC_COPY(arena, schema->fields);
    EACH (field, incoming->fields) {
        int at = type_find_field_near(schema, field->name, field - incoming->fields.items);
        if (at < 0)
            PUSH(arena, merged.fields,
                 (Field){ field->name, plain_type(arena, field->type), .comment = field->comment });
        else
            merged.fields.items[at].type =
                schema_merge(arena, schema->fields.items[at].type, field->type);
        changed =
            changed || at < 0 || merged.fields.items[at].type != schema->fields.items[at].type;
    }
    return changed ? arena_copy(arena, &merged, sizeof merged) : schema;
}
