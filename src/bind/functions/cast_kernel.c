/* Each conversion appends the value to `to`, or else appends nothing, which makes it NULL. */
#include "bind/functions/cast_kernel.h"

#include "base/datetime.h"
#include "base/interval.h"
#include "base/value_text.h"
#include "bind/functions/variant.h"
#include "bind/functions/words.h"

enum { QUOTED_BYTES_MAX = 200, MICROS_SCALE = 6 };

/* A value on its way from one column to another. */
typedef struct Conversion {
    KernelCall *call;
    const Column *from;
    int64_t row;
    Column *to;
} Conversion;

static void append_utf8(GString *out, const char *bytes, size_t length)
{
    for (const char *end = bytes + length, *bad; bytes < end; bytes = bad + 1) {
        bool is_valid = g_utf8_validate_len(bytes, end - bytes, &bad);
        g_string_append_len(out, bytes, bad - bytes);
        if (is_valid)
            break;
        g_string_append_unichar(out, *bad ? 0xFFFD : 0);
    }
}

static void reject(const Conversion *cast, ParseResult reason)
{
    KernelCall *call = cast->call;
    if (call->lenient)
        return;
    const char *code = "CAST_INVALID_INPUT";
    if (cast->from->type->kind == T_STRING && type_is_interval(cast->to->type))
        code = "INVALID_INTERVAL_FORMAT";
    else if (reason == PARSE_OVERFLOW && call->expr->cast_mode == CAST_STORE)
        code = "CAST_OVERFLOW_IN_TABLE_INSERT";
    else if (reason == PARSE_OVERFLOW && cast->to->type->kind == T_DECIMAL)
        code = "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION";
    else if (reason == PARSE_OVERFLOW && cast->from->type->kind != T_STRING)
        code = "CAST_OVERFLOW";
    GString *text = g_string_truncate(call->buffer, 0), *shown = arena_string(call->scratch);
    value_format(text, cast->from, cast->row, call->zone);
    append_utf8(shown, text->str, MIN(text->len, QUOTED_BYTES_MAX));
    kernel_fail(call, code, "cannot cast the %s '%s' to %s: it is %s",
                type_sql(call->scratch, cast->from->type), shown->str,
                type_sql(call->scratch, cast->to->type),
                reason == PARSE_OVERFLOW ? "out of range" : "malformed");
    error_hint(&call->error, "try_cast gives NULL for such a value.");
}

static void append_fitting(const Conversion *cast, Int128 value)
{
    if (number_fits(value, cast->to->type))
        column_append_integer(cast->to, value);
    else
        reject(cast, PARSE_OVERFLOW);
}

static void to_string(const Conversion *cast)
{
    GString *text = g_string_truncate(cast->call->buffer, 0);
    (cast->call->ansi ? value_format : value_format_without_ansi)(text, cast->from, cast->row,
                                                                  cast->call->zone);
    if (type_contains(cast->from->type, T_BINARY)) {
        const char *bytes = arena_copy(cast->call->scratch, text->str, text->len);
        size_t length = text->len;
        append_utf8(g_string_truncate(text, 0), bytes, length);
        if (text->len != length)
            kernel_tell_undecodable(cast->call, (Bytes){ bytes, length }, "the value is not UTF-8");
    }
    column_append_text(cast->to, text->str, text->len);
}

/* Without ANSI mode an integer may have a fraction, which is dropped. */
static Bytes without_fraction(Bytes text)
{
    value_trim(&text.data, &text.length);
    const char *point = memchr(text.data, '.', text.length);
    if (!point)
        return text;
    for (const char *at = point + 1; at < text.data + text.length; at++)
        if (!number_is_digit(*at))
            return text;
    size_t whole = point - text.data;
    return whole == (*text.data == '-' || *text.data == '+') ? (Bytes){ "0", 1 }
                                                             : (Bytes){ text.data, whole };
}

static void from_string(const Conversion *cast)
{
    Bytes text = column_bytes(cast->from, cast->row);
    if (!cast->call->ansi && type_is_integral(cast->to->type))
        text = without_fraction(text);
    ParseResult result = value_parse(cast->to, text.data, text.length, cast->call->zone);
    if (result != PARSE_OK)
        reject(cast, result);
}

static void to_decimal(const Conversion *cast, Decimal value)
{
    Int128 unscaled;
    if (decimal_convert(value, cast->to->type, &unscaled))
        column_append_integer(cast->to, unscaled);
    else
        reject(cast, PARSE_OVERFLOW);
}

