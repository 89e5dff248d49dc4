/* A call that no accumulator computes keeps what it reads of each row, and is itself run over that
 * list in a subquery, which is right for any aggregate. */
#include "refresh/pane/accumulator_calls.h"

#include "bind/clauses.h"
#include "bind/function.h"
#include "refresh/pane/bag.h"
#include "refresh/pane/sketch.h"
#include "refresh/rows.h"

#define F(...) FUNCTION(calls->binder, err, __VA_ARGS__)

/* NULL in the rows that the call's FILTER leaves out. */
static Expr *filtered(const AccumulatorCalls *calls, const Expr *call, Expr *value, Error *err)
{
    return call->filter ? F("case", call->filter, value) : value;
}

static Expr *result_of(AccumulatorCalls *calls, Accumulator accumulator)
{
    Arena *arena = calls->binder->arena;
    int position = cell_layout_add(arena, &calls->layout, accumulator);
    if (position == calls->results.len)
        PUSH(arena, calls->results, attribute_new(arena, "", accumulator.type));
    return expr_column(arena, calls->results.items[position]);
}

/* Over the call's first argument. */
static Expr *accumulate(AccumulatorCalls *calls, const Expr *call, AccumulatorKind kind,
                        int variant, Error *err)
{
    Expr *value = filtered(calls, call, call->args.items[0], err);
    if (!value)
        return NULL;
    if (kind == ACCUMULATE_COUNT && value->kind == EXPR_LITERAL && !value->value.is_null)
        value = NULL;
    const Type *type = kind == ACCUMULATE_COUNT ? type_of(T_LONG) : call->type;
    Expr *other = kind == ACCUMULATE_MOMENTS ? call->args.items[1] : NULL;
    return result_of(calls, (Accumulator){ kind, variant, type, value, other });
}

static Expr *null_without_values(AccumulatorCalls *calls, const Expr *call, Expr *result,
                                 Error *err)
{
    Expr *none = expr_integer(calls->binder->arena, type_of(T_LONG), 0);
    return F("case", F(">", accumulate(calls, call, ACCUMULATE_COUNT, 0, err), none), result);
}

static Expr *accumulate_sum(AccumulatorCalls *calls, const Expr *call, Error *err)
{
    TypeKind type = call->type->kind;
    AccumulatorKind kind = type == T_DOUBLE ? ACCUMULATE_REAL_SUM
                           : type == T_LONG ? ACCUMULATE_SUM
                                            : ACCUMULATE_WIDE_SUM;
    return null_without_values(calls, call, accumulate(calls, call, kind, 0, err), err);
}

/* Bytes that compare as `key` does, which may be NULL, and then as the order of arrival. */
static Expr *rank_of(AccumulatorCalls *calls, Expr *key, bool by_arrival, Error *err)
{
    Arena *arena = calls->binder->arena;
    Exprs parts = { 0 };
    if (key)
        PUSH(arena, parts, key);
    if (by_arrival) {
        calls->arrival = calls->arrival ?: attribute_new(arena, ARRIVAL_COLUMN, type_of(T_LONG));
        PUSH(arena, parts, expr_integer(arena, type_of(T_LONG), calls->batch_number));
        PUSH(arena, parts, expr_column(arena, calls->arrival));
    }
    if (!parts.len)
        return expr_string(arena, "");
    Expr *rank = function_call(calls->binder, "struct", parts, err);
    rank = rank ? function_sort_key(arena, rank) : NULL;
    return key ? F("case", F("isnotnull", key), rank) : rank;
}

static Expr *keep_in_bag(AccumulatorCalls *calls, const Expr *call, BagKind kind, Expr *value,
                         Expr *rank, Error *err)
{
    if (!(value = filtered(calls, call, value, err)) || !(rank = filtered(calls, call, rank, err)))
        return NULL;
    const Type *type = kind == BAG_LIST || kind == BAG_SET
                           ? type_array(calls->binder->arena, value->type)
                           : value->type;
    return result_of(calls, (Accumulator){ ACCUMULATE_BAG, kind, type, value, rank });
}

static Expr *pick(AccumulatorCalls *calls, const Expr *call, bool greatest, Expr *key,
                  bool by_arrival, Error *err)
{
    return keep_in_bag(calls, call, greatest ? BAG_GREATEST : BAG_LEAST, call->args.items[0],
                       rank_of(calls, key, by_arrival, err), err);
}

static Expr *accumulate_extreme(AccumulatorCalls *calls, const Expr *call, bool greatest,
                                Error *err)
{
    const Type *type = call->type;
    if (type_width(type) > 8 || type_is_nested(type))
        return pick(calls, call, greatest, call->args.items[0], false, err);
    Expr *extreme = accumulate(calls, call, ACCUMULATE_EXTREME, greatest, err);
    if (type->kind != T_LONG && type->kind != T_DAY_TIME)
        return extreme;
    Expr *far_end = expr_integer(calls->binder->arena, type, greatest ? INT64_MIN : INT64_MAX);
    return F("coalesce", extreme, null_without_values(calls, call, far_end, err));
}

