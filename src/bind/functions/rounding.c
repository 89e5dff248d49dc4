/* round, bround, floor and ceil. A row's variant is its Rounding. */
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "bind/functions/words.h"

/* No value has digits this far from the point, on either side. */
enum { SCALE_LIMIT = 400 };

static int scale_of(const Expr *call)
{
    return call->args.len < 2 ? 0
                              : CLAMP(LAST(call->args)->value.integer, -SCALE_LIMIT, SCALE_LIMIT);
}

static double round_real(double value, int scale, Rounding rounding)
{
    int64_t quick;
    if (decimal_round_quickly(value, scale, &quick))
        return quick / number_powers[scale];
    if (!isfinite(value))
        return value;
    Decimal digits = decimal_of_double(value), rounded = { .scale = MIN(scale, digits.scale) };
    decimal_round(digits, rounded.scale, rounding, &rounded.unscaled);
    return decimal_to_double(rounded);
}

static void round_row(KernelCall *call, int64_t row)
{
    const Type *type = call->result->type;
    Rounding rounding = call->expr->function->variant;
    int scale = scale_of(call->expr);
    if (type->kind >= T_FLOAT) {
        column_append_real(call->result, round_real(column_real(call->args, row), scale, rounding));
        return;
    }
    Decimal value = decimal_at(call->args, row), rounded = { .scale = MIN(scale, value.scale) };
    Int128 result;
    bool fits = decimal_round(value, rounded.scale, rounding, &rounded.unscaled) &&
                decimal_round(rounded, type->scale, rounding, &result);
    if (fits && (type->kind == T_DECIMAL ? decimal_fits(result, type->precision)
                                         : !call->ansi || number_fits(result, type)))
        column_append_integer(call->result, result);
    else
        kernel_reject(
            call, type->kind == T_DECIMAL ? "NUMERIC_VALUE_OUT_OF_RANGE" : "ARITHMETIC_OVERFLOW",
            "the rounded value is out of the range of %s", type_sql(call->scratch, type));
}

static void round_batch(KernelCall *call)
{
    if (call->result->type->kind >= T_FLOAT || scale_of(call->expr) < 0 ||
        !words_round(call, call->expr->function->variant))
        kernel_run_rows(call);
}

static Expr *resolve_round(Binder *binder, Expr *call, Error *err)
{
    if (call->args.len > 1 && LAST(call->args)->value.is_null &&
        call->function->variant >= ROUND_FLOOR)
        return function_mismatch(binder, call, "UNEXPECTED_NULL", err, "the scale is NULL");
    const Type *type = call->type = call->args.items[0]->type;
    int scale = scale_of(call), precision = 0;
    if (type->kind == T_DECIMAL) {
        int whole = type->precision - type->scale + 1, kept = CLAMP(scale, 0, type->scale);
        precision = MAX(whole, 1 - scale) + kept;
        call->type = type_decimal(binder->arena, MIN(precision, DECIMAL_MAX_PRECISION), kept);
    }
    /* It cannot overflow, so it need not be kept from DuckDB's optimiser. */
    if (scale >= 0 || !(type_is_integral(type) || precision > DECIMAL_MAX_PRECISION))
        call->cast_mode = CAST_TRY;
    return call;
}

static void whole_row(KernelCall *call, int64_t row)
{
    double value = ARG(double, call, 0, row);
    APPEND(
        int64_t, call->result,
        number_to_long(call->expr->function->variant == ROUND_FLOOR ? floor(value) : ceil(value)));
}

static Expr *resolve_whole(Binder *binder, Expr *call, Error *err)
{
    Expr *value = call->args.items[0];
    if (type_is_integral(value->type))
        return cast_to(binder, value, call->type, CAST_SESSION, err);
    if (value->type->kind != T_DECIMAL)
        return function_coerce_arg(binder, call, 0, "double", err) ? call : NULL;
    return value->type->scale ? FUNCTION(binder, err, call->name, value,
                                         expr_integer(binder->arena, type_of(T_INT), 0))
                              : value;
}

#define TO_SCALE(names, parameters, rounding, text)                                                \
    { names,                                                                                       \
      parameters,                                                                                  \
      NULL,                                                                                        \
      FN_ANSI,                                                                                     \
      resolve_round,                                                                               \
      .row = round_row,                                                                            \
      .batch = round_batch,                                                                        \
      .variant = rounding,                                                                         \
      .doc = text }
#define TO_WHOLE(names, rounding, text)                                                            \
    { names,      "numeric", "bigint", 0, resolve_whole, .row = whole_row, .variant = rounding,    \
      .doc = text }

const Function rounding_functions[] = {
    TO_SCALE("round", "numeric, const int=0", ROUND_HALF_UP,
             "Rounds to that many decimal places, halves away from zero."),
    TO_SCALE("bround", "numeric, const int=0", ROUND_HALF_EVEN,
             "Rounds to that many decimal places, halves to the even digit."),
    TO_WHOLE("floor", ROUND_FLOOR, "Rounds down."),
    TO_SCALE("floor", "decimal, const int!", ROUND_FLOOR,
             "Rounds down to that many decimal places."),
    TO_WHOLE("ceil ceiling", ROUND_CEILING, "Rounds up."),
    TO_SCALE("ceil ceiling", "decimal, const int!", ROUND_CEILING,
             "Rounds up to that many decimal places."),
    { 0 },
};
