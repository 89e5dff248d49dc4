/* LIMIT on a stream: the first rows to arrive, over all batches. Its state is their count. */
#include "refresh/stream/operator_rows.h"

#include "refresh/rows.h"
#include "refresh/stream/shape.h"

static const Bytes count_key = { "n", 1 };

static bool matches(const Plan *node)
{
    return node->kind == PLAN_LIMIT && node->limit && !node->offset &&
           shape_streams_unaggregated(node);
}

static bool prepare(Operator *op, [[maybe_unused]] Error *err)
{
    op->layout = "a count";
    return true;
}

static bool absorb(Operator *op, Plans inputs, Error *err)
{
    Arena *arena = op->binder->arena;
    Plan *input = inputs.items[0];
    int64_t given = 0, count;
    Bytes saved = state_get(op->state, count_key, STATE_FOREVER);
    if (saved.data)
        memcpy(&given, saved.data, sizeof given);
    Plan *rows =
        rows_hold(op->binder, plan_keep(arena, input, operator_columns(op, input, (Exprs){ 0 })),
                  &count, err);
    if (!rows)
        return false;
    count = CLAMP(op->node->limit->value.integer - given, 0, count);
    given += count;
    if (count)
        state_put(op->state, count_key, STATE_FOREVER, (Bytes){ (char *)&given, sizeof given });
    Plan *first = plan_above(arena, PLAN_LIMIT, plan_in_order_of_arrival(arena, rows));
    first->limit = expr_integer(arena, type_of(T_LONG), count);
    op->self = first;
    return true;
}

static Plan *emit(Operator *op, [[maybe_unused]] Error *err)
{
    return operator_output(op, op->self);
}

const OperatorKind limit_operator = { "a limit", matches, prepare, absorb, emit };
