/* exec/direct_read.h: a query that only picks columns of a table, with or without a LIMIT, gets its
 * rows from our own reader. DuckDB would copy each value twice, and need not even start. */
#pragma once
#include "exec/emit.h"

typedef struct DirectRead {
    const Plan *plan;
    const BatchSource *source; /* which emit_batch_source() sets; NULL if DuckDB has to read */
    Attributes columns;        /* for the source's fields */
} DirectRead;

bool reads_directly(const Plan *plan);
/* As duck_query(). */
[[nodiscard]] bool direct_read_run(const DirectRead *read, const Duck *duck, BatchHandler *handle,
                                   void *data, Error *err);
