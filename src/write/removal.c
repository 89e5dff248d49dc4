/* Removing and replacing rows. Until the write settles, that only marks them in a set, so a file
 * is dealt with once however many calls touch it. */
#include "delta/deletion_vector.h"
#include "delta/feed.h"
#include "exec/exec.h"
#include "write/lookup.h"
#include "write/sink.h"
#include "write/table_write.h"

#define VECTORS_PROPERTY "delta.enableDeletionVectors"

static RowSet *deleted_rows(TableWrite *write)
{
    return write->deleted ?: (write->deleted = row_set_new(write));
}

/* Returns how many rows have been marked since the last count. */
static int64_t count_removed(TableWrite *write)
{
    int64_t before = write->counts.rows_removed;
    write->counts.rows_removed = row_set_count(write->deleted);
    return write->counts.rows_removed - before;
}

bool write_delete(TableWrite *write, Plan *addresses, int64_t *count, Error *err)
{
    RowSet *deleted = deleted_rows(write);
    if (deleted->file_count && !row_set_collect(write, deleted, addresses, err))
        return false;
    int64_t removed = count_removed(write);
    if (count)
        *count = removed;
    return true;
}

bool write_delete_files(TableWrite *write, DeltaFiles files, Error *err)
{
    bool ok = row_set_add_files(write, deleted_rows(write), files, err);
    count_removed(write);
    return ok;
}

Plan *write_fetch(TableWrite *write, Plan *addresses, Error *err)
{
    RowSet *set = row_set_new(write);
    return row_set_collect(write, set, addresses, err) ? row_set_scan(write, set, err) : NULL;
}

bool write_update(TableWrite *write, Plan *rows, Error *err)
{
    Arena *arena = write->arena;
    int width = rows->outputs.len - 2;
    Attribute *arrival = LAST(rows->outputs);
    if (!write->updated)
        write->updated = row_set_new(write);
    rows = row_set_observe(arena, write->updated, rows, rows->outputs.items[width]);
    rows = plan_keep(arena, rows, (Attributes){ rows->outputs.items, width });
    if (!(rows = write_checked(write, rows, err)))
        return false;
    SinkRequest *request = write_request(write, plan_expose(arena, rows, arrival));
    request->arrival = expr_column(arena, arrival);
    if (!write_add_files(write, request, &write->postimages, &write->counts.rows_added, err))
        return false;
    row_set_add(deleted_rows(write), write->updated);
    count_removed(write);
    return true;
}

static bool delete_keys(TableWrite *write, Names columns, Plan *keys, Error *err)
{
    Arena *arena = write->arena;
    Attribute *address;
    Plan *rows = write_scan(write, &address, err);
    if (!rows)
        return false;
    Exprs exprs = { 0 };
    EACH (name, columns) {
        PUSH(arena, exprs, bind_expression(write->binder, rows, expr_name(arena, *name), err));
        if (!LAST(exprs))
            return false;
    }
    keys = exec_materialize(arena, write->binder->session, keys, NULL, err);
    rows = keys ? lookup_rows(write->binder, rows, exprs, keys, err) : NULL;
    return rows && write_delete(write, plan_keep(arena, rows, VEC_OF(arena, Attributes, address)),
                                NULL, err);
}

bool write_replace_by_key(TableWrite *write, Names columns, Plan *keys, Plan *rows, Error *err)
{
    write_depends_on_table(write);
    write_pair_changes(write, columns);
    return (!write->change->base->files.len || delete_keys(write, columns, keys, err)) &&
           (!rows || write_append(write, rows, err));
}

void write_pair_changes(TableWrite *write, Names columns)
{
    write->paired_by = columns;
}

static bool copy_rows(TableWrite *write, const RowSet *set, Layout layout, Error *err)
{
    Arena *arena = write->arena;
    Plan *rows = row_set_scan(write, set, err);
    if (!rows)
        return false;
    Attributes without_address = VEC_COPY(arena, rows->outputs);
    without_address.len--;
    LAST(without_address) = LAST(rows->outputs);
    rows = plan_keep(arena, rows, without_address);
    if (layout.arrange && !(rows = layout.arrange(layout.data, write->binder, rows, err)))
        return false;
    SinkRequest *request = write_request(write, rows);
    if (rows->kind == PLAN_SORT) {
        request->rows = rows->inputs.items[0];
        request->order = rows->order;
    }
    request->arrival = expr_column(arena, LAST(rows->outputs));
    request->file_bytes = layout.file_bytes;
    return write_add_files(write, request, NULL, &write->counts.rows_copied, err);
}

