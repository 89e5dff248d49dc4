/* parquet/summary.h: what the footer of another writer's file says about its rows. */
#pragma once
#include "parquet/writer.h"

/* The file must hold just the schema's fields, in order and in the types that our writer uses.
 * A count of NULLs that the footer does not give is -1. Bounds that it leaves out, or that NaN has
 * spoilt, show as `has_nan`. */
[[nodiscard]] const ParquetSummary *parquet_summarize(Arena *arena, const char *path,
                                                      const Type *schema, Error *err);
