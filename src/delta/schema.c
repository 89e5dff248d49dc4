/* A field's comment and other metadata share Delta's `metadata` object; so do the id and the
 * physical name that column mapping gives it. */
#include "delta/schema.h"

#include "base/json.h"
#include "base/type_limits.h"
#include "delta/json.h"
#include "delta/widening.h"

#define ID_KEY "delta.columnMapping.id"
#define PHYSICAL_NAME_KEY "delta.columnMapping.physicalName"

static const char *const own_names[T_KIND_COUNT] = {
    [T_BYTE] = "byte",
    [T_SHORT] = "short",
    [T_INT] = "integer",
    [T_LONG] = "long",
};

static const char *plain_type_name(Arena *arena, const Type *type)
{
    return own_names[type->kind] ? own_names[type->kind] : type_name(arena, type);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)

/* NULL unless the text is one whole JSON object. The caller releases it. */
static json_object *parse_object(const char *text)
{
    enum { MAX_DEPTH = 1000 }; /* a level of a schema takes up to three */
    size_t length = strlen(text);
    json_tokener *tokener = json_tokener_new_ex(MIN(length / 2 + 2, MAX_DEPTH));
    json_object *object = json_tokener_parse_ex(tokener, text, MIN(length, INT_MAX));
    bool whole = json_tokener_get_parse_end(tokener) == length;
    json_tokener_free(tokener);
    if (whole && json_object_is_type(object, json_type_object))
        return object;
    json_object_put(object);
    return NULL;
}

static const char *member_text(Arena *arena, json_object *object, const char *key)
{
    return arena_strdup(arena, json_string(object, key));
}

static bool is_false(json_object *object, const char *key)
{
    return json_member(object, key) && !json_boolean(object, key);
}

/* Never NULL. The caller releases it. */
static json_object *field_metadata(const Field *field)
{
    json_object *metadata = field->metadata ? parse_object(field->metadata) : NULL;
    return metadata ? metadata : json_object_new_object();
}

static void append_type(Arena *arena, GString *out, const Type *type);

static void append_field(Arena *arena, GString *out, const Field *field)
{
    g_autoptr(json_object) metadata = field_metadata(field);
    if (field->comment)
        json_object_object_add(metadata, "comment", json_object_new_string(field->comment));
    g_string_append(out, "{\"name\":");
    delta_json_text(out, field->name);
    g_string_append(out, ",\"type\":");
    append_type(arena, out, field->type);
    g_string_append_printf(out, ",\"nullable\":%s,\"metadata\":%s}",
                           field->not_null ? "false" : "true", json_plain_text(metadata));
}

static void append_type(Arena *arena, GString *out, const Type *type)
{
    if (type->kind == T_ARRAY) {
        g_string_append(out, "{\"type\":\"array\",\"elementType\":");
        append_type(arena, out, type->element);
        g_string_append(out, ",\"containsNull\":true}");
    } else if (type->kind == T_MAP) {
        g_string_append(out, "{\"type\":\"map\",\"keyType\":");
        append_type(arena, out, type_map_key(type));
        g_string_append(out, ",\"valueType\":");
        append_type(arena, out, type_map_value(type));
        g_string_append(out, ",\"valueContainsNull\":true}");
    } else if (type->kind == T_STRUCT) {
        g_string_append(out, "{\"type\":\"struct\",\"fields\":[");
        EACH (field, type->fields) {
            g_string_append(out, field == type->fields.items ? "" : ",");
            append_field(arena, out, field);
        }
        g_string_append(out, "]}");
    } else {
        delta_json_text(out, plain_type_name(arena, type));
    }
}

char *delta_schema_to_json(Arena *arena, const Type *schema)
{
    GString *out = arena_string(arena);
    append_type(arena, out, schema);
    return out->str;
}

