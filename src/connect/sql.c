#include "connect/sql.h"

#include "arrow/ipc.h"
#include "connect/cache.h"
#include "connect/translate.h"
#include "connect/views.h"
#include "sql/parse.h"
#include "sql/row_change.h"
#include "sql/table_change.h"

Names request_table_name(Request *request, upb_StringView text, Error *err)
{
    return parse_name(request->arena, request_text(request, text), err);
}

bool relation_is_sql(const PB(Relation) * relation)
{
    const PB(WithRelations) *with = PB(Relation_with_relations)(relation);
    const PB(Relation) *root = with ? PB(WithRelations_root)(with) : relation;
    return root && PB(Relation_has_sql)(root);
}

static bool translate_arguments(Request *request, const PB(SQL) * sql, SqlArguments *arguments,
                                Error *err)
{
    Arena *arena = request->arena;
    size_t count;
    PB(SQL_pos_args)(sql, &count);
    if (count || PB(SQL_args_size)(sql))
        return fail_unsupported(err, NOWHERE, "SQL parameters from a client older than Spark 4");
    const PB(Expression) *const *positional = PB(SQL_pos_arguments)(sql, &count), *value;
    for (size_t i = 0; i < count; i++) {
        PUSH(arena, arguments->positional, translate_expression(request, positional[i], err));
        if (!LAST(arguments->positional))
            return false;
    }
    upb_StringView name;
    for (size_t at = kUpb_Map_Begin; PB(SQL_named_arguments_next)(sql, &name, &value, &at);) {
        PUSH(arena, arguments->names, request_text(request, name));
        PUSH(arena, arguments->named, translate_expression(request, value, err));
        if (!LAST(arguments->named))
            return false;
    }
    return true;
}

static Statement *parse_sql(Request *request, const PB(SQL) * sql, Error *err)
{
    SqlArguments arguments = { 0 };
    if (!translate_arguments(request, sql, &arguments, err))
        return NULL;
    Script *script = script_open(request->arena, NULL, request_text(request, PB(SQL_query)(sql)));
    script_set_arguments(script, arguments);
    Statement *statement;
    if (!script_next(script, request->session->conf, &statement, err))
        return NULL;
    if (!statement)
        return fail(err, "PARSE_EMPTY_STATEMENT", NOWHERE, "there is no statement to run");
    if (script_at_end(script))
        return statement;
    fail(err, "PARSE_SYNTAX_ERROR", statement->span, "another statement follows this one");
    return error_hint(err, "Call spark.sql once for each.");
}

/* The DataFrames of spark.sql("... {df}", df=df), under the names that the client gave them. */
static bool translate_references(Request *request, const PB(WithRelations) * with,
                                 TemporaryViews *views, Error *err)
{
    size_t count;
    const PB(Relation) *const *references = PB(WithRelations_references)(with, &count);
    for (size_t i = 0; i < count; i++) {
        const PB(SubqueryAlias) *alias = PB(Relation_subquery_alias)(references[i]);
        if (!alias)
            return fail_unsupported(err, NOWHERE, "a subquery as a parameter of spark.sql");
        Plan *rows = translate_relation(request, PB(SubqueryAlias_input)(alias), err);
        if (!rows)
            return false;
        PUSH(request->arena, *views,
             (TemporaryView){ request_text(request, PB(SubqueryAlias_alias)(alias)), rows });
    }
    return true;
}

static Statement *translate_statement(Request *request, const PB(Relation) * relation, Error *err)
{
    const PB(WithRelations) *with = PB(Relation_with_relations)(relation);
    Statement *statement =
        parse_sql(request, PB(Relation_sql)(with ? PB(WithRelations_root)(with) : relation), err);
    TemporaryViews frames = { 0 };
    if (!statement || (with && !translate_references(request, with, &frames, err)))
        return NULL;
    if (frames.len && statement->kind == STATEMENT_CREATE_VIEW && !statement->temporary)
        return fail(err, "INVALID_TEMP_OBJ_REFERENCE", statement->name_span,
                    "a permanent view cannot read a DataFrame");
    /* A stand-in for the statement, so that one walk finds all of its queries. */
    Plan all = { PLAN_SET };
    const RowChange *change = statement->row_change;
    if (statement->query)
        PUSH(request->arena, all.inputs, statement->query);
    if (change && change->source)
        PUSH(request->arena, all.inputs, change->source);
    all.condition = change ? change->condition : NULL;
    views_spell_out(request, &all, frames);
    return statement;
}

