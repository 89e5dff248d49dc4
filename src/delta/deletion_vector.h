/* delta/deletion_vector.h: the rows of a data file that no longer count, by their positions. */
#pragma once
#include "delta/snapshot.h"

#include <roaring/roaring64.h>

/* Freed with the arena. */
[[nodiscard]] roaring64_bitmap_t *deletion_vector_read(Arena *arena, const DeltaSnapshot *snapshot,
                                                       const DeletionVector *vector, Error *err);

/* Where the file that holds a vector is in the store. The vector must not be inline. */
[[nodiscard]] const char *deletion_vector_location(Arena *arena, const DeltaSnapshot *snapshot,
                                                   const DeletionVector *vector, Error *err);

/* The rows that a scan of the file gives, as a new bitmap. The file must say how many it has. */
[[nodiscard]] roaring64_bitmap_t *delta_live_rows(Arena *arena, const DeltaSnapshot *snapshot,
                                                  const DeltaFile *file, Error *err);
/* A copy of the file of which a scan reads just these rows. */
const DeltaFile *delta_file_rows(Arena *arena, const DeltaFile *file,
                                 const roaring64_bitmap_t *rows);

/* Stores `count` vectors in one new file in the table's folder, and describes each in `vectors`.
 * A data file's new vector must include its old one; commit it as a remove of the file as it was
 * and an add of a copy that has the vector. */
[[nodiscard]] bool deletion_vectors_write(Arena *arena, const DeltaSnapshot *snapshot,
                                          roaring64_bitmap_t *const *rows, int count,
                                          DeletionVector *vectors, Error *err);
/* The same for one, in a file whose name follows from `identity` and that may be there already. */
[[nodiscard]] const DeletionVector *deletion_vector_write_once(Arena *arena,
                                                               const DeltaSnapshot *snapshot,
                                                               roaring64_bitmap_t *rows,
                                                               const char *identity, Error *err);
/* Makes such a copy ready to add. Its statistics then count its rows, which it must know, and say
 * that their bounds may be wider than the rows that are left. */
void deletion_vector_attach(Arena *arena, DeltaFile *file, const DeletionVector *vector);
