/* base/zone.h: time zones, named and resolved as java.time does.
 * Wherever a zone is taken, NULL means UTC. Times are microseconds. Safe on any thread. */
#pragma once
#include "base/error.h"

extern GTimeZone *zone_utc;

static inline bool zone_is_utc(const GTimeZone *zone)
{
    return !zone || zone == zone_utc;
}

/* A region (Asia/Kolkata), an offset (Z, +5, -0800, +05:30, UTC+1) or one of Java's short names
 * (IST, PST). NULL if there is none such. It lives as long as the process: do not unref it. */
GTimeZone *zone_find(const char *id, size_t length);
/* The same, or NULL with INVALID_TIMEZONE. */
[[nodiscard]] GTimeZone *zone_require(const char *id, size_t length, Span span, Error *err);
const char *zone_id(GTimeZone *zone);
/* Reads an id that is an offset, in seconds east of UTC, without making a zone of it. */
[[nodiscard]] bool zone_parse_offset(const char *id, size_t length, int *seconds);

/* Seconds east of UTC at that instant. */
int zone_offset(GTimeZone *zone, int64_t instant);
/* The offset that a wall-clock time is read with: in a gap or an overlap, the one before it. */
int zone_local_offset(GTimeZone *zone, int64_t local);
/* Such as "PDT". */
const char *zone_abbreviation(GTimeZone *zone, int64_t instant);

/* These wrap around at the ends of the range of timestamps. */
static inline int64_t zone_to_local(GTimeZone *zone, int64_t instant)
{
    return zone_is_utc(zone) ? instant : instant + zone_offset(zone, instant) * UINT64_C(1000000);
}

static inline int64_t zone_to_instant(GTimeZone *zone, int64_t local)
{
    return zone_is_utc(zone) ? local : local - zone_local_offset(zone, local) * UINT64_C(1000000);
}
