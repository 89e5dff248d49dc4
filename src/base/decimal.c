/* Decimal arithmetic: magnitudes of 256 bits, rounded once at the end. */
#include "base/decimal.h"

#include <stdio.h>

#define THREE_POWERS(base) (base), (base) * 10, (base) * 100
#define NINE_POWERS(base)                                                                          \
    THREE_POWERS(base), THREE_POWERS((base) * 1000), THREE_POWERS((base) * 1000000)
#define E9 ((Int128)1000000000)
#define E18 ((Int128)1000000000000000000)

const Int128 decimal_powers[DECIMAL_MAX_PRECISION + 1] = {
    NINE_POWERS((Int128)1),      NINE_POWERS(E9), NINE_POWERS(E18), NINE_POWERS((E18) * (E9)),
    THREE_POWERS((E18) * (E18)),
};

typedef struct Wide {
    UInt128 high, low;
} Wide;

static Wide magnitude_of(Int128 value)
{
    return (Wide){ 0, value < 0 ? -(UInt128)value : (UInt128)value };
}

static bool wide_less(Wide a, Wide b)
{
    return a.high < b.high || (a.high == b.high && a.low < b.low);
}

static Wide wide_add(Wide a, Wide b)
{
    return (Wide){ a.high + b.high + (a.low + b.low < a.low), a.low + b.low };
}

static Wide wide_subtract(Wide a, Wide b)
{
    return (Wide){ a.high - b.high - (a.low < b.low), a.low - b.low };
}

static inline Wide wide_product(UInt128 a, UInt128 b)
{
    if (!((a | b) >> 64))
        return (Wide){ 0, a * b };
    UInt128 a_low = (uint64_t)a, a_high = a >> 64, b_low = (uint64_t)b, b_high = b >> 64;
    Wide product = { a_high * b_high, a_low * b_low };
    product = wide_add(product, (Wide){ a_low * b_high >> 64, a_low * b_high << 64 });
    return wide_add(product, (Wide){ a_high * b_low >> 64, a_high * b_low << 64 });
}

/* Multiplies by a power of ten. False if that takes more than 256 bits. */
static bool wide_shift(Wide *value, int digits)
{
    for (; digits > 0 && (value->high || value->low); digits -= DECIMAL_MAX_PRECISION) {
        UInt128 factor = decimal_powers[MIN(digits, DECIMAL_MAX_PRECISION)], high;
        Wide product = wide_product(value->low, factor);
        if (__builtin_mul_overflow(value->high, factor, &high) ||
            __builtin_add_overflow(product.high, high, &product.high))
            return false;
        *value = product;
    }
    return true;
}

/* Returns the quotient and leaves the remainder in *dividend. The divisor is below 2^255. */
static Wide wide_divide(Wide *dividend, Wide divisor)
{
    if (!dividend->high && !divisor.high) {
        Wide quotient = { 0, dividend->low / divisor.low };
        dividend->low -= quotient.low * divisor.low;
        return quotient;
    }
    Wide rest = { 0 }, bits = *dividend; /* the quotient moves in as the dividend moves out */
    for (int i = 0; i < 256; i++) {
        rest = wide_add(rest, rest);
        rest.low |= bits.high >> 127;
        bits = wide_add(bits, bits);
        if (!wide_less(rest, divisor)) {
            rest = wide_subtract(rest, divisor);
            bits.low |= 1;
        }
    }
    *dividend = rest;
    return bits;
}

static inline bool rounds_away(Wide quotient, Wide rest, Wide divisor, bool negative,
                               Rounding rounding)
{
    Wide missing = wide_subtract(divisor, rest);
    switch (rounding) {
    case ROUND_HALF_UP:
        return !wide_less(rest, missing);
    case ROUND_HALF_EVEN:
        return quotient.low & 1 ? !wide_less(rest, missing) : wide_less(missing, rest);
    case ROUND_DOWN:
        return false;
    default:
        return (rest.high || rest.low) && negative == (rounding == ROUND_FLOOR);
    }
}

