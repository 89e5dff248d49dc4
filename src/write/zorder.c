/* A sample cuts each column into ranges that hold equally many rows, so neither its type nor its
 * skew matters. A row's place is the bits of its ranges' numbers, interleaved. Each column's bits
 * come from a tree of CASEs whose leaves have them spread out already, to be or-ed together. */
#include "write/zorder.h"

#include "bind/fields.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "write/clustering.h"

enum { RANK_BITS = 8, PLACE_BITS = 62, SAMPLE_ROWS = 1 << 15 };

typedef struct Range {
    Expr *least;
    int first, last; /* the ranks that it covers; several for a frequent value */
} Range;
typedef VEC(Range) Ranges;

/* One column's share of the place. */
typedef struct Axis {
    Binder *binder;
    Expr *key;
    int bits, stride, offset;
    Ranges ranges;
} Axis;

static Expr *bind_key(Binder *binder, const Plan *rows, const char *column, Error *err)
{
    Names path = clustering_path(binder->arena, plan_schema(binder->arena, rows), column, err);
    Expr *key = path.len ? expr_column(binder->arena, plan_output(rows, path.items[0])) : NULL;
    for (int i = 1; key && i < path.len; i++)
        key = field_access(binder, key, path.items[i], NOWHERE, err);
    return key;
}

static Plan *sort_by(Arena *arena, Plan *rows, Exprs keys)
{
    Plan *sort = plan_above(arena, PLAN_SORT, rows);
    EACH (key, keys)
        PUSH(arena, sort->order, expr_sort(arena, *key, false));
    return sort;
}

/* Values of the key, in order and without NULLs. */
static const Batch *sample(Binder *binder, Plan *rows, int64_t count, Expr *key, Error *err)
{
    Arena *arena = binder->arena;
    Expr *taken = FUNCTION(binder, err, "isnotnull", key);
    if (count > SAMPLE_ROWS) {
        Expr *share = expr_real(arena, type_of(T_DOUBLE), (double)SAMPLE_ROWS / count);
        Expr *draw = function_call(binder, "rand", (Exprs){ 0 }, err);
        taken = FUNCTION(binder, err, "and", taken, FUNCTION(binder, err, "<", draw, share));
    }
    if (!taken)
        return NULL;
    Plan *values = plan_project(arena, plan_filter(arena, rows, taken), VEC_OF(arena, Exprs, key),
                                VEC_OF(arena, Names, ""));
    return exec_collect(arena, binder->session,
                        sort_by(arena, values, expr_columns(arena, values->outputs)), err);
}

static Ranges cut_into_ranges(Arena *arena, const Batch *values, int bits)
{
    Ranges ranges = { 0 };
    for (int rank = 0; rank < 1 << bits; rank++) {
        Expr *least = expr_value(arena, values->columns, rank * values->rows >> bits);
        if (ranges.len && expr_equal(least, LAST(ranges).least))
            LAST(ranges).last = rank;
        else
            PUSH(arena, ranges, (Range){ least, rank, rank });
    }
    return ranges;
}

static int64_t spread_bits(const Axis *axis, int rank)
{
    int64_t spread = 0;
    for (int bit = 0; bit < axis->bits; bit++)
        spread |= (int64_t)(rank >> bit & 1) << (bit * axis->stride + axis->offset);
    return spread;
}

/* For a value in the ranges [from, to). NULL goes with the first. */
static Expr *search_ranges(const Axis *axis, int from, int to, Error *err)
{
    const Range *ranges = axis->ranges.items;
    if (to - from == 1)
        return expr_integer(axis->binder->arena, type_of(T_LONG),
                            spread_bits(axis, (ranges[from].first + ranges[from].last) / 2));
    int middle = (from + to) / 2;
    return FUNCTION(axis->binder, err, "case",
                    FUNCTION(axis->binder, err, ">=", axis->key, ranges[middle].least),
                    search_ranges(axis, middle, to, err), search_ranges(axis, from, middle, err));
}

static Expr *place_of(Binder *binder, Plan *rows, int64_t count, Exprs keys, Error *err)
{
    Expr *place = expr_integer(binder->arena, type_of(T_LONG), 0);
    for (int i = 0; place && i < keys.len; i++) {
        Axis axis = { binder, keys.items[i], MIN(RANK_BITS, PLACE_BITS / keys.len), keys.len,
                      keys.len - 1 - i };
        const Batch *values = sample(binder, rows, count, axis.key, err);
        if (!values)
            return NULL;
        if (!values->rows)
            continue;
        axis.ranges = cut_into_ranges(binder->arena, values, axis.bits);
        place = FUNCTION(binder, err, "|", place, search_ranges(&axis, 0, axis.ranges.len, err));
    }
    return place;
}

Plan *zorder_sort(Binder *binder, Plan *rows, int64_t count, Names columns, Error *err)
{
    Arena *arena = binder->arena;
    Exprs keys = { 0 };
    EACH (column, columns) {
        PUSH(arena, keys, bind_key(binder, rows, *column, err));
        if (!LAST(keys))
            return NULL;
    }
    if (keys.len == 1)
        return sort_by(arena, rows, keys);
    Expr *place = place_of(binder, rows, count, keys, err);
    return place ? sort_by(arena, rows, VEC_OF(arena, Exprs, place, keys.items[0])) : NULL;
}
