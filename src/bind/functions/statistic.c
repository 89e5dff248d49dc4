/* Aggregates that describe a distribution: spread, shape and regression. */
#include "bind/coerce.h"
#include "bind/functions/aggregate.h"

#include <math.h>

/* Of the sums of products of deviations xy, xx and yy, and the count. */
static void correlation_row(KernelCall *call, int64_t row)
{
    double spread = sqrt(ARG(double, call, 1, row) * ARG(double, call, 2, row));
    if (ARG(int64_t, call, 3, row) < 2)
        return;
    if (spread == 0)
        kernel_reject(call, "DIVIDE_BY_ZERO", "a value that never varies has no correlation");
    else
        APPEND(double, call->result, ARG(double, call, 0, row) / spread);
}

/* DuckDB's variances fail on a result that is not finite, and its covariances do not. So the former
 * are computed as the latter, unless the call would then see other values. */
static bool may_repeat_arguments(const Expr *call)
{
    return !expr_has(call, CALL_RANDOM) && !(call->args.len > 1 && (call->flags & CALL_DISTINCT));
}

enum { OF_POPULATION = 1 << 0, SQUARE_ROOT = 1 << 1 };

static Expr *resolve_variance(Binder *binder, Expr *call, Error *err)
{
    if (!may_repeat_arguments(call))
        return call;
    int variant = call->function->variant;
    Expr *value = call->args.items[0];
    Expr *variance = PART(binder->arena, call,
                          function_find(variant & OF_POPULATION ? "covar_pop" : "covar_samp"),
                          call->type, value, value);
    return variant & SQUARE_ROOT ? FUNCTION(binder, err, "sqrt", variance) : variance;
}

typedef enum Side { SIDE_Y, SIDE_X } Side;

/* The sum of the squared deviations of one side, over the pairs (y, x) without a NULL. */
static Expr *squares_of(Binder *binder, const Expr *call, Side side, Error *err)
{
    const Type *type = type_of(T_DOUBLE);
    if (!may_repeat_arguments(call))
        return aggregate_part(binder->arena, call,
                              function_find(side == SIDE_X ? "regr_sxx" : "regr_syy"), type,
                              call->args);
    Expr *value = call->args.items[side];
    return aggregate_skip_nulls(
        binder, PART(binder->arena, call, function_find("regr_sxy"), type, value, value),
        call->args.items[!side], err);
}

static Expr *pair_part(Binder *binder, const Expr *call, const char *name, TypeKind kind)
{
    return aggregate_part(binder->arena, call, function_find(name), type_of(kind), call->args);
}

static Expr *resolve_squares(Binder *binder, Expr *call, Error *err)
{
    return squares_of(binder, call, call->function->variant, err);
}

/* The formula takes the first `count` of: the sums xy, xx and yy, the number of pairs, and the
 * means of y and x. */
static Expr *apply_to_sums(Binder *binder, const Expr *call, const Function *formula, int count,
                           Error *err)
{
    Exprs parts =
        VEC_OF(binder->arena, Exprs, pair_part(binder, call, "regr_sxy", T_DOUBLE),
               squares_of(binder, call, SIDE_X, err), squares_of(binder, call, SIDE_Y, err),
               pair_part(binder, call, "regr_count", T_LONG),
               pair_part(binder, call, "regr_avgy", T_DOUBLE),
               pair_part(binder, call, "regr_avgx", T_DOUBLE));
    if (!parts.items[1] || !parts.items[2])
        return NULL;
    parts.len = count;
    Expr *result = function_apply(binder->arena, formula, call->type, parts);
    result->cast_mode = call->cast_mode;
    return result;
}

static Expr *resolve_correlation(Binder *binder, Expr *call, Error *err)
{
    static const Function correlation = { "correlation_of", .flags = FN_ANSI,
                                          .row = correlation_row };
    return apply_to_sums(binder, call, &correlation, 4, err);
}

typedef enum Line { SLOPE, INTERCEPT, DETERMINATION } Line;

static Expr *resolve_line(Binder *binder, Expr *call, Error *err)
{
    static const Function formulas[] = {
        [SLOPE] = { "slope_of", .sql = "CASE WHEN $2 <> 0 THEN $1 / $2 END", .variant = 2 },
        [INTERCEPT] = { "intercept_of", .sql = "CASE WHEN $2 <> 0 THEN $5 - $1 / $2 * $6 END",
                        .variant = 6 },
        [DETERMINATION] = { "determination_of",
                            .sql = "CASE WHEN $2 = 0 THEN NULL WHEN $3 = 0 THEN 1 "
                                   "ELSE $1 * $1 / ($2 * $3) END",
                            .variant = 3 },
    };
    const Function *formula = &formulas[call->function->variant];
    return apply_to_sums(binder, call, formula, formula->variant, err);
}

typedef enum Moment { SKEWNESS, KURTOSIS } Moment;

