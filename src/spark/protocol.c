/* spark/protocol.c: our types as the messages of Spark Connect. */
#include "spark/protocol.h"

#include "base/json.h"

#include <spark/connect/base.upbdefs.h>
#include <upb/reflection/message.h>

/* The protocol's kinds that have no parameters. */
static const int plain_kinds[T_KIND_COUNT] = {
    [T_VOID] = PB(DataType_kind_null),
    [T_BOOLEAN] = PB(DataType_kind_boolean),
    [T_BYTE] = PB(DataType_kind_byte),
    [T_SHORT] = PB(DataType_kind_short),
    [T_INT] = PB(DataType_kind_integer),
    [T_LONG] = PB(DataType_kind_long),
    [T_FLOAT] = PB(DataType_kind_float),
    [T_DOUBLE] = PB(DataType_kind_double),
    [T_STRING] = PB(DataType_kind_string),
    [T_BINARY] = PB(DataType_kind_binary),
    [T_VARIANT] = PB(DataType_kind_variant),
    [T_CALENDAR] = PB(DataType_kind_calendar_interval),
    [T_DATE] = PB(DataType_kind_date),
    [T_TIMESTAMP_NTZ] = PB(DataType_kind_timestamp_ntz),
    [T_TIMESTAMP] = PB(DataType_kind_timestamp),
};

const upb_MessageDef *protocol_message(const char *message)
{
    static upb_DefPool *pool;
    if (g_once_init_enter_pointer(&pool)) {
        upb_DefPool *made = upb_DefPool_New();
        PB(Plan_getmsgdef)(made);
        g_once_init_leave_pointer(&pool, made);
    }
    g_autofree char *name = g_strconcat("spark.connect.", message, NULL);
    return upb_DefPool_FindMessageByName(pool, name);
}

int protocol_plain_kind(TypeKind kind)
{
    return plain_kinds[kind];
}

const char *protocol_metadata(Arena *arena, const Field *field)
{
    if (!field->comment)
        return field->metadata;
    json_object *metadata = json_tokener_parse(field->metadata ? field->metadata : "{}");
    json_set_string(metadata, "comment", field->comment);
    return json_into_text(arena, metadata);
}

static void write_struct(Arena *arena, upb_Arena *messages, const Type *type,
                         PB(DataType_Struct) * message)
{
    EACH (field, type->fields) {
        PB(DataType_StructField) *member = PB(DataType_Struct_add_fields)(message, messages);
        PB(DataType_StructField_set_name)(member, VIEW(field->name));
        PB(DataType_StructField_set_data_type)(member, protocol_type(arena, messages, field->type));
        PB(DataType_StructField_set_nullable)(member, !field->not_null);
        const char *metadata = protocol_metadata(arena, field);
        if (metadata)
            PB(DataType_StructField_set_metadata)(member, VIEW(metadata));
    }
}

#define WRITE_INTERVAL(Message, message)                                                           \
    do {                                                                                           \
        PB(DataType_##Message) *interval_ = message;                                               \
        int first_ = type_of(type->kind)->from;                                                    \
        PB(DataType_##Message##_set_start_field)(interval_, type->from - first_);                  \
        PB(DataType_##Message##_set_end_field)(interval_, type->to - first_);                      \
    } while (0)

PB(DataType) * protocol_type(Arena *arena, upb_Arena *messages, const Type *type)
{
    PB(DataType) *message = PB(DataType_new)(messages);
    if (type->kind == T_DECIMAL) {
        PB(DataType_Decimal) *decimal = PB(DataType_mutable_decimal)(message, messages);
        PB(DataType_Decimal_set_precision)(decimal, type->precision);
        PB(DataType_Decimal_set_scale)(decimal, type->scale);
    } else if (type->kind == T_YEAR_MONTH) {
        WRITE_INTERVAL(YearMonthInterval,
                       PB(DataType_mutable_year_month_interval)(message, messages));
    } else if (type->kind == T_DAY_TIME) {
        WRITE_INTERVAL(DayTimeInterval, PB(DataType_mutable_day_time_interval)(message, messages));
    } else if (type->kind == T_ARRAY) {
        PB(DataType_Array) *array = PB(DataType_mutable_array)(message, messages);
        PB(DataType_Array_set_element_type)(array, protocol_type(arena, messages, type->element));
        PB(DataType_Array_set_contains_null)(array, !type->no_null_elements);
    } else if (type->kind == T_MAP) {
        PB(DataType_Map) *map = PB(DataType_mutable_map)(message, messages);
        PB(DataType_Map_set_key_type)(map, protocol_type(arena, messages, type_map_key(type)));
        PB(DataType_Map_set_value_type)(map, protocol_type(arena, messages, type_map_value(type)));
        PB(DataType_Map_set_value_contains_null)(map, !type->element->fields.items[1].not_null);
    } else if (type->kind == T_STRUCT) {
        write_struct(arena, messages, type, PB(DataType_mutable_struct)(message, messages));
    } else {
        const upb_FieldDef *kind =
            upb_MessageDef_FindFieldByNumber(protocol_message("DataType"), plain_kinds[type->kind]);
        upb_Message_Mutable((upb_Message *)message, kind, messages);
    }
    return message;
}
