#include "parquet/dictionary.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    FIRST_SLOT_BITS = 7,
    /* A table up to this size stays in cache. It is kept sparse, since a collision costs a
     * mispredicted branch; a larger one is kept fuller, and prefetched. */
    CACHED_SLOT_BITS = 14,
    PREFETCH_GROUP = 64,
};

ALWAYS_INLINE uint64_t mix(uint64_t a, uint64_t b)
{
    UInt128 product = (UInt128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xc2b2ae3d27d4eb4f);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

ALWAYS_INLINE uint64_t hash_long(const char *data, size_t length)
{
    if (length > 32)
        return XXH3_64bits(data, length);
    uint64_t ends = mix(load_word(data), load_word(data + length - 8));
    return length <= 16 ? ends : mix(ends ^ load_word(data + 8), load_word(data + length - 16));
}

ALWAYS_INLINE uint32_t hash_of(ValueForm form, const void *value)
{
    const Text *text = value;
    uint64_t hash = form == FORM_WORD ? mix(load_word(value), 0)
                    : form == FORM_TEXT && text->length > TEXT_INLINE
                        ? hash_long(text->pointer, text->length)
                        : mix(load_word(value), load_word((const char *)value + 8));
    return hash * 0xd6e8feb86659fd93 >> 32;
}

ALWAYS_INLINE bool long_equal(const char *a, const char *b, size_t length)
{
    if (length > 32)
        return memcmp(a, b, length) == 0;
    if (length > 16)
        return memcmp(a, b, 16) == 0 && memcmp(a + length - 16, b + length - 16, 16) == 0;
    return load_word(a) == load_word(b) && load_word(a + length - 8) == load_word(b + length - 8);
}

ALWAYS_INLINE bool value_equal(ValueForm form, const void *a, const void *b)
{
    if (load_word(a) != load_word(b))
        return false;
    if (form == FORM_WORD)
        return true;
    const Text *left = a, *right = b;
    if (form == FORM_TEXT && left->length > TEXT_INLINE)
        return long_equal(left->pointer, right->pointer, left->length);
    return load_word((const char *)a + 8) == load_word((const char *)b + 8);
}

static uint32_t capacity(int slot_bits)
{
    return slot_bits <= CACHED_SLOT_BITS ? 1U << slot_bits >> 3 : 3U << slot_bits >> 3;
}

static void resize(Dictionary *dictionary, ValueForm form, int slot_bits)
{
    size_t size = sizeof(uint32_t) << slot_bits;
    dictionary->slots.length = 0;
    dictionary->slot_bits = slot_bits;
    uint32_t *slots = memset(buffer_extend(&dictionary->slots, size), 0, size);
    uint32_t mask = (1U << slot_bits) - 1;
    for (uint32_t code = 0; code < dictionary->count; code++) {
        uint32_t hash = hash_of(form, dictionary->values.bytes + code * form_size(form));
        uint32_t slot = hash & mask;
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = (hash & ~mask) | (code + 1);
    }
}

ALWAYS_INLINE void add_value(Dictionary *dictionary, ValueForm form, const void *value)
{
    Text *added =
        memcpy(buffer_extend(&dictionary->values, form_size(form)), value, form_size(form));
    dictionary->count++;
    if (form != FORM_TEXT || added->length <= TEXT_INLINE)
        return;
    if (!dictionary->heap)
        dictionary->heap = arena_new();
    const Text *text = value;
    added->pointer =
        memcpy(arena_bytes(dictionary->heap, text->length), text->pointer, text->length);
    dictionary->heap_size += text->length;
}

/* Stops early when the table is full. Returns how many values it encoded. */
ALWAYS_INLINE size_t probe(Dictionary *dictionary, ValueForm form, const char *values, size_t count,
                           uint32_t *restrict codes, bool codes_hold_hashes)
{
    size_t size = form_size(form);
    int slot_bits = dictionary->slot_bits;
    uint32_t *slots = ITEMS(uint32_t, dictionary->slots), mask = (1U << slot_bits) - 1;
    const uint8_t *known = dictionary->values.bytes;
    for (size_t i = 0; i < count; i++) {
        const void *value = values + i * size;
        uint32_t hash = codes_hold_hashes ? codes[i] : hash_of(form, value), code;
        for (uint32_t slot = hash & mask;; slot = (slot + 1) & mask) {
            /* Where the hash's upper bits agree they cancel, which leaves the code. */
            code = (slots[slot] ^ (hash & ~mask)) - 1;
            if (G_LIKELY(code < mask && value_equal(form, value, known + code * size)))
                break;
            if (slots[slot])
                continue;
            if (dictionary->count >= capacity(slot_bits))
                return i;
            code = dictionary->count;
            slots[slot] = (hash & ~mask) | (code + 1);
            add_value(dictionary, form, value);
            known = dictionary->values.bytes;
            break;
        }
        codes[i] = code;
    }
    return count;
}

/* Sets the codes to the values' hashes, and fetches their slots, then the values that those name,
 * and then the bytes of long ones. */
ALWAYS_INLINE void prefetch(const Dictionary *dictionary, ValueForm form, const char *values,
                            size_t count, uint32_t *restrict codes)
{
    const uint32_t *slots = ITEMS(uint32_t, dictionary->slots),
                   mask = (1U << dictionary->slot_bits) - 1;
    for (size_t i = 0; i < count; i++) {
        codes[i] = hash_of(form, values + i * form_size(form));
        __builtin_prefetch(&slots[codes[i] & mask]);
    }
    uintptr_t before_first = (uintptr_t)dictionary->values.bytes - form_size(form);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(
            (void *)(before_first + (slots[codes[i] & mask] & mask) * form_size(form)));
    for (size_t i = 0; form == FORM_TEXT && dictionary->heap_size && i < count; i++) {
        uint32_t after = slots[codes[i] & mask] & mask;
        __builtin_prefetch(ITEMS(Text, dictionary->values)[after - (after > 0)].pointer);
    }
}

ALWAYS_INLINE void encode(Dictionary *dictionary, ValueForm form, const char *values, size_t count,
                          uint32_t *codes)
{
    while (count) {
        bool cached = dictionary->slot_bits <= CACHED_SLOT_BITS;
        size_t wanted = cached ? count : MIN(count, PREFETCH_GROUP);
        if (!cached)
            prefetch(dictionary, form, values, wanted, codes);
        size_t done = cached ? probe(dictionary, form, values, wanted, codes, false)
                             : probe(dictionary, form, values, wanted, codes, true);
        if (done < wanted)
            resize(dictionary, form, dictionary->slot_bits + 1);
        values += done * form_size(form);
        codes += done;
        count -= done;
    }
}

void dictionary_encode(Dictionary *dictionary, ValueForm form, const void *values, size_t count,
                       uint32_t *codes)
{
    if (!dictionary->slots.length)
        resize(dictionary, form, MAX(dictionary->slot_bits, FIRST_SLOT_BITS));
    if (form == FORM_WORD)
        encode(dictionary, FORM_WORD, values, count, codes);
    else if (form == FORM_WIDE)
        encode(dictionary, FORM_WIDE, values, count, codes);
    else
        encode(dictionary, FORM_TEXT, values, count, codes);
}

void dictionary_clear(Dictionary *dictionary)
{
    dictionary->values.length = dictionary->slots.length = 0;
    dictionary->count = dictionary->heap_size = 0;
    if (dictionary->heap)
        arena_reset(dictionary->heap);
}

void dictionary_free(Dictionary *dictionary)
{
    buffer_free(&dictionary->values);
    buffer_free(&dictionary->slots);
    arena_free(dictionary->heap);
    *dictionary = (Dictionary){ 0 };
}
