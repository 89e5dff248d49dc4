/* docs/storage.md gives the format. Files are never merged as such: the items that are still
 * current in small or mostly outdated ones go into the batch's own, and an empty one is dropped. */
#include "refresh/state/files.h"

#include "base/json.h"
#include "refresh/state/items.h"
#include "refresh/state/key_table.h"
#include "refresh/state/row_bytes.h"
#include "store/store.h"

enum {
    BLOCK_BYTES = 1 << 20,
    SMALL_BYTES = 1 << 20, /* a file with less is small; a batch merges little more than this */
    MOST_SMALL_FILES = 16,
    MOST_WASTE = 3,         /* times its current items that a file may take */
    LEAST_MOVED = 64 << 10, /* from wasteful files, in each batch */
};

static const char magic[] = "lochan state 1\n";

static Segment *segment_at(const StateStore *store, size_t position)
{
    return store->segments->pdata[position];
}

static const char *file_at(const json_object *files, size_t position)
{
    return json_object_get_string(json_object_array_get_idx(files, position)) ?: "";
}

static bool holds_just(const StateStore *store, const json_object *saved)
{
    const json_object *files = json_member(saved, "files");
    if (store->unsaved->items->len || store->segments->len != json_length(files) ||
        store->expired != json_integer(saved, "expired", INT64_MIN))
        return false;
    for (size_t i = 0; i < store->segments->len; i++)
        if (strcmp(segment_at(store, i)->name, file_at(files, i)) != 0)
            return false;
    return true;
}

/* `value` has no data if the item was removed. */
typedef void ItemVisit(void *data, Bytes key, int64_t time, Bytes value);

static bool read_block(Bytes block, ItemVisit *visit, void *data)
{
    for (const char *at = block.data, *end = at + block.length; at < end;) {
        Bytes key, value = { 0 };
        if (!(at = sized_read(at, end, &key)) || end - at <= (ptrdiff_t)sizeof(int64_t))
            return false;
        int64_t time = load_word(at);
        at += sizeof time;
        if (*at++ && !(at = sized_read(at, end, &value)))
            return false;
        visit(data, key, time, value);
    }
    return true;
}

/* The last block is empty, so that a file that was cut short shows. */
static bool read_blocks(const char *at, const char *end, ItemVisit *visit, void *data)
{
    Bytes block;
    do {
        if (!(at = sized_read(at, end, &block)) || end - at < (ptrdiff_t)sizeof(uint64_t) ||
            load_word(at) != key_hash(block) || !read_block(block, visit, data))
            return false;
        at += sizeof(uint64_t);
    } while (block.length);
    return at == end;
}

static bool read_file(const char *path, ItemVisit *visit, void *data, size_t *size, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *bytes = store_read(arena, path, size, err);
    if (!bytes && !error_is(err, "PATH_NOT_FOUND"))
        return false;
    return (bytes && g_str_has_prefix(bytes, magic) &&
            read_blocks(bytes + strlen(magic), bytes + *size, visit, data)) ||
           fail(err, "FLOW_STATE_DAMAGED", NOWHERE, "%s is %s", path,
                bytes ? "damaged" : "missing");
}

static void load_item(void *store, Bytes key, int64_t time, Bytes value)
{
    if (value.data)
        state_put(store, key, time, value);
    else
        state_remove(store, key, time);
}

static bool load_file(StateStore *store, const char *root, const char *name, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    size_t size;
    if (!read_file(store_join(arena, root, name), load_item, store, &size, err))
        return false;
    state_store_seal(store, name, size);
    return true;
}

bool state_files_load(Arena *arena, const char *root, const json_object *saved, int64_t room,
                      StateStore **kept, Error *err)
{
    StateStore *store = *kept = *kept ?: state_store_new(arena);
    store->room = room;
    if (holds_just(store, saved))
        return true;
    state_store_clear(store);
    state_expire(store, json_integer(saved, "expired", INT64_MIN));
    const json_object *files = json_member(saved, "files");
    for (size_t i = 0; i < json_length(files); i++)
        if (!load_file(store, root, file_at(files, i), err) || !state_check_room(store, err))
            return false;
    return true;
}

/* Until the unsaved items take `limit` bytes. */
static void unsave_items(StateStore *store, const Segment *segment, int64_t limit)
{
    while (segment->items->len && store->unsaved->live_bytes < limit)
        state_store_unsave(store, segment->items->pdata[segment->items->len - 1]);
}

static int compare_live_bytes(const void *one, const void *other)
{
    const Segment *a = one, *b = other;
    return (a->live_bytes > b->live_bytes) - (a->live_bytes < b->live_bytes);
}

/* Beyond the smallest few, a file is taken only if that doubles the size that its items stand in,
 * so that none is copied often. */
