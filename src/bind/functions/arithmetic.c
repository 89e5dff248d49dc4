/* The arithmetic and bit operators. DuckDB computes those that it gets exactly right. */
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/function.h"
#include "bind/functions/words.h"

typedef enum Operator {
    ADD,
    SUBTRACT,
    MULTIPLY,
    NEGATE,
    ABSOLUTE,
    DIVIDE,
    QUOTIENT,
    REMAINDER,
    MODULUS
} Operator;

enum { DECIMAL_MIN_ADJUSTED_SCALE = 6 };

static void reject_overflow(KernelCall *call)
{
    const Type *type = call->result->type;
    kernel_reject(call,
                  type->kind == T_DECIMAL ? "NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION"
                  : type->kind < T_INT && call->arg_count == 2 ? "BINARY_ARITHMETIC_OVERFLOW"
                                                               : "ARITHMETIC_OVERFLOW",
                  "the result of `%s` is out of the range of %s", call->expr->name,
                  type_sql(call->scratch, type));
    if (!call->lenient)
        error_hint(&call->error, "Cast to a wider type, or use a try_ function.");
}

static void reject_zero(KernelCall *call, Operator op)
{
    bool is_remainder = op >= REMAINDER;
    kernel_reject(call, is_remainder ? "REMAINDER_BY_ZERO" : "DIVIDE_BY_ZERO", "division by zero");
    if (!call->lenient)
        error_hint(&call->error, "%s gives NULL instead.", is_remainder ? "try_mod" : "try_divide");
}

static Int128 compute_integer(Operator op, Int128 a, Int128 b)
{
    switch (op) {
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case NEGATE:
        return -a;
    case ABSOLUTE:
        return ABS(a);
    case REMAINDER:
        return a % b;
    case MODULUS:
        return a % b < 0 ? (a % b + b) % b : a % b;
    default:
        return a / b;
    }
}

static bool compute_decimal(Operator op, Decimal a, Decimal b, const Type *type, Int128 *result)
{
    static const Type whole = { .kind = T_DECIMAL, .precision = DECIMAL_MAX_PRECISION };
    switch (op) {
    case ADD:
        return decimal_add(a, b, type, result);
    case SUBTRACT:
        return decimal_add(a, (Decimal){ -b.unscaled, b.scale }, type, result);
    case MULTIPLY:
        return decimal_multiply(a, b, type, result);
    case DIVIDE:
        return decimal_divide(a, b, type, ROUND_HALF_UP, result);
    case QUOTIENT:
        return decimal_divide(a, b, &whole, ROUND_DOWN, result);
    default:
        if (!decimal_remainder(a, b, type, result))
            return false;
        return op == REMAINDER || *result >= 0 || b.unscaled < 0 ||
               decimal_add((Decimal){ *result, type->scale }, b, type, result);
    }
}

/* For integers and decimals. */
static void exact_row(KernelCall *call, int64_t row)
{
    const Function *function = call->expr->function;
    const Type *type = call->result->type;
    Operator op = function->variant;
    Decimal a = decimal_at(call->args, row), b = decimal_at(&call->args[call->arg_count - 1], row);
    if (op >= DIVIDE && !b.unscaled) {
        reject_zero(call, op);
        return;
    }
    Int128 result = 0;
    bool fits = true, wraps = !call->ansi && !(function->flags & FN_TRY);
    if (call->args->type->kind == T_DECIMAL)
        fits = compute_decimal(op, a, b, type, &result);
    else
        result = compute_integer(op, a.unscaled, b.unscaled);
    if (fits && (type->kind == T_DECIMAL || wraps || number_fits(result, type)))
        column_append_integer(call->result, result);
    else
        reject_overflow(call);
}

/* False for an overflow, and for a divisor that is not positive. */
static inline bool compute_word(Operator op, int64_t *a, int64_t b)
{
    if (op <= MULTIPLY)
        return !(op == ADD        ? __builtin_add_overflow(*a, b, a)
                 : op == SUBTRACT ? __builtin_sub_overflow(*a, b, a)
                                  : __builtin_mul_overflow(*a, b, a));
    if (op < QUOTIENT || b <= 0)
        return false;
    *a = op == QUOTIENT ? *a / b : *a % b;
    *a += op == MODULUS && *a < 0 ? b : 0;
    return true;
}

