/* delta/deletion_vector.h: the rows of a data file that no longer count, by their positions. */
#pragma once
#include "delta/snapshot.h"

#include <roaring/roaring64.h>

/* Freed with the arena. */
[[nodiscard]] roaring64_bitmap_t *deletion_vector_read(Arena *arena, const DeltaSnapshot *snapshot,
                                                       const DeletionVector *vector, Error *err);
