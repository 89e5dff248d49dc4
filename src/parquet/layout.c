/* Maps Spark's types to Parquet's, as Spark does, and writes the footer's schema. */
#include "parquet/layout.h"

#include "base/variant.h"

#include <json-c/json.h>
#include <math.h>

/* Keeps definition levels within a byte. */
enum { MAX_NESTING = 100 };

typedef enum Repetition { REQUIRED, OPTIONAL, REPEATED } Repetition;

/* A type's member of the LogicalType union, and its older ConvertedType or -1. */
static const struct {
    int logical, converted;
} annotations[T_KIND_COUNT] = {
    [T_STRING] = { 1, 0 },  [T_MAP] = { 2, 1 },     [T_ARRAY] = { 3, 3 },
    [T_DECIMAL] = { 5, 5 }, [T_DATE] = { 6, 6 },    [T_TIMESTAMP] = { 8, 10 },
    [T_BYTE] = { 10, 15 },  [T_SHORT] = { 10, 16 }, [T_TIMESTAMP_NTZ] = { 8, -1 },
    [T_VOID] = { 11, -1 },
};

PhysicalType physical_type(const Type *type)
{
    switch (type->kind) {
    case T_BOOLEAN:
        return PHYSICAL_BOOLEAN;
    case T_FLOAT:
        return PHYSICAL_FLOAT;
    case T_DOUBLE:
        return PHYSICAL_DOUBLE;
    case T_STRING:
    case T_BINARY:
        return PHYSICAL_BYTE_ARRAY;
    default:
        return type_width(type) <= 4   ? PHYSICAL_INT32
               : type_width(type) == 8 ? PHYSICAL_INT64
                                       : PHYSICAL_FIXED;
    }
}

static int plain_size(const Type *type)
{
    if (physical_type(type) == PHYSICAL_FIXED)
        return (int)ceil((type->precision * log2(10) + 1) / 8);
    return MAX(type_width(type), 4);
}

static void write_field_id(Thrift *thrift, const char *metadata)
{
    json_object *document = metadata ? json_tokener_parse(metadata) : NULL, *id;
    if (json_object_object_get_ex(document, "parquet.field.id", &id))
        thrift_i32(thrift, ELEMENT_FIELD_ID, json_object_get_int(id));
    json_object_put(document);
}

static void write_logical_type(Thrift *thrift, const Type *type)
{
    thrift_struct(thrift, ELEMENT_LOGICAL);
    thrift_struct(thrift, annotations[type->kind].logical);
    if (type->kind == T_DECIMAL) {
        thrift_i32(thrift, 1, type->scale);
        thrift_i32(thrift, 2, type->precision);
    } else if (type->kind == T_BYTE || type->kind == T_SHORT) {
        thrift_byte(thrift, 1, type_width(type) * 8);
        thrift_bool(thrift, 2, true); /* isSigned */
    } else if (type->kind == T_TIMESTAMP || type->kind == T_TIMESTAMP_NTZ) {
        thrift_bool(thrift, 1, type->kind == T_TIMESTAMP); /* isAdjustedToUTC */
        thrift_struct(thrift, 2);
        thrift_empty_struct(thrift, 2); /* MICROS */
        thrift_end(thrift);
    }
    thrift_end(thrift);
    thrift_end(thrift);
}

static void add_element(ParquetLayout *layout, const Field *field, Repetition repetition)
{
    const Type *type = field->type;
    Thrift thrift = { &layout->elements };
    if (!type_is_nested(type)) {
        thrift_i32(&thrift, ELEMENT_TYPE, physical_type(type));
        if (physical_type(type) == PHYSICAL_FIXED)
            thrift_i32(&thrift, ELEMENT_LENGTH, plain_size(type));
    }
    thrift_i32(&thrift, ELEMENT_REPETITION, repetition);
    thrift_string(&thrift, ELEMENT_NAME, field->name);
    if (type_is_nested(type))
        thrift_i32(&thrift, ELEMENT_CHILDREN, type->element ? 1 : type->fields.len);
    bool annotated = annotations[type->kind].logical;
    if (annotated && annotations[type->kind].converted >= 0)
        thrift_i32(&thrift, ELEMENT_CONVERTED, annotations[type->kind].converted);
    if (type->kind == T_DECIMAL) {
        thrift_i32(&thrift, ELEMENT_SCALE, type->scale);
        thrift_i32(&thrift, ELEMENT_PRECISION, type->precision);
    }
    write_field_id(&thrift, field->metadata);
    if (annotated)
        write_logical_type(&thrift, type);
    thrift_end(&thrift);
    layout->element_count++;
}

