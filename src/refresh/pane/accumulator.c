/* An extreme is kept as an unsigned word that is greater for a better value, and AND as the OR of
 * complements, so that zero is the neutral value of every word. */
#include "refresh/pane/accumulator.h"

#include "refresh/pane/bag.h"
#include "refresh/pane/sketch.h"

#include <math.h>

enum { MOST_WORDS = 4 };
#define SIGN_BIT (UINT64_C(1) << 63)

typedef struct WideSum {
    uint64_t low, high;
    int64_t wraps; /* how often the total has left the range of 128 bits, upward less downward */
} WideSum;

typedef struct Moments {
    double count, mean, other_mean;
    double products; /* the sum of the products of the deviations */
} Moments;

static int word_count(AccumulatorKind kind)
{
    return kind == ACCUMULATE_WIDE_SUM  ? sizeof(WideSum) / sizeof(uint64_t)
           : kind == ACCUMULATE_MOMENTS ? sizeof(Moments) / sizeof(uint64_t)
                                        : 1;
}

static bool same_argument(const Expr *a, const Expr *b)
{
    return a && b ? expr_equal(a, b) : a == b;
}

int cell_layout_add(Arena *arena, CellLayout *layout, Accumulator accumulator)
{
    EACH (known, layout->accumulators)
        if (known->kind == accumulator.kind && known->variant == accumulator.variant &&
            same_argument(known->value, accumulator.value) &&
            same_argument(known->other, accumulator.other))
            return known - layout->accumulators.items;
    accumulator.word = layout->words;
    layout->words += word_count(accumulator.kind);
    PUSH(arena, layout->accumulators, accumulator);
    return layout->accumulators.len - 1;
}

const char *accumulator_describe(Arena *arena, const Accumulator *accumulator)
{
    static const char *const names[][4] = {
        [ACCUMULATE_SUM] = { "sum" },
        [ACCUMULATE_WIDE_SUM] = { "sum" },
        [ACCUMULATE_REAL_SUM] = { "sum" },
        [ACCUMULATE_EXTREME] = { "min", "max" },
        [ACCUMULATE_BIT_OR] = { "bit_or", "bit_and" },
        [ACCUMULATE_BIT_XOR] = { "bit_xor" },
        [ACCUMULATE_BAG] = { "least", "greatest", "list", "set" },
    };
    if (accumulator->kind == ACCUMULATE_COUNT)
        return "count";
    if (accumulator->kind == ACCUMULATE_MOMENTS)
        return "moments";
    const char *type = type_name(arena, accumulator->value->type);
    if (accumulator->kind == ACCUMULATE_SKETCH)
        return arena_printf(arena, "sketch(%d) of %s", accumulator->variant, type);
    return arena_printf(arena, "%s of %s", names[accumulator->kind][accumulator->variant], type);
}

static double real_of(uint64_t word)
{
    double real;
    memcpy(&real, &word, sizeof real);
    return real;
}

/* For the kinds that are one plain word. */
ALWAYS_INLINE uint64_t combine(AccumulatorKind kind, uint64_t a, uint64_t b)
{
    switch (kind) {
    case ACCUMULATE_REAL_SUM:
        return load_word(&(double){ real_of(a) + real_of(b) });
    case ACCUMULATE_EXTREME:
        return MAX(a, b);
    case ACCUMULATE_BIT_OR:
        return a | b;
    case ACCUMULATE_BIT_XOR:
        return a ^ b;
    default:
        return a + b;
    }
}

static Int128 wide_total(WideSum sum)
{
    return (Int128)((UInt128)sum.high << 64 | sum.low);
}

static void merge_wide_sums(uint64_t *words, Int128 more, int64_t wraps)
{
    WideSum sum;
    Int128 total;
    memcpy(&sum, words, sizeof sum);
    if (__builtin_add_overflow(wide_total(sum), more, &total))
        wraps += more < 0 ? -1 : 1;
    memcpy(words, &(WideSum){ total, (UInt128)total >> 64, sum.wraps + wraps }, sizeof sum);
}

