#include "parquet/encoding.h"

#include <snappy-c.h>

enum {
    SHORTEST_RUN = 32, /* a multiple of 8, the size of a bit-packed group */
    DELTA_BLOCK = 512,
    DELTA_MINIBLOCKS = 4,
    DELTA_MINIBLOCK = DELTA_BLOCK / DELTA_MINIBLOCKS,
    SNAPPY_TRIAL = 2 << 10,
};

/* The loops below take the size of an item as a constant, and are compiled once for each. */
ALWAYS_INLINE uint64_t item_at(const void *items, int size, size_t i)
{
    return size == 1   ? ((const uint8_t *)items)[i]
           : size == 4 ? ((const uint32_t *)items)[i]
                       : ((const uint64_t *)items)[i];
}

/* 1, 2, 4 or 8 values side by side. */
ALWAYS_INLINE uint64_t join(const void *items, int size, size_t first, int width, int group)
{
#define PAIR(i) (item_at(items, size, i) | item_at(items, size, (i) + 1) << width)
#define FOUR(i) (PAIR(i) | PAIR((i) + 2) << 2 * width)
    return group == 1   ? item_at(items, size, first)
           : group == 2 ? PAIR(first)
           : group == 4 ? FOUR(first)
                        : FOUR(first) | FOUR(first + 4) << 4 * width;
#undef FOUR
#undef PAIR
}

/* Joins `group` values at a time, which must fit in 56 bits, and stores whole words. */
ALWAYS_INLINE void pack_groups(uint8_t *out, const void *items, int size, size_t count, int width,
                               int group)
{
    uint64_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < count; i += group) {
        pending |= join(items, size, i, width, group) << bits;
        bits += group * width;
        store_word(out, pending);
        out += bits >> 3;
        pending >>= bits & ~7U;
        bits &= 7;
    }
}

/* Pads with zeros to a multiple of 8 values. */
ALWAYS_INLINE void pack(Buffer *out, const void *items, int size, size_t count, int width)
{
    size_t whole = count & ~(size_t)7;
    uint8_t *bytes = buffer_extend(out, (count + 7) / 8 * width);
    if (width <= 7)
        pack_groups(bytes, items, size, whole, width, 8);
    else if (width <= 14)
        pack_groups(bytes, items, size, whole, width, 4);
    else if (width <= 28)
        pack_groups(bytes, items, size, whole, width, 2);
    else
        pack_groups(bytes, items, size, whole, width, 1);
    if (whole < count) {
        uint64_t rest[8] = { 0 };
        for (size_t i = whole; i < count; i++)
            rest[i - whole] = item_at(items, size, i);
        pack_groups(bytes + whole / 8 * width, rest, sizeof *rest, 8, width, 1);
    }
}

void encode_run(Buffer *out, uint32_t value, size_t count, int width)
{
    buffer_varint(out, count << 1);
    buffer_append(out, &value, (width + 7) / 8);
}

ALWAYS_INLINE bool starts_run(const uint8_t *at, int size)
{
    return load_word(at) == load_word(at + size) &&
           memcmp(at, at + size, (SHORTEST_RUN - 1) * size) == 0;
}

ALWAYS_INLINE void encode_hybrid(Buffer *out, const void *items, int size, size_t count, int width)
{
    const uint8_t *bytes = items;
    for (size_t start = 0, end; start < count; start = end) {
        end = start;
        while (end + SHORTEST_RUN <= count && !starts_run(bytes + end * size, size))
            end += SHORTEST_RUN;
        if (end + SHORTEST_RUN > count)
            end = count;
        if (end > start) {
            buffer_varint(out, (end - start + 7) / 8 << 1 | 1);
            pack(out, bytes + start * size, size, end - start, width);
            continue;
        }
        while (end + 8 < count &&
               memcmp(bytes + end * size, bytes + (end + 1) * size, 8 * size) == 0)
            end += 8;
        uint64_t value = item_at(items, size, start);
        while (end < count && item_at(items, size, end) == value)
            end++;
        encode_run(out, value, end - start, width);
    }
}