static const Type *read_plain_type(Arena *arena, const char *name, Error *err)
{
    if (g_str_has_prefix(name, "decimal(")) {
        char *rest;
        int64_t precision = g_ascii_strtoll(name + strlen("decimal("), &rest, 10);
        int64_t scale = *rest == ',' ? g_ascii_strtoll(rest + 1, &rest, 10) : 0;
        if (precision >= 1 && precision <= DECIMAL_MAX_PRECISION && scale >= 0 &&
            scale <= precision && g_str_equal(rest, ")"))
            return type_decimal(arena, precision, scale);
    }
    if (g_str_has_prefix(name, "char(") || g_str_has_prefix(name, "varchar("))
        return type_of(T_STRING);
    for (TypeKind kind = T_VOID; kind <= T_TIMESTAMP; kind++)
        if (g_str_equal(name, plain_type_name(arena, type_of(kind))))
            return type_of(kind);
    for (IntervalUnit from = UNIT_YEAR; from <= UNIT_SECOND; from++)
        for (IntervalUnit to = from; to <= (from <= UNIT_MONTH ? UNIT_MONTH : UNIT_SECOND); to++)
            if (g_str_equal(name, type_name(arena, type_interval(arena, from, to))))
                return type_interval(arena, from, to);
    return fail_unsupported(err, NOWHERE, arena_printf(arena, "the column type %s", name));
}

static void *fail_malformed(Error *err)
{
    return fail(err, "DELTA_INVALID_SCHEMA", NOWHERE, "the stored schema is malformed");
}

static const Type *read_type(Arena *arena, json_object *json, Error *err);

static bool read_field(Arena *arena, json_object *json, Field *field, Error *err)
{
    json_object *metadata = json_member(json, "metadata");
    *field = (Field){ .name = member_text(arena, json, "name"),
                      .not_null = is_false(json, "nullable"),
                      .comment = member_text(arena, metadata, "comment") };
    if (json_object_is_type(metadata, json_type_object)) {
        json_object_object_del(metadata, "comment");
        if (json_object_object_length(metadata))
            field->metadata = arena_strdup(arena, json_plain_text(metadata));
    }
    if (!field->name)
        return fail_malformed(err);
    return (field->type = read_type(arena, json_member(json, "type"), err));
}

static const Type *read_type(Arena *arena, json_object *json, Error *err)
{
    if (json_object_is_type(json, json_type_string))
        return read_plain_type(arena, json_object_get_string(json), err);
    const char *kind = json_string(json, "type");
    if (!kind)
        return fail_malformed(err);
    if (g_str_equal(kind, "array")) {
        const Type *element = read_type(arena, json_member(json, "elementType"), err);
        return element ? type_array(arena, element) : NULL;
    }
    if (g_str_equal(kind, "map")) {
        const Type *key = read_type(arena, json_member(json, "keyType"), err);
        const Type *value = key ? read_type(arena, json_member(json, "valueType"), err) : NULL;
        return value ? type_map(arena, key, value) : NULL;
    }
    if (!g_str_equal(kind, "struct"))
        return read_plain_type(arena, kind, err);
    json_object *list = json_member(json, "fields");
    int count = json_length(list);
    Fields fields = { NEW_ARRAY(arena, Field, count), count, count };
    for (int i = 0; i < count; i++)
        if (!read_field(arena, json_object_array_get_idx(list, i), &fields.items[i], err))
            return NULL;
    return type_struct(arena, fields);
}

const Type *delta_schema_from_json(Arena *arena, const char *json, Error *err)
{
    g_autoptr(json_object) parsed = parse_object(json);
    const Type *type = read_type(arena, parsed, err);
    return type && type_check_size(type, NOWHERE, err) ? type : NULL;
}

static const Type *with_demands(Arena *arena, const Type *type, json_object *json)
{
    Type *copy = arena_copy(arena, type, sizeof *type);
    if (type->kind == T_ARRAY) {
        copy->element = with_demands(arena, type->element, json_member(json, "elementType"));
        copy->no_null_elements = is_false(json, "containsNull");
    } else if (type->kind == T_MAP) {
        Fields entry = VEC_COPY(arena, type->element->fields);
        LAST(entry).type = with_demands(arena, LAST(entry).type, json_member(json, "valueType"));
        LAST(entry).not_null = is_false(json, "valueContainsNull");
        copy->element = type_struct(arena, entry);
    }
    json_object *fields = json_member(json, "fields");
    copy->fields = VEC_COPY(arena, type->fields);
    for (int i = 0; i < MIN(copy->fields.len, json_length(fields)); i++)
        copy->fields.items[i].type =
            with_demands(arena, type->fields.items[i].type,
                         json_member(json_object_array_get_idx(fields, i), "type"));
    return copy;
}

const Type *delta_demanded_schema(Arena *arena, const DeltaMetadata *metadata)
{
    const char *text = metadata->schema_json;
    if (!text || !strstr(text, "ontainsNull") || !strstr(text, "false"))
        return metadata->schema;
    g_autoptr(json_object) parsed = parse_object(text);
    return with_demands(arena, metadata->schema, parsed);
}

