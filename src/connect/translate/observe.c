/* connect/translate/observe.c: DataFrame.observe: aggregates that a client is sent beside the
 * result of an action. They are computed by a query of their own ahead of the action, which may be
 * a write to what they read. */
#include "connect/translate/translation.h"

#include "base/decimal.h"
#include "connect/types.h"
#include "exec/exec.h"

#define SET(field, value) PB(Expression_Literal_set_##field)(literal, value)

static void write_decimal(Request *request, const Expr *value, PB(Expression_Literal) * literal)
{
    char text[NUMBER_TEXT_MAX];
    decimal_format(text, (Decimal){ value->value.integer, value->type->scale });
    PB(Expression_Literal_Decimal_set_value)(
        PB(Expression_Literal_mutable_decimal)(literal, request->messages),
        VIEW(arena_strdup(request->arena, text)));
}

static bool write_literal(Request *request, const Column *column, PB(Expression_Literal) * literal,
                          Error *err)
{
    const Type *type = column->type;
    const Expr *expr = type_is_nested(type) ? NULL : expr_value(request->arena, column, 0);
    if (!expr || type->kind == T_YEAR_MONTH)
        return fail_unsupported(err, NOWHERE,
                                arena_printf(request->arena, "observing a value of type %s",
                                             type_sql(request->arena, type)));
    Value value = expr->value;
    if (value.is_null)
        SET(null, type_to_message(request, type_of(T_VOID)));
    else if (type->kind == T_BOOLEAN)
        SET(boolean, value.integer);
    else if (type_is_integral(type))
        SET(long, value.integer);
    else if (type->kind == T_DECIMAL)
        write_decimal(request, expr, literal);
    else if (type_is_numeric(type))
        SET(double, value.real);
    else if (type->kind == T_STRING)
        SET(string, upb_StringView_FromDataAndSize(value.text, value.length));
    else if (type->kind == T_BINARY)
        SET(binary, upb_StringView_FromDataAndSize(value.text, value.length));
    else if (type->kind == T_DATE)
        SET(date, value.integer);
    else if (type->kind == T_TIMESTAMP)
        SET(timestamp, value.integer);
    else if (type->kind == T_TIMESTAMP_NTZ)
        SET(timestamp_ntz, value.integer);
    else
        SET(day_time_interval, value.integer);
    return true;
}

static bool send_metrics(Request *request, upb_StringView name, const Plan *metrics, Error *err)
{
    Plan *bound = bind_query(request_binder(request), metrics, err);
    const Batch *row = bound ? exec_collect(request->arena, request->session, bound, err) : NULL;
    if (!row)
        return false;
    if (row->rows != 1)
        return fail(err, "INVALID_OBSERVED_METRICS", metrics->span,
                    "observe takes only aggregates");
    PB(ExecutePlanResponse) *response = request_response(request);
    PB(ExecutePlanResponse_ObservedMetrics) *observed =
        PB(ExecutePlanResponse_add_observed_metrics)(response, request->messages);
    PB(ExecutePlanResponse_ObservedMetrics_set_name)(observed, name);
    for (int i = 0; i < bound->outputs.len; i++) {
        PB(ExecutePlanResponse_ObservedMetrics_add_keys)(
            observed, VIEW(bound->outputs.items[i]->name), request->messages);
        if (!write_literal(
                request, &row->columns[i],
                PB(ExecutePlanResponse_ObservedMetrics_add_values)(observed, request->messages),
                err))
            return false;
    }
    return request_send(request, response, err);
}

Plan *translate_observation(Request *request, const PB(CollectMetrics) * message, Error *err)
{
    Plan *metrics = translate_step(request, STEP_AGGREGATE, PB(CollectMetrics_input)(message), err);
    if (!metrics ||
        !EXPRESSIONS(request, PB(CollectMetrics_metrics), message, &metrics->exprs, err))
        return NULL;
    bool is_action =
        request->operation && !request->server->pipeline && !plan_is_streaming(metrics);
    return !is_action || send_metrics(request, PB(CollectMetrics_name)(message), metrics, err)
               ? metrics->inputs.items[0]
               : NULL;
}
