/* A hash table of keys, each with its items in an array, and a heap that finds items by time. */
#include "refresh/state/items.h"
#include "refresh/state/key_table.h"

enum { RECORD_OVERHEAD = 11, MEMORY_OVERHEAD = 150 };

static guint hash_group(const void *group)
{
    return ((const StateGroup *)group)->hash;
}

static gboolean groups_equal(const void *one, const void *other)
{
    const StateGroup *a = one, *b = other;
    return a->key.length == b->key.length && memcmp(a->key.data, b->key.data, a->key.length) == 0;
}

static void free_item(StateItem *item)
{
    if (item->value != item->first_value)
        g_free(item->value);
    g_free(item);
}

static void free_group(void *data)
{
    StateGroup *group = data;
    for (uint32_t i = group->first; i < group->end; i++)
        free_item(group->items[i]);
    g_free((void *)group->items);
    g_free(group);
}

static Segment *new_segment(void)
{
    return g_memdup2(&(Segment){ .items = g_ptr_array_new() }, sizeof(Segment));
}

static void free_segment(void *data)
{
    Segment *segment = data;
    g_ptr_array_unref(segment->items);
    g_free(segment->name);
    g_free(segment);
}

static void open_store(StateStore *store)
{
    *store = (StateStore){ g_hash_table_new_full(hash_group, groups_equal, free_group, NULL),
                           g_ptr_array_new(), g_ptr_array_new_with_free_func(free_segment),
                           new_segment(), INT64_MIN };
}

static void close_store(StateStore *store)
{
    g_hash_table_unref(store->groups);
    g_ptr_array_unref(store->heap);
    g_ptr_array_unref(store->segments);
    free_segment(store->unsaved);
}

StateStore *state_store_new(Arena *arena)
{
    StateStore *store = NEW_ARRAY(arena, StateStore, 1);
    open_store(store);
    return OWN(arena, store, close_store);
}

void state_store_clear(StateStore *store)
{
    int64_t room = store->room;
    close_store(store);
    open_store(store);
    store->room = room;
}

static StateGroup *find_group(const StateStore *store, Bytes key)
{
    return g_hash_table_lookup(store->groups, &(StateGroup){ key, key_hash(key) });
}

bool state_is_empty(const StateStore *store)
{
    return !store->heap->len;
}

bool state_has_key(const StateStore *store, Bytes key)
{
    return find_group(store, key);
}

