#include "parquet/decoding.h"

ALWAYS_INLINE uint64_t bits_at(const uint8_t *bytes, size_t index, int width)
{
    return load_word(bytes + index * width / 8) >> index * width % 8 & ((UINT64_C(1) << width) - 1);
}

/* With a constant width, every shift is a constant. */
ALWAYS_INLINE void unpack_groups(const uint8_t *bytes, int width, uint32_t *out, size_t groups)
{
    for (; groups; groups--, bytes += width, out += 8)
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++)
            out[i] = bits_at(bytes, i, width);
}

#define WIDTH(n)                                                                                   \
    case n:                                                                                        \
        return unpack_groups(bytes, n, out, groups)
#define FOUR_WIDTHS(n)                                                                             \
    WIDTH(n);                                                                                      \
    WIDTH((n) + 1);                                                                                \
    WIDTH((n) + 2);                                                                                \
    WIDTH((n) + 3)

static void unpack(const uint8_t *bytes, int width, uint32_t *out, size_t groups)
{
    switch (width) {
        FOUR_WIDTHS(1);
        FOUR_WIDTHS(5);
        FOUR_WIDTHS(9);
        FOUR_WIDTHS(13);
    default:
        return unpack_groups(bytes, width, out, groups);
    }
}

static bool next_run(HybridCursor *cursor)
{
    uint32_t header = input_varint(&cursor->in);
    size_t length = header >> 1, width = cursor->width;
    cursor->in.damaged |= width > 32;
    cursor->is_packed = header & 1;
    cursor->bytes = input_take(&cursor->in, cursor->is_packed ? length * width : (width + 7) / 8);
    cursor->first = cursor->end;
    cursor->end += !cursor->bytes ? 0 : cursor->is_packed ? length * 8 : length;
    return cursor->bytes;
}

uint32_t hybrid_seek(HybridCursor *cursor, size_t index)
{
    while (index >= cursor->end)
        if (!next_run(cursor))
            return UINT32_MAX;
    return bits_at(cursor->bytes, cursor->is_packed ? index - cursor->first : 0, cursor->width);
}

void decode_hybrid(Input *in, int width, uint32_t *out, size_t count)
{
    HybridCursor run = { *in, width };
    while (run.end < count && next_run(&run)) {
        size_t length = MIN(run.end, count) - run.first;
        if (run.is_packed) {
            unpack(run.bytes, width, out + run.first, (length + 7) / 8);
            continue;
        }
        uint32_t value = bits_at(run.bytes, 0, width);
        for (size_t i = 0; i < length; i++)
            out[run.first + i] = value;
    }
    *in = run.in;
}

static void plain_texts(Input *in, Text *out, size_t count)
{
    const uint8_t *at = in->at;
    for (size_t i = 0; i < count; i++) {
        int64_t length = (uint32_t)load_word(at);
        at += sizeof(uint32_t);
        if (G_UNLIKELY(length > in->end - at)) {
            in->damaged = true;
            return;
        }
        out[i] = text_view_padded(at, length);
        at += length;
    }
}

static void plain_decimals(const uint8_t *bytes, int size, Int128 *out, size_t count)
{
    for (size_t i = 0; i < count; i++, bytes += size) {
        UInt128 aligned_left = (UInt128)__builtin_bswap64(load_word(bytes)) << 64 |
                               __builtin_bswap64(load_word(bytes + 8));
        out[i] = (Int128)aligned_left >> (16 - size) * 8;
    }
}

ALWAYS_INLINE void narrow_to(void *out, int width, const uint8_t *values, int size, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t value;
        memcpy(&value, values + i * size, sizeof value);
        memcpy((uint8_t *)out + i * width, &value, width);
    }
}

/* Keeps the low `width` bytes of each value. It may work in place. */
static void narrow(void *out, int width, const uint8_t *values, int size, size_t count)
{
    if (width == size)
        memmove(out, values, count * size);
    else if (width == 4)
        narrow_to(out, 4, values, size, count);
    else if (width == 2)
        narrow_to(out, 2, values, size, count);
    else
        narrow_to(out, 1, values, size, count);
}

void decode_plain(Input *in, const StoredColumn *column, int width, void *out, size_t count)
{
    PhysicalType physical = column->physical;
    if (physical == PHYSICAL_BYTE_ARRAY)
        return plain_texts(in, out, count);
    int size = physical == PHYSICAL_FIXED ? column->length : MAX(width, 4);
    const uint8_t *bytes =
        input_take(in, physical == PHYSICAL_BOOLEAN ? (count + 7) / 8 : count * size);
    if (!bytes)
        return;
    if (physical == PHYSICAL_FIXED)
        plain_decimals(bytes, size, out, count);
    else if (physical != PHYSICAL_BOOLEAN)
        narrow(out, width, bytes, size, count);
    else
        for (size_t i = 0; i < count; i++)
            ((uint8_t *)out)[i] = bytes[i / 8] >> i % 8 & 1;
}