static bool compute_words(KernelCall *call)
{
    Operator op = call->expr->function->variant;
    const Type *left = call->args->type, *right = call->args[call->arg_count - 1].type;
    int scale = call->result->type->scale;
    int64_t *a = words_of(call, 0), *b = words_of(call, call->arg_count - 1), rows = call->rows;
    if (!a || !b)
        return false;
    if (left->kind == T_DECIMAL && op == MULTIPLY &&
        call->result->type->precision > DECIMAL_64_BIT_PRECISION) {
        Int128 *products = kernel_fill(call); /* of up to 37 digits, so with all their scale */
        for (int64_t row = 0; row < rows; row++)
            products[row] = (Int128)a[row] * b[row];
        return true;
    }
    if (left->kind == T_DECIMAL && op < REMAINDER)
        return false;
    int64_t a_unit = decimal_powers[scale - left->scale],
            b_unit = decimal_powers[scale - right->scale];
    for (int64_t row = 0; a_unit != b_unit && row < rows; row++)
        if (__builtin_mul_overflow(a[row], a_unit, &a[row]) ||
            __builtin_mul_overflow(b[row], b_unit, &b[row]))
            return false;
    for (int64_t row = 0; row < rows; row++)
        if (!compute_word(op, &a[row], b[row]))
            return false;
    return words_store(call, a);
}

static void exact_batch(KernelCall *call)
{
    if (!compute_words(call))
        kernel_run_rows(call);
}

static void real_remainder_row(KernelCall *call, int64_t row)
{
    Operator op = call->expr->function->variant;
    double a = column_real(call->args, row), b = column_real(&call->args[1], row),
           rest = fmod(a, b);
    if (b == 0)
        reject_zero(call, op);
    else
        column_append_real(call->result, op == MODULUS && rest < 0 ? fmod(rest + b, b) : rest);
}

static void real_divide_batch(KernelCall *call)
{
    double *quotients = kernel_fill(call);
    EACH_VALID_ROW (row, call) {
        double divisor = ARG(double, call, 1, row);
        quotients[row] = ARG(double, call, 0, row) / divisor;
        if (divisor == 0) {
            reject_zero(call, DIVIDE);
            column_set_null(call->result, row);
        }
    }
}

static const Function native[] = {
    [ADD] = { "+", .sql = "CAST($1 AS $T) + CAST($2 AS $T)" },
    [SUBTRACT] = { "-", .sql = "CAST($1 AS $T) - CAST($2 AS $T)" },
    [MULTIPLY] = { "*", .sql = "$1 * $2" },
    [NEGATE] = { "negative", .sql = "-$1" },
    [ABSOLUTE] = { "abs", .sql = "abs($1)" },
    [DIVIDE] = { "/", .sql = "$1 / $2" },
    [QUOTIENT] = { "div", .sql = "$1 // $2" },
    [REMAINDER] = { "%", .sql = "$1 % $2" },
};

static const Function real_kernels[] = {
    [DIVIDE] = { "/", .flags = FN_ANSI, .batch = real_divide_batch },
    [REMAINDER] = { "%", .flags = FN_ANSI, .row = real_remainder_row, .variant = REMAINDER },
    [MODULUS] = { "pmod", .flags = FN_ANSI, .row = real_remainder_row, .variant = MODULUS },
};

static void *mismatch(Binder *binder, const Expr *call, Error *err)
{
    const Type *a = call->args.items[0]->type, *b = LAST(call->args)->type;
    if (type_equal(a, b))
        return function_mismatch(binder, call, "BINARY_OP_WRONG_TYPE", err, "it does not take %s",
                                 type_sql(binder->arena, a));
    return function_mismatch(binder, call, "BINARY_OP_DIFF_TYPES", err,
                             "it does not take %s and %s", type_sql(binder->arena, a),
                             type_sql(binder->arena, b));
}

static bool cast_operands(Binder *binder, Expr *call, const Type *type, Error *err)
{
    EACH (arg, call->args)
        if (!(*arg = cast_to(binder, *arg, type, CAST_SESSION, err)))
            return false;
    call->type = type;
    return true;
}

/* Before the limit on precision is applied. */
static Type exact_decimal_type(Operator op, const Type *a, const Type *b)
{
    int scale = MAX(a->scale, b->scale), left = a->precision - a->scale,
        right = b->precision - b->scale;
    int whole = op <= SUBTRACT ? MAX(left, right) + 1 : MIN(left, right);
    if (op == MULTIPLY) {
        whole = left + right + 1;
        scale = a->scale + b->scale;
    } else if (op == DIVIDE) {
        whole = left + b->scale;
        scale = MAX(DECIMAL_MIN_ADJUSTED_SCALE, a->scale + b->precision + 1);
    }
    return (Type){ .kind = T_DECIMAL, .precision = whole + scale, .scale = scale };
}

