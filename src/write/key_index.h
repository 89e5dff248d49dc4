/* write/key_index.h: from the hash of a key to the rows of one data file that may hold it.
 * Data files never change, so an index is right for as long as its file exists. */
#pragma once
#include "bind/binder.h"
#include "delta/deletion_vector.h"

/* Rising, without repeats. */
typedef VEC(uint64_t) KeyHashes;

/* Whether the file is large enough for an index to pay. */
bool key_index_suits(const DeltaFile *file);

/* The rows, deleted ones too, of a file of the PLAN_SCAN whose `columns` may have one of the
 * hashes, which come from key_hash(). Builds the index if there is none. */
[[nodiscard]] roaring64_bitmap_t *key_index_find(Binder *binder, const Plan *scan,
                                                 const DeltaFile *file, Attributes columns,
                                                 KeyHashes hashes, Error *err);
