#include "base/interval.h"

#include "base/calendar.h"
#include "base/cursor.h"

#include <inttypes.h>

/* What stands before a field that is not the first. */
static const char separators[] = {
    [UNIT_MONTH] = '-', [UNIT_HOUR] = ' ', [UNIT_MINUTE] = ':', [UNIT_SECOND] = ':'
};

int64_t interval_unit_size(IntervalUnit unit)
{
    static const int64_t sizes[] = {
        12, 1, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND
    };
    return sizes[unit];
}

static bool read_fields(Cursor *in, const Type *type, Int128 *value)
{
    int sign = cursor_take_sign(in);
    *value = 0;
    for (IntervalUnit unit = type->from; unit <= type->to; unit++) {
        int64_t field;
        bool first = unit == type->from;
        if ((!first && !cursor_take(in, separators[unit])) ||
            !cursor_take_digits(in, 1, first ? 18 : 2, &field) ||
            (!first && field >= interval_unit_size(unit - 1) / interval_unit_size(unit)))
            return false;
        *value += (Int128)field * interval_unit_size(unit);
    }
    if (type->to == UNIT_SECOND && cursor_take(in, '.')) {
        if (!cursor_at_digit(in))
            return false;
        *value += cursor_take_micros(in, 9);
    }
    *value *= sign;
    return true;
}

static bool take_keyword(Cursor *in, const char *word)
{
    cursor_skip_blanks(in);
    return cursor_take_word(in, word);
}

/* What follows the word INTERVAL in a literal of this type. */
static bool read_literal(Cursor *in, const Type *type, Int128 *value)
{
    cursor_skip_blanks(in);
    int sign = cursor_take_sign(in);
    if (!cursor_take(in, '\'') || !read_fields(in, type, value) || !cursor_take(in, '\'') ||
        !take_keyword(in, interval_unit_name(type->from)))
        return false;
    *value *= sign;
    return type->from == type->to ||
           (take_keyword(in, "to") && take_keyword(in, interval_unit_name(type->to)));
}

bool interval_parse(const char *text, size_t length, const Type *type, int64_t *value, Error *err)
{
    Cursor in = cursor_trimmed(text, length);
    Int128 wide = 0;
    bool read = cursor_take_word(&in, "interval") ? read_literal(&in, type, &wide)
                                                  : read_fields(&in, type, &wide);
    *value = wide;
    bool fits = wide == (type->kind == T_YEAR_MONTH ? (int32_t)wide : *value);
    if (read && cursor_done(&in) && fits)
        return true;
    g_autoptr(Arena) arena = arena_new();
    GString *example = arena_string(arena);
    interval_format(example, type, interval_unit_size(type->from) + interval_unit_size(type->to));
    fail(err, "INVALID_INTERVAL_FORMAT", NOWHERE, "'%.*s' is not a valid %s", (int)length, text,
         type_sql(arena, type));
    return error_hint(err, "An example is %s.", example->str);
}

typedef struct NamedUnit {
    const char *name;
    IntervalUnit unit;
    int64_t size; /* in months, days or microseconds */
} NamedUnit;

