#include "bind/functions/java_regex.h"

#include "base/cursor.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum { MATCH_LIMIT = 50000000, STACK_START = 32 << 10, STACK_LIMIT = 16 << 20 };

struct Regex {
    Bytes source;
    Bytes literal; /* what it matches, if that is one fixed text */
    pcre2_code *code;
    pcre2_match_data *found;
    pcre2_match_context *context;
    bool has_large_stack;
    Arena *arena;
    int group_count;
};

/* Rewrites what the two dialects spell differently. */
typedef struct Translator {
    Cursor in;
    GString *out;
    int class_depth;
    uint32_t options;
} Translator;

/* What stands inside brackets for one of Java's \p{...} names that PCRE2 lacks. */
static const char *named_class(Bytes name)
{
    static const char *const classes[][2] = {
        { "Lower", "[:lower:]" },
        { "Upper", "[:upper:]" },
        { "ASCII", "[:ascii:]" },
        { "Alpha", "[:alpha:]" },
        { "Digit", "[:digit:]" },
        { "Alnum", "[:alnum:]" },
        { "Punct", "[:punct:]" },
        { "Graph", "[:graph:]" },
        { "Print", "[:print:]" },
        { "Blank", "[:blank:]" },
        { "Cntrl", "[:cntrl:]" },
        { "XDigit", "[:xdigit:]" },
        { "Space", "[:space:]" },
        { "IsLetter", "\\p{L}" },
        { "IsDigit", "\\p{Nd}" },
        { "IsPunctuation", "\\p{P}" },
        { "IsControl", "\\p{Cc}" },
        { "javaDigit", "\\p{Nd}" },
        { "javaLetter", "\\p{L}" },
        { "javaLowerCase", "\\p{Ll}" },
        { "javaUpperCase", "\\p{Lu}" },
        { "InBasicLatin", "[:ascii:]" },
        { "InCombiningDiacriticalMarks", "\\x{300}-\\x{36f}" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if (bytes_is(name, classes[i][0]))
            return classes[i][1];
    return NULL;
}

static void translate_property(Translator *t, char letter, const char *close)
{
    Bytes name = bytes_between(t->in.at + 1, close);
    const char *members = named_class(name);
    t->in.at = close + 1;
    if (members) {
        g_string_append_printf(t->out, "[%s%s]", letter == 'P' ? "^" : "", members);
        return;
    }
    if (name.length > 2 && memcmp(name.data, "Is", 2) == 0)
        name = bytes_between(name.data + 2, close);
    g_string_append_printf(t->out, "\\%c{%.*s}", letter, BYTES_ARGS(name));
}

static void translate_escape(Translator *t)
{
    Cursor *in = &t->in;
    char letter = *in->at++;
    Bytes rest = bytes_between(in->at, in->end);
    const char *close = cursor_peek(in) == '{' ? memchr(rest.data, '}', rest.length) : NULL;
    if (letter == 'Q') {
        const char *stop = bytes_find(rest, (Bytes){ "\\E", 2 });
        in->at = stop ? stop + 2 : in->end;
        bytes_append(t->out, bytes_between(rest.data - 2, in->at));
    } else if (letter == 'u') {
        g_string_append_printf(t->out, "\\x{%x}", cursor_take_utf16(in));
    } else if (letter == '0') {
        int code = 0;
        for (int i = 0; i < 3 && code < 32 && (unsigned)(cursor_peek(in) - '0') < 8; i++)
            code = code * 8 + *in->at++ - '0';
        g_string_append_printf(t->out, "\\x{%x}", code);
    } else if ((letter == 'p' || letter == 'P') && close) {
        translate_property(t, letter, close);
    } else {
        g_string_append_len(t->out, rest.data - 2, 2);
    }
    /* After a set such as \w, a hyphen is no range. */
    if (t->class_depth && letter && strchr("dDwWsShHvVpP", letter) && cursor_take(in, '-'))
        g_string_append(t->out, "\\-");
}

/* After "(?". PCRE2 always folds case as Java's u does, and its U means something else. */
static void translate_flags(Translator *t)
{
    g_string_append(t->out, "(?");
    for (char flag; (flag = cursor_peek(&t->in)) && strchr("imsuxU-", flag); t->in.at++) {
        if (flag == 'U')
            t->options |= PCRE2_UCP;
        else if (flag != 'u')
            g_string_append_c(t->out, flag);
    }
}

static void open_class(Translator *t)
{
    t->class_depth++;
    g_string_append(t->out, cursor_take(&t->in, '^') ? "[^" : "[");
    if (cursor_peek(&t->in) == ']' || cursor_peek(&t->in) == '-')
        g_string_append_printf(t->out, "\\%c", *t->in.at++);
}

static bool ends_with_range(const GString *out)
{
    return out->str[out->len - 1] == '-' && out->str[out->len - 2] != '\\';
}

static void translate(Translator *t)
{
    Cursor *in = &t->in;
    while (!cursor_done(in)) {
        char byte = *in->at++;
        if (byte == '\\' && !cursor_done(in)) {
            translate_escape(t);
        } else if (byte == '[') {
            open_class(t);
        } else if (!t->class_depth && byte == '(' && cursor_take(in, '?')) {
            translate_flags(t);
        } else if (!t->class_depth && byte == '.') {
            /* Unlike PCRE2's, Java's dot matches a vertical tab and a form feed. */
            g_string_append(t->out, "(?:.|[\\x0b\\f])");
        } else if (!t->class_depth && byte == '$') {
            /* No line ends in the middle of CR LF. */
            g_string_append(t->out, "$(?!(?<=\\r)\\n)");
        } else {
            /* Within brackets PCRE2 has operators that Java lacks: || ~~ -- [: [. [= */
            if (t->class_depth && byte &&
                (strchr("|~:.=", byte) || (byte == '-' && ends_with_range(t->out))))
                g_string_append_c(t->out, '\\');
            t->class_depth -= t->class_depth && byte == ']';
            g_string_append_c(t->out, byte);
        }
    }
}

/* The one text that the pattern matches, or an empty one if it is not so simple. */
static Bytes literal_of(Arena *arena, Bytes pattern)
{
    GString *literal = arena_string(arena);
    for (const char *at = pattern.data; at < bytes_end(pattern); at++) {
        if (*at == '\\' && g_ascii_ispunct(at[1]))
            at++;
        else if (strchr("\\^$.|?*+()[]{}", *at))
            return (Bytes){ 0 };
        g_string_append_c(literal, *at);
    }
    return (Bytes){ literal->str, literal->len };
}

static pcre2_code *compile(Arena *arena, Bytes pattern, Error *err)
{
    Translator t = { { pattern.data, bytes_end(pattern) }, arena_string(arena) };
    g_string_append(t.out, "(*ANY)");
    translate(&t);
    int problem;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)t.out->str, t.out->len,
                      t.options | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | PCRE2_ALT_EXTENDED_CLASS,
                      &problem, &offset, NULL);
    if (code)
        return OWN(arena, code, pcre2_code_free);
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(problem, reason, sizeof reason);
    fail(err, "INVALID_PARAMETER_VALUE.PATTERN", NOWHERE,
         "'%.*s' is not a valid regular expression: %s", BYTES_ARGS(pattern), reason);
    return error_hint(err, "In a string literal write a backslash twice, or use r'...'.");
}

