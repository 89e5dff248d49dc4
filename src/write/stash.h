/* write/stash.h: rows that one thread keeps in memory, listed by the key of their partition. */
#pragma once
#include "base/column.h"
#include "parquet/buffer.h"

typedef struct StashedRows {
    Buffer key;
    Buffer rows;     /* uint32_t: their places in the stash's batch */
    void *partition; /* for the caller; NULL at first */
} StashedRows;

typedef struct Stash Stash;

Stash *stash_new(void);
void stash_free(Stash *stash);

/* Lists a row of the batch that stash_keep will be given next. */
StashedRows *stash_list(Stash *stash, const Buffer *key, uint32_t row);
/* Copies the batch, if any row of it was listed. Returns about how many bytes that has added. */
int64_t stash_keep(Stash *stash, const Batch *batch);

/* Once all is kept. */
const Batch *stash_batch(Stash *stash);
/* NULL if it has none. Any thread may ask, once all is kept. */
StashedRows *stash_find(const Stash *stash, const Buffer *key);
/* Of StashedRows. */
const GPtrArray *stash_lists(const Stash *stash);
