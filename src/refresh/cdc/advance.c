/* Entries are grouped by key, and each key's are walked in the order of their sequence. The walk
 * only marks entries with the roles that they play; the outcome then picks them by role. */
#include "refresh/cdc/advance.h"

#include "bind/functions/collection.h"
#include "bind/functions/value_hash.h"
#include "exec/row_scan.h"

#include <math.h>

typedef int32_t Row;
typedef VEC(Row) Rows;
enum { NO_ROW = -1, PREFETCH_AHEAD = 16, PREFETCHED_COLUMNS = 4 };

typedef enum Role {
    IS_HEAD = 1 << 0,
    IS_OPEN = 1 << 1,
    IS_CLOSED = 1 << 2,
    IS_STALE = 1 << 3,
    IS_LATE = 1 << 4,
} Role;

typedef VEC(Column *) Columns;

typedef struct Walk {
    Arena *arena;
    const CdcStep *step;
    bool keeps_versions;
    Batch *entries;
    Columns keys, values, tracked, filled; /* all but the keys are values */
    const Column *sequence, *since;
    const int8_t *operations;
    int64_t *arrivals;
    Rows by_arrival;
    /* For each entry: */
    uint8_t *roles;
    Row *start, *end; /* the entries that bound the version that it is the last of */
} Walk;

static Column *column_named(const Walk *walk, const char *name)
{
    int at = type_find_field(walk->step->model->entry, name);
    return at < 0 ? NULL : &walk->entries->columns[at];
}

static void find_columns(Walk *walk)
{
    Arena *arena = walk->arena;
    const CdcSpec *spec = walk->step->model->spec;
    EACH (key, spec->keys)
        PUSH(arena, walk->keys, column_named(walk, *key));
    EACH (field, walk->step->model->columns->fields) {
        Column *column = column_named(walk, field->name);
        if (names_find(spec->keys, field->name) >= 0)
            continue;
        PUSH(arena, walk->values, column);
        if (column_choice_has(&spec->track_history, field->name))
            PUSH(arena, walk->tracked, column);
        if (spec->ignore_null_updates && column_choice_has(&spec->ignore_null_columns, field->name))
            PUSH(arena, walk->filled, column);
    }
    walk->sequence = column_named(walk, CDC_SEQUENCE);
    walk->since = column_named(walk, CDC_SINCE);
    walk->operations = column_named(walk, CDC_OPERATION)->values;
    walk->arrivals = column_named(walk, CDC_ARRIVAL)->values;
}

static bool is_head(const Walk *walk, Row row)
{
    return walk->arrivals[row] < 0 && !walk->step->starts_afresh;
}

static int by_arrival(const void *left, const void *right, void *data)
{
    const int64_t *arrivals = ((const Walk *)data)->arrivals;
    int64_t a = arrivals[*(const Row *)left], b = arrivals[*(const Row *)right];
    return (a > b) - (a < b);
}

static int by_sequence(const void *left, const void *right, void *data)
{
    const Column *sequence = ((const Walk *)data)->sequence;
    Row a = *(const Row *)left, b = *(const Row *)right;
    if (sequence->type->kind != T_LONG && sequence->type->kind != T_TIMESTAMP)
        return value_compare(sequence, a, sequence, b);
    const int64_t *values = sequence->values;
    return (values[a] > values[b]) - (values[a] < values[b]);
}

/* The sort is stable. */
static void sort_rows(Walk *walk, Rows rows, GCompareDataFunc compare)
{
    for (int i = 1; i < rows.len; i++)
        if (compare(&rows.items[i - 1], &rows.items[i], walk) > 0)
            return g_sort_array(rows.items, rows.len, sizeof(Row), compare, walk);
}

/* Heads come first, in no order. */
static void order_by_arrival(Walk *walk)
{
    Rows *order = &walk->by_arrival;
    for (Row row = 0; row < walk->entries->rows; row++)
        if (is_head(walk, row))
            order->items[order->len++] = row;
    int heads = order->len;
    for (Row row = 0; row < walk->entries->rows; row++)
        if (!is_head(walk, row))
            order->items[order->len++] = row;
    sort_rows(walk, (Rows){ order->items + heads, order->len - heads }, by_arrival);
}

