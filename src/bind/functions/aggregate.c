/* Counts, sums, extremes and collections. */
#include "bind/functions/aggregate.h"

#include "base/decimal.h"
#include "bind/coerce.h"

enum { SUM_EXTRA_DIGITS = 10, AVERAGE_EXTRA_DIGITS = 4 };

Expr *aggregate_part(Arena *arena, const Expr *whole, const Function *row, const Type *type,
                     Exprs args)
{
    Expr *part = function_apply(arena, row, type, args);
    part->span = whole->span;
    part->flags |= CALL_AGGREGATE | (whole->flags & CALL_DISTINCT);
    part->filter = whole->filter;
    part->window = whole->window;
    return part;
}

Expr *aggregate_skip_nulls(Binder *binder, Expr *call, Expr *value, Error *err)
{
    Expr *present = FUNCTION(binder, err, "isnotnull", value);
    call->filter = call->filter ? FUNCTION(binder, err, "and", call->filter, present) : present;
    return call->filter ? call : NULL;
}

static const Function list = { "collect_list", .sql = "list($1)" };
static const Function list_in_order = { "collect_list", .sql = "list($1)" };

Expr *aggregate_values(Binder *binder, const Expr *whole, Expr *value, Error *err)
{
    Expr *part = PART(binder->arena, whole, &list, type_array(binder->arena, value->type), value);
    return aggregate_skip_nulls(binder, part, value, err);
}

static const char *count_sql([[maybe_unused]] Arena *arena, const Expr *call)
{
    const Expr *arg = call->args.items[0];
    bool counts_rows = arg->kind == EXPR_LITERAL && !arg->value.is_null;
    return counts_rows && !(call->flags & CALL_DISTINCT) ? "count(*)" : "count($1)";
}

static const Function count = { "count", .make_sql = count_sql };
static const Function sum = { "sum", .sql = "sum($1)" };

static Expr *resolve_count(Binder *binder, Expr *call, Error *err)
{
    Expr *value = call->args.items[0];
    if (call->args.len > 1) {
        EACH (arg, call->args)
            if (!aggregate_skip_nulls(binder, call, *arg, err))
                return NULL;
        if (!(value = function_call(binder, "struct", call->args, err)))
            return NULL;
    }
    return PART(binder->arena, call, &count, call->type, value);
}

static Expr *resolve_count_if(Binder *binder, Expr *call, Error *err)
{
    Expr *holds =
        FUNCTION(binder, err, "if", call->args.items[0], expr_boolean(binder->arena, true),
                 expr_null(binder->arena, type_of(T_BOOLEAN)));
    return holds ? PART(binder->arena, call, &count, call->type, holds) : NULL;
}

static Expr *resolve_count_distinct(Binder *binder, Expr *call, Error *err)
{
    if (call->args.len > 1) /* a sketch in a stream's state is sized by it */
        call->value.real = call->args.items[1]->value.real;
    call->args.len = 1;
    call->flags |= CALL_DISTINCT;
    return coerce_orderable(binder, call->args.items[0], err) ? call : NULL;
}

/* A type that no sum of such values leaves, but for decimals that are near the limit already. */
static const Type *running_sum_type(Arena *arena, const Type *type)
{
    if (type->kind == T_DECIMAL)
        return type_decimal(arena, MIN(type->precision + SUM_EXTRA_DIGITS, DECIMAL_MAX_PRECISION),
                            type->scale);
    if (type->kind == T_LONG || type_is_interval(type))
        return type_decimal(arena, DECIMAL_MAX_PRECISION, 0);
    return type_of(type_is_integral(type) ? T_LONG : T_DOUBLE);
}

static Expr *running_sum(Arena *arena, const Expr *call)
{
    Expr *value = call->args.items[0];
    return PART(arena, call, &sum, running_sum_type(arena, value->type), value);
}

static void append_total(KernelCall *call, bool is_known, Int128 total)
{
    const Type *type = call->result->type;
    bool wraps = call->expr->cast_mode == CAST_LEGACY && type->kind == T_LONG;
    if (is_known && (type->kind == T_DECIMAL ? decimal_fits(total, type->precision)
                                             : wraps || number_fits(total, type)))
        column_append_integer(call->result, total);
    else
        kernel_reject(
            call, type_is_interval(type) ? "INTERVAL_ARITHMETIC_OVERFLOW" : "ARITHMETIC_OVERFLOW",
            "the total is out of the range of %s", type_sql(call->scratch, type));
}

static void total_row(KernelCall *call, int64_t row)
{
    append_total(call, true, column_integer(call->args, row));
}

/* The last step of a sum or an average, which is lenient if `call` is a try_ function. */
static Expr *finish(Arena *arena, const Expr *call, const Function *row, const Type *type,
                    Exprs parts)
{
    Expr *result = function_apply(arena, row, type, parts);
    result->cast_mode = call->function->flags & FN_TRY ? CAST_TRY : call->cast_mode;
    return result;
}

