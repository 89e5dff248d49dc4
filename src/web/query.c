/* web/query.c: statements to JSON, within limits of rows, bytes and time. */
#include "web/query.h"

#include "base/json_text.h"
#include "base/value_text.h"
#include "sql/parse.h"

#include <inttypes.h>

enum { MOST_ROWS = 10000, MOST_RESULT_BYTES = 32 << 20 };

typedef struct Result {
    const Session *session;
    int64_t limit, rows;
    GString *json, *value;
    bool begun, truncated;
} Result;

static bool begin_result(void *data, const Type *schema, [[maybe_unused]] Error *err)
{
    Result *result = data;
    g_autoptr(Arena) arena = arena_new();
    json_object *columns = OWN(arena, json_object_new_array(), json_object_put);
    EACH (field, schema->fields) {
        json_object *column = json_push_object(columns);
        json_set_string(column, "name", field->name);
        json_set_string(column, "type", type_name(arena, field->type));
    }
    g_string_printf(result->json, "{\"columns\":%s,\"rows\":[", json_plain_text(columns));
    result->rows = 0;
    return result->begun = true;
}

/* As text, since JavaScript would round a BIGINT or a DECIMAL. */
static void append_value(Result *result, const Column *column, int64_t row)
{
    if (column_is_null(column, row)) {
        g_string_append(result->json, "null");
        return;
    }
    value_show(g_string_truncate(result->value, 0), column, row, result->session->zone);
    json_append_string(result->json, result->value->str, result->value->len);
}

static bool append_row(Result *result, const Batch *batch, int64_t row)
{
    GString *json = result->json;
    size_t start = json->len;
    g_string_append(json, result->rows ? ",[" : "[");
    for (int i = 0; i < batch->width && json->len <= MOST_RESULT_BYTES; i++) {
        if (i)
            g_string_append_c(json, ',');
        append_value(result, &batch->columns[i], row);
    }
    g_string_append_c(json, ']');
    bool fits = json->len <= MOST_RESULT_BYTES;
    if (!fits)
        g_string_truncate(json, start);
    return fits;
}

/* Failing is how a sink stops a query. */
static bool append_rows(void *data, const Batch *batch, Error *err)
{
    Result *result = data;
    for (int64_t row = 0; row < batch->rows; row++, result->rows++)
        if ((result->truncated = result->rows == result->limit || !append_row(result, batch, row)))
            return fail(err, "RESULT_TRUNCATED", NOWHERE, "the result is too large");
    return true;
}

/* A setting lasts for one run of the editor, but these would outlast it. */
static bool check_statement(const Statement *statement, Error *err)
{
    const char *key = statement->kind == STATEMENT_SET && statement->value ? statement->key : NULL;
    if (!key || !(name_equal(key, "lochan.threads") || name_equal(key, "lochan.memory_limit")))
        return true;
    fail(err, "CANNOT_MODIFY_CONFIG", statement->span, "%s is the whole server's", key);
    return error_hint(err, "Give it to `lochan serve --conf`.");
}

static bool run_statement(Exchange *exchange, const Statement *statement, Result *result,
                          Error *err)
{
    result->begun = result->truncated = false;
    return statement_run(exchange->session, statement, &exchange->web->options.statements,
                         &(ResultSink){ begin_result, append_rows, result }, err) ||
           result->truncated;
}

static bool run_script(Exchange *exchange, Script *script, Result *result, Error *err)
{
    Session *session = exchange->session;
    for (;;) {
        Statement *statement;
        if (!script_next(script, session->conf, &statement, err))
            return false;
        if (!statement)
            return true;
        if (!duck_check_cancelled(session->duck, err) || !check_statement(statement, err) ||
            !run_statement(exchange, statement, result, err))
            return false;
        error_clear(err);
    }
}

static void enter_context(Session *session, const WebQuery *query)
{
    if (query->catalog)
        session->current_catalog = arena_lower(session->arena, query->catalog);
    if (query->schema)
        session->current_schema = arena_lower(session->arena, query->schema);
}

static Script *open_script(Arena *arena, const WebQuery *query)
{
    SqlArguments arguments = { 0 };
    EACH (parameter, query->parameters) {
        PUSH(arena, arguments.names, parameter->key);
        PUSH(arena, arguments.named, expr_string(arena, parameter->value));
    }
    Script *script = script_open(arena, NULL, query->sql);
    script_set_arguments(script, arguments);
    return script;
}

bool query_run(Exchange *exchange, WebQuery query, Error *err)
{
    Arena *arena = exchange->arena;
    Web *web = exchange->web;
    enter_context(exchange->session, &query);
    Result result = { exchange->session, MIN(query.rows ?: MOST_ROWS, MOST_ROWS),
                      .json = arena_string(arena), .value = arena_string(arena) };
    int64_t seconds = query.seconds ?: web->query_seconds, start = g_get_monotonic_time();
    watch_query(exchange->watch, exchange->session->duck, seconds);
    bool done = run_script(exchange, open_script(arena, &query), &result, err);
    bool timed_out = watch_query_end(exchange->watch);
    int64_t taken = g_get_monotonic_time() - start;
    web->queries++;
    web->failed_queries += !done;
    web->query_microseconds += taken;
    if (!done && timed_out) {
        fail(err, "QUERY_TIMED_OUT", NOWHERE, "the query was stopped after %" PRId64 " s", seconds);
        return error_hint(err, "`lochan serve --conf " WEB_TIMEOUT_SETTING "=SECONDS` sets the "
                               "limit, and `lochan sql` has none.");
    }
    if (!done)
        return false;
    if (!result.begun)
        g_string_assign(result.json, "{\"columns\":[],\"rows\":[");
    g_string_append_printf(result.json, "],\"truncated\":%s,\"milliseconds\":%" PRId64 "}",
                           result.truncated ? "true" : "false", taken / 1000);
    return reply_with_json_text(exchange, result.json->str);
}

bool query_answer(Exchange *exchange, Error *err)
{
    WebQuery query = { exchange_require(exchange, "sql", err), exchange_text(exchange, "catalog"),
                       exchange_text(exchange, "schema"),
                       .rows = exchange_number(exchange, "limit") };
    return query.sql && exchange_options(exchange, "parameters", &query.parameters, err) &&
           query_run(exchange, query, err);
}
