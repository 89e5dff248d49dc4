/* A withdrawal is known by a txn action, which checkpoints keep. */
#include "write/withdrawal.h"

#include "delta/deletion_vector.h"
#include "parquet/reader.h"
#include "store/remote.h"
#include "write/table_write.h"

#define APPLICATION "lochan-withdrawal"
#define PASSED_ON_TAG "lochan.passedOn"

void write_withdraws(TableWrite *write, bool passes_on)
{
    PUSH(write->arena, write->change->txns,
         (DeltaTxn){ APPLICATION, write->change->base->version + 1 });
    for (int i = 0; passes_on && i < write->inserts.len; i++)
        options_set(write->arena, &((DeltaFile *)write->inserts.items[i])->tags, PASSED_ON_TAG,
                    "true");
}

bool write_delete_rows(TableWrite *write, DeltaFiles files, Error *err)
{
    g_autoptr(GHashTable) parts = g_hash_table_new(g_str_hash, g_str_equal);
    DeltaFiles whole = { 0 }, base = write->change->base->files;
    EACH (file, files) {
        if ((*file)->only)
            g_hash_table_insert(parts, (char *)(*file)->path, (void *)(*file)->only);
        else
            PUSH(write->arena, whole, *file);
    }
    if (files.len && !write->deleted)
        write->deleted = row_set_new(write);
    for (int i = 0; i < base.len; i++) {
        const roaring64_bitmap_t *rows = g_hash_table_lookup(parts, base.items[i]->path);
        if (rows)
            roaring64_bitmap_or_inplace(row_set_file(write->deleted, i), rows);
    }
    return !files.len || write_delete_files(write, whole, err);
}

int64_t write_next_arrival(const TableWrite *write)
{
    return write->next_arrival;
}

int64_t withdrawal_last(const DeltaSnapshot *table)
{
    return delta_txn_version(table, APPLICATION);
}

int64_t withdrawal_number(const DeltaCommit *commit)
{
    return withdrawal_last(&(DeltaSnapshot){ .txns = commit->txns });
}

bool withdrawal_passes_on(const DeltaFile *added)
{
    return options_flag(added->tags, PASSED_ON_TAG, false);
}

typedef void ArrivalVisit(void *data, int64_t row, int64_t arrival);

/* Visits the rows that a scan of the file gives. */
static bool visit_arrivals(const DeltaSnapshot *table, const DeltaFile *file, ArrivalVisit *visit,
                           void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *path = delta_file_location(arena, table, file, err);
    const ParquetFooter *footer = path ? parquet_read_footer(arena, path, err) : NULL;
    const StoreReader *stored = footer ? store_open(arena, path, err) : NULL;
    const roaring64_bitmap_t *deleted = NULL;
    if (!stored || (file->deleted && !file->only &&
                    !(deleted = deletion_vector_read(arena, table, file->deleted, err))))
        return false;
    const StoredColumn *column =
        footer->is_ours ? parquet_find_column(footer, ARRIVAL_COLUMN) : NULL;
    if (!column)
        return parquet_fail_damaged(path, err);
    ColumnReader *reader = column_reader_new(arena, type_of(T_LONG));
    EACH (group, footer->groups) {
        StoredChunk chunk;
        column_reader_start(reader, (StoreReader *)stored, group, column, group->rows);
        if (!column_reader_load(reader, &chunk, err))
            return false;
        for (int64_t i = 0, row = group->first_row; i < group->rows; i++, row++)
            if (file->only ? roaring64_bitmap_contains(file->only, row)
                           : !deleted || !roaring64_bitmap_contains(deleted, row))
                visit(data, row,
                      VALUES(int64_t, &chunk.values)[chunk.items[i]] + file->arrival_shift);
    }
    return true;
}

typedef struct Search {
    Arena *arena;
    Ranges *arrivals;
    roaring64_bitmap_t *rows;
} Search;

static void pick_row(void *data, int64_t row, int64_t arrival)
{
    const Search *search = data;
    if (ranges_contain(*search->arrivals, arrival))
        roaring64_bitmap_add(search->rows, row);
}

static void note_arrival(void *data, [[maybe_unused]] int64_t row, int64_t arrival)
{
    const Search *search = data;
    ranges_add(search->arena, search->arrivals, arrival, arrival + 1);
}

bool files_by_arrival(Arena *arena, const DeltaSnapshot *table, DeltaFiles files, Ranges arrivals,
                      DeltaFiles *found, Error *err)
{
    EACH (each, files) {
        const DeltaFile *file = *each;
        if (!file->has_arrival ||
            !ranges_overlap(arrivals, file->arrival_min, file->arrival_max + 1))
            continue;
        Search search = { arena, &arrivals,
                          OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free) };
        if (!visit_arrivals(table, file, pick_row, &search, err))
            return false;
        int64_t count = roaring64_bitmap_get_cardinality(search.rows);
        if (count)
            PUSH(arena, *found,
                 count == file->rows ? file : delta_file_rows(arena, file, search.rows));
    }
    return true;
}

bool files_arrivals(Arena *arena, const DeltaSnapshot *table, DeltaFiles files, Ranges *arrivals,
                    Error *err)
{
    EACH (file, files)
        if ((*file)->has_arrival &&
            !visit_arrivals(table, *file, note_arrival, &(Search){ arena, arrivals }, err))
            return false;
    ranges_settle(arrivals);
    return true;
}

Range files_arrival_bounds(DeltaFiles files)
{
    Range bounds = { files.len ? INT64_MAX : 0, 0 };
    EACH (file, files) {
        if (!(*file)->has_arrival)
            return (Range){ 0 };
        bounds.start = MIN(bounds.start, (*file)->arrival_min);
        bounds.end = MAX(bounds.end, (*file)->arrival_max + 1);
    }
    return bounds;
}

/* Of a file that has been deleted, only the bounds are known. */
static bool add_former_file(Arena *arena, const DeltaSnapshot *table, const DeltaFile *file,
                            Ranges *arrivals, Error *err)
{
    const char *path = delta_file_location(arena, table, file, err);
    bool is_there;
    if (!path || !store_find(path, &is_there, err))
        return false;
    if (is_there)
        return visit_arrivals(table, file, note_arrival, &(Search){ arena, arrivals }, err);
    ranges_add(arena, arrivals, file->arrival_min, file->arrival_max + 1);
    return true;
}

bool withdrawal_apply(Arena *arena, const DeltaSnapshot *table, DeltaFiles *files, Error *err)
{
    g_autoptr(GHashTable) others = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, table->files)
        g_hash_table_insert(others, (char *)(*file)->path, (void *)*file);
    DeltaFiles left = { 0 }, searched = { 0 };
    Ranges moved = { 0 };
    EACH (file, *files) {
        const DeltaFile *live = g_hash_table_lookup(others, (*file)->path);
        if (live && !(*file)->only) {
            g_hash_table_remove(others, live->path);
            PUSH(arena, left, live);
        } else if (!(*file)->has_arrival) {
            PUSH(arena, left, *file);
        } else if (!add_former_file(arena, table, *file, &moved, err)) {
            return false;
        }
    }
    EACH (file, table->files)
        if (g_hash_table_contains(others, (*file)->path))
            PUSH(arena, searched, *file);
    ranges_settle(&moved);
    *files = left;
    return files_by_arrival(arena, table, searched, moved, files, err);
}
