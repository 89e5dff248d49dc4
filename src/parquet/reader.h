/* parquet/reader.h: reads chosen rows from the files that our own writer makes.
 * It knows only that writer's encodings, and no nested columns; DuckDB reads everything else. */
#pragma once
#include "base/column.h"
#include "base/error.h"
#include "store/store.h"

/* Where a column's pages are in the file. */
typedef struct PageRange {
    int64_t offset, size;
    int64_t seals_size; /* of what follows the pages; 0 in a file without checksums */
    int64_t description, description_size; /* where the footer has its ColumnChunk */
} PageRange;

typedef struct RowGroup {
    int64_t first_row, rows;
    VEC(PageRange) leaves;
} RowGroup;

/* A top-level column. */
typedef struct StoredColumn {
    const char *name;
    int leaf; /* -1 if it is nested */
    int physical, length, scale;
    int first_leaf;
} StoredColumn;

typedef struct ParquetFooter {
    const char *path;
    int64_t rows;
    bool is_ours;   /* if not, the lists are not to be used */
    bool is_sealed; /* it has checksums */
    VEC(StoredColumn) columns;
    GHashTable *by_name; /* of those, if they are many; else NULL */
    VEC(RowGroup) groups;
    VEC(int64_t) variant_marks; /* the bytes that call a group a VARIANT, from the footer's end */
} ParquetFooter;

[[nodiscard]] ParquetFooter *parquet_read_footer(Arena *arena, const char *path, Error *err);
/* DuckDB decodes a group that is marked as a VARIANT, which loses some of what it holds. This gives
 * the file if it has no such mark, else a copy in `folder` without any, which goes with the arena.
 */
[[nodiscard]] const char *parquet_unmark_variants(Arena *arena, const char *path,
                                                  const char *folder, Error *err);
/* NULL if the file has none of that name. */
const StoredColumn *parquet_find_column(const ParquetFooter *footer, const char *name);
/* The one that holds that row of the file, which must be there. */
const RowGroup *parquet_find_group(const ParquetFooter *footer, int64_t row);
/* Whether a ColumnReader of that type can read it. */
bool parquet_can_read(const StoredColumn *column, const Type *type);

/* One thread's way through one column of a row group. It keeps its memory for the next. */
typedef struct ColumnReader ColumnReader;

ColumnReader *column_reader_new(Arena *arena, const Type *type);
/* `wanted` is how many of the group's rows will be taken. */
void column_reader_start(ColumnReader *reader, StoreReader *file, const RowGroup *group,
                         const StoredColumn *column, int64_t wanted);
/* Points *out at the values of up to BATCH_ROWS rows, counted from the group's first. Rows must
 * rise, and unless all were wanted, also from call to call. Pages without any are not read. Valid
 * until the next call. */
[[nodiscard]] bool column_reader_take(ColumnReader *reader, const uint32_t *rows, int count,
                                      Column *out, Error *err);

/* A whole column of a row group. */
typedef struct StoredChunk {
    /* A NULL, then the dictionary, then the values of any pages without codes. It has no validity
     * unless some row is NULL. */
    Column values;
    const uint32_t *items; /* for each row, its place among those */
    bool is_coded;         /* all are from the dictionary */
} StoredChunk;

/* In place of column_reader_take. Valid until the reader starts again. */
[[nodiscard]] bool column_reader_load(ColumnReader *reader, StoredChunk *chunk, Error *err);

typedef struct StoredPage {
    int64_t offset, size, uncompressed_size; /* with its header */
    int64_t count;
} StoredPage;
typedef VEC(StoredPage) StoredPages;

/* In place of column_reader_take. */
[[nodiscard]] bool column_reader_list_pages(Arena *arena, ColumnReader *reader, StoredPages *pages,
                                            Error *err);

/* In place of column_reader_take: at least the number of different values, from the pages' headers.
 */
[[nodiscard]] bool column_reader_count_values(ColumnReader *reader, int64_t *count, Error *err);

/* Fails with FAILED_READ_FILE. */
void *parquet_fail_damaged(const char *path, Error *err);
/* Amends the failure to read a table's file, with the remedy if it is missing. */
void *parquet_fail_unread(Error *err);
