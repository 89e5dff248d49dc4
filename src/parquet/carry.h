/* parquet/carry.h: fills some of an encoder's columns straight from our own files.
 * A column whose rows are all taken is copied as it is encoded, and one without a dictionary that
 * loses a few keeps its other pages. Otherwise it keeps its dictionary codes, and the dictionary
 * loses the values that no row has any more. */
#pragma once
#include "parquet/reader.h"
#include "parquet/writer.h"

typedef struct Carrier Carrier;

/* `names` has, for some of the schema's first fields, the name of a stored column, and NULL for the
 * others. parquet_encode then passes over the named ones. */
Carrier *carrier_new(Arena *arena, ParquetEncoder *encoder, Names names);

/* Supplies those columns for the `count` rows that were encoded last, which are these rows of the
 * group, in any order. The encoder may be full afterwards. */
[[nodiscard]] bool carrier_fill(Carrier *carrier, const ParquetFooter *file, const RowGroup *group,
                                const uint32_t *rows, int64_t count, Error *err);