static Int128 whole_part(Decimal value, Rounding rounding)
{
    Int128 whole = value.unscaled;
    if (value.scale)
        decimal_round(value, 0, rounding, &whole);
    return whole;
}

static void to_real(const Conversion *cast, Decimal value)
{
    char text[NUMBER_TEXT_MAX];
    float narrow;
    if (cast->to->type->kind == T_DOUBLE)
        APPEND(double, cast->to, decimal_to_double(value));
    else if (number_parse_float(text, decimal_format(text, value), &narrow))
        APPEND(float, cast->to, narrow);
}

/* The number counts the interval's last unit. */
static void to_interval(const Conversion *cast, Decimal value)
{
    static const Type whole = { .kind = T_DECIMAL, .precision = DECIMAL_MAX_PRECISION };
    Int128 units;
    if (decimal_multiply(value, (Decimal){ interval_unit_size(cast->to->type->to), 0 }, &whole,
                         &units))
        append_fitting(cast, units);
    else
        reject(cast, PARSE_OVERFLOW);
}

static void seconds_to_timestamp(const Conversion *cast, Decimal seconds)
{
    Int128 micros;
    if (cast->from->type->kind == T_BOOLEAN)
        column_append_integer(cast->to, seconds.unscaled);
    else if (!decimal_round(seconds, MICROS_SCALE, ROUND_DOWN, &micros))
        reject(cast, PARSE_OVERFLOW);
    else if (type_is_integral(cast->from->type))
        column_append_integer(cast->to, CLAMP(micros, INT64_MIN, INT64_MAX));
    else
        append_fitting(cast, micros);
}

/* From a boolean, an integer or a decimal. */
static void from_exact(const Conversion *cast)
{
    Decimal value = decimal_at(cast->from, cast->row);
    switch (cast->to->type->kind) {
    case T_BOOLEAN:
        APPEND(bool, cast->to, value.unscaled != 0);
        break;
    case T_DECIMAL:
        to_decimal(cast, value);
        break;
    case T_FLOAT:
    case T_DOUBLE:
        to_real(cast, value);
        break;
    case T_BINARY: {
        uint64_t bytes = GUINT64_TO_BE(value.unscaled);
        int width = type_width(cast->from->type);
        column_append_text(cast->to, (char *)&bytes + sizeof bytes - width, width);
        break;
    }
    case T_TIMESTAMP:
        seconds_to_timestamp(cast, value);
        break;
    case T_YEAR_MONTH:
    case T_DAY_TIME:
        to_interval(cast, value);
        break;
    default:
        if (cast->call->ansi)
            append_fitting(cast, whole_part(value, ROUND_DOWN));
        else
            column_append_integer(cast->to, whole_part(value, ROUND_DOWN));
    }
}

static void real_to_integer(const Conversion *cast, double value)
{
    int64_t whole = number_to_long(value);
    if (!cast->call->ansi)
        column_append_integer(cast->to, type_width(cast->to->type) == sizeof whole
                                            ? whole
                                            : CLAMP(whole, INT32_MIN, INT32_MAX));
    else if (fabs(value) <= 0x1p63)
        append_fitting(cast, whole);
    else
        reject(cast, PARSE_OVERFLOW);
}

static void from_real(const Conversion *cast)
{
    double value = column_real(cast->from, cast->row);
    Int128 unscaled;
    switch (cast->to->type->kind) {
    case T_BOOLEAN:
        APPEND(bool, cast->to, value != 0);
        break;
    case T_DECIMAL:
        if (decimal_from_double(value, cast->to->type, &unscaled))
            column_append_integer(cast->to, unscaled);
        else if (isfinite(value))
            reject(cast, PARSE_OVERFLOW);
        break;
    case T_FLOAT:
    case T_DOUBLE:
        column_append_real(cast->to, value);
        break;
    case T_TIMESTAMP:
        if (isfinite(value))
            real_to_integer(cast, value * MICROS_PER_SECOND);
        else
            reject(cast, PARSE_INVALID);
        break;
    default:
        real_to_integer(cast, value);
    }
}

