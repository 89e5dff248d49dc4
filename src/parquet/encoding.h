/* parquet/encoding.h: Parquet's encodings and compression. Each appends to `out`. */
#pragma once
#include "parquet/layout.h"

typedef enum Encoding {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
} Encoding;

/* The widest difference that encode_deltas packs. */
enum { DELTA_MAX_BITS = 56 };

static inline int bit_width(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* The hybrid of runs and bit-packing, for values of `width` bits. */
void encode_levels(Buffer *out, const uint8_t *levels, size_t count, int width);
void encode_codes(Buffer *out, const uint32_t *codes, size_t count, int width);
void encode_run(Buffer *out, uint32_t value, size_t count, int width);

/* PLAIN, of values in the leaf's form. Booleans must come all at once. */
void encode_plain(Buffer *out, const Leaf *leaf, const void *values, size_t count);

/* DELTA_BINARY_PACKED, of at least one value. Any two differ by less than 2^(DELTA_MAX_BITS-1). */
void encode_deltas(Buffer *out, const int64_t *values, size_t count);

/* The parts of a DELTA_BYTE_ARRAY page: of each string, the bytes that it does not share with the
 * one before. */
typedef struct Suffixes {
    Buffer shared_lengths, lengths; /* int64_t */
    Buffer bytes;
    Buffer last; /* the last string added, whole */
} Suffixes;

void suffixes_add(Suffixes *suffixes, const Text *texts, size_t count);
/* Also empties `suffixes`. */
void encode_suffixes(Buffer *out, Suffixes *suffixes);
void suffixes_free(Suffixes *suffixes);

/* How many bytes two strings share at their start. */
size_t shared_prefix(const Text *a, const Text *b);
size_t total_length(const Text *texts, size_t count);

/* The tag of a literal whose length takes four bytes. */
enum { SNAPPY_LONG_LITERAL = 63 << 2 };

/* A snappy block; one that just holds the bytes, unless a trial shrinks them by that factor.
 * To spare a copy, the caller appends those itself: the result is their number, or 0. */
size_t encode_snappy(Buffer *out, const uint8_t *bytes, size_t size, int factor);
