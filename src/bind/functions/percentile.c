/* The median and other percentiles. All are exact. */
#include "base/decimal.h"
#include "bind/coerce.h"
#include "bind/functions/aggregate.h"
#include "bind/functions/collection.h"

typedef enum Percentile {
    INTERPOLATED,
    NEAREST_RANK, /* what Spark's sketch gives while it is exact */
    DESCENDING,   /* a flag beside the others */
} Percentile;

/* One of a group's values, and where it is. */
typedef struct Ranked {
    Int128 key; /* rises with the value */
    int64_t row;
    int64_t weight; /* how often it counts */
} Ranked;

typedef struct Ranking {
    const Column *values;
    Ranked *items;
    int64_t count, weight;
} Ranking;

static Int128 sort_key_of(const Column *values, int64_t row)
{
    if (!type_is_real(values->type))
        return column_integer(values, row);
    double real = column_real(values, row);
    int64_t bits;
    memcpy(&bits, &real, sizeof bits);
    return isnan(real) ? INT64_MAX : bits < 0 ? bits ^ INT64_MAX : bits;
}

/* The group's items are values, or structs of a value and its frequency. */
static Ranking gather_values(KernelCall *call, Slice group)
{
    const Column *items = call->args->children,
                 *weights = items->type->fields.len ? &items->children[1] : NULL;
    Ranking ranking = { weights ? items->children : items, g_new(Ranked, group.length) };
    int sign = call->expr->function->variant & DESCENDING ? -1 : 1;
    EACH_ITEM (row, group) {
        if (column_is_null(ranking.values, row) || (weights && column_is_null(weights, row)))
            continue;
        int64_t weight = weights ? VALUES(int64_t, weights)[row] : 1;
        if (weight < 0 || __builtin_add_overflow(ranking.weight, weight, &ranking.weight))
            kernel_fail(call, "NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION",
                        "frequencies must not be negative, and their sum must fit a BIGINT");
        else if (weight)
            ranking.items[ranking.count++] =
                (Ranked){ sign * sort_key_of(ranking.values, row), row, weight };
    }
    return ranking;
}

static void swap_ranked(Ranked *a, Ranked *b)
{
    Ranked first = *a;
    *a = *b;
    *b = first;
}

/* The row of the value at a position from 0 in rising order, by quickselect. */
static int64_t select_row(const Ranking *ranking, int64_t position)
{
    Ranked *from = ranking->items, *to = from + ranking->count;
    for (uint64_t chance = g_random_int();; chance = chance * 6364136223846793005 + 1) {
        Int128 pivot = from[(chance >> 16) % (to - from)].key;
        Ranked *equal = from, *above = to;
        int64_t lesser = 0, same = 0;
        for (Ranked *at = from; at < above;) {
            if (at->key < pivot) {
                lesser += at->weight;
                swap_ranked(at++, equal++);
            } else if (at->key > pivot) {
                swap_ranked(at, --above);
            } else {
                same += at++->weight;
            }
        }
        if (position < lesser) {
            to = equal;
        } else if (position < lesser + same || above == to) {
            return equal->row;
        } else {
            position -= lesser + same;
            from = above;
        }
    }
}

static double as_double(const Column *values, int64_t row)
{
    TypeKind kind = values->type->kind;
    return kind == T_FLOAT || kind == T_DOUBLE ? column_real(values, row)
                                               : decimal_to_double(decimal_at(values, row));
}

static void append_percentile(KernelCall *call, Column *to, const Ranking *ranking, double fraction)
{
    const Column *values = ranking->values;
    if (call->expr->function->variant & NEAREST_RANK) {
        int64_t rank = MAX(number_to_long(ceil(fraction * ranking->weight)), 1);
        column_append_from(to, values, select_row(ranking, rank - 1));
        return;
    }
    double position = fraction * (ranking->weight - 1), below = floor(position),
           above = ceil(position);
    double low = as_double(values, select_row(ranking, number_to_long(below))),
           high =
               below == above ? low : as_double(values, select_row(ranking, number_to_long(above)));
    double value =
        low == high || below == above ? low : (above - position) * low + (position - below) * high;
    if (to->type->kind == T_DOUBLE)
        APPEND(double, to, value);
    else
        column_append_integer(to, number_to_long(value));
}

/* Of a group's values, and a fraction or an array of them. */
static void percentile_row(KernelCall *call, int64_t row)
{
    bool is_many = call->args[1].type->element;
    const Column *fractions = is_many ? call->args[1].children : &call->args[1];
    Column *to = is_many ? call->result->children : call->result;
    Slice wanted = is_many ? ARG(Slice, call, 1, row) : (Slice){ row, 1 };
    Ranking ranking = gather_values(call, ARG(Slice, call, 0, row));
    int64_t first = to->rows;
    EACH_ITEM (i, wanted) {
        double fraction = column_is_null(fractions, i) ? NAN : VALUES(double, fractions)[i];
        if (!(fraction >= 0 && fraction <= 1))
            kernel_fail(call, "DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE",
                        "a percentile must be between 0 and 1");
        else if (ranking.count)
            append_percentile(call, to, &ranking, fraction);
    }
    if (is_many && to->rows > first)
        column_append_slice(call->result, first);
    g_free(ranking.items);
}