static bool any_field_has(const Type *type, const char *text)
{
    EACH (field, type->fields)
        if ((field->metadata && strstr(field->metadata, text)) || any_field_has(field->type, text))
            return true;
    return type->element && any_field_has(type->element, text);
}

bool delta_schema_has(const Type *type, const char *key_prefix)
{
    g_autofree char *key = g_strconcat("\"", key_prefix, NULL);
    return any_field_has(type, key);
}

ColumnMapping delta_column_mapping(const DeltaMetadata *metadata)
{
    const char *mode = options_get(metadata->properties, MAPPING_MODE_PROPERTY);
    if (mode && name_equal(mode, "name"))
        return MAPPING_NAME;
    return mode && name_equal(mode, "id") ? MAPPING_ID : MAPPING_NONE;
}

int delta_field_id(const Field *field)
{
    g_autoptr(json_object) metadata = field_metadata(field);
    return json_integer(metadata, ID_KEY, 0);
}

Field delta_arrival_field(Fields before)
{
    /* Above any column's, and below those that Iceberg reserves. */
    static const char id[] = "{\"" ID_KEY "\":2147483000,\"parquet.field.id\":2147483000}";
    return (Field){ ARRIVAL_COLUMN, type_of(T_LONG),
                    .metadata = !before.len || delta_field_id(before.items) ? id : NULL };
}

const char *delta_physical_name(Arena *arena, const DeltaMetadata *metadata, const Field *field)
{
    if (delta_column_mapping(metadata) == MAPPING_NONE)
        return field->name;
    g_autoptr(json_object) json = field_metadata(field);
    const char *name = member_text(arena, json, PHYSICAL_NAME_KEY);
    return name ? name : field->name;
}

/* Changes a copy of a field; `old` is the field of that name in an earlier schema, or NULL. */
typedef void FieldChange(Arena *arena, Field *field, const Field *old, void *data);

static const Type *change_fields(Arena *arena, const Type *type, const Type *old,
                                 FieldChange *change, void *data)
{
    if (old && old->kind != type->kind)
        old = NULL;
    if (type->kind == T_ARRAY)
        return type_array(
            arena, change_fields(arena, type->element, old ? old->element : NULL, change, data));
    if (type->kind == T_MAP) {
        const Type *key =
            change_fields(arena, type_map_key(type), old ? type_map_key(old) : NULL, change, data);
        return type_map(arena, key,
                        change_fields(arena, type_map_value(type), old ? type_map_value(old) : NULL,
                                      change, data));
    }
    if (type->kind != T_STRUCT)
        return type;
    Fields fields = VEC_COPY(arena, type->fields);
    EACH (field, fields) {
        int found = old ? type_find_field_near(old, field->name, field - fields.items) : -1;
        const Field *before = found < 0 ? NULL : &old->fields.items[found];
        change(arena, field, before, data);
        field->type = change_fields(arena, field->type, before ? before->type : NULL, change, data);
    }
    return type_struct(arena, fields);
}

static void make_physical(Arena *arena, Field *field, [[maybe_unused]] const Field *old,
                          void *metadata)
{
    int id = delta_field_id(field);
    field->name = delta_physical_name(arena, metadata, field);
    field->metadata = arena_printf(arena, "{\"" ID_KEY "\":%d,\"parquet.field.id\":%d}", id, id);
}

const Type *delta_physical_schema(Arena *arena, const DeltaMetadata *metadata)
{
    if (delta_column_mapping(metadata) == MAPPING_NONE)
        return metadata->schema;
    return change_fields(arena, metadata->schema, NULL, make_physical, (void *)metadata);
}

const Type *delta_data_schema(Arena *arena, const DeltaMetadata *metadata)
{
    const Type *physical = delta_physical_schema(arena, metadata);
    Fields fields = { 0 };
    for (int i = 0; i < physical->fields.len; i++)
        if (names_find(metadata->partition_columns, metadata->schema->fields.items[i].name) < 0)
            PUSH(arena, fields, physical->fields.items[i]);
    return type_struct(arena, fields);
}

typedef struct Mapper {
    const DeltaMetadata *old;
    bool mapped;
    int last_id;
} Mapper;

