#include "source/parquet_rows.h"

#include "delta/add.h"
#include "delta/deletion_vector.h"
#include "delta/schema.h"
#include "source/file_skipping.h"
#include "source/scan.h"
#include "store/remote.h"

/* Room left in the arrival order for a file that does not say how many rows it has. */
#define UNKNOWN_ROWS (INT64_C(1) << 32)

typedef struct Placed {
    const DeltaFile *file;
    ParquetScanFile *scanned;
} Placed;
typedef VEC(Placed) Placements;

static int by_arrival(const void *left, const void *right)
{
    const DeltaFile *a = ((const Placed *)left)->file, *b = ((const Placed *)right)->file;
    return (a->arrival_min > b->arrival_min) - (a->arrival_min < b->arrival_min);
}

static int by_age(const void *left, const void *right)
{
    const DeltaFile *a = ((const Placed *)left)->file, *b = ((const Placed *)right)->file;
    return a->modified == b->modified  ? strcmp(a->path, b->path)
           : a->modified < b->modified ? -1
                                       : 1;
}

/* Files that store their rows' arrival keep it, less the least. The others are numbered by row, and
 * go by age into the gaps between the stored ranges, moving the later ones up. */
static void place_in_arrival_order(Placements stored, Placements numbered)
{
    if (stored.len)
        qsort(stored.items, stored.len, sizeof(Placed), by_arrival);
    if (numbered.len)
        qsort(numbered.items, numbered.len, sizeof(Placed), by_age);
    int64_t end = stored.len ? stored.items->file->arrival_min : 0, offset = -end;
    for (int s = 0, n = 0; s < stored.len || n < numbered.len;) {
        const DeltaFile *next = s < stored.len ? stored.items[s].file : NULL;
        const DeltaFile *other = n < numbered.len ? numbered.items[n].file : NULL;
        if (!next || (other && next->arrival_min >= end && other->modified < next->modified)) {
            numbered.items[n++].scanned->first_arrival = end + offset;
            offset += other->rows < 0 ? UNKNOWN_ROWS : other->rows;
        } else {
            stored.items[s++].scanned->first_arrival = next->arrival_shift + offset;
            end = MAX(end, next->arrival_max + 1);
        }
    }
}

/* One for each file, with nothing but its arrival set. */
static ParquetScanFile *number_rows(Arena *arena, DeltaFiles files, bool in_order)
{
    Placements stored = { 0 }, numbered = { 0 };
    ParquetScanFile *all = NEW_ARRAY(arena, ParquetScanFile, files.len);
    for (int i = 0; i < files.len; i++) {
        all[i].stored_arrival = files.items[i]->has_arrival;
        PUSH(arena, *(all[i].stored_arrival ? &stored : &numbered),
             (Placed){ files.items[i], &all[i] });
    }
    if (in_order)
        place_in_arrival_order(stored, numbered);
    return all;
}

DeltaFiles delta_scan_files(const Scan *scan)
{
    return scan->files ? *scan->files : scan->snapshot->files;
}

/* Fills scan->files, and *chosen in step with it. Skipping a file changes no row's arrival. */
static bool choose_files(Arena *arena, const Plan *plan, const Type *physical, GTimeZone *zone,
                         DeltaFiles *chosen, ParquetScan *scan, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const DeltaSnapshot *snapshot = plan->scan->snapshot;
    DeltaFiles files = delta_scan_files(plan->scan);
    ParquetScanFile *all = number_rows(arena, files, scan->arrival);
    for (int i = 0; i < files.len; i++) {
        const DeltaFile *file = files.items[i];
        arena_reset(scratch);
        if (file->only && roaring64_bitmap_is_empty(file->only))
            continue;
        if (plan->condition && !skipping_may_match(scratch, plan, physical, file, zone))
            continue;
        if (!(all[i].path = delta_file_location(arena, snapshot, file, err)))
            return false;
        all[i].only = file->only;
        all[i].position = i;
        all[i].first_arrival += plan->scan->first_arrival;
        if (file->deleted && !file->only &&
            !(all[i].deleted = deletion_vector_read(arena, snapshot, file->deleted, err)))
            return false;
        PUSH(arena, *chosen, file);
        PUSH(arena, scan->files, all[i]);
    }
    scan->rows = delta_row_estimate(*chosen);
    return true;
}

