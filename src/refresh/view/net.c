#include "refresh/view/net.h"

#include "bind/clauses.h"
#include "bind/function.h"
#include "exec/remote_observer.h"
#include "refresh/rows.h"

#include <stdatomic.h>

Plan *net_signed(Arena *arena, Plan *rows, int sign)
{
    return rows ? plan_extend(arena, rows, expr_integer(arena, type_of(T_INT), sign), "sign")
                : NULL;
}

typedef struct Tally {
    _Atomic int64_t gained, lost;
    _Atomic bool repeats;
} Tally;

static bool tally_rows(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                       [[maybe_unused]] Error *err)
{
    const int64_t *counts = batch->columns->values;
    int64_t gained = 0, lost = 0, distinct = 0;
    for (int64_t row = 0; row < batch->rows; row++) {
        gained += MAX(counts[row], 0);
        lost += MAX(-counts[row], 0);
        distinct += keep[row] = counts[row] != 0;
    }
    Tally *tally = data;
    tally->gained += gained;
    tally->lost += lost;
    tally->repeats |= gained + lost > distinct;
    return true;
}

static Plan *tally_by_plans(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    Expr *cancels = CALL(arena, "=", node->exprs.items[0], expr_integer(arena, type_of(T_LONG), 0));
    return observer_by_counts(binder, node, err)
               ? observer_keep(binder, node, CALL(arena, "not", cancels), err)
               : NULL;
}

static Expr *add_aggregate(Arena *arena, Plan *groups, const Function *function, const Type *type,
                           Attribute *column)
{
    Expr *call = APPLY(arena, function, type, expr_column(arena, column));
    call->flags |= CALL_AGGREGATE;
    return plan_aggregate_output(arena, groups, call);
}

/* The columns in their order, and then the sum of the signs. */
static Plan *sum_signs(Arena *arena, Plan *rows, const bool *compared)
{
    static const Function sum = { "sum", .sql = "sum($1)" }, max = { "max", .sql = "max($1)" };
    int width = rows->outputs.len - 1;
    Attributes keys = { 0 };
    for (int i = 0; i < width; i++)
        if (compared[i])
            PUSH(arena, keys, rows->outputs.items[i]);
    Plan *groups = plan_aggregate(arena, rows, keys);
    Exprs columns = expr_columns(arena, rows->outputs);
    for (int i = 0; i < width; i++)
        if (!compared[i])
            columns.items[i] =
                add_aggregate(arena, groups, &max, columns.items[i]->type, rows->outputs.items[i]);
    LAST(columns) = add_aggregate(arena, groups, &sum, type_of(T_LONG), LAST(rows->outputs));
    return rows_values(arena, groups, columns);
}

bool net_of(Binder *binder, Plan *added, Plan *removed, const bool *compared, Net *net, Error *err)
{
    Arena *arena = binder->arena;
    Plan *rows = rows_union(arena, net_signed(arena, added, 1), net_signed(arena, removed, -1));
    Attributes outputs = VEC_COPY(arena, rows->outputs);
    rows = sum_signs(arena, rows, compared);
    Attribute *count = LAST(rows->outputs);
    Tally tally = { 0 };
    rows = plan_observe(arena, rows, VEC_OF(arena, Exprs, expr_column(arena, count)),
                        NEW(arena, Observer, tally_rows, &tally, .by_plans = tally_by_plans));
    rows = rows_number(arena, rows, (Exprs){ 0 }, (Exprs){ 0 });
    Attribute *number = LAST(rows->outputs);
    Attributes order = VEC_COPY(arena, rows->outputs);
    order.items[order.len - 2] = number;
    LAST(order) = count;
    if (!(rows = rows_hold(binder, plan_keep(arena, rows, order), NULL, err)))
        return false;
    for (int i = 0; i < outputs.len - 1; i++) /* kept rows are read by position */
        rows->outputs.items[i] = outputs.items[i];
    *net = (Net){ rows, tally.gained, tally.lost, tally.repeats };
    return true;
}

/* How often a row came, or for the sign -1 how often it went. */
static Expr *times(Arena *arena, const Plan *rows, int sign)
{
    static const Function product = { "product", .sql = "$1 * $2" };
    return APPLY(arena, &product, type_of(T_LONG), expr_column(arena, LAST(rows->outputs)),
                 expr_integer(arena, type_of(T_LONG), sign));
}

static Plan *where_at_most(Arena *arena, Plan *rows, Expr *value, Expr *bound)
{
    static const Function at_most = { "at_most", .sql = "$1 <= $2" };
    return plan_filter(arena, rows, APPLY(arena, &at_most, type_of(T_BOOLEAN), value, bound));
}

static Plan *of_sign(Arena *arena, Plan *rows, int sign)
{
    return where_at_most(arena, rows, expr_integer(arena, type_of(T_LONG), 1),
                         times(arena, rows, sign));
}

Plan *net_rows(Arena *arena, const Net *net, int sign)
{
    static const Function copies = { "copies",
                                     .sql = "list_transform(range($1), lambda i: {'f0': i})" };
    if (!(sign > 0 ? net->gained : net->lost))
        return NULL;
    Plan *rows = of_sign(arena, net->rows, sign);
    if (net->repeats) {
        Attribute *copy = attribute_new(arena, "copy", type_of(T_LONG));
        const Type *element = type_struct(arena, VEC_OF(arena, Fields, { copy->name, copy->type }));
        rows = plan_generate(
            arena, rows,
            APPLY(arena, &copies, type_array(arena, element), times(arena, rows, sign)),
            VEC_OF(arena, Attributes, copy));
    }
    return plan_keep(arena, rows, (Attributes){ rows->outputs.items, net->rows->outputs.len - 2 });
}

Plan *net_match(Binder *binder, const Net *net, Plan *stored, const bool *compared, Error *err)
{
    Arena *arena = binder->arena;
    Plan *gone = plan_rename(arena, of_sign(arena, net->rows, -1));
    int width = gone->outputs.len - 2;
    Exprs theirs = { 0 }, ours = { 0 };
    for (int i = 0; i < width; i++)
        if (compared[i]) {
            PUSH(arena, theirs, expr_column(arena, stored->outputs.items[i]));
            PUSH(arena, ours, expr_column(arena, gone->outputs.items[i]));
        }
    Expr *equal = rows_equal(binder, theirs, ours, err);
    if (!equal)
        return NULL;
    Plan *pairs = rows_number(arena, plan_join(arena, JOIN_INNER, stored, gone, equal),
                              VEC_OF(arena, Exprs, expr_column(arena, gone->outputs.items[width])),
                              (Exprs){ 0 });
    pairs = where_at_most(arena, pairs, expr_column(arena, LAST(pairs->outputs)),
                          times(arena, gone, -1));
    return plan_keep(arena, pairs, stored->outputs);
}
