/* connect/udf/message.c: makes routines of the Python functions that a client sends. */
#include "connect/udf/message.h"

#include "bind/access.h"
#include "connect/client.h"
#include "connect/translate/translation.h"
#include "connect/types.h"
#include "connect/udf/udf.h"

#define INLINE(field) PB(CommonInlineUserDefinedFunction_##field)
#define INLINE_TABLE(field) PB(CommonInlineUserDefinedTableFunction_##field)

/* A worker unpickles a smaller function anew for each query, so that no state is carried over. */
enum { MODEL_BYTES = 32 << 10 };

/* The shape for each of pyspark's PythonEvalType. */
static const struct {
    int eval_type;
    UdfShape shape;
} shapes[] = {
    { 100, UDF_SCALAR },   { 101, UDF_SCALAR },   { 200, UDF_SCALAR },    { 250, UDF_SCALAR },
    { 204, UDF_ITERATOR }, { 251, UDF_ITERATOR }, { 202, UDF_AGGREGATE }, { 252, UDF_AGGREGATE },
    { 205, UDF_MAP },      { 207, UDF_MAP },      { 201, UDF_GROUPS },    { 206, UDF_GROUPS },
    { 209, UDF_GROUPS },   { 210, UDF_GROUPS },   { 215, UDF_GROUPS },    { 216, UDF_GROUPS },
    { 300, UDF_TABLE },    { 301, UDF_TABLE },    { 302, UDF_TABLE },
};

#define SHAPE(shape) (1U << (shape))
#define EXPRESSION_SHAPES (SHAPE(UDF_SCALAR) | SHAPE(UDF_ITERATOR) | SHAPE(UDF_AGGREGATE))

/* What the messages for a function and for a table function have in common. */
typedef struct Sent {
    upb_StringView name, code;
    int eval_type;
    bool deterministic;
    const PB(DataType) * result;
} Sent;

static bool find_shape(Arena *arena, Udf *udf, unsigned allowed, Error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        if (shapes[i].eval_type == udf->eval_type && (allowed & SHAPE(shapes[i].shape))) {
            udf->shape = shapes[i].shape;
            return udf->shape < UDF_MAP || udf->result->kind == T_STRUCT ||
                   fail(err, "INVALID_PLAN_INPUT", NOWHERE, "the schema must be a struct, not %s",
                        type_name(arena, udf->result));
        }
    return fail_unsupported(
        err, NOWHERE, arena_printf(arena, "a Python function of kind %d here", udf->eval_type));
}

static void fill_routine(Udf *udf, const char *name)
{
    unsigned flags = FN_ROUTINE | FN_RAISES | (udf->deterministic ? 0 : FN_RANDOM) |
                     (udf->shape == UDF_AGGREGATE ? FN_AGGREGATE : 0) |
                     (udf->shape == UDF_TABLE ? FN_GENERATOR : 0);
    udf->routine.row = (Function){ name, .flags = flags, .resolve = udf_resolve,
                                   .batch = udf_kernel, .doc = "A Python function." };
    if (udf->shape >= UDF_MAP) {
        udf->routine.bind_table = udf_bind_table;
        udf->routine.emit = udf_emit_apply;
    }
}

static bool find_workers(Request *request, Udf *udf, Error *err)
{
    const Interpreter *interpreter =
        request->server->interpreter ?: interpreter_find(request->arena, (Names){ 0 }, err);
    if (!interpreter)
        return false;
    udf->pool = worker_pool(interpreter);
    udf->owner = arena_strdup(request->arena, client_incarnation(request->client));
    return true;
}

/* `code` is a digest of the code. */
static const char *version_of(Arena *arena, const char *code, const Sent *sent, const Type *result)
{
    return arena_printf(arena, "%s %d %d %s", code, sent->eval_type, sent->deterministic,
                        type_name(arena, result));
}

