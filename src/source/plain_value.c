#include "source/plain_value.h"

#define HOUR "(?:[01]\\d|2[0-3])"
#define SIXTY "[0-5]\\d"
#define OFFSET "(?:Z|[+-](?:0\\d|1[0-4]):" SIXTY ")"
#define TIME_OF_DAY "[T ]" HOUR ":" SIXTY ":" SIXTY "(?:\\.\\d{1,9})?"
#define YEAR "(?:1[6-9]|[2-9]\\d)\\d\\d"

const char *plain_literal(Arena *arena, const char *text)
{
    GString *regex = arena_string(arena);
    for (; *text; text = g_utf8_next_char(text))
        g_string_append_printf(regex, g_ascii_isalnum(*text) || *text == '_' ? "%c" : "\\x{%x}",
                               g_utf8_get_char(text));
    return regex->str;
}

const char *plain_pattern_option(TypeKind kind)
{
    return kind == T_DATE        ? "dateFormat"
           : kind == T_TIMESTAMP ? "timestampFormat"
                                 : "timestampNTZFormat";
}

/* Up to the greatest value of the type, on either side of zero. */
static const char *integer(Arena *arena, const Type *type)
{
    const char *most = arena_number(arena, INT64_MAX >> (64 - 8 * type_width(type)));
    int digits = (int)strlen(most);
    GString *regex = arena_string(arena);
    g_string_printf(regex, "0|-?(?:[1-9]\\d{0,%d}+(?!\\d)", digits - 2);
    for (int i = 0; i < digits; i++)
        if (most[i] > '0' + !i)
            g_string_append_printf(regex, "|%.*s[%d-%c]\\d{%d}", i, most, !i, most[i] - 1,
                                   digits - i - 1);
    g_string_append_printf(regex, "|%s)", most);
    return regex->str;
}

static const char *decimal(Arena *arena, const Type *type, bool has_point)
{
    int whole = type->precision - type->scale;
    return arena_printf(
        arena, "-?(?:0%s)%s", whole ? arena_printf(arena, "|[1-9]\\d{0,%d}", whole - 1) : "",
        type->scale && has_point ? arena_printf(arena, "(?:\\.\\d{1,%d})?", type->scale) : "");
}

/* Between them, the days that there are. */
typedef struct Days {
    const char *year, *month, *day;
} Days;
static const Days calendar[] = {
    { YEAR, "(?:0[1-9]|1[0-2])", "(?:0[1-9]|1\\d|2[0-8])" },
    { YEAR, "(?:0[13-9]|1[0-2])", "(?:29|30)" },
    { YEAR, "(?:0[13578]|1[02])", "31" },
    { "(?:2000|(?:19|20)(?:0[48]|[2468][048]|[13579][26]))", "02", "29" },
};

/* For a run of one letter in a pattern. */
static const char *pattern_part(Arena *arena, const char *run, Days days, TypeKind kind)
{
    const Option parts[] = { { "yyyy", days.year }, { "MM", days.month }, { "dd", days.day },
                             { "HH", HOUR },        { "mm", SIXTY },      { "ss", SIXTY } };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (g_str_equal(run, parts[i].key))
            return parts[i].value;
    if (*run == 'S')
        return arena_printf(arena, "\\d{%zu}", strlen(run));
    if (g_str_equal(run, "XXX") && kind == T_TIMESTAMP)
        return OFFSET;
    return strchr("-/:. ", *run) ? plain_literal(arena, run) : NULL;
}

/* NULL unless the pattern has a whole date, and nothing but digits of a fixed width. */
static const char *time_by_pattern(Arena *arena, const char *pattern, TypeKind kind)
{
    if (!pattern || !strstr(pattern, "yyyy") || !strstr(pattern, "MM") || !strstr(pattern, "dd"))
        return NULL;
    GString *regex = arena_string(arena);
    for (size_t i = 0; i < G_N_ELEMENTS(calendar); i++) {
        g_string_append(regex, i ? "|" : "");
        for (const char *at = pattern; *at;) {
            bool is_quoted = g_str_has_prefix(at, "'T'") || g_str_has_prefix(at, "'Z'");
            size_t length = is_quoted ? strlen("'T'") : strspn(at, (char[]){ *at, 0 });
            const char *part = is_quoted ? arena_strndup(arena, at + 1, 1)
                                         : pattern_part(arena, arena_strndup(arena, at, length),
                                                        calendar[i], kind);
            if (!part)
                return NULL;
            g_string_append(regex, part);
            at += length;
        }
    }
    return regex->str;
}

static const char *time_value(Arena *arena, const ReadOptions *options, Options given,
                              TypeKind kind)
{
    if (read_options_pattern(options, kind))
        return time_by_pattern(arena, options_get(given, plain_pattern_option(kind)), kind);
    return arena_printf(arena, "(?:%s)%s", time_by_pattern(arena, "yyyy-MM-dd", kind),
                        kind == T_DATE        ? ""
                        : kind == T_TIMESTAMP ? "(?:" TIME_OF_DAY OFFSET "?)?"
                                              : "(?:" TIME_OF_DAY ")?");
}

/* Whether every plain value of the type would be inferred as that type, or as a narrower one. */
static bool is_borne_out(const ReadOptions *options, TypeKind kind)
{
    return kind == T_BOOLEAN || kind == T_LONG || kind == T_DOUBLE || kind == T_TIMESTAMP ||
           (options->format == FORMAT_CSV && (kind == T_INT || kind == T_DATE));
}

const char *plain_value(Arena *arena, const ReadOptions *options, Options given, const Type *type,
                        const Type *guess, DecimalMark mark)
{
    bool has_point = mark < MARK_COMMA;
    if (guess && !is_borne_out(options, guess->kind))
        return NULL;
    switch (type->kind) {
    case T_BOOLEAN:
        return options->format == FORMAT_CSV ? "(?i:true|false)" : "true|false";
    case T_BYTE ... T_LONG:
        return integer(arena, type);
    case T_DECIMAL:
        return decimal(arena, type, has_point);
    case T_FLOAT:
    case T_DOUBLE: /* a whole -0 has no sign in Spark's JSON */
        return has_point ? "(?:0|-0(?=\\.)|-?[1-9]\\d{0,30})(?:\\.\\d{1,30})?(?:[eE][+-]?\\d\\d?)?"
                         : "0|-?[1-9]\\d{0,30}";
    case T_DATE ... T_TIMESTAMP:
        return time_value(arena, options, given, type->kind);
    default:
        return NULL;
    }
}
