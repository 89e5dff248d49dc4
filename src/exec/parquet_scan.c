/* What is known per file reaches the query through functions of read_parquet's file_index, so the
 * SQL does not grow with it and DuckDB drops what is not used. */
#include "exec/parquet_scan.h"

#include "delta/schema.h"
#include "exec/callback.h"
#include "parquet/duck_read.h"
#include "store/remote.h"

#include <roaring/roaring64.h>

/* Strings stay where they are. Arrays and maps are never constants of a file. */
static void gather(duckdb_vector output, const Column *column, const uint64_t *files, int64_t rows)
{
    char *values = duckdb_vector_get_data(output);
    int64_t width = type_width(column->type);
    for (int64_t first = 0, end; first < rows; first = end) {
        for (end = first + 1; end < rows && files[end] == files[first];)
            end++;
        if (column_is_null(column, files[first])) {
            duckdb_vector_ensure_validity_writable(output);
            uint64_t *validity = duckdb_vector_get_validity(output);
            for (int64_t row = first; row < end; row++)
                duckdb_validity_set_row_invalid(validity, row);
        } else if (width) {
            char *run = values + first * width;
            memcpy(run, VALUES(char, column) + files[first] * width, width);
            for (int64_t done = width, all = (end - first) * width; done < all; done *= 2)
                memcpy(run + done, run, MIN(done, all - done));
        }
    }
    for (int i = 0; i < column->type->fields.len; i++)
        gather(duckdb_struct_vector_get_child(output, i), &column->children[i], files, rows);
}

/* (a Column with a row per file, file_index) */
static void file_constant([[maybe_unused]] duckdb_function_info info, duckdb_data_chunk input,
                          duckdb_vector output)
{
    int64_t rows = duckdb_data_chunk_get_size(input);
    if (rows)
        gather(output, callback_handle(input), callback_values(input, 1), rows);
}

/* (the ParquetScanFiles, file_index, file_row_number) */
static void row_is_live([[maybe_unused]] duckdb_function_info info, duckdb_data_chunk input,
                        duckdb_vector output)
{
    const ParquetScanFile *const *files = callback_values(input, 0);
    const uint64_t *indexes = callback_values(input, 1), *positions = callback_values(input, 2);
    bool *live = duckdb_vector_get_data(output);
    roaring64_bulk_context_t last_container = { 0 };
    for (int64_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; row++) {
        if (row && indexes[row] != indexes[row - 1])
            last_container = (roaring64_bulk_context_t){ 0 };
        const ParquetScanFile *file = &files[0][indexes[row]];
        const roaring64_bitmap_t *marked = file->only ? file->only : file->deleted;
        live[row] = !marked || roaring64_bitmap_contains_bulk(
                                   marked, &last_container, positions[row]) == (file->only != NULL);
    }
}

static void emit_constant(Emitter *out, const Column *column)
{
    emit_callback_start(out, (Callback){ "file_constant", file_constant, column->type }, column);
    emit(out, ", file_index)");
}

/* `stored` is the field that holds the files' own arrival, or -1 if none has one. */
static void emit_arrival(Emitter *out, const ParquetScan *scan, const ParquetRead *read, int stored)
{
    Column *firsts = NEW_ARRAY(out->arena, Column, 2), *is_stored = firsts + 1;
    column_init(out->arena, firsts, type_of(T_LONG));
    column_init(out->arena, is_stored, type_of(T_BOOLEAN));
    bool same_first = true, all_stored = true;
    EACH (file, scan->files) {
        APPEND(int64_t, firsts, file->first_arrival);
        APPEND(bool, is_stored, file->stored_arrival);
        same_first &= file->first_arrival == scan->files.items->first_arrival;
        all_stored &= file->stored_arrival;
    }
    if (same_first)
        emit(out, "(%" G_GINT64_FORMAT ")::BIGINT", scan->files.items->first_arrival);
    else
        emit_constant(out, firsts);
    emit(out, " + ");
    if (stored < 0) {
        emit(out, "file_row_number");
    } else if (all_stored) {
        parquet_read_field(out->sql, read, stored);
    } else {
        emit(out, "CASE WHEN ");
        emit_constant(out, is_stored);
        emit(out, " THEN ");
        parquet_read_field(out->sql, read, stored);
        emit(out, " ELSE file_row_number END");
    }
}