/* The position of the first item at or after the time. */
static uint32_t seek(const StateGroup *group, int64_t time)
{
    uint32_t low = group->first, high = group->end;
    if (low < high && group->items[high - 1]->time < time)
        return high;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (group->items[middle]->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static StateItem *item_at(const StateGroup *group, uint32_t position, int64_t time)
{
    return position < group->end && group->items[position]->time == time ? group->items[position]
                                                                         : NULL;
}

Bytes state_get(const StateStore *store, Bytes key, int64_t time)
{
    const StateGroup *group = find_group(store, key);
    const StateItem *item = group ? item_at(group, seek(group, time), time) : NULL;
    return item && !item->removed ? (Bytes){ item->value, item->length } : (Bytes){ 0 };
}

static bool visit_item(const StateItem *item, StateVisit *visit, void *data)
{
    return item->removed ||
           visit(data, item->group->key, item->time, (Bytes){ item->value, item->length });
}

void state_visit_key(const StateStore *store, Bytes key, int64_t first, int64_t last,
                     StateVisit *visit, void *data)
{
    const StateGroup *group = find_group(store, key);
    if (!group)
        return;
    for (uint32_t i = seek(group, first); i < group->end && group->items[i]->time <= last; i++)
        if (!visit_item(group->items[i], visit, data))
            return;
}

static bool visit_heap(const GPtrArray *heap, size_t at, int64_t last, StateVisit *visit,
                       void *data)
{
    const StateItem *item = at < heap->len ? heap->pdata[at] : NULL;
    return !item || item->time > last ||
           (visit_item(item, visit, data) && visit_heap(heap, 2 * at + 1, last, visit, data) &&
            visit_heap(heap, 2 * at + 2, last, visit, data));
}

void state_visit_until(const StateStore *store, int64_t last, StateVisit *visit, void *data)
{
    visit_heap(store->heap, 0, last, visit, data);
}

static void heap_push(GPtrArray *heap, StateItem *item)
{
    size_t at = heap->len;
    g_ptr_array_add(heap, item);
    StateItem **items = (StateItem **)heap->pdata;
    for (; at && items[(at - 1) / 2]->time > item->time; at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = item;
}

static StateItem *heap_pop(GPtrArray *heap)
{
    StateItem *top = g_ptr_array_steal_index_fast(heap, 0), **items = (StateItem **)heap->pdata;
    if (!heap->len)
        return top;
    StateItem *sinking = items[0];
    size_t at = 0;
    for (size_t child = 1; child < heap->len; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->len && items[child + 1]->time < items[child]->time;
        if (items[child]->time >= sinking->time)
            break;
        items[at] = items[child];
    }
    items[at] = sinking;
    return top;
}

static int64_t record_size(const StateItem *item)
{
    return item->group->key.length + item->length + RECORD_OVERHEAD;
}

static void leave_segment(StateStore *store, const StateItem *item)
{
    GPtrArray *items = item->segment->items;
    ((StateItem *)items->pdata[items->len - 1])->position = item->position;
    g_ptr_array_steal_index_fast(items, item->position);
    item->segment->live_bytes -= record_size(item);
    store->memory -= record_size(item) + MEMORY_OVERHEAD;
}

static void join_unsaved(StateStore *store, StateItem *item)
{
    item->segment = store->unsaved;
    item->position = store->unsaved->items->len;
    g_ptr_array_add(store->unsaved->items, item);
    store->unsaved->live_bytes += record_size(item);
    store->memory += record_size(item) + MEMORY_OVERHEAD;
}

void state_store_unsave(StateStore *store, StateItem *item)
{
    leave_segment(store, item);
    join_unsaved(store, item);
}

void state_store_seal(StateStore *store, const char *name, int64_t size)
{
    store->unsaved->name = g_strdup(name);
    store->unsaved->size = size;
    g_ptr_array_add(store->segments, store->unsaved);
    store->unsaved = new_segment();
}

static StateGroup *add_group(StateStore *store, Bytes key)
{
    StateGroup *group = g_malloc(sizeof *group + key.length);
    *group = (StateGroup){ { memcpy(group + 1, key.data, key.length), key.length }, key_hash(key) };
    g_hash_table_add(store->groups, group);
    return group;
}

static void insert_item(StateGroup *group, uint32_t position, StateItem *item)
{
    if (group->end == group->capacity && group->first > group->end / 2) {
        group->end -= group->first;
        position -= group->first;
        memmove((void *)group->items, (void *)(group->items + group->first),
                group->end * sizeof(StateItem *));
        group->first = 0;
    } else if (group->end == group->capacity) {
        group->capacity = group->capacity * 2 + 1;
        group->items = g_renew(StateItem *, (void *)group->items, group->capacity);
    }
    memmove((void *)(group->items + position + 1), (void *)(group->items + position),
            (group->end++ - position) * sizeof(StateItem *));
    group->items[position] = item;
}

static void set_item(StateStore *store, Bytes key, int64_t time, Bytes value, bool removed)
{
    if ((store->is_full |= store->memory > store->room))
        return;
    StateGroup *group = find_group(store, key) ?: add_group(store, key);
    uint32_t position = seek(group, time);
    StateItem *item = item_at(group, position, time);
    if (item) {
        leave_segment(store, item);
    } else {
        item = g_malloc(sizeof *item + value.length);
        *item = (StateItem){ group, time, .capacity = value.length, .value = item->first_value };
        insert_item(group, position, item);
        heap_push(store->heap, item);
    }
    char *outgrown = NULL; /* the new value may be a part of the old */
    if (value.length > item->capacity) {
        outgrown = item->value == item->first_value ? NULL : item->value;
        item->value = g_malloc(item->capacity = value.length + value.length / 4);
    }
    if (value.length)
        memmove(item->value, value.data, value.length);
    g_free(outgrown);
    item->length = value.length;
    store->removed_count += removed - item->removed;
    item->removed = removed;
    join_unsaved(store, item);
}

void state_put(StateStore *store, Bytes key, int64_t time, Bytes value)
{
    store->put += time > store->expired;
    if (time > store->expired)
        set_item(store, key, time, value, false);
}

void state_remove(StateStore *store, Bytes key, int64_t time)
{
    store->dropped += time > store->expired;
    if (time > store->expired)
        set_item(store, key, time, (Bytes){ 0 }, true);
}

void state_expire(StateStore *store, int64_t last)
{
    store->expired = MAX(store->expired, last);
    while (store->heap->len && ((StateItem *)store->heap->pdata[0])->time <= last) {
        StateItem *item = heap_pop(store->heap);
        StateGroup *group = item->group;
        store->removed_count -= item->removed;
        store->dropped += !item->removed;
        leave_segment(store, item);
        free_item(item);
        if (++group->first == group->end)
            g_hash_table_remove(store->groups, group);
    }
}

bool state_check_room(const StateStore *store, Error *err)
{
    if (!store->is_full)
        return true;
    fail(err, "OUT_OF_MEMORY", NOWHERE,
         "the state of a stream needs more than %" G_GINT64_FORMAT " MiB of memory",
         store->room >> 20);
    return error_hint(err,
                      "Raise the setting lochan.memory_limit, or shorten the watermark's delay.");
}