static void merge_moments(uint64_t *words, Moments more)
{
    Moments sum;
    memcpy(&sum, words, sizeof sum);
    if (!more.count)
        return;
    double share = more.count / (sum.count + more.count);
    double step = more.mean - sum.mean, other_step = more.other_mean - sum.other_mean;
    sum.products += more.products + (sum.count ? step * other_step * sum.count * share : 0);
    sum.mean += step * share;
    sum.other_mean += other_step * share;
    sum.count += more.count;
    memcpy(words, &sum, sizeof sum);
}

static void merge_words(const Accumulator *accumulator, Boxes *boxes, uint64_t *into,
                        const uint64_t *from)
{
    union {
        WideSum sum;
        Moments moments;
    } more;
    switch (accumulator->kind) {
    case ACCUMULATE_WIDE_SUM:
        memcpy(&more.sum, from, sizeof more.sum);
        return merge_wide_sums(into, wide_total(more.sum), more.sum.wraps);
    case ACCUMULATE_MOMENTS:
        memcpy(&more.moments, from, sizeof more.moments);
        return merge_moments(into, more.moments);
    case ACCUMULATE_SKETCH:
        return sketch_merge(boxes, accumulator->variant, into, *from);
    case ACCUMULATE_BAG:
        return bag_merge(boxes, accumulator->variant, into, box_bytes(*from));
    default:
        *into = combine(accumulator->kind, *into, *from);
    }
}

void cell_merge(const CellLayout *layout, Boxes *boxes, uint64_t *into, const uint64_t *from)
{
    EACH (accumulator, layout->accumulators)
        merge_words(accumulator, boxes, into + accumulator->word, from + accumulator->word);
}

void cell_write(const CellLayout *layout, Boxes *boxes, const uint64_t *cell, Buffer *out)
{
    EACH (accumulator, layout->accumulators) {
        const uint64_t *words = cell + accumulator->word;
        if (accumulator->kind == ACCUMULATE_SKETCH)
            sketch_write(out, *words);
        else if (accumulator->kind == ACCUMULATE_BAG)
            bag_write(boxes, accumulator->variant, *words, out);
        else
            buffer_append(out, words, word_count(accumulator->kind) * sizeof *words);
    }
}

void cell_read(const CellLayout *layout, Boxes *boxes, Bytes bytes, uint64_t *cell)
{
    const char *at = bytes.data, *end = at + bytes.length;
    EACH (accumulator, layout->accumulators) {
        uint64_t *words = cell + accumulator->word;
        Bytes boxed;
        if (accumulator->kind == ACCUMULATE_SKETCH) {
            at = sized_read(at, end, &boxed);
            *words = sketch_read(boxes, boxed);
        } else if (accumulator->kind == ACCUMULATE_BAG) {
            at = sized_read(at, end, &boxed);
            bag_merge(boxes, accumulator->variant, words, boxed);
        } else {
            for (int i = 0; i < word_count(accumulator->kind); i++, at += sizeof *words)
                words[i] = load_word(at);
        }
    }
}

/* What turns a word into the value's own bits, and back, for all but floating-point extremes. */
static uint64_t word_mask(const Accumulator *accumulator)
{
    if (accumulator->kind == ACCUMULATE_EXTREME)
        return accumulator->variant ? SIGN_BIT : ~SIGN_BIT;
    return accumulator->kind == ACCUMULATE_BIT_OR && accumulator->variant ? UINT64_MAX : 0;
}

/* Floating-point bits that compare as signed integers, with NaN above all. It undoes itself. */
static uint64_t orderly(uint64_t bits)
{
    return bits ^ (uint64_t)((int64_t)bits >> 63) >> 1;
}

