/* A first scan shrinks each event to a Mark. The marks are sorted by key and sequence, and the
 * moments at which something changes are set in a bitmap, by which a second scan filters.
 * Keys or moments whose hashes collide only keep more events. States are compared by 96 bits of a
 * hash with a random seed. */
#include "refresh/cdc/no_ops.h"

#include "catalog/catalog.h"
#include "exec/exec.h"
#include "parquet/buffer.h"
#include "store/spill.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    PERCENT_OF_LIMIT = 25,        /* for the marks in memory; the others wait in a file */
    MOST_MARKS_IN_PART = 4 << 20, /* the search gives up if very busy keys bring more */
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
    struct MarkBlock *next;
    int count;
    Mark marks[BLOCK_MARKS];
} MarkBlock;

typedef struct ThreadMarks {
    Arena *arena, *blocks;
    MarkBlock *first[PARTS], *last[PARTS];
    int64_t held, seen;
    VEC(Spilled) spills; /* one for each part, again and again */
} ThreadMarks;

typedef struct Finder {
    NoOpSearch search;
    uint64_t seed;
    int64_t most_held; /* by a thread */
    SpillFile *file;
    GAsyncQueue *threads; /* of ThreadMarks */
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
    int part = mark->key % PARTS;
    MarkBlock *block = thread->last[part];
    if (!block || block->count == BLOCK_MARKS) {
        MarkBlock **link = block ? &block->next : &thread->first[part];
        block = thread->last[part] = *link = NEW_ARRAY(thread->blocks, MarkBlock, 1);
    }
    block->marks[block->count++] = *mark;
}

static void append_held(const ThreadMarks *thread, int part, Buffer *marks)
{
    for (const MarkBlock *block = thread->first[part]; block; block = block->next)
        buffer_append(marks, block->marks, block->count * sizeof(Mark));
}

static bool spill_marks(const Finder *finder, ThreadMarks *thread, Error *err)
{
    g_auto(Buffer) marks = { 0 };
    for (int part = 0; part < PARTS; part++, marks.length = 0) {
        append_held(thread, part, &marks);
        PUSH(thread->arena, thread->spills, (Spilled){ 0 });
        if (!spill_add(finder->file, marks.bytes, marks.length, &LAST(thread->spills), err))
            return false;
        thread->first[part] = thread->last[part] = NULL;
    }
    arena_reset(thread->blocks);
    thread->held = 0;
    return true;
}

static bool collect_marks(void *data, void **local, const Batch *batch, bool *keep, Error *err)
{
    Finder *finder = data;
    memset(keep, false, batch->rows);
    ThreadMarks *thread = *local;
    if (!thread) {
        Arena *arena = arena_new();
        *local = thread = NEW(arena, ThreadMarks, arena, arena_child(arena));
        g_async_queue_push(finder->threads, thread);
    }
    Mark marks[BATCH_ROWS];
    make_marks(finder, batch, marks);
    for (const Mark *mark = marks; mark < marks + batch->rows; mark++)
        add_mark(thread, mark);
    thread->seen += batch->rows;
    thread->held += batch->rows;
    return thread->held <= finder->most_held || spill_marks(finder, thread, err);
}