/* The same function is one routine throughout a call, so that equal expressions are equal. */
static const Udf *udf_from(Request *request, const Sent *sent, unsigned allowed, Error *err)
{
    Arena *arena = request->arena;
    if (!access_require_owner(request->session, "run Python", err))
        return NULL;
    const Type *result = type_from_message(request, sent->result, err);
    if (!result)
        return NULL;
    g_autofree char *code = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, (const guchar *)sent->code.data, sent->code.size);
    const char *name = request_text(request, sent->name),
               *digest = version_of(arena, code, sent, result);
    EACH (known, request->functions)
        if (g_str_has_prefix((*known)->key, digest) && (allowed & SHAPE((*known)->shape)) &&
            strcmp((*known)->routine.row.name, name) == 0)
            return *known;
    static gint serial;
    Udf *udf =
        NEW(arena, Udf, .eval_type = sent->eval_type, .deterministic = sent->deterministic,
            .result = result, .code = { request_text(request, sent->code), sent->code.size },
            .key = arena_printf(arena, "%s %d", digest,
                                sent->code.size < MODEL_BYTES ? g_atomic_int_add(&serial, 1) : -1));
    if (!find_shape(arena, udf, allowed, err) || !find_workers(request, udf, err))
        return NULL;
    fill_routine(udf, name);
    /* Only a pipeline compares versions from one process to the next. */
    const char *steady =
        request->server->pipeline ? udf_fingerprint(arena, udf, request->session->duck, err) : code;
    if (!steady)
        return NULL;
    udf->routine.version = version_of(arena, steady, sent, result);
    PUSH(arena, request->functions, udf);
    return udf;
}

static const Udf *read_function(Request *request,
                                const PB(CommonInlineUserDefinedFunction) * message,
                                unsigned allowed, Error *err)
{
    const PB(PythonUDF) *python = message ? INLINE(python_udf)(message) : NULL;
    if (!python || !PB(PythonUDF_output_type)(python))
        return fail_unsupported(err, NOWHERE, "a function in Java or Scala");
    Sent sent = { INLINE(function_name)(message), PB(PythonUDF_command)(python),
                  PB(PythonUDF_eval_type)(python), INLINE(deterministic)(message),
                  PB(PythonUDF_output_type)(python) };
    return udf_from(request, &sent, allowed, err);
}

static const Udf *read_class(Request *request,
                             const PB(CommonInlineUserDefinedTableFunction) * message, Error *err)
{
    const PB(PythonUDTF) *python = INLINE_TABLE(python_udtf)(message);
    if (!python || !PB(PythonUDTF_return_type)(python)) {
        fail_unsupported(err, NOWHERE, "a Python table function with an `analyze` method");
        return error_hint(err, "Give it a returnType instead.");
    }
    Sent sent = { INLINE_TABLE(function_name)(message), PB(PythonUDTF_command)(python),
                  PB(PythonUDTF_eval_type)(python), INLINE_TABLE(deterministic)(message),
                  PB(PythonUDTF_return_type)(python) };
    return udf_from(request, &sent, SHAPE(UDF_TABLE), err);
}

Expr *translate_udf(Request *request, const PB(CommonInlineUserDefinedFunction) * message,
                    Error *err)
{
    const Udf *udf = read_function(request, message, EXPRESSION_SHAPES, err);
    if (!udf)
        return NULL;
    Expr *call = expr_call(request->arena, udf->routine.row.name, (Exprs){ 0 });
    call->function = &udf->routine.row;
    call->flags = CALL_ROUTINE | (INLINE(is_distinct)(message) ? CALL_DISTINCT : 0);
    return EXPRESSIONS(request, INLINE(arguments), message, &call->args, err) ? call : NULL;
}

static Plan *table_call(Request *request, const Udf *udf)
{
    return udf ? NEW(request->arena, Plan, PLAN_TABLE_FUNCTION, .name = "python function",
                     .routine = &udf->routine)
               : NULL;
}

static bool add_input(Request *request, Plan *call, const PB(Relation) * input, Error *err)
{
    PUSH(request->arena, call->inputs, translate_relation(request, input, err));
    return LAST(call->inputs);
}

static bool add_grouped_input(Request *request, Plan *call, const PB(Relation) * input,
                              const PB(Expression) *const *keys, size_t count, Error *err)
{
    PUSH(request->arena, call->rows, (Exprs){ 0 });
    return add_input(request, call, input, err) &&
           translate_expressions(request, keys, count, &LAST(call->rows), err);
}

