/* Functions of doubles. These are kernels because DuckDB's fail outside their domains, where
 * Spark gives NaN or NULL. */
#include "base/number.h"
#include "base/strict_math.h"
#include "bind/function.h"

#include <math.h>

/* A kernel of x, the first argument, and y, the last. It gives NULL unless `domain` holds. */
#define FORMULA(name, formula, domain)                                                             \
    static void name##_batch(KernelCall *call)                                                     \
    {                                                                                              \
        double *results = kernel_fill(call);                                                       \
        EACH_VALID_ROW (row, call) {                                                               \
            double x = ARG(double, call, 0, row);                                                  \
            [[maybe_unused]] double y = ARG(double, call, call->arg_count - 1, row);               \
            results[row] = (formula);                                                              \
            if (!(domain))                                                                         \
                column_set_null(call->result, row);                                                \
        }                                                                                          \
    }
#define LIBRARY(name) FORMULA(name, name(x), true)

/* clang-format off */
LIBRARY(sqrt) LIBRARY(expm1) LIBRARY(rint)
LIBRARY(sin) LIBRARY(cos) LIBRARY(tan) LIBRARY(asin) LIBRARY(acos) LIBRARY(atan)
LIBRARY(tanh)
FORMULA(exp, strict_exp(x), true)
FORMULA(sinh, strict_sinh(x), true)
FORMULA(cosh, strict_cosh(x), true)
FORMULA(asinh, isinf(x) ? x : strict_log(x + sqrt(x * x + 1)), true)
FORMULA(acosh, strict_log(x + sqrt(x * x - 1)), true)
FORMULA(atanh, 0.5 * (log1p(x) - log1p(-x)), true)
FORMULA(cbrt, cbrtl(x), true)
FORMULA(cot, 1 / tan(x), true)
FORMULA(sec, 1 / cos(x), true)
FORMULA(csc, 1 / sin(x), true)
FORMULA(ln, strict_log(x), !(x <= 0))
FORMULA(log2, strict_log(x) / G_LN2, !(x <= 0))
FORMULA(log10, strict_log10(x), !(x <= 0))
FORMULA(log1p, log1p(x), !(x <= -1))
FORMULA(log, strict_log(y) / strict_log(x), !(x <= 0 || y <= 0))
FORMULA(power, strict_pow(x, y), true)
FORMULA(atan2, atan2(x + 0.0, y + 0.0), true)
FORMULA(hypot, hypot(x, y), true)
FORMULA(degrees, x * (180 / G_PI), true)
FORMULA(radians, x * (G_PI / 180), true)
FORMULA(sign, x > 0 ? 1 : x < 0 ? -1 : x, true)
    /* clang-format on */

    static void factorial_row(KernelCall *call, int64_t row)
{
    enum { LARGEST_THAT_FITS = 20 };
    int64_t n = ARG(int32_t, call, 0, row), product = 1;
    if (n < 0 || n > LARGEST_THAT_FITS)
        return;
    while (n)
        product *= n--;
    APPEND(int64_t, call->result, product);
}

static void width_bucket_row(KernelCall *call, int64_t row)
{
    double bounds[3];
    for (size_t i = 0; i < G_N_ELEMENTS(bounds); i++)
        bounds[i] = call->args->type->kind == T_DOUBLE
                        ? ARG(double, call, i, row)
                        : (double)column_integer(&call->args[i], row);
    double value = bounds[0], from = bounds[1], to = bounds[2];
    int64_t buckets = ARG(int64_t, call, 3, row);
    if (buckets <= 0 || buckets == INT64_MAX || isnan(value) || from == to || !isfinite(from) ||
        !isfinite(to))
        return;
    if (from < to ? value < from : value > from)
        APPEND(int64_t, call->result, 0);
    else if (from < to ? value >= to : value <= to)
        APPEND(int64_t, call->result, buckets + 1);
    else
        APPEND(int64_t, call->result,
               number_to_long(buckets * (value - from) / (to - from)) + UINT64_C(1));
}

#define OF_ONE(names, kernel, text)                                                                \
    { names, "double", "double", .batch = kernel##_batch, .doc = text }
#define OF_TWO(names, kernel, text)                                                                \
    { names, "double, double", "double", .batch = kernel##_batch, .doc = text }

const Function math_functions[] = {
    OF_ONE("sqrt", sqrt, "The square root."),
    OF_ONE("cbrt", cbrt, "The cube root."),
    OF_TWO("power pow", power, "The first to the power of the second."),
    OF_TWO("hypot", hypot, "The square root of the sum of the squares."),
    OF_ONE("exp", exp, "e to that power."),
    OF_ONE("expm1", expm1, "e to that power, less 1."),
    OF_ONE("ln log", ln, "The natural logarithm; NULL unless the value is positive."),
    OF_TWO("log", log, "The logarithm of the second, with the first as base."),
    OF_ONE("log2", log2, "The logarithm to base 2."),
    OF_ONE("log10", log10, "The logarithm to base 10."),
    OF_ONE("log1p", log1p, "The natural logarithm of the value plus 1."),
    OF_ONE("sin", sin, "The sine."),
    OF_ONE("cos", cos, "The cosine."),
    OF_ONE("tan", tan, "The tangent."),
    OF_ONE("cot", cot, "The cotangent."),
    OF_ONE("sec", sec, "The secant."),
    OF_ONE("csc", csc, "The cosecant."),
    OF_ONE("asin", asin, "The inverse sine."),
    OF_ONE("acos", acos, "The inverse cosine."),
    OF_ONE("atan", atan, "The inverse tangent."),
    OF_TWO("atan2", atan2, "The angle of the point with that y and x."),
    OF_ONE("sinh", sinh, "The hyperbolic sine."),
    OF_ONE("cosh", cosh, "The hyperbolic cosine."),
    OF_ONE("tanh", tanh, "The hyperbolic tangent."),
    OF_ONE("asinh", asinh, "The inverse hyperbolic sine."),
    OF_ONE("acosh", acosh, "The inverse hyperbolic cosine."),
    OF_ONE("atanh", atanh, "The inverse hyperbolic tangent."),
    OF_ONE("degrees", degrees, "Radians as degrees."),
    OF_ONE("radians", radians, "Degrees as radians."),
    OF_ONE("rint", rint, "The nearest whole number, with halves going to the even one."),
    OF_ONE("sign signum", sign, "-1.0, 0.0 or 1.0."),
    { "sign signum", "year_month|day_time", "double", .sql = "sign($1)" },
    { "pi", "", "double", .sql = "pi()", .doc = "3.14159..." },
    { "e", "", "double", .sql = "'2.718281828459045'", .doc = "2.71828..." },
    { "factorial", "int", "bigint", .row = factorial_row, .doc = "n!, for n from 0 to 20." },
    { "width_bucket", "double, double, double, bigint", "bigint", .row = width_bucket_row,
      .doc = "Which of that many equal buckets between two bounds the value falls in." },
    { "width_bucket", "year_month, year_month, year_month, bigint", "bigint",
      .row = width_bucket_row },
    { "width_bucket", "day_time, day_time, day_time, bigint", "bigint", .row = width_bucket_row },
    { 0 },
};
