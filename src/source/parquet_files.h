/* source/parquet_files.h: the schemas of Parquet landing files, whose rows DuckDB reads. */
#pragma once
#include "parquet/schema.h"
#include "source/listing.h"

/* One for each file. Sets the files' first_arrival. */
[[nodiscard]] ParquetOutline *parquet_files_read(Arena *arena, LandingFiles files, Error *err);

/* Every column of every file, with the widest of its numeric types. */
const Type *parquet_files_merge(Arena *arena, const ParquetOutline *outlines, int count);

/* Refuses a file that would lose values if it were read as `schema`. Nothing can be rescued. */
[[nodiscard]] bool parquet_files_check(const ReadOptions *options, LandingFiles files,
                                       const ParquetOutline *outlines, const Type *schema,
                                       Error *err);
