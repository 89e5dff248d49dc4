/* parquet.c: an input is a Parquet file. Each column that our reader takes on is read whole, by
 * batches, and by a few rows. */
#include "fuzz.h"

#include "parquet/reader.h"

enum { MOST_COLUMNS = 16, MOST_GROUPS = 4, MOST_ROWS = 1 << 16, SPARSE_STEP = 257 };

static void take_rows(ColumnReader *reader, int64_t group_rows, int step, Error *err)
{
    uint32_t rows[BATCH_ROWS];
    for (int64_t next = 0; next < group_rows;) {
        int count = 0;
        for (; count < BATCH_ROWS && next < group_rows; next += step)
            rows[count++] = next;
        Column values;
        if (!column_reader_take(reader, rows, count, &values, err))
            return;
        fuzz_read_column(&values, MIN(count, 32));
    }
}

static void load_chunk(ColumnReader *reader, int64_t group_rows, Error *err)
{
    StoredChunk chunk;
    if (!column_reader_load(reader, &chunk, err))
        return;
    for (int64_t row = 0; row < group_rows; row++)
        REQUIRE(chunk.items[row] < chunk.values.rows);
    for (int64_t i = 0; type_is_text(chunk.values.type) && i < chunk.values.rows; i++)
        if (!column_is_null(&chunk.values, i))
            bytes_are_utf8(column_bytes(&chunk.values, i));
}

static void read_column(Arena *arena, StoreReader *file, const RowGroup *group,
                        const StoredColumn *column, const Type *type, Error *err)
{
    ColumnReader *reader = column_reader_new(arena, type);
    column_reader_start(reader, file, group, column, group->rows / SPARSE_STEP);
    take_rows(reader, MIN(group->rows, MOST_ROWS), SPARSE_STEP, err);
    column_reader_start(reader, file, group, column, group->rows);
    take_rows(reader, MIN(group->rows, MOST_ROWS), 1, err);
    column_reader_start(reader, file, group, column, group->rows);
    load_chunk(reader, group->rows, err);
}

/* A type that the column can be read as, or NULL. */
static const Type *pick_type(Arena *arena, const StoredColumn *column, size_t choice)
{
    static const TypeKind kinds[] = { T_BOOLEAN, T_BYTE,   T_SHORT,  T_INT,  T_LONG,     T_FLOAT,
                                      T_DOUBLE,  T_STRING, T_BINARY, T_DATE, T_TIMESTAMP };
    static const int precisions[] = { 4, 9, 18, 38 };
    Types types = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        PUSH(arena, types, type_of(kinds[i]));
    for (size_t i = 0; i < G_N_ELEMENTS(precisions); i++)
        PUSH(arena, types, type_decimal(arena, precisions[i], 2));
    for (int i = 0; i < types.len; i++)
        if (parquet_can_read(column, types.items[(choice + i) % types.len]))
            return types.items[(choice + i) % types.len];
    return NULL;
}

void fuzz_parquet(Arena *arena, Bytes input, Error *err)
{
    const char *path = fuzz_write(arena, "part.parquet", input);
    const ParquetFooter *footer = parquet_read_footer(arena, path, err);
    if (!footer || !parquet_unmark_variants(arena, path, fuzz_path(arena, "."), err) ||
        !footer->is_ours)
        return;
    StoreReader *file = store_open(arena, path, err);
    REQUIRE(file);
    for (int i = 0; i < MIN(footer->columns.len, MOST_COLUMNS); i++) {
        const StoredColumn *column = &footer->columns.items[i];
        const Type *type = pick_type(arena, column, input.length + i);
        for (int group = 0; type && group < MIN(footer->groups.len, MOST_GROUPS); group++)
            read_column(arena, file, &footer->groups.items[group], column, type, err);
    }
}
