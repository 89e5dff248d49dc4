/* write/lookup.h: finds the rows that have given keys, at a cost that follows the keys and not the
 * table. In a pipeline, large files get a key index the first time that they are searched;
 * elsewhere files and row groups are skipped by the range of the keys. */
#pragma once
#include "bind/binder.h"

/* The rows of a bound plan whose `keys` equal, as by <=>, the outputs of some row of `wanted`,
 * which has their types. `wanted` is run at once and again with the result, so it should come from
 * exec_materialize(); it may repeat a key.
 * Keys that are plain columns are followed down through projections, filters, unions, joins,
 * groups and window partitions to the Delta scans, which then read only rows that may match. The
 * result has the outputs and hidden columns of `rows`. Arrival and addresses stay as they were. */
[[nodiscard]] Plan *lookup_rows(Binder *binder, Plan *rows, Exprs keys, Plan *wanted, Error *err);

/* The folder, inside a table's own, that holds the key indexes of its data and side files, each
 * as <folder>/<name of the file>.<digest of the columns>. An index is only a cache: it may be
 * deleted at any time, and is of no use once its file is gone. */
#define KEY_INDEX_FOLDER "_lochan/_index"
