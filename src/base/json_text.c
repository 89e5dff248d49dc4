#include "base/json_text.h"

#include "base/value_text.h"

#include <math.h>

static void append_escape(GString *out, unsigned char byte)
{
    static const char letters[] = { ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                    ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\' };
    if (byte >= 0x80)
        g_string_append(out, "\xef\xbf\xbd");
    else if (letters[byte])
        g_string_append_printf(out, "\\%c", letters[byte]);
    else
        g_string_append_printf(out, "\\u%04X", byte);
}

/* Whether eight bytes are all ASCII that needs no escape. */
static bool is_plain_word(const char *text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, text, sizeof word);
    uint64_t quotes = word ^ ones * '"', backslashes = word ^ ones * '\\';
    return !((word | (word - ones * ' ') | (quotes - ones) | (backslashes - ones)) & ones * 0x80);
}

void json_append_string(GString *out, const char *text, size_t length)
{
    const char *end = text + length, *pending = text;
    g_string_append_c(out, '"');
    for (const char *at = text; at < end;) {
        unsigned char byte = *at;
        if (end - at >= 8 && is_plain_word(at)) {
            at += 8;
        } else if (byte >= ' ' && byte < 0x80 && byte != '"' && byte != '\\') {
            at++;
        } else if (byte >= 0x80 && g_utf8_get_char_validated(at, end - at) <= 0x10ffff) {
            at = g_utf8_next_char(at);
        } else {
            g_string_append_len(out, pending, at - pending);
            append_escape(out, byte);
            pending = ++at;
        }
    }
    g_string_append_len(out, pending, end - pending);
    g_string_append_c(out, '"');
}

/* Makes a JSON string of what was appended from `start` on. */
static void quote_from(GString *out, size_t start)
{
    size_t length = out->len - start;
    g_autofree char *text = g_memdup2(out->str + start, length + 1);
    json_append_string(g_string_truncate(out, start), text, length);
}

static const DatetimePattern *pattern_for(const Column *column, const JsonStyle *style)
{
    TypeKind kind = column->type->kind;
    return kind == T_DATE        ? style->date
           : kind == T_TIMESTAMP ? style->timestamp
                                 : style->timestamp_ntz;
}

static void append_bare_time(GString *out, const Column *column, int64_t row,
                             const JsonStyle *style)
{
    TypeKind kind = column->type->kind;
    int64_t value = column_integer(column, row);
    GTimeZone *zone = kind == T_TIMESTAMP ? style->zone : NULL;
    const DatetimePattern *pattern = pattern_for(column, style);
    if (pattern)
        return pattern_format(out, pattern,
                              kind == T_DATE ? (uint64_t)value * MICROS_PER_DAY : value, zone);
    char text[DATETIME_TEXT_MAX];
    int digits = style->microseconds && value % MICROS_PER_MILLI ? 6 : 3;
    g_string_append_len(out, text,
                        kind == T_DATE
                            ? date_format(text, value)
                            : timestamp_format_iso(text, value, zone, digits, kind == T_TIMESTAMP));
}

/* Only a pattern can give a character that needs an escape. */
static void append_time(GString *out, const Column *column, int64_t row, const JsonStyle *style)
{
    size_t start = out->len;
    if (pattern_for(column, style)) {
        append_bare_time(out, column, row, style);
        return quote_from(out, start);
    }
    append_bare_time(g_string_append_c(out, '"'), column, row, style);
    g_string_append_c(out, '"');
}

void json_append_bare(GString *out, const Column *column, int64_t row, const JsonStyle *style)
{
    if (type_is_datetime(column->type))
        append_bare_time(out, column, row, style);
    else if (column->type->kind == T_DECIMAL)
        decimal_append_as_java(out, decimal_at(column, row));
    else
        value_format(out, column, row, style->zone);
}

bool json_style_read(Arena *arena, Options options, JsonStyle *style, Options *rest, Error *err)
{
    EACH (option, options) {
        const char *key = option->key, *value = option->value;
        const DatetimePattern **pattern = name_equal(key, "dateFormat")        ? &style->date
                                          : name_equal(key, "timestampFormat") ? &style->timestamp
                                          : name_equal(key, "timestampNTZFormat")
                                              ? &style->timestamp_ntz
                                              : NULL;
        if (pattern) {
            if (!(*pattern = pattern_compile(arena, value, PATTERN_FORMAT, err)))
                return false;
        } else if (name_equal(key, "timeZone")) {
            if (!(style->zone = zone_require(value, strlen(value), NOWHERE, err)))
                return false;
        } else if (name_equal(key, "ignoreNullFields")) {
            style->keep_nulls = !name_equal(value, "true");
        } else {
            PUSH(arena, *rest, *option);
        }
    }
    return true;
}

