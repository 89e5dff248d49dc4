/* sql/create.c: CREATE of containers, tables, views and a pipeline's datasets, in the spellings
 * of Lakeflow and of Delta Live Tables before it. */
#include "sql/parser.h"

#include "sql/function.h"
#include "sql/unparse.h"

typedef struct Modifiers {
    bool refresh, streaming, live, materialized, external, global;
} Modifiers;

static Modifiers read_modifiers(Parser *p, Statement *statement)
{
    statement->must_exist = p->at == 0 && sql_take(p, "REPLACE");
    statement->replace = statement->must_exist || sql_take(p, "OR REPLACE");
    Modifiers modifiers = { .refresh = sql_take(p, "OR REFRESH") };
    for (;;) {
        if (sql_take(p, "TEMPORARY,TEMP,PRIVATE"))
            statement->temporary = true;
        else if (sql_take(p, "GLOBAL TEMPORARY,GLOBAL TEMP"))
            statement->temporary = modifiers.global = true;
        else if (sql_take(p, "STREAMING,INCREMENTAL"))
            modifiers.streaming = true;
        else if (sql_take(p, "LIVE"))
            modifiers.live = true;
        else if (sql_take(p, "MATERIALIZED"))
            modifiers.materialized = true;
        else if (modifiers.materialized && sql_take(p, "LAKE"))
            sql_unsupported(p, 0,
                            "materialized lake views; define a MATERIALIZED VIEW in a pipeline");
        else if (sql_take(p, "EXTERNAL"))
            modifiers.external = true;
        else
            return modifiers;
    }
}

static void created_name(Parser *p, Statement *statement)
{
    int first = p->at;
    statement->if_exists = sql_take(p, "IF NOT EXISTS");
    if (statement->if_exists && statement->replace)
        sql_fail(p, "PARSE_SYNTAX_ERROR", sql_span(p, first), "Keep one of them.",
                 "OR REPLACE and IF NOT EXISTS contradict each other");
    sql_statement_name(p, statement);
}

static void definition(Parser *p, Statement *statement, StatementKind kind)
{
    statement->kind = kind;
    created_name(p, statement);
    statement->table.name = statement->name;
    statement->table.span = statement->name_span;
    sql_table_definition(p, &statement->table);
}

static void container(Parser *p, Statement *statement, bool is_external)
{
    statement->kind = STATEMENT_CREATE_CONTAINER;
    created_name(p, statement);
    const char **location = &statement->table.location;
    bool is_volume = statement->object == OBJECT_VOLUME;
    for (;;) {
        if (!statement->comment && sql_take(p, "COMMENT"))
            statement->comment = sql_string(p) ?: "";
        else if (!*location && sql_take(p, is_volume ? "LOCATION" : "MANAGED LOCATION,LOCATION"))
            *location = sql_string(p) ?: "";
        else
            break;
    }
    if (is_external && !*location)
        sql_unexpected(p, "the LOCATION of the external volume");
    sql_refuse(p, "WITH DBPROPERTIES,WITH PROPERTIES,DEFAULT COLLATION");
}

static void dataset(Parser *p, Statement *statement, StatementKind kind)
{
    definition(p, statement, kind);
    const char *format = statement->table.format;
    if (format && strcmp(format, "delta") != 0)
        sql_fail(p, "UNSUPPORTED_FEATURE", statement->name_span, NULL,
                 "a pipeline's table is a Delta table, and cannot be one USING %s", format);
    if (kind == STATEMENT_STREAMING_TABLE && sql_take(p, "FLOW")) {
        sql_flow(p, statement, statement->name);
    } else if (kind == STATEMENT_MATERIALIZED_VIEW || sql_kind(p, 0) != TOKEN_END) {
        sql_expect(p, "AS");
        sql_statement_query(p, statement);
        statement->flow =
            NEW(p->arena, FlowDefinition, .target = statement->name, .query = statement->query,
                .text = statement->query_text, .span = statement->name_span);
    }
}

/* The column list, which is then no longer the view's, as a schema in text. */
static const char *take_schema(Parser *p, TableDefinition *view)
{
    Names columns = { 0 };
    EACH (column, view->columns) {
        if (!column->field.type)
            sql_fail(p, "PARSE_SYNTAX_ERROR", column->span, NULL, "this column needs a type");
        else
            PUSH(p->arena, columns, unparse_field(p->arena, &column->field));
    }
    view->columns = (ColumnDefinitions){ 0 };
    return names_join(p->arena, columns, ", ");
}