static bool is_equal(const Column *column, Row a, Row b)
{
    if (!type_is_text(column->type) || column_is_null(column, a) || column_is_null(column, b))
        return value_compare(column, a, column, b) == 0;
    const Text *x = &VALUES(Text, column)[a], *y = &VALUES(Text, column)[b];
    return x->words[0] == y->words[0] &&
           (x->words[1] == y->words[1] ||
            (x->length > TEXT_INLINE && memcmp(x->pointer, y->pointer, x->length) == 0));
}

static bool are_equal(Columns columns, Row a, Row b)
{
    EACH (column, columns)
        if (!is_equal(*column, a, b))
            return false;
    return true;
}

static void prefetch_value(const Column *column, Row row)
{
    __builtin_prefetch(VALUES(char, column) + row * type_width(column->type));
}

static void prefetch_text(const Column *column, Row row)
{
    if (type_is_text(column->type) && VALUES(Text, column)[row].length > TEXT_INLINE)
        __builtin_prefetch(VALUES(Text, column)[row].pointer);
}

/* In the order of arrival. */
static uint32_t *hash_keys(Arena *arena, const Walk *walk)
{
    uint32_t *hashes = NEW_ARRAY(arena, uint32_t, walk->by_arrival.len + PREFETCH_AHEAD);
    EACH (key, walk->keys)
        for (int i = 0; i < walk->by_arrival.len; i++)
            hashes[i] = value_hash(HASH_XX64, *key, walk->by_arrival.items[i], hashes[i]);
    return hashes;
}

typedef struct KeySlot {
    uint32_t hash;
    Row after_first; /* the place of the key's first entry in the order of arrival, plus 1; or 0 */
} KeySlot;

/* For each place in the order of arrival, the first place that has the same key. */
static Row *find_firsts(Arena *arena, const Walk *walk)
{
    const Row *rows = walk->by_arrival.items;
    const uint32_t *hashes = hash_keys(arena, walk);
    uint32_t mask = (UINT32_C(1) << g_bit_storage(walk->by_arrival.len / 2 * 3 + 2)) - 1;
    KeySlot *slots = NEW_ARRAY(arena, KeySlot, mask + 1);
    Row *firsts = NEW_ARRAY(arena, Row, walk->by_arrival.len);
    for (int i = 0; i < walk->by_arrival.len; i++) {
        __builtin_prefetch(&slots[hashes[i + PREFETCH_AHEAD] & mask]);
        Row ahead = slots[hashes[i + PREFETCH_AHEAD / 2] & mask].after_first;
        if (ahead)
            prefetch_value(walk->keys.items[0], rows[ahead - 1]);
        KeySlot *slot = &slots[hashes[i] & mask];
        while (slot->after_first && (slot->hash != hashes[i] ||
                                     !are_equal(walk->keys, rows[slot->after_first - 1], rows[i])))
            slot = &slots[(slot - slots + 1) & mask];
        if (!slot->after_first)
            *slot = (KeySlot){ hashes[i], i + 1 };
        firsts[i] = slot->after_first - 1;
    }
    return firsts;
}

/* The entries key after key, each key's in the order of arrival. *ends gets where each key ends. */
static Rows group_by_key(Walk *walk, Rows *ends)
{
    g_autoptr(Arena) scratch = arena_new();
    int count = walk->by_arrival.len;
    const Row *firsts = find_firsts(scratch, walk);
    Row *places = NEW_ARRAY(scratch, Row, count);
    for (int i = 0; i < count; i++)
        places[firsts[i]]++;
    for (int i = 0, end = 0; i < count; i++)
        if (places[i]) {
            PUSH(walk->arena, *ends, end += places[i]);
            places[i] = end - places[i];
        }
    Rows grouped = { NEW_ARRAY(walk->arena, Row, count), count };
    for (int i = 0; i < count; i++)
        grouped.items[places[firsts[i]]++] = walk->by_arrival.items[i];
    return grouped;
}

static bool is_upsert(const Walk *walk, Row row)
{
    return row != NO_ROW && walk->operations[row] == CDC_UPSERT;
}

