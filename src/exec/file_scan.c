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

static void emit_parquet_files(Emitter *out, const Plan *plan, Attribute *metadata)
{
    Arena *arena = out->arena;
    const FileSource *source = plan->scan->source;
    ParquetScan *scan =
        NEW(arena, ParquetScan, .constants = file_scan_constants(arena, source, out->err),
            .arrival = plan->scan->arrival, .rows = file_scan_estimate_rows(source));
    if (!scan->constants)
        return;
    Fields stored = { 0 };
    for (int i = 0; i < plan->outputs.len; i++) {
        if (file_scan_is_stored(source, i)) {
            PUSH(arena, stored, file_source_schema(source)->fields.items[i]);
            PUSH(arena, scan->columns, plan->outputs.items[i]);
        } else {
            PUSH(arena, scan->constant_columns, plan->outputs.items[i]);
        }
    }
    PUSH(arena, scan->constant_columns, metadata);
    scan->schema = type_struct(arena, stored);
    LandingFiles files = file_scan_files(source);
    EACH (file, files)
        PUSH(arena, scan->files, (ParquetScanFile){ file->path, file->first_arrival });
    emit_parquet_scan(out, scan);
}

void emit_file_scan(Emitter *out, const Plan *plan)
{
    Arena *arena = out->arena;
    FileSource *source = plan->scan->source;
    Attribute *metadata =
        plan->scan->metadata ?: attribute_new(arena, "_metadata", file_metadata_type());
    if (file_scan_is_parquet(source)) {
        emit_parquet_files(out, plan, metadata);
        return;
    }
    Attributes columns = VEC_COPY(arena, plan->outputs);
    PUSH(arena, columns, metadata);
    PUSH(arena, columns, plan->scan->arrival);
    emit_batch_source(out,
                      NEW(arena, BatchSource, file_scan_schema(arena, source),
                          file_scan_estimate_rows(source), file_scan_useful_threads(source),
                          start_scan, next_batch, source),
                      columns);
}