static bool describes_table(const Plan *plan, [[maybe_unused]] void *unused)
{
    return plan->kind == PLAN_TABLE_FUNCTION &&
           (g_str_equal(plan->name, HISTORY_FUNCTION) || g_str_equal(plan->name, DETAIL_FUNCTION));
}

static bool is_query(const Statement *statement)
{
    return statement->kind == STATEMENT_QUERY && !plan_any(statement->query, describes_table, NULL);
}

typedef struct Collected {
    Arena *arena;
    const Type *schema;
    Batch *rows;
} Collected;

static bool begin_collecting(void *data, const Type *schema, [[maybe_unused]] Error *err)
{
    Collected *collected = data;
    collected->schema = type_copy(collected->arena, schema);
    collected->rows = batch_new(collected->arena, collected->schema);
    return true;
}

static bool collect_rows(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    batch_append_all(((Collected *)data)->rows, batch);
    return true;
}

Plan *request_collect(Request *request, const Statement *statement, Error *err)
{
    Arena *arena = request->arena;
    const Type *nothing = type_struct(arena, (Fields){ 0 });
    Collected all = { arena, nothing, batch_new(arena, nothing) };
    if (!request_run(request, statement, &(ResultSink){ begin_collecting, collect_rows, &all },
                     err))
        return NULL;
    cache_note_statement(request, statement);
    return plan_rows(arena, all.schema, all.rows);
}

Plan *translate_sql(Request *request, const PB(Relation) * relation, Error *err)
{
    const Statement *statement = translate_statement(request, relation, err);
    if (!statement)
        return NULL;
    if (statement->kind != STATEMENT_QUERY)
        return fail_unsupported(err, statement->span,
                                "a statement as a relation, which would run each time it is read");
    return is_query(statement) ? statement->query : request_collect(request, statement, err);
}

bool rows_to_relation(Request *request, const Plan *rows, PB(Relation) * relation, Error *err)
{
    PB(LocalRelation) *local = PB(Relation_mutable_local_relation)(relation, request->messages);
    if (!rows || !rows->outputs.len) {
        PB(LocalRelation_set_schema)(local, VIEW("{\"type\":\"struct\",\"fields\":[]}"));
        return true;
    }
    IpcEncoder *encoder = ipc_encoder_new(request->arena, plan_schema(request->arena, rows), "UTC");
    if (!ipc_encoder_add(encoder, rows->scan->rows, err))
        return false;
    upb_StringView stream;
    stream.data = ipc_encoder_finish(encoder, &stream.size);
    PB(LocalRelation_set_data)(local, stream);
    return true;
}

static bool send_rows(Request *request, const Plan *rows, Error *err)
{
    upb_Arena *messages = request->messages;
    PB(ExecutePlanResponse) *response = request_response(request);
    PB(Relation) *relation = PB(ExecutePlanResponse_SqlCommandResult_mutable_relation)(
        PB(ExecutePlanResponse_mutable_sql_command_result)(response, messages), messages);
    return rows_to_relation(request, rows, relation, err) && request_send(request, response, err);
}

bool command_sql(Request *request, const PB(SqlCommand) * command, Error *err)
{
    const PB(Relation) *input = PB(SqlCommand_input)(command);
    if (!input || !relation_is_sql(input))
        return fail_unsupported(err, NOWHERE, "SQL from a client older than Spark 4");
    const Statement *statement = translate_statement(request, input, err);
    if (!statement)
        return false;
    /* What a pipeline's query reads may not have been declared yet. */
    bool in_pipeline = request->server->pipeline;
    if (is_query(statement))
        return in_pipeline || request_analyze(request, statement->query, err);
    if (in_pipeline && statement->kind == STATEMENT_CREATE_VIEW && statement->temporary)
        return view_define(request, statement, err) && send_rows(request, NULL, err);
    const Plan *rows = request_collect(request, statement, err);
    return rows && send_rows(request, rows, err);
}
