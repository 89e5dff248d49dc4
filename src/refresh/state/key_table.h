/* refresh/state/key_table.h: the distinct keys among many rows. It grows until it is cleared. */
#pragma once
#include "bind/kernel.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct Key {
    uint64_t hash;
    uint32_t length;
    /* The caller's, and zero in a new key: */
    uint32_t number;
    int64_t pane;
    uint64_t *cell;
    char bytes[];
} Key;

typedef struct KeyTable {
    Arena *keys;
    uintptr_t *slots; /* the address of a key, plus some bits of its hash; or 0 */
    size_t mask, count, bytes;
} KeyTable;

static inline uint64_t key_hash(Bytes key)
{
    return XXH3_64bits(key.data, key.length);
}

static inline Bytes key_bytes(const Key *key)
{
    return (Bytes){ key->bytes, key->length };
}

KeyTable *key_table_new(Arena *arena);
void key_table_clear(KeyTable *table);
/* For key_table_find(), when it has come to an empty slot. */
Key *key_table_add(KeyTable *table, size_t slot, Bytes bytes, uint64_t hash);

enum { KEY_TAG_MASK = 15 }; /* the bits that alignment leaves free in an address */

static inline uintptr_t key_tag(uint64_t hash)
{
    return hash >> 40 & KEY_TAG_MASK;
}

/* From `slot` on, the first that is empty or may hold the key. It reads no key. */
static inline size_t key_table_probe(const KeyTable *table, size_t slot, uint64_t hash)
{
    slot &= table->mask;
    while ((table->slots[slot] & KEY_TAG_MASK) != key_tag(hash) && table->slots[slot])
        slot = (slot + 1) & table->mask;
    return slot;
}

static inline Key *key_table_at(const KeyTable *table, size_t slot)
{
    return (Key *)(table->slots[slot] & ~(uintptr_t)KEY_TAG_MASK);
}

static inline bool key_is(const Key *key, Bytes bytes)
{
    return key->length == bytes.length && memcmp(key->bytes, bytes.data, bytes.length) == 0;
}

/* The key, which is added if it is new. It stays where it is. */
static inline Key *key_table_find(KeyTable *table, Bytes bytes, uint64_t hash)
{
    for (size_t slot = hash;; slot++) {
        slot = key_table_probe(table, slot, hash);
        Key *key = key_table_at(table, slot);
        if (!key)
            return key_table_add(table, slot, bytes, hash);
        if (key_is(key, bytes))
            return key;
    }
}
