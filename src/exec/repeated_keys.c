/* A pass over the keys alone fills two Bloom filters: keys seen, and keys seen again. The rows of
 * the latter are then found among the hashes that it kept, or by a second pass if those would not
 * fit in memory. A key that is wrongly taken for a repeat costs only time, so the filters' size is
 * capped. A last pass marks each key's first among those rows. */
#include "exec/repeated_keys.h"

#include "delta/deletion_vector.h"
#include "exec/exec.h"
#include "exec/first_rows.h"
#include "exec/narrowing.h"
#include "plan/terms.h"

#include <stdatomic.h>

enum {
    FEWEST_ROWS = 20000, /* below this, sorting everything is quicker than more passes */
    KEYS_PER_WORD = 3,
    MOST_WORDS = 32 << 20,
    PREFETCH_AHEAD = 16,
};

/* All the bits of a key are in one word, so one atomic step both tests and sets them. */
typedef struct KeyFilter {
    _Atomic uint64_t *words;
    uint64_t count;
} KeyFilter;

typedef struct RowMarks {
    roaring64_bitmap_t **files;
    GMutex lock;
} RowMarks;

/* Some rows that lie close together, in brief. */
typedef struct Run {
    struct Run *next;
    int64_t first; /* address */
    int count;
    const uint16_t *offsets;
    uint32_t hashes[];
} Run;

enum { RUN_ROW_BYTES = sizeof(uint16_t) + sizeof(uint32_t) };

typedef struct Repeats {
    KeyFilter seen, repeated;
    RowMarks *candidates; /* the rows whose key may repeat */
    _Atomic int64_t rows, repeats;
    bool keeps_runs;
    GMutex lock; /* over the rest */
    Arena *arena;
    Run *runs;
} Repeats;

static KeyFilter filter_new(Arena *arena, uint64_t words)
{
    return (KeyFilter){ NEW_ARRAY(arena, _Atomic uint64_t, words), words };
}

static uint32_t shorten(uint64_t hash)
{
    return hash >> (KEY_HASH_BITS - 32);
}

static uint64_t lengthen(uint32_t hash)
{
    return hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - KEY_HASH_BITS);
}

static _Atomic uint64_t *word_of(KeyFilter filter, uint64_t hash)
{
    return &filter.words[shorten(hash) * filter.count >> 32];
}

static uint64_t bits_of(uint64_t hash)
{
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (int shift = 0; shift < 24; shift += 6)
        bits |= UINT64_C(1) << (hash >> shift & 63);
    return bits;
}

/* Keeps the rows from the first on that make one run, and returns their number. */
static int keep_run(Repeats *found, const uint64_t *hashes, const uint64_t *addresses, int most)
{
    uint16_t offsets[BATCH_ROWS];
    int count = 0;
    for (; count < most && addresses[count] - addresses[0] <= UINT16_MAX; count++)
        offsets[count] = addresses[count] - addresses[0];
    g_mutex_lock(&found->lock);
    Run *run = arena_alloc(found->arena, sizeof *run + count * sizeof *run->hashes);
    *run = (Run){ found->runs, addresses[0], count,
                  arena_copy(found->arena, offsets, count * sizeof *offsets) };
    found->runs = run;
    g_mutex_unlock(&found->lock);
    for (int i = 0; i < count; i++)
        run->hashes[i] = shorten(hashes[i]);
    return count;
}

static bool note_keys(void *data, [[maybe_unused]] void **local, const Batch *batch,
                      [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    Repeats *found = data;
    const uint64_t *hashes = batch->columns[0].values, *addresses = batch->columns[1].values;
    for (int row = 0; found->keeps_runs && row < batch->rows;)
        row += keep_run(found, hashes + row, addresses + row, batch->rows - row);
    int64_t repeats = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        if (row + PREFETCH_AHEAD < batch->rows)
            __builtin_prefetch(word_of(found->seen, hashes[row + PREFETCH_AHEAD]), 1);
        uint64_t bits = bits_of(hashes[row]);
        if ((atomic_fetch_or(word_of(found->seen, hashes[row]), bits) & bits) == bits) {
            uint64_t hash = lengthen(shorten(hashes[row]));
            atomic_fetch_or(word_of(found->repeated, hash), bits_of(hash));
            repeats++;
        }
    }
    found->rows += batch->rows;
    found->repeats += repeats;
    return true;
}

