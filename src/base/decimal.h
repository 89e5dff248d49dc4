/* base/decimal.h: exact arithmetic on decimals of up to 38 digits.
 * A function that gives a decimal rounds it half up to the scale of `type`, unless it takes a
 * Rounding, and returns false if the result does not fit the type's precision. */
#pragma once
#include "base/number.h"

#include <math.h>

/* unscaled / 10^scale. The scale may be negative. */
typedef struct Decimal {
    Int128 unscaled;
    int scale;
} Decimal;

typedef enum Rounding {
    ROUND_HALF_UP, /* halves go away from zero */
    ROUND_HALF_EVEN,
    ROUND_DOWN, /* towards zero */
    ROUND_FLOOR,
    ROUND_CEILING,
} Rounding;

/* Any number of so many digits fits in 64 bits. */
enum { DECIMAL_64_BIT_PRECISION = 18 };

extern const Int128 decimal_powers[DECIMAL_MAX_PRECISION + 1];

static inline bool decimal_fits(Int128 unscaled, int precision)
{
    return unscaled < decimal_powers[precision] && unscaled > -decimal_powers[precision];
}

/* The value of a DECIMAL or integer column. */
static inline Decimal decimal_at(const Column *column, int64_t row)
{
    return (Decimal){ column_integer(column, row), column->type->scale };
}

/* At least 1. */
int decimal_digit_count(Int128 unscaled);

/* The unscaled value at another scale; false beyond 38 digits. */
bool decimal_round(Decimal value, int scale, Rounding rounding, Int128 *result);
bool decimal_convert(Decimal value, const Type *type, Int128 *result);

bool decimal_add(Decimal a, Decimal b, const Type *type, Int128 *result);
bool decimal_multiply(Decimal a, Decimal b, const Type *type, Int128 *result);
/* For these two, b is not zero. The remainder has the sign of a. */
bool decimal_divide(Decimal a, Decimal b, const Type *type, Rounding rounding, Int128 *result);
bool decimal_remainder(Decimal a, Decimal b, const Type *type, Int128 *result);

/* The digits that Java prints for a finite value. */
Decimal decimal_of_double(double value);

/* The nearest unscaled value at that scale, unless the double is too large or too near a half
 * for floating-point arithmetic to tell. */
static inline bool decimal_round_quickly(double value, int scale, int64_t *unscaled)
{
    if (scale < 0 || scale >= EXACT_POWERS)
        return false;
    double scaled = value * number_powers[scale];
    if (!(fabs(scaled) < 1e13))
        return false;
    *unscaled = (int64_t)(scaled + copysign(0.5, scaled));
    return fabs(scaled - (double)*unscaled) < 0.49;
}

/* Rounds the digits that Java prints, so 1.005 gives 1.01. False for NaN and infinities too. */
bool decimal_from_double(double value, const Type *type, Int128 *result);
/* Correctly rounded. */
double decimal_to_double(Decimal value);

typedef enum ParseResult { PARSE_OK, PARSE_INVALID, PARSE_OVERFLOW } ParseResult;

/* The syntax of number_parse_double. */
ParseResult decimal_parse(const char *text, size_t length, const Type *type, Int128 *result);
/* Without an exponent, for a scale from 0 to 38. Writes a NUL too; returns the length. */
int decimal_format(char buffer[NUMBER_TEXT_MAX], Decimal value);
/* As Java's BigDecimal prints it, which has an exponent below a millionth: 1.5E-7. */
void decimal_append_as_java(GString *out, Decimal value);
