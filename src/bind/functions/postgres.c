/* Functions as BI tools call them for PostgreSQL. Only the SQL endpoint's parser names these. */
#include "sql/postgres.h"

#include "base/cursor.h"
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "bind/functions/local_time.h"

/* The same bits as another type. */
static Expr *reinterpret(Binder *binder, Expr *value, TypeKind kind)
{
    static const Function same = { "reinterpret", .sql = "$1" };
    return value ? APPLY(binder->arena, &same, type_of(kind), value) : NULL;
}

static const char *constant_text(const Expr *expr)
{
    return expr->type->kind == T_STRING ? literal_text(expr) : NULL;
}

static Expr *as_in_spark(Binder *binder, Expr *call, Error *err)
{
    return function_call(binder, call->name + strlen(POSTGRES_FUNCTIONS), call->args, err);
}

static Expr *resolve_version(Binder *binder, [[maybe_unused]] Expr *call,
                             [[maybe_unused]] Error *err)
{
    return expr_string(binder->arena, POSTGRES_VERSION_TEXT);
}

static Expr *resolve_numeric(Binder *binder, Expr *call, Error *err)
{
    enum { USUAL_SCALE = 18 };
    Expr *value = call->args.items[0];
    const char *text = constant_text(value), *point = text ? strchr(text, '.') : NULL;
    int scale = USUAL_SCALE;
    if (text && !strpbrk(text, "eE"))
        scale = point ? MIN(strspn(point + 1, G_CSET_DIGITS), DECIMAL_MAX_PRECISION) : 0;
    Int128 unscaled = 0;
    const Type *type = type_decimal(binder->arena, DECIMAL_MAX_PRECISION, scale);
    if (text && decimal_parse(text, strlen(text), type, &unscaled) == PARSE_OK)
        type = type_decimal(binder->arena, MAX(decimal_digit_count(unscaled), scale), scale);
    else if (type_is_integral(value->type) || value->type->kind == T_DECIMAL)
        type = coerce_decimal_for(binder->arena, value->type);
    return cast_to(binder, value, type, CAST_SESSION, err);
}

static Expr *resolve_trunc(Binder *binder, Expr *call, Error *err)
{
    static const Function whole = { "trunc", .sql = "trunc($1)" };
    Expr *value = call->args.items[0];
    if (!type_is_numeric(value->type))
        return as_in_spark(binder, call, err);
    if (call->args.len == 1 && value->type->kind != T_DECIMAL)
        return APPLY(binder->arena, &whole, value->type, value);
    Expr *zero = expr_integer(binder->arena, type_of(T_INT), 0);
    return FUNCTION(binder, err, "if", FUNCTION(binder, err, "<", value, zero),
                    function_call(binder, "ceil", call->args, err),
                    function_call(binder, "floor", call->args, err));
}

static Expr *resolve_timezone(Binder *binder, Expr *call, Error *err)
{
    Expr *zone = call->args.items[0], *time = call->args.items[1];
    Expr *utc = expr_string(binder->arena, "UTC");
    if (time->type->kind == T_TIMESTAMP)
        return FUNCTION(binder, err, "convert_timezone", utc, zone,
                        reinterpret(binder, time, T_TIMESTAMP_NTZ));
    return reinterpret(binder, FUNCTION(binder, err, "convert_timezone", zone, utc, time),
                       T_TIMESTAMP);
}

static Expr *epoch_seconds(Binder *binder, Expr *call, Error *err)
{
    static const Function of_time = { "epoch", .sql = "epoch($1)" },
                          of_interval = { "epoch", .sql = "(CAST($1 AS DOUBLE) / 1e6)" };
    TypeKind kind = call->args.items[1]->type->kind;
    if (kind != T_DAY_TIME && kind != T_DATE &&
        !function_coerce_arg(binder, call, 1, ANY_TIMESTAMP, err))
        return NULL;
    return APPLY(binder->arena, kind == T_DAY_TIME ? &of_interval : &of_time, type_of(T_DOUBLE),
                 call->args.items[1]);
}