static bool mark_rows(RowMarks *marks, const uint64_t *addresses, int count)
{
    G_MUTEX_AUTO_LOCK(&marks->lock, locked);
    for (int i = 0; i < count; i++)
        roaring64_bitmap_add(marks->files[address_file(addresses[i])], address_row(addresses[i]));
    return true;
}

static bool may_repeat(KeyFilter repeated, uint32_t short_hash)
{
    uint64_t hash = lengthen(short_hash), bits = bits_of(hash);
    return (atomic_load_explicit(word_of(repeated, hash), memory_order_relaxed) & bits) == bits;
}

static void find_candidates(const Repeats *found, const Run *run)
{
    uint64_t hits[BATCH_ROWS];
    int count = 0;
    for (int i = 0; i < run->count; i++)
        if (may_repeat(found->repeated, run->hashes[i]))
            hits[count++] = run->first + run->offsets[i];
    mark_rows(found->candidates, hits, count);
}

static bool note_candidates(void *data, [[maybe_unused]] void **local, const Batch *batch,
                            [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    Repeats *found = data;
    const uint64_t *hashes = batch->columns[0].values, *addresses = batch->columns[1].values;
    uint64_t hits[BATCH_ROWS];
    int count = 0;
    for (int64_t row = 0; row < batch->rows; row++)
        if (may_repeat(found->repeated, shorten(hashes[row])))
            hits[count++] = addresses[row];
    return mark_rows(found->candidates, hits, count);
}

static bool note_firsts(void *marks, [[maybe_unused]] void **local, const Batch *batch,
                        [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    return mark_rows(marks, batch->columns->values, batch->rows);
}

/* The Delta scan under a plan that is cheap to run again and gives the same rows; else NULL. */
static const Scan *repeatable_scan(const Plan *plan)
{
    if (plan->kind == PLAN_SCAN)
        return plan->scan->snapshot && plan->scan->address ? plan->scan : NULL;
    if ((plan->kind != PLAN_PROJECT && plan->kind != PLAN_FILTER) ||
        plan_any_expr(plan, expr_reads_other_rows, NULL))
        return NULL;
    return repeatable_scan(plan->inputs.items[0]);
}

bool first_rows_can_be_found(const Plan *rows)
{
    const Scan *scan = repeatable_scan(rows);
    return scan && delta_row_count(delta_scan_files(scan)) >= FEWEST_ROWS &&
           !plan_has(rows, CALL_RANDOM | CALL_ROUTINE);
}

/* The position of the node's one window call, if that is a partitioned row_number; else -1. */
static int lone_row_number(const Plan *plan)
{
    int found = -1;
    for (int i = 0; plan->kind == PLAN_PROJECT && i < plan->exprs.len; i++) {
        const Expr *expr = plan->exprs.items[i];
        if (expr->kind == EXPR_COLUMN)
            continue;
        if (found >= 0 || !expr_is_call(expr, "row_number") || !expr->window->partition.len)
            return -1;
        found = i;
    }
    return found;
}

/* The same plan over those rows of each file. */
static Plan *with_rows(Arena *arena, const Plan *plan, const Scan *scan, roaring64_bitmap_t **rows)
{
    DeltaFiles files = delta_scan_files(scan), chosen = { 0 };
    for (int i = 0; i < files.len; i++)
        PUSH(arena, chosen, delta_file_rows(arena, files.items[i], rows[i]));
    return plan_with_files(arena, plan, chosen);
}

static RowMarks *marks_new(Arena *arena, const Scan *scan)
{
    int count = delta_scan_files(scan).len;
    RowMarks *marks = NEW(arena, RowMarks, NEW_ARRAY(arena, roaring64_bitmap_t *, count));
    for (int i = 0; i < count; i++)
        marks->files[i] = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    return marks;
}

/* Marks the rows whose key may repeat. Where many do, it leaves *candidates NULL. */
static bool mark_candidates(Arena *arena, Session *session, Plan *numbering, int position,
                            const Scan *scan, RowMarks **candidates, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    int64_t rows = delta_row_count(delta_scan_files(scan));
    uint64_t words = MIN(rows / KEYS_PER_WORD, MOST_WORDS);
    Repeats found = { filter_new(scratch, words), filter_new(scratch, words / 16),
                      marks_new(arena, scan),
                      .keeps_runs = rows * RUN_ROW_BYTES <= duck_memory_limit(session->duck) / 4,
                      .arena = scratch };
    Plan *input = plan_expose(arena, numbering->inputs.items[0], scan->address);
    Exprs seen =
        VEC_OF(arena, Exprs, key_hash(arena, numbering->exprs.items[position]->window->partition),
               expr_column(arena, scan->address));
    if (!exec_drain(session, plan_observe(arena, input, seen, &(Observer){ note_keys, &found }),
                    err))
        return false;
    if (found.repeats > found.rows / 4)
        return true;
    *candidates = found.candidates;
    for (const Run *run = found.runs; run && found.repeats; run = run->next)
        find_candidates(&found, run);
    return !found.repeats || found.keeps_runs ||
           exec_drain(session,
                      plan_observe(arena, input, seen, &(Observer){ note_candidates, &found }),
                      err);
}

static Plan *read_firsts(Arena *arena, Session *session, Plan *numbering, int position, Error *err)
{
    const Scan *scan = repeatable_scan(numbering->inputs.items[0]);
    if (!first_rows_can_be_found(numbering->inputs.items[0]) ||
        plan_has(numbering, CALL_RANDOM | CALL_ROUTINE))
        return numbering;
    RowMarks *candidates = NULL;
    if (!mark_candidates(arena, session, numbering, position, scan, &candidates, err))
        return NULL;
    Plan *repeats = candidates ? with_rows(arena, numbering, scan, candidates->files) : numbering;
    RowMarks *marks = marks_new(arena, scan);
    Plan *addresses = first_row_addresses(arena, repeats, position, scan);
    if (!exec_drain(session,
                    plan_observe(arena, addresses, expr_columns(arena, addresses->outputs),
                                 &(Observer){ note_firsts, marks }),
                    err))
        return NULL;

    DeltaFiles files = delta_scan_files(scan);
    for (int i = 0; candidates && i < files.len; i++) {
        roaring64_bitmap_t *alone = delta_live_rows(arena, scan->snapshot, files.items[i], err);
        if (!alone)
            return NULL;
        roaring64_bitmap_andnot_inplace(alone, candidates->files[i]);
        roaring64_bitmap_or_inplace(alone, marks->files[i]);
        marks->files[i] = alone;
    }
    Plan *firsts = with_rows(arena, numbering, scan, marks->files);
    firsts->exprs.items[position] = expr_integer(arena, firsts->exprs.items[position]->type, 1);
    return firsts;
}

/* `ones` are columns of the plan that a filter above it requires to be at most 1. */
static Plan *rewrite(Arena *arena, Session *session, Plan *plan, Exprs ones, Error *err)
{
    plan = plan_copy(arena, plan);
    int position = lone_row_number(plan);
    bool keeps_firsts =
        position >= 0 && exprs_find(ones, expr_column(arena, plan->outputs.items[position])) >= 0;
    bool is_row_by_row = (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER) &&
                         !plan_any_expr(plan, expr_reads_other_rows, NULL);
    ones = is_row_by_row ? VEC_COPY(arena, ones) : (Exprs){ 0 };
    if (plan->kind == PLAN_FILTER)
        PUSH_ALL(arena, ones, condition_ones(arena, plan->condition));
    EACH (one, ones) {
        int output = 0;
        while (output < plan->exprs.len && !expr_is_attribute(*one, plan->outputs.items[output]))
            output++;
        if (output < plan->exprs.len)
            *one = plan->exprs.items[output];
    }
    /* The right side of a join may be lateral, and then cannot be run by itself. */
    for (int i = 0; i < plan->inputs.len - plan->lateral; i++)
        if (!(plan->inputs.items[i] = rewrite(arena, session, plan->inputs.items[i], ones, err)))
            return NULL;
    return keeps_firsts ? read_firsts(arena, session, plan, position, err) : plan;
}

static bool numbers_rows(const Plan *plan, [[maybe_unused]] void *data)
{
    return lone_row_number(plan) >= 0;
}

Plan *find_first_rows(Arena *arena, Session *session, Plan *plan, Error *err)
{
    return plan_any(plan, numbers_rows, NULL) ? rewrite(arena, session, plan, (Exprs){ 0 }, err)
                                              : plan;
}