static void moment_row(KernelCall *call, int64_t row)
{
    Slice slice = ARG(Slice, call, 0, row);
    const double *values = VALUES(double, call->args->children) + slice.offset;
    double count = 0, mean = 0, m2 = 0, m3 = 0, m4 = 0;
    for (uint64_t i = 0; i < slice.length; i++) {
        double distance = values[i] - mean, step = distance / ++count;
        double distance2 = distance * distance, step2 = step * step;
        mean += step;
        m2 += distance * (distance - step);
        m3 = m3 - 3 * step * m2 + distance * (distance2 - step2);
        m4 = m4 - 4 * step * m3 - 6 * step2 * m2 + distance * (distance * distance2 - step * step2);
    }
    if (m2 != 0)
        APPEND(double, call->result,
               call->expr->function->variant == SKEWNESS ? sqrt(count) * m3 / sqrt(m2 * m2 * m2)
                                                         : count * m4 / (m2 * m2) - 3);
}

static Expr *resolve_moment(Binder *binder, Expr *call, Error *err)
{
    static const Function moments[] = {
        { "skewness_of", .row = moment_row, .variant = SKEWNESS },
        { "kurtosis_of", .row = moment_row, .variant = KURTOSIS },
    };
    Expr *values = aggregate_values(binder, call, call->args.items[0], err);
    return values ? APPLY(binder->arena, &moments[call->function->variant], call->type, values)
                  : NULL;
}

/* Among values that are equally common, DuckDB gives the one that it sees first. */
static Expr *resolve_mode(Binder *binder, Expr *call, Error *err)
{
    if (!call->args.len == !call->order.len || call->order.len > 1)
        return fail(err, "INVALID_WITHIN_GROUP_EXPRESSION", call->span,
                    "mode takes one value, as its argument or in WITHIN GROUP");
    Expr *value = call->order.len ? call->order.items[0]->args.items[0] : call->args.items[0];
    if (call->args.len > 1 && LAST(call->args)->value.integer)
        call->order = VEC_OF(binder->arena, Exprs, expr_sort(binder->arena, value, false));
    if (!expr_any(value, expr_is_column,
                  NULL)) /* DuckDB would take it for a percentile's fraction */
        call->order.len = 0;
    call->args = VEC_OF(binder->arena, Exprs, value);
    call->type = value->type;
    return coerce_orderable(binder, value, err) ? call : NULL;
}

#define OF_ONE(names, duckdb, kind, text)                                                          \
    { names,         "double",          "double",   FN_AGGREGATE, resolve_variance,                \
      duckdb "($1)", .variant = (kind), .doc = text }
#define OF_PAIRS(name, type, resolver, kind, text)                                                 \
    { name,                                                                                        \
      "double, double",                                                                            \
      type,                                                                                        \
      FN_AGGREGATE,                                                                                \
      resolver,                                                                                    \
      name "($1, $2)",                                                                             \
      .variant = (kind),                                                                           \
      .doc = text }

const Function statistic_functions[] = {
    OF_ONE("stddev stddev_samp std", "stddev_samp", SQUARE_ROOT,
           "The standard deviation of a sample."),
    OF_ONE("stddev_pop", "stddev_pop", OF_POPULATION | SQUARE_ROOT,
           "The standard deviation of a population."),
    OF_ONE("variance var_samp", "var_samp", 0, "The variance of a sample."),
    OF_ONE("var_pop", "var_pop", OF_POPULATION, "The variance of a population."),
    { "product", "double", "double", FN_AGGREGATE | FN_HIDDEN, .sql = "product($1)" },
    { "skewness", "double", "double", FN_AGGREGATE, resolve_moment, .variant = SKEWNESS,
      .doc = "The skewness of a population." },
    { "kurtosis", "double", "double", FN_AGGREGATE, resolve_moment, .variant = KURTOSIS,
      .doc = "The excess kurtosis of a population." },
    { "corr", "double, double", "double", FN_AGGREGATE, resolve_correlation,
      .doc = "Pearson's correlation coefficient." },
    OF_PAIRS("covar_samp", "double", NULL, 0, "The covariance of a sample."),
    OF_PAIRS("covar_pop", "double", NULL, 0, "The covariance of a population."),
    OF_PAIRS("regr_count", "bigint", NULL, 0, "The number of pairs (y, x) without a NULL."),
    OF_PAIRS("regr_avgx", "double", NULL, 0, "The mean of x over the pairs (y, x)."),
    OF_PAIRS("regr_avgy", "double", NULL, 0, "The mean of y over the pairs (y, x)."),
    OF_PAIRS("regr_sxx", "double", resolve_squares, SIDE_X,
             "The sum of the squared deviations of x."),
    OF_PAIRS("regr_syy", "double", resolve_squares, SIDE_Y,
             "The sum of the squared deviations of y."),
    OF_PAIRS("regr_sxy", "double", NULL, 0, "The sum of the products of the deviations."),
    OF_PAIRS("regr_slope", "double", resolve_line, SLOPE, "The slope of the regression of y on x."),
    OF_PAIRS("regr_intercept", "double", resolve_line, INTERCEPT,
             "The intercept of the regression of y on x."),
    OF_PAIRS("regr_r2", "double", resolve_line, DETERMINATION, "The coefficient of determination."),
    { "mode", "any?, const boolean?", NULL, FN_AGGREGATE | FN_ORDERED, resolve_mode,
      .sql = "mode($1)", .doc = "The most common value; with true, the least of several." },
    { 0 },
};