static Expr *resolve_extract(Binder *binder, Expr *call, Error *err)
{
    static const struct {
        const char *names, *field;
        Function then; /* of Spark's field */
    } fields[] = {
        { "dow", "dow", { "extract", .sql = "($1 - 1)" } },
        { "isodow", "dow_iso", { "extract", .sql = "$1" } },
        { "isoyear", "yearofweek", { "extract", .sql = "$1" } },
        { "decade", "year", { "extract", .sql = "floor($1 / 10)" } },
        { "century", "year", { "extract", .sql = "ceil($1 / 100)" } },
        { "millennium", "year", { "extract", .sql = "ceil($1 / 1000)" } },
        { "millisecond milliseconds", "second", { "extract", .sql = "($1 * 1000)" } },
        { "microsecond microseconds", "second", { "extract", .sql = "($1 * 1000000)" } },
    };
    const char *name = constant_text(call->args.items[0]) ?: "";
    if (name_equal(name, "epoch"))
        return epoch_seconds(binder, call, err);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        if (!is_one_of(name, strlen(name), fields[i].names))
            continue;
        Expr *field = FUNCTION(binder, err, "extract", expr_string(binder->arena, fields[i].field),
                               call->args.items[1]);
        TypeKind kind = *fields[i].field == 's' ? T_DOUBLE : T_INT;
        return field ? APPLY(binder->arena, &fields[i].then, type_of(kind), field) : NULL;
    }
    return as_in_spark(binder, call, err);
}

typedef enum Part {
    YEAR,
    SHORT_YEAR,
    ISO_YEAR,
    QUARTER,
    MONTH,
    ISO_WEEK,
    WEEK,
    DAY_OF_YEAR,
    DAY,
    ISO_WEEKDAY,
    WEEKDAY,
    HOUR,
    CLOCK_HOUR,
    MINUTE,
    SECOND,
    MILLISECOND,
    MICROSECOND,
    /* Words: */
    MONTH_NAME,
    DAY_NAME,
    MERIDIEM,
    OFFSET,
    ZONE_NAME,
} Part;

typedef struct Element {
    const char *written;
    Part part;
    int width;
    const char *for_parsing; /* in a pattern of Spark's, or NULL */
} Element;

/* One that starts another comes after it. */
static const Element elements[] = {
    { "YYYY", YEAR, 4, "yyyy" },
    { "YY", SHORT_YEAR, 2, "yy" },
    { "IYYY", ISO_YEAR, 4 },
    { "Q", QUARTER, 1 },
    { "MONTH", MONTH_NAME, 9, "MMMM" },
    { "MON", MONTH_NAME, 3, "MMM" },
    { "MM", MONTH, 2, "MM" },
    { "IW", ISO_WEEK, 2 },
    { "WW", WEEK, 2 },
    { "DDD", DAY_OF_YEAR, 3, "DDD" },
    { "DD", DAY, 2, "dd" },
    { "DAY", DAY_NAME, 9 },
    { "DY", DAY_NAME, 3 },
    { "D", WEEKDAY, 1 },
    { "ID", ISO_WEEKDAY, 1 },
    { "HH24", HOUR, 2, "HH" },
    { "HH12", CLOCK_HOUR, 2, "hh" },
    { "HH", CLOCK_HOUR, 2, "hh" },
    { "MI", MINUTE, 2, "mm" },
    { "SS", SECOND, 2, "ss" },
    { "MS", MILLISECOND, 3, "SSS" },
    { "US", MICROSECOND, 6, "SSSSSS" },
    { "FF3", MILLISECOND, 3, "SSS" },
    { "FF6", MICROSECOND, 6, "SSSSSS" },
    { "AM", MERIDIEM, 2, "a" },
    { "PM", MERIDIEM, 2, "a" },
    { "TZH:TZM", OFFSET, 6, "XXX" },
    { "OF", OFFSET, 3, "X" },
    { "TZ", ZONE_NAME, 0 },
};

