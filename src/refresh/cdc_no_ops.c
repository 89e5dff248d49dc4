/* A first scan shrinks each event to a Mark. The marks are sorted by key and sequence, and the
 * moments at which something changes are set in a bitmap, by which a second scan filters.
 * Keys or moments whose hashes collide only keep more events. States are compared by 96 bits of a
 * hash with a random seed. */
#include "refresh/cdc_no_ops.h"

#include "exec/exec.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    MARKS_PER_ROUND = 6 << 20, /* more events are taken in several scans, each of some keys */
    MOST_MARKS = 8 << 20,      /* the search gives up if very busy keys bring more */
    PARTS = 256,
    BUCKETS = 4096, /* in a part */
};

typedef struct Mark {
    int64_t sequence;
    uint32_t key, state_high;
    uint64_t state_low; /* covers the key too */
} Mark;

typedef struct ThreadMarks {
    GArray *parts[PARTS];
} ThreadMarks;

typedef struct Finder {
    NoOpSearch search;
    uint64_t seed;
    uint32_t round, rounds;
    _Atomic int64_t marks; /* of this round */
    GAsyncQueue *threads;  /* of ThreadMarks */
    uint64_t *moments, moment_mask;
    int64_t seen, kept;
} Finder;

static void add_hashes(const Column *column, uint64_t seed, XXH128_hash_t *sums)
{
    bool is_text = type_is_text(column->type);
    size_t width = type_width(column->type);
    for (int64_t row = 0; row < column->rows; row++) {
        if (column_is_null(column, row))
            continue;
        const void *value = VALUES(char, column) + row * width;
        XXH128_hash_t hash =
            is_text ? XXH3_128bits_withSeed(text_data(value), ((const Text *)value)->length, seed)
                    : XXH3_128bits_withSeed(value, width, seed);
        sums[row].low64 += hash.low64;
        sums[row].high64 += hash.high64;
    }
}

/* Of a batch that has the sequence, the keys and then any tracked values. */
static void make_marks(const Finder *finder, const Batch *batch, Mark *marks)
{
    XXH128_hash_t sums[BATCH_ROWS] = { 0 };
    for (int i = 1; i < batch->width; i++) {
        add_hashes(&batch->columns[i], finder->seed * (2 * i + 1), sums);
        for (int64_t row = 0; i == finder->search.keys.len && row < batch->rows; row++)
            marks[row].key = sums[row].high64 >> 32;
    }
    for (int64_t row = 0; row < batch->rows; row++) {
        marks[row].sequence = column_integer(&batch->columns[0], row);
        marks[row].state_high = sums[row].high64;
        marks[row].state_low = sums[row].low64;
    }
}

static void free_thread_marks(void *data)
{
    ThreadMarks *thread = data;
    for (int part = 0; part < PARTS; part++)
        g_array_unref(thread->parts[part]);
    g_free(thread);
}

static bool collect_marks(void *data, void **local, const Batch *batch, bool *keep,
                          [[maybe_unused]] Error *err)
{
    Finder *finder = data;
    memset(keep, false, batch->rows);
    if (finder->marks > MOST_MARKS)
        return true;
    ThreadMarks *thread = *local;
    if (!thread) {
        *local = thread = g_new(ThreadMarks, 1);
        for (int part = 0; part < PARTS; part++)
            thread->parts[part] = g_array_new(false, false, sizeof(Mark));
        g_async_queue_push(finder->threads, thread);
    }
    Mark marks[BATCH_ROWS];
    make_marks(finder, batch, marks);
    int64_t taken = 0;
    for (const Mark *mark = marks; mark < marks + batch->rows; mark++)
        if ((uint64_t)mark->key * finder->rounds >> 32 == finder->round) {
            g_array_append_vals(thread->parts[mark->key % PARTS], mark, 1);
            taken++;
        }
    finder->marks += taken;
    return true;
}

