/* delta/widening.h: Delta's type widening: changes of a column's type that need no new files. */
#pragma once
#include "delta/snapshot.h"

#define WIDENING_PROPERTY "delta.enableTypeWidening"

/* Whether Delta lets a column of one type that is not nested become one of another. */
bool delta_type_widens(const Type *from, const Type *to);

/* `schema`, where each field at any depth that can widen to the type of its namesake in `wanted`
 * has done so. delta_set_metadata() records such changes if the table enables them. */
const Type *delta_widen_schema(Arena *arena, const Type *schema, const Type *wanted);
