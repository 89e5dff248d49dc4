/* bind/functions/cast_kernel.h: computes any cast that bind/coerce.h allows. */
#pragma once
#include "bind/kernel.h"

/* Casts the one argument to the result's type, in the call's cast_mode. */
BatchKernel cast_batch;