static int compare_moments(const void *left, const void *right)
{
    const Mark *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static bool same_state(const Mark *a, const Mark *b)
{
    return a->state_low == b->state_low && a->state_high == b->state_high;
}

static uint64_t moment_bit(const Finder *finder, const Mark *mark)
{
    return XXH3_64bits_withSeed(&mark->sequence, sizeof mark->sequence, mark->key) &
           finder->moment_mask;
}

static void keep_moment(Finder *finder, const Mark *mark)
{
    uint64_t bit = moment_bit(finder, mark);
    finder->kept += !(finder->moments[bit >> 6] >> (bit & 63) & 1);
    finder->moments[bit >> 6] |= UINT64_C(1) << (bit & 63);
}

/* Whether all events of the moment that starts at marks[*at] agree. Moves *at past them. */
static bool take_moment(const Mark *marks, size_t count, size_t *at)
{
    const Mark *first = &marks[*at];
    bool agree = true;
    while (++*at < count && compare_moments(first, &marks[*at]) == 0)
        agree &= same_state(first, &marks[*at]);
    return agree;
}

static void keep_changes(Finder *finder, Mark *marks, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (compare_moments(&marks[i - 1], &marks[i]) > 0) {
            qsort(marks, count, sizeof *marks, compare_moments);
            break;
        }
    const Mark *before = NULL;
    bool agreed = false;
    for (size_t at = 0; at < count;) {
        const Mark *moment = &marks[at];
        bool agree = take_moment(marks, count, &at);
        if (!agreed || !agree || !same_state(before, moment)) {
            keep_moment(finder, moment);
            if (before)
                keep_moment(finder, before);
        }
        before = moment;
        agreed = agree;
    }
    if (before)
        keep_moment(finder, before);
}

/* A counting sort brings each key's marks together, with few others. */
static void search_part(Finder *finder, const GPtrArray *threads, int part)
{
    uint32_t ends[BUCKETS + 1] = { 0 };
    for (guint t = 0; t < threads->len; t++) {
        const GArray *marks = ((ThreadMarks *)threads->pdata[t])->parts[part];
        for (guint i = 0; i < marks->len; i++)
            ends[g_array_index(marks, Mark, i).key / PARTS % BUCKETS + 1]++;
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        ends[bucket + 1] += ends[bucket];
    g_autofree Mark *sorted = g_new(Mark, ends[BUCKETS] + 1);
    for (guint t = 0; t < threads->len; t++) {
        const GArray *marks = ((ThreadMarks *)threads->pdata[t])->parts[part];
        for (guint i = 0; i < marks->len; i++) {
            const Mark *mark = &g_array_index(marks, Mark, i);
            sorted[ends[mark->key / PARTS % BUCKETS]++] = *mark;
        }
    }
    for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++])
        keep_changes(finder, sorted + start, ends[bucket] - start);
}

static bool search_round(Finder *finder, Session *session, Plan *scan, Error *err)
{
    finder->marks = 0;
    bool scanned = exec_drain(session, scan, err);
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_thread_marks);
    while (g_async_queue_length(finder->threads))
        g_ptr_array_add(threads, g_async_queue_pop(finder->threads));
    for (int part = 0; scanned && finder->marks <= MOST_MARKS && part < PARTS; part++)
        search_part(finder, threads, part);
    finder->seen += finder->marks;
    return scanned;
}

static bool filter_events(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                          [[maybe_unused]] Error *err)
{
    const Finder *finder = data;
    Mark marks[BATCH_ROWS];
    make_marks(finder, batch, marks);
    for (int64_t row = 0; row < batch->rows; row++) {
        uint64_t bit = moment_bit(finder, &marks[row]);
        keep[row] = finder->moments[bit >> 6] >> (bit & 63) & 1;
    }
    return true;
}

/* Equal keys must have equal bytes, which 0.0 and -0.0 do not. */
static bool can_search(const NoOpSearch *search)
{
    EACH (key, search->keys) {
        const Type *type = (*key)->type;
        if (type_is_nested(type) || type->kind == T_FLOAT || type->kind == T_DOUBLE)
            return false;
    }
    EACH (value, search->tracked)
        if (type_is_nested((*value)->type))
            return false;
    const Type *order = search->sequence->type;
    return type_is_integral(order) || (order->kind >= T_DATE && order->kind <= T_TIMESTAMP);
}

Plan *cdc_without_no_ops(Binder *binder, const NoOpSearch *search, int64_t *left, Error *err)
{
    Arena *arena = binder->arena;
    if (!can_search(search))
        return search->events;
    uint64_t bits = UINT64_C(2) << g_bit_storage(MAX(search->most_events, 64));
    Finder *finder =
        NEW(arena, Finder, *search, .seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
            .rounds = search->most_events / MARKS_PER_ROUND + 1,
            .threads = OWN(arena, g_async_queue_new(), g_async_queue_unref),
            .moments = NEW_ARRAY(arena, uint64_t, bits / 64), .moment_mask = bits - 1);
    Exprs moment = VEC_OF(arena, Exprs, expr_column(arena, search->sequence));
    PUSH_ALL(arena, moment, expr_columns(arena, search->keys));
    Exprs state = VEC_COPY(arena, moment);
    PUSH_ALL(arena, state, expr_columns(arena, search->tracked));
    Plan *scan =
        plan_observe(arena, search->events, state, NEW(arena, Observer, collect_marks, finder));
    for (; finder->round < finder->rounds; finder->round++) {
        if (!search_round(finder, binder->session, scan, err))
            return NULL;
        if (finder->marks > MOST_MARKS || finder->kept * 2 > finder->seen)
            return search->events;
    }
    *left = finder->kept + (int64_t)((double)finder->seen * finder->kept / bits);
    return plan_observe(arena, search->events, moment, NEW(arena, Observer, filter_events, finder));
}