static const NamedUnit *take_unit(Cursor *in)
{
    static const NamedUnit units[] = {
        { "year", UNIT_YEAR, 12 },
        { "month", UNIT_MONTH, 1 },
        { "week", UNIT_DAY, 7 },
        { "day", UNIT_DAY, 1 },
        { "hour", UNIT_HOUR, MICROS_PER_HOUR },
        { "minute", UNIT_MINUTE, MICROS_PER_MINUTE },
        { "second", UNIT_SECOND, MICROS_PER_SECOND },
        { "millisecond", UNIT_SECOND, MICROS_PER_MILLI },
        { "microsecond", UNIT_SECOND, 1 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (cursor_take_word(in, units[i].name)) {
            cursor_take_word(in, "s");
            return cursor_done(in) || is_blank(*in->at) ? &units[i] : NULL;
        }
    }
    return NULL;
}

bool interval_is_unit(const char *word, size_t length)
{
    Cursor in = { word, word + length };
    return take_unit(&in) && cursor_done(&in);
}

static bool add_amount(Cursor *in, UnitInterval *interval)
{
    int sign = cursor_take_sign(in);
    cursor_skip_blanks(in);
    int64_t whole;
    bool has_whole = cursor_take_digits(in, 1, 18, &whole), has_point = cursor_take(in, '.');
    if (!has_whole && !cursor_at_digit(in))
        return false;
    int fraction = has_point ? cursor_take_micros(in, 9) : 0;
    if (!is_blank(cursor_peek(in)))
        return false;
    cursor_skip_blanks(in);
    const NamedUnit *unit = take_unit(in);
    if (!unit || (has_point && unit->size != MICROS_PER_SECOND))
        return false;
    interval->from = MIN(interval->from, unit->unit);
    interval->to = MAX(interval->to, unit->unit);
    Int128 amount = sign * ((Int128)whole * unit->size + fraction);
    if (unit->unit <= UNIT_MONTH)
        return !__builtin_add_overflow(interval->months, amount, &interval->months);
    int64_t *total = unit->unit == UNIT_DAY ? &interval->days : &interval->micros;
    return !__builtin_add_overflow(*total, amount, total);
}

bool interval_parse_units(const char *text, size_t length, UnitInterval *interval, Error *err)
{
    Cursor in = cursor_trimmed(text, length);
    *interval = (UnitInterval){ .from = UNIT_SECOND, .to = UNIT_YEAR };
    cursor_take_word(&in, "interval ");
    do {
        cursor_skip_blanks(&in);
        if (!add_amount(&in, interval)) {
            fail(err, "INVALID_INTERVAL_FORMAT", NOWHERE, "'%.*s' is not a valid interval",
                 (int)length, text);
            return error_hint(err, "Write amounts with units, such as '1 hour 30 minutes'. Only "
                                   "seconds may have a fraction.");
        }
    } while (!cursor_done(&in));
    return true;
}

static bool total_micros(UnitInterval interval, int64_t *micros, Error *err)
{
    return !__builtin_add_overflow((Int128)interval.days * MICROS_PER_DAY, interval.micros,
                                   micros) ||
           fail(err, "INTERVAL_ARITHMETIC_OVERFLOW", NOWHERE, "the interval is too long");
}

const Type *interval_from_units(Arena *arena, UnitInterval interval, int64_t *value, Error *err)
{
    if (interval.from <= UNIT_MONTH && interval.to > UNIT_MONTH) {
        fail(err, "INVALID_INTERVAL_FORMAT", NOWHERE,
             "an interval cannot mix years or months with days or times");
        return error_hint(err, "Add two intervals, one after the other.");
    }
    *value = interval.months;
    if (interval.from > UNIT_MONTH && !total_micros(interval, value, err))
        return NULL;
    return type_interval(arena, interval.from, interval.to);
}

bool interval_parse_duration(const char *text, int64_t *micros, Error *err)
{
    UnitInterval interval;
    if (!interval_parse_units(text, strlen(text), &interval, err))
        return false;
    if (interval.months)
        return fail(err, "INVALID_INTERVAL_FORMAT", NOWHERE,
                    "'%s' has no fixed length: use days in place of months or years", text);
    return total_micros(interval, micros, err);
}

static void append_unit(GString *out, const char *before, IntervalUnit unit)
{
    g_string_append(out, before);
    for (const char *at = interval_unit_name(unit); *at; at++)
        g_string_append_c(out, g_ascii_toupper(*at));
}

static void append_fraction(GString *out, uint64_t micros)
{
    if (!micros)
        return;
    g_string_append_printf(out, ".%06" PRIu64, micros);
    while (out->str[out->len - 1] == '0')
        g_string_truncate(out, out->len - 1);
}

void interval_format(GString *out, const Type *type, int64_t value)
{
    g_string_append(out, value < 0 ? "INTERVAL '-" : "INTERVAL '");
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    for (IntervalUnit unit = type->from; unit <= type->to; unit++) {
        if (unit != type->from)
            g_string_append_c(out, separators[unit]);
        uint64_t size = interval_unit_size(unit);
        g_string_append_printf(out, "%0*" PRIu64, unit > UNIT_DAY ? 2 : 1, rest / size);
        rest %= size;
    }
    if (type->to == UNIT_SECOND)
        append_fraction(out, rest);
    append_unit(out, "' ", type->from);
    if (type->to != type->from)
        append_unit(out, " TO ", type->to);
}

bool calendar_interval_append(Column *column, Int128 months, Int128 days, Int128 micros)
{
    CalendarInterval interval = { months, days, micros };
    bool fits = interval.months == months && interval.days == days && interval.micros == micros;
    if (fits)
        column_append_text(column, (const char *)&interval, sizeof interval);
    return fits;
}

bool calendar_interval_parse(Column *column, const char *text, size_t length)
{
    g_auto(Error) ignored = { 0 };
    UnitInterval interval;
    return interval_parse_units(text, length, &interval, &ignored) &&
           calendar_interval_append(column, interval.months, interval.days, interval.micros);
}

void calendar_interval_format(GString *out, CalendarInterval interval)
{
    int64_t amounts[] = { interval.months / 12, interval.months % 12, interval.days,
                          interval.micros / MICROS_PER_HOUR,
                          interval.micros % MICROS_PER_HOUR / MICROS_PER_MINUTE };
    int64_t rest = interval.micros % MICROS_PER_MINUTE;
    size_t start = out->len;
    for (IntervalUnit unit = UNIT_YEAR; unit < UNIT_SECOND; unit++)
        if (amounts[unit])
            g_string_append_printf(out, "%" PRId64 " %ss ", amounts[unit],
                                   interval_unit_name(unit));
    if (rest || out->len == start) {
        g_string_append_printf(out, "%s%d", rest < 0 ? "-" : "",
                               (int)(ABS(rest) / MICROS_PER_SECOND));
        append_fraction(out, ABS(rest) % MICROS_PER_SECOND);
        g_string_append(out, " seconds ");
    }
    g_string_truncate(out, out->len - 1);
}
