/* Adding to dates and timestamps, and the distances between them. */
#include "bind/coerce.h"
#include "bind/functions/collection.h"
#include "bind/functions/local_time.h"

#include <math.h>

enum { PLUS = 1, MINUS = -1 };

static void add_days_row(KernelCall *call, int64_t row)
{
    int64_t days = column_integer(&call->args[1], row);
    if (call->args[1].type->kind == T_DAY_TIME)
        days /= MICROS_PER_DAY;
    APPEND(int32_t, call->result,
           ARG(int32_t, call, 0, row) + days * call->expr->function->variant);
}

static void add_months_row(KernelCall *call, int64_t row)
{
    int64_t months = (int64_t)ARG(int32_t, call, 1, row) * call->expr->function->variant;
    kernel_append_time(call, calendar_add_months(ARG(int32_t, call, 0, row), months));
}

static void append_sum(KernelCall *call, int64_t instant, int64_t months, int64_t days,
                       Int128 micros)
{
    if (timestamp_add(&instant, months, days, micros, kernel_zone(call, call->expr->type)))
        APPEND(int64_t, call->result, instant);
    else
        kernel_reject_overflow(call);
}

/* The whole days of an interval are calendar days, which need not have 24 hours. */
static void add_interval_row(KernelCall *call, int64_t row)
{
    int64_t instant = ARG(int64_t, call, 0, row), amount = column_integer(&call->args[1], row);
    int sign = call->expr->function->variant;
    if (call->args[1].type->kind == T_YEAR_MONTH)
        append_sum(call, instant, amount * sign, 0, 0);
    else
        append_sum(call, instant, 0, amount / MICROS_PER_DAY * sign,
                   amount % MICROS_PER_DAY * sign);
}

static void difference_row(KernelCall *call, int64_t row)
{
    const Type *type = call->args->type;
    GTimeZone *zone = kernel_zone(call, type);
    Int128 difference = (Int128)zone_to_local(zone, column_integer(&call->args[0], row)) -
                        zone_to_local(zone, column_integer(&call->args[1], row));
    kernel_append_time(call, type->kind == T_DATE ? difference * MICROS_PER_DAY : difference);
}

static Expr *subtract_points(Binder *binder, Expr *call, Error *err)
{
    static const Function row = { "-", .flags = FN_RAISES, .row = difference_row };
    TypeKind kind = T_DATE;
    EACH (arg, call->args) {
        const Type *type = (*arg)->type;
        if (!type_is_datetime(type) && type->kind != T_STRING && type->kind != T_VOID)
            return temporal_mismatch(binder, call, err);
        kind = type_is_datetime(type) ? MAX(kind, type->kind) : kind;
    }
    EACH (arg, call->args)
        if ((*arg)->type->kind == T_STRING && kind != T_DATE && !binder->session->ansi)
            return temporal_mismatch(binder, call, err);
    EACH (arg, call->args)
        kind = (*arg)->type->kind == T_TIMESTAMP_NTZ ? T_TIMESTAMP_NTZ : kind;
    call->function = &row;
    call->type = type_interval(binder->arena, UNIT_DAY, kind == T_DATE ? UNIT_DAY : UNIT_SECOND);
    return function_cast_arg(binder, call, 0, type_of(kind), err) &&
                   function_cast_arg(binder, call, 1, type_of(kind), err)
               ? call
               : NULL;
}