static const Element *take_element(Cursor *in)
{
    for (size_t i = 0; i < G_N_ELEMENTS(elements); i++)
        if (cursor_take_word(in, elements[i].written))
            return &elements[i];
    return NULL;
}

/* Text in double quotes, or else one byte. */
static Bytes take_plain(Cursor *in)
{
    if (!cursor_take(in, '"'))
        return (Bytes){ in->at++, 1 };
    const char *start = in->at;
    while (!cursor_done(in) && cursor_peek(in) != '"')
        in->at++;
    Bytes plain = { start, in->at - start };
    cursor_take(in, '"');
    return plain;
}

static int part_number(Part part, int64_t local)
{
    CivilTime time = calendar_time(local);
    int64_t days = floor_div(local, MICROS_PER_DAY), thursday = days - calendar_weekday(days) + 3;
    const int numbers[] = {
        [YEAR] = time.date.year,
        [SHORT_YEAR] = floor_mod(time.date.year, 100),
        [ISO_YEAR] = calendar_date(thursday).year,
        [QUARTER] = (time.date.month + 2) / 3,
        [MONTH] = time.date.month,
        [ISO_WEEK] = (calendar_day_of_year(thursday) + 6) / 7,
        [WEEK] = (calendar_day_of_year(days) + 6) / 7,
        [DAY_OF_YEAR] = calendar_day_of_year(days),
        [DAY] = time.date.day,
        [ISO_WEEKDAY] = calendar_weekday(days) + 1,
        [WEEKDAY] = (calendar_weekday(days) + 1) % 7 + 1,
        [HOUR] = time.hour,
        [CLOCK_HOUR] = (time.hour + 11) % 12 + 1,
        [MINUTE] = time.minute,
        [SECOND] = time.second,
        [MILLISECOND] = time.micro / 1000,
        [MICROSECOND] = time.micro,
    };
    return numbers[part];
}

/* A word takes the case of its element's letters, which start at `written`. */
static void append_word(GString *out, const char *word, const char *written, int width, bool pads)
{
    int length = MIN((int)strlen(word), width ?: G_MAXINT);
    for (int i = 0; i < length; i++)
        g_string_append_c(out, g_ascii_isupper(written[i > 0]) ? g_ascii_toupper(word[i])
                                                               : g_ascii_tolower(word[i]));
    g_string_append_printf(out, "%*s", pads ? MAX(width - length, 0) : 0, "");
}

static void to_char_row(KernelCall *call, int64_t row)
{
    GTimeZone *zone = kernel_zone(call, call->args->type);
    int64_t instant = ARG(int64_t, call, 0, row), local = zone_to_local(zone, instant);
    Bytes pattern = kernel_bytes(call, 1, row);
    for (Cursor in = { pattern.data, pattern.data + pattern.length }; !cursor_done(&in);) {
        bool pads = !cursor_take_word(&in, "FM");
        const char *written = in.at;
        const Element *element = take_element(&in);
        char offset[DATETIME_TEXT_MAX];
        if (!element) {
            bytes_append(call->buffer, cursor_done(&in) ? (Bytes){ "" } : take_plain(&in));
        } else if (element->part < MONTH_NAME) {
            g_string_append_printf(call->buffer, "%0*d", pads * element->width,
                                   part_number(element->part, local));
        } else if (element->part == OFFSET) {
            int seconds = zone_offset(zone, instant), length = offset_format(offset, seconds, ':');
            g_string_append_len(call->buffer, offset, seconds % 3600 ? length : element->width);
        } else {
            const char *word =
                element->part == MONTH_NAME ? calendar_month_name(part_number(MONTH, local))
                : element->part == DAY_NAME
                    ? calendar_weekday_name(part_number(ISO_WEEKDAY, local) - 1)
                : element->part == MERIDIEM ? (part_number(HOUR, local) < 12 ? "AM" : "PM")
                : zone                      ? zone_abbreviation(zone, instant)
                                            : "";
            append_word(call->buffer, word, written, element->width, pads);
        }
    }
    kernel_append_buffer(call);
}

