/* The scan of landing files: Parquet through DuckDB, the other formats through our readers. */
#include "exec/parquet_scan.h"
#include "source/scan.h"

static void *start_scan(void *source, Arena *arena, const bool *wanted)
{
    return file_scan_start(arena, source, wanted);
}

static bool next_batch(void *scan, Arena *arena, void **local, const Batch **batch, Error *err)
{
    return file_scan_next(scan, arena, local, batch, err);
}

void emit_file_scan(Emitter *out, const Plan *plan)
{
    Arena *arena = out->arena;
    FileSource *source = plan->scan->source;
    if (file_scan_is_parquet(source)) {
        ParquetScan *scan = NEW(arena, ParquetScan, 0);
        if (parquet_rows_of_files(arena, plan, scan, out->err))
            emit_parquet_scan(out, scan);
        return;
    }
    Attributes columns = VEC_COPY(arena, plan->outputs);
    PUSH(arena, columns, file_scan_metadata(arena, plan->scan));
    PUSH(arena, columns, plan->scan->arrival);
    emit_batch_source(out,
                      NEW(arena, BatchSource, file_scan_schema(arena, source),
                          file_scan_estimate_rows(source), file_scan_useful_threads(source),
                          start_scan, next_batch, source),
                      columns);
}