static void map_field(Arena *arena, Field *field, const Field *old, void *data)
{
    Mapper *mapper = data;
    g_autoptr(json_object) metadata = field_metadata(field);
    const Field *known = json_member(metadata, ID_KEY) ? field : old;
    const char *own_name = member_text(arena, metadata, PHYSICAL_NAME_KEY);
    json_object_object_del(metadata, ID_KEY);
    json_object_object_del(metadata, PHYSICAL_NAME_KEY);
    if (mapper->mapped) {
        int id = known ? delta_field_id(known) : 0;
        g_autofree char *unique = g_uuid_string_random();
        const char *name = own_name ? own_name
                           : old    ? delta_physical_name(arena, mapper->old, old)
                                    : arena_printf(arena, "col-%s", unique);
        json_object_object_add(metadata, ID_KEY, json_object_new_int(id ? id : ++mapper->last_id));
        json_object_object_add(metadata, PHYSICAL_NAME_KEY, json_object_new_string(name));
    }
    field->metadata =
        json_object_object_length(metadata) ? arena_strdup(arena, json_plain_text(metadata)) : NULL;
}

static void note_id([[maybe_unused]] Arena *arena, Field *field, [[maybe_unused]] const Field *old,
                    void *data)
{
    Mapper *mapper = data;
    mapper->last_id = MAX(mapper->last_id, delta_field_id(field));
}

void delta_map_columns(Arena *arena, DeltaMetadata *metadata, const DeltaMetadata *old)
{
    const char *last_id = options_get(old->properties, MAPPING_LAST_ID_PROPERTY);
    Mapper mapper = { old, delta_column_mapping(metadata) != MAPPING_NONE,
                      last_id ? (int)g_ascii_strtoll(last_id, NULL, 10) : 0 };
    change_fields(arena, old->schema, NULL, note_id, &mapper);
    change_fields(arena, metadata->schema, NULL, note_id, &mapper);
    metadata->schema = change_fields(arena, metadata->schema, old->schema, map_field, &mapper);
    if (mapper.mapped)
        options_set(arena, &metadata->properties, MAPPING_LAST_ID_PROPERTY,
                    arena_printf(arena, "%d", mapper.last_id));
}

/* Adds the widenings outside any struct. False if the types differ in some other way. */
static bool list_type_changes(Arena *arena, json_object *changes, const Type *from, const Type *to,
                              Names path)
{
    if (from->kind == to->kind && from->element) {
        Fields before = from->element->fields, after = to->element->fields;
        if (from->kind == T_ARRAY) {
            before = VEC_OF(arena, Fields, { "element", from->element });
            after = VEC_OF(arena, Fields, { "element", to->element });
        }
        for (int i = 0; i < before.len; i++) {
            Names inner = VEC_COPY(arena, path);
            PUSH(arena, inner, before.items[i].name);
            if (!list_type_changes(arena, changes, before.items[i].type, after.items[i].type,
                                   inner))
                return false;
        }
        return true;
    }
    if (!delta_type_widens(from, to))
        return type_equal(from, to) || (from->kind == T_STRUCT && to->kind == T_STRUCT);
    Options change = VEC_OF(arena, Options, { "fromType", plain_type_name(arena, from) },
                            { "toType", plain_type_name(arena, to) });
    if (path.len)
        PUSH(arena, change, (Option){ "fieldPath", names_join(arena, path, ".") });
    json_object_array_add(changes, json_of_options(change));
    return true;
}

static void note_type_changes(Arena *arena, Field *field, const Field *old,
                              [[maybe_unused]] void *data)
{
    if (!old)
        return;
    g_autoptr(json_object) before = field_metadata(old);
    json_object *earlier = json_member(before, TYPE_CHANGES_KEY);
    g_autoptr(json_object) changes =
        json_length(earlier) ? json_object_get(earlier) : json_object_new_array();
    if (!list_type_changes(arena, changes, old->type, field->type, (Names){ 0 }) ||
        !json_length(changes))
        return;
    g_autoptr(json_object) metadata = field_metadata(field);
    json_object_object_add(metadata, TYPE_CHANGES_KEY, json_object_get(changes));
    field->metadata = arena_strdup(arena, json_plain_text(metadata));
}

void delta_note_type_changes(Arena *arena, DeltaMetadata *metadata, const DeltaMetadata *old)
{
    if (options_flag(metadata->properties, WIDENING_PROPERTY, false) ||
        delta_schema_has(old->schema, TYPE_CHANGES_KEY))
        metadata->schema =
            change_fields(arena, metadata->schema, old->schema, note_type_changes, NULL);
}