/* dividend * 10^shift / divisor, rounded to a whole number of at most `precision` digits. */
static bool finish_wide(Wide dividend, Wide divisor, int shift, bool negative, Rounding rounding,
                        int precision, Int128 *result)
{
    if (!wide_shift(&dividend, shift))
        return false;
    /* Any divisor that is this large leaves less than half. */
    if (!wide_shift(&divisor, -shift) || divisor.high >> 127)
        divisor = (Wide){ ~(UInt128)0 >> 1, 0 };
    Wide quotient = dividend;
    if (divisor.high || divisor.low != 1) {
        quotient = wide_divide(&dividend, divisor);
        if (rounds_away(quotient, dividend, divisor, negative, rounding))
            quotient = wide_add(quotient, (Wide){ 0, 1 });
    }
    *result = negative ? -quotient.low : quotient.low;
    return !quotient.high && quotient.low < (UInt128)decimal_powers[precision];
}

/* The same. Nearly all amounts stay within 128 bits, and are divided by less than 64. */
G_ALWAYS_INLINE static inline bool finish(Wide dividend, Wide divisor, int shift, bool negative,
                                          Rounding rounding, int precision, Int128 *result)
{
    uint64_t bottom;
    if (dividend.high || dividend.low >> 64 || divisor.low >> 64 ||
        ABS(shift) > DECIMAL_64_BIT_PRECISION ||
        __builtin_mul_overflow((uint64_t)divisor.low, (uint64_t)decimal_powers[MAX(-shift, 0)],
                               &bottom))
        return finish_wide(dividend, divisor, shift, negative, rounding, precision, result);
    UInt128 top = dividend.low * (uint64_t)decimal_powers[MAX(shift, 0)], quotient = top;
    if (bottom != 1) {
        quotient = top >> 64 ? top / bottom : (uint64_t)top / bottom;
        quotient += rounds_away((Wide){ 0, quotient }, (Wide){ 0, top - quotient * bottom },
                                (Wide){ 0, bottom }, negative, rounding);
    }
    *result = negative ? -quotient : quotient;
    return quotient < (UInt128)decimal_powers[precision];
}

G_ALWAYS_INLINE static inline bool finish_as(Wide magnitude, int scale, bool negative,
                                             const Type *type, Int128 *result)
{
    return finish(magnitude, (Wide){ 0, 1 }, type->scale - scale, negative, ROUND_HALF_UP,
                  type->precision, result);
}

int decimal_digit_count(Int128 unscaled)
{
    int count = 1;
    while (count <= DECIMAL_MAX_PRECISION && !decimal_fits(unscaled, count))
        count++;
    return count;
}

bool decimal_round(Decimal value, int scale, Rounding rounding, Int128 *result)
{
    return finish(magnitude_of(value.unscaled), (Wide){ 0, 1 }, scale - value.scale,
                  value.unscaled < 0, rounding, DECIMAL_MAX_PRECISION, result);
}

bool decimal_convert(Decimal value, const Type *type, Int128 *result)
{
    return finish_as(magnitude_of(value.unscaled), value.scale, value.unscaled < 0, type, result);
}

/* Sets the magnitudes of both at one scale, and returns it. */
static int align(Decimal a, Decimal b, Wide *left, Wide *right)
{
    *left = magnitude_of(a.unscaled);
    *right = magnitude_of(b.unscaled);
    wide_shift(left, b.scale - a.scale);
    wide_shift(right, a.scale - b.scale);
    return MAX(a.scale, b.scale);
}

bool decimal_add(Decimal a, Decimal b, const Type *type, Int128 *result)
{
    Wide left, right;
    int scale = align(a, b, &left, &right);
    if ((a.unscaled < 0) == (b.unscaled < 0))
        return finish_as(wide_add(left, right), scale, a.unscaled < 0, type, result);
    if (wide_less(left, right))
        return finish_as(wide_subtract(right, left), scale, b.unscaled < 0, type, result);
    return finish_as(wide_subtract(left, right), scale, a.unscaled < 0, type, result);
}

bool decimal_multiply(Decimal a, Decimal b, const Type *type, Int128 *result)
{
    return finish_as(wide_product(magnitude_of(a.unscaled).low, magnitude_of(b.unscaled).low),
                     a.scale + b.scale, (a.unscaled < 0) != (b.unscaled < 0), type, result);
}

