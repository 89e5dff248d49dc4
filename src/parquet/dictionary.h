/* parquet/dictionary.h: numbers the distinct values of a column chunk in order of appearance. */
#pragma once
#include "parquet/layout.h"

/* All zeros is empty. */
typedef struct Dictionary {
    Buffer values; /* in the leaf's form */
    uint32_t count;
    Buffer
        slots; /* uint32_t, open-addressed: code + 1 in `slot_bits`, under the rest of its hash */
    int slot_bits;
    Arena *heap; /* the bytes of long strings */
    size_t heap_size;
} Dictionary;

/* Sets each value's code, adding the values that are new. */
void dictionary_encode(Dictionary *dictionary, ValueForm form, const void *values, size_t count,
                       uint32_t *codes);
/* Keeps the memory and the size of the table, since the next chunk will be much like this one. */
void dictionary_clear(Dictionary *dictionary);
void dictionary_free(Dictionary *dictionary);

static inline size_t dictionary_size(const Dictionary *dictionary)
{
    return dictionary->values.length + dictionary->heap_size;
}
