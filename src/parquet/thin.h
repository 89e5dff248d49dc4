/* parquet/thin.h: copies our own files less some of their rows, which keep their order.
 * Row groups are shared among threads and go by way of parquet/carry.h. */
#pragma once
#include "parquet/reader.h"
#include "parquet/writer.h"

#include <roaring/roaring64.h>

typedef struct Thinning {
    const ParquetFooter *from;
    const Type *schema; /* must suit the file */
    const roaring64_bitmap_t *removed;
    const char *to;
    const ParquetSummary *summary; /* of the new file, afterwards */
} Thinning;
typedef VEC(Thinning *) Thinnings;

/* Whether the file has each of the schema's columns, in a form that can be carried. */
bool parquet_can_thin(const ParquetFooter *file, const Type *schema);
[[nodiscard]] bool parquet_thin(Arena *arena, Thinnings files, int threads, Error *err);
