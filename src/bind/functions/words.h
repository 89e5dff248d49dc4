/* bind/functions/words.h: tight loops for values that are kept as integers of up to 64 bits.
 * Each computes a whole batch, or returns false at anything unusual, such as an overflow. The
 * caller then goes row by row. */
#pragma once
#include "base/decimal.h"
#include "bind/kernel.h"

/* An argument's values, with 1 for NULL; NULL if its type is wider. */
int64_t *words_of(KernelCall *call, int arg);
/* Makes them the result, with NULL where an argument is. False if one does not fit its type. */
[[nodiscard]] bool words_store(KernelCall *call, const int64_t *words);

/* The first argument, an integer or a decimal, at the result's scale, which is no greater. */
[[nodiscard]] bool words_round(KernelCall *call, Rounding rounding);
/* The first argument times a factor. */
[[nodiscard]] bool words_multiply(KernelCall *call, int64_t factor);
