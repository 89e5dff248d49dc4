/* source/parquet_files.h: the schemas of Parquet landing files, whose rows DuckDB reads. */
#pragma once
#include "parquet/schema.h"
#include "source/listing.h"

/* One for each file. Sets the files' first_arrival. */
[[nodiscard]] ParquetShape *parquet_files_read(Arena *arena, Duck *duck, LandingFiles files,
                                               Error *err);

/* Every column of every file, with the widest of its numeric types. */
const Type *parquet_files_merge(Arena *arena, const ParquetShape *footers, int count);

/* Refuses a file that would lose values if it were read as `schema`. Nothing can be rescued. */
[[nodiscard]] bool parquet_files_check(const ReadOptions *options, const LandingFile *file,
                                       const ParquetShape *footer, const Type *schema, Error *err);
