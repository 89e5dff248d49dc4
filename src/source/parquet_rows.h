/* source/parquet_rows.h: which rows of which Parquet files a scan gives, whoever reads them. */
#pragma once
#include "delta/snapshot.h"
#include "plan/plan.h"

typedef struct ParquetScanFile {
    const char *path;
    int64_t first_arrival; /* of its first row; the others count up from it */
    bool stored_arrival;   /* or: added to the file's own ARRIVAL_COLUMN */
    const void *deleted;   /* a roaring64_bitmap_t of the rows to leave out, or NULL */
    const void *only;      /* or one of the rows to read, which then decides alone */
    int position;          /* for Scan.address */
} ParquetScanFile;

/* Everything here must live until the query has run. */
typedef struct ParquetScan {
    VEC(ParquetScanFile) files; /* may be empty */
    const Type *schema;         /* the columns to read, named as in the files */
    Attributes columns;         /* one for each field of `schema` */
    /* Values that are the same all through a file, such as partition values and `_metadata`:
     * a row for each file and a column for each attribute. */
    const Batch *constants;
    Attributes constant_columns;
    Attribute *arrival, *address; /* either may be NULL */
    int64_t rows;                 /* an estimate for the planner, or 0 */
    bool leads;                   /* as Scan.leads */
    bool widens;                  /* a file may hold a column as a narrower type */
    /* If set, columns are matched by Parquet field id; the fields inside them still by name. */
    int (*field_id)(const Field *field);
} ParquetScan;

DeltaFiles delta_scan_files(const Scan *scan);

/* For the scan of a Delta table, less the files that its condition rules out. *chosen is the log's
 * entry for each of scan->files. */
[[nodiscard]] bool parquet_rows_of_table(Arena *arena, const Plan *plan, GTimeZone *zone,
                                         ParquetScan *scan, DeltaFiles *chosen, Error *err);
/* For the scan of landing files that are Parquet. It must have all their partition columns. */
[[nodiscard]] bool parquet_rows_of_files(Arena *arena, const Plan *plan, ParquetScan *scan,
                                         Error *err);