static Expr *resolve_sum(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    static const Function total = { "checked_total", .flags = FN_ANSI, .row = total_row };
    const Type *type = call->args.items[0]->type;
    Expr *part = running_sum(binder->arena, call);
    if (part->type->precision < DECIMAL_MAX_PRECISION)
        return part;
    return finish(binder->arena, call, &total, type->kind == T_DECIMAL ? part->type : type,
                  VEC_OF(binder->arena, Exprs, part));
}

static void exact_mean_row(KernelCall *call, int64_t row)
{
    const Type *type = call->result->type;
    Decimal total = decimal_at(call->args, row), rows = decimal_at(&call->args[1], row);
    Type wide = { .kind = T_DECIMAL, .precision = DECIMAL_MAX_PRECISION, .scale = type->scale };
    Int128 mean = 0;
    if (!rows.unscaled)
        return;
    /* Spark divides in floating point when the result has so few digits. */
    bool is_known = type->kind == T_DECIMAL && type->precision <= DBL_DIG
                        ? decimal_from_double((double)total.unscaled / (double)rows.unscaled /
                                                  number_powers[total.scale],
                                              &wide, &mean)
                        : decimal_divide(total, rows, &wide, ROUND_HALF_UP, &mean);
    append_total(call, is_known, mean);
}

static Expr *resolve_average(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    static const Function real_mean = { "mean_of", .sql = "CAST($1 AS DOUBLE) / $2" };
    static const Function exact_mean = { "mean_of", .flags = FN_ANSI, .row = exact_mean_row };
    Arena *arena = binder->arena;
    const Type *type = call->args.items[0]->type;
    Exprs parts = VEC_OF(arena, Exprs, running_sum(arena, call),
                         aggregate_part(arena, call, &count, type_of(T_LONG), call->args));
    if (type_is_interval(type))
        return finish(arena, call, &exact_mean, type_of(type->kind), parts);
    if (type->kind != T_DECIMAL)
        return function_apply(arena, &real_mean, type_of(T_DOUBLE), parts);
    type = type_decimal(arena, MIN(type->precision + AVERAGE_EXTRA_DIGITS, DECIMAL_MAX_PRECISION),
                        MIN(type->scale + AVERAGE_EXTRA_DIGITS, DECIMAL_MAX_PRECISION));
    Expr *mean = finish(arena, call, &exact_mean, type, parts);
    if (type->precision < DECIMAL_MAX_PRECISION)
        mean->cast_mode = CAST_TRY; /* it cannot overflow */
    return mean;
}

/* For min and max, and with a second argument for min_by and max_by. The variant is 1 for the
 * greatest. */
static Expr *resolve_extreme(Binder *binder, Expr *call, Error *err)
{
    static const Function by_key[] = { { "min_by", .sql = "arg_min_null($1, $2)" },
                                       { "max_by", .sql = "arg_max_null($1, $2)" } };
    Expr *key = LAST(call->args);
    if (!coerce_orderable(binder, key, err))
        return NULL;
    if (call->function->sql && !type_is_nested(key->type))
        return call;
    return PART(binder->arena, call, &by_key[call->function->variant], call->type,
                call->args.items[0], function_sort_key(binder->arena, key));
}

static const Function in_frame[] = { { "first_value", .sql = "first_value($1)" },
                                     { "last_value", .sql = "last_value($1)" } };

/* The variant is 1 for the last. */
static Expr *resolve_first(Binder *binder, Expr *call, Error *err)
{
    bool skips_nulls = LAST(call->args)->value.integer || (call->flags & CALL_IGNORE_NULLS);
    call->args.len = 1;
    call->flags &= ~CALL_IGNORE_NULLS;
    if (!call->window || call->filter || (call->flags & CALL_DISTINCT))
        return skips_nulls ? aggregate_skip_nulls(binder, call, call->args.items[0], err) : call;
    call->function = &in_frame[call->function->variant];
    call->flags |= skips_nulls ? CALL_IGNORE_NULLS : 0;
    return call;
}

/* The variant is the flag that makes it a set. */
static Expr *resolve_collect(Binder *binder, Expr *call, Error *err)
{
    static const Function or_empty = { "array_or_empty", .sql = "coalesce($1, CAST([] AS $T))" };
    if (call->function->variant && type_contains(call->args.items[0]->type, T_MAP))
        return function_mismatch(binder, call, "UNSUPPORTED_INPUT_TYPE", err,
                                 "it does not take maps");
    call->flags |= call->function->variant;
    Expr *values = aggregate_values(binder, call, call->args.items[0], err);
    if (!values)
        return NULL;
    values->function = &list_in_order;
    return APPLY(binder->arena, &or_empty, values->type, values);
}

Expr *aggregate_set(Binder *binder, const Expr *whole, Expr *value, Error *err)
{
    Expr *set = expr_copy(binder->arena, whole);
    set->name = "collect_set";
    set->args = VEC_OF(binder->arena, Exprs, value);
    return function_bind(binder, set, err);
}

