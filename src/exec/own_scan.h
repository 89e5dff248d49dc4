/* exec/own_scan.h: a ParquetScan through our own reader. Unlike DuckDB's, it reads only the pages
 * of chosen rows and copies no strings; but it knows nothing of filters. */
#pragma once
#include "exec/parquet_scan.h"

/* Up to so many rows are read by one thread, in their order. */
enum { FEW_ROWS = 8 * BATCH_ROWS };

/* Writes nothing and returns false if some file is not one that it can read. */
bool emit_own_scan(Emitter *out, const ParquetScan *scan);
