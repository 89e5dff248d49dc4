/* sql/postgres_text.c: names, arrays, bytes and intervals as PostgreSQL's clients write them. */
#include "sql/postgres.h"

#include "base/cursor.h"
#include "base/interval.h"

#define SPACE " \t\r\n"

int postgres_parameter_number(const char *text, Token token)
{
    if (token.kind != TOKEN_SYMBOL || text[token.start] != '$')
        return 0;
    return MIN(g_ascii_strtoull(text + token.start + 1, NULL, 10), G_MAXINT) *
           (token.end - token.start > 1);
}

char *postgres_name(Arena *arena, const char *text, Token token)
{
    char *name = arena_strndup(arena, text + token.start, token.end - token.start);
    return token.kind == TOKEN_QUOTED ? lexer_unquote(name) : arena_lower(arena, name);
}

/* Gives where the element ends, or NULL. */
static const char *read_element(Arena *arena, const char *at, Names *elements)
{
    g_autoptr(GString) value = g_string_new(NULL);
    bool quoted = *at == '"';
    for (at += quoted; *at && !strchr(quoted ? "\"" : ",{}\"", *at); at++) {
        at += *at == '\\' && at[1];
        g_string_append_c(value, *at);
    }
    if (!*at || (!quoted && !*g_strchomp(value->str)))
        return NULL;
    PUSH(arena, *elements,
         !quoted && name_equal(value->str, "null") ? NULL : arena_strdup(arena, value->str));
    return at + quoted + strspn(at + quoted, SPACE);
}

bool postgres_array_parse(Arena *arena, const char *text, Names *elements, Error *err)
{
    *elements = (Names){ 0 };
    const char *at = text + strspn(text, SPACE);
    if (*at != '{')
        at = NULL;
    else if (at[1 + strspn(at + 1, SPACE)] == '}')
        at += 1 + strspn(at + 1, SPACE);
    else
        do
            at = read_element(arena, at + 1 + strspn(at + 1, SPACE), elements);
        while (at && *at == ',');
    return (at && *at == '}' && !at[1 + strspn(at + 1, SPACE)]) ||
           fail(err, "CAST_INVALID_INPUT", NOWHERE,
                "this is not an array of one dimension, such as {1,2}");
}

static bool is_octal_byte(const char *at)
{
    return *at >= '0' && *at <= '3' && at[1] >= '0' && at[1] <= '7' && at[2] >= '0' && at[2] <= '7';
}

Expr *postgres_bytes_parse(Arena *arena, const char *text, Error *err)
{
    char *bytes = arena_alloc(arena, strlen(text) + 1), *to = bytes;
    bool is_hex = g_str_has_prefix(text, "\\x");
    for (const char *at = is_hex ? text + 2 : text; *at;) {
        if (is_hex && g_ascii_isxdigit(*at) && g_ascii_isxdigit(at[1])) {
            *to++ = g_ascii_xdigit_value(*at) << 4 | g_ascii_xdigit_value(at[1]);
            at += 2;
        } else if (!is_hex && *at == '\\' && is_octal_byte(at + 1)) {
            *to++ = (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0');
            at += 4;
        } else if (!is_hex && (*at != '\\' || *++at == '\\')) {
            *to++ = *at++;
        } else {
            return fail(err, "CAST_INVALID_INPUT", NOWHERE, "this is not a bytea, such as \\x0aff");
        }
    }
    return NEW(arena, Expr, .kind = EXPR_LITERAL, .type = type_of(T_BINARY),
               .value = { .text = bytes, .length = to - bytes });
}

static const char *full_unit(const char *word, size_t length)
{
    static const Option units[] = {
        { "y yr yrs year years", "years" },
        { "mon mons month months", "months" },
        { "w week weeks", "weeks" },
        { "d day days", "days" },
        { "h hr hrs hour hours", "hours" },
        { "m min mins minute minutes", "minutes" },
        { "s sec secs second seconds", "seconds" },
        { "ms msec msecs millisecond milliseconds", "milliseconds" },
        { "us usec usecs microsecond microseconds", "microseconds" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (is_one_of(word, length, units[i].key))
            return units[i].value;
    return length ? NULL : "seconds";
}

/* Spark takes a fraction only of seconds. */
static void append_amount(GString *out, const char *sign, const char *amount, const char *unit)
{
    static const struct {
        const char *unit;
        int seconds;
    } lengths[] = { { "weeks", 604800 }, { "days", 86400 }, { "hours", 3600 }, { "minutes", 60 } };
    for (size_t i = 0; strchr(amount, '.') && i < G_N_ELEMENTS(lengths); i++)
        if (g_str_equal(unit, lengths[i].unit)) {
            char seconds[G_ASCII_DTOSTR_BUF_SIZE];
            g_ascii_formatd(seconds, sizeof seconds, "%.6f",
                            g_ascii_strtod(amount, NULL) * lengths[i].seconds);
            return append_amount(out, sign, seconds, "seconds");
        }
    g_string_append_printf(out, "%s%s%s %s", out->len ? " " : "", sign, amount, unit);
}

const char *postgres_interval_units(Arena *arena, const char *text)
{
    static const char *const clock[] = { "hours", "minutes", "seconds" };
    GString *out = arena_string(arena);
    bool ago = g_str_has_suffix(text, " ago");
    const char *at = text + strspn(text, SPACE "@"), *end = strchr(text, 0) - (ago ? 3 : 0);
    for (; at < end; at += strspn(at, SPACE ",")) {
        const char *sign = (*at == '-') != ago ? "-" : "";
        at += *at == '-' || *at == '+';
        size_t length = strspn(at, G_CSET_DIGITS ".:");
        g_autofree char *amount = g_strndup(at, length);
        at += length + strspn(at + length, SPACE);
        if (strchr(amount, ':')) {
            g_auto(GStrv) parts = g_strsplit(amount, ":", G_N_ELEMENTS(clock));
            for (size_t i = 0; i < G_N_ELEMENTS(clock) && parts[i]; i++)
                append_amount(out, sign, parts[i], clock[i]);
            continue;
        }
        size_t letters = at < end ? strspn(at, G_CSET_a_2_z G_CSET_A_2_Z) : 0;
        const char *unit = full_unit(at, letters);
        if (!length || !unit)
            return text;
        append_amount(out, sign, amount, unit);
        at += letters;
    }
    return out->str;
}

Expr *postgres_interval_parse(Arena *arena, const char *text, Error *err)
{
    text = postgres_interval_units(arena, text);
    UnitInterval units;
    int64_t value = 0;
    const Type *type = interval_parse_units(text, strlen(text), &units, err)
                           ? interval_from_units(arena, units, &value, err)
                           : NULL;
    return type ? expr_integer(arena, type, value) : NULL;
}
