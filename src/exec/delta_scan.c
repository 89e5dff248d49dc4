/* Scans a Delta table: its files through the Parquet scan, with what the log knows about each. */
#include "catalog/catalog.h"
#include "delta/add.h"
#include "delta/deletion_vector.h"
#include "delta/schema.h"
#include "duck/duck.h"
#include "exec/file_skipping.h"
#include "exec/narrowing.h"
#include "exec/own_scan.h"
#include "parquet/duck_read.h"
#include "parquet/reader.h"
#include "plan/terms.h"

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
static ParquetScanFile *number_rows(Arena *arena, DeltaFiles files)
{
    Placements stored = { 0 }, numbered = { 0 };
    ParquetScanFile *all = NEW_ARRAY(arena, ParquetScanFile, files.len);
    for (int i = 0; i < files.len; i++) {
        all[i].stored_arrival = files.items[i]->has_arrival;
        PUSH(arena, *(all[i].stored_arrival ? &stored : &numbered),
             (Placed){ files.items[i], &all[i] });
    }
    place_in_arrival_order(stored, numbered);
    return all;
}

/* Fills scan->files, and *chosen in step with it. Skipping a file changes no row's arrival. */
static bool choose_files(Emitter *out, const Plan *plan, const Type *physical, DeltaFiles *chosen,
                         ParquetScan *scan)
{
    g_autoptr(Arena) scratch = arena_new();
    Arena *arena = out->arena;
    const DeltaSnapshot *snapshot = plan->scan->snapshot;
    DeltaFiles files = delta_scan_files(plan->scan);
    ParquetScanFile *all = number_rows(arena, files);
    for (int i = 0; i < files.len; i++) {
        const DeltaFile *file = files.items[i];
        arena_reset(scratch);
        if (file->only && roaring64_bitmap_is_empty(file->only))
            continue;
        if (plan->condition &&
            !skipping_may_match(scratch, plan, physical, file, out->session->zone))
            continue;
        if (!(all[i].path = delta_file_location(arena, snapshot, file, out->err)))
            return false;
        all[i].only = file->only;
        all[i].position = i;
        if (file->deleted && !file->only &&
            !(all[i].deleted = deletion_vector_read(arena, snapshot, file->deleted, out->err)))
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
            column_append_string(field, arena_printf(arena, "file:%s", path));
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
static bool collect_constants(Emitter *out, const Scan *source, DeltaFiles files, Fields constants,
                              ParquetScan *scan)
{
    Batch *batch = batch_new(out->arena, type_struct(out->arena, constants));
    int partitions = constants.len - (source->metadata != NULL);
    for (; batch->rows < files.len; batch->rows++) {
        const DeltaFile *file = files.items[batch->rows];
        for (int i = 0; i < partitions; i++)
            if (!delta_append_partition_value(&batch->columns[i], &constants.items[i], file,
                                              out->session->zone, out->err))
                return false;
        if (source->metadata)
            append_file_metadata(out->arena, &batch->columns[partitions], file,
                                 scan->files.items[batch->rows].path);
    }
    scan->constants = batch;
    return true;
}

/* Appends `, (id, 'name', depth)` for each field inside the type. */
static void list_fields(GString *sql, const Type *type, int depth)
{
    EACH (field, type->fields) {
        if (delta_field_id(field)) {
            g_string_append_printf(sql, ", (%d, ", delta_field_id(field));
            duck_quote(sql, field->name, strlen(field->name));
            g_string_append_printf(sql, ", %d)", depth);
        }
        list_fields(sql, field->type, depth + 1);
    }
    if (type->element)
        list_fields(sql, type->element, depth + 1);
}

/* Under column mapping by id, writers still use the physical names, so matching by name serves.
 * Only files that were not written for the table, such as Iceberg's, need their ids followed, which
 * DuckDB does for whole columns but not for the fields inside them. */
static bool choose_matching(Emitter *out, ParquetScan *scan)
{
    Arena *arena = out->arena;
    GString *fields = arena_string(arena), *sql = arena_string(arena);
    Names paths = { 0 };
    list_fields(fields, scan->schema, 0);
    EACH (file, scan->files)
        if (!file->stored_arrival)
            PUSH(arena, paths, file->path);
    if (!fields->len || !paths.len)
        return true;
    g_string_append(sql, "SELECT max(depth)::INTEGER FROM parquet_schema(");
    parquet_read_paths(sql, paths);
    g_string_append_printf(sql,
                           "), (VALUES %s) wanted(id, physical, depth) "
                           "WHERE (field_id = id AND name <> physical) "
                           "OR (depth = 0 AND name = physical AND field_id <> id)",
                           fields->str + strlen(", "));
    const Type *result = type_struct(arena, VEC_OF(arena, Fields, { "depth", type_of(T_INT) }));
    const Batch *deepest = duck_collect(arena, out->session->duck, sql->str, result, out->err);
    if (!deepest || column_is_null(deepest->columns, 0))
        return deepest;
    scan->field_id = delta_field_id;
    bool can_follow = column_integer(deepest->columns, 0) == 0;
    EACH (column, scan->schema->fields)
        can_follow &= delta_field_id(column) != 0;
    return can_follow ||
           fail_unsupported(out->err, NOWHERE,
                            "a nested field or a change data feed under column mapping "
                            "by id, where data files do not use the physical names");
}

static bool unmark_variants(Emitter *out, const ParquetScan *scan)
{
    if (!type_contains(scan->schema, T_VARIANT))
        return true;
    const char *folder = catalog_scratch(out->session->catalog);
    EACH (file, scan->files)
        if (!file->stored_arrival &&
            !(file->path = parquet_unmark_variants(out->arena, file->path, folder, out->err)))
            return false;
    return true;
}

static bool may_skip_row_groups(Arena *arena, Expr *condition)
{
    Exprs terms = condition_terms(arena, condition);
    EACH (term, terms)
        if (!expr_is_call(*term, "isnotnull"))
            return true;
    return false;
}

/* DuckDB's reader is the better one where it can skip row groups, or must keep their order. */
static bool suits_own_reader(const Emitter *out, const Plan *plan, DeltaFiles files)
{
    EACH (file, files)
        if ((*file)->only)
            return true;
    return files.len && out->drains && !may_skip_row_groups(out->arena, plan->condition);
}

void emit_delta_scan(Emitter *out, const Plan *plan)
{
    Arena *arena = out->arena;
    const Scan *source = plan->scan;
    const DeltaMetadata *metadata = &source->snapshot->metadata;
    const Type *physical = delta_physical_schema(arena, metadata);
    ParquetScan scan = { .arrival = source->arrival,
                         .address = source->address,
                         .leads = source->leads };

    Fields stored = { 0 }, constants = { 0 };
    EACH (output, plan->outputs) {
        int found = type_find_field(metadata->schema, (*output)->name);
        Field field = { (*output)->name, (*output)->type };
        if (found >= 0 && physical != metadata->schema)
            field = physical->fields.items[found];
        bool is_partition = names_find(metadata->partition_columns, (*output)->name) >= 0 ||
                            names_find(source->constants, (*output)->name) >= 0;
        PUSH(arena, *(is_partition ? &constants : &stored), field);
        PUSH(arena, *(is_partition ? &scan.constant_columns : &scan.columns), *output);
    }
    if (source->metadata) {
        PUSH(arena, constants, (Field){ source->metadata->name, source->metadata->type });
        PUSH(arena, scan.constant_columns, source->metadata);
    }
    scan.schema = type_struct(arena, stored);

    DeltaFiles files = { 0 };
    if (!out->err->code && choose_files(out, plan, physical, &files, &scan) &&
        collect_constants(out, source, files, constants, &scan) && unmark_variants(out, &scan) &&
        (delta_column_mapping(metadata) != MAPPING_ID || choose_matching(out, &scan)) &&
        !(suits_own_reader(out, plan, files) && emit_own_scan(out, &scan)))
        emit_parquet_scan(out, &scan);
}
