/* A sample cuts each column into ranges that hold equally many rows, so neither its type nor its
 * skew matters. A row's place is the bits of its ranges' numbers, interleaved. */
#include "write/zorder.h"

#include "bind/fields.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "write/clustering.h"

#include <math.h>

enum { RANK_BITS = 10, PLACE_BITS = 62, SAMPLE_ROWS = 1 << 15 };

typedef struct Cut {
    int64_t least;   /* the row of the sample that starts the range */
    int first, last; /* the ranks that it covers; several for a frequent value */
    int64_t share;   /* of a row's place */
} Cut;

/* One column's share of the place. */
typedef struct Axis {
    const Column *sample;
    int bits, stride, offset;
    VEC(Cut) cuts;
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

static bool is_below(const Column *a, int64_t a_row, const Column *b, int64_t b_row)
{
    if (type_is_text(a->type))
        return bytes_compare(column_bytes(a, a_row), column_bytes(b, b_row)) < 0;
    if (a->type->kind != T_FLOAT && a->type->kind != T_DOUBLE)
        return column_integer(a, a_row) < column_integer(b, b_row);
    double left = column_real(a, a_row), right = column_real(b, b_row);
    return left < right || (isnan(right) && !isnan(left));
}

static int64_t spread_bits(const Axis *axis, int rank)
{
    int64_t spread = 0;
    for (int bit = 0; bit < axis->bits; bit++)
        spread |= (int64_t)(rank >> bit & 1) << (bit * axis->stride + axis->offset);
    return spread;
}

static void cut_into_ranges(Arena *arena, Axis *axis, int64_t sampled)
{
    for (int rank = 0; rank < 1 << axis->bits; rank++) {
        int64_t least = rank * sampled >> axis->bits;
        if (rank && !is_below(axis->sample, LAST(axis->cuts).least, axis->sample, least))
            LAST(axis->cuts).last = rank;
        else
            PUSH(arena, axis->cuts, (Cut){ least, rank, rank });
    }
    EACH (cut, axis->cuts)
        cut->share = spread_bits(axis, (cut->first + cut->last) / 2);
}

/* (the key, its Axis). NULL goes with the first range. */
static void find_shares(KernelCall *call)
{
    const Axis *axis = (const Axis *)(intptr_t)kernel_constant(call, 1)->integer;
    for (int64_t row = 0; row < call->rows; row++) {
        const Cut *cut = axis->cuts.items;
        for (int left = column_is_null(call->args, row) ? 1 : axis->cuts.len, half; left > 1;
             left -= half) {
            half = left / 2;
            cut += is_below(call->args, row, axis->sample, cut[half].least) ? 0 : half;
        }
        APPEND(int64_t, call->result, cut->share);
    }
}

static Expr *place_of(Binder *binder, Plan *rows, int64_t count, Exprs keys, Error *err)
{
    static const Function ranking = { "zorder", .batch = find_shares };
    Arena *arena = binder->arena;
    const Type *number = type_of(T_LONG);
    Expr *place = expr_integer(arena, number, 0);
    for (int i = 0; place && i < keys.len; i++) {
        const Batch *values = sample(binder, rows, count, keys.items[i], err);
        if (!values)
            return NULL;
        if (!values->rows)
            continue;
        Axis *axis = NEW(arena, Axis, values->columns, MIN(RANK_BITS, PLACE_BITS / keys.len),
                         keys.len, keys.len - 1 - i);
        cut_into_ranges(arena, axis, values->rows);
        Expr *handle = expr_integer(arena, number, (intptr_t)axis);
        place = FUNCTION(binder, err, "|", place,
                         APPLY(arena, &ranking, number, keys.items[i], handle));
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
    return place ? sort_by(arena, rows, VEC_OF(arena, Exprs, place)) : NULL;
}
