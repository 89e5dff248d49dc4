/* parquet/reader.h: reads chosen rows from the files that our own writer makes.
 * It knows only that writer's encodings, and no nested columns; DuckDB reads everything else. */
#pragma once
#include "base/column.h"
#include "base/error.h"
#include "store/store.h"

/* Where a column's pages are in the file. */
typedef struct PageRange {
    int64_t offset, size;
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
} StoredColumn;

typedef struct ParquetFooter {
    const char *path;
    int64_t rows;
    bool is_ours; /* if not, the lists are not to be used */
    VEC(StoredColumn) columns;
    VEC(RowGroup) groups;
} ParquetFooter;

[[nodiscard]] ParquetFooter *parquet_read_footer(Arena *arena, const char *path, Error *err);
/* NULL if the file has none of that name. */
const StoredColumn *parquet_find_column(const ParquetFooter *footer, const char *name);
/* Whether a ColumnReader of that type can read it. */
bool parquet_can_read(const StoredColumn *column, const Type *type);

/* One thread's way through one column of a row group. It keeps its memory for the next. */
typedef struct ColumnReader ColumnReader;

ColumnReader *column_reader_new(Arena *arena, const Type *type);
/* `wanted` is how many of the group's rows will be taken. */
void column_reader_start(ColumnReader *reader, StoreReader *file, const RowGroup *group,
                         const StoredColumn *column, int64_t wanted);
/* Points *out at the values of up to BATCH_ROWS rows, counted from the group's first. Rows must
 * rise, also from call to call; pages without any are not read. Valid until the next call. */
[[nodiscard]] bool column_reader_take(ColumnReader *reader, const uint32_t *rows, int count,
                                      Column *out, Error *err);

/* Fails with FAILED_READ_FILE. */
void *parquet_fail_damaged(const char *path, Error *err);