static int compare_moments(const Mark *a, const Mark *b)
{
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static size_t run_end(const Mark *marks, size_t at, size_t count)
{
    while (at < count && ++at < count && compare_moments(&marks[at - 1], &marks[at]) <= 0)
        ;
    return at;
}

/* Events mostly come in order, which leaves a key's marks in a run for each thread. So runs are
 * merged, back and forth between the two lists. Returns the one that ends up sorted. */
static Mark *sort_marks(Mark *marks, Mark *spare, size_t count)
{
    while (run_end(marks, 0, count) < count) {
        for (size_t to = 0; to < count;) {
            size_t a = to, middle = run_end(marks, a, count);
            size_t b = middle, end = run_end(marks, b, count);
            while (to < end)
                spare[to++] = b == end || (a < middle && compare_moments(&marks[a], &marks[b]) <= 0)
                                  ? marks[a++]
                                  : marks[b++];
        }
        Mark *merged = spare;
        spare = marks;
        marks = merged;
    }
    return marks;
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

static void keep_changes(Finder *finder, Mark *marks, Mark *spare, size_t count)
{
    if (!count)
        return;
    marks = sort_marks(marks, spare, count);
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
static void search_part(Finder *finder, const Buffer *part, Buffer *room)
{
    Mark *marks = ITEMS(Mark, *part);
    size_t count = part->length / sizeof *marks;
    uint32_t ends[BUCKETS + 1] = { 0 };
    for (size_t i = 0; i < count; i++)
        ends[marks[i].key / PARTS % BUCKETS + 1]++;
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        ends[bucket + 1] += ends[bucket];
    Mark *sorted = buffer_scratch(room, part->length);
    for (size_t i = 0; i < count; i++)
        sorted[ends[marks[i].key / PARTS % BUCKETS]++] = marks[i];
    for (uint32_t bucket = 0, start = 0; bucket < BUCKETS; start = ends[bucket++])
        keep_changes(finder, sorted + start, marks, ends[bucket] - start);
    finder->seen += count;
}

static bool is_too_large(const Buffer *marks)
{
    return marks->length > MOST_MARKS_IN_PART * sizeof(Mark);
}

/* Stops once the marks are too many. */
static bool load_part(const Finder *finder, const GPtrArray *threads, int part, Buffer *marks,
                      Error *err)
{
    marks->length = 0;
    for (guint t = 0; t < threads->len && !is_too_large(marks); t++) {
        const ThreadMarks *thread = threads->pdata[t];
        for (int i = part; i < thread->spills.len && !is_too_large(marks); i += PARTS) {
            Spilled spill = thread->spills.items[i];
            if (!spill_read(finder->file, spill, buffer_extend(marks, spill.size), err))
                return false;
        }
        append_held(thread, part, marks);
    }
    return true;
}

/* Sets *helps unless most events would stay. */
static bool find_moments(Finder *finder, Session *session, Plan *scan, bool *helps, Error *err)
{
    bool scanned = exec_drain(session, scan, err);
    g_autoptr(GPtrArray) threads = g_ptr_array_new_with_free_func(free_thread_marks);
    int64_t events = 0;
    for (ThreadMarks *thread; (thread = g_async_queue_try_pop(finder->threads));) {
        g_ptr_array_add(threads, thread);
        events += thread->seen;
    }
    g_auto(Buffer) marks = { 0 }, room = { 0 };
    for (int part = 0; scanned && part < PARTS; part++) {
        if (!load_part(finder, threads, part, &marks, err))
            return false;
        if (is_too_large(&marks))
            return true;
        search_part(finder, &marks, &room);
        if (finder->kept * 2 > events)
            return true;
    }
    return *helps = scanned;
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
    return type_is_integral(order) || type_is_datetime(order);
}

Plan *cdc_without_no_ops(Binder *binder, const NoOpSearch *search, int64_t *left, Error *err)
{
    Arena *arena = binder->arena;
    if (!can_search(search))
        return search->events;
    Session *session = binder->session;
    g_autoptr(Arena) spilling = arena_new();
    uint64_t room = duck_memory_limit(session->duck) / 100 * PERCENT_OF_LIMIT;
    uint64_t bits = UINT64_C(2) << g_bit_storage(MAX(search->most_events, 64));
    Finder *finder = NEW(
        arena, Finder, *search, .seed = (uint64_t)g_random_int() << 32 | g_random_int() | 1,
        .most_held = MAX(room / duck_threads(session->duck) / sizeof(Mark), PARTS * BLOCK_MARKS),
        .file = spill_new(spilling, catalog_scratch(session->catalog)),
        .threads = OWN(arena, g_async_queue_new(), g_async_queue_unref),
        .moments = NEW_ARRAY(arena, uint64_t, bits / 64), .moment_mask = bits - 1);
    Exprs moment = VEC_OF(arena, Exprs, expr_column(arena, search->sequence));
    PUSH_ALL(arena, moment, expr_columns(arena, search->keys));
    Exprs state = VEC_COPY(arena, moment);
    PUSH_ALL(arena, state, expr_columns(arena, search->tracked));
    Plan *scan =
        plan_observe(arena, search->events, state, NEW(arena, Observer, collect_marks, finder));
    bool helps = false;
    if (!find_moments(finder, session, scan, &helps, err))
        return NULL;
    if (!helps)
        return search->events;
    *left = finder->kept + (int64_t)((double)finder->seen * finder->kept / bits);
    return plan_observe(arena, search->events, moment, NEW(arena, Observer, filter_events, finder));
}
