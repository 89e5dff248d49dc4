/* pipeline/sql_source.c: turns a file's statements into datasets and flows. */
#include "pipeline/sql_source.h"

#include "pipeline/define.h"
#include "statement/statement.h"

typedef struct SourceFile {
    Pipeline *pipeline;
    Arena *arena;
    Session *session; /* SET and USE change it for the rest of the file */
    Error *err;
} SourceFile;

static void add_parameter(Session *session, const Statement *statement, Option parameter)
{
    if (strcasestr(statement->text, arena_printf(session->arena, ":%s", parameter.key)))
        options_set(session->arena, &session->parameters, parameter.key, parameter.value);
}

/* It gets only the parameters that it names, since a change to one of them means a recompute. */
static Query query_of(const SourceFile *file, const Statement *statement, Plan *plan,
                      const char *text)
{
    const Spec *spec = file->pipeline->spec;
    Session *session = session_fork(file->arena, file->session);
    EACH (setting, spec->configuration)
        add_parameter(session, statement, (Option){ setting->key, setting->value });
    EACH (parameter, spec->parameters)
        add_parameter(session, statement, *parameter);
    return (Query){ plan, text, session };
}

static Dataset *add_dataset(const SourceFile *file, const Statement *statement, EntryKind kind)
{
    Dataset dataset = { kind, statement->temporary, .definition = &statement->table };
    return define_dataset(file->pipeline, file->session, &dataset, file->err);
}

/* `target` is NULL for a flow that stands alone. */
static void add_flow(const SourceFile *file, const Statement *statement, Dataset *target)
{
    const FlowDefinition *definition = statement->flow;
    define_flow(file->pipeline, definition, target)->query =
        query_of(file, statement, definition->query, definition->text);
}

static bool add_table(const SourceFile *file, const Statement *statement, EntryKind kind)
{
    Dataset *table = add_dataset(file, statement, kind);
    if (table && statement->flow)
        add_flow(file, statement, table);
    return table;
}

static bool add_view(const SourceFile *file, const Statement *statement)
{
    Dataset *view = add_dataset(file, statement, ENTRY_VIEW);
    if (!view)
        return false;
    view->view = query_of(file, statement, statement->query, statement->query_text);
    if (view->is_private || !statement->table.expectations.len)
        return true;
    fail_unsupported(file->err, statement->table.expectations.items->span,
                     "expectations on a persisted view");
    return error_hint(file->err, "Make it a TEMPORARY VIEW or a MATERIALIZED VIEW.");
}

static bool add_sink(const SourceFile *file, const Statement *statement)
{
    const TableDefinition *written = &statement->table;
    SinkDefinition *sink = NEW(file->arena, SinkDefinition, written->name, written->format,
                               written->options, written->partition_by, .span = written->span);
    Dataset dataset = { ENTRY_STREAMING_TABLE, true, .sink = sink,
                        .definition = NEW(file->arena, TableDefinition, written->name,
                                          written->span, .comment = written->comment) };
    return define_dataset(file->pipeline, file->session, &dataset, file->err);
}

/* What it names need not exist yet: the update creates it. */
static bool use_container(const SourceFile *file, const Statement *statement)
{
    Names name = statement->name;
    bool is_catalog = statement->object == OBJECT_CATALOG;
    if (name.len > (is_catalog ? 1 : 2))
        return fail(file->err, "INVALID_SCHEMA_OR_RELATION_NAME", statement->name_span,
                    "this name has too many parts");
    if (is_catalog || name.len == 2)
        file->session->current_catalog = arena_lower(file->arena, name.items[0]);
    file->session->current_schema = is_catalog ? "default" : arena_lower(file->arena, LAST(name));
    return true;
}

static bool add_statement(const SourceFile *file, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_STREAMING_TABLE:
        return add_table(file, statement, ENTRY_STREAMING_TABLE);
    case STATEMENT_MATERIALIZED_VIEW:
        return add_table(file, statement, ENTRY_MATERIALIZED_VIEW);
    case STATEMENT_CREATE_VIEW:
        return add_view(file, statement);
    case STATEMENT_SINK:
        return add_sink(file, statement);
    case STATEMENT_FLOW:
        add_flow(file, statement, NULL);
        return true;
    case STATEMENT_USE:
        return use_container(file, statement);
    case STATEMENT_CREATE_FUNCTION:
        if (statement->temporary)
            return temporary_function_put(file->session, statement, file->err);
        break;
    case STATEMENT_SET:
        if (statement->value)
            return session_set(file->session, statement->key, statement->value, file->err) ||
                   error_locate(file->err, statement->span);
        break;
    default:
        break;
    }
    fail(file->err, "UNSUPPORTED_PIPELINE_SPARK_SQL_COMMAND", statement->span,
         "this statement cannot be part of a pipeline");
    return error_hint(file->err, "A pipeline's files hold CREATE STREAMING TABLE, MATERIALIZED "
                                 "VIEW, VIEW, SINK, FLOW and TEMPORARY FUNCTION, SET and USE. Run "
                                 "others with `lochan sql`.");
}

void sql_source_add(Pipeline *pipeline, Session *session, Script *script, bool skips_queries)
{
    g_auto(Error) err = { 0 };
    SourceFile file = { pipeline, pipeline->arena, session, &err };
    for (Statement *statement;;) {
        bool parsed = script_next(script, session->conf, &statement, &err);
        if (parsed && !statement)
            return;
        if (parsed && skips_queries && statement->kind == STATEMENT_QUERY)
            notice("the query at %s:%d defines nothing, and is not run",
                   statement->span.source->path, span_line(statement->span));
        else if (!parsed || !add_statement(&file, statement))
            pipeline_add_fault(pipeline, &err);
    }
}

void sql_source_read(Pipeline *pipeline, const char *path)
{
    g_auto(Error) err = { 0 };
    Script *script = script_read_file(pipeline->arena, path, &err);
    if (script)
        sql_source_add(pipeline, session_fork(pipeline->arena, pipeline->session), script, false);
    else
        pipeline_add_fault(pipeline, &err);
}
