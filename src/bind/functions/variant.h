/* bind/functions/variant.h: casts from and to VARIANT. */
#pragma once
#include "bind/kernel.h"

/* Whether a VARIANT can hold values of the type. Unless `objects`, no maps or structs count. */
bool variant_can_hold(const Type *type, bool objects);

/* Casts a value that is not NULL, where one of the two types is VARIANT. Uses call->state. */
void variant_cast(KernelCall *call, const Column *from, int64_t row, Column *to);
