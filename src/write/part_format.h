/* write/part_format.h: how a sink encodes rows and stores them. Private to write/.
 * Each thread has encoders of its own, and flushes them into files that all share. */
#pragma once
#include "parquet/writer.h"

/* Each function does what its namesake in parquet/writer.h does. */
typedef struct PartFormat {
    const void *layout;
    const char *extension; /* with its dot */
    void *(*encoder_new)(Arena *arena, const void *layout);
    void (*encode)(void *encoder, const Batch *batch, const uint32_t *rows, int64_t count);
    /* Its bytes, or -1 if it holds no rows. */
    int64_t (*encoder_bytes)(const void *encoder);
    bool (*encoder_is_full)(const void *encoder);
    void *(*start)(Arena *arena, const void *layout, struct StoreWriter *writer, Error *err);
    bool (*flush)(void *file, void *encoder, Error *err);
    int64_t (*size)(void *file);
    const ParquetSummary *(*finish)(Arena *arena, void *file, Error *err);
} PartFormat;

[[nodiscard]] const PartFormat *part_format_parquet(Arena *arena, const Type *schema, Error *err);

/* `name` is csv, json or text, and the options are those of Spark's writer. Those that it does not
 * know are added to *rest. A summary of such a file has no columns. */
[[nodiscard]] const PartFormat *part_format_text(Arena *arena, const char *name, const Type *schema,
                                                 Options options, GTimeZone *zone, Options *rest,
                                                 Error *err);
