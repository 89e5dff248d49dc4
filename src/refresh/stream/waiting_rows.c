/* Rows of one key and expiry share an item, or a run of numbered ones once that is full, so that
 * adding a row rewrites little. docs/storage.md gives the bytes. */
#include "refresh/stream/waiting_rows.h"

#include "refresh/state/key_table.h"
#include "refresh/state/row_bytes.h"

enum { FULL_BYTES = 1024, HEAD_BYTES = 1 + sizeof(uint32_t) };

/* Where a recalled row stands in the state. */
typedef struct Origin {
    Bytes key;
    int64_t time;
    uint32_t offset;
    bool matched;
} Origin;

struct WaitingRows {
    Observer observer;
    StateStore *state;
    char side;
    bool skips_matched;
    Attributes columns;
    Buffer *key, *value, *row;
    GMutex lock; /* over the rest */
    Arena *arena;
    KeyTable *recalled_keys;
    Batch *recalled;
    VEC(Origin) origins;
};

static void write_key(const WaitingRows *waiting, Buffer *key, const Column *columns, int count,
                      int64_t row)
{
    key->length = 0;
    *(char *)memset(buffer_extend(key, HEAD_BYTES), 0, HEAD_BYTES) = waiting->side;
    row_bytes_write_keys(key, columns, count, row);
}

static Bytes numbered(Buffer *key, uint32_t number)
{
    memcpy(key->bytes + 1, &number, sizeof number);
    return buffer_bytes(key);
}

static Key *recalled_key(WaitingRows *waiting, Bytes key)
{
    Bytes values = { key.data + HEAD_BYTES, key.length - HEAD_BYTES };
    return key_table_find(waiting->recalled_keys, values, key_hash(values));
}

static bool recall_item(void *data, Bytes key, int64_t time, Bytes value)
{
    WaitingRows *waiting = data;
    Batch *recalled = waiting->recalled;
    for (const char *at = value.data, *end = at + value.length; at < end;) {
        Origin origin = { key, time, at - value.data, *at };
        Bytes row;
        at = sized_read(at + 1, end, &row);
        if (origin.matched && waiting->skips_matched)
            continue;
        for (int i = 0; i < recalled->width; i++)
            row.data = row_bytes_read(row.data, &recalled->columns[i]);
        recalled->rows++;
        PUSH(waiting->arena, waiting->origins, origin);
    }
    return true;
}

static bool recall_keys(void *data, [[maybe_unused]] void **local, const Batch *batch,
                        [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    WaitingRows *waiting = data;
    g_auto(Buffer) key = { 0 };
    for (int64_t row = 0; row < batch->rows; row++) {
        write_key(waiting, &key, batch->columns, batch->width, row);
        if (!state_has_key(waiting->state, buffer_bytes(&key)))
            continue;
        G_MUTEX_AUTO_LOCK(&waiting->lock, locked);
        Key *known = recalled_key(waiting, buffer_bytes(&key));
        if (known->number)
            continue;
        while (state_has_key(waiting->state, numbered(&key, known->number++)))
            state_visit_key(waiting->state, buffer_bytes(&key), INT64_MIN, INT64_MAX, recall_item,
                            waiting);
    }
    return true;
}

WaitingRows *waiting_new(Arena *arena, StateStore *state, int side, Attributes columns,
                         bool skips_matched)
{
    Arena *own = arena_child(arena);
    WaitingRows *waiting =
        NEW(arena, WaitingRows, .state = state, side, skips_matched, columns, buffer_new(arena),
            buffer_new(arena), buffer_new(arena), .arena = own, key_table_new(own),
            batch_new(own, plan_schema(arena, &(Plan){ .outputs = columns })));
    waiting->observer = (Observer){ recall_keys, waiting };
    g_mutex_init(&waiting->lock);
    OWN(arena, &waiting->lock, g_mutex_clear);
    return waiting;
}

const Observer *waiting_observer(WaitingRows *waiting)
{
    return &waiting->observer;
}

static bool recall_if_new(void *data, Bytes key, int64_t time, Bytes value)
{
    WaitingRows *waiting = data;
    return *key.data != waiting->side || recalled_key(waiting, key)->number ||
           recall_item(waiting, key, time, value);
}

void waiting_recall_unmatched(WaitingRows *waiting, int64_t until)
{
    waiting->skips_matched = true;
    state_visit_until(waiting->state, until, recall_if_new, waiting);
}

HeldRows waiting_recalled(WaitingRows *waiting)
{
    HeldRows held = held_rows_of(waiting->arena, waiting->recalled, waiting->columns);
    for (int i = 0; i < waiting->origins.len; i++)
        held.marks[i] = waiting->origins.items[i].matched;
    return held;
}

/* Starts the next value of an item from its present one, if there is any. */
static void copy_value(WaitingRows *waiting, Bytes key, int64_t time)
{
    Bytes value = state_get(waiting->state, key, time);
    waiting->value->length = 0;
    if (value.length)
        buffer_append(waiting->value, value.data, value.length);
}

void waiting_save_marks(WaitingRows *waiting, const HeldRows *recalled)
{
    for (int i = 0; i < waiting->origins.len; i++) {
        Origin origin = waiting->origins.items[i];
        if (origin.matched || !recalled->marks[i])
            continue;
        copy_value(waiting, origin.key, origin.time);
        waiting->value->bytes[origin.offset] = true;
        state_put(waiting->state, origin.key, origin.time, buffer_bytes(waiting->value));
    }
}

static bool is_full(WaitingRows *waiting, uint32_t number, int64_t time)
{
    return state_get(waiting->state, numbered(waiting->key, number), time).length >= FULL_BYTES;
}

static uint32_t first_with_room(WaitingRows *waiting, int64_t time)
{
    uint32_t low = 0, high = 0;
    while (is_full(waiting, high, time)) {
        low = high + 1;
        high = 2 * high + 1;
    }
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (is_full(waiting, middle, time))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void waiting_add(WaitingRows *waiting, const Column *values, int key_count, int64_t row,
                 int64_t expiry, bool matched)
{
    write_key(waiting, waiting->key, values, key_count, row);
    Bytes key = numbered(waiting->key, first_with_room(waiting, expiry));
    waiting->row->length = 0;
    for (int i = 0; i < waiting->columns.len; i++)
        row_bytes_write(waiting->row, &values[key_count + i], row);
    copy_value(waiting, key, expiry);
    buffer_byte(waiting->value, matched);
    sized_write(waiting->value, buffer_bytes(waiting->row));
    state_put(waiting->state, key, expiry, buffer_bytes(waiting->value));
}