/* One miniblock, whose length is a multiple of 8. Returns its last value. */
static uint64_t add_up(const uint8_t *bytes, int bits, uint64_t least, uint64_t value,
                       uint64_t *restrict out, size_t length)
{
    for (size_t k = 0; bits > 8 && k < length; k++)
        out[k] = value += least + bits_at(bytes, k, bits);
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    for (size_t k = 0; bits <= 8 && k < length; k += 8, bytes += bits) {
        uint64_t eight = load_word(bytes);
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, eight >>= bits)
            out[k + i] = value += least + (eight & mask);
    }
    return value;
}

void decode_deltas(Input *in, int width, void *out, size_t count)
{
    uint64_t block = input_varint(in), miniblocks = input_varint(in), *values = out;
    in->damaged |= input_varint(in) != count || !miniblocks || block > DECODE_SLACK ||
                   block / miniblocks < 8 || block / miniblocks % 8;
    uint64_t value = values[0] = input_zigzag(in);
    for (size_t done = 1; done < count && !in->damaged;) {
        uint64_t least = input_zigzag(in), length = block / miniblocks;
        const uint8_t *widths = input_take(in, miniblocks);
        for (uint64_t i = 0; widths && i < miniblocks && done < count; i++, done += length) {
            int bits = widths[i];
            in->damaged |= bits > DELTA_MAX_BITS;
            const uint8_t *bytes = input_take(in, length * bits / 8);
            if (!bytes)
                return;
            value = add_up(bytes, bits, least, value, values + done, length);
        }
    }
    if (width != sizeof *values)
        narrow(out, width, out, sizeof *values, count);
}

/* Copies 16 bytes at a time, so up to 15 more than `length`; with little to copy that is much
 * quicker than memcpy. A later piece may read what an earlier one wrote beyond the end. */
ALWAYS_INLINE void copy_roughly(uint8_t *to, const uint8_t *from, size_t length)
{
    for (size_t i = 0; i < length; i += 16)
        memmove(to + i, from + i, 16);
}

typedef uint64_t Lanes __attribute__((vector_size(16)));
typedef Lanes ShortText[2];

/* Keeps the last string in registers; loading it back right after storing it would stall. */
static void join_short(uint8_t *to, const uint8_t *suffix, const uint64_t *shared,
                       const uint64_t *lengths, Text *restrict out, size_t count)
{
    static const int8_t window[2 * sizeof(ShortText)] = { [0 ... sizeof(ShortText) - 1] = -1 };
    Lanes last[2] = { 0 };
    for (size_t i = 0; i < count; i++) {
        uint64_t kept = shared[i], added = lengths[i];
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            Lanes next, keeps;
            /* What is shared came from earlier suffixes, so this stays inside the page. */
            memcpy(&next, suffix - kept + half * sizeof next, sizeof next);
            memcpy(&keeps, window + sizeof last - kept + half * sizeof keeps, sizeof keeps);
            Lanes joined = last[half] = (last[half] & keeps) | (next & ~keeps);
            memcpy(to + half * sizeof joined, &joined, sizeof joined);
        }
        out[i] =
            text_view_loaded(to, kept + added, last[0][0], last[0][0] >> 32 | last[0][1] << 32);
        suffix += added;
        to += kept + added;
    }
}

static void join_long(uint8_t *to, const uint8_t *suffix, const uint64_t *shared,
                      const uint64_t *lengths, Text *out, size_t count)
{
    const uint8_t *first = to, *last = to;
    for (size_t i = 0; i < count; i++) {
        copy_roughly(to, last, shared[i]);
        copy_roughly(to + shared[i], suffix, lengths[i]);
        suffix += lengths[i];
        last = to;
        to += shared[i] + lengths[i];
    }
    /* In a loop of its own, since loading bytes that were only just stored in pieces stalls. */
    for (size_t i = 0; i < count; first += shared[i] + lengths[i], i++)
        out[i] = text_view_padded(first, shared[i] + lengths[i]);
}

void decode_suffixes(Arena *arena, Input *in, Buffer *scratch, Text *out, size_t count)
{
    uint64_t *shared = buffer_scratch(scratch, 2 * (count + DECODE_SLACK) * sizeof *shared);
    uint64_t *lengths = shared + count + DECODE_SLACK, total = 0, suffix_bytes = 0, last_length = 0;
    uint64_t longest = 0, faults = 0;
    decode_deltas(in, sizeof *shared, shared, count);
    decode_deltas(in, sizeof *lengths, lengths, count);
    if (in->damaged)
        return;
    for (size_t i = 0; i < count; i++) {
        faults |= (shared[i] > last_length) | lengths[i] >> 31;
        total += last_length = shared[i] + lengths[i];
        suffix_bytes += lengths[i];
        longest = MAX(longest, last_length);
    }
    in->damaged = faults;
    const uint8_t *suffix = input_take(in, suffix_bytes);
    if (suffix)
        (longest <= sizeof(ShortText) ? join_short : join_long)(
            (uint8_t *)arena_bytes(arena, total + BUFFER_SLACK), suffix, shared, lengths, out,
            count);
}