/* The cell of each row alone, for a kind that is one plain word. */
static void load_words(const Accumulator *accumulator, const Column *values, int64_t rows,
                       uint64_t *words)
{
    uint64_t mask = word_mask(accumulator);
    if (accumulator->kind == ACCUMULATE_COUNT) {
        for (int64_t row = 0; row < rows; row++)
            words[row] = 1;
    } else if (type_is_real(values->type)) {
        for (int64_t row = 0; row < rows; row++) {
            double real = values->type->kind == T_FLOAT ? VALUES(float, values)[row]
                                                        : VALUES(double, values)[row];
            uint64_t bits = load_word(&(double){ isnan(real) ? NAN : real });
            words[row] = accumulator->kind == ACCUMULATE_EXTREME ? orderly(bits) ^ mask : bits;
        }
    } else if (type_width(values->type) == sizeof *words) {
        for (int64_t row = 0; row < rows; row++)
            words[row] = VALUES(uint64_t, values)[row] ^ mask;
    } else {
        for (int64_t row = 0; row < rows; row++)
            words[row] = (uint64_t)column_integer(values, row) ^ mask;
    }
    for (int64_t row = 0; values && values->validity && row < rows; row++)
        words[row] = column_is_null(values, row) ? 0 : words[row];
}

/* Has the compiler make a loop of its own for each plain kind. */
#define FOR_PLAIN_KIND(kind, function, ...)                                                        \
    ((kind) == ACCUMULATE_REAL_SUM  ? function(ACCUMULATE_REAL_SUM, __VA_ARGS__)                   \
     : (kind) == ACCUMULATE_EXTREME ? function(ACCUMULATE_EXTREME, __VA_ARGS__)                    \
     : (kind) <= ACCUMULATE_SUM     ? function(ACCUMULATE_SUM, __VA_ARGS__)                        \
                                    : function(kind, __VA_ARGS__))

static bool is_plain(AccumulatorKind kind)
{
    return word_count(kind) == 1 && kind != ACCUMULATE_SKETCH && kind != ACCUMULATE_BAG;
}

ALWAYS_INLINE void add_words(AccumulatorKind kind, int word, const uint64_t *words, int64_t rows,
                             uint64_t *const *cells)
{
    for (int64_t row = 0; row < rows; row++)
        cells[row][word] = combine(kind, cells[row][word], words[row]);
}

static void add_row(const Accumulator *accumulator, Boxes *boxes, const Column *arguments,
                    int64_t row, uint64_t *words)
{
    if (accumulator->kind == ACCUMULATE_BAG) {
        if (!column_is_null(&arguments[1], row))
            bag_add(boxes, accumulator->variant, words, column_bytes(&arguments[1], row), arguments,
                    row);
    } else if (column_is_null(arguments, row)) {
        return;
    } else if (accumulator->kind == ACCUMULATE_SKETCH) {
        sketch_merge(boxes, accumulator->variant, words, sketch_of_value(boxes, arguments, row));
    } else if (accumulator->kind == ACCUMULATE_WIDE_SUM) {
        merge_wide_sums(words, column_integer(arguments, row), 0);
    } else if (!column_is_null(&arguments[1], row)) {
        double value = column_real(arguments, row), other = column_real(&arguments[1], row);
        merge_moments(words,
                      (Moments){ 1, value, other, isfinite(value) && isfinite(other) ? 0 : NAN });
    }
}

void cells_add_rows(const CellLayout *layout, Boxes *boxes, const Column *arguments, int64_t rows,
                    uint64_t *const *cells)
{
    EACH (accumulator, layout->accumulators) {
        if (is_plain(accumulator->kind)) {
            uint64_t words[BATCH_ROWS];
            load_words(accumulator, accumulator->value ? arguments : NULL, rows, words);
            FOR_PLAIN_KIND(accumulator->kind, add_words, accumulator->word, words, rows, cells);
        } else {
            for (int64_t row = 0; row < rows; row++)
                add_row(accumulator, boxes, arguments, row, cells[row] + accumulator->word);
        }
        arguments += (accumulator->value != NULL) + (accumulator->other != NULL);
    }
}

/* Ranges of one and two cells, which mix unpredictably, take no branch. */
ALWAYS_INLINE void fold_words(AccumulatorKind kind, int word, const uint64_t *const *cells,
                              const CellRange *ranges, int count, uint64_t *totals)
{
    for (int i = 0; i < count; i++) {
        CellRange range = ranges[i];
        uint64_t last = cells[range.last][word] & -(uint64_t)(range.last != range.first);
        uint64_t total = combine(kind, cells[range.first][word], last);
        for (uint32_t at = range.first + 1; at < range.last; at++)
            total = combine(kind, total, cells[at][word]);
        totals[i] = total;
    }
}

