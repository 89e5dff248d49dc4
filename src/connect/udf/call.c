/* connect/udf/call.c: a Python function in an expression: how its call is bound and computed. */
#include "connect/udf/udf.h"

#include "arrow/ipc.h"
#include "base/zone.h"
#include "bind/functions/aggregate.h"

static bool check_argument(const Expr *call, const Expr *arg, Names keywords, Error *err)
{
    bool named = arg->kind == EXPR_NAMED;
    if (!arg->type)
        return fail(err, "INVALID_LAMBDA_FUNCTION_CALL.NON_HIGHER_ORDER_FUNCTION", arg->span,
                    "`%s` does not take a lambda", call->name);
    if (!named && keywords.len && *LAST(keywords))
        return fail(err, "UNEXPECTED_POSITIONAL_ARGUMENT", call->span,
                    "in the call of `%s`, an argument without a name follows one with a name",
                    call->name);
    EACH (keyword, keywords)
        if (named && strcmp(*keyword, arg->name) == 0)
            return fail(err,
                        "DUPLICATE_ROUTINE_PARAMETER_ASSIGNMENT.DOUBLE_NAMED_ARGUMENT_REFERENCE",
                        call->span, "`%s` is given `%s` twice", call->name, arg->name);
    return true;
}

bool udf_settle_call(Binder *binder, Expr *call, const Type *type, Error *err)
{
    Arena *arena = binder->arena;
    Names keywords = { 0 };
    EACH (arg, call->args) {
        if (!check_argument(call, *arg, keywords, err))
            return false;
        PUSH(arena, keywords, (*arg)->kind == EXPR_NAMED ? (*arg)->name : "");
        *arg = (*arg)->kind == EXPR_NAMED ? (*arg)->args.items[0] : *arg;
    }
    call->value.text = names_join(arena, keywords, ",");
    call->value.length = strlen(call->value.text);
    call->type = type;
    PUSH(arena, binder->view_texts, udf_of(call)->routine.version);
    return true;
}

static const Type *row_type(Arena *arena, Exprs values)
{
    Fields fields = { 0 };
    EACH (value, values)
        PUSH(arena, fields, (Field){ arena_printf(arena, "_%d", fields.len), (*value)->type });
    return type_struct(arena, fields);
}

/* The function of an array of its arguments' rows, which DuckDB gathers. */
static Expr *over_gathered_rows(Binder *binder, const Expr *call, Error *err)
{
    static const Function gather = { "gather", .sql = "list($1)" };
    Arena *arena = binder->arena;
    Exprs members = { 0 };
    EACH (arg, call->args) {
        PUSH(arena, members, expr_string(arena, arena_printf(arena, "_%d", members.len / 2)));
        PUSH(arena, members, *arg);
    }
    Expr *row = function_call(binder, "named_struct", members, err);
    if (!row)
        return NULL;
    Expr *outer = expr_copy(arena, call);
    Expr *rows = PART(arena, call, &gather, type_array(arena, row->type), row);
    outer->args = VEC_OF(arena, Exprs, rows);
    outer->flags &= ~(CALL_AGGREGATE | CALL_DISTINCT);
    outer->filter = NULL;
    outer->window = NULL;
    return outer;
}

static bool spans_partition(const Window *window)
{
    if (window->frame == FRAME_DEFAULT)
        return !window->order.len;
    return window->start.kind == BOUND_UNBOUNDED_PRECEDING &&
           window->end.kind == BOUND_UNBOUNDED_FOLLOWING;
}

/* Only a partition's first row gathers the partition and calls the function. The others take its
 * value, since to gather for each would take quadratic time. */
