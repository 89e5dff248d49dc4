#include "delta/changes.h"

#include "delta/deletion_vector.h"

static roaring64_bitmap_t *deleted_rows(Arena *arena, const DeltaSnapshot *table,
                                        const DeltaFile *file, Error *err)
{
    return file->deleted ? deletion_vector_read(arena, table, file->deleted, err)
                         : OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
}

static void push_difference(Arena *arena, DeltaFiles *files, const DeltaFile *file,
                            const roaring64_bitmap_t *rows, const roaring64_bitmap_t *less)
{
    roaring64_bitmap_t *left =
        OWN(arena, roaring64_bitmap_andnot(rows, less), roaring64_bitmap_free);
    if (!roaring64_bitmap_is_empty(left))
        PUSH(arena, *files, delta_file_rows(arena, file, left));
}

bool delta_commit_changes(Arena *arena, const DeltaSnapshot *table, const DeltaCommit *commit,
                          DeltaChanges *changes, Error *err)
{
    g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, commit->removes)
        g_hash_table_insert(gone, (void *)(*file)->path, (void *)*file);
    EACH (file, commit->adds) {
        const DeltaFile *before = g_hash_table_lookup(gone, (*file)->path);
        if (!before) {
            PUSH(arena, changes->added, *file);
            continue;
        }
        g_hash_table_remove(gone, before->path);
        const roaring64_bitmap_t *old = deleted_rows(arena, table, before, err);
        const roaring64_bitmap_t *new = old ? deleted_rows(arena, table, *file, err) : NULL;
        if (!new)
            return false;
        push_difference(arena, &changes->removed, *file, new, old);
        push_difference(arena, &changes->added, *file, old, new);
    }
    EACH (file, commit->removes)
        if (g_hash_table_contains(gone, (*file)->path))
            PUSH(arena, changes->removed, *file);
    return true;
}
