/* connect/translate/literal.c: the protocol's constants. A nested one becomes a call that builds
 * it. */
#include "connect/translate/translation.h"

#include "base/decimal.h"
#include "connect/types.h"

#include <stdlib.h>

static Expr *translate_decimal(Request *request, const PB(Expression_Literal_Decimal) * decimal,
                               Error *err)
{
    const char *text = request_text(request, PB(Expression_Literal_Decimal_value)(decimal));
    const char *point = strchr(text, '.'), *exponent = strpbrk(text, "eE");
    double places = point ? strspn(point + 1, "0123456789") : 0;
    places -= exponent ? strtod(exponent + 1, NULL) : 0;
    places = MAX(MAX(places, PB(Expression_Literal_Decimal_scale)(decimal)), 0);
    Type type = { T_DECIMAL, DECIMAL_MAX_PRECISION, (int)MIN(places, DECIMAL_MAX_PRECISION) };
    Int128 value;
    if (places > type.scale || decimal_parse(text, strlen(text), &type, &value) != PARSE_OK)
        return fail(err, "DECIMAL_PRECISION_EXCEEDS_MAX_PRECISION", NOWHERE,
                    "%s is not a number of at most %d digits", text, DECIMAL_MAX_PRECISION);
    int precision =
        MAX(MAX(decimal_digit_count(value), type.scale),
            MIN(PB(Expression_Literal_Decimal_precision)(decimal), DECIMAL_MAX_PRECISION));
    return expr_integer(request->arena, type_decimal(request->arena, precision, type.scale), value);
}

static Expr *text_literal(Request *request, TypeKind kind, upb_StringView text)
{
    return NEW(request->arena, Expr, EXPR_LITERAL, .type = type_of(kind),
               .value = { .text = request_text(request, text), .length = text.size });
}

/* Casts the value to the type that came with it, if one did. */
static Expr *with_type(Request *request, Expr *value, const PB(DataType) * message, bool is_element,
                       Error *err)
{
    Arena *arena = request->arena;
    if (!message)
        return value;
    const Type *type = type_from_message(request, message, err);
    if (!type)
        return NULL;
    type = type_nullable(arena, is_element ? type_array(arena, type) : type);
    return value ? expr_cast(arena, value, type, CAST_ANSI) : expr_null(arena, type);
}

#define LITERALS(field, message, exprs)                                                            \
    REPEATED(translate_literals, request, PB(Expression_Literal_##field), message, exprs, err)

static Expr *translate_array(Request *request, const PB(Expression_Literal) * literal, Error *err)
{
    const PB(Expression_Literal_Array) *array = PB(Expression_Literal_array)(literal);
    const PB(DataType) *whole = PB(Expression_Literal_data_type)(literal);
    Expr *call = expr_call(request->arena, "array", (Exprs){ 0 });
    return LITERALS(Array_elements, array, &call->args)
               ? with_type(request, call, whole ?: PB(Expression_Literal_Array_element_type)(array),
                           !whole, err)
               : NULL;
}

static Expr *translate_map(Request *request, const PB(Expression_Literal) * literal, Error *err)
{
    Arena *arena = request->arena;
    const PB(Expression_Literal_Map) *map = PB(Expression_Literal_map)(literal);
    Exprs keys = { 0 }, values = { 0 };
    if (!LITERALS(Map_keys, map, &keys) || !LITERALS(Map_values, map, &values))
        return NULL;
    Expr *call = CALL(arena, "map_from_arrays", expr_call(arena, "array", keys),
                      expr_call(arena, "array", values));
    return with_type(request, call, PB(Expression_Literal_data_type)(literal), false, err);
}

static Expr *translate_struct(Request *request, const PB(Expression_Literal) * literal, Error *err)
{
    const PB(Expression_Literal_Struct) *fields = PB(Expression_Literal_struct)(literal);
    const PB(DataType) *type = PB(Expression_Literal_data_type)(literal)
                                   ?: PB(Expression_Literal_Struct_struct_type)(fields);
    Expr *call = expr_call(request->arena, "struct", (Exprs){ 0 });
    return LITERALS(Struct_elements, fields, &call->args)
               ? with_type(request, call, type, false, err)
               : NULL;
}

#define KIND(field) PB(Expression_Literal_literal_type_##field)
#define VALUE(field) PB(Expression_Literal_##field)(literal)
#define INTEGER(field, kind)                                                                       \
    case KIND(field):                                                                              \
        return expr_integer(request->arena, type_of(kind), VALUE(field))

Expr *translate_literal(Request *request, const PB(Expression_Literal) * literal, Error *err)
{
    int kind = literal ? PB(Expression_Literal_literal_type_case)(literal) : 0;
    switch (kind) {
        INTEGER(boolean, T_BOOLEAN);
        INTEGER(byte, T_BYTE);
        INTEGER(short, T_SHORT);
        INTEGER(integer, T_INT);
        INTEGER(long, T_LONG);
        INTEGER(date, T_DATE);
        INTEGER(timestamp, T_TIMESTAMP);
        INTEGER(timestamp_ntz, T_TIMESTAMP_NTZ);
        INTEGER(year_month_interval, T_YEAR_MONTH);
        INTEGER(day_time_interval, T_DAY_TIME);
    case KIND(float):
        return expr_real(request->arena, type_of(T_FLOAT), VALUE(float));
    case KIND(double):
        return expr_real(request->arena, type_of(T_DOUBLE), VALUE(double));
    case KIND(decimal):
        return translate_decimal(request, VALUE(decimal), err);
    case KIND(string):
        return text_literal(request, T_STRING, VALUE(string));
    case KIND(binary):
        return text_literal(request, T_BINARY, VALUE(binary));
    case KIND(null):
        return with_type(request, NULL, VALUE(null), false, err);
    case KIND(array):
        return translate_array(request, literal, err);
    case KIND(map):
        return translate_map(request, literal, err);
    case KIND(struct):
        return translate_struct(request, literal, err);
    default:
        return request_refuse("Expression.Literal", kind, err);
    }
}

bool translate_literals(Request *request, const PB(Expression_Literal) *const *messages,
                        size_t count, Exprs *exprs, Error *err)
{
    for (size_t i = 0; i < count; i++) {
        PUSH(request->arena, *exprs, translate_literal(request, messages[i], err));
        if (!LAST(*exprs))
            return false;
    }
    return true;
}
