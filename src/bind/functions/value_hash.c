#include "bind/functions/value_hash.h"

#include "bind/functions/collection.h"

#include <math.h>
#include <xxhash.h>

static uint32_t rotate(uint32_t bits, int by)
{
    return bits << by | bits >> (32 - by);
}

static uint32_t murmur_mix(uint32_t hash, uint32_t word)
{
    return rotate(hash ^ rotate(word * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
}

/* Unlike the standard Murmur3, Spark's mixes each of the last bytes as a signed word. */
static uint32_t murmur(const void *data, size_t length, uint32_t hash)
{
    const int8_t *bytes = data;
    size_t i = 0;
    for (uint32_t word; i + sizeof word <= length; i += sizeof word) {
        memcpy(&word, bytes + i, sizeof word);
        hash = murmur_mix(hash, word);
    }
    for (; i < length; i++)
        hash = murmur_mix(hash, bytes[i]);
    hash ^= length;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return hash ^ hash >> 16;
}

static uint64_t hash_bytes(HashKind kind, const void *data, size_t length, uint64_t seed)
{
    return kind == HASH_XX64 ? XXH64(data, length, seed) : murmur(data, length, seed);
}

/* As BigInteger.toByteArray: the fewest bytes that keep the sign, the highest first. */
static uint64_t hash_big_integer(HashKind kind, Int128 value, uint64_t seed)
{
    int8_t bytes[sizeof value];
    size_t first = sizeof bytes;
    do {
        bytes[--first] = value;
        value >>= 8;
    } while (value != bytes[first] >> 7);
    return hash_bytes(kind, bytes + first, sizeof bytes - first, seed);
}

static uint64_t hash_real(HashKind kind, double value, bool single, uint64_t seed)
{
    value = isnan(value) ? NAN : value + 0.0;
    float narrow = value;
    return single ? hash_bytes(kind, &narrow, sizeof narrow, seed)
                  : hash_bytes(kind, &value, sizeof value, seed);
}

uint64_t value_hash(HashKind kind, const Column *column, int64_t row, uint64_t seed)
{
    const Type *type = column->type;
    if (column_is_null(column, row))
        return seed;
    if (type_is_text(type)) {
        Bytes bytes = column_bytes(column, row);
        return hash_bytes(kind, bytes.data, bytes.length, seed);
    }
    if (type->element)
        EACH_ITEM (item, column_slice(column, row))
            seed = value_hash(kind, column->children, item, seed);
    for (int i = 0; i < type->fields.len; i++)
        seed = value_hash(kind, &column->children[i], row, seed);
    if (type_is_nested(type))
        return seed;
    if (type_is_real(type))
        return hash_real(kind, column_real(column, row), type->kind == T_FLOAT, seed);
    if (type->kind == T_DECIMAL && type->precision > 18)
        return hash_big_integer(kind, column_integer(column, row), seed);
    int64_t value = column_integer(column, row);
    return hash_bytes(kind, &value, type->kind == T_DECIMAL || type_width(type) == 8 ? 8 : 4, seed);
}