/* DuckDB's own keep a window's values in order from row to row, where a list per row would take
 * quadratic time. */
static Expr *windowed_percentile(Binder *binder, const Expr *call, Expr *value, Expr *fraction,
                                 const Type *type, Error *err)
{
    static const Function quantiles[] = {
        [INTERPOLATED] = { "percentile", .sql = "quantile_cont(CAST($1 AS DOUBLE), $2)" },
        [NEAREST_RANK] = { "percentile_approx", .sql = "quantile_disc($1, $2)" },
    };
    if (call->order.len && call->order.items[0]->descending)
        return fail_unsupported(err, call->span, "a percentile in descending order with OVER");
    return PART(binder->arena, call, &quantiles[call->function->variant], type, value, fraction);
}

static Expr *percentile_of(Binder *binder, const Expr *call, Expr *value, Expr *fraction,
                           Error *err)
{
    static const Function kernels[] = {
        { "percentile_of", .flags = FN_RAISES, .row = percentile_row, .variant = INTERPOLATED },
        { "percentile_of", .flags = FN_RAISES, .row = percentile_row, .variant = NEAREST_RANK },
        { "percentile_of", .flags = FN_RAISES, .row = percentile_row,
          .variant = INTERPOLATED | DESCENDING },
        { "percentile_of", .flags = FN_RAISES, .row = percentile_row,
          .variant = NEAREST_RANK | DESCENDING },
    };
    int variant = call->function->variant;
    const Type *type = value->type;
    if (variant == INTERPOLATED || call->order.len)
        type = type_of(type_is_interval(type) ? type->kind : T_DOUBLE);
    if (fraction->type->element)
        type = type_array(binder->arena, type);
    else if (!(fraction = bind_constant(binder, fraction, "a percentile", err)))
        return NULL;
    else if (fraction->value.is_null || !(fraction->value.real >= 0 && fraction->value.real <= 1))
        return function_mismatch(binder, call, "VALUE_OUT_OF_RANGE", err,
                                 "the percentile must be between 0 and 1");
    Expr *frequency = variant == INTERPOLATED && call->args.len > 2 ? call->args.items[2] : NULL;
    if (frequency && frequency->kind == EXPR_LITERAL && frequency->value.integer == 1)
        frequency = NULL;
    if (call->window && frequency)
        return fail_unsupported(err, frequency->span, "a percentile with a frequency and OVER");
    if (call->window)
        return windowed_percentile(binder, call, value, fraction, type, err);
    if (call->order.len && call->order.items[0]->descending)
        variant |= DESCENDING;
    if (frequency)
        value =
            struct_of(binder->arena, VEC_OF(binder->arena, Exprs, value, frequency), (Names){ 0 });
    Expr *values = aggregate_values(binder, call, value, err);
    return values ? APPLY(binder->arena, &kernels[variant], type, values, fraction) : NULL;
}

static Expr *resolve_percentile(Binder *binder, Expr *call, Error *err)
{
    Expr **args = call->args.items;
    return percentile_of(
        binder, call, args[0],
        call->args.len > 1 ? args[1] : expr_real(binder->arena, type_of(T_DOUBLE), 0.5), err);
}

#define MEASURED "numeric|year_month|day_time"

static Expr *resolve_within_group(Binder *binder, Expr *call, Error *err)
{
    if (call->order.len != 1)
        return fail(err, "INVALID_WITHIN_GROUP_EXPRESSION", call->span,
                    "`%s` needs WITHIN GROUP (ORDER BY one value)", call->name);
    PUSH(binder->arena, call->args, call->order.items[0]->args.items[0]);
    if (!function_coerce_arg(binder, call, 1, "double|year_month|day_time", err))
        return NULL;
    return percentile_of(binder, call, call->args.items[1], call->args.items[0], err);
}

const Function percentile_functions[] = {
    { "median", MEASURED, NULL, FN_AGGREGATE, resolve_percentile, .doc = "The middle value." },
    { "percentile", MEASURED ", double|array<double>, bigint?", NULL, FN_AGGREGATE,
      resolve_percentile, .doc = "The value at a fraction of the way through, interpolated." },
    { "percentile_approx approx_percentile",
      MEASURED "|date|timestamp|timestamp_ntz, double|array<double>, const bigint?", NULL,
      FN_AGGREGATE, resolve_percentile, .variant = NEAREST_RANK,
      .doc = "The least value that at least that fraction of the values do not exceed." },
    { "percentile_cont", "double", NULL, FN_AGGREGATE | FN_ORDERED, resolve_within_group,
      .doc = "percentile, of the value in WITHIN GROUP." },
    { "percentile_disc", "double", NULL, FN_AGGREGATE | FN_ORDERED, resolve_within_group,
      .variant = NEAREST_RANK, .doc = "percentile_approx, of the value in WITHIN GROUP." },
    { 0 },
};
