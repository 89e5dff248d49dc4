/* write/part_parquet.c: Parquet as a PartFormat. */
#include "write/part_format.h"

static void *encoder_new(Arena *arena, const void *layout)
{
    return parquet_encoder_new(arena, layout);
}

static void encode(void *encoder, const Batch *batch, const uint32_t *rows, int64_t count)
{
    parquet_encode(encoder, batch, rows, count);
}

static int64_t encoder_bytes(const void *encoder)
{
    return parquet_encoder_rows(encoder) ? parquet_encoder_bytes(encoder) : -1;
}

static bool encoder_is_full(const void *encoder)
{
    return parquet_encoder_is_full(encoder);
}

static void *start(Arena *arena, const void *layout, struct StoreWriter *writer, Error *err)
{
    return parquet_start(arena, layout, writer, err);
}

static bool flush(void *file, void *encoder, Error *err)
{
    return parquet_flush(file, encoder, err);
}

static int64_t size(void *file)
{
    return parquet_size(file);
}

static const ParquetSummary *finish(Arena *arena, void *file, Error *err)
{
    return parquet_finish(arena, file, err);
}

const PartFormat *part_format_parquet(Arena *arena, const Type *schema, Error *err)
{
    const ParquetLayout *layout = parquet_layout(arena, schema, err);
    return layout ? NEW(arena, PartFormat, layout, ".snappy.parquet", encoder_new, encode,
                        encoder_bytes, encoder_is_full, start, flush, size, finish)
                  : NULL;
}
