/* base/strict_math.h: exponentials and logarithms with the last digits of Java's StrictMath, which
 * Spark calls. Java prescribes the methods of Sun's fdlibm for them, down to the order of the
 * steps, and the C library's results differ from those for up to one value in ten. */
#pragma once

double strict_exp(double x);
double strict_log(double x);
double strict_log10(double x);
double strict_pow(double base, double power);
double strict_sinh(double x);
double strict_cosh(double x);