static Expr *resolve_decimal(Binder *binder, Expr *call, Error *err)
{
    Operator op = call->function->variant;
    Expr **args = call->args.items;
    for (int i = 0; i < 2; i++) {
        const Type *type = args[i]->type->kind == T_VOID
                               ? coerce_decimal_of(binder->arena, args[!i])
                               : coerce_decimal_of(binder->arena, args[i]);
        if (!(args[i] = cast_to(binder, args[i], type, CAST_SESSION, err)))
            return NULL;
    }
    Type type = exact_decimal_type(op, args[0]->type, args[1]->type);
    int excess = type.precision - DECIMAL_MAX_PRECISION;
    if ((op <= SUBTRACT && excess <= 0) ||
        (op == MULTIPLY && type.precision <= DECIMAL_64_BIT_PRECISION))
        call->function = &native[op];
    if (excess > 0) {
        type.precision = DECIMAL_MAX_PRECISION;
        type.scale = MAX(type.scale - excess, MIN(type.scale, DECIMAL_MIN_ADJUSTED_SCALE));
    }
    call->type =
        op == QUOTIENT ? type_of(T_LONG) : type_decimal(binder->arena, type.precision, type.scale);
    return call;
}

static bool is_positive_literal(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && (expr->value.integer > 0 || expr->value.real > 0);
}

/* For operands of one type, which is the call's. The row that it has is that of exact_row. */
static Expr *choose_computation(Expr *call)
{
    Operator op = call->function->variant;
    bool is_try = call->function->flags & FN_TRY, is_real = call->type->kind >= T_FLOAT, is_native;
    if (op >= DIVIDE)
        is_native = op != MODULUS && is_positive_literal(LAST(call->args));
    else
        is_native = !type_is_integral(call->type) ||
                    (call->cast_mode == CAST_ANSI && !is_try && call->type->kind >= T_INT);
    if (is_native)
        call->function = &native[op];
    else if (is_real)
        call->function = &real_kernels[op];
    if (is_try && is_real)
        call->cast_mode = CAST_TRY;
    return call;
}

static bool has_temporal_operand(const Expr *call)
{
    EACH (arg, call->args)
        if ((*arg)->type->kind >= T_CALENDAR && (*arg)->type->kind <= T_DAY_TIME)
            return true;
    return false;
}

static Expr *resolve_binary(Binder *binder, Expr *call, Error *err)
{
    Operator op = call->function->variant;
    if (op < REMAINDER && has_temporal_operand(call))
        return temporal_arithmetic(binder, call, err);
    EACH (arg, call->args)
        if (!binder->session->ansi && (*arg)->type->kind == T_STRING &&
            !(*arg = cast_to(binder, *arg, type_of(T_DOUBLE), CAST_SESSION, err)))
            return NULL;
    const Type *type = coerce_wider_of(binder, call->args);
    bool divides_null = op == DIVIDE && call->args.items[0]->type->kind == T_VOID;
    if (type && (type->kind == T_VOID || (divides_null && type->kind == T_DECIMAL)))
        type = type_of(op == QUOTIENT ? T_LONG : T_DOUBLE);
    if (!type || !type_is_numeric(type) || (op == QUOTIENT && type->kind >= T_FLOAT))
        return mismatch(binder, call, err);
    EACH (arg, call->args)
        if ((call->function->flags & FN_TRY) && (*arg)->type->kind == T_STRING)
            *arg = cast_to(binder, *arg, type, CAST_TRY, err);
    if (type->kind == T_DECIMAL)
        return resolve_decimal(binder, call, err);
    if (!cast_operands(binder, call, type, err))
        return NULL;
    if ((op == DIVIDE || op == QUOTIENT) &&
        !cast_operands(binder, call, type_of(op == DIVIDE ? T_DOUBLE : T_LONG), err))
        return NULL;
    return choose_computation(call);
}

static Expr *resolve_unary(Binder *binder, Expr *call, Error *err)
{
    if (has_temporal_operand(call))
        return temporal_arithmetic(binder, call, err);
    if (!function_coerce_arg(binder, call, 0, "numeric", err))
        return NULL;
    call->type = call->args.items[0]->type;
    return call->function->row ? choose_computation(call) : call;
}

static Expr *resolve_bitwise(Binder *binder, Expr *call, Error *err)
{
    const Type *type = coerce_wider_of(binder, call->args);
    if (type && type->kind == T_VOID)
        type = type_of(T_INT);
    if (!type || !type_is_integral(type))
        return mismatch(binder, call, err);
    return cast_operands(binder, call, type, err) ? call : NULL;
}

typedef enum Shift { SHIFT_LEFT, SHIFT_RIGHT, SHIFT_RIGHT_UNSIGNED } Shift;

