/* A BatchSource as a DuckDB table function: parallel, with projection pushdown. */
#include "exec/direct_read.h"
#include "exec/emit.h"

typedef struct SourceScan {
    Arena *arena;
    void *state;
    int width;
    int *fields; /* of the source, for each column that DuckDB asked for */
} SourceScan;

typedef struct SourceThread {
    Arena *arena;
    void *local;
} SourceThread;

static void bind_source(duckdb_bind_info info)
{
    duckdb_value handle = duckdb_bind_get_parameter(info, 0);
    BatchSource *source = (BatchSource *)(intptr_t)duckdb_get_int64(handle);
    duckdb_destroy_value(&handle);
    for (int i = 0; i < source->schema->fields.len; i++) {
        g_autofree char *name = g_strdup_printf("f%d", i);
        duckdb_logical_type type = duck_logical_type(source->schema->fields.items[i].type);
        duckdb_bind_add_result_column(info, name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, source->estimated_rows, false);
    duckdb_bind_set_bind_data(info, source, NULL);
}

/* For a SourceScan or a SourceThread, which lives in the arena that is its first member. */
static void free_with_arena(void *state)
{
    arena_free(*(Arena **)state);
}

static void start_scan(duckdb_init_info info)
{
    const BatchSource *source = duckdb_init_get_bind_data(info);
    Arena *arena = arena_new();
    int width = duckdb_init_get_column_count(info);
    SourceScan *scan =
        NEW(arena, SourceScan, arena, .width = width, .fields = NEW_ARRAY(arena, int, width));
    bool *wanted = NEW_ARRAY(arena, bool, source->schema->fields.len);
    for (int i = 0; i < width; i++) {
        idx_t field = duckdb_init_get_column_index(info, i);
        scan->fields[i] = field < (idx_t)source->schema->fields.len ? (int)field : -1;
        if (scan->fields[i] >= 0)
            wanted[field] = true;
    }
    scan->state = source->start(source->data, arena, wanted);
    duckdb_init_set_max_threads(info, MAX(source->max_threads, 1));
    duckdb_init_set_init_data(info, scan, free_with_arena);
}

static void start_thread(duckdb_init_info info)
{
    Arena *arena = arena_new();
    duckdb_init_set_init_data(info, NEW(arena, SourceThread, arena), free_with_arena);
}

static void scan_source(duckdb_function_info info, duckdb_data_chunk output)
{
    const BatchSource *source = duckdb_function_get_bind_data(info);
    const SourceScan *scan = duckdb_function_get_init_data(info);
    SourceThread *thread = duckdb_function_get_local_init_data(info);
    const Batch *batch;
    Error err = { 0 };
    do { /* to DuckDB, an empty chunk is the end */
        if (!source->next(scan->state, thread->arena, &thread->local, &batch, &err)) {
            g_autofree char *text = duck_error_text(&err);
            duckdb_function_set_error(info, text);
            return;
        }
    } while (batch && !batch->rows);

    /* Strings are borrowed: DuckDB copies whatever it keeps beyond this thread's next call. */
    for (int i = 0; batch && i < scan->width; i++)
        if (scan->fields[i] >= 0)
            duck_fill(duckdb_data_chunk_get_vector(output, i), &batch->columns[scan->fields[i]],
                      true);
    duckdb_data_chunk_set_size(output, batch ? batch->rows : 0);
}

static void define_source(duckdb_connection connection, const char *name,
                          [[maybe_unused]] const void *data)
{
    duckdb_logical_type handle = duckdb_create_logical_type(DUCKDB_TYPE_BIGINT);
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, name);
    duckdb_table_function_add_parameter(function, handle);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_table_function_set_bind(function, bind_source);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_local_init(function, start_thread);
    duckdb_table_function_set_function(function, scan_source);
    duckdb_register_table_function(connection, function);
    duckdb_destroy_table_function(&function);
    duckdb_destroy_logical_type(&handle);
}

void emit_batch_source(Emitter *out, const BatchSource *source, Attributes columns)
{
    source = arena_copy(out->arena, source, sizeof *source);
    if (out->direct) {
        out->direct->source = source;
        out->direct->columns = columns;
        return;
    }
    if (!duck_define(out->session->duck, "lochan_source", define_source, NULL, out->err))
        return;
    emit(out, "SELECT ");
    for (int i = 0; i < columns.len; i++)
        emit(out, "%sf%d AS c%d", i ? ", " : "", i, columns.items[i]->id);
    emit(out, " FROM lochan_source(");
    emit_handle(out, source);
    emit(out, ")");
}