static void take_small_files(StateStore *store)
{
    g_autoptr(GPtrArray) small = g_ptr_array_new();
    for (size_t i = 0; i < store->segments->len; i++)
        if (segment_at(store, i)->items->len && segment_at(store, i)->live_bytes < SMALL_BYTES)
            g_ptr_array_add(small, segment_at(store, i));
    if (small->len < MOST_SMALL_FILES)
        return;
    g_ptr_array_sort_values(small, compare_live_bytes);
    int64_t taken = 0;
    for (size_t i = 0; i < small->len && taken < SMALL_BYTES; i++) {
        const Segment *segment = small->pdata[i];
        if (i >= MOST_SMALL_FILES / 4 && segment->live_bytes > taken)
            break;
        taken += segment->live_bytes;
        unsave_items(store, segment, INT64_MAX);
    }
}

/* A large file is emptied over many batches, each of which moves about as much as it changed. */
static void take_from_wasteful_files(StateStore *store)
{
    int64_t limit = 2 * store->unsaved->live_bytes + LEAST_MOVED;
    for (size_t i = 0; i < store->segments->len; i++) {
        const Segment *segment = segment_at(store, i);
        if (segment->live_bytes * MOST_WASTE < segment->size)
            unsave_items(store, segment, limit);
    }
}

/* `value` is NULL for an item that was removed. */
static void append_parts(Buffer *block, Bytes key, int64_t time, const Bytes *value)
{
    sized_write(block, key);
    store_word(buffer_extend(block, sizeof time), time);
    buffer_byte(block, value != NULL);
    if (value)
        sized_write(block, *value);
}

static void append_item(Buffer *block, const StateItem *item)
{
    append_parts(block, item->group->key, item->time,
                 item->removed ? NULL : &(Bytes){ item->value, item->length });
}

static void end_block(Buffer *out, Buffer *block)
{
    sized_write(out, buffer_bytes(block));
    store_word(buffer_extend(out, sizeof(uint64_t)), key_hash(buffer_bytes(block)));
    block->length = 0;
}

typedef struct Sifting {
    StateSieve *sieve;
    void *data;
    GString *value;
    Buffer *out, *block;
    bool *changed;
} Sifting;

static void sift_item(void *data, Bytes key, int64_t time, Bytes value)
{
    Sifting *sifting = data;
    GString *copy =
        g_string_append_len(g_string_truncate(sifting->value, 0), value.data, value.length);
    bool stays = sifting->sieve(sifting->data, key, value.data ? copy : NULL);
    Bytes left = { copy->str, copy->len };
    *sifting->changed |= !stays || (value.data && !bytes_equal(value, left));
    if (stays)
        append_parts(sifting->block, key, time, value.data ? &left : NULL);
    if (sifting->block->length >= BLOCK_BYTES)
        end_block(sifting->out, sifting->block);
}

bool state_file_sift(const char *path, StateSieve *sieve, void *data, bool saves, bool *changed,
                     Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Sifting sifting = { sieve,  data, arena_string(arena), buffer_new(arena), buffer_new(arena),
                        changed };
    buffer_append(sifting.out, magic, strlen(magic));
    *changed = false;
    if (!read_file(path, sift_item, &sifting, &(size_t){ 0 }, err))
        return false;
    if (sifting.block->length)
        end_block(sifting.out, sifting.block);
    end_block(sifting.out, sifting.block);
    return !saves || !*changed || store_replace(path, sifting.out->bytes, sifting.out->length, err);
}

static bool write_unsaved(StateStore *store, TableWrite *write, const char *flow, Error *err)
{
    const char *name;
    StoreWriter *file = side_create(write, flow, STATE_FILE_SUFFIX, &name, err);
    if (!file)
        return false;
    g_auto(Buffer) out = { 0 }, block = { 0 };
    buffer_append(&out, magic, strlen(magic));
    const GPtrArray *items = store->unsaved->items;
    int64_t size = 0;
    for (size_t i = 0; i < items->len; out.length = 0) {
        while (i < items->len && block.length < BLOCK_BYTES)
            append_item(&block, items->pdata[i++]);
        end_block(&out, &block);
        if (i == items->len)
            end_block(&out, &block);
        if (!store_write_at(file, size, out.bytes, out.length, err))
            return false;
        size += out.length;
    }
    if (!store_finish(file, err))
        return false;
    state_store_seal(store, name, size);
    return true;
}

bool state_files_save(Arena *arena, StateStore *store, TableWrite *write, const char *flow,
                      json_object *saved, Names *files, Error *err)
{
    if (store->unsaved->items->len) {
        take_from_wasteful_files(store);
        take_small_files(store);
        if (!write_unsaved(store, write, flow, err))
            return false;
    }
    Names names = { 0 };
    for (size_t i = 0; i < store->segments->len;)
        if (segment_at(store, i)->items->len)
            PUSH(arena, names, arena_strdup(arena, segment_at(store, i++)->name));
        else
            g_ptr_array_remove_index(store->segments, i);
    json_object_object_add(saved, "files", json_of_names(names));
    json_set_integer(saved, "expired", store->expired);
    json_set_integer(saved, "rows", store->heap->len - store->removed_count);
    json_set_integer(saved, "updated", store->put);
    json_set_integer(saved, "removed", store->dropped);
    store->put = store->dropped = 0;
    PUSH_ALL(arena, *files, names);
    return true;
}
