/* base/value_text.h: values to and from text, as Spark's casts from and to STRING have them. */
#pragma once
#include "base/decimal.h"

/* Appends a value of any type: 1.0E7, [1, null], {a -> 1}. NULL is written as "null". A BINARY
 * value is written as its bytes, which need not be UTF-8. */
void value_format(GString *out, const Column *column, int64_t row, GTimeZone *zone);
/* The same, but a decimal below a millionth is written as 1.5E-7. */
void value_format_without_ansi(GString *out, const Column *column, int64_t row, GTimeZone *zone);
/* The same as DataFrame.show() has it: NULL in capitals, and BINARY as [0A FF]. */
void value_show(GString *out, const Column *column, int64_t row, GTimeZone *zone);

/* Appends the value that the text stands for to a column that is not nested, or else appends
 * nothing. White space at the ends counts only for STRING and BINARY. */
ParseResult value_parse(Column *column, const char *text, size_t length, GTimeZone *zone);

/* t, true, y, yes, 1 and their opposites, in any case. */
bool value_parse_boolean(const char *text, size_t length, bool *value);

/* Drops spaces and control characters from both ends. */
static inline void value_trim(const char **text, size_t *length)
{
    for (; *length && ((unsigned char)**text <= ' ' || **text == 0x7f); --*length)
        ++*text;
    while (*length && ((unsigned char)(*text)[*length - 1] <= ' ' || (*text)[*length - 1] == 0x7f))
        --*length;
}

/* Adds a row from a value in text, or NULL, for each column. One that does not parse is NULL. */
void batch_append_texts(Batch *batch, const char *const *values);