static void emit_address(Emitter *out, const ParquetScan *scan)
{
    Column *firsts = NEW_ARRAY(out->arena, Column, 1);
    column_init(out->arena, firsts, type_of(T_LONG));
    EACH (file, scan->files)
        APPEND(int64_t, firsts, row_address(file->position, 0));
    emit_constant(out, firsts);
    emit(out, " + file_row_number");
}

static void emit_name(Emitter *out, const Attribute *attribute)
{
    emit(out, " AS ");
    emit_attribute(out, attribute);
    emit(out, ", ");
}

/* DuckDB rounds a filter's constant to the type that a file has, and looks for bytes in a Bloom
 * filter by their escaped text. */
static bool is_misfiltered(const ParquetScan *scan, const Type *type)
{
    return type->kind == T_BINARY ||
           (scan->widens &&
            (type_is_real(type) || type->kind == T_DECIMAL || type->kind == T_TIMESTAMP_NTZ));
}

/* Fewer rows than this are likely to be one row group. */
enum { PARALLEL_ROWS = 100000 };

void emit_parquet_scan(Emitter *out, const ParquetScan *scan)
{
    if (!scan->files.len) {
        Attributes columns = VEC_OF(out->arena, Attributes, scan->arrival, scan->address);
        PUSH_ALL(out->arena, columns, scan->columns);
        PUSH_ALL(out->arena, columns, scan->constant_columns);
        return emit_no_rows(out, columns);
    }
    ParquetRead read = { .schema = scan->schema,
                         .rows = parquet_scan_estimate(scan, scan->rows),
                         .field_id = scan->field_id };
    bool any_deleted = false;
    int stored = -1;
    EACH (file, scan->files) {
        PUSH(out->arena, read.paths, file->path);
        any_deleted |= file->deleted || file->only;
        read.hides_nan |= !file->stored_arrival;
        if (file->stored_arrival && scan->arrival)
            stored = scan->schema->fields.len;
    }
    if (out->err->code || !store_localize(out->arena, &read.paths, out->err))
        return;
    if (stored >= 0) {
        Fields fields = VEC_COPY(out->arena, scan->schema->fields);
        PUSH(out->arena, fields, delta_arrival_field(fields));
        read.schema = type_struct(out->arena, fields);
    }

    emit(out, "SELECT ");
    for (int i = 0; i < scan->columns.len; i++) {
        bool hides = is_misfiltered(scan, scan->columns.items[i]->type);
        emit(out, hides ? OPAQUE "(" : "");
        parquet_read_field(out->sql, &read, i);
        emit(out, hides ? ")" : "");
        emit_name(out, scan->columns.items[i]);
    }
    for (int i = 0; i < scan->constant_columns.len; i++) {
        emit_constant(out, &scan->constants->columns[i]);
        emit_name(out, scan->constant_columns.items[i]);
    }
    if (scan->arrival) {
        emit_arrival(out, scan, &read, stored);
        emit_name(out, scan->arrival);
    }
    if (scan->address) {
        emit_address(out, scan);
        emit_name(out, scan->address);
    }
    emit(out, "file_index FROM ");
    /* Given a schema, DuckDB reads a lone file on one thread, as it has not counted its row
     * groups. A second entry, which the filter skips unread, makes it use them all. */
    bool lone = read.paths.len == 1 && scan->rows >= PARALLEL_ROWS;
    if (lone)
        PUSH(out->arena, read.paths, read.paths.items[0]);
    parquet_read_source(out->sql, &read);
    emit(out, lone ? " WHERE file_index = 0" : " WHERE true");
    if (any_deleted) {
        emit(out, " AND ");
        emit_callback_start(out, (Callback){ "row_is_live", row_is_live, type_of(T_BOOLEAN) },
                            scan->files.items);
        emit(out, ", file_index, file_row_number)");
    }
}
