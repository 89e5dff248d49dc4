/* refresh/pane/box.h: growable bytes for the partial results that do not fit in a word. */
#pragma once
#include "refresh/state/row_bytes.h"

typedef struct Box {
    size_t length, capacity;
    char bytes[];
} Box;

/* Where one thread's boxes live. */
typedef struct Boxes {
    Arena *arena;
    size_t bytes;
    Buffer *scratch, *item;
} Boxes;

static inline Boxes boxes_new(Arena *arena)
{
    return (Boxes){ arena_child(arena), 0, buffer_new(arena), buffer_new(arena) };
}

static inline void boxes_clear(Boxes *boxes)
{
    arena_reset(boxes->arena);
    boxes->bytes = 0;
}

/* A cell's word holds a box as its address, which is even, or 0 for none. */
static inline Box *box_of(uint64_t word)
{
    return (Box *)(uintptr_t)word;
}

/* The box of *word, made or moved so that it has room for `more` bytes. */
static inline Box *box_reserve(Boxes *boxes, uint64_t *word, size_t more)
{
    Box *old = box_of(*word);
    if (old && old->length + more <= old->capacity)
        return old;
    size_t capacity = old ? MAX(old->length + more, 2 * old->capacity) : more;
    Box *box = arena_alloc(boxes->arena, sizeof(Box) + capacity);
    if (old)
        memcpy(box, old, sizeof(Box) + old->length);
    box->capacity = capacity;
    boxes->bytes += sizeof(Box) + capacity;
    *word = (uintptr_t)box;
    return box;
}

static inline void box_append(Boxes *boxes, uint64_t *word, Bytes bytes)
{
    Box *box = box_reserve(boxes, word, bytes.length);
    memcpy(box->bytes + box->length, bytes.data, bytes.length);
    box->length += bytes.length;
}

static inline Bytes box_bytes(uint64_t word)
{
    return word ? (Bytes){ box_of(word)->bytes, box_of(word)->length } : (Bytes){ "", 0 };
}