void *regex_compile(Arena *arena, Bytes pattern, Error *err)
{
    Regex *regex =
        NEW(arena, Regex, .source = pattern, .literal = literal_of(arena, pattern), .arena = arena);
    if (regex->literal.length)
        return regex;
    if (!(regex->code = compile(arena, pattern, err)))
        return NULL;
    pcre2_jit_compile(regex->code, PCRE2_JIT_COMPLETE); /* if it cannot, PCRE2 interprets */
    pcre2_pattern_info(regex->code, PCRE2_INFO_CAPTURECOUNT, &regex->group_count);
    regex->found =
        OWN(arena, pcre2_match_data_create_from_pattern(regex->code, NULL), pcre2_match_data_free);
    regex->context = OWN(arena, pcre2_match_context_create(NULL), pcre2_match_context_free);
    pcre2_set_match_limit(regex->context, MATCH_LIMIT);
    return regex;
}

int regex_group_count(const Regex *regex)
{
    return regex->group_count;
}

int regex_group_number(const Regex *regex, const char *name)
{
    return regex->code ? pcre2_substring_number_from_name(regex->code, (PCRE2_SPTR)name) : -1;
}

static int search(Regex *regex, Bytes text, size_t from)
{
    int status = pcre2_match(regex->code, (PCRE2_SPTR)text.data, text.length, from,
                             PCRE2_NO_UTF_CHECK, regex->found, regex->context);
    if (status != PCRE2_ERROR_JIT_STACKLIMIT || regex->has_large_stack)
        return status;
    regex->has_large_stack = true;
    pcre2_jit_stack *stack = pcre2_jit_stack_create(STACK_START, STACK_LIMIT, NULL);
    pcre2_jit_stack_assign(regex->context, NULL, OWN(regex->arena, stack, pcre2_jit_stack_free));
    return search(regex, text, from);
}

static Bytes captured(const Matches *matches, int group)
{
    const size_t *bounds = pcre2_get_ovector_pointer(matches->regex->found) + 2 * (size_t)group;
    if (bounds[0] == PCRE2_UNSET)
        return (Bytes){ matches->text.data, 0 };
    return (Bytes){ matches->text.data + bounds[0], bounds[1] - bounds[0] };
}

bool regex_next(Matches *matches, Error *err)
{
    Regex *regex = matches->regex;
    Bytes text = matches->text;
    if (matches->next > text.length)
        return false;
    if (regex->literal.length) {
        Bytes rest = bytes_between(text.data + matches->next, bytes_end(text));
        matches->match = (Bytes){ bytes_find(rest, regex->literal), regex->literal.length };
        if (!matches->match.data)
            return false;
    } else {
        int status = search(regex, text, matches->next);
        if (status == PCRE2_ERROR_NOMATCH)
            return false;
        if (status < 0) {
            fail(err, "REGEX_MATCH_LIMIT", NOWHERE,
                 "the regular expression '%.*s' takes too many steps on a text of %zu bytes",
                 BYTES_ARGS(regex->source), text.length);
            return error_hint(err, "Avoid a repetition within a repetition, such as (a+)*.");
        }
        matches->match = captured(matches, 0);
    }
    const char *end = bytes_end(matches->match);
    matches->next = end - text.data;
    if (!matches->match.length)
        matches->next += end < bytes_end(text) ? utf8_char(end).length : 1;
    return true;
}

Bytes regex_group(const Matches *matches, int group)
{
    return group ? captured(matches, group) : matches->match;
}
