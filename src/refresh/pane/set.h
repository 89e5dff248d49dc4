/* refresh/pane/set.h: the cells of some keys, brought together from threads, spills and state. */
#pragma once
#include "refresh/pane/accumulator.h"
#include "refresh/state/key_table.h"

/* A key's partial results in one pane. */
typedef struct Pane {
    int64_t number;
    const uint64_t *cell;
    uint32_t key;
    bool is_new; /* some of its rows are this batch's */
} Pane;

typedef struct PaneSet {
    const CellLayout *layout;
    Boxes boxes; /* and cells */
    KeyTable *table;
    Buffer *keys;  /* Key *, by their numbers */
    Buffer *panes; /* Pane */
    Buffer *spare, *counts;
} PaneSet;

PaneSet *pane_set_new(Arena *arena, const CellLayout *layout);
void pane_set_clear(PaneSet *set);

static inline size_t pane_set_size(const PaneSet *set)
{
    return set->panes->length / sizeof(Pane);
}

static inline size_t pane_set_key_count(const PaneSet *set)
{
    return set->table->count;
}

static inline Bytes pane_set_key(const PaneSet *set, uint32_t number)
{
    return key_bytes(ITEMS(Key *, *set->keys)[number]);
}

/* Keys are numbered from 0 as they come. */
uint32_t pane_set_number_key(PaneSet *set, Bytes key, uint64_t hash);

/* The cell is not copied, and never changed. */
static inline void pane_set_add(PaneSet *set, Pane pane)
{
    *(Pane *)buffer_extend(set->panes, sizeof pane) = pane;
}

/* Adds a cell that cell_write() wrote. */
void pane_set_add_written(PaneSet *set, uint32_t key, int64_t number, Bytes cell, bool is_new);

/* Sorts the panes by key and number, and merges those that are equal in both. */
void pane_set_merge(PaneSet *set);

/* Appends what cell_write() gives for the pane, merged with a written cell unless its data is NULL.
 */
void pane_set_write(PaneSet *set, const Pane *pane, Bytes earlier, Buffer *out);
