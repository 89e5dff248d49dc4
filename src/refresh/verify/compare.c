/* A first pass sums the hashes of each side's rows in buckets. Only the rows of buckets that differ
 * are then sorted, so that partners are neighbours, and paired off as they stream by. */
#include "refresh/verify/compare.h"

#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/expectations.h"

#include <math.h>
#include <stdatomic.h>
#include <xxhash.h>

enum { BUCKETS = 1 << 16 };

/* A finite floating-point value. The tolerance is a whole word, so that there is no padding. */
typedef struct Real {
    double value, tolerance;
} Real;

/* A value in a form that is the same for equal values, with its floating-point numbers apart. */
typedef struct Digest {
    GString *exact;
    GString *reals; /* of Real */
    bool unordered;
} Digest;

static Digest *digest_new(Arena *arena, bool unordered)
{
    return NEW(arena, Digest, arena_string(arena), arena_string(arena), unordered);
}

static void digest_value(Digest *digest, const Column *column, int64_t row);

static void digest_real(Digest *digest, const Column *column, int64_t row)
{
    Real real = { column_real(column, row) + 0.0, /* one zero */
                  column->type->kind == T_FLOAT ? FLOAT_TOLERANCE : DOUBLE_TOLERANCE };
    if (isfinite(real.value))
        g_string_append_len(digest->reals, (char *)&real, sizeof real);
    g_string_append_c(digest->exact, isfinite(real.value) ? '.'
                                     : isnan(real.value)  ? '?'
                                     : real.value > 0     ? '+'
                                                          : '-');
}

static const Real *reals_of(const GString *reals, size_t *count)
{
    *count = reals->len / sizeof(Real);
    return (const Real *)reals->str;
}

static int order_digests(const void *left, const void *right)
{
    const Digest *a = left, *b = right;
    if (a->exact->len != b->exact->len)
        return a->exact->len < b->exact->len ? -1 : 1;
    int order = memcmp(a->exact->str, b->exact->str, a->exact->len);
    size_t count;
    const Real *x = reals_of(a->reals, &count), *y = reals_of(b->reals, &count);
    for (size_t i = 0; !order && i < count; i++)
        order = (x[i].value > y[i].value) - (x[i].value < y[i].value);
    return order;
}

static void digest_unordered(Digest *digest, const Column *elements, Slice slice)
{
    g_autofree Digest *parts = g_new(Digest, slice.length);
    for (uint64_t i = 0; i < slice.length; i++) {
        parts[i] = (Digest){ g_string_new(NULL), g_string_new(NULL), digest->unordered };
        digest_value(&parts[i], elements, slice.offset + i);
    }
    qsort(parts, slice.length, sizeof *parts, order_digests);
    for (uint64_t i = 0; i < slice.length; i++) {
        g_string_append_len(digest->exact, parts[i].exact->str, parts[i].exact->len);
        g_string_append_len(digest->reals, parts[i].reals->str, parts[i].reals->len);
        g_string_free(parts[i].exact, true);
        g_string_free(parts[i].reals, true);
    }
}

static void digest_elements(Digest *digest, const Column *column, int64_t row)
{
    Slice slice = VALUES(Slice, column)[row];
    g_string_append_len(digest->exact, (char *)&slice.length, sizeof slice.length);
    if (slice.length > 1 && (digest->unordered || column->type->kind == T_MAP))
        return digest_unordered(digest, column->children, slice);
    for (uint64_t i = 0; i < slice.length; i++)
        digest_value(digest, column->children, slice.offset + i);
}

static void digest_value(Digest *digest, const Column *column, int64_t row)
{
    const Type *type = column->type;
    g_string_append_c(digest->exact, column_is_null(column, row));
    if (column_is_null(column, row))
        return;
    if (type->element) {
        digest_elements(digest, column, row);
    } else if (type->kind == T_STRUCT) {
        for (int i = 0; i < type->fields.len; i++)
            digest_value(digest, &column->children[i], row);
    } else if (type_is_text(type)) {
        const Text *text = &VALUES(Text, column)[row];
        g_string_append_len(digest->exact, (char *)&text->length, sizeof text->length);
        g_string_append_len(digest->exact, text_data(text), text->length);
    } else if (type->kind == T_FLOAT || type->kind == T_DOUBLE) {
        digest_real(digest, column, row);
    } else {
        int width = type_width(type);
        g_string_append_len(digest->exact, VALUES(char, column) + row * width, width);
    }
}

