/* source/scan.h: the rows of a FileSource, for exec/. */
#pragma once
#include "source/listing.h"

typedef struct FileScan FileScan;

/* A scan has the source's columns, then `_metadata`, then the arrival. */
const Type *file_scan_schema(Arena *arena, const FileSource *source);
int64_t file_scan_estimate_rows(const FileSource *source);
int file_scan_useful_threads(const FileSource *source);

/* For all formats but Parquet. These two are as BatchSource in exec/emit.h has them. */
FileScan *file_scan_start(Arena *arena, FileSource *source, const bool *wanted);
[[nodiscard]] bool file_scan_next(FileScan *scan, Arena *arena, void **local, const Batch **batch,
                                  Error *err);

/* For Parquet, which DuckDB reads. */
bool file_scan_is_parquet(const FileSource *source);
LandingFiles file_scan_files(const FileSource *source);
/* Whether a column of the source is in the files, and not the same all through each. */
bool file_scan_is_stored(const FileSource *source, int column);
/* A row for each file, of the columns that are not stored and then `_metadata`. */
[[nodiscard]] Batch *file_scan_constants(Arena *arena, const FileSource *source, Error *err);
