/* job/cron.h: Quartz's cron expressions, and the instants at which they fire. */
#pragma once
#include "base/error.h"

typedef struct Cron Cron;

/* second minute hour day-of-month month day-of-week [year] */
[[nodiscard]] const Cron *cron_parse(Arena *arena, const char *text, Span span, Error *err);

/* The first instant after `after`, in microseconds since 1970; 0 if there is none.
 * Where the clocks change, an expression for every hour follows them: it fires in a repeated hour
 * twice and in a skipped one never. Any other fires once: at the first of a repeated time, and at
 * a skipped time as late as the clocks jumped. */
int64_t cron_next(const Cron *cron, GTimeZone *zone, int64_t after);
