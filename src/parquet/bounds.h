/* parquet/bounds.h: the least and greatest of a leaf's values. */
#pragma once
#include "parquet/layout.h"

/* All zeros holds no value. */
typedef struct Bounds {
    bool any; /* a value other than NaN */
    bool has_nan;
    Int128 min, max;
    double min_real, max_real;
    Buffer min_text, max_text;
} Bounds;

/* The values are in the leaf's form. */
void bounds_add(Bounds *bounds, const Leaf *leaf, const void *values, size_t count);
void bounds_merge(Bounds *bounds, const Leaf *leaf, const Bounds *other);
/* Whether no value of `inner` reaches a bound of `outer`. */
bool bounds_lie_inside(const Bounds *inner, const Leaf *leaf, const Bounds *outer);
void bounds_free(Bounds *bounds);

static inline void bounds_clear(Bounds *bounds)
{
    bounds->any = bounds->has_nan = false;
}

/* Writes the max_value and min_value of a Statistics struct, unless they would mislead a reader
 * or bloat the footer. */
void bounds_write(const Bounds *bounds, const Leaf *leaf, Thrift *thrift);
void bounds_export(Arena *arena, const Bounds *bounds, const Leaf *leaf, ParquetStats *stats);

/* Orders strings by their bytes. */
int text_order(const Text *a, const Text *b);
