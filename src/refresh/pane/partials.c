/* A sketch has no partial result that Spark could make. Its argument is one more key instead, since
 * it makes no difference how often a value comes. */
#include "refresh/pane/partials.h"

#include "exec/remote_observer.h"

bool pane_partials_suit(const CellLayout *layout)
{
    EACH (accumulator, layout->accumulators)
        if (accumulator->kind == ACCUMULATE_BAG || accumulator->kind == ACCUMULATE_MOMENTS)
            return false;
    return true;
}

static Expr *partial_result(Arena *arena, const Accumulator *accumulator)
{
    Expr *value = accumulator->value;
    switch (accumulator->kind) {
    case ACCUMULATE_COUNT:
        return value ? CALL(arena, "count", value) : observer_count(arena);
    case ACCUMULATE_WIDE_SUM:
        return CALL(arena, "sum",
                    expr_cast(arena, value,
                              type_decimal(arena, DECIMAL_MAX_PRECISION, value->type->scale),
                              CAST_ANSI));
    case ACCUMULATE_EXTREME:
        return CALL(arena, accumulator->variant ? "max" : "min", value);
    case ACCUMULATE_BIT_OR:
        return CALL(arena, accumulator->variant ? "bit_and" : "bit_or", value);
    case ACCUMULATE_BIT_XOR:
        return CALL(arena, "bit_xor", value);
    default:
        return CALL(arena, "sum", value);
    }
}

/* The same for all times of one pane. */
static Expr *pane_start(Arena *arena, Expr *time, PaneGrid grid)
{
    const Type *type = type_of(T_LONG);
    Expr *since =
        CALL(arena, "-", CALL(arena, "unix_micros", time), expr_integer(arena, type, grid.origin));
    return CALL(arena, "-", since,
                CALL(arena, "pmod", since, expr_integer(arena, type, grid.length)));
}

PanePartials *pane_partials(Binder *binder, Plan *rows, Expr *time, PaneGrid grid, Exprs keys,
                            const CellLayout *layout, Error *err)
{
    Arena *arena = binder->arena;
    Exprs groups = VEC_COPY(arena, keys), calls = { 0 };
    EACH (accumulator, layout->accumulators)
        if (accumulator->kind == ACCUMULATE_SKETCH)
            PUSH(arena, groups, accumulator->value);
        else
            PUSH(arena, calls, partial_result(arena, accumulator));
    if (time) {
        PUSH(arena, groups, bind_expression(binder, rows, pane_start(arena, time, grid), err));
        PUSH(arena, calls, CALL(arena, "max", time));
    }
    if ((time && !LAST(groups)) || !(rows = observer_groups(binder, rows, groups, calls, err)))
        return NULL;

    PanePartials *partials = NEW(arena, PanePartials, rows, .layout = *layout);
    partials->layout.accumulators = VEC_COPY(arena, layout->accumulators);
    Exprs columns = expr_columns(arena, rows->outputs);
    if (time)
        PUSH(arena, partials->values, LAST(columns));
    PUSH_ALL(arena, partials->values, ((Exprs){ columns.items, keys.len }));
    Expr **sketched = columns.items + keys.len, **result = columns.items + groups.len;
    EACH (accumulator, partials->layout.accumulators) {
        accumulator->value = accumulator->kind == ACCUMULATE_SKETCH ? *sketched++ : *result++;
        if (accumulator->kind == ACCUMULATE_COUNT)
            accumulator->kind = ACCUMULATE_SUM;
        PUSH(arena, partials->values, accumulator->value);
    }
    return partials;
}
