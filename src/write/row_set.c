#include "write/row_set.h"

#include "bind/function.h"
#include "delta/deletion_vector.h"
#include "delta/schema.h"
#include "exec/exec.h"
#include "parquet/reader.h"
#include "write/table_write.h"

static void release_set(RowSet *set)
{
    for (int i = 0; i < set->file_count; i++)
        g_clear_pointer(&set->files[i], roaring64_bitmap_free);
    g_mutex_clear(&set->lock);
}

RowSet *row_set_new(TableWrite *write)
{
    int count = write->change->base->files.len;
    RowSet *set =
        NEW(write->arena, RowSet, count, NEW_ARRAY(write->arena, roaring64_bitmap_t *, count));
    g_mutex_init(&set->lock);
    return OWN(write->arena, set, release_set);
}

roaring64_bitmap_t *row_set_file(RowSet *set, int file)
{
    if (!set->files[file])
        set->files[file] = roaring64_bitmap_create();
    return set->files[file];
}

int64_t row_set_count(const RowSet *set)
{
    int64_t count = 0;
    for (int i = 0; i < set->file_count; i++)
        count += set->files[i] ? roaring64_bitmap_get_cardinality(set->files[i]) : 0;
    return count;
}

void row_set_add(RowSet *set, const RowSet *more)
{
    for (int i = 0; i < set->file_count; i++)
        if (more->files[i])
            roaring64_bitmap_or_inplace(row_set_file(set, i), more->files[i]);
}

static bool add_addresses(void *data, [[maybe_unused]] void **local, const Batch *batch,
                          [[maybe_unused]] bool *keep, Error *err)
{
    RowSet *set = data;
    roaring64_bulk_context_t last_container = { 0 };
    int last_file = -1;
    G_MUTEX_AUTO_LOCK(&set->lock, locked);
    for (int64_t row = 0; row < batch->rows; row++) {
        if (column_is_null(batch->columns, row))
            continue;
        int64_t address = VALUES(int64_t, batch->columns)[row];
        int file = address_file(address);
        if (file < 0 || file >= set->file_count)
            return fail(err, "INTERNAL_ERROR", NOWHERE, "a row's address names no file");
        if (file != last_file)
            last_container = (roaring64_bulk_context_t){ 0 };
        last_file = file;
        roaring64_bitmap_add_bulk(row_set_file(set, file), &last_container, address_row(address));
    }
    return true;
}

Plan *row_set_observe(Arena *arena, RowSet *set, Plan *rows, Attribute *address)
{
    return plan_observe(arena, rows, VEC_OF(arena, Exprs, expr_column(arena, address)),
                        NEW(arena, Observer, add_addresses, set));
}

bool row_set_collect(TableWrite *write, RowSet *set, Plan *addresses, Error *err)
{
    Arena *arena = write->arena;
    Attribute *address = LAST(addresses->outputs);
    addresses = plan_keep(arena, addresses, VEC_OF(arena, Attributes, address));
    return exec_drain(write->binder->session, row_set_observe(arena, set, addresses, address), err);
}

const DeltaFile *row_set_counted_file(TableWrite *write, int file, Error *err)
{
    Arena *arena = write->arena;
    const DeltaSnapshot *base = write->change->base;
    if (!write->counted_files.len)
        write->counted_files = VEC_COPY(arena, base->files);
    const DeltaFile **known = &write->counted_files.items[file];
    if ((*known)->rows >= 0)
        return *known;
    g_autoptr(Arena) scratch = arena_new();
    const char *path = delta_file_location(scratch, base, *known, err);
    const ParquetFooter *footer = path ? parquet_read_footer(scratch, path, err) : NULL;
    if (!footer)
        return NULL;
    if (footer->rows <= 0 && footer->groups.len)
        return parquet_fail_damaged(path, err);
    DeltaFile *counted = arena_copy(arena, *known, sizeof **known);
    counted->rows = footer->rows;
    return *known = counted;
}

