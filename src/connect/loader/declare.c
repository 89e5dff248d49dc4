/* connect/loader/declare.c: Python's declarations as the definitions that SQL would give.
 * A declaration has the arguments of the call that made it, under their newest names. */
#include "connect/loader/declarations.h"

#include "base/json.h"
#include "connect/translate.h"
#include "connect/types.h"
#include "pipeline/define.h"
#include "sql/governance.h"
#include "sql/parse.h"

typedef struct Declaring {
    Request *request;
    Arena *arena; /* the call's, which the pipeline keeps */
    Declarations *all;
    json_object *given;
    Span span;
    Error *err;
} Declaring;

static Names object_name(const Declaring *call, const char *key)
{
    return parse_name(call->arena, json_string(call->given, key) ?: "", call->err);
}

/* From a Column, or from SQL text. */
static WrittenExpr expression_of(const Declaring *call, json_object *value, Span span)
{
    WrittenExpr written = { 0 };
    if (call_is_expression(value)) {
        const PB(Expression) *message = call_expression(call->request, value, call->err);
        if (message && (written.expr = translate_expression(call->request, message, call->err)))
            written.text = expression_text(call->request, message);
    } else {
        written.text = json_object_get_string(value) ?: "";
        written.expr = parse_expression(call->arena, written.text, call->err);
    }
    if (!written.expr) {
        place_error(call->err, span);
        return written;
    }
    place_expression(written.expr, span);
    if (!written.expr->span.source)
        written.expr->span = span;
    return written;
}

/* From strings and Columns. */
static bool read_columns(const Declaring *call, const char *key, Names *names)
{
    const json_object *list = json_member(call->given, key);
    for (size_t i = 0; i < json_length(list); i++) {
        json_object *item = json_object_array_get_idx(list, i);
        const char *text = call_is_expression(item) ? NULL : json_object_get_string(item);
        if (text && *text != '`') {
            PUSH(call->arena, *names, text);
            continue;
        }
        const Expr *column = expression_of(call, item, call->span).expr;
        if (!column)
            return false;
        if (column->kind != EXPR_NAME)
            return fail(call->err, "INVALID_ARGUMENT_TYPE", call->span,
                        "`%s` takes columns, not expressions", key);
        PUSH(call->arena, *names, names_join(call->arena, column->names, "."));
    }
    return true;
}

static bool read_schema(const Declaring *call, TableDefinition *table)
{
    const char *text = json_string(call->given, "schema");
    if (!text)
        return true;
    TableDefinition parsed = *table;
    parsed.properties = VEC_COPY(call->arena, table->properties);
    if (parse_columns(call->arena, text, &parsed, call->err)) {
        *table = parsed;
    } else {
        g_auto(Error) other = { 0 };
        const Type *schema = type_from_text(call->arena, text, &other);
        if (!schema || schema->kind != T_STRUCT)
            return false;
        error_clear(call->err);
        EACH (field, schema->fields)
            PUSH(call->arena, table->columns, (ColumnDefinition){ *field });
    }
    EACH (column, table->columns) {
        column->span = call->span;
        place_expression(column->generated.expr, call->span);
        place_expression(column->default_value.expr, call->span);
    }
    return true;
}

static bool read_expectations(const Declaring *call, TableDefinition *table)
{
    const json_object *rules = json_member(call->given, "expectations");
    for (size_t i = 0; i < json_length(rules); i++) {
        const json_object *rule = json_object_array_get_idx(rules, i);
        Span span = place_span(call->arena, call->all, json_member(rule, "place"));
        WrittenExpr condition = expression_of(call, json_member(rule, "condition"), span);
        if (!condition.expr)
            return false;
        const char *action = json_string(rule, "action");
        PUSH(call->arena, table->expectations,
             (Expectation){ json_string(rule, "name") ?: "", condition.expr, condition.text,
                            g_strcmp0(action, "drop") == 0   ? VIOLATION_DROP
                            : g_strcmp0(action, "fail") == 0 ? VIOLATION_FAIL
                                                             : VIOLATION_WARN,
                            span });
    }
    return true;
}

