/* The source's fields are the stored columns, the constants, the arrival and the address. Each
 * thread takes a row group at a time. */
#include "exec/own_scan.h"

#include "delta/snapshot.h"
#include "parquet/reader.h"

#include <roaring/roaring64.h>
#include <stdatomic.h>

typedef struct Piece {
    int file;
    const ParquetFooter *footer;
    const RowGroup *group;
} Piece;

typedef struct OwnScan {
    ParquetScan request;
    const Type *schema;
    VEC(Piece) pieces;
    const bool *wanted;
    atomic_int next_piece;
} OwnScan;

typedef struct Cursor {
    const Piece *piece;
    Arena *piece_memory;
    uint32_t *rows; /* that are to be read, from the group's first */
    int64_t count, done;
    ColumnReader **readers; /* for the stored columns, then the stored arrival */
    Column **fillers;       /* for a field that is the same all through the piece; else NULL */
    Batch batch;
    int64_t arrival[BATCH_ROWS], address[BATCH_ROWS];
} Cursor;

static int arrival_field(const OwnScan *scan)
{
    return scan->schema->fields.len - 2;
}

static uint64_t rows_within(const roaring64_bitmap_t *rows, const RowGroup *group)
{
    return rows ? roaring64_bitmap_range_cardinality(rows, group->first_row,
                                                     group->first_row + group->rows)
                : 0;
}

static uint64_t rows_to_read(const ParquetScanFile *file, const RowGroup *group)
{
    return file->only ? rows_within(file->only, group)
                      : group->rows - rows_within(file->deleted, group);
}

static void list_rows(Cursor *cursor, const ParquetScanFile *file)
{
    const RowGroup *group = cursor->piece->group;
    const roaring64_bitmap_t *marked = file->only ? file->only : file->deleted;
    uint64_t count = rows_within(marked, group),
             *marks = NEW_ARRAY(cursor->piece_memory, uint64_t, count + 1);
    if (count) {
        roaring64_iterator_t *iterator = roaring64_iterator_create(marked);
        roaring64_iterator_move_equalorlarger(iterator, group->first_row);
        roaring64_iterator_read(iterator, marks, count);
        roaring64_iterator_free(iterator);
    }
    marks[count] = group->first_row + group->rows;
    uint32_t *rows = cursor->rows =
        NEW_ARRAY(cursor->piece_memory, uint32_t, rows_to_read(file, group));
    for (uint64_t i = 0, next = 0; i <= count; i++) {
        uint32_t mark = marks[i] - group->first_row;
        if (file->only && i < count)
            *rows++ = mark;
        while (!file->only && next < mark)
            *rows++ = next++;
        next++;
    }
    cursor->count = rows - cursor->rows;
    cursor->done = 0;
}

/* `from` is NULL for a column of NULLs. */
static Column *filler(Cursor *cursor, const Type *type, const Column *from)
{
    Column *column = NEW_ARRAY(cursor->piece_memory, Column, 1);
    column_init(cursor->piece_memory, column, type);
    while (column->rows < MIN(cursor->count, BATCH_ROWS)) {
        if (from)
            column_append_from(column, from, cursor->piece->file);
        else
            column_append_null(column);
    }
    return column;
}

static bool start_piece(const OwnScan *scan, Arena *arena, Cursor *cursor, Error *err)
{
    const ParquetScan *request = &scan->request;
    const Piece *piece = cursor->piece;
    const ParquetScanFile *file = &request->files.items[piece->file];
    arena_reset(cursor->piece_memory);
    StoreReader *stored = store_open(cursor->piece_memory, file->path, err);
    if (!stored)
        return false;
    list_rows(cursor, file);
    for (int i = 0; i <= arrival_field(scan); i++) {
        const Field *field = &scan->schema->fields.items[i];
        bool is_arrival = i == arrival_field(scan),
             is_constant = !is_arrival && i >= request->columns.len;
        cursor->fillers[i] = NULL;
        if (!scan->wanted[i] || (is_arrival && !file->stored_arrival))
            continue;
        const StoredColumn *column =
            is_constant ? NULL : parquet_find_column(piece->footer, field->name);
        if (!column) {
            cursor->fillers[i] =
                filler(cursor, field->type,
                       is_constant ? &request->constants->columns[i - request->columns.len] : NULL);
            continue;
        }
        if (!cursor->readers[i])
            cursor->readers[i] = column_reader_new(arena, field->type);
        column_reader_start(cursor->readers[i], stored, piece->group, column, cursor->count);
    }
    return true;
}

static Column count_up(int64_t *out, int64_t first, const uint32_t *rows, int count)
{
    for (int i = 0; i < count; i++)
        out[i] = first + rows[i];
    return (Column){ type_of(T_LONG), count, out };
}