/* Whether the program counts on certain rows being in one partition. */
static bool keeps_rows_together(const PB(Relation) * relation)
{
    for (; relation; relation = relation_input(relation)) {
        if (PB(Relation_has_repartition)(relation))
            return PB(Repartition_num_partitions)(PB(Relation_repartition)(relation)) == 1;
        if (PB(Relation_has_range)(relation))
            return PB(Range_num_partitions)(PB(Relation_range)(relation)) == 1;
        if (PB(Relation_has_repartition_by_expression)(relation) ||
            PB(Relation_has_limit)(relation) ||
            (PB(Relation_has_sort)(relation) && PB(Sort_is_global)(PB(Relation_sort)(relation))))
            return true;
    }
    return false;
}

static Plan *translate_map(Request *request, const PB(MapPartitions) * map, Error *err)
{
    const PB(Relation) *input = PB(MapPartitions_input)(map);
    Plan *call = table_call(
        request, read_function(request, PB(MapPartitions_func)(map), SHAPE(UDF_MAP), err));
    if (!call || !add_input(request, call, input, err))
        return NULL;
    if (keeps_rows_together(input))
        options_set(request->arena, &call->options, "partitions", "1");
    return call;
}

static Plan *translate_groups(Request *request, const PB(GroupMap) * map, Error *err)
{
    if (PB(GroupMap_has_transform_with_state_info)(map))
        return fail_unsupported(err, NOWHERE, "transformWithState");
    Plan *call =
        table_call(request, read_function(request, PB(GroupMap_func)(map), SHAPE(UDF_GROUPS), err));
    size_t count;
    const PB(Expression) *const *keys = PB(GroupMap_grouping_expressions)(map, &count);
    return call && add_grouped_input(request, call, PB(GroupMap_input)(map), keys, count, err)
               ? call
               : NULL;
}

static Plan *translate_cogroups(Request *request, const PB(CoGroupMap) * map, Error *err)
{
    Plan *call = table_call(
        request, read_function(request, PB(CoGroupMap_func)(map), SHAPE(UDF_GROUPS), err));
    size_t count;
    const PB(Expression) *const *keys = PB(CoGroupMap_input_grouping_expressions)(map, &count);
    if (!call || !add_grouped_input(request, call, PB(CoGroupMap_input)(map), keys, count, err))
        return NULL;
    keys = PB(CoGroupMap_other_grouping_expressions)(map, &count);
    return add_grouped_input(request, call, PB(CoGroupMap_other)(map), keys, count, err) ? call
                                                                                         : NULL;
}

static Plan *translate_class(Request *request,
                             const PB(CommonInlineUserDefinedTableFunction) * message, Error *err)
{
    Plan *call = table_call(request, read_class(request, message, err));
    return call && EXPRESSIONS(request, INLINE_TABLE(arguments), message, &call->exprs, err) ? call
                                                                                             : NULL;
}

Plan *translate_udf_relation(Request *request, const PB(Relation) * relation, Error *err)
{
    if (PB(Relation_has_map_partitions)(relation))
        return translate_map(request, PB(Relation_map_partitions)(relation), err);
    if (PB(Relation_has_group_map)(relation))
        return translate_groups(request, PB(Relation_group_map)(relation), err);
    if (PB(Relation_has_co_group_map)(relation))
        return translate_cogroups(request, PB(Relation_co_group_map)(relation), err);
    return translate_class(request,
                           PB(Relation_common_inline_user_defined_table_function)(relation), err);
}

bool register_udf(Request *request, const PB(Command) * command, Error *err)
{
    const Udf *udf =
        PB(Command_has_register_function)(command)
            ? read_function(request, PB(Command_register_function)(command), EXPRESSION_SHAPES, err)
            : read_class(request, PB(Command_register_table_function)(command), err);
    if (!udf)
        return false;
    Arena *holder = arena_new();
    request_keep(request, holder);
    routines_add(request->session->routines, &udf->routine, holder);
    return true;
}
