/* The general paths through JSON text; decoder.c has short cuts for the common values. */
#include "source/json/lexer.h"

#include "base/cursor.h"
#include "base/json_text.h"

void json_lexer_init(Arena *arena, JsonLexer *lexer, const JsonOptions *options)
{
    *lexer = (JsonLexer){ options, .unescaped = arena_string(arena), .key = arena_string(arena) };
    marks_init(arena, &lexer->marks);
}

void json_lexer_start(JsonLexer *lexer, const char *text, size_t length, bool multi_line)
{
    lexer->end = text + length;
    lexer->multi_line = multi_line;
    json_mark(&lexer->marks, text, length);
}

static bool ends_record(const JsonLexer *lexer, const char *at)
{
    return at >= lexer->end || (!lexer->multi_line && is_line_end(*at));
}

const char *json_fail(JsonLexer *lexer, const char *at, const char *problem)
{
    lexer->problem = ends_record(lexer, at) ? "the JSON ends too soon" : problem;
    lexer->problem_at = at;
    return NULL;
}

/* NULL unless a whole comment starts here. */
static const char *pass_comment(const JsonLexer *lexer, const char *at)
{
    if (at[1] == '/')
        return find_line_end(at, lexer->end);
    if (at[1] != '*')
        return NULL;
    for (at += 2; !ends_record(lexer, at); at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    return NULL;
}

const char *json_space(const JsonLexer *lexer, const char *at)
{
    for (;;) {
        while (*at == ' ' || *at == '\t' || (is_line_end(*at) && lexer->multi_line))
            at++;
        const char *after = *at == '/' && lexer->options->comments ? pass_comment(lexer, at) : NULL;
        if (!after)
            return at;
        at = after;
    }
}

/* Half a surrogate pair becomes a question mark, as when Java encodes it. */
static const char *unescape_code_point(JsonLexer *lexer, const char *at)
{
    Cursor in = { at + strlen("\\u"), lexer->end };
    int point = cursor_take_utf16(&in);
    if (point < 0)
        return json_fail(lexer, at, "\\u needs four hexadecimal digits");
    g_string_append_unichar(lexer->unescaped, g_unichar_validate(point) ? point : '?');
    return in.at;
}

static const char *unescape(JsonLexer *lexer, const char *at)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char c = at[1];
    if (c == 'u')
        return unescape_code_point(lexer, at);
    const char *letter = c ? strchr(letters, c) : NULL;
    bool allowed = lexer->options->any_escape || (c == '\'' && lexer->options->single_quotes);
    if (!letter && (!allowed || ends_record(lexer, at + 1)))
        return json_fail(lexer, at + 1, "a string has an unknown escape");
    g_string_append_c(lexer->unescaped, letter ? meanings[letter - letters] : c);
    return at + 2;
}

static const char *find_stop(const JsonLexer *lexer, const char *at, char quote)
{
    if (quote == '"')
        return marks_next(&lexer->marks, at);
    while (*at != quote && *at != '\\' && (unsigned char)*at >= ' ')
        at++;
    return at;
}

static const char *read_string(JsonLexer *lexer, const char *at, JsonScalar *scalar)
{
    char quote = *at++;
    const char *stop = find_stop(lexer, at, quote);
    if (*stop == quote) {
        *scalar = (JsonScalar){ JSON_STRING, at, stop - at };
        return stop + 1;
    }
    GString *text = g_string_truncate(lexer->unescaped, 0);
    for (;; stop = find_stop(lexer, at, quote)) {
        g_string_append_len(text, at, stop - at);
        if (*stop == quote)
            break;
        if (*stop == '\\') {
            if (!(at = unescape(lexer, stop)))
                return NULL;
        } else if (lexer->options->control_characters && !ends_record(lexer, stop)) {
            g_string_append_c(text, *stop);
            at = stop + 1;
        } else {
            return json_fail(lexer, stop, "a string has a control character without an escape");
        }
    }
    *scalar = (JsonScalar){ JSON_STRING, text->str, text->len };
    return stop + 1;
}

static const char *read_number(JsonLexer *lexer, const char *at, JsonScalar *scalar)
{
    const char *digits = at + (*at == '-'), *whole = json_pass_digits(digits), *end = whole;
    if (*digits == '0' && whole - digits > 1 && !lexer->options->leading_zeros)
        return json_fail(lexer, at, "a number starts with a zero; see allowNumericLeadingZeros");
    if (*end == '.')
        end = json_pass_digits(end + 1);
    if (number_is_digit(end[-1]) && g_ascii_tolower(*end) == 'e')
        end = json_pass_digits(end + 1 + (end[1] == '-' || end[1] == '+'));
    if (!number_is_digit(end[-1]))
        return json_fail(lexer, end, "a number lacks digits");
    *scalar = (JsonScalar){ end == whole ? JSON_INTEGER : JSON_FRACTION, at, end - at };
    return end;
}

