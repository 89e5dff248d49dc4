/* Where a result is exact, infinite or too small to be normal, the C library gives it. */
#include "base/strict_math.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { EXPONENT_BIAS = 1023, FRACTION_BITS = 52, TOP_FRACTION = 0xfffff };

/* A number as the sum of a part with few bits, whose products are exact, and the rest. */
typedef struct Split {
    double high, low;
} Split;

static const Split ln2 = { 6.93147180369123816490e-01, 1.90821492927058770002e-10 };

static uint64_t bits_of(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static double from_bits(uint64_t bits)
{
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The exponent and the first 20 bits of the fraction. */
static int32_t top_of(double x)
{
    return (int32_t)(bits_of(x) >> 32 & INT32_MAX);
}

static double shortened(double x)
{
    return from_bits(bits_of(x) >> 32 << 32);
}

static int exponent_of(double normal)
{
    return (top_of(normal) >> 20) - EXPONENT_BIAS;
}

static double times_two_to(double x, int power)
{
    return from_bits(bits_of(x) + ((uint64_t)power << FRACTION_BITS));
}

/* For a small r, the c of e^r = 1 + r + rc / (2 - c). */
static double exp_kernel(double r)
{
    double t = r * r;
    return r - t * (1.66666666666666019037e-01 +
                    t * (-2.77777777770155933842e-03 +
                         t * (6.61375632143793436117e-05 +
                              t * (-1.65339022054652515390e-06 + t * 4.13813679705723846039e-08))));
}

double strict_exp(double x)
{
    enum { HALF_LN2 = 0x3fd62e42, THREE_HALVES_LN2 = 0x3ff0a2b2 };
    if (!(fabs(x) < 708))
        return exp(x);
    if (fabs(x) < 0x1p-28)
        return 1 + x;
    int32_t top = top_of(x);
    int twos = top <= HALF_LN2          ? 0
               : top < THREE_HALVES_LN2 ? (int)copysign(1, x)
                                        : (int)(1.44269504088896338700 * x + copysign(0.5, x));
    double high = x - twos * ln2.high, low = twos * ln2.low, r = high - low, c = exp_kernel(r);
    return times_two_to(1 - ((low - r * c / (2 - c)) - high), twos);
}

double strict_log(double x)
{
    enum { BELOW_ROOT_2 = 0x95f64, FAR_FROM = 0x6147a, FAR_TO = 0x6b851 };
    if (!isnormal(x) || x < 0)
        return log(x);
    int32_t fraction = top_of(x) & TOP_FRACTION;
    int twos = exponent_of(x) + ((fraction + BELOW_ROOT_2) >> 20);
    double f = times_two_to(x, -twos) - 1, high = twos * ln2.high, low = twos * ln2.low;
    if (((fraction + 2) & TOP_FRACTION) < 3)
        return high - ((f * f * (0.5 - 0.33333333333333333 * f) - low) - f);
    double s = f / (2 + f), z = s * s, w = z * z, half_square = 0.5 * f * f;
    double even = w * (3.999999999940941908e-01 +
                       w * (2.222219843214978396e-01 + w * 1.531383769920937332e-01));
    double odd = z * (6.666666666666735130e-01 +
                      w * (2.857142874366239149e-01 +
                           w * (1.818357216161805012e-01 + w * 1.479819860511658591e-01)));
    if (fraction >= FAR_FROM && fraction <= FAR_TO)
        return high - ((half_square - (s * (half_square + (odd + even)) + low)) - f);
    return high - ((s * (f - (odd + even)) - low) - f);
}

double strict_log10(double x)
{
    if (!isnormal(x) || x < 0)
        return log10(x);
    int twos = exponent_of(x) + (x < 1);
    double rest = twos * 3.69423907715893078616e-13 +
                  4.34294481903251816668e-01 * strict_log(times_two_to(x, -twos));
    return rest + twos * 3.01029995663611771306e-01;
}

/* Of a positive, normal number, to more bits than a double has. */
static Split log2_of(double x)
{
    enum { ROOT_OF_1_5 = 0x3988e, ROOT_OF_3 = 0xbb67a };
    static const Split log2_of_pivot[] = {
        { 0, 0 }, { 5.84962487220764160156e-01, 1.35003920212974897128e-08 }
    };
    int32_t fraction = top_of(x) & TOP_FRACTION;
    int twos = exponent_of(x) + (fraction >= ROOT_OF_3);
    int upper = fraction > ROOT_OF_1_5 && fraction < ROOT_OF_3;
    x = times_two_to(x, -twos);
    double pivot = upper ? 1.5 : 1, inverse = 1 / (x + pivot), s = (x - pivot) * inverse;
    double sum =
        from_bits((uint64_t)((top_of(x) >> 1 | 0x20000000) + 0x80000 + (upper << 18)) << 32);
    double s_high = shortened(s), square = s * s;
    double s_low = inverse * ((x - pivot - s_high * sum) - s_high * (x - (sum - pivot)));
    double series =
        square * square *
            (5.99999999999994648725e-01 +
             square * (4.28571428578550184252e-01 +
                       square * (3.33333329818377432918e-01 +
                                 square * (2.72728123808534006489e-01 +
                                           square * (2.30660745775561754067e-01 +
                                                     square * 2.06975017800338417784e-01))))) +
        s_low * (s_high + s);
    square = s_high * s_high;
    double t_high = shortened(3 + square + series), t_low = series - ((t_high - 3) - square);
    double u = s_high * t_high, v = s_low * t_high + t_low * s;
    double p_high = shortened(u + v), p_low = v - (p_high - u);
    double z_high = 9.61796700954437255859e-01 * p_high;
    double z_low = -7.02846165095275826516e-09 * p_high + p_low * 9.61796693925975554329e-01 +
                   log2_of_pivot[upper].low;
    double high = shortened(z_high + z_low + log2_of_pivot[upper].high + twos);
    return (Split){ high, z_low - (high - twos - log2_of_pivot[upper].high - z_high) };
}

static double two_to(Split power)
{
    enum { ONE_HALF = 0x3fe00000 };
    double sum = power.low + power.high;
    int twos = top_of(sum) > ONE_HALF ? (int)(sum + copysign(0.5, sum)) : 0;
    power.high -= twos;
    double t = shortened(power.low + power.high), u = t * 6.93147182464599609375e-01;
    double v = (power.low - (t - power.high)) * 6.93147180559945286227e-01 +
               t * -1.90465429995776804525e-09;
    double r = u + v, lost = v - (r - u), c = exp_kernel(r);
    return times_two_to(1 - ((r * c / (c - 2) - (lost + r * lost)) - r), twos);
}

double strict_pow(double base, double power)
{
    if (power == 2 || power == -1 || power == 1)
        return power == 2 ? base * base : power == 1 ? base : 1 / base;
    if (fabs(base) == 1 && !isfinite(power))
        return NAN;
    if (!isnormal(base) || !(fabs(power) < 0x1p31) || (base < 0 && power != trunc(power)))
        return pow(base, power);
    if (power == 0.5)
        return sqrt(base);
    Split logarithm = log2_of(fabs(base));
    double high = shortened(power);
    Split product = { high * logarithm.high,
                      (power - high) * logarithm.high + power * logarithm.low };
    if (!(fabs(product.high + product.low) < 1020))
        return pow(base, power);
    bool is_negative = base < 0 && ((int64_t)power & 1);
    return is_negative ? -two_to(product) : two_to(product);
}

double strict_sinh(double x)
{
    return fabs(x) >= 22 && fabs(x) < 708 ? copysign(0.5, x) * strict_exp(fabs(x)) : sinh(x);
}

double strict_cosh(double x)
{
    if (!(fabs(x) > 0.35 && fabs(x) < 708))
        return cosh(x);
    double grown = strict_exp(fabs(x));
    return 0.5 * grown + (fabs(x) < 22 ? 0.5 / grown : 0);
}
