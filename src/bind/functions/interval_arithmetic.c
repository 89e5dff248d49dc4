/* Arithmetic on intervals, and making them from numbers. */
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/functions/local_time.h"

#include <math.h>

static void add_row(KernelCall *call, int64_t row)
{
    Int128 left = column_integer(&call->args[0], row), right = column_integer(&call->args[1], row);
    kernel_append_time(call, call->expr->function->variant == '+' ? left + right : left - right);
}

static void sign_row(KernelCall *call, int64_t row)
{
    Int128 value = column_integer(call->args, row);
    kernel_append_time(call, call->expr->function->variant == '-' || value < 0 ? -value : value);
}

static void scale_row(KernelCall *call, int64_t row)
{
    const Column *factor = &call->args[1];
    Decimal interval = decimal_at(call->args, row);
    bool divides = call->expr->function->variant == '/';
    bool real = type_is_real(factor->type), fits;
    if (divides && (real ? column_real(factor, row) == 0 : column_integer(factor, row) == 0)) {
        kernel_reject(call, "INTERVAL_DIVIDED_BY_ZERO", "an interval is divided by zero");
        return;
    }
    static const Type whole = { T_DECIMAL, DECIMAL_MAX_PRECISION };
    Int128 result;
    if (real) {
        double by = column_real(factor, row), value = (double)interval.unscaled;
        value = round(divides ? value / by : value * by);
        result = (fits = fabs(value) < 1e30) ? (Int128)value : 0;
    } else if (divides) {
        fits = decimal_divide(interval, decimal_at(factor, row), &whole, ROUND_HALF_UP, &result);
    } else {
        fits = decimal_multiply(interval, decimal_at(factor, row), &whole, &result);
    }
    if (fits)
        kernel_append_time(call, result);
    else
        kernel_reject_overflow(call);
}

static void quotient_row(KernelCall *call, int64_t row)
{
    Int128 divisor = column_integer(&call->args[1], row);
    if (divisor)
        column_append_integer(call->result, column_integer(call->args, row) / divisor);
    else
        kernel_reject(call, "DIVIDE_BY_ZERO", "an interval is divided by an empty one");
}

static const Function operators[] = {
    { "+", .flags = FN_RAISES, .row = add_row, .variant = '+' },
    { "-", .flags = FN_RAISES, .row = add_row, .variant = '-' },
    { "*", .flags = FN_RAISES, .row = scale_row, .variant = '*' },
    { "/", .flags = FN_RAISES, .row = scale_row, .variant = '/' },
    { "div", .flags = FN_ANSI, .row = quotient_row },
    { "negative", .flags = FN_RAISES, .row = sign_row, .variant = '-' },
    { "abs", .flags = FN_RAISES, .row = sign_row },
    { "positive", .sql = "$1" },
};

/* The type of the result, or NULL if the operands do not suit. */
static const Type *result_type(Arena *arena, const Function *row, const Type *left,
                               const Type *right)
{
    if (row->row == scale_row) {
        bool scales = type_is_numeric(right) || right->kind == T_STRING || right->kind == T_VOID;
        return type_is_interval(left) && scales ? type_of(left->kind) : NULL;
    }
    left = left->kind == T_VOID ? right : left;
    right = right->kind == T_VOID ? left : right;
    if (!type_is_interval(left) || left->kind != right->kind)
        return NULL;
    return row->row == quotient_row
               ? type_of(T_LONG)
               : type_interval(arena, MIN(left->from, right->from), MAX(left->to, right->to));
}

Expr *interval_arithmetic(Binder *binder, Expr *call, const char *op, Error *err)
{
    const Function *row = operators, *end = operators + G_N_ELEMENTS(operators);
    while (row < end && strcmp(row->name, op) != 0)
        row++;
    if (row == end)
        return temporal_mismatch(binder, call, err);
    if (row->variant == '*' && !type_is_interval(call->args.items[0]->type))
        call->args = VEC_OF(binder->arena, Exprs, call->args.items[1], call->args.items[0]);
    call->function = row;
    call->type = result_type(binder->arena, row, call->args.items[0]->type, LAST(call->args)->type);
    if (!call->type)
        return temporal_mismatch(binder, call, err);
    return row->row != scale_row || function_coerce_arg(binder, call, 1, "numeric", err) ? call
                                                                                         : NULL;
}

static void make_row(KernelCall *call, int64_t row)
{
    static const int64_t months[] = { 12, 1 };
    static const int64_t micros[] = { MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, 1 };
    const int64_t *sizes = call->expr->type->kind == T_YEAR_MONTH ? months : micros;
    Int128 total = 0;
    for (int i = 0; i < call->arg_count; i++)
        total += column_integer(&call->args[i], row) * sizes[i];
    kernel_append_time(call, total);
}

const Function interval_functions[] = {
    { "make_ym_interval", "int=0, int=0", "year_month", FN_RAISES, .row = make_row,
      .doc = "An interval of years and months." },
    { "make_dt_interval", "int=0, int=0, int=0, decimal(18,6)=0", "day_time", FN_RAISES,
      .row = make_row, .doc = "An interval of days, hours, minutes and seconds." },
    { 0 },
};