/* To anything but a date or a timestamp it is NULL. */
static void from_date(const Conversion *cast)
{
    TypeKind kind = cast->to->type->kind;
    int64_t instant;
    if (kind != T_TIMESTAMP && kind != T_TIMESTAMP_NTZ)
        return;
    if (date_to_timestamp(VALUES(int32_t, cast->from)[cast->row],
                          kind == T_TIMESTAMP ? cast->call->zone : NULL, &instant))
        APPEND(int64_t, cast->to, instant);
    else
        reject(cast, PARSE_OVERFLOW);
}

static void from_timestamp(const Conversion *cast)
{
    int64_t micros = VALUES(int64_t, cast->from)[cast->row];
    GTimeZone *zone = cast->call->zone;
    switch (cast->to->type->kind) {
    case T_BOOLEAN:
        APPEND(bool, cast->to, micros != 0);
        break;
    case T_DECIMAL:
        to_decimal(cast, decimal_of_double((double)micros / MICROS_PER_SECOND));
        break;
    case T_FLOAT:
    case T_DOUBLE:
        column_append_real(cast->to, (double)micros / MICROS_PER_SECOND);
        break;
    case T_DATE:
        APPEND(int32_t, cast->to,
               timestamp_to_date(micros, cast->from->type->kind == T_TIMESTAMP ? zone : NULL));
        break;
    case T_TIMESTAMP_NTZ:
        APPEND(int64_t, cast->to, zone_to_local(zone, micros));
        break;
    case T_TIMESTAMP:
        APPEND(int64_t, cast->to, zone_to_instant(zone, micros));
        break;
    default:
        append_fitting(cast, floor_div(micros, MICROS_PER_SECOND));
    }
}

static void from_interval(const Conversion *cast)
{
    const Type *from = cast->from->type, *to = cast->to->type;
    int64_t value = column_integer(cast->from, cast->row);
    if (to->kind == from->kind)
        column_append_integer(
            cast->to, to->to == UNIT_SECOND ? value : value - value % interval_unit_size(to->to));
    else if (to->kind != T_DECIMAL)
        append_fitting(cast, value / interval_unit_size(from->to));
    else if (from->to == UNIT_SECOND)
        to_decimal(cast, (Decimal){ value, MICROS_SCALE });
    else
        to_decimal(cast, (Decimal){ value / interval_unit_size(from->to), 0 });
}

static void cast_value(KernelCall *call, const Column *from, int64_t row, Column *to);

static void from_nested(const Conversion *cast)
{
    Column *to = cast->to;
    if (to->type->kind == T_STRUCT) {
        column_append_row(to);
        for (int i = 0; i < to->type->fields.len; i++)
            cast_value(cast->call, &cast->from->children[i], cast->row, &to->children[i]);
        return;
    }
    Slice slice = VALUES(Slice, cast->from)[cast->row];
    int64_t first = to->children->rows;
    for (uint64_t i = 0; i < slice.length; i++) {
        cast_value(cast->call, cast->from->children, slice.offset + i, to->children);
        if (to->type->kind == T_MAP && column_is_null(to->children->children, first + i)) {
            column_truncate(to->children, first);
            return;
        }
    }
    column_append_slice(to, first);
}

static void convert(const Conversion *cast)
{
    const Type *from = cast->from->type, *to = cast->to->type;
    if (type_equal(from, to))
        column_append_from(cast->to, cast->from, cast->row);
    else if (from->kind == T_VARIANT || to->kind == T_VARIANT)
        variant_cast(cast->call, cast->from, cast->row, cast->to);
    else if (from->kind == T_STRING)
        from_string(cast);
    else if (to->kind == T_STRING)
        to_string(cast);
    else if (from->kind <= T_DECIMAL)
        from_exact(cast);
    else if (from->kind <= T_DOUBLE)
        from_real(cast);
    else if (from->kind == T_DATE)
        from_date(cast);
    else if (from->kind <= T_TIMESTAMP)
        from_timestamp(cast);
    else if (type_is_interval(from))
        from_interval(cast);
    else
        from_nested(cast);
}

static void cast_value(KernelCall *call, const Column *from, int64_t row, Column *to)
{
    int64_t rows = to->rows;
    if (!column_is_null(from, row))
        convert(&(Conversion){ call, from, row, to });
    if (to->rows == rows)
        column_append_null(to);
}

bool cast_try(KernelCall *call, const Column *from, int64_t row, Column *to)
{
    bool lenient = call->lenient, ansi = call->ansi;
    int64_t rows = to->rows;
    call->lenient = call->ansi = true;
    convert(&(Conversion){ call, from, row, to });
    call->lenient = lenient;
    call->ansi = ansi;
    return to->rows > rows;
}