static Expr *resolve_listagg(Binder *binder, Expr *call, [[maybe_unused]] Error *err)
{
    if (LAST(call->args)->value.is_null)
        LAST(call->args) = expr_string(binder->arena, "");
    if ((call->flags & CALL_DISTINCT) && !call->order.len && !call->window)
        call->order =
            VEC_OF(binder->arena, Exprs, expr_sort(binder->arena, call->args.items[0], false));
    return call;
}

/* DuckDB joins only strings, and hexadecimal digits sort as their bytes do. */
static Expr *resolve_listagg_bytes(Binder *binder, Expr *call, Error *err)
{
    Expr *bytes = call->args.items[0];
    EACH (arg, call->args)
        if (!(*arg = FUNCTION(binder, err, "hex", *arg)))
            return NULL;
    EACH (key, call->order) {
        if (expr_equal((*key)->args.items[0], bytes)) {
            *key = expr_copy(binder->arena, *key);
            (*key)->args.items[0] = call->args.items[0];
        }
    }
    return FUNCTION(binder, err, "unhex", function_bind(binder, call, err));
}

bool aggregate_shows_order(const Expr *call)
{
    if (call->order.len || (call->flags & CALL_DISTINCT) || expr_is_call(call, "any_value"))
        return false;
    const Function *row = call->function;
    return row == &list_in_order || row == &in_frame[0] || row == &in_frame[1] ||
           row->resolve == resolve_first || row->resolve == resolve_listagg;
}

#define SUMMED "numeric|year_month|day_time"
#define PICKED "any, const boolean=false"

const Function aggregate_functions[] = {
    { "count", "any, any...", "bigint", FN_AGGREGATE, resolve_count,
      .doc = "The number of rows in which no argument is NULL." },
    { "count_if", "boolean", "bigint", FN_AGGREGATE, resolve_count_if,
      .doc = "The number of rows in which the condition holds." },
    { "approx_count_distinct", "any, const double?", "bigint", FN_AGGREGATE, resolve_count_distinct,
      .sql = "count($1)",
      .doc = "The number of different values; exact, but for hundreds of them on a stream." },
    { "sum", SUMMED, NULL, FN_AGGREGATE, resolve_sum, .doc = "The total." },
    { "try_sum", SUMMED, NULL, FN_AGGREGATE | FN_TRY, resolve_sum,
      .doc = "The total, or NULL on overflow." },
    { "avg mean", SUMMED, NULL, FN_AGGREGATE, resolve_average, .doc = "The mean." },
    { "try_avg", SUMMED, NULL, FN_AGGREGATE | FN_TRY, resolve_average,
      .doc = "The mean, or NULL on overflow." },
    { "min", "any", "$1", FN_AGGREGATE, resolve_extreme, .sql = "min($1)",
      .doc = "The least value." },
    { "max", "any", "$1", FN_AGGREGATE, resolve_extreme, .sql = "max($1)", .variant = 1,
      .doc = "The greatest value." },
    { "min_by", "any, any", "$1", FN_AGGREGATE, resolve_extreme,
      .doc = "The first argument, from the row in which the second is least." },
    { "max_by", "any, any", "$1", FN_AGGREGATE, resolve_extreme, .variant = 1,
      .doc = "The first argument, from the row in which the second is greatest." },
    { "first first_value any_value", PICKED, "$1", FN_AGGREGATE | FN_SKIPS_NULLS, resolve_first,
      .sql = "first($1)",
      .doc = "The value in the first row; with true, the first that is not NULL." },
    { "last last_value", PICKED, "$1", FN_AGGREGATE | FN_SKIPS_NULLS, resolve_first,
      .sql = "last($1)", .variant = 1,
      .doc = "The value in the last row; with true, the last that is not NULL." },
    { "collect_list array_agg", "any", NULL, FN_AGGREGATE, resolve_collect,
      .doc = "An array of the values that are not NULL." },
    { "collect_set", "any", NULL, FN_AGGREGATE, resolve_collect, .variant = CALL_DISTINCT,
      .doc = "An array of the different values that are not NULL." },
    { "listagg string_agg", "string, const string=''", "string", FN_AGGREGATE | FN_ORDERED,
      resolve_listagg, .sql = "string_agg($1, $2)", .doc = "The values joined by a delimiter." },
    { "listagg string_agg", "binary, const binary!?", NULL, FN_AGGREGATE | FN_ORDERED,
      resolve_listagg_bytes },
    { "bool_and every", "boolean", "boolean", FN_AGGREGATE, .sql = "bool_and($1)",
      .doc = "Whether every value is true." },
    { "bool_or any some", "boolean", "boolean", FN_AGGREGATE, .sql = "bool_or($1)",
      .doc = "Whether some value is true." },
    { "bit_and", "integral!", "$1", FN_AGGREGATE, .sql = "bit_and($1)",
      .doc = "Bitwise AND of the values." },
    { "bit_or", "integral!", "$1", FN_AGGREGATE, .sql = "bit_or($1)",
      .doc = "Bitwise OR of the values." },
    { "bit_xor", "integral!", "$1", FN_AGGREGATE, .sql = "bit_xor($1)",
      .doc = "Bitwise XOR of the values." },
    { 0 },
};
