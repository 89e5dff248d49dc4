/* parquet/verify.h: checks our files before DuckDB reads them, since it knows no checksums. */
#pragma once
#include "base/error.h"
#include "base/names.h"

/* Checks the footers, and the pages of those top-level columns, or of all if `columns` is NULL.
 * Of a file without checksums it finds only whether it is there and ends as Parquet does. */
[[nodiscard]] bool parquet_verify(Names paths, const Names *columns, Error *err);
