/* base/number.h: integers and floating-point numbers to and from text.
 * Parsers take the whole of (text, length), read nothing beyond it and allow no spaces. */
#pragma once
#include "base/column.h"

/* Room for any number that this file or base/decimal.h formats, with a NUL after it. */
enum { NUMBER_TEXT_MAX = 48 };

static inline bool number_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Whether a type that is kept as an integer of up to 64 bits has room for the value. */
static inline bool number_fits(Int128 value, const Type *type)
{
    Int128 limit = (Int128)1 << (8 * type_width(type) - 1);
    return value >= -limit && value < limit;
}

/* As Java converts: towards zero, stopping at the ends of the range, and 0 for NaN. */
static inline int64_t number_to_long(double value)
{
    if (value >= 0x1p63)
        return INT64_MAX;
    return value > -0x1p63 ? (int64_t)value : value < 0 ? INT64_MIN : 0;
}

/* Digits after an optional sign. False for anything else, and beyond 64 bits. */
static inline bool number_parse_long(const char *text, size_t length, int64_t *value)
{
    const char *end = text + length;
    bool negative = length && *text == '-';
    text += length && (negative || *text == '+');
    while (G_UNLIKELY(end - text > 19) && *text == '0')
        text++;
    if (text == end || end - text > 19)
        return false;
    uint64_t magnitude = 0;
    for (; text < end; text++) {
        if (!number_is_digit(*text))
            return false;
        magnitude = magnitude * 10 + (*text - '0');
    }
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return magnitude <= (uint64_t)INT64_MAX + negative;
}

/* The powers of ten that a double holds exactly. */
enum { EXACT_POWERS = 23 };
extern const double number_powers[EXACT_POWERS];

/* Whether it has the syntax of number_parse_double. */
bool number_is_well_formed(const char *text, size_t length);
bool number_parse_double_slowly(const char *text, size_t length, double *value);

/* A sign, digits with a point, and an exponent, each optional; correctly rounded. Words such
 * as NaN are left to number_parse_special. */
static inline bool number_parse_double(const char *text, size_t length, double *value)
{
    const char *end = text + length, *at = text + (length && *text == '-'), *first = at;
    uint64_t digits = 0;
    for (; at < end && number_is_digit(*at); at++)
        digits = digits * 10 + (*at - '0');
    const char *point = at;
    if (at < end && *at == '.')
        for (at++; at < end && number_is_digit(*at); at++)
            digits = digits * 10 + (*at - '0');
    if (G_UNLIKELY(at != end || point == first || end - first > 19 || digits >> 53))
        return number_parse_double_slowly(text, length, value);
    /* Both operands are exact, so the one rounding is the right one. */
    double magnitude = (double)(int64_t)digits / number_powers[MAX(end - point - 1, 0)];
    *value = first == text ? magnitude : -magnitude;
    return true;
}

/* The same syntax, rounded once to single precision. */
bool number_parse_float(const char *text, size_t length, float *value);
/* NaN, and Inf or Infinity with an optional sign, in any case. */
bool number_parse_special(const char *text, size_t length, double *value);

/* The digits that Java prints for a value, which is digits * 10^exponent. Below 2^53 they are
 * the fewest that read back as it. */
typedef struct Digits {
    int64_t digits;
    int exponent;
} Digits;
/* Of a finite value; `single` says that it came from a float. */
Digits number_digits(double value, bool single);

/* These write a NUL too, and return the length without it. */
int number_format_long(char buffer[NUMBER_TEXT_MAX], int64_t value);
/* As Java prints them: 1.0, 1.0E-4, 1.23456789E7, NaN, -Infinity. */
int number_format_double(char buffer[NUMBER_TEXT_MAX], double value);
int number_format_float(char buffer[NUMBER_TEXT_MAX], float value);

/* Such as 512m or 2GiB, in powers of 1,024. Zero if it is not a size. */
int64_t number_parse_size(const char *text);
