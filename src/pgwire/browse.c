/* pgwire/browse.c: the sealed DuckDBs, and the four functions by which they learn anything. */
#include "pgwire/browse.h"

#include "pgwire/directory.h"
#include "pgwire/translate.h"
#include "pgwire/types.h"

enum { BROWSER_COUNT = 4, WAIT_MICROSECONDS = 20000, MOST_ROWS = 1000000 };

typedef struct Browser {
    Duck *duck;
    GHashTable *defined;
    /* Of the query that has it: */
    Directory *directory;
    PgClient *client;
} Browser;

struct Browsers {
    GAsyncQueue *idle;
};

Browsers *browsers_new(Arena *arena)
{
    GAsyncQueue *idle = OWN(arena, g_async_queue_new(), g_async_queue_unref);
    for (int i = 0; i < BROWSER_COUNT; i++)
        g_async_queue_push(idle, NEW(arena, Browser, duck_new_sealed(arena),
                                     OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref)));
    return NEW(arena, Browsers, idle);
}

/* Appends one value to the result. No argument is NULL. */
typedef bool Callback(Browser *browser, const char *const *args, Column *result, Error *err);

typedef struct BrowserFunction {
    const char *name;
    int arg_count, array_depth; /* all are strings */
    Callback *call;
    bool is_volatile;
} BrowserFunction;

static bool append_rows(Column *result, TextRows rows)
{
    Column *lists = result->children, *values = lists->children;
    int64_t first_row = lists->rows;
    EACH (row, rows) {
        int64_t first = values->rows;
        EACH (value, *row)
            column_append_string(values, *value);
        column_append_slice(lists, first);
    }
    column_append_slice(result, first_row);
    return true;
}

static bool call_listing(Browser *browser, const char *const *args, Column *result, Error *err)
{
    TextRows rows;
    return directory_list(browser->directory, args[0], &rows, err) && append_rows(result, rows);
}

static bool call_columns(Browser *browser, const char *const *args, Column *result, Error *err)
{
    TextRows rows;
    return directory_columns(browser->directory, args[0], &rows, err) && append_rows(result, rows);
}

static bool call_fact(Browser *browser, const char *const *args, Column *result, Error *err)
{
    const char *value;
    if (!directory_fact(browser->directory, args[0], args[1], &value, err))
        return false;
    column_append_string(result, value);
    return true;
}

static bool call_set(Browser *browser, const char *const *args, Column *result, Error *err)
{
    Settings *settings = &browser->client->settings;
    if (!settings_set(settings, args[0], args[1], g_str_equal(args[2], "true"), err))
        return false;
    column_append_string(result, settings_get(settings, args[0]));
    return true;
}

enum { MOST_ARGS = 3 };

static const BrowserFunction functions[] = {
    { "listing", 1, 2, call_listing, true },
    { "columns_of", 1, 2, call_columns },
    { "fact", 2, 0, call_fact },
    { "change_setting", MOST_ARGS, 0, call_set, true },
};

typedef struct Binding {
    Browser *browser;
    const BrowserFunction *function;
} Binding;

static const Type *result_type(Arena *arena, const BrowserFunction *function)
{
    const Type *type = type_of(T_STRING);
    for (int i = 0; i < function->array_depth; i++)
        type = type_array(arena, type);
    return type;
}

static void run_function(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    const Binding *binding = duckdb_scalar_function_get_extra_info(info);
    const BrowserFunction *function = binding->function;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    int64_t rows = duckdb_data_chunk_get_size(input);
    Column columns[MOST_ARGS], *result = NEW_ARRAY(arena, Column, 1);
    column_init(arena, result, result_type(arena, function));
    for (int i = 0; i < function->arg_count; i++)
        duck_view(arena, duckdb_data_chunk_get_vector(input, i), type_of(T_STRING), rows,
                  &columns[i]);
    for (int64_t row = 0; row < rows; row++) {
        const char *args[MOST_ARGS];
        int count = 0;
        for (; count < function->arg_count && !column_is_null(&columns[count], row); count++)
            args[count] = column_string(arena, &columns[count], row);
        if (count < function->arg_count) {
            column_append_null(result);
        } else if (!function->call(binding->browser, args, result, &err)) {
            g_autofree char *text = duck_error_text(&err);
            return duckdb_scalar_function_set_error(info, text);
        }
    }
    duck_fill(output, result, false);
}

static void define_function(duckdb_connection connection, const char *name, const void *data)
{
    const Binding *binding = data;
    g_autoptr(Arena) arena = arena_new();
    duckdb_scalar_function function = duckdb_create_scalar_function();
    duckdb_logical_type text = duck_logical_type(type_of(T_STRING));
    duckdb_logical_type result = duck_logical_type(result_type(arena, binding->function));
    duckdb_scalar_function_set_name(function, name);
    for (int i = 0; i < binding->function->arg_count; i++)
        duckdb_scalar_function_add_parameter(function, text);
    duckdb_scalar_function_set_return_type(function, result);
    if (binding->function->is_volatile)
        duckdb_scalar_function_set_volatile(function);
    duckdb_scalar_function_set_extra_info(function, g_memdup2(binding, sizeof *binding), g_free);
    duckdb_scalar_function_set_function(function, run_function);
    duckdb_register_scalar_function(connection, function);
    duckdb_destroy_logical_type(&text);
    duckdb_destroy_logical_type(&result);
    duckdb_destroy_scalar_function(&function);
}

