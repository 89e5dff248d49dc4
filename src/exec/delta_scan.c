/* Scans a Delta table: its files through the Parquet scan, with what the log knows about each. */
#include "catalog/catalog.h"
#include "delta/schema.h"
#include "duck/duck.h"
#include "exec/own_scan.h"
#include "parquet/duck_read.h"
#include "parquet/reader.h"
#include "parquet/verify.h"
#include "plan/terms.h"
#include "store/remote.h"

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
    if (!store_localize(arena, &paths, out->err))
        return false;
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

/* DuckDB's reader is the better one where it can skip row groups, or must keep their order. But it
 * takes longer to plan than ours takes to read a small table. */
static bool suits_own_reader(const Emitter *out, const Plan *plan, DeltaFiles files)
{
    int64_t bytes = 0;
    EACH (file, files) {
        if ((*file)->only)
            return true;
        bytes += (*file)->size;
    }
    int64_t rows = delta_row_count(files);
    bool is_small = rows > 0 && rows <= FEW_ROWS;
    /* It needs a local copy of every file at once. */
    if (store_is_remote(plan->scan->snapshot->location) ? bytes > store_cache_limit() : is_small)
        return true;
    return files.len &&
           (out->direct || (out->drains && !may_skip_row_groups(out->arena, plan->condition)));
}

/* A query that may end with its first rows does not wait for a large table to be checked. */
static bool verify_files(Emitter *out, const ParquetScan *scan, DeltaFiles files)
{
    enum { MOST_BYTES_FOR_A_LIMIT = 64 << 20 };
    Names paths = { 0 }, columns = type_field_names(out->arena, scan->schema);
    for (int64_t bytes = 0;
         paths.len < files.len && (!out->ends_early || bytes < MOST_BYTES_FOR_A_LIMIT);) {
        bytes += files.items[paths.len]->size;
        PUSH(out->arena, paths, scan->files.items[paths.len].path);
    }
    if (scan->arrival)
        PUSH(out->arena, columns, ARRIVAL_COLUMN);
    return parquet_verify(paths, &columns, out->err);
}

static bool read_as_own(Emitter *out, const ParquetScan *scan, DeltaFiles files)
{
    StoreObjects footers = { 0 };
    for (int i = 0; i < files.len && store_is_remote(scan->files.items[i].path); i++)
        PUSH(out->arena, footers,
             (StoreObject){ scan->files.items[i].path, files.items[i]->size - 1 });
    store_expect(out->arena, footers);
    return emit_own_scan(out, scan);
}

/* Points the scan at local copies of its files. */
static bool localize_files(Emitter *out, const ParquetScan *scan)
{
    Names paths = { 0 };
    EACH (file, scan->files)
        PUSH(out->arena, paths, file->path);
    if (!store_localize(out->arena, &paths, out->err))
        return parquet_fail_unread(out->err);
    for (int i = 0; i < paths.len; i++)
        scan->files.items[i].path = paths.items[i];
    return true;
}

/* A scan of no column, as under count(*), need not open many small files: the log has their numbers
 * of rows. One that is gone or cut short is left to a reader, to report. */
static bool emit_from_counts(Emitter *out, const ParquetScan *scan, DeltaFiles files)
{
    enum { FEWEST_FILES = 50, MOST_ROWS_EACH = 100000 };
    int64_t rows = delta_row_count(files);
    if (scan->columns.len || scan->constant_columns.len || scan->arrival || scan->address ||
        files.len < FEWEST_FILES || rows < 0 || rows / files.len > MOST_ROWS_EACH)
        return false;
    for (int i = 0; i < files.len; i++) {
        const char *path = scan->files.items[i].path;
        g_auto(Error) unread = { 0 };
        int64_t size;
        if (store_is_remote(path) || !store_size(path, &size, &unread) ||
            size != files.items[i]->size)
            return false;
    }
    emit(out, "SELECT 0 AS file_index FROM range(%" G_GINT64_FORMAT ")", rows);
    return true;
}

void emit_delta_scan(Emitter *out, const Plan *plan)
{
    const DeltaMetadata *metadata = &plan->scan->snapshot->metadata;
    ParquetScan scan;
    DeltaFiles files;
    if (!out->err->code &&
        parquet_rows_of_table(out->arena, plan, out->session->zone, &scan, &files, out->err) &&
        !emit_from_counts(out, &scan, files) && unmark_variants(out, &scan) &&
        (delta_column_mapping(metadata) != MAPPING_ID || choose_matching(out, &scan)) &&
        !(suits_own_reader(out, plan, files) && read_as_own(out, &scan, files)) &&
        !out->err->code && localize_files(out, &scan) && verify_files(out, &scan, files))
        emit_parquet_scan(out, &scan);
}