void encode_levels(Buffer *out, const uint8_t *levels, size_t count, int width)
{
    encode_hybrid(out, levels, sizeof *levels, count, width);
}

void encode_codes(Buffer *out, const uint32_t *codes, size_t count, int width)
{
    encode_hybrid(out, codes, sizeof *codes, count, width);
}

static void pack_words(Buffer *out, const void *words, size_t count, int width)
{
    pack(out, words, sizeof(uint64_t), count, width);
}

size_t total_length(const Text *texts, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += texts[i].length;
    return total;
}

/* For 8 bytes or more. The copies overlap, so that they read nothing beyond the end. */
ALWAYS_INLINE void copy_long(uint8_t *to, const char *from, size_t length)
{
    if (length <= 16) {
        memcpy(to, from, 8);
        memcpy(to + length - 8, from + length - 8, 8);
    } else if (length <= 32) {
        memcpy(to, from, 16);
        memcpy(to + length - 16, from + length - 16, 16);
    } else {
        memcpy(to, from, length);
    }
}

static void plain_texts(Buffer *out, const Text *texts, size_t count)
{
    uint8_t *to = buffer_extend(out, total_length(texts, count) + count * sizeof(uint32_t));
    for (const Text *text = texts; text < texts + count; text++) {
        /* A short Text is its own PLAIN form. */
        uint32_t length = text->length;
        memcpy(to, text, sizeof *text);
        if (length > TEXT_INLINE)
            copy_long(to + sizeof length, text->pointer, length);
        to += sizeof length + length;
    }
}

/* Big-endian two's complement of `size` bytes. */
static void plain_decimals(Buffer *out, const uint64_t *halves, size_t count, int size)
{
    uint8_t *to = buffer_extend(out, count * size);
    for (size_t i = 0; i < count; i++, to += size) {
        store_word(to, __builtin_bswap64(halves[2 * i + 1]) >> (16 - size) * 8);
        store_word(to + size - 8, __builtin_bswap64(halves[2 * i]));
    }
}

void encode_plain(Buffer *out, const Leaf *leaf, const void *values, size_t count)
{
    if (!count)
        return;
    if (leaf->form == FORM_TEXT) {
        plain_texts(out, values, count);
    } else if (leaf->form == FORM_WIDE) {
        plain_decimals(out, values, count, leaf->plain_size);
    } else if (leaf->physical == PHYSICAL_BOOLEAN) {
        pack_words(out, values, count, 1);
    } else if (leaf->plain_size == sizeof(int64_t)) {
        buffer_append(out, values, count * sizeof(int64_t));
    } else {
        uint8_t *to = buffer_extend(out, count * sizeof(int32_t));
        for (size_t i = 0; i < count; i++)
            memcpy(to + i * sizeof(int32_t), (const int64_t *)values + i, sizeof(int32_t));
    }
}

/* `count` differences, the first of them from values[-1]. */
static void encode_delta_block(Buffer *out, const int64_t *values, int count)
{
    int64_t deltas[DELTA_BLOCK], least = INT64_MAX;
    for (int i = 0; i < count; i++) {
        deltas[i] = values[i] - values[i - 1];
        least = MIN(least, deltas[i]);
    }
    for (int i = count; i % DELTA_MINIBLOCK; i++)
        deltas[i] = least;
    buffer_zigzag(out, least);
    size_t widths = out->length;
    memset(buffer_extend(out, DELTA_MINIBLOCKS), 0, DELTA_MINIBLOCKS);
    for (int64_t *miniblock = deltas; miniblock < deltas + count; miniblock += DELTA_MINIBLOCK) {
        uint64_t bits = 0;
        for (int i = 0; i < DELTA_MINIBLOCK; i++)
            bits |= miniblock[i] -= least;
        out->bytes[widths++] = bit_width(bits);
        if (bits)
            pack_words(out, miniblock, DELTA_MINIBLOCK, bit_width(bits));
    }
}

void encode_deltas(Buffer *out, const int64_t *values, size_t count)
{
    buffer_varint(out, DELTA_BLOCK);
    buffer_varint(out, DELTA_MINIBLOCKS);
    buffer_varint(out, count);
    buffer_zigzag(out, values[0]);
    for (size_t i = 1; i < count; i += DELTA_BLOCK)
        encode_delta_block(out, values + i, MIN(count - i, DELTA_BLOCK));
}

