/* delta/bounds.h: what the log says about one column's values in one file, so that a scan can
 * skip the file. Statistics that some writers get wrong are taken as unknown. */
#pragma once
#include "base/column.h"
#include "delta/snapshot.h"

typedef struct DeltaBounds {
    bool may_have_nulls, may_have_values;
    /* Row 0 is at most the least value and row 1 at least the greatest; NULL where unknown. */
    Column limits;
    /* A string's upper limit may be cut short: only this many of its bytes count. */
    size_t trusted_bytes;
} DeltaBounds;

/* One file's entry in the log, read as far as it is asked about. */
typedef struct FileFacts FileFacts;

/* `zone` as in delta_append_partition_value. */
FileFacts *delta_file_facts(Arena *arena, const DeltaFile *file, GTimeZone *zone);
/* `field` is a column of delta_physical_schema. */
const DeltaBounds *delta_bounds(FileFacts *facts, const Field *field, bool is_partition);
