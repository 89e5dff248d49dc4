/* Infers and converts single values. */
#include "source/scalar.h"

#include "base/value_text.h"

static bool is_numeric(Guess guess)
{
    return guess.kind >= T_BYTE && guess.kind <= T_DOUBLE;
}

static Guess decimal_or_double(int64_t precision, int64_t scale)
{
    return precision > DECIMAL_MAX_PRECISION ? (Guess){ T_DOUBLE }
                                             : (Guess){ T_DECIMAL, precision, scale };
}

static int whole_digits(Guess guess)
{
    return guess.kind == T_DECIMAL ? guess.precision - guess.scale : guess.kind == T_LONG ? 20 : 10;
}

const Type *guess_type(Arena *arena, Guess guess)
{
    return guess.kind == T_DECIMAL ? type_decimal(arena, guess.precision, guess.scale)
                                   : type_of(guess.kind);
}

Guess guess_join(Guess a, Guess b)
{
    if (a.kind > b.kind)
        return guess_join(b, a);
    if (b.kind == T_DECIMAL && is_numeric(a)) {
        int scale = MAX(a.kind == T_DECIMAL ? a.scale : 0, b.scale);
        return decimal_or_double(MAX(whole_digits(a), whole_digits(b)) + scale, scale);
    }
    if (b.kind == T_FLOAT && a.kind != T_FLOAT && is_numeric(a))
        return (Guess){ T_DOUBLE };
    if (a.kind == T_VOID || a.kind == b.kind || (is_numeric(a) && is_numeric(b)) ||
        (a.kind == T_DATE && b.kind == T_TIMESTAMP))
        return b;
    return a.kind == T_MAP && b.kind == T_STRUCT ? a : (Guess){ T_STRING };
}

bool guess_covers(Guess guess, Guess seen)
{
    Guess joined = guess_join(guess, seen);
    return joined.kind == guess.kind &&
           (guess.kind != T_DECIMAL ||
            (joined.precision == guess.precision && joined.scale == guess.scale));
}

Guess scalar_guess_decimal(const char *text, size_t length)
{
    int64_t digits = 0, scale = 0, exponent = 0;
    bool after_point = false;
    const char *at = text, *end = text + length;
    for (; at < end && g_ascii_tolower(*at) != 'e'; at++) {
        after_point |= *at == '.';
        if (number_is_digit(*at)) {
            digits += digits || *at != '0';
            scale += after_point;
        }
    }
    if (at < end && (!number_parse_long(at + 1, end - at - 1, &exponent) || exponent > scale ||
                     exponent < -DECIMAL_MAX_PRECISION))
        return (Guess){ T_DOUBLE };
    scale -= exponent;
    return decimal_or_double(MAX(MAX(digits, 1), scale), scale);
}

static bool equals(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && !memcmp(text, word, length);
}

static bool parse_boolean(const char *text, size_t length, bool *value)
{
    *value = length == strlen("true");
    return (*value || length == strlen("false")) &&
           !g_ascii_strncasecmp(text, *value ? "true" : "false", length);
}

/* As Java reads them: white space around it and a closing d or f are allowed. */
static bool parse_real(const CsvOptions *csv, const char *text, size_t length, bool single,
                       double *value)
{
    const char *special = equals(text, length, csv->nan)                 ? "NaN"
                          : equals(text, length, csv->positive_infinity) ? "Inf"
                          : equals(text, length, csv->negative_infinity) ? "-Inf"
                                                                         : NULL;
    if (special)
        return number_parse_special(special, strlen(special), value);
    value_trim(&text, &length);
    size_t sign = length && (*text == '-' || *text == '+');
    if (equals(text + sign, length - sign, "Infinity") || equals(text, length, "NaN"))
        return number_parse_special(text, length, value);
    if (length && text[length - 1] && strchr("dDfF", text[length - 1]))
        length--;
    if (!single)
        return number_parse_double(text, length, value);
    float narrow = 0;
    bool parsed = number_parse_float(text, length, &narrow);
    *value = narrow;
    return parsed;
}

static bool parse_date(const ReadOptions *options, const char *text, size_t length, int32_t *days)
{
    return options->date_pattern ? pattern_parse_date(options->date_pattern, text, length, days)
                                 : date_parse(text, length, days);
}

static bool parse_timestamp(const ReadOptions *options, const char *text, size_t length,
                            int64_t *instant)
{
    const DatetimePattern *pattern = options->timestamp_pattern;
    return pattern ? pattern_parse_timestamp(pattern, text, length, options->zone, instant)
                   : timestamp_parse(text, length, options->zone, instant);
}