/* Eight bytes can be read from any Text, however short. */
ALWAYS_INLINE size_t count_shared(const char *a, const char *b, size_t limit)
{
    size_t at = 0, last = limit > 8 ? limit - 8 : 0;
    for (;; at = MIN(at + 8, last)) {
        uint64_t difference = load_word(a + at) ^ load_word(b + at);
        if (difference)
            return MIN(at + __builtin_ctzll(difference) / 8, limit);
        if (at == last)
            return limit;
    }
}

size_t shared_prefix(const Text *a, const Text *b)
{
    return count_shared(text_data(a), text_data(b), MIN(a->length, b->length));
}

void suffixes_add(Suffixes *suffixes, const Text *texts, size_t count)
{
    if (!count)
        return;
    int64_t *shared_lengths = buffer_extend(&suffixes->shared_lengths, count * sizeof(int64_t));
    int64_t *lengths = buffer_extend(&suffixes->lengths, count * sizeof(int64_t));
    uint8_t *to = buffer_room(&suffixes->bytes, total_length(texts, count));
    const char *last = suffixes->last.length ? (char *)suffixes->last.bytes : text_data(texts);
    size_t last_length = suffixes->last.length;
    for (size_t i = 0; i < count; i++) {
        const char *data = text_data(&texts[i]);
        size_t length = texts[i].length;
        size_t shared = count_shared(last, data, MIN(length, last_length)), rest = length - shared;
        if (rest >= 8) {
            copy_long(to, data + shared, rest);
        } else {
            size_t from = length > 8 ? length - 8 : 0;
            store_word(to, load_word(data + from) >> ((shared - from) * 8 & 63));
        }
        to += rest;
        shared_lengths[i] = shared;
        lengths[i] = rest;
        last = data;
        last_length = length;
    }
    suffixes->bytes.length = to - suffixes->bytes.bytes;
    buffer_set(&suffixes->last, last, last_length);
}

void encode_suffixes(Buffer *out, Suffixes *suffixes)
{
    size_t count = suffixes->lengths.length / sizeof(int64_t);
    encode_deltas(out, ITEMS(int64_t, suffixes->shared_lengths), count);
    encode_deltas(out, ITEMS(int64_t, suffixes->lengths), count);
    buffer_append(out, suffixes->bytes.bytes, suffixes->bytes.length);
    suffixes->shared_lengths.length = suffixes->lengths.length = 0;
    suffixes->bytes.length = suffixes->last.length = 0;
}

void suffixes_free(Suffixes *suffixes)
{
    buffer_free(&suffixes->shared_lengths);
    buffer_free(&suffixes->lengths);
    buffer_free(&suffixes->bytes);
    buffer_free(&suffixes->last);
}

/* Compresses into the room at the end of `out`, and returns the size. */
static size_t compress(Buffer *out, const uint8_t *bytes, size_t size)
{
    size_t compressed = snappy_max_compressed_length(size);
    char *room = buffer_room(out, compressed);
    snappy_compress((const char *)bytes, size, room, &compressed);
    return compressed;
}

/* Snappy is slow to write and to read, so it must save much. A longer page gets a longer
 * trial, which also finds repeats that lie further apart. */
static bool shrinks(Buffer *out, const uint8_t *bytes, size_t size, int factor)
{
    size_t trial = CLAMP(size / 16, SNAPPY_TRIAL, 16 * SNAPPY_TRIAL);
    return size <= 2 * trial || compress(out, bytes + size / 2, trial) < trial / factor;
}

size_t encode_snappy(Buffer *out, const uint8_t *bytes, size_t size, int factor)
{
    if (shrinks(out, bytes, size, factor)) {
        size_t compressed = compress(out, bytes, size);
        out->length += compressed;
        return 0;
    }
    uint32_t length_less_one = size - 1;
    buffer_varint(out, size);
    buffer_byte(out, SNAPPY_LONG_LITERAL);
    buffer_append(out, &length_less_one, sizeof length_less_one);
    return size;
}
