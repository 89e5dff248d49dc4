/* spark/text.c: quoting, and a literal for each type. */
#include "spark/text.h"

#include "base/calendar.h"
#include "base/interval.h"
#include "base/value_text.h"
#include "base/variant.h"
#include "delta/schema.h"

const char *spark_quote(Arena *arena, const char *text, size_t length)
{
    GString *sql = g_string_append_c(arena_string(arena), '\'');
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = text[i];
        if (byte == '\'' || byte == '\\')
            g_string_append_c(sql, '\\');
        if (byte < ' ' || byte == '$') /* ${name} may be a variable */
            g_string_append_printf(sql, "\\u%04x", byte);
        else
            g_string_append_c(sql, byte);
    }
    return g_string_append_c(sql, '\'')->str;
}

const char *spark_string(Arena *arena, const char *text)
{
    return spark_quote(arena, text, strlen(text));
}

const char *spark_identifier(Arena *arena, const char *name)
{
    GString *inside = g_string_append(arena_string(arena), name);
    g_string_replace(inside, "`", "``", 0);
    return arena_printf(arena, "`%s`", inside->str);
}

const char *spark_field_name(Arena *arena, const Type *type, int field)
{
    const char *name = type->fields.items[field].name;
    bool is_usable = *name;
    for (int i = 0; is_usable && i < field; i++)
        is_usable = !name_equal(type->fields.items[i].name, name);
    return is_usable ? name : arena_printf(arena, "%s#%d", name, field);
}

const char *spark_type_sql(Arena *arena, const Type *type)
{
    if (type->kind == T_ARRAY)
        return arena_printf(arena, "ARRAY<%s >", spark_type_sql(arena, type->element));
    if (type->kind == T_MAP)
        return arena_printf(arena, "MAP<%s, %s >", spark_type_sql(arena, type_map_key(type)),
                            spark_type_sql(arena, type_map_value(type)));
    if (type->kind != T_STRUCT)
        return type_sql(arena, type);
    Names fields = { 0 };
    for (int i = 0; i < type->fields.len; i++)
        PUSH(arena, fields,
             arena_printf(arena, "%s: %s",
                          spark_identifier(arena, spark_field_name(arena, type, i)),
                          spark_type_sql(arena, type->fields.items[i].type)));
    return arena_printf(arena, "STRUCT<%s >", names_join(arena, fields, ", "));
}

const Type *spark_stored_type(Arena *arena, const Type *type, bool with_ids)
{
    if (type->kind == T_ARRAY)
        return type_array(arena, spark_stored_type(arena, type->element, with_ids));
    if (type->kind == T_MAP)
        return type_map(arena, spark_stored_type(arena, type_map_key(type), with_ids),
                        spark_stored_type(arena, type_map_value(type), with_ids));
    if (type->kind != T_STRUCT)
        return type;
    Fields fields = { 0 };
    for (int i = 0; i < type->fields.len; i++) {
        const Field *field = &type->fields.items[i];
        int id = with_ids ? delta_field_id(field) : 0;
        PUSH(arena, fields,
             (Field){
                 spark_field_name(arena, type, i), spark_stored_type(arena, field->type, with_ids),
                 .metadata = id ? arena_printf(arena, "{\"parquet.field.id\":%d}", id) : NULL });
    }
    return type_struct(arena, fields);
}

const char *spark_cast(Arena *arena, const char *value, const Type *type)
{
    return arena_printf(arena, "CAST(%s AS %s)", value, spark_type_sql(arena, type));
}

static const char *digits(Arena *arena, Int128 unscaled, int scale)
{
    char text[NUMBER_TEXT_MAX];
    return arena_strndup(arena, text, decimal_format(text, (Decimal){ unscaled, scale }));
}

static const char *seconds(Arena *arena, Int128 micros)
{
    return arena_printf(arena, "CAST('%s' AS DECIMAL(19,6))", digits(arena, micros, 6));
}

