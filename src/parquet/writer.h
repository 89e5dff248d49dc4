/* parquet/writer.h: writes Parquet files from column batches.
 * Each thread encodes rows in a ParquetEncoder of its own and flushes them as a row group into a
 * ParquetFile, which any number of threads may share. */
#pragma once
#include "base/column.h"
#include "base/error.h"

struct StoreWriter;

/* How a schema is laid out in Parquet. Names are written as they are, and every field but a map's
 * key is optional. A field whose metadata has "parquet.field.id" gets that field id. */
typedef struct ParquetLayout ParquetLayout;
typedef struct ParquetEncoder ParquetEncoder;
typedef struct ParquetFile ParquetFile;

/* A least or greatest value; the column's type says which member holds it. */
typedef struct ParquetBound {
    Int128 integer; /* as column_integer() gives it */
    double real;
    const char *text; /* whole, and followed by a NUL */
    size_t length;
} ParquetBound;

/* Of a field of the schema. Nothing is said about what lies inside an array or map. */
typedef struct ParquetStats {
    int64_t nulls;   /* rows where the field, or a struct around it, is NULL */
    bool has_bounds; /* false for a nested field, and if every value is NULL or NaN */
    bool has_nan;    /* the bounds leave NaN out */
    ParquetBound min, max;
    struct ParquetStats *fields; /* of a struct: one for each of its fields */
} ParquetStats;

typedef struct ParquetSummary {
    int64_t bytes, rows;
    ParquetStats *columns; /* one for each field of the schema */
} ParquetSummary;

/* Refuses what Parquet cannot hold, such as a struct without fields. The schema must last. */
[[nodiscard]] const ParquetLayout *parquet_layout(Arena *arena, const Type *schema, Error *err);

/* Its buffers are reused from one row group to the next, and freed with the arena. */
ParquetEncoder *parquet_encoder_new(Arena *arena, const ParquetLayout *layout);
/* Encodes `count` rows of the batch: those listed in `rows`, or the first if that is NULL.
 * The batch's first columns are the schema's; any further ones are ignored. */
void parquet_encode(ParquetEncoder *encoder, const Batch *batch, const uint32_t *rows,
                    int64_t count);
/* What it holds now, and whether that makes a row group of a good size. */
int64_t parquet_encoder_rows(const ParquetEncoder *encoder);
int64_t parquet_encoder_bytes(const ParquetEncoder *encoder);
bool parquet_encoder_is_full(const ParquetEncoder *encoder);

/* A new file, in a folder that is made if need be. Unless finished, it is deleted with the arena.
 */
[[nodiscard]] ParquetFile *parquet_create(Arena *arena, const ParquetLayout *layout,
                                          const char *path, Error *err);
/* The same in an object that has just been created. */
[[nodiscard]] ParquetFile *parquet_start(Arena *arena, const ParquetLayout *layout,
                                         struct StoreWriter *writer, Error *err);
/* Moves the encoder's rows, if it has any, into the file as one row group. Thread-safe. */
[[nodiscard]] bool parquet_flush(ParquetFile *file, ParquetEncoder *encoder, Error *err);
/* Bytes so far. Thread-safe. */
int64_t parquet_size(ParquetFile *file);
/* Writes the footer and makes the file durable. The summary lives in `arena`. */
[[nodiscard]] const ParquetSummary *parquet_finish(Arena *arena, ParquetFile *file, Error *err);

/* For one thread: encodes the whole batch in an encoder that the file owns and flushes itself. */
[[nodiscard]] bool parquet_write(ParquetFile *file, const Batch *batch, Error *err);
