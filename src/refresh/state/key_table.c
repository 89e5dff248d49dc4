/* Open addressing, at most two fifths full. */
#include "refresh/state/key_table.h"

enum { FIRST_SLOTS = 1024 };

static void release_slots(KeyTable *table)
{
    g_free(table->slots);
}

KeyTable *key_table_new(Arena *arena)
{
    KeyTable *table =
        NEW(arena, KeyTable, arena_child(arena), g_new0(uintptr_t, FIRST_SLOTS), FIRST_SLOTS - 1);
    return OWN(arena, table, release_slots);
}

void key_table_clear(KeyTable *table)
{
    memset(table->slots, 0, (table->mask + 1) * sizeof *table->slots);
    arena_reset(table->keys);
    table->count = table->bytes = 0;
}

static void grow(KeyTable *table)
{
    size_t mask = table->mask * 2 + 1;
    uintptr_t *slots = g_new0(uintptr_t, mask + 1);
    for (size_t i = 0; i <= table->mask; i++) {
        const Key *key = key_table_at(table, i);
        if (!key)
            continue;
        size_t slot = key->hash & mask;
        while (slots[slot])
            slot = (slot + 1) & mask;
        slots[slot] = table->slots[i];
    }
    release_slots(table);
    table->slots = slots;
    table->mask = mask;
}

Key *key_table_add(KeyTable *table, size_t slot, Bytes bytes, uint64_t hash)
{
    Key *key = arena_alloc(table->keys, sizeof(Key) + bytes.length);
    table->slots[slot] = (uintptr_t)key | key_tag(hash);
    key->hash = hash;
    key->length = bytes.length;
    memcpy(key->bytes, bytes.data, bytes.length);
    table->bytes += sizeof(Key) + bytes.length + 5 * sizeof *table->slots;
    if (++table->count * 5 > table->mask * 2)
        grow(table);
    return key;
}