/* `leaf` describes the way down so far. */
static Leaf descend(Arena *arena, Leaf leaf, const char *name, Repetition repetition)
{
    leaf.path = VEC_COPY(arena, leaf.path);
    PUSH(arena, leaf.path, name);
    leaf.max_definition += repetition != REQUIRED;
    leaf.max_repetition += repetition == REPEATED;
    return leaf;
}

static void add_leaf(Arena *arena, ParquetLayout *layout, Leaf leaf, const Type *type)
{
    leaf.type = type;
    leaf.physical = physical_type(type);
    leaf.plain_size = plain_size(type);
    leaf.form = type_is_text(type)                ? FORM_TEXT
                : leaf.physical == PHYSICAL_FIXED ? FORM_WIDE
                                                  : FORM_WORD;
    PUSH(arena, layout->leaves, leaf);
}

static void add_variant(Arena *arena, ParquetLayout *layout, Leaf leaf, Field field,
                        Repetition repetition)
{
    field.type = variant_parts_type();
    add_element(layout, &field, repetition);
    EACH (part, field.type->fields) {
        add_element(layout, part, REQUIRED);
        leaf.part = part == field.type->fields.items ? variant_value_part : variant_metadata_part;
        add_leaf(arena, layout, descend(arena, leaf, part->name, REQUIRED), part->type);
    }
}

static bool add_field(Arena *arena, ParquetLayout *layout, Leaf leaf, const Field *field, int child,
                      Repetition repetition, Error *err)
{
    const Type *type = field->type;
    leaf = descend(arena, leaf, field->name, repetition);
    leaf.steps = VEC_COPY(arena, leaf.steps);
    PUSH(arena, leaf.steps, (Step){ child, repetition != OPTIONAL });
    if (leaf.steps.len > MAX_NESTING)
        return fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", NOWHERE,
                    "the column %s is nested more than %d levels deep",
                    name_quote(arena, leaf.path.items[0]), MAX_NESTING);
    if (type->kind == T_STRUCT && !type->fields.len)
        return fail(err, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", NOWHERE,
                    "Parquet cannot hold %s, a struct without fields",
                    name_quote(arena, names_join(arena, leaf.path, ".")));
    if (type->kind == T_CALENDAR)
        return fail(err, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE", NOWHERE,
                    "Parquet cannot hold %s, an interval of months and days",
                    name_quote(arena, names_join(arena, leaf.path, ".")));
    if (type->kind == T_VARIANT) {
        add_variant(arena, layout, leaf, *field, repetition);
        return true;
    }
    add_element(layout, field, repetition);

    if (type->kind == T_MAP)
        return add_field(arena, layout, leaf, &(Field){ "key_value", type->element }, 0, REPEATED,
                         err);
    if (type->kind == T_ARRAY) {
        Fields element = VEC_OF(arena, Fields, { "element", type->element });
        add_element(layout, &(Field){ "list", type_struct(arena, element) }, REPEATED);
        return add_field(arena, layout, descend(arena, leaf, "list", REPEATED), element.items, 0,
                         OPTIONAL, err);
    }
    for (int i = 0; i < type->fields.len; i++) {
        bool is_key = repetition == REPEATED && i == 0;
        if (!add_field(arena, layout, leaf, &type->fields.items[i], i, is_key ? REQUIRED : OPTIONAL,
                       err))
            return false;
    }
    if (type->kind != T_STRUCT)
        add_leaf(arena, layout, leaf, type);
    return true;
}

const ParquetLayout *parquet_layout(Arena *arena, const Type *schema, Error *err)
{
    if (!schema->fields.len)
        return fail(err, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE", NOWHERE,
                    "a Parquet file needs at least one column");
    ParquetLayout *layout = NEW(arena, ParquetLayout, .schema = schema);
    OWN(arena, &layout->elements, buffer_free);
    add_element(layout, &(Field){ "schema", schema }, REQUIRED);
    for (int i = 0; i < schema->fields.len; i++)
        if (!add_field(arena, layout, (Leaf){ 0 }, &schema->fields.items[i], i, OPTIONAL, err))
            return NULL;
    return layout;
}

int layout_leaf_count(const Type *type)
{
    if (type->element)
        return layout_leaf_count(type->element);
    int count = type->kind == T_VARIANT ? 2 : type->kind != T_STRUCT;
    EACH (field, type->fields)
        count += layout_leaf_count(field->type);
    return count;
}
