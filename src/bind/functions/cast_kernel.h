/* bind/functions/cast_kernel.h: computes any cast that bind/coerce.h allows. */
#pragma once
#include "bind/kernel.h"

/* Casts the one argument to the result's type, in the call's cast_mode. */
BatchKernel cast_batch;

/* Appends a value that is not NULL as try_cast converts it; false, with nothing, if it cannot. */
[[nodiscard]] bool cast_try(KernelCall *call, const Column *from, int64_t row, Column *to);