/* Returns the hash of the exact part. */
static XXH128_hash_t digest_row(Digest *digest, const Column *columns, int width, int64_t row)
{
    g_string_truncate(digest->exact, 0);
    g_string_truncate(digest->reals, 0);
    for (int i = 0; i < width; i++)
        digest_value(digest, &columns[i], row);
    return XXH3_128bits(digest->exact->str, digest->exact->len);
}

/* A place on a line, such that the places of equal rows are at most *reach apart. */
static double digest_place(const Digest *digest, double *reach)
{
    size_t count;
    const Real *reals = reals_of(digest->reals, &count);
    double place = 0;
    *reach = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = sqrt(i + 2.0); /* so that swapped values give another place */
        place += weight * asinh(reals[i].value);
        *reach += weight * 2 * reals[i].tolerance;
    }
    return place;
}

/* The first pass. */

typedef struct Checksums {
    bool unordered;
    int sign; /* of the side that is being read */
    _Atomic int64_t rows;
    _Atomic uint64_t buckets[BUCKETS];
} Checksums;

static bool add_to_buckets(void *data, [[maybe_unused]] void **local, const Batch *batch,
                           bool *keep, [[maybe_unused]] Error *err)
{
    Checksums *sums = data;
    g_autoptr(GString) exact = g_string_new(NULL), reals = g_string_new(NULL);
    Digest digest = { exact, reals, sums->unordered };
    for (int64_t row = 0; row < batch->rows; row++) {
        XXH128_hash_t hash = digest_row(&digest, batch->columns, batch->width, row);
        sums->buckets[hash.low64 % BUCKETS] +=
            XXH3_64bits_withSeed(reals->str, reals->len, hash.high64) * sums->sign;
        keep[row] = false;
    }
    sums->rows += batch->rows;
    return true;
}

static bool keep_suspects(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                          [[maybe_unused]] Error *err)
{
    const Checksums *sums = data;
    g_autoptr(GString) exact = g_string_new(NULL), reals = g_string_new(NULL);
    Digest digest = { exact, reals, sums->unordered };
    for (int64_t row = 0; row < batch->rows; row++)
        keep[row] =
            sums->buckets[digest_row(&digest, batch->columns, batch->width, row).low64 % BUCKETS];
    return true;
}

static Plan *observe_rows(Arena *arena, Plan *rows, Observer observer)
{
    return plan_observe(arena, rows, expr_columns(arena, rows->outputs),
                        arena_copy(arena, &observer, sizeof observer));
}

static bool all_cancel(const Checksums *sums)
{
    for (int i = 0; i < BUCKETS; i++)
        if (sums->buckets[i])
            return false;
    return true;
}

/* The second pass. */

/* The first arguments say whether arrays are unordered, and how many of the others are the key,
 * which the row follows. Gives the hash of the key, that of the row, and then the place. */
static void sort_key_row(KernelCall *call, int64_t row)
{
    if (!call->state)
        call->state = digest_new(call->arena, ARG(bool, call, 0, row));
    Digest *digest = call->state;
    int first = 2 + ARG(int32_t, call, 1, row);
    XXH128_hash_t key = digest_row(digest, call->args + 2, first - 2, row);
    key.low64 ^= XXH3_64bits(digest->reals->str, digest->reals->len);
    XXH128_hash_t hash = digest_row(digest, call->args + first, call->arg_count - first, row);
    double reach, place = digest_place(digest, &reach);
    uint64_t bits;
    memcpy(&bits, &place, sizeof bits);
    bits = GUINT64_TO_BE(bits >> 63 ? ~bits : bits | UINT64_C(1) << 63);
    if (first > 2)
        g_string_append_len(call->buffer, (char *)&key, sizeof key);
    g_string_append_len(call->buffer, (char *)&hash, sizeof hash);
    g_string_append_len(call->buffer, (char *)&bits, sizeof bits);
    kernel_append_buffer(call);
}

/* Identical rows of one side that may yet meet partners. */
typedef struct Waiting {
    int side;
    int64_t count;
    double place;
    GString *reals;
    int64_t row; /* one of them, among those that are held */
} Waiting;

/* The rows of one side and one key that have met no partner. */
typedef struct Leftover {
    int64_t count;
    int64_t first; /* which is not counted as unmatched until the key has been passed */
} Leftover;

