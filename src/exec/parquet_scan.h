/* exec/parquet_scan.h: reads Parquet files through DuckDB, as rows of a wanted schema.
 * Columns and nested fields are matched by name without regard to case; those that a file lacks
 * are NULL, and narrower types are cast. */
#pragma once
#include "exec/emit.h"
#include "source/parquet_rows.h"

/* What DuckDB is told of a scan of so many rows. It builds a join's table from the smaller side. */
static inline int64_t parquet_scan_estimate(const ParquetScan *scan, int64_t rows)
{
    return scan->leads ? MAX(rows, INT64_C(1) << 40) : rows;
}

/* A SELECT of the columns, the constant columns and the arrival. Unused ones cost nothing. */
void emit_parquet_scan(Emitter *out, const ParquetScan *scan);