static void append_words(const Accumulator *accumulator, const uint64_t *words, int count,
                         Column *results)
{
    uint64_t mask = word_mask(accumulator);
    bool is_extreme = accumulator->kind == ACCUMULATE_EXTREME;
    bool reorders = is_extreme && type_is_real(results->type);
    if (type_width(results->type) == sizeof *words) {
        column_reserve(results, count);
        for (int i = 0; i < count; i++)
            VALUES(uint64_t, results)[i] = reorders ? orderly(words[i] ^ mask) : words[i] ^ mask;
        results->rows = count;
    } else {
        for (int i = 0; i < count; i++)
            if (reorders)
                column_append_real(results, real_of(orderly(words[i] ^ mask)));
            else
                column_append_integer(results, (int64_t)(words[i] ^ mask));
    }
    for (int i = 0; is_extreme && i < count; i++)
        if (!words[i])
            column_set_null(results, i);
}

static void append_moment(Moment moment, const uint64_t *words, Column *results)
{
    Moments sum;
    memcpy(&sum, words, sizeof sum);
    const double values[] = {
        [MOMENT_MEAN] = sum.mean,
        [MOMENT_OTHER_MEAN] = sum.other_mean,
        [MOMENT_PRODUCTS] = sum.products,
        [MOMENT_POPULATION_COVARIANCE] = sum.products / sum.count,
        [MOMENT_SAMPLE_COVARIANCE] = sum.products / (sum.count - 1),
    };
    if (moment == MOMENT_COUNT)
        column_append_integer(results, (int64_t)sum.count);
    else if (sum.count <= (moment == MOMENT_SAMPLE_COVARIANCE))
        column_append_null(results);
    else
        column_append_real(results, values[moment]);
}

static void append_result(const Accumulator *accumulator, Boxes *boxes, const uint64_t *words,
                          Column *results)
{
    if (accumulator->kind == ACCUMULATE_BAG)
        return bag_append_result(boxes, accumulator->variant, *words, results);
    if (accumulator->kind == ACCUMULATE_MOMENTS)
        return append_moment(accumulator->variant, words, results);
    WideSum sum;
    memcpy(&sum, words, sizeof sum);
    /* The step above a sum that can overflow refuses a total of more than 38 digits. */
    column_append_integer(results, sum.wraps ? (Int128)(~(UInt128)0 >> 1) : wide_total(sum));
}

static void count_sketches(const Accumulator *accumulator, Boxes *boxes,
                           const uint64_t *const *cells, const CellRange *ranges, int count,
                           uint64_t *counts)
{
    int word = accumulator->word;
    for (int i = 0; i < count; i++) {
        CellRange range = ranges[i];
        uint64_t sketch = cells[range.first][word];
        uint64_t differences = sketch ^ cells[range.last][word];
        for (uint32_t at = range.first + 1; at < range.last; at++)
            differences |= sketch ^ cells[at][word];
        if (differences) {
            sketch = 0;
            for (uint32_t at = range.first; at <= range.last; at++)
                sketch_merge(boxes, accumulator->variant, &sketch, cells[at][word]);
        }
        counts[i] = sketch & 1 ? 1 : sketch_count(accumulator->variant, sketch);
    }
}

void accumulator_results(const Accumulator *accumulator, Boxes *boxes, const uint64_t *const *cells,
                         const CellRange *ranges, int count, Column *results)
{
    AccumulatorKind kind = accumulator->kind;
    if (is_plain(kind) || kind == ACCUMULATE_SKETCH) {
        uint64_t words[BATCH_ROWS];
        if (kind == ACCUMULATE_SKETCH)
            count_sketches(accumulator, boxes, cells, ranges, count, words);
        else
            FOR_PLAIN_KIND(kind, fold_words, accumulator->word, cells, ranges, count, words);
        return append_words(accumulator, words, count, results);
    }
    for (int i = 0; i < count; i++) {
        uint64_t total[MOST_WORDS] = { 0 };
        for (uint32_t at = ranges[i].first; at <= ranges[i].last; at++)
            merge_words(accumulator, boxes, total, cells[at] + accumulator->word);
        append_result(accumulator, boxes, total, results);
    }
}
