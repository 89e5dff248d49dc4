/* pipeline/sql_source.c: turns a file's statements into datasets and flows. */
#include "pipeline/sql_source.h"

#include "sql/parse.h"

typedef struct SourceFile {
    Pipeline *pipeline;
    Arena *arena;
    Session *session; /* SET and USE change it for the rest of the file */
    PipelineFlows *flows;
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

static bool check_clauses(const TableDefinition *table, Error *err)
{
    if (table->row_filter)
        return fail_unsupported(err, table->row_filter->span, "row filters (WITH ROW FILTER)");
    EACH (column, table->columns)
        if (column->mask)
            return fail_unsupported(err, column->mask->span, "column masks (MASK)");
    EACH (rule, table->expectations)
        for (const Expectation *earlier = table->expectations.items; earlier < rule; earlier++)
            if (name_equal(earlier->name, rule->name))
                return fail(err, "DUPLICATE_EXPECTATION_NAME", rule->span,
                            "the dataset has two expectations named `%s`", rule->name);
    return true;
}

static bool name_dataset(const SourceFile *file, Dataset *dataset)
{
    Span span = dataset->definition->span;
    Names written = pipeline_plain_name(dataset->definition->name);
    if (dataset->kind == ENTRY_VIEW && dataset->is_private) {
        if (written.len > 1)
            return fail(file->err, "TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS", span,
                        "the name of a temporary view has one part");
        dataset->full_name = dataset->shown_name = arena_lower(file->arena, written.items[0]);
        dataset->name = VEC_OF(file->arena, Names, dataset->full_name);
        return true;
    }
    Names name = session_qualify(file->arena, file->session, written, span, file->err);
    if (!name.len || !catalog_check_name(name, file->err))
        return error_locate(file->err, span);
    const Session *defaults = file->pipeline->session;
    bool at_home = g_str_equal(name.items[0], defaults->current_catalog) &&
                   g_str_equal(name.items[1], defaults->current_schema);
    dataset->name = name;
    dataset->full_name = names_join(file->arena, name, ".");
    dataset->shown_name = at_home ? LAST(name) : dataset->full_name;
    return true;
}

static Dataset *add_dataset(const SourceFile *file, const Statement *statement, EntryKind kind)
{
    Pipeline *pipeline = file->pipeline;
    Dataset *dataset =
        NEW(file->arena, Dataset, kind, statement->temporary, .definition = &statement->table);
    if (!check_clauses(dataset->definition, file->err) || !name_dataset(file, dataset))
        return NULL;
    const Dataset *other = pipeline_find(pipeline, file->session, dataset->definition->name);
    if (other || (other = g_hash_table_lookup(pipeline->by_name, dataset->full_name))) {
        Span first = other->definition->span;
        fail(file->err, "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT", dataset->definition->span,
             "`%s` is defined twice", dataset->shown_name);
        return error_hint(file->err, "It is also the %s at %s:%d.", dataset_kind_name(other),
                          first.source->path, span_line(first));
    }
    g_hash_table_insert(pipeline->by_name, (char *)dataset->full_name, dataset);
    PUSH(file->arena, pipeline->datasets, dataset);
    return dataset;
}

/* `target` is NULL for a flow that stands alone. */
static void add_flow(const SourceFile *file, const Statement *statement, Dataset *target)
{
    const FlowDefinition *definition = statement->flow;
    PipelineFlow *flow = NEW(file->arena, PipelineFlow, .definition = definition, .target = target);
    flow->query = query_of(file, statement, definition->query, definition->text);
    OWN(file->arena, &flow->error, error_clear);
    if (statement->kind == STATEMENT_MATERIALIZED_VIEW)
        flow->kind = FLOW_MATERIALIZED_VIEW;
    else if (definition->cdc)
        flow->kind = FLOW_CDC;
    else
        flow->kind = definition->once ? FLOW_ONCE : FLOW_APPEND;
    PUSH(file->arena, *file->flows, flow);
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
    case STATEMENT_FLOW:
        add_flow(file, statement, NULL);
        return true;
    case STATEMENT_USE:
        return use_container(file, statement);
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
                                 "VIEW, VIEW and FLOW, SET and USE. Run others with `lochan sql`.");
}

bool sql_source_read(Pipeline *pipeline, const char *path, PipelineFlows *flows, Error *err)
{
    Arena *arena = pipeline->arena;
    SourceFile file = { pipeline, arena, session_fork(arena, pipeline->session), flows, err };
    Script *script = script_read_file(arena, path, err);
    for (Statement *statement;
         script && script_next(script, file.session->conf, &statement, err);) {
        if (!statement)
            return true;
        if (!add_statement(&file, statement))
            break;
    }
    return false;
}