/* The first argument is a date, a timestamp or a string for one; the second is what moves it. */
static Expr *move_point(Binder *binder, Expr *call, bool minus, Error *err)
{
    static const Function by_days[] = { { "+", .row = add_days_row, .variant = PLUS },
                                        { "-", .row = add_days_row, .variant = MINUS } };
    static const Function by_months[] = {
        { "+", .flags = FN_RAISES, .row = add_months_row, .variant = PLUS },
        { "-", .flags = FN_RAISES, .row = add_months_row, .variant = MINUS },
    };
    static const Function by_interval[] = {
        { "+", .flags = FN_RAISES, .row = add_interval_row, .variant = PLUS },
        { "-", .flags = FN_RAISES, .row = add_interval_row, .variant = MINUS },
    };
    const Type *point = call->args.items[0]->type, *by = call->args.items[1]->type;
    bool date = point->kind == T_DATE;
    if (by->kind == T_VOID)
        return expr_null(binder->arena, date ? type_of(T_TIMESTAMP) : point);
    if (date && type_is_numeric(by))
        return function_call(binder, minus ? "date_sub" : "date_add", call->args, err);
    if (!type_is_interval(by) || (point->kind == T_STRING && by->kind == T_YEAR_MONTH))
        return temporal_mismatch(binder, call, err);
    if (date && (by->kind == T_YEAR_MONTH || by->to == UNIT_DAY)) {
        call->function = by->kind == T_YEAR_MONTH ? &by_months[minus] : &by_days[minus];
        call->type = point;
        return call;
    }
    call->function = &by_interval[minus];
    call->type = point->kind == T_TIMESTAMP_NTZ ? point : type_of(T_TIMESTAMP);
    if (!function_cast_arg(binder, call, 0, call->type, err))
        return NULL;
    return point->kind == T_STRING ? cast_to(binder, call, point, CAST_SESSION, err) : call;
}

Expr *temporal_arithmetic(Binder *binder, Expr *call, Error *err)
{
    static const char *const lenient[][2] = {
        { "try_add", "+" }, { "try_subtract", "-" }, { "try_multiply", "*" }, { "try_divide", "/" }
    };
    const char *op = call->name;
    for (size_t i = 0; i < G_N_ELEMENTS(lenient); i++) {
        if (strcmp(op, lenient[i][0]) == 0) {
            op = lenient[i][1];
            call->cast_mode = CAST_TRY;
        }
    }
    if (call->args.items[0]->type->kind == T_CALENDAR || LAST(call->args)->type->kind == T_CALENDAR)
        return calendar_arithmetic(binder, call, op, err);
    bool minus = strcmp(op, "-") == 0;
    if (!minus && strcmp(op, "+") != 0)
        return interval_arithmetic(binder, call, op, err);
    Expr *left = call->args.items[0], *right = call->args.items[1];
    bool untyped = right->type->kind == T_STRING || right->type->kind == T_VOID;
    if (minus && (type_is_datetime(right->type) || (type_is_datetime(left->type) && untyped)))
        return subtract_points(binder, call, err);
    if (!minus && !type_is_datetime(left->type) &&
        (type_is_datetime(right->type) || right->type->kind == T_STRING))
        call->args = VEC_OF(binder->arena, Exprs, right, left);
    const Type *first = call->args.items[0]->type;
    return type_is_datetime(first) || first->kind == T_STRING
               ? move_point(binder, call, minus, err)
               : interval_arithmetic(binder, call, op, err);
}

static Expr *resolve_add_days(Binder *binder, Expr *call, Error *err)
{
    const Type *days = call->args.items[1]->type;
    if (days->kind >= T_LONG && days->kind != T_STRING)
        return function_mismatch(binder, call, "UNEXPECTED_INPUT_TYPE", err,
                                 "a number of days must be an INT, not %s",
                                 type_sql(binder->arena, days));
    return function_coerce_arg(binder, call, 1, "int", err) ? call : NULL;
}

typedef struct Unit {
    const char *name;
    int months, days;
    int64_t micros;
} Unit;

static void find_unit(KernelCall *call)
{
    static const Unit units[] = {
        { "YEAR", .months = 12 },
        { "QUARTER", .months = 3 },
        { "MONTH", .months = 1 },
        { "WEEK", .days = 7 },
        { "DAY", .days = 1 },
        { "DAYOFYEAR", .days = 1 },
        { "HOUR", .micros = MICROS_PER_HOUR },
        { "MINUTE", .micros = MICROS_PER_MINUTE },
        { "SECOND", .micros = MICROS_PER_SECOND },
        { "MILLISECOND", .micros = MICROS_PER_MILLI },
        { "MICROSECOND", .micros = 1 },
    };
    const char *name = literal_text(call->expr->args.items[0]);
    for (size_t i = 0; name && i < G_N_ELEMENTS(units); i++)
        if (name_equal(name, units[i].name))
            call->state = (void *)&units[i];
    if (!call->state)
        kernel_fail(call, "INVALID_PARAMETER_VALUE.DATETIME_UNIT",
                    "the unit must be one from MICROSECOND to YEAR");
}

