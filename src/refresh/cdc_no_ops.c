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
    BLOCK_MARKS = 128,
    PREFETCH_AHEAD = 16,
};

typedef struct Mark {
    int64_t sequence;
    uint32_t key, state_high;
    uint64_t state_low; /* covers the key too */
} Mark;

typedef struct MarkBlock {
    struct MarkBlock *earlier;
    int count;
    Mark marks[BLOCK_MARKS];
} MarkBlock;

typedef struct ThreadMarks {
    Arena *arena;
    MarkBlock *parts[PARTS];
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

/* Values of a constant size take no branches, and a short Text is padded with zeros. */
static inline __attribute__((flatten)) XXH128_hash_t hash_value(const void *value, size_t width,
                                                                bool is_text, uint64_t seed)
{
    const Text *text = value;
    if (is_text && text->length > TEXT_INLINE)
        return XXH3_128bits_withSeed(text->pointer, text->length, ~seed);
    return is_text ? XXH3_128bits_withSeed(text, sizeof *text, seed)
                   : XXH3_128bits_withSeed(value, width, seed);
}

static void add_hashes(const Column *column, uint64_t seed, XXH128_hash_t *restrict sums)
{
    const Column view = *column;
    bool is_text = type_is_text(view.type);
    size_t width = type_width(view.type);
    for (int64_t row = 0; row < view.rows; row++) {
        const Text *ahead =
            is_text ? &VALUES(Text, &view)[MIN(row + PREFETCH_AHEAD, view.rows - 1)] : NULL;
        if (ahead && ahead->length > TEXT_INLINE)
            __builtin_prefetch(ahead->pointer);
        if (column_is_null(&view, row))
            continue;
        XXH128_hash_t hash = hash_value(VALUES(char, &view) + row * width, width, is_text, seed);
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
    const Column *sequence = batch->columns;
    bool is_word = type_width(sequence->type) == sizeof(int64_t);
    for (int64_t row = 0; row < batch->rows; row++) {
        marks[row].sequence =
            is_word ? VALUES(int64_t, sequence)[row] : column_integer(sequence, row);
        marks[row].state_high = sums[row].high64;
        marks[row].state_low = sums[row].low64;
    }
}

static void free_thread_marks(void *thread)
{
    arena_free(((ThreadMarks *)thread)->arena);
}

static void add_mark(ThreadMarks *thread, const Mark *mark)
{
    MarkBlock **block = &thread->parts[mark->key % PARTS];
    if (!*block || (*block)->count == BLOCK_MARKS) {
        MarkBlock *added = NEW_ARRAY(thread->arena, MarkBlock, 1);
        added->earlier = *block;
        *block = added;
    }
    (*block)->marks[(*block)->count++] = *mark;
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
        Arena *arena = arena_new();
        *local = thread = NEW(arena, ThreadMarks, arena);
        g_async_queue_push(finder->threads, thread);
    }
    Mark marks[BATCH_ROWS];
    make_marks(finder, batch, marks);
    int64_t taken = 0;
    for (const Mark *mark = marks; mark < marks + batch->rows; mark++)
        if ((uint64_t)mark->key * finder->rounds >> 32 == finder->round) {
            add_mark(thread, mark);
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

/* Marks that all have one state need no sort, since only the first and the last count. */
static bool keep_ends_if_same(Finder *finder, const Mark *marks, size_t count)
{
    const Mark *first = marks, *last = marks;
    for (const Mark *mark = marks + 1; mark < marks + count; mark++) {
        if (!same_state(mark, marks))
            return false;
        first = mark->sequence < first->sequence ? mark : first;
        last = mark->sequence > last->sequence ? mark : last;
    }
    keep_moment(finder, first);
    keep_moment(finder, last);
    return true;
}

static void keep_changes(Finder *finder, Mark *marks, size_t count)
{
    if (!count || keep_ends_if_same(finder, marks, count))
        return;
    qsort(marks, count, sizeof *marks, compare_moments);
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
    keep_moment(finder, before);
}

/* A counting sort brings each key's marks together, with few others. */
static void search_part(Finder *finder, const GPtrArray *threads, int part)
{
    uint32_t ends[BUCKETS + 1] = { 0 };
    g_autoptr(GPtrArray) blocks = g_ptr_array_new();
    for (guint t = 0; t < threads->len; t++)
        for (MarkBlock *block = ((ThreadMarks *)threads->pdata[t])->parts[part]; block;
             block = block->earlier) {
            g_ptr_array_add(blocks, block);
            for (int i = 0; i < block->count; i++)
                ends[block->marks[i].key / PARTS % BUCKETS + 1]++;
        }
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        ends[bucket + 1] += ends[bucket];
    g_autofree Mark *sorted = g_new(Mark, ends[BUCKETS] + 1);
    for (guint b = 0; b < blocks->len; b++) {
        const MarkBlock *block = blocks->pdata[b];
        for (const Mark *mark = block->marks; mark < block->marks + block->count; mark++)
            sorted[ends[mark->key / PARTS % BUCKETS]++] = *mark;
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
    uint64_t bits[BATCH_ROWS];
    for (int64_t row = 0; row < batch->rows; row++) {
        bits[row] = moment_bit(finder, &marks[row]);
        __builtin_prefetch(&finder->moments[bits[row] >> 6]);
    }
    for (int64_t row = 0; row < batch->rows; row++)
        keep[row] = finder->moments[bits[row] >> 6] >> (bits[row] & 63) & 1;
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
