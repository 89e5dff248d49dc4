/* base/datetime_pattern.h: Spark's datetime patterns, which are those of Java's
 * DateTimeFormatter with a few letters taken away: `yyyy-MM-dd['T'HH:mm:ss.SSSXXX]`.
 * A compiled pattern is immutable and may be shared between threads. */
#pragma once
#include "base/datetime.h"

typedef struct DatetimePattern DatetimePattern;

/* Some letters, such as E for the day of the week, can be printed but not parsed. */
typedef enum PatternUse { PATTERN_FORMAT, PATTERN_PARSE } PatternUse;

[[nodiscard]] const DatetimePattern *pattern_compile(Arena *arena, const char *text, PatternUse use,
                                                     Error *err);

/* The whole text must match. Missing fields are those of 1970-01-01 00:00:00, and `zone` applies
 * if the text names none. */
[[nodiscard]] bool pattern_parse_timestamp(const DatetimePattern *pattern, const char *text,
                                           size_t length, GTimeZone *zone, int64_t *instant);
/* For a TIMESTAMP_NTZ; `allow_zone` as in timestamp_ntz_parse. */
[[nodiscard]] bool pattern_parse_ntz(const DatetimePattern *pattern, const char *text,
                                     size_t length, bool allow_zone, int64_t *local);
[[nodiscard]] bool pattern_parse_date(const DatetimePattern *pattern, const char *text,
                                      size_t length, int32_t *days);

/* Appends the instant as the zone's clocks show it. For a TIMESTAMP_NTZ pass no zone, and for a
 * DATE its midnight and no zone. */
void pattern_format(GString *out, const DatetimePattern *pattern, int64_t instant, GTimeZone *zone);
