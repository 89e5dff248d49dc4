/* Whole batches are copied, which is quicker than picking out the listed rows. */
#include "write/stash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { LIST_BYTES = 512 }; /* with what the caller keeps for a partition */

struct Stash {
    Arena *arena;
    Batch batch, view;
    GHashTable *by_key;
    GPtrArray *lists;
    int64_t listing_bytes; /* since the last batch */
};

static guint hash_key(const void *handle)
{
    const Buffer *key = handle;
    return XXH3_64bits(key->bytes, key->length);
}

static gboolean keys_equal(const void *left, const void *right)
{
    const Buffer *a = left, *b = right;
    return a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

Stash *stash_new(void)
{
    Arena *arena = arena_new();
    return NEW(arena, Stash, arena,
               .by_key = OWN(arena, g_hash_table_new(hash_key, keys_equal), g_hash_table_unref),
               .lists = OWN(arena, g_ptr_array_new(), g_ptr_array_unref));
}

void stash_free(Stash *stash)
{
    arena_free(stash->arena);
}

StashedRows *stash_find(const Stash *stash, const Buffer *key)
{
    return g_hash_table_lookup(stash->by_key, key);
}

StashedRows *stash_list(Stash *stash, const Buffer *key, uint32_t row)
{
    StashedRows *list = stash_find(stash, key);
    if (G_UNLIKELY(!list)) {
        list = NEW(stash->arena, StashedRows,
                   { arena_copy(stash->arena, key->bytes, key->length), key->length });
        OWN(stash->arena, &list->rows, buffer_free);
        g_hash_table_insert(stash->by_key, &list->key, list);
        g_ptr_array_add(stash->lists, list);
        stash->listing_bytes += LIST_BYTES + 2 * key->length;
    }
    row += stash->batch.rows;
    buffer_append(&list->rows, &row, sizeof row);
    stash->listing_bytes += sizeof row;
    return list;
}

/* Of a column that was built here, from that row on. */
static int64_t held_bytes(const Column *column, int64_t first)
{
    int64_t bytes = (column->rows - first) * type_width(column->type);
    if (type_is_text(column->type))
        for (const Text *text = VALUES(Text, column) + first;
             text < VALUES(Text, column) + column->rows; text++)
            bytes += text->length > TEXT_INLINE ? text->length : 0;
    if (column->type->element && first < column->rows)
        return bytes + held_bytes(column->children, VALUES(Slice, column)[first].offset);
    for (int i = 0; i < column->type->fields.len; i++)
        bytes += held_bytes(&column->children[i], first);
    return bytes;
}

int64_t stash_keep(Stash *stash, const Batch *batch)
{
    int64_t bytes = stash->listing_bytes, first = stash->batch.rows;
    if (!bytes)
        return 0;
    if (!first) {
        stash->batch = (Batch){ 0, batch->width, NEW_ARRAY(stash->arena, Column, batch->width) };
        for (int i = 0; i < batch->width; i++)
            column_init(stash->arena, &stash->batch.columns[i],
                        type_copy(stash->arena, batch->columns[i].type));
    }
    batch_append_all(&stash->batch, batch);
    for (int i = 0; i < batch->width; i++)
        bytes += held_bytes(&stash->batch.columns[i], first);
    stash->listing_bytes = 0;
    return bytes;
}

static bool has_nulls(const Column *column)
{
    for (int64_t word = 0; word * 64 < column->rows; word++)
        if (~column->validity[word])
            return true;
    return false;
}

/* Without a validity, an encoder need not look through it for each partition. */
const Batch *stash_batch(Stash *stash)
{
    Batch *view = &stash->view;
    *view = stash->batch;
    view->columns = arena_copy(stash->arena, view->columns, view->width * sizeof(Column));
    for (Column *column = view->columns; column < view->columns + view->width; column++)
        if (!has_nulls(column))
            column->validity = NULL;
    return view;
}

const GPtrArray *stash_lists(const Stash *stash)
{
    return stash->lists;
}