/* Of equal values, which may still differ as 0.0 does from -0.0. */
static bool signs_agree(const Column *column, int64_t a, int64_t b)
{
    const Type *type = column->type;
    if (column_is_null(column, a))
        return true;
    if (type->kind == T_FLOAT || type->kind == T_DOUBLE)
        return !signbit(column_real(column, a)) == !signbit(column_real(column, b));
    bool agree = true;
    if (type->element) {
        Slice x = column_slice(column, a), y = column_slice(column, b);
        for (uint64_t i = 0; agree && i < x.length; i++)
            agree = signs_agree(column->children, x.offset + i, y.offset + i);
    }
    for (int i = 0; agree && i < type->fields.len; i++)
        agree = signs_agree(&column->children[i], a, b);
    return agree;
}

static bool shows_same_row(const Walk *walk, Row a, Row b)
{
    if (!is_upsert(walk, a) || !is_upsert(walk, b) || !are_equal(walk->values, a, b))
        return false;
    EACH (column, walk->values)
        if (!signs_agree(*column, a, b))
            return false;
    return true;
}

/* The two rows then share any text or elements. */
static void repeat_value(Column *column, Row from, Row to)
{
    column->validity[to >> 6] |= UINT64_C(1) << (to & 63);
    if (column_is_null(column, from))
        column_set_null(column, to);
    size_t width = type_width(column->type);
    if (width)
        memcpy(VALUES(char, column) + to * width, VALUES(char, column) + from * width, width);
    for (int i = 0; i < column->type->fields.len; i++)
        repeat_value(&column->children[i], from, to);
}

static void fill_nulls(const Walk *walk, Row before, Row event)
{
    EACH (column, walk->filled)
        if (column_is_null(*column, event))
            repeat_value(*column, before, event);
}

/* Takes a key from its head, if it has one, through sorted events that are none of them older. */
static void advance_key(Walk *walk, Row head, Rows events)
{
    Row last = head, start = head;
    EACH (event, events) {
        if (event != &LAST(events) && by_sequence(event, event + 1, walk) == 0)
            continue;
        bool lives_on = is_upsert(walk, last) && is_upsert(walk, *event);
        if (lives_on)
            fill_nulls(walk, last, *event);
        if (walk->keeps_versions && !(lives_on && are_equal(walk->tracked, last, *event))) {
            if (is_upsert(walk, last)) {
                walk->roles[last] |= IS_CLOSED;
                walk->start[last] = start;
                walk->end[last] = *event;
            }
            start = *event;
        }
        last = *event;
    }
    walk->roles[last] |= IS_HEAD;
    walk->start[last] = start;
    if (start == head && shows_same_row(walk, head, last))
        return;
    if (is_upsert(walk, head))
        walk->roles[head] |= IS_STALE;
    if (is_upsert(walk, last))
        walk->roles[last] |= IS_OPEN;
}

static bool needs_history(Walk *walk, Row head, Row first_event)
{
    const CdcStep *step = walk->step;
    if (head == NO_ROW)
        return step->trusted_from && !step->starts_afresh;
    return (step->trusted_from && walk->arrivals[head] < step->trusted_from) ||
           (cdc_needs_history(step->model->spec) && by_sequence(&first_event, &head, walk) <= 0);
}

/* `events` is room to work in. */
static void walk_key(Walk *walk, Rows entries, Rows *events)
{
    Row head = NO_ROW;
    events->len = 0;
    EACH (row, entries)
        if (!is_head(walk, *row))
            PUSH(walk->arena, *events, *row);
        else if (head == NO_ROW || walk->arrivals[*row] > walk->arrivals[head])
            head = walk->start[*row] = *row;
    sort_rows(walk, *events, by_sequence);
    if (events->len && needs_history(walk, head, events->items[0])) {
        walk->roles[entries.items[0]] |= IS_LATE;
    } else if (head == NO_ROW || (events->len && by_sequence(&LAST(*events), &head, walk) >= 0)) {
        /* Only SCD type 1 gets here with older events, and those leave no trace. */
        advance_key(walk, head, *events);
    } else if (walk->step->repeats_heads) {
        walk->roles[head] |= IS_HEAD;
    }
}

