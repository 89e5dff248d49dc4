/* parquet/schema.h: the columns of anybody's Parquet files, with the types that Spark gives them.
 */
#pragma once
#include "base/error.h"
#include "base/type.h"

typedef struct ParquetOutline {
    const Type *schema; /* neighbours that store the same one mostly share it */
    int64_t rows;
} ParquetOutline;

/* One for each path. */
[[nodiscard]] ParquetOutline *parquet_read_outlines(Arena *arena, Names paths, Error *err);
