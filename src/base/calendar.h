/* base/calendar.h: arithmetic in the proleptic Gregorian calendar, which knows no time zones.
 * Days count from 1970-01-01 and microseconds from its midnight. Year 0 is 1 BC. */
#pragma once
#include "base/arena.h"

#define MICROS_PER_MILLI INT64_C(1000)
#define MICROS_PER_SECOND INT64_C(1000000)
#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (60 * MICROS_PER_MINUTE)
#define MICROS_PER_DAY (24 * MICROS_PER_HOUR)
#define SECONDS_PER_DAY INT64_C(86400)

typedef struct CivilDate {
    int year, month, day; /* month and day count from 1 */
} CivilDate;

typedef struct CivilTime {
    CivilDate date;
    int hour, minute, second, micro;
} CivilTime;

/* Both for a positive divisor. */
static inline int64_t floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t floor_mod(int64_t value, int64_t divisor)
{
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline bool calendar_is_leap(int64_t year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline int calendar_month_length(int64_t year, int month)
{
    return month == 2 ? 28 + calendar_is_leap(year) : 30 + ((month ^ (month >> 3)) & 1);
}

static inline bool calendar_is_valid(CivilDate date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= calendar_month_length(date.year, date.month);
}

/* The conversions count years from March, which puts the leap day last, in eras of 400 years. */
enum { DAYS_PER_ERA = 146097, DAYS_FROM_MARCH_OF_YEAR_0 = 719468 };

static inline int64_t calendar_days(CivilDate date)
{
    int64_t year = (int64_t)date.year - (date.month <= 2), era = floor_div(year, 400);
    uint32_t years = year - era * 400, months = date.month + (date.month > 2 ? -3 : 9);
    uint32_t days = years * 365 + years / 4 - years / 100 + (153 * months + 2) / 5 + date.day - 1;
    return era * DAYS_PER_ERA + days - DAYS_FROM_MARCH_OF_YEAR_0;
}

static inline CivilDate calendar_date(int64_t days)
{
    int64_t era = floor_div(days + DAYS_FROM_MARCH_OF_YEAR_0, DAYS_PER_ERA);
    uint32_t rest = days + DAYS_FROM_MARCH_OF_YEAR_0 - era * DAYS_PER_ERA;
    uint32_t years = (rest - rest / 1460 + rest / 36524 - rest / 146096) / 365;
    rest -= years * 365 + years / 4 - years / 100;
    uint32_t months = (5 * rest + 2) / 153;
    return (CivilDate){ era * 400 + years + (months >= 10), months < 10 ? months + 3 : months - 9,
                        rest - (153 * months + 2) / 5 + 1 };
}

/* 0 for Monday to 6 for Sunday. */
static inline int calendar_weekday(int64_t days)
{
    return floor_mod(days + 3, 7);
}

CivilTime calendar_time(int64_t micros);
/* False if a field is out of range or the result does not fit. */
[[nodiscard]] bool calendar_micros(CivilTime time, int64_t *micros);
int calendar_day_of_year(int64_t days);
/* Stops at the end of a shorter month. */
int64_t calendar_add_months(int64_t days, int32_t months);
/* In English: "January" for 1, "Monday" for 0. */
const char *calendar_month_name(int month);
const char *calendar_weekday_name(int weekday);