/* The common casts have loops of their own. Each starts at the result's next row, and stops at
 * the first one that is NULL or not simple. */

static void strings_to_timestamps(KernelCall *call)
{
    const Text *texts = VALUES(Text, call->args);
    int64_t *instants = call->result->values, row = call->result->rows;
    while (row < call->rows && !column_is_null(call->args, row) &&
           timestamp_parse(text_data(&texts[row]), texts[row].length, call->zone, &instants[row]))
        row++;
    call->result->rows = row;
}

static void doubles_to_decimals(KernelCall *call)
{
    const Type *type = call->result->type;
    const double *reals = VALUES(double, call->args);
    void *values = call->result->values;
    int64_t limit = decimal_powers[MIN(type->precision, DECIMAL_64_BIT_PRECISION)];
    int64_t row = call->result->rows, rows = call->rows, unscaled;
    int scale = type->scale, width = type_width(type);
    for (; row < rows && !column_is_null(call->args, row) &&
           decimal_round_quickly(reals[row], scale, &unscaled) && ABS(unscaled) < limit;
         row++) {
        if (width == sizeof(int64_t))
            ((int64_t *)values)[row] = unscaled;
        else if (width == sizeof(int32_t))
            ((int32_t *)values)[row] = unscaled;
        else
            ((Int128 *)values)[row] = unscaled;
    }
    call->result->rows = row;
}

static void strings_to_dates(KernelCall *call)
{
    const Text *texts = VALUES(Text, call->args);
    int32_t *days = call->result->values;
    int64_t row = call->result->rows;
    while (row < call->rows && !column_is_null(call->args, row) &&
           date_parse(text_data(&texts[row]), texts[row].length, &days[row]))
        row++;
    call->result->rows = row;
}

static void doubles_to_ints(KernelCall *call)
{
    const double *reals = VALUES(double, call->args);
    int32_t *ints = call->result->values;
    int64_t row = call->result->rows;
    for (; row < call->rows && !column_is_null(call->args, row) && fabs(reals[row]) < INT32_MAX;
         row++)
        ints[row] = (int32_t)reals[row];
    call->result->rows = row;
}

/* Valid text stays where it is. */
static void bytes_to_strings(KernelCall *call)
{
    int64_t row = call->result->rows;
    for (; row < call->rows && !column_is_null(call->args, row); row++) {
        Bytes bytes = kernel_bytes(call, 0, row);
        if (!g_utf8_validate_len(bytes.data, bytes.length, NULL))
            break;
        VALUES(Text, call->result)[row] = ARG(Text, call, 0, row);
    }
    call->result->rows = row;
}

static BatchKernel *quick_loop(const Type *from, const Type *to)
{
    if (from->kind == T_BINARY && to->kind == T_STRING)
        return bytes_to_strings;
    if (from->kind == T_STRING && to->kind == T_TIMESTAMP)
        return strings_to_timestamps;
    if (from->kind == T_STRING && to->kind == T_DATE)
        return strings_to_dates;
    if (from->kind == T_DOUBLE && to->kind == T_DECIMAL && type_width(to) >= sizeof(int32_t))
        return doubles_to_decimals;
    if (from->kind == T_DOUBLE && to->kind == T_INT)
        return doubles_to_ints;
    return NULL;
}

static bool cast_words(KernelCall *call)
{
    const Type *from = call->args->type, *to = call->result->type;
    if (from->kind == T_DATE &&
        (to->kind == T_TIMESTAMP_NTZ || (to->kind == T_TIMESTAMP && zone_is_utc(call->zone))))
        return words_multiply(call, MICROS_PER_DAY);
    return from->kind >= T_BYTE && from->kind <= T_DECIMAL && to->kind >= T_BYTE &&
           to->kind <= T_DECIMAL &&
           words_round(call, to->kind == T_DECIMAL ? ROUND_HALF_UP : ROUND_DOWN);
}

void cast_batch(KernelCall *call)
{
    if (cast_words(call))
        return;
    Column *result = call->result;
    BatchKernel *quick = quick_loop(call->args->type, result->type);
    while (result->rows < call->rows && !call->error.code) {
        if (quick)
            quick(call);
        if (result->rows < call->rows)
            cast_value(call, call->args, result->rows, result);
    }
}
