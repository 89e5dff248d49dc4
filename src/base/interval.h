/* base/interval.h: intervals to and from text. A value is a number of months for a T_YEAR_MONTH
 * type, and of microseconds for a T_DAY_TIME type. */
#pragma once
#include "base/column.h"
#include "base/error.h"

/* The literal INTERVAL '<text>' <from> TO <to>, such as '1-2' or '-3 04:05:06.7', where `type`
 * gives the fields; also a cast from STRING, whose text may be that whole literal. */
[[nodiscard]] bool interval_parse(const char *text, size_t length, const Type *type, int64_t *value,
                                  Error *err);

/* An interval written with units. It may mix months with days, which neither type can hold. */
typedef struct UnitInterval {
    int32_t months;
    int64_t days, micros;
    IntervalUnit from, to; /* the largest and the smallest unit that was named */
} UnitInterval;

/* "1 year 2 months", "interval -1.5 seconds", "10 minutes": a watermark's delay, a window's width,
 * a table property, or the amounts and units of a literal joined by spaces. Units run from
 * microseconds to years. */
[[nodiscard]] bool interval_parse_units(const char *text, size_t length, UnitInterval *interval,
                                        Error *err);

/* The type and value of such a literal. NULL if it mixes years or months with smaller units. */
[[nodiscard]] const Type *interval_from_units(Arena *arena, UnitInterval interval, int64_t *value,
                                              Error *err);

/* The length in microseconds of an interval with units, in which a day has 24 hours. Months and
 * years are refused. */
[[nodiscard]] bool interval_parse_duration(const char *text, int64_t *micros, Error *err);

/* Whether it is a unit of interval_parse_units, singular or plural, in any case. */
bool interval_is_unit(const char *word, size_t length);

/* Months or microseconds in one of the unit. */
int64_t interval_unit_size(IntervalUnit unit);

/* Appends it as a cast to STRING does: INTERVAL '1 02:03' DAY TO MINUTE. */
void interval_format(GString *out, const Type *type, int64_t value);

/* A value of the type T_CALENDAR, whose three parts are not converted into each other. */
typedef struct CalendarInterval {
    int32_t months, days;
    int64_t micros;
} CalendarInterval;

static inline CalendarInterval calendar_interval_at(const Column *column, int64_t row)
{
    CalendarInterval interval = { 0 };
    const Text *text = &VALUES(Text, column)[row];
    memcpy(&interval, text_data(text), MIN(text->length, sizeof interval));
    return interval;
}

/* False, with nothing appended, if a part is out of its range. */
[[nodiscard]] bool calendar_interval_append(Column *column, Int128 months, Int128 days,
                                            Int128 micros);
/* Appends what interval_parse_units reads. */
[[nodiscard]] bool calendar_interval_parse(Column *column, const char *text, size_t length);
/* 1 years 2 days 0.5 seconds */
void calendar_interval_format(GString *out, CalendarInterval interval);
