#include "bind/functions/local_time.h"

#include "bind/coerce.h"

int64_t timestamp_move(int64_t instant, int64_t local, GTimeZone *zone)
{
    if (zone_is_utc(zone))
        return local;
    int offset = zone_offset(zone, instant);
    int64_t same_offset = local - (uint64_t)(offset * MICROS_PER_SECOND);
    return zone_offset(zone, same_offset) == offset ? same_offset : zone_to_instant(zone, local);
}

static bool move_to_day(int64_t *instant, int64_t local, Int128 day, GTimeZone *zone)
{
    if (__builtin_add_overflow(day * MICROS_PER_DAY, floor_mod(local, MICROS_PER_DAY), &local))
        return false;
    *instant = timestamp_move(*instant, local, zone);
    return true;
}

bool timestamp_add(int64_t *instant, int64_t months, int64_t days, Int128 micros, GTimeZone *zone)
{
    if (months) {
        int64_t local = zone_to_local(zone, *instant);
        if (months != (int32_t)months ||
            !move_to_day(instant, local,
                         calendar_add_months(floor_div(local, MICROS_PER_DAY), months), zone))
            return false;
    }
    if (days) {
        int64_t local = zone_to_local(zone, *instant);
        if (!move_to_day(instant, local, (Int128)floor_div(local, MICROS_PER_DAY) + days, zone))
            return false;
    }
    return !__builtin_add_overflow(*instant, micros, instant);
}

void kernel_reject_overflow(KernelCall *call)
{
    const Type *type = call->expr->type;
    kernel_reject(call,
                  type_is_interval(type) ? "INTERVAL_ARITHMETIC_OVERFLOW" : "DATETIME_OVERFLOW",
                  "the result of `%s` is beyond the range of %s", call->expr->name,
                  type_sql(call->scratch, type));
}

void kernel_append_time(KernelCall *call, Int128 value)
{
    if (value == (type_width(call->expr->type) == 4 ? (int32_t)value : (int64_t)value))
        column_append_integer(call->result, value);
    else
        kernel_reject_overflow(call);
}

Expr *wall_clock(Binder *binder, Expr *timestamp, Error *err)
{
    static const Function same = { "wall_clock", .sql = "$1" };
    const Type *type = type_of(T_TIMESTAMP_NTZ);
    if (zone_is_utc(binder->session->zone))
        return APPLY(binder->arena, &same, type, timestamp);
    return cast_to(binder, timestamp, type, CAST_SESSION, err);
}

Expr *temporal_mismatch(Binder *binder, const Expr *call, Error *err)
{
    Names types = { 0 };
    EACH (arg, call->args)
        PUSH(binder->arena, types, type_sql(binder->arena, (*arg)->type));
    return function_mismatch(
        binder, call, call->args.len == 2 ? "BINARY_OP_DIFF_TYPES" : "UNEXPECTED_INPUT_TYPE", err,
        "it does not apply to %s", names_join(binder->arena, types, " and "));
}