static Expr *once_per_partition(Binder *binder, Expr *call, Error *err)
{
    static const Function if_first = { "if_first", .sql = "CASE WHEN $1 = 1 THEN $2 END" },
                          reach = { "reach", .sql = "CASE WHEN $1 = 1 THEN 1 << 30 ELSE 0 END" },
                          first = { "first_value", .sql = "first_value($1)" };
    Arena *arena = binder->arena;
    Exprs partition = call->window->partition;
    Expr *number = function_apply(arena, function_find("row_number"), type_of(T_INT), (Exprs){ 0 });
    number->window = NEW(arena, Window, .partition = partition, .order = call->window->order);
    Exprs by_number = VEC_OF(arena, Exprs, expr_sort(arena, number, false));
    call->window = NEW(arena, Window, .partition = partition, .order = by_number,
                       .frame = FRAME_ROWS, .start = { BOUND_CURRENT_ROW },
                       .end = { BOUND_FOLLOWING, APPLY(arena, &reach, type_of(T_LONG), number) });
    Expr *value = over_gathered_rows(binder, call, err);
    if (!value)
        return NULL;
    Expr *shared =
        APPLY(arena, &first, call->type, APPLY(arena, &if_first, call->type, number, value));
    shared->window = NEW(arena, Window, .partition = partition, .order = by_number);
    return shared;
}

Expr *udf_resolve(Binder *binder, Expr *call, Error *err)
{
    const Udf *udf = udf_of(call);
    const Type *type =
        udf->shape == UDF_TABLE ? type_array(binder->arena, udf->result) : udf->result;
    if (!udf_settle_call(binder, call, type, err))
        return NULL;
    if (udf->shape != UDF_AGGREGATE)
        return call;
    return call->window && spans_partition(call->window) ? once_per_partition(binder, call, err)
                                                         : over_gathered_rows(binder, call, err);
}

typedef struct Caller {
    UdfTask *task;
    IpcEncoder *arguments;
    const Type *result; /* as the schema of one column */
    GString *input;
} Caller;

/* Lets an iterator run to its end. The query's rows are known by now, so it cannot fail them. */
static void finish_iterator(Caller *caller)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Batch *rows;
    if (udf_task_is_running(caller->task) && udf_task_close_input(caller->task, &err) &&
        !udf_task_read(arena, caller->task, caller->result, &rows, &err) &&
        error_is(&err, UDF_EXCEPTION))
        notice("after its last batch, %s", err.message);
}

static Caller *caller_new(const KernelCall *call)
{
    Arena *arena = call->arena;
    const Expr *expr = call->expr;
    UdfTask *task = udf_task_new(arena, expr, call->zone, call->instance, call->duck);
    IpcEncoder *encoder = ipc_encoder_new(arena, row_type(arena, expr->args), zone_id(call->zone));
    const Type *result = row_type(arena, VEC_OF(arena, Exprs, (Expr *)expr));
    return OWN(arena, NEW(arena, Caller, task, encoder, result, arena_string(arena)),
               finish_iterator);
}

static bool call_worker(KernelCall *call, Caller *caller, Error *err)
{
    Batch arguments = { call->rows, call->arg_count, (Column *)call->args };
    if (!ipc_encoder_add(caller->arguments, &arguments, err))
        return false;
    size_t length;
    const char *stream = ipc_encoder_finish(caller->arguments, &length);
    g_string_truncate(caller->input, 0);
    frame_append(caller->input, FRAME_PART, stream, length);
    frame_append(caller->input, udf_of(call->expr)->shape == UDF_ITERATOR ? FRAME_MORE : FRAME_LAST,
                 "", 0);
    if (!udf_task_feed(caller->task, caller->input, err))
        return false;
    Batch values = { 0, 1, call->result }, *part;
    while (udf_task_read(call->scratch, caller->task, caller->result, &part, err)) {
        if (!part)
            return values.rows == call->rows ||
                   fail(err, "INTERNAL_ERROR", NOWHERE, "a worker gave the wrong number of values");
        batch_append_all(&values, part);
    }
    return false;
}

void udf_kernel(KernelCall *call)
{
    if (!call->state)
        call->state = caller_new(call);
    call_worker(call, call->state, &call->error);
}