static TableDefinition *read_table(const Declaring *call)
{
    const json_object *given = call->given;
    const char *format = json_string(given, "format");
    TableDefinition *table =
        NEW(call->arena, TableDefinition, object_name(call, "name"), call->span,
            .cluster_by_auto = json_boolean(given, "cluster_by_auto"),
            .format = format ? arena_lower(call->arena, format) : NULL,
            .location = json_string(given, "path"), .comment = json_string(given, "comment"),
            .properties = call_options(call->arena, call->given, "table_properties"));
    const char *filter = json_string(given, "row_filter");
    if (filter && !(table->row_filter = parse_row_filter(call->arena, filter, call->err)))
        return NULL;
    return table->name.len && read_columns(call, "partition_cols", &table->partition_by) &&
                   read_columns(call, "cluster_by", &table->cluster_by) &&
                   read_schema(call, table) && read_expectations(call, table)
               ? table
               : NULL;
}

static Dataset *add_dataset(const Declaring *call, EntryKind kind, bool is_private)
{
    Pipeline *pipeline = call->all->pipeline;
    Dataset dataset = { kind, is_private, .definition = read_table(call) };
    return dataset.definition ? define_dataset(pipeline, pipeline->session, &dataset, call->err)
                              : NULL;
}

static QueryFunction *await_query(const Declaring *call, Query *query, PipelineFlow *flow)
{
    Declarations *all = call->all;
    *query = (Query){ .session = all->pipeline->session, .is_python = true, .awaited = true };
    PUSH(all->pipeline->arena, all->functions,
         NEW(call->arena, QueryFunction, all, json_integer(call->given, "function", -1), call->span,
             query, flow, call_options(call->arena, call->given, "spark_conf")));
    return LAST(all->functions);
}

static QueryFunction *add_flow(const Declaring *call, const FlowDefinition *definition,
                               Dataset *target)
{
    PipelineFlow *flow = define_flow(call->all->pipeline, definition, target);
    return await_query(call, &flow->query, flow);
}

static bool declare_table(const Declaring *call, const char *kind)
{
    bool is_view = g_str_equal(kind, "materialized_view");
    Dataset *table = add_dataset(call, is_view ? ENTRY_MATERIALIZED_VIEW : ENTRY_STREAMING_TABLE,
                                 json_boolean(call->given, "private"));
    if (!table)
        return false;
    const char *format = table->definition->format;
    if (format && !g_str_equal(format, "delta") &&
        (!g_str_equal(format, "parquet") || table->definition->location))
        return fail_unsupported(call->err, call->span,
                                arena_printf(call->arena, "tables in the format `%s`", format));
    PUSH(call->all->pipeline->arena, call->all->settings,
         (TableSettings){ table, call_options(call->arena, call->given, "spark_conf") });
    if (json_member(call->given, "function"))
        add_flow(
            call,
            NEW(call->arena, FlowDefinition, .target = table->definition->name, .span = call->span),
            table)
            ->decides_kind = !is_view;
    return true;
}

static bool declare_view(const Declaring *call)
{
    Dataset *view = add_dataset(call, ENTRY_VIEW, true);
    return view && await_query(call, &view->view, NULL);
}

static bool declare_sink(const Declaring *call)
{
    const char *format = json_string(call->given, "format");
    Dataset *sink = add_dataset(call, ENTRY_STREAMING_TABLE, true);
    if (!sink)
        return false;
    sink->sink = NEW(call->arena, SinkDefinition, sink->definition->name, sink->definition->format,
                     call_options(call->arena, call->given, "options"), .span = call->span);
    ((TableDefinition *)sink->definition)->format = NULL;
    if (format)
        return true;
    Declarations *all = call->all;
    PUSH(all->pipeline->arena, all->functions,
         NEW(call->arena, QueryFunction, all, json_integer(call->given, "function", -1),
             call->span));
    ((SinkDefinition *)sink->sink)->callback =
        (SinkCallback){ loader_take_batch, LAST(all->functions) };
    return true;
}

/* `prefix` starts the names of both arguments, as in track_history_except_column_list. */
static bool read_choice(const Declaring *call, const char *prefix, ColumnChoice *choice,
                        GString *text)
{
    const char *chosen = arena_printf(call->arena, "%scolumn_list", prefix);
    const char *others = arena_printf(call->arena, "%sexcept_column_list", prefix);
    *choice = (ColumnChoice){ .except = json_length(json_member(call->given, others)),
                              .span = call->span };
    if (choice->except && json_length(json_member(call->given, chosen)))
        return fail(call->err, "INVALID_AUTO_CDC", call->span, "give `%s` or `%s`, not both",
                    chosen, others);
    const char *key = choice->except ? others : chosen;
    if (!read_columns(call, key, &choice->names))
        return false;
    g_string_append_printf(text, " %s(%s)", key, names_join(call->arena, choice->names, ","));
    return true;
}

