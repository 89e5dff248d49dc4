/* parquet/schema.h: the columns of anybody's Parquet files, with the types that Spark gives them.
 * DuckDB reads the footers. */
#pragma once
#include "duck/duck.h"

typedef struct ParquetFooter {
    const Type *schema;
    int64_t rows;
} ParquetFooter;

/* One for each path. Without paths, DuckDB is not started. */
[[nodiscard]] ParquetFooter *parquet_read_footers(Arena *arena, Duck *duck, Names paths,
                                                  Error *err);
