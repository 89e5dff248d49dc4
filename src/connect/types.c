#include "connect/types.h"

#include "base/json.h"
#include "delta/schema.h"
#include "sql/parse.h"

enum { MOST_TYPE_DEPTH = 100 };

static const Type *read_type(Request *request, const PB(DataType) * message, int depth, Error *err);

static const Type *read_decimal(Arena *arena, const PB(DataType_Decimal) * decimal, Error *err)
{
    int precision = PB(DataType_Decimal_has_precision)(decimal)
                        ? PB(DataType_Decimal_precision)(decimal)
                        : type_of(T_DECIMAL)->precision;
    int scale = PB(DataType_Decimal_scale)(decimal);
    if (precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision)
        return fail(err, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", NOWHERE,
                    "there is no type DECIMAL(%d,%d)", precision, scale);
    return type_decimal(arena, precision, scale);
}

/* The protocol counts units from the kind's first, and sends both ends or neither. */
static const Type *read_interval(Arena *arena, TypeKind kind, bool has_ends, int from, int to,
                                 Error *err)
{
    const Type *whole = type_of(kind);
    if (!has_ends)
        return whole;
    if (from < 0 || to < from || to > (int)(whole->to - whole->from))
        return fail(err, "UNSUPPORTED_DATATYPE", NOWHERE, "an interval's units are out of order");
    return type_interval(arena, whole->from + from, whole->from + to);
}

static void read_metadata(Arena *arena, const char *text, Field *field)
{
    json_object *metadata = json_parse(arena, text);
    if (!json_object_is_type(metadata, json_type_object))
        return;
    field->comment = arena_strdup(arena, json_string(metadata, "comment"));
    json_object_object_del(metadata, "comment");
    field->metadata = json_object_object_length(metadata) ? json_plain_text(metadata) : NULL;
}

static const Type *read_struct(Request *request, const PB(DataType_Struct) * message, int depth,
                               Error *err)
{
    size_t count;
    const PB(DataType_StructField) *const *members = PB(DataType_Struct_fields)(message, &count);
    Fields fields = { 0 };
    for (size_t i = 0; i < count; i++) {
        Field field = {
            request_text(request, PB(DataType_StructField_name)(members[i])),
            read_type(request, PB(DataType_StructField_data_type)(members[i]), depth, err),
            !PB(DataType_StructField_nullable)(members[i]),
        };
        if (!field.type)
            return NULL;
        read_metadata(request->arena,
                      request_text(request, PB(DataType_StructField_metadata)(members[i])), &field);
        PUSH(request->arena, fields, field);
    }
    return type_struct(request->arena, fields);
}

static const Type *read_array(Request *request, const PB(DataType_Array) * array, int depth,
                              Error *err)
{
    const Type *element = read_type(request, PB(DataType_Array_element_type)(array), depth, err);
    return element ? NEW(request->arena, Type, T_ARRAY, .element = element,
                         .no_null_elements = !PB(DataType_Array_contains_null)(array))
                   : NULL;
}

static const Type *read_map(Request *request, const PB(DataType_Map) * map, int depth, Error *err)
{
    const Type *key = read_type(request, PB(DataType_Map_key_type)(map), depth, err);
    const Type *value =
        key ? read_type(request, PB(DataType_Map_value_type)(map), depth, err) : NULL;
    if (!value)
        return NULL;
    const Type *type = type_map(request->arena, key, value);
    type->element->fields.items[1].not_null = !PB(DataType_Map_value_contains_null)(map);
    return type;
}

static const Type *read_string(Request *request, const PB(DataType_String) * string, Error *err)
{
    const char *collation = request_text(request, PB(DataType_String_collation)(string));
    if (*collation && !name_equal(collation, "UTF8_BINARY"))
        return fail_unsupported(err, NOWHERE,
                                arena_printf(request->arena, "the collation %s", collation));
    return type_of(T_STRING);
}

#define READ_INTERVAL(kind, Message, message)                                                      \
    read_interval(request->arena, kind, PB(DataType_##Message##_has_end_field)(message),           \
                  PB(DataType_##Message##_start_field)(message),                                   \
                  PB(DataType_##Message##_end_field)(message), err)

static const Type *read_type(Request *request, const PB(DataType) * message, int depth, Error *err)
{
    if (++depth > MOST_TYPE_DEPTH)
        return fail(err, "QUERY_TOO_COMPLEX", NOWHERE, "a type nests more than %d deep",
                    MOST_TYPE_DEPTH);
    int kind = message ? PB(DataType_kind_case)(message) : 0;
    switch (kind) {
    case PB(DataType_kind_string):
        return read_string(request, PB(DataType_string)(message), err);
    case PB(DataType_kind_char):
    case PB(DataType_kind_var_char):
        return type_of(T_STRING);
    case PB(DataType_kind_decimal):
        return read_decimal(request->arena, PB(DataType_decimal)(message), err);
    case PB(DataType_kind_year_month_interval):
        return READ_INTERVAL(T_YEAR_MONTH, YearMonthInterval,
                             PB(DataType_year_month_interval)(message));
    case PB(DataType_kind_day_time_interval):
        return READ_INTERVAL(T_DAY_TIME, DayTimeInterval, PB(DataType_day_time_interval)(message));
    case PB(DataType_kind_array):
        return read_array(request, PB(DataType_array)(message), depth, err);
    case PB(DataType_kind_map):
        return read_map(request, PB(DataType_map)(message), depth, err);
    case PB(DataType_kind_struct):
        return read_struct(request, PB(DataType_struct)(message), depth, err);
    case PB(DataType_kind_unparsed): {
        upb_StringView text =
            PB(DataType_Unparsed_data_type_string)(PB(DataType_unparsed)(message));
        return type_from_text(request->arena, request_text(request, text), err);
    }
    default:
        for (TypeKind plain = T_VOID; kind && plain < T_KIND_COUNT; plain++)
            if (protocol_plain_kind(plain) == kind)
                return type_of(plain);
        return request_refuse("DataType", kind, err);
    }
}

const Type *type_from_message(Request *request, const PB(DataType) * message, Error *err)
{
    return read_type(request, message, 0, err);
}

const Type *type_from_text(Arena *arena, const char *text, Error *err)
{
    text += strspn(text, " \t\r\n");
    if (*text == '"') /* JSON has the plain name of a type that is not nested */
        return parse_type(arena, arena_strndup(arena, text + 1, strcspn(text + 1, "\"")), err);
    return (*text == '{' ? delta_schema_from_json : parse_schema)(arena, text, err);
}

PB(DataType) * type_to_message(Request *request, const Type *type)
{
    return protocol_type(request->arena, request->messages, type);
}
