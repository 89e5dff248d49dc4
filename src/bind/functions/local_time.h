/* bind/functions/local_time.h: timestamps as the session's clocks show them. */
#pragma once
#include "base/datetime.h"
#include "bind/functions/bytes.h"

/* A parameter that takes either kind of timestamp. */
#define ANY_TIMESTAMP "timestamp|timestamp_ntz"

/* The zone whose clocks show values of that type: none for a TIMESTAMP_NTZ. */
static inline GTimeZone *kernel_zone(const KernelCall *call, const Type *type)
{
    return type->kind == T_TIMESTAMP ? call->zone : NULL;
}

/* Moves an instant to another wall-clock time, keeping its offset where that time has two. */
int64_t timestamp_move(int64_t instant, int64_t local, GTimeZone *zone);

/* Adds months, then days, on the zone's clocks, then elapsed time. False on overflow. */
[[nodiscard]] bool timestamp_add(int64_t *instant, int64_t months, int64_t days, Int128 micros,
                                 GTimeZone *zone);

/* Appends a date, a timestamp or an interval to the result, or rejects it as out of range. */
void kernel_append_time(KernelCall *call, Int128 value);
void kernel_reject_overflow(KernelCall *call);

/* A bound timestamp of either kind as a TIMESTAMP_NTZ; free in UTC. */
[[nodiscard]] Expr *wall_clock(Binder *binder, Expr *timestamp, Error *err);

/* The part of temporal_arithmetic where no operand is a date, a timestamp or a string that stands
 * for one. `op` is the call's name without try_. */
[[nodiscard]] Expr *interval_arithmetic(Binder *binder, Expr *call, const char *op, Error *err);
/* The part where an operand is a calendar interval. */
[[nodiscard]] Expr *calendar_arithmetic(Binder *binder, Expr *call, const char *op, Error *err);
[[nodiscard]] Expr *temporal_mismatch(Binder *binder, const Expr *call, Error *err);
