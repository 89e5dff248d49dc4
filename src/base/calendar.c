#include "base/calendar.h"

CivilTime calendar_time(int64_t micros)
{
    uint64_t of_day = floor_mod(micros, MICROS_PER_DAY);
    uint32_t seconds = of_day / MICROS_PER_SECOND;
    return (CivilTime){ calendar_date(floor_div(micros, MICROS_PER_DAY)), seconds / 3600,
                        seconds / 60 % 60, seconds % 60, of_day % MICROS_PER_SECOND };
}

bool calendar_micros(CivilTime time, int64_t *micros)
{
    if (!calendar_is_valid(time.date) || (unsigned)time.hour > 23 || (unsigned)time.minute > 59 ||
        (unsigned)time.second > 59 || (unsigned)time.micro >= MICROS_PER_SECOND)
        return false;
    int64_t seconds = calendar_days(time.date) * SECONDS_PER_DAY + time.hour * 3600 +
                      time.minute * 60 + time.second;
    return !__builtin_add_overflow((__int128)seconds * MICROS_PER_SECOND, time.micro, micros);
}

int calendar_day_of_year(int64_t days)
{
    return days - calendar_days((CivilDate){ calendar_date(days).year, 1, 1 }) + 1;
}

int64_t calendar_add_months(int64_t days, int32_t months)
{
    CivilDate date = calendar_date(days);
    int64_t total = (int64_t)date.year * 12 + date.month - 1 + months;
    date.year = floor_div(total, 12);
    date.month = floor_mod(total, 12) + 1;
    date.day = MIN(date.day, calendar_month_length(date.year, date.month));
    return calendar_days(date);
}

const char *calendar_month_name(int month)
{
    static const char *const names[] = { "January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December" };
    return names[month - 1];
}

const char *calendar_weekday_name(int weekday)
{
    static const char *const names[] = { "Monday", "Tuesday",  "Wednesday", "Thursday",
                                         "Friday", "Saturday", "Sunday" };
    return names[weekday];
}