/* Spark's patterns tell month from minute by case, and PostgreSQL's by other letters. */
static bool is_sparks_pattern(const char *pattern)
{
    if (strstr(pattern, "MMM") || strstr(pattern, "EEE") || strstr(pattern, "H:mm"))
        return true;
    return (strstr(pattern, "yy") || strstr(pattern, "dd")) && strchr(pattern, 'M') &&
           !strcasestr(pattern, "MI") && !strcasestr(pattern, "MON") &&
           !strcasestr(pattern, "HH24");
}

/* Spark leaves out the sign unless the pattern has a place for it. */
static Expr *number_to_char(Binder *binder, Expr *call, const char *pattern, Error *err)
{
    bool is_trimmed = g_ascii_strncasecmp(pattern, "FM", 2) == 0;
    pattern += is_trimmed ? 2 : 0;
    call->args.items[1] =
        expr_string(binder->arena, arena_printf(binder->arena, "%s%s",
                                                strpbrk(pattern, "SsMmPp") ? "" : "MI", pattern));
    Expr *text = as_in_spark(binder, call, err);
    return is_trimmed ? FUNCTION(binder, err, "trim", text) : text;
}

static Expr *resolve_to_char(Binder *binder, Expr *call, Error *err)
{
    static const Function format = { "to_char", .row = to_char_row };
    const char *pattern = constant_text(call->args.items[1]);
    if (type_is_numeric(call->args.items[0]->type))
        return pattern ? number_to_char(binder, call, pattern, err)
                       : as_in_spark(binder, call, err);
    if (pattern && is_sparks_pattern(pattern))
        return function_call(binder, "date_format", call->args, err);
    return function_coerce_arg(binder, call, 0, ANY_TIMESTAMP, err)
               ? function_apply(binder->arena, &format, type_of(T_STRING), call->args)
               : NULL;
}

static Expr *resolve_from_text(Binder *binder, Expr *call, Error *err)
{
    const char *pattern = call->args.len == 2 ? constant_text(call->args.items[1]) : NULL;
    if (!pattern || is_sparks_pattern(pattern))
        return as_in_spark(binder, call, err);
    GString *translated = arena_string(binder->arena);
    for (Cursor in = { pattern, strchr(pattern, 0) }; !cursor_done(&in);) {
        const Element *element = take_element(&in);
        if (element && !element->for_parsing)
            return fail_unsupported(
                err, call->span,
                arena_printf(binder->arena, "%s in a pattern for reading", element->written));
        Bytes plain = element ? string_bytes(element->for_parsing) : take_plain(&in);
        const char *quote = !element && plain.length && g_ascii_isalpha(*plain.data) ? "'" : "";
        g_string_append_printf(translated, "%s%.*s%s", quote, BYTES_ARGS(plain), quote);
    }
    call->args.items[1] = expr_string(binder->arena, translated->str);
    return as_in_spark(binder, call, err);
}

#define POSTGRES(name, args, resolver) { POSTGRES_FUNCTIONS name, args, NULL, FN_HIDDEN, resolver }

const Function postgres_functions[] = {
    POSTGRES("version", "", resolve_version),
    POSTGRES("numeric", "any", resolve_numeric),
    POSTGRES("trunc", "any, any?", resolve_trunc),
    POSTGRES("timezone", "string, " ANY_TIMESTAMP, resolve_timezone),
    POSTGRES("extract", "const string, any", resolve_extract),
    POSTGRES("date_part", "const string, any", resolve_extract),
    POSTGRES("to_char", "any, string", resolve_to_char),
    POSTGRES("to_date", "any, string?", resolve_from_text),
    POSTGRES("to_timestamp", "any, string?", resolve_from_text),
    { 0 },
};