bool write_rewrite(TableWrite *write, DeltaFiles files, Layout layout, Error *err)
{
    write->change->compaction = true;
    RowSet *live = row_set_new(write);
    EACH (file, files)
        write_remove_file(write, *file);
    return row_set_add_files(write, live, files, err) && copy_rows(write, live, layout, err);
}

/* What becomes of the files that lose rows. */
typedef struct Settlement {
    bool allows_vectors;
    RowSet *copied;
    VEC(DeltaFile *) marked; /* these get a vector */
    VEC(roaring64_bitmap_t *) vectors;
    bool splits_a_file;
} Settlement;

static bool settle_file(TableWrite *write, Settlement *settlement, int position, Error *err)
{
    Arena *arena = write->arena;
    const DeltaFile *file = row_set_counted_file(write, position, err);
    if (!file || !row_set_add_live(write, settlement->copied, position, err))
        return false;
    roaring64_bitmap_t **left = &settlement->copied->files[position];
    roaring64_bitmap_andnot_inplace(*left, write->deleted->files[position]);
    int64_t left_count = roaring64_bitmap_get_cardinality(*left);
    settlement->splits_a_file |= left_count > 0;
    if (left_count && (!settlement->allows_vectors || left_count < file->rows - left_count))
        return true;
    if (left_count) {
        PUSH(arena, settlement->marked, arena_copy(arena, file, sizeof *file));
        PUSH(arena, settlement->vectors,
             OWN(arena, roaring64_bitmap_flip(*left, 0, file->rows), roaring64_bitmap_free));
    }
    g_clear_pointer(left, roaring64_bitmap_free);
    return true;
}

static bool write_vectors(TableWrite *write, const Settlement *settlement, Error *err)
{
    Arena *arena = write->arena;
    const DeltaSnapshot *base = write->change->base;
    int count = settlement->marked.len;
    DeletionVector *vectors = NEW_ARRAY(arena, DeletionVector, count);
    if (!deletion_vectors_write(arena, base, settlement->vectors.items, count, vectors, err))
        return false;
    const char *path = deletion_vector_location(arena, base, vectors, err);
    if (!path)
        return false;
    write_claim_path(write, arena, strrchr(path, '/') + 1);
    for (int i = 0; i < count; i++) {
        DeltaFile *file = settlement->marked.items[i];
        deletion_vector_attach(arena, file, &vectors[i]);
        PUSH(arena, write->change->adds, file);
        write->counts.vectors_added++;
        /* The log removes the file and adds it again, but it stays. */
        write->counts.files_removed--;
        write->counts.bytes_removed -= file->size;
    }
    return true;
}

static void suggest_vectors(const TableWrite *write)
{
    enum { MANY_ROWS = 100000, WASTE_RATIO = 10 };
    static int suggested;
    const WriteCounts *counts = &write->counts;
    if (options_get(write->change->metadata.properties, VECTORS_PROPERTY) ||
        counts->rows_copied < MAX(MANY_ROWS, WASTE_RATIO * counts->rows_removed) ||
        g_atomic_int_exchange(&suggested, true))
        return;
    notice("%s: copied %" G_GINT64_FORMAT " unchanged rows to change %" G_GINT64_FORMAT
           ". The table property " VECTORS_PROPERTY " = true avoids that, if all of the table's "
           "readers support deletion vectors.",
           write->name, counts->rows_copied, counts->rows_removed);
}

bool write_settle(TableWrite *write, Error *err)
{
    DeltaTransaction *change = write->change;
    if (!write->deleted || write->settled)
        return true;
    write->settled = true;
    change->read_table |= !change->reads.len;
    Options properties = change->metadata.properties;
    Settlement settlement = {
        .allows_vectors = options_flag(properties, VECTORS_PROPERTY, false) &&
                          names_find(change->protocol.writer_features, "deletionVectors") >= 0,
        .copied = row_set_new(write),
    };
    for (int i = 0; i < write->deleted->file_count; i++)
        if (write->deleted->files[i] && write_remove_file(write, change->base->files.items[i]) &&
            !settle_file(write, &settlement, i, err))
            return false;
    if (!delta_check_writable(change, err) ||
        (settlement.marked.len && !write_vectors(write, &settlement, err)) ||
        (row_set_count(settlement.copied) &&
         !copy_rows(write, settlement.copied, (Layout){ 0 }, err)))
        return false;
    suggest_vectors(write);
    /* Files that come and go whole tell the feed enough, unless they hold updates. */
    bool has_updates = write->postimages.len ||
                       (write->paired_by.len && write->inserts.len && write->counts.rows_removed);
    return !options_flag(properties, FEED_PROPERTY, false) ||
           !(settlement.splits_a_file || has_updates) || change_data_write(write, err);
}