static void append_nested_key(GString *out, const Column *keys, int64_t row, const JsonStyle *style)
{
    Slice slice =
        keys->type->element ? VALUES(Slice, keys)[row] : (Slice){ 0, keys->type->fields.len };
    g_string_append_c(out, '[');
    for (uint64_t i = 0; i < slice.length; i++) {
        g_string_append(out, i ? "," : "");
        if (keys->type->element)
            value_format(out, keys->children, slice.offset + i, style->zone);
        else
            value_format(out, &keys->children[i], row, style->zone);
    }
    g_string_append_c(out, ']');
}

/* Spark writes a key's stored form, which for a date or a time is a number. */
static void append_key(GString *out, const Column *keys, int64_t row, const JsonStyle *style)
{
    size_t start = out->len;
    if (keys->type->kind >= T_DATE && keys->type->kind <= T_DAY_TIME)
        g_string_append_printf(out, "%" G_GINT64_FORMAT, (int64_t)column_integer(keys, row));
    else if (!type_is_nested(keys->type))
        value_format(out, keys, row, style->zone);
    else
        append_nested_key(out, keys, row, style);
    quote_from(out, start);
}

static void append_items(GString *out, const Column *column, int64_t row, const JsonStyle *style)
{
    bool map = column->type->kind == T_MAP;
    const Column *items = column->children;
    Slice slice = VALUES(Slice, column)[row];
    g_string_append_c(out, map ? '{' : '[');
    for (uint64_t i = slice.offset; i < slice.offset + slice.length; i++) {
        if (i > slice.offset)
            g_string_append_c(out, ',');
        if (map) {
            append_key(out, &items->children[0], i, style);
            g_string_append_c(out, ':');
        }
        json_append_value(out, map ? &items->children[1] : items, i, style);
    }
    g_string_append_c(out, map ? '}' : ']');
}

void json_append_row(GString *out, const Type *schema, const Column *columns, int64_t row,
                     const JsonStyle *style)
{
    g_string_append_c(out, '{');
    size_t start = out->len;
    for (int i = 0; i < schema->fields.len; i++) {
        if (!style->keep_nulls && column_is_null(&columns[i], row))
            continue;
        if (out->len > start)
            g_string_append_c(out, ',');
        const char *name = schema->fields.items[i].name;
        json_append_string(out, name, strlen(name));
        g_string_append_c(out, ':');
        json_append_value(out, &columns[i], row, style);
    }
    g_string_append_c(out, '}');
}

void json_append_value(GString *out, const Column *column, int64_t row, const JsonStyle *style)
{
    TypeKind kind = column_is_null(column, row) ? T_VOID : column->type->kind;
    if (kind == T_VOID) {
        g_string_append(out, "null");
    } else if (kind == T_STRING) {
        const Text *text = &VALUES(Text, column)[row];
        json_append_string(out, text_data(text), text->length);
    } else if (kind == T_BINARY) {
        const Text *text = &VALUES(Text, column)[row];
        g_autofree char *encoded = g_base64_encode((const guchar *)text_data(text), text->length);
        json_append_string(out, encoded, strlen(encoded));
    } else if (kind == T_VARIANT) {
        value_format(out, column, row, style->zone);
    } else if (kind == T_DECIMAL) {
        decimal_append_as_java(out, decimal_at(column, row));
    } else if (kind >= T_DATE && kind <= T_TIMESTAMP) {
        append_time(out, column, row, style);
    } else if (kind == T_STRUCT) {
        json_append_row(out, column->type, column->children, row, style);
    } else if (column->type->element) {
        append_items(out, column, row, style);
    } else {
        size_t start = out->len;
        value_format(out, column, row, style->zone);
        if (kind >= T_CALENDAR || (kind >= T_FLOAT && !isfinite(column_real(column, row))))
            quote_from(out, start);
    }
}

const char *json_names_text(Arena *arena, Names names)
{
    GString *text = g_string_append_c(arena_string(arena), '[');
    EACH (name, names) {
        g_string_append(text, name == names.items ? "" : ",");
        json_append_string(text, *name, strlen(*name));
    }
    return g_string_append_c(text, ']')->str;
}