static void shift_batch(KernelCall *call)
{
    Shift shift = call->expr->function->variant;
    bool is_long = call->result->type->kind == T_LONG;
    void *results = kernel_fill(call);
    for (int64_t row = 0; row < call->rows; row++) {
        int distance = ARG(int32_t, call, 1, row) & (is_long ? 63 : 31);
        int64_t value = is_long ? ARG(int64_t, call, 0, row) : ARG(int32_t, call, 0, row);
        uint64_t bits = is_long ? (uint64_t)value : (uint32_t)value;
        bits = shift == SHIFT_LEFT    ? bits << distance
               : shift == SHIFT_RIGHT ? (uint64_t)(value >> distance)
                                      : bits >> distance;
        if (is_long)
            ((uint64_t *)results)[row] = bits;
        else
            ((uint32_t *)results)[row] = bits;
    }
}

static void get_bit_row(KernelCall *call, int64_t row)
{
    int position = ARG(int32_t, call, 1, row), bits = 8 * type_width(call->args->type);
    if (position < 0 || position >= bits)
        kernel_fail(call, "INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE",
                    "the bit position %d is not between 0 and %d", position, bits - 1);
    else
        APPEND(int8_t, call->result, column_integer(call->args, row) >> position & 1);
}

#define BINARY(name, op, flag, text)                                                               \
    {                                                                                              \
        name,                                                                                      \
        "any, any",                                                                                \
        NULL,                                                                                      \
        flag,                                                                                      \
        resolve_binary,                                                                            \
        .row = exact_row,                                                                          \
        .batch = exact_batch,                                                                      \
        .variant = op,                                                                             \
        .doc = text                                                                                \
    }
#define UNARY(name, op, text)                                                                      \
    { name, "any", NULL, FN_ANSI, resolve_unary, .row = exact_row, .variant = op, .doc = text }
#define SHIFT(name, shift, text)                                                                   \
    { name, "int|bigint, int", "$1", .batch = shift_batch, .variant = shift, .doc = text }

const Function arithmetic_functions[] = {
    BINARY("+", ADD, FN_ANSI, "The sum."),
    BINARY("-", SUBTRACT, FN_ANSI, "The difference."),
    BINARY("*", MULTIPLY, FN_ANSI, "The product."),
    BINARY("/", DIVIDE, FN_ANSI, "The quotient, as a decimal or a double."),
    BINARY("div", QUOTIENT, FN_ANSI, "The whole part of the quotient."),
    BINARY("% mod", REMAINDER, FN_ANSI, "The remainder, with the sign of the dividend."),
    BINARY("pmod", MODULUS, FN_ANSI, "The remainder, made positive."),
    BINARY("try_add", ADD, FN_TRY, "The sum, or NULL on overflow."),
    BINARY("try_subtract", SUBTRACT, FN_TRY, "The difference, or NULL on overflow."),
    BINARY("try_multiply", MULTIPLY, FN_TRY, "The product, or NULL on overflow."),
    BINARY("try_divide", DIVIDE, FN_TRY, "The quotient, or NULL for a divisor of zero."),
    BINARY("try_mod", REMAINDER, FN_TRY, "The remainder, or NULL for a divisor of zero."),
    UNARY("negative", NEGATE, "The value with its sign changed."),
    UNARY("abs", ABSOLUTE, "The value without its sign."),
    { "positive", "any", .resolve = resolve_unary, .sql = "$1", .doc = "The value itself." },
    { "&", "any, any", .resolve = resolve_bitwise, .sql = "$1 & $2", .doc = "Bitwise AND." },
    { "|", "any, any", .resolve = resolve_bitwise, .sql = "$1 | $2", .doc = "Bitwise OR." },
    { "^", "any, any", .resolve = resolve_bitwise, .sql = "xor($1, $2)", .doc = "Bitwise XOR." },
    { "~", "integral!", "$1", .sql = "~$1", .doc = "Bitwise NOT." },
    SHIFT("<< shiftleft", SHIFT_LEFT, "Shifts the bits left."),
    SHIFT(">> shiftright", SHIFT_RIGHT, "Shifts the bits right, keeping the sign."),
    SHIFT(">>> shiftrightunsigned", SHIFT_RIGHT_UNSIGNED,
          "Shifts the bits right, filling with zeros."),
    { "bit_count", "integral|boolean!", "int", .sql = "bit_count(CAST($1 AS BIGINT))",
      .doc = "The number of bits that are set, of 64." },
    { "bit_get getbit", "integral!, int", "tinyint", FN_RAISES, .row = get_bit_row,
      .doc = "The bit at a position, counted from the right from 0." },
    { 0 },
};