typedef struct Pairing {
    Binder *binder;
    const Type *schema;
    CompareRules rules;
    Comparison *result;
    Digest *digest, *other_digest;
    Batch *held;
    XXH128_hash_t key, hash; /* of the rows that wait */
    GQueue waiting;          /* by place */
    Leftover leftovers[2];
} Pairing;

static void waiting_free(void *data)
{
    Waiting *waiting = data;
    g_string_free(waiting->reals, true);
    g_free(waiting);
}

static const char *held_text(const Pairing *pairing, int64_t row)
{
    GString *text = arena_string(pairing->binder->arena);
    quality_append_row(text, pairing->binder->session, pairing->schema, pairing->held->columns,
                       row);
    return text->str;
}

static void count_unmatched(Pairing *pairing, int which, int64_t row, int64_t count)
{
    ComparedSide *side = &pairing->result->sides[which];
    side->unmatched += count;
    while (count-- && side->examples.len < pairing->rules.examples)
        PUSH(pairing->binder->arena, side->examples, held_text(pairing, row));
}

/* The rows that wait before that place have no partner. */
static void give_up_before(Pairing *pairing, double place)
{
    for (Waiting *first; (first = g_queue_peek_head(&pairing->waiting)) && first->place < place;) {
        Leftover *left = &pairing->leftovers[first->side];
        bool is_kept = pairing->rules.is_keyed && !left->count;
        if (is_kept)
            left->first = first->row;
        left->count += pairing->rules.is_keyed ? first->count : 0;
        count_unmatched(pairing, first->side, first->row, first->count - is_kept);
        waiting_free(g_queue_pop_head(&pairing->waiting));
    }
}

static bool reals_agree(const GString *left, const GString *right)
{
    size_t count;
    const Real *a = reals_of(left, &count), *b = reals_of(right, &count);
    for (size_t i = 0; i < count; i++)
        if (fabs(a[i].value - b[i].value) >
            a[i].tolerance * fmax(1, fmax(fabs(a[i].value), fabs(b[i].value))))
            return false;
    return true;
}

/* Takes the partner that has waited longest, which leaves the nearer ones for later rows. */
static bool take_partner(Pairing *pairing, int side)
{
    for (GList *link = pairing->waiting.head; link; link = link->next) {
        Waiting *other = link->data;
        if (other->side == side || !reals_agree(other->reals, pairing->digest->reals))
            continue;
        if (!--other->count) {
            waiting_free(other);
            g_queue_delete_link(&pairing->waiting, link);
        }
        return true;
    }
    return false;
}

static void count_change(Pairing *pairing, int64_t before, int64_t after)
{
    Arena *arena = pairing->binder->arena;
    Comparison *result = pairing->result;
    bool is_example = result->changed++ < pairing->rules.examples;
    if (is_example)
        PUSH(arena, result->changes,
             (RowChangeExample){ { held_text(pairing, before), held_text(pairing, after) } });
    for (int i = 0; i < pairing->held->width; i++) {
        const Column *column = &pairing->held->columns[i];
        if (XXH128_isEqual(digest_row(pairing->digest, column, 1, before),
                           digest_row(pairing->other_digest, column, 1, after)) &&
            reals_agree(pairing->digest->reals, pairing->other_digest->reals))
            continue;
        result->changed_by_column[i]++;
        if (is_example)
            PUSH(arena, LAST(result->changes).columns, pairing->schema->fields.items[i].name);
    }
}

static void pass_key(Pairing *pairing)
{
    give_up_before(pairing, INFINITY);
    Leftover *left = pairing->leftovers;
    bool has_changed = left[0].count == 1 && left[1].count == 1;
    if (has_changed)
        count_change(pairing, left[0].first, left[1].first);
    for (int side = 0; side < 2; side++) {
        if (left[side].count && !has_changed)
            count_unmatched(pairing, side, left[side].first, 1);
        left[side].count = 0;
    }
}

static int64_t hold_row(Pairing *pairing, const Batch *batch, int64_t row)
{
    Batch *held = pairing->held;
    if (!pairing->waiting.length && !pairing->leftovers[0].count && !pairing->leftovers[1].count &&
        held->rows >= BATCH_ROWS)
        batch_clear(held);
    for (int i = 0; i < held->width; i++)
        column_append_from(&held->columns[i], &batch->columns[i], row);
    return held->rows++;
}