bool row_set_add_live(TableWrite *write, RowSet *set, int file, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const DeltaFile *counted = row_set_counted_file(write, file, err);
    const roaring64_bitmap_t *live =
        counted ? delta_live_rows(scratch, write->change->base, counted, err) : NULL;
    if (live)
        roaring64_bitmap_or_inplace(row_set_file(set, file), live);
    return live;
}

bool row_set_add_files(TableWrite *write, RowSet *set, DeltaFiles files, Error *err)
{
    g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, files)
        g_hash_table_add(paths, (void *)(*file)->path);
    for (int i = 0; i < set->file_count; i++)
        if (g_hash_table_contains(paths, write->change->base->files.items[i]->path) &&
            !row_set_add_live(write, set, i, err))
            return false;
    return true;
}

/* Rows of files that store no arrival get new numbers in their present order, once in a write. */
static bool number_unstored_rows(TableWrite *write, Error *err)
{
    if (write->unstored_arrival)
        return true;
    write->unstored_arrival = ++write->next_arrival;
    for (int i = 0; i < write->change->base->files.len; i++) {
        const DeltaFile *file = row_set_counted_file(write, i, err);
        if (!file)
            return false;
        write->next_arrival += file->has_arrival ? 0 : file->rows;
    }
    return true;
}

/* The set's rows in the files that are like `model` in storing their arrival or not. Among files of
 * one kind, a scan's arrival is off by a known constant. The other files have stand-ins without
 * rows, so that addresses stay as they are. */
static Plan *scan_kind(TableWrite *write, const RowSet *set, const DeltaFile *model, Error *err)
{
    Arena *arena = write->arena;
    bool stored = model->has_arrival;
    if (!stored && !number_unstored_rows(write, err))
        return NULL;
    const roaring64_bitmap_t *none = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    DeltaFile *stand_in = arena_copy(arena, model, sizeof *model);
    stand_in->rows = 0;
    stand_in->only = none;
    DeltaFiles files = VEC_COPY(arena, stored ? write->change->base->files : write->counted_files);
    int64_t least = model->arrival_min;
    for (int i = 0; i < files.len; i++) {
        const DeltaFile **file = &files.items[i];
        /* A file that stores no arrival takes up numbers, whether it is read or not. */
        bool counts = (*file)->has_arrival == stored && (set->files[i] || !stored);
        *file = counts ? delta_file_rows(arena, *file, set->files[i] ?: none) : stand_in;
        least = MIN(least, (*file)->arrival_min);
    }
    Plan *rows = scan_files(write, files, err);
    if (!rows)
        return NULL;
    const Scan *scan = rows->scan;
    Expr *first = expr_integer(arena, type_of(T_LONG), stored ? least : write->unstored_arrival);
    Expr *arrival = FUNCTION(write->binder, err, "+", expr_column(arena, scan->arrival), first);
    if (!arrival)
        return NULL;
    Exprs exprs = expr_columns(arena, rows->outputs);
    Names names = type_field_names(arena, write->change->metadata.schema);
    PUSH_ALL(arena, exprs, VEC_OF(arena, Exprs, expr_column(arena, scan->address), arrival));
    PUSH_ALL(arena, names, VEC_OF(arena, Names, "", ""));
    return plan_project(arena, rows, exprs, names);
}

Plan *row_set_scan(TableWrite *write, const RowSet *set, Error *err)
{
    static const DeltaFile any_file = { .path = "", .has_arrival = true };
    const DeltaFile *models[2] = { 0 };
    for (int i = 0; i < set->file_count; i++) {
        const DeltaFile *file = write->change->base->files.items[i];
        if (set->files[i])
            models[file->has_arrival] = file;
    }
    if (!models[0] || !models[1])
        return scan_kind(write, set, models[0] ?: models[1] ?: &any_file, err);
    Plan *numbered = scan_kind(write, set, models[0], err);
    Plan *stored = numbered ? scan_kind(write, set, models[1], err) : NULL;
    return stored ? plan_union(write->arena, VEC_OF(write->arena, Plans, numbered, stored)) : NULL;
}
