/* Writes a file again without the person's rows. The others keep their order and their arrival. */
#include "erase/erasure.h"

#include "bind/erased.h"
#include "delta/schema.h"
#include "exec/exec.h"
#include "parquet/thin.h"

typedef struct Copying {
    const Hit *hit;
    ParquetFile *file;
    ParquetEncoder *encoder;
    int64_t next_row;
} Copying;

/* The last column is the address. */
static bool copy_batch(void *data, const Batch *batch, Error *err)
{
    Copying *copying = data;
    g_autofree uint32_t *kept = g_new(uint32_t, batch->rows);
    int64_t count = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t position = address_row(VALUES(int64_t, &batch->columns[batch->width - 1])[row]);
        if (position != copying->next_row++)
            return fail(err, "INTERNAL_ERROR", NOWHERE, "a file's rows came out of order");
        if (!roaring64_bitmap_contains(copying->hit->removed, position))
            kept[count++] = row;
    }
    parquet_encode(copying->encoder, batch, kept, count);
    return !parquet_encoder_is_full(copying->encoder) ||
           parquet_flush(copying->file, copying->encoder, err);
}

static Plan *stored_rows(Erasure *erasure, const Hit *hit, bool has_arrival, Error *err)
{
    Arena *arena = erasure->arena;
    DeltaSnapshot *one = arena_copy(arena, hit->group->files, sizeof *one);
    DeltaFile *file = arena_copy(arena, hit->file, sizeof *file);
    file->has_arrival = false; /* so that it is read as any other column */
    one->files = VEC_OF(arena, DeltaFiles, file);
    Fields fields = VEC_COPY(arena, one->metadata.schema->fields);
    if (has_arrival)
        PUSH(arena, fields, (Field){ ARRIVAL_COLUMN, type_of(T_LONG) });
    one->metadata.schema = type_struct(arena, fields);
    Plan *rows = search_scan(erasure, one, err);
    if (!rows)
        return NULL;
    Exprs values = { 0 };
    Names names = { 0 };
    EACH (column, rows->outputs) {
        Expr *value = expr_column(arena, *column);
        if (names_find(hit->redacted, (*column)->name) >= 0)
            value = erased_redacted(arena, value, erasure->prints);
        if (names_find(one->metadata.partition_columns, (*column)->name) < 0)
            PUSH(arena, values, value);
    }
    PUSH(arena, values, expr_column(arena, plan_scans(arena, rows).items[0]->address));
    while (names.len < values.len)
        PUSH(arena, names, "");
    return plan_project(arena, rows, values, names);
}

/* For nested columns, redactions and other programs' files. */
static bool copy_values(Erasure *erasure, Hit *hit, const Type *schema, bool has_arrival,
                        Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Plan *rows = stored_rows(erasure, hit, has_arrival, err);
    const ParquetLayout *layout = rows ? parquet_layout(arena, schema, err) : NULL;
    ParquetFile *file = layout ? parquet_create(arena, layout, hit->to, err) : NULL;
    if (!file)
        return false;
    Copying copying = { hit, file, parquet_encoder_new(arena, layout) };
    return exec_stream(erasure->session, rows, copy_batch, &copying, err) &&
           parquet_flush(file, copying.encoder, err) &&
           (hit->summary = parquet_finish(erasure->arena, file, err));
}

const ParquetSummary *rewrite_empty(Arena *arena, const DeltaMetadata *metadata, const char *path,
                                    Error *err)
{
    const ParquetLayout *layout = parquet_layout(arena, delta_data_schema(arena, metadata), err);
    ParquetFile *file = layout ? parquet_create(arena, layout, path, err) : NULL;
    return file ? parquet_finish(arena, file, err) : NULL;
}

static const Type *stored_schema(Arena *arena, const FileGroup *group, bool has_arrival)
{
    Fields fields = VEC_COPY(arena, delta_data_schema(arena, &group->files->metadata)->fields);
    if (has_arrival)
        PUSH(arena, fields, delta_arrival_field(fields));
    return type_struct(arena, fields);
}

bool rewrite_files(Erasure *erasure, Hits hits, Error *err)
{
    Arena *arena = erasure->arena;
    Thinnings thinnings = { 0 };
    Hits thinned = { 0 };
    const FileGroup *group = NULL;
    const Type *schemas[2];
    EACH (each, hits) {
        Hit *hit = *each;
        for (int i = 0; group != hit->group && i < 2; i++)
            schemas[i] = stored_schema(arena, hit->group, i);
        group = hit->group;
        const char *path = delta_file_location(arena, group->files, hit->file, err);
        const ParquetFooter *footer = path ? parquet_read_footer(arena, path, err) : NULL;
        if (!footer)
            return false;
        bool has_arrival = footer->is_ours && parquet_find_column(footer, ARRIVAL_COLUMN);
        const Type *schema = schemas[has_arrival];
        if (!hit->redacted.len && parquet_can_thin(footer, schema)) {
            PUSH(arena, thinnings, NEW(arena, Thinning, footer, schema, hit->removed, hit->to));
            PUSH(arena, thinned, hit);
        } else if (!copy_values(erasure, hit, schema, has_arrival, err)) {
            return false;
        }
    }
    if (!parquet_thin(arena, thinnings, duck_threads(erasure->session->duck), err))
        return false;
    for (int i = 0; i < thinned.len; i++)
        thinned.items[i]->summary = thinnings.items[i]->summary;
    return true;
}