static void timestampadd_row(KernelCall *call, int64_t row)
{
    const Unit *unit = call->state;
    Int128 count = ARG(int64_t, call, 1, row), days = count * unit->days,
           months = count * unit->months;
    if (days != (int32_t)days || months != (int32_t)months)
        kernel_reject_overflow(call);
    else
        append_sum(call, ARG(int64_t, call, 2, row), months, days, count * unit->micros);
}

static int64_t whole_months(int64_t from, int64_t to)
{
    int64_t from_day = floor_div(from, MICROS_PER_DAY), to_day = floor_div(to, MICROS_PER_DAY);
    int64_t time = floor_mod(to, MICROS_PER_DAY) - floor_mod(from, MICROS_PER_DAY);
    to_day += (to_day < from_day && time > 0) - (to_day > from_day && time < 0);
    CivilDate a = calendar_date(from_day), b = calendar_date(to_day);
    return (((int64_t)(b.year - a.year) * 12 + b.month - a.month) * 32 + b.day - a.day) / 32;
}

static void timestampdiff_row(KernelCall *call, int64_t row)
{
    const Unit *unit = call->state;
    int64_t from = zone_to_local(call->zone, ARG(int64_t, call, 1, row));
    int64_t to = zone_to_local(call->zone, ARG(int64_t, call, 2, row));
    kernel_append_time(call, unit->months ? whole_months(from, to) / unit->months
                                          : ((Int128)to - from) /
                                                (unit->days * MICROS_PER_DAY + unit->micros));
}

static void months_between_row(KernelCall *call, int64_t row)
{
    CivilDate dates[2];
    int64_t seconds[2];
    bool both_last = true;
    for (int i = 0; i < 2; i++) {
        int64_t instant = ARG(int64_t, call, i, row), days = timestamp_to_date(instant, call->zone);
        dates[i] = calendar_date(days);
        int64_t midnight = zone_to_instant(call->zone, (uint64_t)days * MICROS_PER_DAY);
        seconds[i] =
            ((Int128)instant - midnight) / MICROS_PER_SECOND + dates[i].day * SECONDS_PER_DAY;
        both_last &= dates[i].day == calendar_month_length(dates[i].year, dates[i].month);
    }
    double months = (dates[0].year - dates[1].year) * 12 + dates[0].month - dates[1].month;
    if (dates[0].day != dates[1].day && !both_last)
        months += (seconds[0] - seconds[1]) / (31.0 * SECONDS_PER_DAY);
    APPEND(double, call->result,
           ARG(bool, call, 2, row) ? floor(months * 1e8 + 0.5) / 1e8 : months);
}

const Function datetime_arithmetic_functions[] = {
    { "date_add dateadd", "date, any", "date", .resolve = resolve_add_days, .row = add_days_row,
      .variant = PLUS, .doc = "The date that many days later." },
    { "date_sub", "date, any", "date", .resolve = resolve_add_days, .row = add_days_row,
      .variant = MINUS, .doc = "The date that many days earlier." },
    { "datediff date_diff", "date, date", "int", .sql = "($1 - $2)",
      .doc = "Days from the second date to the first." },
    { "add_months", "date, int", "date", FN_RAISES, .row = add_months_row, .variant = PLUS,
      .doc = "The date that many months later, or that month's last day." },
    { "months_between", "timestamp, timestamp, boolean=true", "double", .row = months_between_row,
      .doc = "Months from the second time to the first, with a fraction of 31 days." },
    { "timestampadd", "const string, bigint, " ANY_TIMESTAMP, "$3", FN_RAISES,
      .row = timestampadd_row, .setup = find_unit, .doc = "The time that many units later." },
    { "timestampdiff", "const string, timestamp, timestamp", "bigint", FN_RAISES,
      .row = timestampdiff_row, .setup = find_unit,
      .doc = "Whole units from the first time to the second." },
    { 0 },
};