static const char *variant_literal(Arena *arena, const Value *value)
{
    Variant variant = variant_open((Bytes){ value->text, value->length });
    if (variant.type.kind == T_VOID)
        return "parse_json('null')";
    if (type_is_nested(&variant.type) || variant.type.kind == T_VARIANT)
        return NULL;
    Text text;
    Column scalar = variant_scalar(&variant, &text);
    return spark_cast(arena,
                      spark_literal(arena, scalar.type, &expr_value(arena, &scalar, 0)->value),
                      type_of(T_VARIANT));
}

static const char *binary_literal(Arena *arena, const Value *value)
{
    GString *sql = g_string_append(arena_string(arena), "X'");
    for (size_t i = 0; i < value->length; i++)
        g_string_append_printf(sql, "%02X", (unsigned char)value->text[i]);
    return g_string_append_c(sql, '\'')->str;
}

static const char *calendar_literal(Arena *arena, const Value *value)
{
    CalendarInterval interval = { 0 };
    memcpy(&interval, value->text, MIN(value->length, sizeof interval));
    return arena_printf(arena, "make_interval(0, %d, 0, %d, 0, 0, %s)", interval.months,
                        interval.days, seconds(arena, interval.micros));
}

/* By the text that a cast gives for the value, and reads back. */
static const char *cast_literal(Arena *arena, const Type *type, const Value *value)
{
    Column *column = NEW_ARRAY(arena, Column, 1);
    column_init(arena, column, type);
    value_append(column, value);
    GString *text = arena_string(arena);
    value_format(text, column, 0, NULL);
    return spark_cast(arena, spark_string(arena, text->str), type);
}

const char *spark_literal(Arena *arena, const Type *type, const Value *value)
{
    static const char *const suffixes[] = {
        [T_BYTE] = "Y", [T_SHORT] = "S", [T_INT] = "", [T_LONG] = "L"
    };
    if (value->is_null)
        return type->kind == T_VOID ? "NULL" : spark_cast(arena, "NULL", type);
    const char *number = digits(arena, value->integer, 0);
    switch (type->kind) {
    case T_BOOLEAN:
        return value->integer ? "true" : "false";
    case T_BYTE ... T_LONG:
        return arena_printf(arena, value->integer < 0 ? "(%s%s)" : "%s%s", number,
                            suffixes[type->kind]);
    case T_STRING:
        return spark_quote(arena, value->text, value->length);
    case T_BINARY:
        return binary_literal(arena, value);
    case T_VARIANT:
        return variant_literal(arena, value);
    case T_CALENDAR:
        return calendar_literal(arena, value);
    case T_TIMESTAMP:
        return arena_printf(arena, "timestamp_micros(%sL)", number);
    case T_YEAR_MONTH:
        return spark_cast(arena, arena_printf(arena, "CAST(%s AS INTERVAL MONTH)", number), type);
    case T_DAY_TIME:
        return spark_cast(
            arena,
            arena_printf(arena, "CAST(%s AS INTERVAL SECOND)", seconds(arena, value->integer)),
            type);
    default:
        return cast_literal(arena, type, value);
    }
}

const char *spark_path(Arena *arena, const char *path)
{
    if (g_str_has_prefix(path, "s3://"))
        return arena_printf(arena, "s3a://%s", path + strlen("s3://"));
    g_autofree char *whole = g_canonicalize_filename(path, NULL);
    return arena_printf(arena, "file:%s", whole);
}

/* As java.net.URI escapes a path. */
const char *spark_file_uri(Arena *arena, const char *path)
{
    GString *uri = arena_string(arena);
    for (const char *at = spark_path(arena, path); *at;) {
        gunichar letter = g_utf8_get_char_validated(at, -1);
        bool is_valid = g_unichar_validate(letter);
        bool is_kept = letter < 0x80
                           ? g_ascii_isalnum(*at) || strchr("_-!.~'()*,;:$&+=/@", *at)
                           : is_valid && !g_unichar_iscntrl(letter) && !g_unichar_isspace(letter);
        for (const char *end = is_valid ? g_utf8_next_char(at) : at + 1; at < end; at++)
            g_string_append_printf(uri, is_kept ? "%c" : "%%%02X", (unsigned char)*at);
    }
    return uri->str;
}
