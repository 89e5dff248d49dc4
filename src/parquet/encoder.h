/* parquet/encoder.h: one thread's row group. Private to the writer. */
#pragma once
#include "parquet/chunk.h"

struct ParquetEncoder {
    const ParquetLayout *layout;
    Chunk *chunks; /* one for each leaf */
    int64_t rows, bytes;
    bool has_null_key; /* of a map, which Parquet cannot hold */

    PageScratch pages;
    /* The entries of one leaf for some rows, on their way to its chunk: */
    Buffer definitions, repetitions, positions, values;
};

/* Forgets the rows, once their chunks have been written. */
void encoder_reset(ParquetEncoder *encoder);