/* To make them all at once would take longer than most clients browse. */
static bool define(Browser *browser, const Definition *definition, Error *err)
{
    if (g_hash_table_contains(browser->defined, definition))
        return true;
    EACH (needed, definition->needs)
        if (!define(browser, *needed, err))
            return false;
    return duck_query(browser->duck, definition->sql, NULL, NULL, NULL, err) &&
           g_hash_table_add(browser->defined, (void *)definition);
}

static bool prepare(Browser *browser, Definitions needs, Error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (!duck_define(browser->duck, functions[i].name, define_function,
                         &(Binding){ browser, &functions[i] }, err))
            return false;
    if (!define(browser, definition_find("standard"), err))
        return false;
    EACH (needed, needs)
        if (!define(browser, *needed, err))
            return false;
    return true;
}

typedef struct Browsing {
    Arena *arena;
    PgClient *client;
    Session *session;
    Directory *directory;
    Translated query;
    const Type *schema;
    Batch *rows;
} Browsing;

static bool describe(Browsing *browsing, Duck *duck, Error *err)
{
    const Type *schema = duck_describe(browsing->arena, duck, browsing->query.sql, err);
    if (!schema)
        return false;
    EACH (field, schema->fields) {
        /* A driver that asks about array types can read arrays of OIDs already, but not others. */
        if (field->type->element && field->type->element->kind == T_LONG)
            field->type = type_array(browsing->arena, &pg_oid_type);
        /* PostgreSQL names a column after its function. */
        const char *name = field->name + (*field->name == '"');
        size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_");
        if (length && name[length + (name > field->name)] == '(')
            field->name = g_str_equal(name, "count_star()")
                              ? "count"
                              : arena_strndup(browsing->arena, name, length);
    }
    browsing->schema = schema;
    return true;
}

static bool keep_rows(void *data, const Batch *batch, Error *err)
{
    Batch *rows = data;
    batch_append_all(rows, batch);
    return rows->rows <= MOST_ROWS || fail(err, "QUERY_TOO_COMPLEX", NOWHERE,
                                           "a query of pg_catalog can give %d rows", MOST_ROWS);
}

/* All at once, so that a slow client does not keep the browser. */
static bool collect(Browsing *browsing, Duck *duck, Error *err)
{
    GString *sql = arena_string(browsing->arena);
    Fields fields = browsing->schema->fields;
    for (int i = 0; i < fields.len; i++) {
        g_string_append_printf(sql, "%s CAST(#%d AS ", i ? "," : "SELECT", i + 1);
        duck_type_sql(sql, fields.items[i].type);
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, " FROM (%s)", browsing->query.sql);
    browsing->rows = batch_new(browsing->arena, browsing->schema);
    return duck_query(duck, sql->str, browsing->schema, keep_rows, browsing->rows, err);
}

static bool with_browser(Browsing *browsing, bool (*work)(Browsing *, Duck *, Error *), Error *err)
{
    PgClient *client = browsing->client;
    GAsyncQueue *idle = client->endpoint->browsers->idle;
    Browser *browser;
    while (!(browser = g_async_queue_timeout_pop(idle, WAIT_MICROSECONDS)))
        if (!duck_check_cancelled(browsing->session->duck, err))
            return false;
    browser->client = client;
    browser->directory = browsing->directory;
    Duck *duck = duck_fork(browsing->arena, browser->duck), *outer = pg_client_watch(client, duck);
    bool done = prepare(browser, browsing->query.needs, err) && work(browsing, duck, err);
    pg_client_watch(client, outer);
    g_async_queue_push_front(idle, browser);
    return done;
}

static bool classify(Error *err)
{
    static const Option classes[] = {
        { "Parser Error", "PARSE_SYNTAX_ERROR" },
        { "Function with name", "UNRESOLVED_ROUTINE" },
        { "No function matches", "UNRESOLVED_ROUTINE" },
        { "Table with name", "TABLE_OR_VIEW_NOT_FOUND" },
        { "Referenced column", "UNRESOLVED_COLUMN" },
        { "does not have a column", "UNRESOLVED_COLUMN" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(classes) && error_is(err, "EXECUTION_ERROR"); i++)
        if (strstr(err->message, classes[i].key))
            g_set_str(&err->code, classes[i].value);
    return false;
}

bool browse_run(PgClient *client, Session *session, const char *text, Exprs parameters,
                const ResultSink *sink, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Browsing browsing = { arena, client, session, directory_new(arena, client, session) };
    return (translate_catalog_query(arena, text, parameters, &browsing.query, err) &&
            with_browser(&browsing, describe, err) &&
            sink->begin(sink->data, browsing.schema, err) &&
            with_browser(&browsing, collect, err) && sink->rows(sink->data, browsing.rows, err)) ||
           classify(err);
}