bool decimal_divide(Decimal a, Decimal b, const Type *type, Rounding rounding, Int128 *result)
{
    return finish(magnitude_of(a.unscaled), magnitude_of(b.unscaled),
                  type->scale + b.scale - a.scale, (a.unscaled < 0) != (b.unscaled < 0), rounding,
                  type->precision, result);
}

bool decimal_remainder(Decimal a, Decimal b, const Type *type, Int128 *result)
{
    Wide left, right;
    int scale = align(a, b, &left, &right);
    wide_divide(&left, right);
    return finish_as(left, scale, a.unscaled < 0, type, result);
}

Decimal decimal_of_double(double value)
{
    Digits digits = number_digits(value, false);
    return (Decimal){ digits.digits, -digits.exponent };
}

bool decimal_from_double(double value, const Type *type, Int128 *result)
{
    int64_t quick;
    if (!decimal_round_quickly(value, type->scale, &quick))
        return isfinite(value) && decimal_convert(decimal_of_double(value), type, result);
    *result = quick;
    return decimal_fits(quick, type->precision);
}

double decimal_to_double(Decimal value)
{
    if (magnitude_of(value.unscaled).low >> 53 == 0 && value.scale >= 0 &&
        value.scale < EXACT_POWERS)
        return (double)(int64_t)value.unscaled / number_powers[value.scale];
    char text[2 * NUMBER_TEXT_MAX];
    int length = decimal_format(text, (Decimal){ value.unscaled, 0 });
    length += snprintf(text + length, NUMBER_TEXT_MAX, "e%d", -value.scale);
    double result;
    number_parse_double_slowly(text, length, &result);
    return result;
}

/* Reads what follows the E, held within bounds that no text is long enough to make up for. */
static int64_t parse_exponent(const char *at, const char *end)
{
    int64_t exponent, limit = INT64_C(1) << 40;
    if (!number_parse_long(at, end - at, &exponent))
        return *at == '-' ? -limit : limit;
    return CLAMP(exponent, -limit, limit);
}

ParseResult decimal_parse(const char *text, size_t length, const Type *type, Int128 *result)
{
    if (!number_is_well_formed(text, length))
        return PARSE_INVALID;
    const char *end = text + length, *at = text + (*text == '-' || *text == '+'), *point = at;
    while (point < end && number_is_digit(*point))
        point++;
    const char *last = point;
    while (last < end && *last != 'e' && *last != 'E')
        last++;

    /* Half up needs only the first digit that is dropped. */
    int64_t wanted = point - at + type->scale + (last < end ? parse_exponent(last + 1, end) : 0);
    Int128 value = 0, full = decimal_powers[type->precision - 1];
    for (; wanted >= 0 && (at < last || value); wanted--) {
        at += at < last && *at == '.';
        int digit = at < last ? *at++ - '0' : 0;
        if (wanted && value >= full)
            return PARSE_OVERFLOW;
        value = wanted ? value * 10 + digit : value + (digit >= 5);
    }
    *result = *text == '-' ? -value : value;
    return decimal_fits(value, type->precision) ? PARSE_OK : PARSE_OVERFLOW;
}

int decimal_format(char buffer[NUMBER_TEXT_MAX], Decimal value)
{
    char digits[NUMBER_TEXT_MAX], *end = digits + sizeof digits, *first = end;
    UInt128 rest = magnitude_of(value.unscaled).low;
    for (int place = 0; rest || place <= value.scale; place++) {
        UInt128 tenth = rest >> 64 ? rest / 10 : (uint64_t)rest / 10;
        if (place && place == value.scale)
            *--first = '.';
        *--first = '0' + (rest - tenth * 10);
        rest = tenth;
    }
    if (value.unscaled < 0)
        *--first = '-';
    *(char *)mempcpy(buffer, first, end - first) = '\0';
    return end - first;
}

void decimal_append_as_java(GString *out, Decimal value)
{
    char text[NUMBER_TEXT_MAX];
    int digits = decimal_digit_count(value.unscaled), exponent = digits - 1 - value.scale;
    if (exponent < -6)
        value.scale = digits - 1;
    g_string_append_len(out, text, decimal_format(text, value));
    if (exponent < -6)
        g_string_append_printf(out, "E%d", exponent);
}
