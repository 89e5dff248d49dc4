#include "base/value_text.h"

#include "base/datetime.h"
#include "base/interval.h"
#include "base/variant.h"

typedef void ValueFormat(GString *out, const Column *column, int64_t row, GTimeZone *zone);

static void format_nested(ValueFormat *format, GString *out, const Column *column, int64_t row,
                          GTimeZone *zone)
{
    TypeKind kind = column->type->kind;
    Slice slice =
        kind == T_STRUCT ? (Slice){ 0, column->type->fields.len } : VALUES(Slice, column)[row];
    g_string_append_c(out, kind == T_ARRAY ? '[' : '{');
    for (uint64_t i = 0; i < slice.length; i++) {
        if (i)
            g_string_append(out, ", ");
        if (kind == T_STRUCT) {
            format(out, &column->children[i], row, zone);
        } else if (kind == T_ARRAY) {
            format(out, column->children, slice.offset + i, zone);
        } else {
            format(out, &column->children->children[0], slice.offset + i, zone);
            g_string_append(out, " -> ");
            format(out, &column->children->children[1], slice.offset + i, zone);
        }
    }
    g_string_append_c(out, kind == T_ARRAY ? ']' : '}');
}

/* A number, a date or a timestamp. */
static int format_short(char *text, const Column *column, int64_t row, GTimeZone *zone)
{
    switch (column->type->kind) {
    case T_DECIMAL:
        return decimal_format(text, decimal_at(column, row));
    case T_FLOAT:
        return number_format_float(text, VALUES(float, column)[row]);
    case T_DOUBLE:
        return number_format_double(text, VALUES(double, column)[row]);
    case T_DATE:
        return date_format(text, VALUES(int32_t, column)[row]);
    case T_TIMESTAMP_NTZ:
        return timestamp_format(text, VALUES(int64_t, column)[row], NULL);
    case T_TIMESTAMP:
        return timestamp_format(text, VALUES(int64_t, column)[row], zone);
    default:
        return number_format_long(text, column_integer(column, row));
    }
}

void value_format(GString *out, const Column *column, int64_t row, GTimeZone *zone)
{
    const Type *type = column->type;
    if (column_is_null(column, row)) {
        g_string_append(out, "null");
    } else if (type->kind == T_VARIANT) {
        Variant variant = variant_open(column_bytes(column, row));
        variant_append_json(out, &variant, zone);
    } else if (type->kind == T_CALENDAR) {
        calendar_interval_format(out, calendar_interval_at(column, row));
    } else if (type_is_text(type)) {
        const Text *text = &VALUES(Text, column)[row];
        g_string_append_len(out, text_data(text), text->length);
    } else if (type_is_nested(type)) {
        format_nested(value_format, out, column, row, zone);
    } else if (type->kind == T_BOOLEAN) {
        g_string_append(out, VALUES(bool, column)[row] ? "true" : "false");
    } else if (type_is_interval(type)) {
        interval_format(out, type, column_integer(column, row));
    } else {
        char text[NUMBER_TEXT_MAX + DATETIME_TEXT_MAX];
        int length = format_short(text, column, row, zone);
        g_string_append_len(out, text, length);
    }
}

void value_format_without_ansi(GString *out, const Column *column, int64_t row, GTimeZone *zone)
{
    bool has_value = !column_is_null(column, row);
    if (has_value && type_is_nested(column->type))
        format_nested(value_format_without_ansi, out, column, row, zone);
    else if (has_value && column->type->kind == T_DECIMAL)
        decimal_append_as_java(out, decimal_at(column, row));
    else
        value_format(out, column, row, zone);
}

void value_show(GString *out, const Column *column, int64_t row, GTimeZone *zone)
{
    if (column_is_null(column, row)) {
        g_string_append(out, "NULL");
    } else if (column->type->kind == T_BINARY) {
        const Text *text = &VALUES(Text, column)[row];
        g_string_append_c(out, '[');
        for (uint32_t i = 0; i < text->length; i++)
            g_string_append_printf(out, i ? " %02X" : "%02X", (uint8_t)text_data(text)[i]);
        g_string_append_c(out, ']');
    } else if (type_is_nested(column->type)) {
        format_nested(value_show, out, column, row, zone);
    } else {
        value_format(out, column, row, zone);
    }
}

bool value_parse_boolean(const char *text, size_t length, bool *value)
{
    static const char *const words[] = {
        "false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"
    };
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (strlen(words[i]) == length && g_ascii_strncasecmp(text, words[i], length) == 0) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

static bool parse_real(const char *text, size_t length, bool single, double *value)
{
    /* Java takes the suffix of a literal too. */
    size_t bare = length - (length && text[length - 1] && strchr("dDfF", text[length - 1]));
    float narrow;
    if (single && number_parse_float(text, bare, &narrow)) {
        *value = narrow;
        return true;
    }
    return number_parse_double(text, bare, value) || number_parse_special(text, length, value);
}

/* For the types that are kept as an integer of up to 64 bits, but for decimals. */
static bool parse_integer(const Type *type, const char *text, size_t length, GTimeZone *zone,
                          int64_t *value)
{
    switch (type->kind) {
    case T_BOOLEAN: {
        bool truth = false, valid = value_parse_boolean(text, length, &truth);
        *value = truth;
        return valid;
    }
    case T_DATE: {
        int32_t days = 0;
        bool valid = date_parse(text, length, &days);
        *value = days;
        return valid;
    }
    case T_TIMESTAMP_NTZ:
        return timestamp_ntz_parse(text, length, true, value);
    case T_TIMESTAMP:
        return timestamp_parse(text, length, zone, value);
    case T_YEAR_MONTH:
    case T_DAY_TIME: {
        g_auto(Error) ignored = { 0 };
        return interval_parse(text, length, type, value, &ignored);
    }
    default:
        return type_is_integral(type) && number_parse_long(text, length, value);
    }
}

ParseResult value_parse(Column *column, const char *text, size_t length, GTimeZone *zone)
{
    const Type *type = column->type;
    if (type->kind == T_CALENDAR)
        return calendar_interval_parse(column, text, length) ? PARSE_OK : PARSE_INVALID;
    if (type->kind == T_VARIANT) { /* JSON, as in a file; a cast from STRING does not come here */
        g_autoptr(Arena) arena = arena_new();
        return variant_from_json(variant_builder_new(arena), (Bytes){ text, length }, column)
                   ? PARSE_OK
                   : PARSE_INVALID;
    }
    if (type_is_text(type)) {
        column_append_text(column, text, length);
        return PARSE_OK;
    }
    value_trim(&text, &length);
    if (type_is_real(type)) {
        double real;
        if (!parse_real(text, length, type->kind == T_FLOAT, &real))
            return PARSE_INVALID;
        column_append_real(column, real);
    } else if (type->kind == T_DECIMAL) {
        Int128 unscaled;
        ParseResult result = decimal_parse(text, length, type, &unscaled);
        if (result != PARSE_OK)
            return result;
        column_append_integer(column, unscaled);
    } else {
        int64_t integer;
        if (!parse_integer(type, text, length, zone, &integer))
            return PARSE_INVALID;
        if (!number_fits(integer, type))
            return PARSE_OVERFLOW;
        column_append_integer(column, integer);
    }
    return PARSE_OK;
}

void batch_append_texts(Batch *batch, const char *const *values)
{
    for (int i = 0; i < batch->width; i++) {
        Column *column = &batch->columns[i];
        if (!values[i] || value_parse(column, values[i], strlen(values[i]), NULL) != PARSE_OK)
            column_append_null(column);
    }
    batch->rows++;
}