/* A key's entries lie far apart, so what the walk will compare is fetched ahead of it. */
static void prefetch_entries(const Walk *walk, Rows grouped, int from, int to)
{
    for (int i = from; i < MIN(to, grouped.len - 2 * PREFETCH_AHEAD); i++) {
        Row far = grouped.items[i + 2 * PREFETCH_AHEAD];
        __builtin_prefetch(&walk->arrivals[far]);
        __builtin_prefetch(&walk->start[far]);
        prefetch_value(walk->sequence, far);
        prefetch_text(walk->sequence, grouped.items[i + PREFETCH_AHEAD]);
        for (int k = 0; walk->keeps_versions && k < MIN(walk->tracked.len, PREFETCHED_COLUMNS); k++)
            prefetch_value(walk->tracked.items[k], far);
    }
}

static void walk_keys(Walk *walk)
{
    Rows ends = { 0 }, events = { 0 }, grouped = group_by_key(walk, &ends);
    for (int key = 0, start = 0; key < ends.len; start = ends.items[key++]) {
        prefetch_entries(walk, grouped, start, ends.items[key]);
        walk_key(walk, (Rows){ grouped.items + start, ends.items[key] - start }, &events);
    }
}

static Rows rows_in_role(const Walk *walk, unsigned roles)
{
    Rows rows = { 0 };
    EACH (row, walk->by_arrival)
        if (walk->roles[*row] & roles)
            PUSH(walk->arena, rows, *row);
    return rows;
}

static void append_borrowed(Column *column, const Column *from, Row row)
{
    column_append_picked(column, from, &row, 1);
}

/* The columns that the walk gives values to. */
static void compute_column(const Walk *walk, Column *column, const char *name, Rows rows)
{
    column_reserve(column, rows.len);
    if (name_equal(name, CDC_ARRIVAL)) {
        EACH (row, rows)
            APPEND(int64_t, column,
                   is_head(walk, *row) ? walk->arrivals[*row] : walk->step->arrival);
    } else if (name_equal(name, CDC_END)) {
        EACH (row, rows)
            if (walk->roles[*row] & IS_CLOSED)
                append_borrowed(column, walk->sequence, walk->end[*row]);
            else
                column_append_null(column);
    } else {
        EACH (row, rows) {
            Row start = walk->start[*row];
            append_borrowed(column, is_head(walk, start) ? walk->since : walk->sequence, start);
        }
    }
}

static Plan *scan_role(const Walk *walk, const Type *schema, unsigned roles)
{
    Rows rows = rows_in_role(walk, roles);
    if (!rows.len)
        return NULL;
    int width = schema->fields.len;
    Batch *batch = NEW(walk->arena, Batch, rows.len, width, NEW_ARRAY(walk->arena, Column, width));
    const Row **picks = NEW_ARRAY(walk->arena, const Row *, width);
    for (int i = 0; i < width; i++) {
        const char *name = schema->fields.items[i].name;
        const Column *from = column_named(walk, name);
        if (from && from != walk->since && from->values != walk->arrivals) {
            batch->columns[i] = *from;
            picks[i] = rows.items;
        } else {
            column_init(walk->arena, &batch->columns[i], schema->fields.items[i].type);
            compute_column(walk, &batch->columns[i], name, rows);
        }
    }
    return plan_picked_rows(walk->arena, schema, batch, picks);
}

CdcOutcome cdc_advance(Arena *arena, const CdcStep *step, Batch *entries)
{
    const CdcModel *model = step->model;
    Row count = entries->rows;
    Walk walk = { arena,
                  step,
                  model->spec->scd_type == 2,
                  entries,
                  .by_arrival = { NEW_ARRAY(arena, Row, count), 0, count },
                  .roles = NEW_ARRAY(arena, uint8_t, count),
                  .start = NEW_ARRAY(arena, Row, count),
                  .end = NEW_ARRAY(arena, Row, count) };
    find_columns(&walk);
    order_by_arrival(&walk);
    walk_keys(&walk);

    unsigned apart = step->sets_closed_apart ? IS_CLOSED : 0;
    const Type *row_key = cdc_row_fields(arena, model, cdc_row_key(arena, model->spec));
    return (CdcOutcome){
        .heads = scan_role(&walk, model->entry, IS_HEAD),
        .rows = scan_role(&walk, model->row, (IS_OPEN | IS_CLOSED) & ~apart),
        .closed = scan_role(&walk, model->row, apart),
        .stale = scan_role(&walk, row_key, IS_STALE),
        .late = scan_role(&walk, cdc_row_fields(arena, model, model->spec->keys), IS_LATE),
    };
}