static Expr *collect(AccumulatorCalls *calls, const Expr *call, Expr *value, Error *err)
{
    bool is_set = call->flags & CALL_DISTINCT;
    return keep_in_bag(calls, call, is_set ? BAG_SET : BAG_LIST, value,
                       rank_of(calls, NULL, !is_set, err), err);
}

static Expr *run_over_kept_rows(AccumulatorCalls *calls, const Expr *call, Error *err)
{
    Arena *arena = calls->binder->arena;
    Attributes offered = rows_all_columns(arena, calls->input), read = { 0 };
    Exprs fields = { 0 };
    bool reads_any = expr_any(call, expr_is_subquery, NULL);
    EACH (column, offered)
        if ((reads_any || expr_any(call, expr_is_attribute, *column)) &&
            expr_intern(arena, &fields, expr_column(arena, *column)) == read.len)
            PUSH(arena, read, *column);
    if (!read.len) {
        PUSH(arena, read, attribute_new(arena, "", type_of(T_BOOLEAN)));
        PUSH(arena, fields, expr_boolean(arena, true));
    }
    Expr *kept = collect(calls, call, function_call(calls->binder, "struct", fields, err), err);
    if (!kept)
        return NULL;
    Plan *rows = plan_generate(arena, plan_one_row(arena), kept, read);
    Plan *total = plan_aggregate(arena, rows, (Attributes){ 0 });
    plan_aggregate_output(arena, total, expr_copy(arena, call));
    return NEW(arena, Expr, EXPR_SCALAR_SUBQUERY, call->span, call->type, .query = total);
}

/* The position of the call's function among some names, or -1. */
static int find_function(const Expr *call, const char *const *names)
{
    const char *name = call->function->name;
    size_t length = strcspn(name, " ");
    for (int i = 0; names[i]; i++)
        if (strlen(names[i]) == length && strncmp(name, names[i], length) == 0)
            return i;
    return -1;
}
#define AMONG(call, ...) find_function(call, (const char *const[]){ __VA_ARGS__, NULL })

Expr *accumulate_call(AccumulatorCalls *calls, const Expr *call, Error *err)
{
    int which;
    if (call->order.len)
        return run_over_kept_rows(calls, call, err);
    if ((which = AMONG(call, "min", "max", "bool_and", "bool_or")) >= 0)
        return accumulate_extreme(calls, call, which % 2, err);
    if ((which = AMONG(call, "min_by", "max_by")) >= 0)
        return pick(calls, call, which, call->args.items[1], true, err);
    if ((which = AMONG(call, "first", "last")) >= 0)
        return pick(calls, call, which, NULL, true, err);
    if (AMONG(call, "collect_list") >= 0)
        return collect(calls, call, call->args.items[0], err);
    if (AMONG(call, "approx_count_distinct") >= 0)
        return accumulate(calls, call, ACCUMULATE_SKETCH, sketch_precision(call->value.real), err);
    if (call->flags & CALL_DISTINCT)
        return run_over_kept_rows(calls, call, err);
    if (AMONG(call, "count") >= 0)
        return accumulate(calls, call, ACCUMULATE_COUNT, 0, err);
    if (AMONG(call, "sum") >= 0)
        return accumulate_sum(calls, call, err);
    if ((which = AMONG(call, "bit_or", "bit_and", "bit_xor")) >= 0) {
        AccumulatorKind kind = which == 2 ? ACCUMULATE_BIT_XOR : ACCUMULATE_BIT_OR;
        return null_without_values(calls, call, accumulate(calls, call, kind, which % 2, err), err);
    }
    /* In the order of Moment. */
    which =
        AMONG(call, "regr_count", "regr_avgy", "regr_avgx", "regr_sxy", "covar_pop", "covar_samp");
    return which >= 0 ? accumulate(calls, call, ACCUMULATE_MOMENTS, which, err)
                      : run_over_kept_rows(calls, call, err);
}

void accumulate_latest(AccumulatorCalls *calls, Expr *time)
{
    result_of(calls, (Accumulator){ ACCUMULATE_EXTREME, 1, time->type, time });
}

Plan *accumulator_calls_input(const AccumulatorCalls *calls, Plan *rows)
{
    Arena *arena = calls->binder->arena;
    Attribute *name = calls->arrival;
    if (!name)
        return rows;
    Attribute *arrival = plan_expose_arrival(arena, &rows);
    rows = plan_extend(arena, rows,
                       arrival ? expr_column(arena, arrival) : expr_null(arena, name->type), "");
    LAST(rows->outputs) = name;
    return plan_hide_last(arena, rows);
}

Exprs accumulator_calls_arguments(const AccumulatorCalls *calls)
{
    Arena *arena = calls->binder->arena;
    Exprs arguments = { 0 };
    EACH (accumulator, calls->layout.accumulators) {
        if (accumulator->value)
            PUSH(arena, arguments, accumulator->value);
        if (accumulator->other)
            PUSH(arena, arguments, accumulator->other);
    }
    return arguments;
}

const char *accumulator_calls_describe(const AccumulatorCalls *calls)
{
    Arena *arena = calls->binder->arena;
    GString *text = arena_string(arena);
    EACH (accumulator, calls->layout.accumulators)
        g_string_append_printf(text, ", %s", accumulator_describe(arena, accumulator));
    return text->str;
}
