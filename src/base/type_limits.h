/* base/type_limits.h: how large a schema or a type may be, wherever it comes from. */
#pragma once
#include "base/error.h"
#include "base/type.h"

enum { TYPE_MOST_FIELDS = 50000, TYPE_MOST_DEPTH = 400 };

[[nodiscard]] bool columns_check_count(int count, Span span, Error *err);
/* Adds the type's fields at any depth to *fields, and fails if that or its depth is beyond the
 * limit. Its time is bounded too, though a type that repeats its parts may be vast. */
[[nodiscard]] bool type_count_fields(const Type *type, int *fields, Span span, Error *err);

static inline bool type_check_size(const Type *type, Span span, Error *err)
{
    return type_count_fields(type, &(int){ 0 }, span, err);
}