static void append_file_metadata(Arena *arena, Column *column, const DeltaFile *file,
                                 const char *path)
{
    column_append_row(column);
    for (int i = 0; i < column->type->fields.len; i++) {
        const char *name = column->type->fields.items[i].name;
        Column *field = &column->children[i];
        if (g_str_equal(name, "file_path"))
            column_append_string(field, store_uri(arena, path));
        else if (g_str_equal(name, "file_name"))
            column_append_string(field, strrchr(path, '/') + 1);
        else if (g_str_equal(name, "file_size") || g_str_equal(name, "file_block_length"))
            column_append_integer(field, file->size);
        else if (g_str_equal(name, "file_block_start"))
            column_append_integer(field, 0);
        else if (g_str_equal(name, "file_modification_time"))
            column_append_integer(field, (Int128)file->modified * 1000);
        else
            column_append_null(field);
    }
}

/* `constants` are the partition columns, and then `_metadata` if the scan has it. */
static bool collect_constants(Arena *arena, const Scan *source, DeltaFiles files, Fields constants,
                              GTimeZone *zone, ParquetScan *scan, Error *err)
{
    Batch *batch = batch_new(arena, type_struct(arena, constants));
    int partitions = constants.len - (source->metadata != NULL);
    for (; batch->rows < files.len; batch->rows++) {
        const DeltaFile *file = files.items[batch->rows];
        for (int i = 0; i < partitions; i++)
            if (!delta_append_partition_value(&batch->columns[i], &constants.items[i], file, zone,
                                              err))
                return false;
        if (source->metadata)
            append_file_metadata(arena, &batch->columns[partitions], file,
                                 scan->files.items[batch->rows].path);
    }
    scan->constants = batch;
    return true;
}

bool parquet_rows_of_table(Arena *arena, const Plan *plan, GTimeZone *zone, ParquetScan *scan,
                           DeltaFiles *chosen, Error *err)
{
    const Scan *source = plan->scan;
    const DeltaMetadata *metadata = &source->snapshot->metadata;
    const Type *physical = delta_physical_schema(arena, metadata);
    *scan = (ParquetScan){ .arrival = source->arrival,
                           .address = source->address,
                           .leads = source->leads,
                           .widens = delta_schema_has(metadata->schema, TYPE_CHANGES_KEY) };

    Fields stored = { 0 }, constants = { 0 };
    EACH (output, plan->outputs) {
        int found =
            type_find_field_near(metadata->schema, (*output)->name, output - plan->outputs.items);
        Field field = { (*output)->name, (*output)->type };
        if (found >= 0 && physical != metadata->schema)
            field = physical->fields.items[found];
        bool is_partition = names_find(metadata->partition_columns, (*output)->name) >= 0 ||
                            names_find(source->constants, (*output)->name) >= 0;
        PUSH(arena, *(is_partition ? &constants : &stored), field);
        PUSH(arena, *(is_partition ? &scan->constant_columns : &scan->columns), *output);
    }
    if (source->metadata) {
        PUSH(arena, constants, (Field){ source->metadata->name, source->metadata->type });
        PUSH(arena, scan->constant_columns, source->metadata);
    }
    scan->schema = type_struct(arena, stored);

    *chosen = (DeltaFiles){ 0 };
    return choose_files(arena, plan, physical, zone, chosen, scan, err) &&
           collect_constants(arena, source, *chosen, constants, zone, scan, err);
}

bool parquet_rows_of_files(Arena *arena, const Plan *plan, ParquetScan *scan, Error *err)
{
    const FileSource *source = plan->scan->source;
    *scan = (ParquetScan){ .constants = file_scan_constants(arena, source, err),
                           .arrival = plan->scan->arrival,
                           .rows = file_scan_estimate_rows(source),
                           .widens = true };
    Fields stored = { 0 };
    EACH (output, plan->outputs) {
        if (file_scan_is_stored(source, (*output)->name)) {
            PUSH(arena, stored, (Field){ (*output)->name, (*output)->type });
            PUSH(arena, scan->columns, *output);
        } else {
            PUSH(arena, scan->constant_columns, *output);
        }
    }
    PUSH(arena, scan->constant_columns, file_scan_metadata(arena, plan->scan));
    scan->schema = type_struct(arena, stored);
    LandingFiles files = file_scan_files(source);
    for (int i = 0; i < files.len; i++)
        PUSH(arena, scan->files,
             (ParquetScanFile){ files.items[i].path, files.items[i].first_arrival,
                                .deleted = file_scan_skipped_rows(arena, source, i) });
    return scan->constants;
}