static bool is_date(const ReadOptions *options, const char *text, size_t length, int32_t *days)
{
    return (options->date_pattern || (length == 10 && scalar_has_iso_date(text, length))) &&
           parse_date(options, text, length, days);
}

Guess scalar_guess_timestamp(const ReadOptions *options, const char *text, size_t length)
{
    int64_t instant;
    return (Guess){ parse_timestamp(options, text, length, &instant) ? T_TIMESTAMP : T_STRING };
}

Guess scalar_guess(const ReadOptions *options, const char *text, size_t length)
{
    int64_t integer;
    double real;
    int32_t days;
    bool truth;
    if (number_parse_long(text, length, &integer))
        return (Guess){ integer == (int32_t)integer ? T_INT : T_LONG };
    if (number_parse_double(text, length, &real)) {
        Guess decimal = scalar_guess_decimal(text, length);
        return decimal.scale ? (Guess){ T_DOUBLE } : decimal;
    }
    if (parse_real(&options->csv, text, length, false, &real))
        return (Guess){ T_DOUBLE };
    if (options->csv.prefer_date && is_date(options, text, length, &days))
        return (Guess){ T_DATE };
    if (parse_boolean(text, length, &truth))
        return (Guess){ T_BOOLEAN };
    return scalar_guess_timestamp(options, text, length);
}

bool scalar_append_integer(Column *column, int64_t value)
{
    bool fits = number_fits(value, column->type);
    if (fits)
        column_append_integer(column, value);
    return fits;
}

/* Commas may group the digits. */
static bool parse_decimal(const char *text, size_t length, const Type *type, Int128 *value)
{
    if (!memchr(text, ',', length))
        return decimal_parse(text, length, type, value) == PARSE_OK;
    g_autoptr(GString) digits = g_string_sized_new(length);
    size_t group = 0;
    for (size_t i = length; i--;) {
        /* Spark drops every comma, which would read the 1,5 of a German file as 15. */
        if (text[i] == ',' && group != 3 &&
            (group != 2 || !memchr(text + i + 1, ',', length - i - 1)))
            return false;
        group = number_is_digit(text[i]) ? group + 1 : 0;
        if (text[i] != ',')
            g_string_prepend_c(digits, text[i]);
        if (digits->len > NUMBER_TEXT_MAX * 2)
            return false;
    }
    return decimal_parse(digits->str, digits->len, type, value) == PARSE_OK;
}

/* For the types that are kept as integers. */
static bool parse_integer_form(const Type *type, const ReadOptions *options, const char *text,
                               size_t length, Int128 *value)
{
    int64_t micros = 0;
    int32_t days = 0;
    bool parsed, truth;
    switch (type->kind) {
    case T_BOOLEAN:
        parsed = parse_boolean(text, length, &truth);
        *value = truth;
        return parsed;
    case T_DECIMAL:
        return parse_decimal(text, length, type, value);
    case T_DATE:
        parsed = parse_date(options, text, length, &days);
        *value = days;
        return parsed;
    case T_TIMESTAMP:
        parsed = parse_timestamp(options, text, length, &micros) ||
                 (is_date(options, text, length, &days) &&
                  date_to_timestamp(days, options->zone, &micros));
        *value = micros;
        return parsed;
    case T_TIMESTAMP_NTZ:
        parsed = options->ntz_pattern
                     ? pattern_parse_ntz(options->ntz_pattern, text, length, false, &micros)
                     : timestamp_ntz_parse(text, length, false, &micros);
        *value = micros;
        return parsed;
    default:
        return false;
    }
}

bool scalar_append(Column *column, const ReadOptions *options, const char *text, size_t length)
{
    const Type *type = column->type;
    int64_t integer;
    double real;
    Int128 value;
    if (type_is_integral(type))
        return number_parse_long(text, length, &integer) && scalar_append_integer(column, integer);
    if (type_is_text(type) || type_is_interval(type))
        return value_parse(column, text, length, options->zone) == PARSE_OK;
    if (type_is_real(type)) {
        if (!parse_real(&options->csv, text, length, type->kind == T_FLOAT, &real))
            return false;
        column_append_real(column, real);
        return true;
    }
    if (!parse_integer_form(type, options, text, length, &value))
        return false;
    column_append_integer(column, value);
    return true;
}
