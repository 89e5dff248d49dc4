/* base/padded.h: reads bytes a word at a time, where at least 12 can be read from any of them. */
#pragma once
#include "base/column.h"

static inline uint64_t load_word(const void *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return GUINT64_FROM_LE(word);
}

/* By length, up to the first that is not inline: which bits of a Text's words are kept. */
typedef struct TextMask {
    uint64_t prefix, rest, pointer, unused;
} TextMask;
extern const TextMask text_masks[TEXT_INLINE + 2];

/* text_view without a branch. `head` is the first 4 bytes of the data, and `tail` the next 8. */
static inline Text text_view_loaded(const void *data, size_t length, uint32_t head, uint64_t tail)
{
    const TextMask *mask = &text_masks[MIN(length, TEXT_INLINE + 1)];
    return (Text){ .words = { length | ((uint64_t)head << 32 & mask->prefix),
                              (tail & mask->rest) | ((uintptr_t)data & mask->pointer) } };
}

static inline Text text_view_padded(const void *data, size_t length)
{
    return text_view_loaded(data, length, load_word(data), load_word((const char *)data + 4));
}