/* USING format OPTIONS (path '...', ...) */
static Plan *file_reader(Parser *p, TableDefinition *view)
{
    const char *path = options_get(view->options, "path");
    if (!path)
        sql_fail(p, "UNABLE_TO_INFER_SCHEMA", view->span, "Add OPTIONS (path '...').",
                 "the view does not say which files it reads");
    Options options = VEC_COPY(p->arena, view->options);
    options_set(p->arena, &options, "format", view->format);
    if (view->columns.len)
        options_set(p->arena, &options, "schema", take_schema(p, view));
    Plan *read = plan_file_function(p->arena, "spark_read", (Names){ 0 }, options);
    read->span = view->span;
    return read;
}

static void view(Parser *p, Statement *statement)
{
    definition(p, statement, STATEMENT_CREATE_VIEW);
    p->read_argument = false;
    TableDefinition *table = &statement->table;
    if (table->partition_by.len || table->cluster_by.len || table->location || table->row_filter ||
        (table->options.len && !table->format))
        sql_fail(p, "PARSE_SYNTAX_ERROR", table->span, "Make it a table or a materialized view.",
                 "a view has no partitioning, clustering, location, options or row filter");
    if (table->format && statement->temporary) {
        statement->query = sql_select_all(p, 0, file_reader(p, table));
        statement->query_text = sql_text(p, 0);
    } else {
        sql_expect(p, "AS");
        sql_statement_query(p, statement);
    }
    if (p->read_argument && !statement->temporary)
        sql_unsupported(p, 0, "parameters in the query of a permanent view");
}

static void table(Parser *p, Statement *statement, Modifiers modifiers)
{
    if (modifiers.refresh)
        sql_fail(p, "PARSE_SYNTAX_ERROR", sql_span(p, 0),
                 "In a pipeline, write one of those. Elsewhere write CREATE OR REPLACE TABLE.",
                 "OR REFRESH is for a STREAMING TABLE or a MATERIALIZED VIEW");
    if (statement->temporary)
        sql_unsupported(p, 0, "temporary tables; create a TEMPORARY VIEW");
    definition(p, statement, STATEMENT_CREATE_TABLE);
    if (modifiers.external && !statement->table.location)
        sql_unexpected(p, "the LOCATION of the external table");
    if (sql_take(p, "AS") || sql_starts_query(p, p->at))
        sql_statement_query(p, statement);
}

static void sink(Parser *p, Statement *statement)
{
    definition(p, statement, STATEMENT_SINK);
    const TableDefinition *table = &statement->table;
    if (!table->format)
        sql_unexpected(p, "USING delta or USING kafka");
    if (table->columns.len || table->expectations.len || table->cluster_by.len ||
        table->cluster_by_auto || table->location || table->properties.len || table->row_filter)
        sql_fail(p, "PARSE_SYNTAX_ERROR", statement->name_span, NULL,
                 "a sink takes only USING, OPTIONS, PARTITIONED BY and COMMENT");
}

void sql_create(Parser *p, Statement *statement)
{
    Modifiers modifiers = read_modifiers(p, statement);
    if (sql_take(p, "VIEW")) {
        if (modifiers.materialized) {
            dataset(p, statement, STATEMENT_MATERIALIZED_VIEW);
        } else {
            statement->temporary |= modifiers.live || modifiers.streaming;
            view(p, statement);
            if (modifiers.global) {
                statement->name = VEC_OF(p->arena, Names, GLOBAL_VIEW_SCHEMA);
                PUSH_ALL(p->arena, statement->name, statement->table.name);
            }
        }
    } else if (modifiers.materialized) {
        sql_unexpected(p, "VIEW");
    } else if (sql_take(p, "TABLE")) {
        if (modifiers.streaming || modifiers.live)
            dataset(p, statement,
                    modifiers.streaming ? STATEMENT_STREAMING_TABLE : STATEMENT_MATERIALIZED_VIEW);
        else
            table(p, statement, modifiers);
    } else if (sql_take(p, "FLOW")) {
        sql_create_flow(p, statement);
    } else if (sql_take(p, "FUNCTION")) {
        created_name(p, statement);
        sql_function_definition(p, statement);
    } else if (sql_take(p, "SINK")) {
        sink(p, statement);
    } else if (p->at == 1 + modifiers.external && sql_container_kind(p, statement)) {
        container(p, statement, modifiers.external);
    } else if (sql_take(p, "PROCEDURE,GLOBAL,USER,GROUP,INDEX,WIDGET,VARIABLE,"
                           "CONNECTION,SHARE,LOCATION,VOLUME")) {
        sql_unsupported(p, 0, sql_text(p, 0));
    } else {
        sql_unexpected(p, "what to create, such as TABLE, STREAMING TABLE or MATERIALIZED VIEW");
    }
}
