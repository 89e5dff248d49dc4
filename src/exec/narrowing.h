/* exec/narrowing.h: what it takes to make a Delta scan read only the rows with certain keys. */
#pragma once
#include "source/parquet_rows.h"

/* DuckDB's hash of the values, as a BIGINT of this many bits. Equal keys have equal hashes. */
enum { KEY_HASH_BITS = 63 };
Expr *key_hash(Arena *arena, Exprs keys);

/* The same chain of single-input nodes, with its scan reading these files. */
Plan *plan_with_files(Arena *arena, const Plan *plan, DeltaFiles files);
