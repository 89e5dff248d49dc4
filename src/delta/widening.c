#include "delta/widening.h"

bool delta_type_widens(const Type *from, const Type *to)
{
    if (to->kind == T_DECIMAL && type_is_integral(from))
        return to->precision - to->scale >= (from->kind == T_LONG ? 20 : 10);
    if (to->kind == T_DECIMAL && from->kind == T_DECIMAL)
        return to->precision > from->precision && to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    if (to->kind == T_DOUBLE)
        return from->kind == T_FLOAT || (type_is_integral(from) && from->kind != T_LONG);
    if (to->kind == T_TIMESTAMP_NTZ)
        return from->kind == T_DATE;
    return type_is_integral(from) && type_is_integral(to) && from->kind < to->kind;
}

const Type *delta_widen_schema(Arena *arena, const Type *schema, const Type *wanted)
{
    if (schema->kind != wanted->kind || !type_is_nested(schema))
        return delta_type_widens(schema, wanted) ? wanted : schema;
    Type *wider = arena_copy(arena, schema, sizeof *schema);
    if (schema->element)
        wider->element = delta_widen_schema(arena, schema->element, wanted->element);
    wider->fields = VEC_COPY(arena, schema->fields);
    EACH (field, wider->fields) {
        int at = type_find_field_near(wanted, field->name, field - wider->fields.items);
        if (at >= 0)
            field->type = delta_widen_schema(arena, field->type, wanted->fields.items[at].type);
    }
    return wider;
}
