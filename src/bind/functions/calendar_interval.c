/* Intervals that mix months, days and time: make_interval, and arithmetic with what it gives. */
#include "base/interval.h"
#include "base/number.h"
#include "bind/coerce.h"
#include "bind/functions/collection.h"
#include "bind/functions/local_time.h"

#include <math.h>

static void append_parts(KernelCall *call, Int128 months, Int128 days, Int128 micros)
{
    if (!calendar_interval_append(call->result, months, days, micros))
        kernel_reject(call, "ARITHMETIC_OVERFLOW", "the interval is too long");
}

static void make_row(KernelCall *call, int64_t row)
{
    enum { YEARS, MONTHS, WEEKS, DAYS, HOURS, MINUTES, MICROS, COUNT };
    Int128 given[COUNT];
    for (int i = 0; i < COUNT; i++)
        given[i] = column_integer(&call->args[i], row);
    append_parts(call, given[YEARS] * 12 + given[MONTHS], given[WEEKS] * 7 + given[DAYS],
                 given[HOURS] * MICROS_PER_HOUR + given[MINUTES] * MICROS_PER_MINUTE +
                     given[MICROS]);
}

static int sign_of(const KernelCall *call)
{
    return call->expr->function->variant == '-' ? -1 : 1;
}

/* With one operand, the first is zero. */
static void add_row(KernelCall *call, int64_t row)
{
    CalendarInterval a = { 0 }, b = calendar_interval_at(&call->args[call->arg_count - 1], row);
    if (call->arg_count == 2)
        a = calendar_interval_at(call->args, row);
    Int128 sign = sign_of(call);
    append_parts(call, a.months + sign * b.months, a.days + sign * b.days,
                 a.micros + sign * b.micros);
}

/* A fraction of a month is dropped, and one of a day becomes time. */
static void scale_row(KernelCall *call, int64_t row)
{
    CalendarInterval interval = calendar_interval_at(call->args, row);
    double by = ARG(double, call, 1, row);
    double parts[] = { interval.months, interval.days, (double)interval.micros };
    bool divides = call->expr->function->variant == '/';
    if (divides && by == 0)
        return kernel_reject(call, "INTERVAL_DIVIDED_BY_ZERO", "an interval is divided by zero");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        parts[i] = divides ? parts[i] / by : parts[i] * by;
    int64_t days = number_to_long(parts[1]);
    append_parts(call, number_to_long(parts[0]), days,
                 number_to_long(floor(parts[2] + MICROS_PER_DAY * (parts[1] - days) + 0.5)));
}

static void move_row(KernelCall *call, int64_t row)
{
    const Type *type = call->expr->type;
    CalendarInterval by = calendar_interval_at(&call->args[1], row);
    int64_t sign = sign_of(call), scale = type->kind == T_DATE ? MICROS_PER_DAY : 1, time;
    if (type->kind == T_DATE && by.micros && call->ansi)
        kernel_reject(call, "INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION",
                      "hours, minutes or seconds cannot be added to a date; cast it to TIMESTAMP");
    else if (!__builtin_mul_overflow(column_integer(call->args, row), scale, &time) &&
             timestamp_add(&time, sign * by.months, sign * by.days, (Int128)sign * by.micros,
                           kernel_zone(call, type)))
        column_append_integer(call->result, floor_div(time, scale));
    else
        kernel_reject_overflow(call);
}

static Expr *move_point(Binder *binder, Expr *call, bool minus, Error *err)
{
    static const Function rows[] = { { "+", .flags = FN_RAISES, .row = move_row, .variant = '+' },
                                     { "-", .flags = FN_RAISES, .row = move_row, .variant = '-' } };
    const Type *point = call->args.items[0]->type;
    call->function = &rows[minus];
    call->type = point->kind == T_STRING ? type_of(T_TIMESTAMP) : point;
    return function_cast_arg(binder, call, 0, call->type, err)
               ? cast_to(binder, call, point, CAST_SESSION, err)
               : NULL;
}

Expr *calendar_arithmetic(Binder *binder, Expr *call, const char *op, Error *err)
{
    static const Function operators[] = {
        { "+", .flags = FN_ANSI, .row = add_row, .variant = '+' },
        { "-", .flags = FN_ANSI, .row = add_row, .variant = '-' },
        { "negative", .flags = FN_ANSI, .row = add_row, .variant = '-' },
        { "*", .flags = FN_ANSI, .row = scale_row, .variant = '*' },
        { "/", .flags = FN_ANSI, .row = scale_row, .variant = '/' },
        { "positive", .sql = "$1" },
    };
    const Function *row = operators, *end = operators + G_N_ELEMENTS(operators);
    while (row < end && strcmp(row->name, op) != 0)
        row++;
    if (row == end)
        return temporal_mismatch(binder, call, err);
    Expr *left = call->args.items[0], *right = LAST(call->args);
    if (row->variant == '+' ? right->type->kind != T_CALENDAR
                            : row->variant == '*' && left->type->kind != T_CALENDAR)
        call->args = VEC_OF(binder->arena, Exprs, right, left);
    const Type *first = call->args.items[0]->type;
    if (row->row == add_row && (type_is_datetime(first) || first->kind == T_STRING))
        return move_point(binder, call, row->variant == '-', err);
    if (row->row == add_row && first->kind == T_VOID)
        return temporal_mismatch(binder, call, err);
    call->function = row;
    call->type = type_of(T_CALENDAR);
    for (int i = 0; i < call->args.len; i++)
        if (!function_coerce_arg(binder, call, i,
                                 i && row->row == scale_row ? "double" : "calendar", err))
            return NULL;
    return call;
}

#define PARTS "int=0, int=0, int=0, int=0, int=0, int=0, decimal(18,6)=0"

const Function calendar_functions[] = {
    { "make_interval", PARTS, "calendar", FN_ANSI, .row = make_row,
      .doc = "An interval of years, months, weeks, days, hours, minutes and seconds." },
    { "try_make_interval", PARTS, "calendar", FN_TRY, .row = make_row,
      .doc = "make_interval, with NULL on overflow." },
    { 0 },
};