static bool read_batch(const OwnScan *scan, Cursor *cursor, Error *err)
{
    const Piece *piece = cursor->piece;
    const ParquetScanFile *file = &scan->request.files.items[piece->file];
    const uint32_t *rows = cursor->rows + cursor->done;
    int count = cursor->batch.rows = MIN(cursor->count - cursor->done, BATCH_ROWS),
        arrival = arrival_field(scan);
    Column *columns = cursor->batch.columns;
    cursor->done += count;
    for (int i = 0; i < arrival + file->stored_arrival; i++) {
        if (cursor->fillers[i])
            columns[i] = *cursor->fillers[i];
        else if (scan->wanted[i] &&
                 !column_reader_take(cursor->readers[i], rows, count, &columns[i], err))
            return false;
    }
    if (scan->wanted[arrival] && file->stored_arrival)
        for (int i = 0; i < count; i++)
            VALUES(uint64_t, &columns[arrival])[i] += file->first_arrival;
    else if (scan->wanted[arrival])
        columns[arrival] =
            count_up(cursor->arrival, file->first_arrival + piece->group->first_row, rows, count);
    if (scan->wanted[arrival + 1])
        columns[arrival + 1] = count_up(
            cursor->address, row_address(file->position, piece->group->first_row), rows, count);
    return true;
}

static void *start_scan(void *data, Arena *arena, const bool *wanted)
{
    OwnScan *scan = arena_copy(arena, data, sizeof *scan);
    scan->wanted = wanted;
    return scan;
}

static bool next_batch(void *state, Arena *arena, void **local, const Batch **batch, Error *err)
{
    OwnScan *scan = state;
    int width = scan->schema->fields.len;
    Cursor *cursor = *local;
    if (!cursor)
        cursor = *local = NEW(arena, Cursor, .piece_memory = arena_child(arena),
                              .readers = NEW_ARRAY(arena, ColumnReader *, width),
                              .fillers = NEW_ARRAY(arena, Column *, width),
                              .batch = { 0, width, NEW_ARRAY(arena, Column, width) });
    *batch = NULL;
    if (cursor->done == cursor->count) {
        int piece = atomic_fetch_add(&scan->next_piece, 1);
        if (piece >= scan->pieces.len)
            return true;
        cursor->piece = &scan->pieces.items[piece];
        if (!start_piece(scan, arena, cursor, err))
            return false;
    }
    *batch = &cursor->batch;
    return read_batch(scan, cursor, err);
}

static bool is_readable(const ParquetFooter *footer, const Type *schema, bool stored_arrival)
{
    EACH (field, schema->fields) {
        const StoredColumn *column = parquet_find_column(footer, field->name);
        if (column && !parquet_can_read(column, field->type))
            return false;
    }
    const StoredColumn *arrival = parquet_find_column(footer, ARRIVAL_COLUMN);
    return footer->is_ours &&
           (!stored_arrival || (arrival && parquet_can_read(arrival, type_of(T_LONG))));
}

bool emit_own_scan(Emitter *out, const ParquetScan *request)
{
    Arena *arena = out->arena;
    if (request->field_id)
        return false;
    OwnScan *scan = NEW(arena, OwnScan, *request);
    int64_t rows = 0;
    for (int i = 0; i < request->files.len; i++) {
        const ParquetScanFile *file = &request->files.items[i];
        const ParquetFooter *footer = parquet_read_footer(arena, file->path, out->err);
        if (!footer)
            return parquet_fail_unread(out->err);
        if (!is_readable(footer, request->schema, file->stored_arrival))
            return false;
        EACH (group, footer->groups) {
            int64_t chosen = rows_to_read(file, group);
            if (chosen)
                PUSH(arena, scan->pieces, (Piece){ i, footer, group });
            rows += chosen;
        }
    }
    Fields fields = VEC_COPY(arena, request->schema->fields);
    Attributes columns = VEC_COPY(arena, request->columns);
    PUSH_ALL(arena, columns, request->constant_columns);
    PUSH(arena, columns, request->arrival ?: attribute_new(arena, "", type_of(T_LONG)));
    PUSH(arena, columns, request->address ?: attribute_new(arena, "", type_of(T_LONG)));
    while (fields.len < columns.len)
        PUSH(arena, fields, (Field){ ARRIVAL_COLUMN, columns.items[fields.len]->type });
    scan->schema = type_struct(arena, fields);
    int threads = rows <= FEW_ROWS ? 1 : scan->pieces.len;
    rows = parquet_scan_estimate(request, rows);
    emit_batch_source(
        out, &(BatchSource){ scan->schema, rows, threads, start_scan, next_batch, scan }, columns);
    return true;
}
