/* Panes are put in order by counting sorts: on the digits of their numbers, and then on keys. */
#include "refresh/pane/set.h"

enum { DIGIT_BITS = 11 };

PaneSet *pane_set_new(Arena *arena, const CellLayout *layout)
{
    return NEW(arena, PaneSet, layout, boxes_new(arena), key_table_new(arena), buffer_new(arena),
               buffer_new(arena), buffer_new(arena), buffer_new(arena));
}

void pane_set_clear(PaneSet *set)
{
    boxes_clear(&set->boxes);
    key_table_clear(set->table);
    set->keys->length = set->panes->length = 0;
}

uint32_t pane_set_number_key(PaneSet *set, Bytes key, uint64_t hash)
{
    size_t count = set->table->count;
    Key *found = key_table_find(set->table, key, hash);
    if (set->table->count > count) {
        found->number = count;
        *(Key **)buffer_extend(set->keys, sizeof(Key *)) = found;
    }
    return found->number;
}

static uint64_t *new_cell(PaneSet *set)
{
    return NEW_ARRAY(set->boxes.arena, uint64_t, set->layout->words);
}

void pane_set_add_written(PaneSet *set, uint32_t key, int64_t number, Bytes cell, bool is_new)
{
    uint64_t *words = new_cell(set);
    cell_read(set->layout, &set->boxes, cell, words);
    pane_set_add(set, (Pane){ number, words, key, is_new });
}

/* By the key if `shift` is negative, else by a digit of the number's distance from `least`. */
ALWAYS_INLINE size_t digit_of(const Pane *pane, int64_t least, int shift)
{
    return shift < 0 ? pane->key
                     : ((uint64_t)pane->number - least) >> shift & ((1 << DIGIT_BITS) - 1);
}

ALWAYS_INLINE void sort_by_digit(PaneSet *set, int64_t least, int shift, size_t digits)
{
    size_t count = pane_set_size(set), size = digits * sizeof(uint32_t);
    uint32_t *places = memset(buffer_scratch(set->counts, size), 0, size);
    const Pane *from = ITEMS(Pane, *set->panes);
    for (size_t i = 0; i < count; i++)
        places[digit_of(&from[i], least, shift)]++;
    for (size_t digit = 0, before = 0; digit < digits; digit++) {
        before += places[digit];
        places[digit] = before - places[digit];
    }
    Buffer *sorted = set->spare;
    Pane *to = buffer_scratch(sorted, set->panes->length);
    for (size_t i = 0; i < count; i++)
        to[places[digit_of(&from[i], least, shift)]++] = from[i];
    sorted->length = set->panes->length;
    set->spare = set->panes;
    set->panes = sorted;
}

static void sort_panes(PaneSet *set)
{
    const Pane *panes = ITEMS(Pane, *set->panes);
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < pane_set_size(set); i++) {
        least = MIN(least, panes[i].number);
        greatest = MAX(greatest, panes[i].number);
    }
    uint64_t range = (uint64_t)greatest - least;
    for (int shift = 0; shift < 64 && range >> shift; shift += DIGIT_BITS)
        sort_by_digit(set, least, shift, 1 << DIGIT_BITS);
    sort_by_digit(set, 0, -1, pane_set_key_count(set));
}

static bool same_place(const Pane *a, const Pane *b)
{
    return (a->key == b->key) & (a->number == b->number);
}

void pane_set_merge(PaneSet *set)
{
    size_t count = pane_set_size(set), kept = 0;
    if (!count)
        return;
    sort_panes(set);
    Pane *panes = ITEMS(Pane, *set->panes);
    for (size_t i = 0; i < count;) {
        Pane merged = panes[i];
        if (i + 1 < count && same_place(&merged, &panes[i + 1])) {
            uint64_t *cell = new_cell(set);
            for (; i < count && same_place(&merged, &panes[i]); i++) {
                cell_merge(set->layout, &set->boxes, cell, panes[i].cell);
                merged.is_new |= panes[i].is_new;
            }
            merged.cell = cell;
        } else {
            i++;
        }
        panes[kept++] = merged;
    }
    set->panes->length = kept * sizeof *panes;
}

void pane_set_write(PaneSet *set, const Pane *pane, Bytes earlier, Buffer *out)
{
    uint64_t *cell = new_cell(set);
    if (earlier.data)
        cell_read(set->layout, &set->boxes, earlier, cell);
    cell_merge(set->layout, &set->boxes, cell, pane->cell);
    cell_write(set->layout, &set->boxes, cell, out);
}
