/* window(time, width [, slide [, start]]): tumbling and sliding windows of event time. */
#include "base/interval.h"
#include "bind/clauses.h"
#include "bind/coerce.h"
#include "bind/function.h"

enum { MOST_WINDOWS_PER_ROW = 100000 };

/* Of a time, and the width, slide and start in microseconds: counts down from the last start at
 * or before the time. */
static const Function covering_windows = {
    "window",
    .flags = FN_GENERATOR,
    .sql = "list_transform(range(epoch_us($1) - ((epoch_us($1) - $4) % $3 + $3) % $3, "
           "epoch_us($1) - $2, -$3), "
           "lambda s: {'f0': {'f0': make_timestamp(s), 'f1': make_timestamp(s + $2)}})",
};

typedef struct WindowCalls {
    Arena *arena;
    VEC(const Expr *) found;
} WindowCalls;

static bool collect_call(const Expr *expr, void *data)
{
    WindowCalls *calls = data;
    if ((expr_is_call(expr, "window") || expr_is_call(expr, "session_window")) && !expr->function)
        PUSH(calls->arena, calls->found, expr);
    return false;
}

static bool bind_duration(Binder *binder, const Expr *expr, int64_t *micros, Error *err)
{
    if (expr->kind == EXPR_LITERAL && expr->type->kind == T_DAY_TIME) {
        *micros = expr->value.integer;
        return true;
    }
    Expr *text = bind_literal(binder, expr, T_STRING, "a window's duration", err);
    return text && (interval_parse_duration(text->value.text, micros, err) ||
                    error_locate(err, expr->span));
}

static Expr *bind_windows_of(Binder *binder, const Plan *input, const Expr *call, Error *err)
{
    Arena *arena = binder->arena;
    Exprs args = call->args;
    if (expr_is_call(call, "session_window"))
        return fail_unsupported(err, call->span, call->name);
    if (args.len < 2 || args.len > 4)
        return fail(err, "WRONG_NUM_ARGS.WITHOUT_SUGGESTION", call->span,
                    "window takes a time, a width, and maybe a slide and a start");
    Expr *time = bind_expression(binder, input, args.items[0], err);
    if (time && time->type->kind != T_TIMESTAMP_NTZ)
        time = cast_to(binder, time, type_of(T_TIMESTAMP), CAST_SESSION, err);
    int64_t width, slide, start = 0;
    if (!time || !bind_duration(binder, args.items[1], &width, err) ||
        !bind_duration(binder, args.items[args.len > 2 ? 2 : 1], &slide, err) ||
        (args.len > 3 && !bind_duration(binder, args.items[3], &start, err)))
        return NULL;
    if (slide <= 0 || slide > width || llabs(start) >= slide ||
        width / slide > MOST_WINDOWS_PER_ROW)
        return fail(
            err, "DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION", call->span,
            "a window's slide must be above zero and its start, and its width from 1 to %d slides",
            MOST_WINDOWS_PER_ROW);
    const Type *bounds =
        type_struct(arena, VEC_OF(arena, Fields, { "start", time->type }, { "end", time->type }));
    const Type *type =
        type_array(arena, type_struct(arena, VEC_OF(arena, Fields, { "window", bounds })));
    const Type *micros = type_of(T_LONG);
    return APPLY(arena, &covering_windows, type, time, expr_integer(arena, micros, width),
                 expr_integer(arena, micros, slide), expr_integer(arena, micros, start));
}

bool bind_time_window(Binder *binder, const Plan *select, Plan **input, Attribute **window,
                      Error *err)
{
    Arena *arena = binder->arena;
    WindowCalls calls = { arena };
    plan_any_expr(select, collect_call, &calls);
    Expr *windows = NULL;
    EACH (call, calls.found) {
        Expr *bound = bind_windows_of(binder, *input, *call, err);
        if (!bound)
            return false;
        if (windows && !expr_equal(windows, bound))
            return fail(err, "MULTIPLE_TIME_WINDOWS", (*call)->span,
                        "a SELECT can have only one window(...)");
        windows = bound;
    }
    if (!windows)
        return true;
    Attributes columns = { 0 };
    if (!generator_columns(binder, windows, (Names){ 0 }, &columns, err))
        return false;
    *window = columns.items[0];
    *input = plan_hide_last(arena, plan_generate(arena, *input, windows, columns));
    return true;
}
