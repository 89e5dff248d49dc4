#include "base/json_tree.h"

#include "base/cursor.h"
#include "base/json_text.h"
#include "base/number.h"

#include <math.h>

enum { MAX_DEPTH = 1000 };

typedef struct Reader {
    Arena *arena;
    Cursor in;
    bool strict;
    VEC(JsonNode) nodes;
} Reader;

static void skip_space(Cursor *in)
{
    while (!cursor_done(in) &&
           (*in->at == ' ' || *in->at == '\n' || *in->at == '\t' || *in->at == '\r'))
        in->at++;
}

static bool take_token(Cursor *in, char token)
{
    skip_space(in);
    return cursor_take(in, token);
}

/* Half a surrogate pair becomes a question mark, as when Java encodes it. */
static bool decode_escape(Cursor *in, char **out)
{
    static const char letters[] = "btnfr\"'\\/", meanings[] = "\b\t\n\f\r\"'\\/";
    const char *letter = strchr(letters, *in->at);
    if (!cursor_take(in, 'u')) {
        *(*out)++ = letter ? meanings[letter - letters] : '\0';
        return letter && *in->at++;
    }
    int code = cursor_take_utf16(in);
    if (code >= 0)
        *out += g_unichar_to_utf8(g_unichar_validate(code) ? code : '?', *out);
    return code >= 0;
}

static bool read_string(Reader *reader)
{
    Cursor *in = &reader->in;
    char quote = cursor_peek(in);
    if (quote != '"' && (quote != '\'' || reader->strict))
        return false;
    const char *start = ++in->at;
    bool escapes = false;
    for (; !cursor_done(in) && *in->at != quote; in->at++) {
        if (*in->at == '\\' && in->at + 1 < in->end) {
            escapes = true;
            in->at++;
        }
        if ((unsigned char)*in->at < ' ' && reader->strict)
            return false;
    }
    Bytes text = bytes_between(start, in->at);
    if (escapes) {
        char *decoded = arena_bytes(reader->arena, text.length), *out = decoded;
        for (Cursor raw = { start, in->at }; !cursor_done(&raw);) {
            if (!cursor_take(&raw, '\\'))
                *out++ = *raw.at++;
            else if (cursor_done(&raw) || !decode_escape(&raw, &out))
                return false;
        }
        text = bytes_between(decoded, out);
    }
    PUSH(reader->arena, reader->nodes, (JsonNode){ JSON_STRING, 1, text });
    return cursor_take(in, quote);
}

static bool skip_digits(Cursor *in)
{
    const char *start = in->at;
    while (cursor_at_digit(in))
        in->at++;
    return in->at > start;
}

static bool skip_number(Cursor *in)
{
    cursor_take(in, '-');
    if ((!cursor_take(in, '0') && !skip_digits(in)) || (cursor_take(in, '.') && !skip_digits(in)))
        return false;
    if (!cursor_take_word(in, "e"))
        return true;
    cursor_take_sign(in);
    return skip_digits(in);
}

static bool take_exactly(Cursor *in, const char *word)
{
    size_t length = strlen(word);
    bool found = (size_t)(in->end - in->at) >= length && memcmp(in->at, word, length) == 0;
    in->at += found ? length : 0;
    return found;
}

static bool read_scalar(Reader *reader)
{
    Cursor *in = &reader->in;
    const char *start = in->at;
    JsonKind kind = take_exactly(in, "null")                                ? JSON_NULL
                    : take_exactly(in, "true") || take_exactly(in, "false") ? JSON_BOOLEAN
                                                                            : JSON_NUMBER;
    if (kind == JSON_NUMBER && !skip_number(in))
        return false;
    PUSH(reader->arena, reader->nodes, (JsonNode){ kind, 1, bytes_between(start, in->at) });
    return cursor_done(in) || strchr(",]} \t\r\n", *in->at);
}

static bool read_value(Reader *reader, int depth)
{
    Cursor *in = &reader->in;
    bool object = take_token(in, '{');
    if (!object && !cursor_take(in, '['))
        return cursor_peek(in) == '"' || cursor_peek(in) == '\'' ? read_string(reader)
                                                                 : read_scalar(reader);
    int first = reader->nodes.len;
    const char *start = in->at - 1;
    PUSH(reader->arena, reader->nodes, (JsonNode){ object ? JSON_OBJECT : JSON_ARRAY });
    while (!take_token(in, object ? '}' : ']')) {
        if (reader->nodes.len > first + 1 && !cursor_take(in, ','))
            return false;
        skip_space(in);
        if ((object && !(read_string(reader) && take_token(in, ':'))) || depth == MAX_DEPTH ||
            !read_value(reader, depth + 1))
            return false;
    }
    reader->nodes.items[first].size = reader->nodes.len - first;
    reader->nodes.items[first].text = bytes_between(start, in->at);
    return true;
}

const JsonNode *json_tree_parse(Arena *arena, Bytes text, bool strict)
{
    Reader reader = { arena, { text.data, bytes_end(text) }, strict };
    return read_value(&reader, 0) ? reader.nodes.items : NULL;
}

static void append_number(GString *out, Bytes text, bool as_double)
{
    bool whole = true;
    for (size_t i = 0; i < text.length; i++)
        whole &= g_ascii_isdigit(text.data[i]) || text.data[i] == '-';
    if (as_double && bytes_is(text, "-0"))
        text = (Bytes){ "0", 1 };
    double value;
    if (whole || !as_double || !number_parse_double(text.data, text.length, &value)) {
        bytes_append(out, text);
        return;
    }
    char printed[NUMBER_TEXT_MAX];
    number_format_double(printed, value);
    g_string_append_printf(out, isfinite(value) ? "%s" : "\"%s\"", printed);
}

void json_tree_append(GString *out, const JsonNode *node, bool as_doubles)
{
    if (node->kind == JSON_STRING) {
        json_append_string(out, node->text.data, node->text.length);
    } else if (node->kind == JSON_OBJECT || node->kind == JSON_ARRAY) {
        bool object = node->kind == JSON_OBJECT;
        int count = 0;
        g_string_append_c(out, object ? '{' : '[');
        EACH_JSON_ITEM (child, node) {
            if (count++)
                g_string_append_c(out, object && count % 2 == 0 ? ':' : ',');
            json_tree_append(out, child, as_doubles);
        }
        g_string_append_c(out, object ? '}' : ']');
    } else {
        append_number(out, node->text, as_doubles && node->kind == JSON_NUMBER);
    }
}
