/* source/spelling.h: numbers and dates as people and spreadsheets write them, which Spark's readers
 * do not know. Each is put into the usual form, unless it has two readings. */
#pragma once
#include "base/arena.h"

typedef enum Spelling {
    SPELLING_UNKNOWN,
    /* These have one reading: */
    SPELLING_GROUPED,       /* 1,234.5 */
    SPELLING_DECIMAL_COMMA, /* 1.234,5 */
    SPELLING_NEGATIVE,      /* (12.5), 12.5-, or with a typographic minus */
    SPELLING_DATE,          /* 2024/01/31, 31 Jan 2024 or Jan 31, 2024 */
    SPELLING_TIME,          /* the same with a time of day */
    /* These do not: */
    SPELLING_MARK_OPEN,  /* 1,234 */
    SPELLING_ORDER_OPEN, /* 01/02/2024, and any date with a year of two digits */
    SPELLING_DAY_COUNT,  /* 45293 */
} Spelling;

static inline bool spelling_is_clear(Spelling spelling)
{
    return spelling != SPELLING_UNKNOWN && spelling < SPELLING_MARK_OPEN;
}

/* What is known of the mark before a fraction. */
typedef enum DecimalMark {
    MARK_OPEN,
    MARK_POINT,
    MARK_COMMA,
    MARK_SEEMS_COMMA, /* the file has some decimal commas; other numbers may still have points */
} DecimalMark;

typedef struct Respelt {
    char text[128];
    size_t length;
} Respelt;

/* These fill *usual if the spelling is clear. */
Spelling respell_number(const char *text, size_t length, DecimalMark mark, Respelt *usual);
Spelling respell_time(const char *text, size_t length, Respelt *usual);

/* What keeps a value from being read, and what settles it; NULL unless it has two readings. */
const char *spelling_doubt(Spelling spelling);

/* The mark of a language tag such as de-DE; MARK_OPEN if the tag is not known. */
DecimalMark decimal_mark_of(const char *locale);
