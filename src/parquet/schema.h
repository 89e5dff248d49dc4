/* parquet/schema.h: the columns of anybody's Parquet files, with the types that Spark gives them.
 * DuckDB reads the footers. */
#pragma once
#include "duck/duck.h"

typedef struct ParquetShape {
    const Type *schema;
    int64_t rows;
} ParquetShape;

/* One for each path. Without paths, DuckDB is not started. */
[[nodiscard]] ParquetShape *parquet_read_shapes(Arena *arena, Duck *duck, Names paths, Error *err);
