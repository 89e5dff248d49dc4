/* sequence, of integers, dates or timestamps. */
#include "bind/coerce.h"
#include "bind/functions/collection.h"
#include "bind/functions/local_time.h"

/* One step; only one of the members is not zero, unless it is a DAY TO SECOND interval. */
typedef struct Stride {
    int64_t months, days, units;
} Stride;

static Stride stride_of(const KernelCall *call, int64_t row, bool rising)
{
    if (call->arg_count == 2)
        return type_is_integral(call->args->type) ? (Stride){ .units = rising ? 1 : -1 }
                                                  : (Stride){ .days = rising ? 1 : -1 };
    int64_t step = column_integer(&call->args[2], row);
    switch (call->args[2].type->kind) {
    case T_YEAR_MONTH:
        return (Stride){ .months = step };
    case T_DAY_TIME:
        return (Stride){ .days = step / MICROS_PER_DAY, .units = step % MICROS_PER_DAY };
    default:
        return (Stride){ .units = step };
    }
}

/* Each element is reckoned from the start, so that the 31st comes back after a shorter month. */
static void sequence_row(KernelCall *call, int64_t row)
{
    const Type *type = call->args->type;
    int64_t scale = type->kind == T_DATE ? MICROS_PER_DAY : 1;
    Int128 start = column_integer(&call->args[0], row) * scale;
    Int128 stop = column_integer(&call->args[1], row) * scale;
    Stride stride = stride_of(call, row, start <= stop);
    Int128 step = (Int128)(stride.months * 28 + stride.days) * MICROS_PER_DAY + stride.units;
    if (start != stop && (!step || (step > 0) != (stop > start))) {
        kernel_fail(call, "INVALID_PARAMETER_VALUE.SEQUENCE_STEP",
                    "the step of a sequence must lead from its start towards its stop");
        return;
    }
    if (type->kind == T_DATE && !stride.months && !stride.days) {
        kernel_fail(call, "INVALID_PARAMETER_VALUE.SEQUENCE_STEP",
                    "a sequence of dates needs a step of at least a day");
        return;
    }
    if (start != (int64_t)start || stop != (int64_t)stop)
        kernel_reject_overflow(call);
    if (call->error.code || !kernel_check_count(call, step ? (stop - start) / step : 0))
        return;
    Column *items = call->result->children;
    int64_t first = items->rows;
    for (int64_t i = 0; step || !i; i++) {
        int64_t value = start;
        if (!timestamp_add(&value, i * stride.months, i * stride.days, (Int128)i * stride.units,
                           kernel_zone(call, type)) ||
            (step > 0 ? value > stop : value < stop))
            break;
        column_append_integer(items, floor_div(value, scale));
    }
    column_append_slice(call->result, first);
}

static Expr *resolve_sequence(Binder *binder, Expr *call, Error *err)
{
    const Type *step = call->args.len == 3 ? call->args.items[2]->type : NULL;
    Exprs unified = { call->args.items, step && !type_is_interval(step) ? 3 : 2 };
    const Type *type = coerce_all(binder, unified, "sequence", err);
    bool timed = type && type_is_datetime(type);
    if (!type || !(timed || type_is_integral(type)) || (step && type_is_interval(step) != timed))
        return function_mismatch(binder, call, "SEQUENCE_WRONG_INPUT_TYPES", err,
                                 "it takes integers, or dates or timestamps and an interval");
    call->type = type_array(binder->arena, type);
    return call;
}

const Function sequence_functions[] = {
    { "sequence", "any, any, any?", NULL, FN_RAISES, resolve_sequence, .row = sequence_row,
      .doc = "An array from a start to a stop, by a step." },
    { 0 },
};
