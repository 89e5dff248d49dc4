/* A first pass over the keys alone fills two Bloom filters: keys seen, and keys seen again. A key
 * that is wrongly taken for a repeat costs only time, so the filters' size is capped. */
#include "exec/repeated_keys.h"

#include "bind/function.h"
#include "delta/snapshot.h"
#include "exec/exec.h"

#include <stdatomic.h>

enum {
    FEWEST_ROWS = 20000, /* below this, sorting everything is quicker than more passes */
    KEYS_PER_WORD = 2,
    MOST_WORDS = 16 << 20,
    PREFETCH_AHEAD = 16,
};

/* All the bits of a key are in one word, so one atomic step both tests and sets them. */
typedef struct KeyFilter {
    _Atomic uint64_t *words;
    uint64_t count;
} KeyFilter;

typedef struct Repeats {
    KeyFilter seen, repeated;
    _Atomic int64_t rows, repeats;
} Repeats;

static KeyFilter filter_new(Arena *arena, uint64_t words)
{
    return (KeyFilter){ OWN(arena, g_malloc0_n(words, sizeof(uint64_t)), g_free), words };
}

/* Hashes have 63 bits, to fit a BIGINT. */
static _Atomic uint64_t *word_of(KeyFilter filter, uint64_t hash)
{
    return &filter.words[(hash >> 31) * filter.count >> 32];
}

static uint64_t bits_of(uint64_t hash)
{
    uint64_t bits = 0;
    for (int shift = 0; shift < 30; shift += 6)
        bits |= UINT64_C(1) << (hash >> shift & 63);
    return bits;
}

static bool note_keys(void *data, [[maybe_unused]] void **local, const Batch *batch,
                      [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    Repeats *found = data;
    const uint64_t *hashes = batch->columns->values;
    int64_t repeats = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        if (row + PREFETCH_AHEAD < batch->rows)
            __builtin_prefetch(word_of(found->seen, hashes[row + PREFETCH_AHEAD]), 1);
        uint64_t bits = bits_of(hashes[row]);
        if ((atomic_fetch_or(word_of(found->seen, hashes[row]), bits) & bits) == bits) {
            atomic_fetch_or(word_of(found->repeated, hashes[row]), bits);
            repeats++;
        }
    }
    found->rows += batch->rows;
    found->repeats += repeats;
    return true;
}

/* Of a hash, and the address of a KeyFilter. */
static void may_repeat(KernelCall *call)
{
    KeyFilter filter = *(const KeyFilter *)(intptr_t)kernel_constant(call, 1)->integer;
    const uint64_t *hashes = call->args[0].values;
    bool *result = kernel_fill(call);
    for (int64_t row = 0; row < call->rows; row++) {
        uint64_t bits = bits_of(hashes[row]);
        result[row] = (atomic_load_explicit(word_of(filter, hashes[row]), memory_order_relaxed) &
                       bits) == bits;
    }
}

static const Function key_hash = { "key_hash", .sql = "hash($*) >> 1" };
static const Function key_may_repeat = { "key_may_repeat", .batch = may_repeat };
static const Function negation = { "not", .sql = "NOT $1" };

static bool reads_other_rows(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->window || expr->query;
}

/* At most how many rows a plan gives, if it is cheap to run again and gives the same; else -1. */
static int64_t repeatable_rows(const Plan *plan)
{
    if (plan->kind == PLAN_SCAN) {
        const Scan *scan = plan->scan;
        return scan->snapshot ? delta_row_count(scan->files ? *scan->files : scan->snapshot->files)
                              : -1;
    }
    bool is_union = plan->kind == PLAN_SET && plan->set == SET_UNION && !plan->distinct;
    if ((plan->kind != PLAN_PROJECT && plan->kind != PLAN_FILTER && !is_union) ||
        plan_any_expr(plan, reads_other_rows, NULL))
        return -1;
    int64_t total = 0;
    EACH (input, plan->inputs) {
        int64_t rows = repeatable_rows(*input);
        if (rows < 0)
            return -1;
        total += rows;
    }
    return total;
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

/* The node over the rows that pass `condition`, with its hidden columns as outputs. */
static Plan *branch(Arena *arena, const Plan *numbering, Expr *condition)
{
    Plan *plan = plan_copy(arena, numbering);
    plan->inputs.items[0] = plan_filter(arena, plan->inputs.items[0], condition);
    PUSH_ALL(arena, plan->exprs, expr_columns(arena, plan->hidden));
    PUSH_ALL(arena, plan->outputs, plan->hidden);
    plan->hidden.len = 0;
    return plan;
}

static Plan *narrow(Arena *arena, Session *session, Plan *numbering, int position, Error *err)
{
    Plan *input = numbering->inputs.items[0];
    const Expr *call = numbering->exprs.items[position];
    int64_t rows = repeatable_rows(input);
    if (rows < FEWEST_ROWS || plan_has(numbering, CALL_RANDOM))
        return numbering;

    g_autoptr(Arena) first_pass = arena_new();
    uint64_t words = MIN(rows / KEYS_PER_WORD, MOST_WORDS);
    Repeats *found =
        NEW(arena, Repeats, filter_new(first_pass, words), filter_new(arena, words / 16));
    Expr *hash = function_apply(arena, &key_hash, type_of(T_LONG), call->window->partition);
    if (!exec_drain(
            session,
            plan_observe(arena, input, VEC_OF(arena, Exprs, hash), &(Observer){ note_keys, found }),
            err))
        return NULL;
    if (found->repeats > found->rows / 4)
        return numbering;

    Expr *repeats = APPLY(arena, &key_may_repeat, type_of(T_BOOLEAN), hash,
                          expr_integer(arena, type_of(T_LONG), (intptr_t)&found->repeated));
    Plan *alone = branch(arena, numbering, APPLY(arena, &negation, type_of(T_BOOLEAN), repeats));
    alone->exprs.items[position] = expr_integer(arena, call->type, 1);
    Plan *both = plan_union(arena, VEC_OF(arena, Plans, alone, branch(arena, numbering, repeats)));
    both->outputs = alone->outputs;
    return both;
}

Plan *narrow_windows_to_repeated_keys(Arena *arena, Session *session, Plan *plan, Error *err)
{
    plan = plan_copy(arena, plan);
    /* The right side of a join may be lateral, and then cannot be run by itself. */
    for (int i = 0; i < plan->inputs.len - plan->lateral; i++)
        if (!(plan->inputs.items[i] =
                  narrow_windows_to_repeated_keys(arena, session, plan->inputs.items[i], err)))
            return NULL;
    int position = lone_row_number(plan);
    return position < 0 ? plan : narrow(arena, session, plan, position, err);
}