static bool read_clause(const Declaring *call, const char *key, Expr **clause, GString *text)
{
    json_object *value = json_member(call->given, key);
    if (!value)
        return true;
    WrittenExpr written = expression_of(call, value, call->span);
    if (!(*clause = written.expr))
        return false;
    if (written.expr->kind == EXPR_ALIAS) /* two words are one column's name */
        *clause = call_is_expression(value) ? written.expr->args.items[0]
                                            : expr_name(call->arena, written.text);
    g_string_append_printf(text, " %s(%s)", key, written.text);
    return true;
}

static CdcSpec *read_cdc(const Declaring *call)
{
    const char *type = json_string(call->given, "stored_as_scd_type") ?: "1";
    if (!g_str_equal(type, "1") && !g_str_equal(type, "2"))
        return fail_unsupported(call->err, call->span,
                                arena_printf(call->arena, "the SCD type `%s`: use 1 or 2", type));
    CdcSpec *cdc = NEW(call->arena, CdcSpec, .scd_type = *type - '0', .span = call->span);
    GString *text = arena_string(call->arena);
    if (!read_columns(call, "keys", &cdc->keys) ||
        !read_clause(call, "sequence_by", &cdc->sequence_by, text) ||
        !read_clause(call, "apply_as_deletes", &cdc->delete_when, text) ||
        !read_clause(call, "apply_as_truncates", &cdc->truncate_when, text) ||
        !read_choice(call, "", &cdc->columns, text) ||
        !read_choice(call, "track_history_", &cdc->track_history, text) ||
        !read_choice(call, "ignore_null_updates_", &cdc->ignore_null_columns, text))
        return NULL;
    if (!cdc->keys.len)
        return fail(call->err, "INVALID_AUTO_CDC", call->span, "`keys` names no column");
    cdc->ignore_null_updates =
        json_boolean(call->given, "ignore_null_updates") || cdc->ignore_null_columns.names.len;
    cdc->text =
        arena_printf(call->arena, "keys(%s) %d %d%s", names_join(call->arena, cdc->keys, ","),
                     cdc->scd_type, cdc->ignore_null_updates, text->str);
    return cdc;
}

static bool declare_flow(const Declaring *call, const char *kind)
{
    Arena *arena = call->arena;
    const char *name = json_string(call->given, "name");
    FlowDefinition *flow =
        NEW(arena, FlowDefinition, .target = object_name(call, "target"),
            .comment = json_string(call->given, "comment"),
            .once = json_boolean(call->given, "once"), .span = call->span,
            .mode = g_str_equal(kind, "update_flow") ? OUTPUT_UPDATE : OUTPUT_APPEND);
    if (name)
        flow->name = strpbrk(name, "`.") ? object_name(call, "name") : VEC_OF(arena, Names, name);
    CdcSpec *cdc = NULL;
    if (call->err->code || (json_member(call->given, "keys") && !(cdc = read_cdc(call))))
        return false;
    flow->cdc = cdc;
    SnapshotSource *snapshots = NEW(arena, SnapshotSource, 0);
    if (cdc && !cdc->sequence_by)
        cdc->snapshots = snapshots;
    QueryFunction *function = add_flow(call, flow, NULL);
    if (json_boolean(call->given, "gives_snapshots"))
        function->snapshots = snapshots;
    return true;
}

bool declare(Request *request, json_object *declaration, Error *err)
{
    Declarations *all = request->server->pipeline;
    Span span = place_span(request->arena, all, json_member(declaration, "place"));
    const Declaring call = { request, request->arena, all, declaration, span, err };
    const char *kind = json_string(declaration, "kind");
    if (!kind || !span.source)
        return fail(err, "INVALID_ARGUMENT_TYPE", NOWHERE,
                    "a declaration needs a kind and a place");
    bool declared = g_str_equal(kind, "view")         ? declare_view(&call)
                    : g_str_equal(kind, "sink")       ? declare_sink(&call)
                    : g_str_has_suffix(kind, "_flow") ? declare_flow(&call, kind)
                                                      : declare_table(&call, kind);
    if (!declared)
        place_error(err, span);
    return declared;
}
