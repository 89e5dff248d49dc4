/* base/datetime.h: dates and timestamps to and from text, as Spark's casts have them.
 * The parsers take text that need not end with a NUL, read no byte beyond it, and return false
 * if it is not valid. They skip white space at both ends, and are fastest on ISO 8601. */
#pragma once
#include "base/calendar.h"
#include "base/zone.h"

/* [+-]yyyy[-m[m][-d[d][( |T)anything]]] */
[[nodiscard]] bool date_parse(const char *text, size_t length, int32_t *days);

/* A date as above, then maybe (space|T)h[h][:m[m][:s[s][.fraction][zone]]]; or a time alone,
 * which is taken to be today's. `zone` applies if the text names none. */
[[nodiscard]] bool timestamp_parse(const char *text, size_t length, GTimeZone *zone,
                                   int64_t *instant);

/* The same for a TIMESTAMP_NTZ. A zone in the text is ignored if `allow_zone`, as in a cast, and
 * refused otherwise, as when a file is read. A time alone is refused. */
[[nodiscard]] bool timestamp_ntz_parse(const char *text, size_t length, bool allow_zone,
                                       int64_t *local);

/* epoch, now, today, tomorrow or yesterday, which Spark knows only in constants. */
[[nodiscard]] bool timestamp_parse_special(const char *text, size_t length, GTimeZone *zone,
                                           int64_t now, int64_t *instant);

/* The formatters write no NUL and return the length, which is less than this. */
enum { DATETIME_TEXT_MAX = 48 };

/* 2024-01-31 */
int date_format(char *out, int32_t days);
/* 2024-01-31 10:00:00.5 on the zone's clocks. For a TIMESTAMP_NTZ pass no zone. */
int timestamp_format(char *out, int64_t instant, GTimeZone *zone);
/* 2024-01-31T10:00:00.500+05:30 (or Z), with `digits` of the fraction, 0 to 6, cut off and not
 * rounded. Without `with_offset` it ends after the fraction. */
int timestamp_format_iso(char *out, int64_t instant, GTimeZone *zone, int digits, bool with_offset);

/* +05:30, with seconds only if there are any; `separator` is ':' or NUL for none. */
int offset_format(char *out, int seconds, char separator);

/* The date on the zone's clocks. */
static inline int32_t timestamp_to_date(int64_t instant, GTimeZone *zone)
{
    return floor_div(zone_to_local(zone, instant), MICROS_PER_DAY);
}

/* The start of that day. False if it is beyond the range of timestamps. */
[[nodiscard]] bool date_to_timestamp(int64_t days, GTimeZone *zone, int64_t *instant);

/* A time as it was written: with an offset, with a zone, or with neither. */
typedef struct WrittenTime {
    int64_t local;
    bool has_offset;
    int offset; /* seconds east of UTC */
    GTimeZone *zone;
} WrittenTime;

/* Sets the offset or the zone from an id that zone_find knows. */
[[nodiscard]] bool written_time_set_zone(WrittenTime *time, const char *id, size_t length);
/* `zone` applies if none was written. False if it is beyond the range of timestamps. */
[[nodiscard]] bool written_time_instant(const WrittenTime *time, GTimeZone *zone, int64_t *instant);