const char *json_scalar(JsonLexer *lexer, const char *at, JsonScalar *scalar)
{
    static const JsonScalar words[] = {
        { JSON_NULL, "null", 4 },
        { JSON_BOOLEAN, "true", 4 },
        { JSON_BOOLEAN, "false", 5 },
        { JSON_NON_NUMERIC, "NaN", 3 },
        { JSON_NON_NUMERIC, "Infinity", 8 },
        { JSON_NON_NUMERIC, "+Infinity", 9 },
        { JSON_NON_NUMERIC, "-Infinity", 9 },
        { JSON_NON_NUMERIC, "+INF", 4 },
        { JSON_NON_NUMERIC, "-INF", 4 },
    };
    if (*at == '"' || (*at == '\'' && lexer->options->single_quotes))
        return read_string(lexer, at, scalar);
    if (number_is_digit(at[*at == '-']))
        return read_number(lexer, at, scalar);
    for (const JsonScalar *word = words; word < words + G_N_ELEMENTS(words); word++)
        if (*at == *word->text && !memcmp(at, word->text, word->length) &&
            (word->kind != JSON_NON_NUMERIC || lexer->options->non_numeric_numbers)) {
            *scalar = *word;
            return at + word->length;
        }
    return json_fail(lexer, at, "a JSON value was expected");
}

static bool is_name_byte(char c)
{
    return g_ascii_isalnum(c) || c & 0x80 || (c && strchr("_$@#*+-", c));
}

const char *json_key(JsonLexer *lexer, const char *at)
{
    JsonScalar key = { JSON_STRING, at };
    if (lexer->options->unquoted_names && is_name_byte(*at)) {
        for (; is_name_byte(*at); at++)
            key.length++;
    } else if (*at != '"' && (*at != '\'' || !lexer->options->single_quotes)) {
        return json_fail(lexer, at, "a key in quotes was expected");
    } else if (!(at = read_string(lexer, at, &key))) {
        return NULL;
    }
    g_string_append_len(g_string_truncate(lexer->key, 0), key.text, key.length);
    at = json_space(lexer, at);
    return *at == ':' ? json_space(lexer, at + 1) : json_fail(lexer, at, "a colon was expected");
}

const char *json_next_item(JsonLexer *lexer, const char *at, char close, bool first, bool *more)
{
    at = json_space(lexer, at + first);
    *more = *at != close;
    if (!*more || first)
        return at + !*more;
    return *at == ',' ? json_space(lexer, at + 1)
                      : json_fail(lexer, at, "a comma or a closing bracket was expected");
}

bool json_may_nest(JsonLexer *lexer, const char *at, int depth)
{
    return depth < JSON_DEPTH_MAX ||
           json_fail(lexer, at,
                     "the JSON is nested more than " G_STRINGIFY(JSON_DEPTH_MAX) " deep");
}

const char *json_skip(JsonLexer *lexer, const char *at, int depth)
{
    JsonScalar scalar;
    if (*at != '{' && *at != '[')
        return json_scalar(lexer, at, &scalar);
    if (!json_may_nest(lexer, at, depth))
        return NULL;
    char close = *at == '{' ? '}' : ']';
    bool more;
    for (bool first = true; (at = json_next_item(lexer, at, close, first, &more)) && more;
         first = false)
        if ((close == '}' && !(at = json_key(lexer, at))) ||
            !(at = json_skip(lexer, at, depth + 1)))
            return NULL;
    return at;
}

static void rewrite_scalar(const JsonScalar *scalar, GString *out)
{
    char buffer[NUMBER_TEXT_MAX];
    double real;
    if (scalar->kind == JSON_STRING || scalar->kind == JSON_NON_NUMERIC)
        json_append_string(out, scalar->text, scalar->length);
    else if (scalar->kind == JSON_FRACTION &&
             number_parse_double(scalar->text, scalar->length, &real))
        g_string_append_len(out, buffer, number_format_double(buffer, real));
    else
        g_string_append_len(out, scalar->text, scalar->length);
}

const char *json_rewrite(JsonLexer *lexer, const char *at, GString *out)
{
    if (*at != '{' && *at != '[') {
        JsonScalar scalar;
        at = json_scalar(lexer, at, &scalar);
        rewrite_scalar(&scalar, out);
        return at;
    }
    char close = *at == '{' ? '}' : ']';
    g_string_append_c(out, *at);
    bool more;
    for (bool first = true; (at = json_next_item(lexer, at, close, first, &more)) && more;
         first = false) {
        if (!first)
            g_string_append_c(out, ',');
        if (close == '}') {
            at = json_key(lexer, at);
            json_append_string(out, lexer->key->str, lexer->key->len);
            g_string_append_c(out, ':');
        }
        at = json_rewrite(lexer, at, out);
    }
    g_string_append_c(out, close);
    return at;
}