static void pair_row(Pairing *pairing, const Batch *batch, int64_t row)
{
    int width = pairing->schema->fields.len, side = column_integer(&batch->columns[width], row);
    const char *sort_key = text_data(&VALUES(Text, &batch->columns[width + 1])[row]);
    if (pairing->rules.key.len && memcmp(sort_key, &pairing->key, sizeof pairing->key) != 0) {
        pass_key(pairing);
        memcpy(&pairing->key, sort_key, sizeof pairing->key);
    }
    XXH128_hash_t hash = digest_row(pairing->digest, batch->columns, width, row);
    double reach, place = digest_place(pairing->digest, &reach);
    give_up_before(pairing, XXH128_isEqual(hash, pairing->hash) ? place - reach : INFINITY);
    pairing->hash = hash;
    if (take_partner(pairing, side))
        return;
    const GString *reals = pairing->digest->reals;
    Waiting *last = g_queue_peek_tail(&pairing->waiting);
    if (!last || last->side != side || !g_string_equal(last->reals, reals)) {
        last = g_new(Waiting, 1);
        *last = (Waiting){ side, 0, place, g_string_new_len(reals->str, reals->len),
                           hold_row(pairing, batch, row) };
        g_queue_push_tail(&pairing->waiting, last);
    }
    last->count++;
}

static bool pair_rows(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    for (int64_t row = 0; row < batch->rows; row++)
        pair_row(data, batch, row);
    return true;
}

/* The suspect rows of both sides, each with its side, in the order of their sort keys. */
static Plan *sort_suspects(Arena *arena, Plan *const sides[2], Names key, Checksums *sums)
{
    static const Function sort_key = { "comparison_key", .flags = FN_SEES_NULLS,
                                       .row = sort_key_row };
    Plans inputs = { 0 };
    for (int i = 0; i < 2; i++)
        PUSH(arena, inputs,
             plan_extend(arena, observe_rows(arena, sides[i], (Observer){ keep_suspects, sums }),
                         expr_integer(arena, type_of(T_INT), i), ""));
    Plan *both = plan_union(arena, inputs);
    Exprs args = VEC_OF(arena, Exprs, expr_boolean(arena, sums->unordered),
                        expr_integer(arena, type_of(T_INT), key.len));
    EACH (name, key)
        PUSH(arena, args, expr_column(arena, plan_output(both, *name)));
    PUSH_ALL(arena, args, expr_columns(arena, both->outputs));
    args.len--;
    both = plan_extend(arena, both, function_apply(arena, &sort_key, type_of(T_BINARY), args), "");
    Plan *sorted = plan_above(arena, PLAN_SORT, both);
    PUSH(arena, sorted->order, expr_sort(arena, expr_column(arena, LAST(both->outputs)), false));
    return sorted;
}

Comparison *compare_rows(Binder *binder, Plan *left, Plan *right, CompareRules rules, Error *err)
{
    Arena *arena = binder->arena;
    Plan *const sides[] = { left, right };
    Comparison *result =
        NEW(arena, Comparison, .changed_by_column = NEW_ARRAY(arena, int64_t, left->outputs.len));
    Checksums *sums = NEW_ARRAY(arena, Checksums, 1);
    sums->unordered = rules.unordered;
    for (int i = 0; i < 2; i++) {
        sums->sign = i ? -1 : 1;
        Plan *summed = observe_rows(arena, sides[i], (Observer){ add_to_buckets, sums });
        if (!exec_drain(binder->session, summed, err))
            return NULL;
        result->sides[i].rows = atomic_exchange(&sums->rows, 0);
    }
    if (all_cancel(sums))
        return result;
    const Type *schema = plan_schema(arena, left);
    Pairing pairing = { binder,
                        schema,
                        rules,
                        result,
                        digest_new(arena, rules.unordered),
                        digest_new(arena, rules.unordered),
                        batch_new(arena, schema) };
    bool ran = exec_stream(binder->session, sort_suspects(arena, sides, rules.key, sums), pair_rows,
                           &pairing, err);
    pass_key(&pairing);
    return ran ? result : NULL;
}

static bool is_collection(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->function && (expr->flags & CALL_AGGREGATE) && expr_is_call(expr, "collect_list");
}

static bool collects(const Plan *plan, void *data)
{
    return plan_any_expr(plan, is_collection, data);
}

bool compare_ignores_order(const Plan *plan)
{
    return plan_any(plan, collects, NULL);
}
