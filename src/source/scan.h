/* source/scan.h: the rows of a FileSource, for exec/ and spark/. */
#pragma once
#include "plan/plan.h"
#include "source/listing.h"

typedef struct FileScan FileScan;

/* A scan has the source's columns, then `_metadata`, then the arrival. */
const Type *file_scan_schema(Arena *arena, const FileSource *source);
/* The scan's `_metadata`, or a column that stands in for it. */
Attribute *file_scan_metadata(Arena *arena, const Scan *scan);
int64_t file_scan_estimate_rows(const FileSource *source);
int file_scan_useful_threads(const FileSource *source);

/* For all formats but Parquet. These are as BatchSource in exec/emit.h has them. */
FileScan *file_scan_start(Arena *arena, FileSource *source, const bool *wanted);
/* The same for some of its files, which must last. */
FileScan *file_scan_start_of(Arena *arena, FileSource *source, LandingFiles files,
                             const bool *wanted);
[[nodiscard]] bool file_scan_next(FileScan *scan, Arena *arena, void **local, const Batch **batch,
                                  Error *err);

/* For Parquet, which DuckDB reads. */
bool file_scan_is_parquet(const FileSource *source);
LandingFiles file_scan_files(const FileSource *source);
/* A roaring64_bitmap_t of the rows to leave out of the file at that position, or NULL. */
const void *file_scan_skipped_rows(Arena *arena, const FileSource *source, int file);
/* Whether a column of the source is in the files, and not the same all through each. */
bool file_scan_is_stored(const FileSource *source, const char *column);
/* A row for each file, of the columns that are not stored and then `_metadata`. */
[[nodiscard]] Batch *file_scan_constants(Arena *arena, const FileSource *source, Error *err);
