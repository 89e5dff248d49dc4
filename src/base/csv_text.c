#include "base/csv_text.h"

#include "base/value_text.h"

static bool read_character(Options options, const char *key, char *character, Error *err)
{
    const char *value = options_get(options, key);
    if (value)
        *character = *value;
    return !value || strlen(value) <= 1 ||
           fail(err, "INVALID_OPTION_VALUE", NOWHERE,
                "the option `%s` is '%s', but must be one ASCII character", key, value);
}

const char *csv_separator(Arena *arena, const char *option)
{
    /* Spark undoes escapes such as \t here, on top of those of the SQL literal. */
    const char *separator =
        g_str_has_suffix(option, "\\") ? option : OWN(arena, g_strcompress(option), g_free);
    bool valid = *separator && !strpbrk(separator, "\r\n") && g_utf8_validate(separator, -1, NULL);
    return valid ? separator : NULL;
}

CsvStyle *csv_style_new(Arena *arena, Options options, GTimeZone *zone, Options *rest, Error *err)
{
    const char *separator = options_get(options, "sep") ?: options_get(options, "delimiter");
    CsvStyle *style =
        NEW(arena, CsvStyle, { zone }, csv_separator(arena, separator ?: ","),
            options_get(options, "nullValue") ?: "", options_get(options, "emptyValue") ?: "\"\"",
            '"', '\\', .comment = '#', .quote_all = options_flag(options, "quoteAll", false),
            .quote_quotes = options_flag(options, "escapeQuotes", true),
            .trim_left = options_flag(options, "ignoreLeadingWhiteSpace", true),
            .trim_right = options_flag(options, "ignoreTrailingWhiteSpace", true));
    if (!style->separator)
        return fail(err, "INVALID_OPTION_VALUE", NOWHERE,
                    "the separator must be one or more characters other than line breaks");
    if (!read_character(options, "quote", &style->quote, err) ||
        !read_character(options, "escape", &style->escape, err) ||
        !read_character(options, "comment", &style->comment, err))
        return NULL;
    style->escape_escape = style->escape;
    if (!read_character(options, "charToEscapeQuoteEscaping", &style->escape_escape, err))
        return NULL;
    style->needs_quotes['\n'] = style->needs_quotes['\r'] = true;
    style->needs_quotes[(unsigned char)style->quote] = style->quote_quotes;
    Names known = VEC_OF(arena, Names, "sep", "delimiter", "nullValue", "emptyValue", "quote",
                         "escape", "comment", "charToEscapeQuoteEscaping", "quoteAll",
                         "escapeQuotes", "ignoreLeadingWhiteSpace", "ignoreTrailingWhiteSpace");
    Options others = { 0 };
    EACH (option, options)
        if (names_find(known, option->key) < 0)
            PUSH(arena, others, *option);
    return json_style_read(arena, others, &style->times, rest, err) ? style : NULL;
}

static bool needs_quotes(const char *text, size_t length, bool is_first, const CsvStyle *style)
{
    if (style->quote_all ||
        (length && (*text == style->quote || (is_first && *text == style->comment))))
        return true;
    const char *separator = style->separator;
    for (size_t i = 0; i < length; i++)
        if (style->needs_quotes[(unsigned char)text[i]] ||
            (text[i] == *separator && length - i >= strlen(separator) &&
             memcmp(text + i, separator, strlen(separator)) == 0))
            return true;
    return false;
}

static void append_quoted(GString *out, const char *text, size_t length, const CsvStyle *style)
{
    g_string_append_c(out, style->quote);
    for (size_t i = 0; i < length; i++) {
        if (text[i] == style->quote)
            g_string_append_c(out, style->escape);
        else if (text[i] == style->escape && style->escape_escape)
            g_string_append_c(out, style->escape_escape);
        g_string_append_c(out, text[i]);
    }
    g_string_append_c(out, style->quote);
}

/* Whether it needs quotes is judged before its end is trimmed. */
static void append_text(GString *out, const char *text, size_t length, bool is_first,
                        const CsvStyle *style)
{
    for (; style->trim_left && length && (unsigned char)*text <= ' '; length--)
        text++;
    if (!length && g_str_equal(style->empty_value, "\"\"")) {
        g_string_append(out, style->empty_value);
        return;
    }
    if (!length)
        length = strlen(text = style->empty_value);
    bool quoted = needs_quotes(text, length, is_first, style);
    while (style->trim_right && length && (unsigned char)text[length - 1] <= ' ')
        length--;
    if (quoted)
        append_quoted(out, text, length, style);
    else
        g_string_append_len(out, text, length);
}

static void append_value(GString *out, const Column *column, int64_t row, bool is_first,
                         const CsvStyle *style)
{
    size_t start = out->len;
    if (column_is_null(column, row)) {
        g_string_append(out, style->null_value);
    } else if (column->type->kind == T_STRING) {
        const Text *text = &VALUES(Text, column)[row];
        return append_text(out, text_data(text), text->length, is_first, style);
    } else if (column->type->kind == T_BINARY || type_is_nested(column->type)) {
        value_show(out, column, row, style->times.zone);
    } else {
        json_append_bare(out, column, row, &style->times);
    }
    size_t length = out->len - start;
    if (!needs_quotes(out->str + start, length, is_first, style))
        return;
    g_autofree char *text = g_strndup(out->str + start, length);
    append_quoted(g_string_truncate(out, start), text, length, style);
}

void csv_append_row(GString *out, const Column *columns, int width, int64_t row,
                    const CsvStyle *style)
{
    for (int i = 0; i < width; i++) {
        for (const char *at = style->separator; i && *at; at++)
            g_string_append_c(out, *at);
        append_value(out, &columns[i], row, i == 0, style);
    }
}
