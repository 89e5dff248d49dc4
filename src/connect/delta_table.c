/* connect/delta_table.c: the calls of delta.tables, each of which is one statement.
 * A table is given by `name` or by `path`. An expression is a Column, SQL text, or a constant. */
#include "base/json.h"
#include "connect/calls.h"
#include "connect/sql.h"
#include "connect/translate/translation.h"
#include "connect/types.h"
#include "sql/parse.h"
#include "sql/row_change.h"
#include "sql/table_change.h"
#include "sql/unparse.h"
#include "sql/upkeep.h"
#include "statement/save.h"

static Names named_table(Request *request, json_object *arguments, Error *err)
{
    const char *path = json_string(arguments, "path");
    return path ? table_name_at(request->arena, request->session, path, err)
                : parse_name(request->arena, json_string(arguments, "name") ?: "", err);
}

/* The items of a member that is a list; none if it is anything else. */
typedef VEC(json_object *) Items;

static Items items_of(Arena *arena, json_object *object, const char *key)
{
    json_object *list = json_member(object, key);
    Items items = { 0 };
    for (size_t i = 0; i < json_length(list); i++)
        PUSH(arena, items, json_object_array_get_idx(list, i));
    return items;
}

static Names names_of(Arena *arena, json_object *object, const char *key)
{
    Names names = { 0 };
    Items items = items_of(arena, object, key);
    EACH (item, items)
        PUSH(arena, names, json_object_get_string(*item) ?: "");
    return names;
}

static Expr *expression_of(Request *request, json_object *value, Error *err)
{
    if (!json_object_is_type(value, json_type_object) &&
        !json_object_is_type(value, json_type_array))
        return parse_expression(request->arena, json_object_get_string(value) ?: "NULL", err);
    const PB(Expression) *message = call_expression(request, value, err);
    return message ? translate_expression(request, message, err) : NULL;
}

static bool read_condition(Request *request, json_object *object, Expr **condition, Error *err)
{
    json_object *value = json_member(object, "condition");
    return !value || (*condition = expression_of(request, value, err));
}

static bool read_assignments(Request *request, json_object *object, Assignments *assignments,
                             Error *err)
{
    Items items = items_of(request->arena, object, "assignments");
    EACH (item, items) {
        json_object *column = json_member(*item, "column");
        Expr *key =
            json_object_is_type(column, json_type_string)
                ? NEW(request->arena, Expr, EXPR_NAME,
                      .names = parse_name(request->arena, json_object_get_string(column), err))
                : expression_of(request, column, err);
        if (!key || (key->kind == EXPR_NAME && !key->names.len))
            return false;
        Expr *value = expression_of(request, json_member(*item, "value"), err);
        if (!value || !assignments_add(request->arena, assignments, key, value, err))
            return false;
    }
    return true;
}

/* Runs the statement on the call's table, and answers with its rows as a relation in Base64. */
static bool run_on_table(Request *request, json_object *arguments, Statement statement,
                         json_object **answer, Error *err)
{
    if (!statement.name.len && !(statement.name = named_table(request, arguments, err)).len)
        return false;
    statement.table.name = statement.name;
    if (statement.query)
        statement.query->names = statement.name;
    const Plan *rows = request_collect(request, &statement, err);
    PB(Relation) *relation = PB(Relation_new)(request->messages);
    if (!rows || !rows_to_relation(request, rows, relation, err))
        return false;
    upb_StringView bytes = request_encode(request, &spark__connect__Relation_msg_init, relation);
    g_autofree char *text = g_base64_encode((const guchar *)bytes.data, bytes.size);
    *answer = json_object_new_string(text);
    return true;
}

/* Answers with the name in full, so that a later USE does not change which table is meant. */
static bool open_table(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Arena *arena = request->arena;
    Names name = named_table(request, arguments, err);
    if (!name.len)
        return false;
    if (!strchr(LAST(name), '/') && !temporary_view_find(request->session, name))
        name = session_qualify(arena, request->session, name, NOWHERE, err);
    Statement detail = { STATEMENT_QUERY, .query = NEW(arena, Plan, PLAN_TABLE_FUNCTION,
                                                       .name = DETAIL_FUNCTION, .names = name) };
    if (!name.len || !request_run(request, &detail, NULL, err))
        return false;
    *answer = json_object_new_string(unparse_name(arena, name));
    return true;
}

static bool is_table(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    bool found = open_table(request, arguments, answer, err);
    if (!found && !error_is(err, "DELTA_MISSING_DELTA_TABLE") &&
        !error_is(err, "TABLE_OR_VIEW_NOT_FOUND") && !error_is(err, "PATH_NOT_FOUND") &&
        !error_is(err, "IO_ERROR"))
        return false;
    error_clear(err);
    json_object_put(*answer);
    *answer = json_object_new_boolean(found);
    return true;
}

static bool describe(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Arena *arena = request->arena;
    Plan *call =
        NEW(arena, Plan, PLAN_TABLE_FUNCTION,
            .name = json_boolean(arguments, "history") ? HISTORY_FUNCTION : DETAIL_FUNCTION);
    if (json_member(arguments, "limit"))
        PUSH(arena, call->exprs,
             expr_integer(arena, type_of(T_LONG), json_integer(arguments, "limit", 0)));
    return run_on_table(request, arguments, (Statement){ STATEMENT_QUERY, .query = call }, answer,
                        err);
}

static bool read_clause(Request *request, json_object *item, RowChange *change, Error *err)
{
    Names cases = VEC_OF(request->arena, Names, "matched", "not matched", "not matched by source");
    MergeClause clause = { MAX(names_find(cases, json_string(item, "when") ?: ""), 0),
                           .star = json_boolean(item, "all") };
    clause.action = clause.when == WHEN_NOT_MATCHED ? ROWS_INSERT
                    : json_boolean(item, "delete")  ? ROWS_DELETE
                                                    : ROWS_UPDATE;
    return read_condition(request, item, &clause.condition, err) &&
           read_assignments(request, item, &clause.assignments, err) &&
           merge_add_clause(request->arena, change, clause, err);
}

static bool read_merge(Request *request, json_object *arguments, RowChange *change, Error *err)
{
    const PB(Relation) *source = call_relation(request, json_member(arguments, "source"), err);
    if (!source || !(change->source = translate_relation(request, source, err)))
        return false;
    Items clauses = items_of(request->arena, arguments, "clauses");
    EACH (clause, clauses)
        if (!read_clause(request, *clause, change, err))
            return false;
    return (clauses.len && json_member(arguments, "condition")) ||
           fail(err, "DELTA_MERGE_MISSING_WHEN", NOWHERE,
                "a merge needs a condition and at least one clause");
}

/* A column that was taken from one of the table's own DataFrames is the table's. */
typedef struct OwnFrames {
    Arena *arena;
    json_object *ids;
    Names qualifier;
} OwnFrames;

static Expr *qualify_own_column(Expr *expr, void *data)
{
    const OwnFrames *own = data;
    for (size_t i = 0; expr->kind == EXPR_NAME && i < json_length(own->ids); i++) {
        if (expr->frame !=
            frame_of(true, json_object_get_int64(json_object_array_get_idx(own->ids, i))))
            continue;
        Expr *column = NEW(own->arena, Expr, EXPR_NAME, expr->span,
                           .names = VEC_COPY(own->arena, own->qualifier));
        PUSH_ALL(own->arena, column->names, expr->names);
        return column;
    }
    return NULL;
}

static void qualify_clause(OwnFrames *own, Expr **condition, Assignments assignments)
{
    if (*condition)
        *condition = expr_rewrite(own->arena, *condition, qualify_own_column, own);
    EACH (assignment, assignments)
        assignment->value = expr_rewrite(own->arena, assignment->value, qualify_own_column, own);
}

static bool qualify_own_columns(Request *request, json_object *arguments, RowChange *change,
                                Error *err)
{
    OwnFrames own = { request->arena, json_member(arguments, "frames"),
                      change->alias ? VEC_OF(request->arena, Names, change->alias)
                                    : named_table(request, arguments, err) };
    qualify_clause(&own, &change->condition, change->assignments);
    EACH (clause, change->clauses)
        qualify_clause(&own, &clause->condition, clause->assignments);
    return own.qualifier.len;
}

/* A merge if there is a source, else an update if there are assignments, else a delete. */
static bool change_rows(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    RowChange change = { json_member(arguments, "source")        ? ROWS_MERGE
                         : json_member(arguments, "assignments") ? ROWS_UPDATE
                                                                 : ROWS_DELETE,
                         json_string(arguments, "alias"),
                         .evolves = json_boolean(arguments, "evolve") };
    return (change.action != ROWS_MERGE || read_merge(request, arguments, &change, err)) &&
           read_condition(request, arguments, &change.condition, err) &&
           read_assignments(request, arguments, &change.assignments, err) &&
           qualify_own_columns(request, arguments, &change, err) &&
           run_on_table(request, arguments,
                        (Statement){ STATEMENT_ROW_CHANGE, .row_change = &change }, answer, err);
}

static bool optimize(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Upkeep upkeep = { UPKEEP_OPTIMIZE, .zorder_by = names_of(request->arena, arguments, "zorder") };
    Names filters = names_of(request->arena, arguments, "filters");
    EACH (filter, filters) {
        Expr *term = parse_expression(request->arena, *filter, err);
        if (!term)
            return false;
        upkeep.where.expr =
            upkeep.where.expr ? CALL(request->arena, "and", upkeep.where.expr, term) : term;
        upkeep.where.text = names_join(request->arena, filters, " AND ");
    }
    return run_on_table(request, arguments, (Statement){ STATEMENT_UPKEEP, .upkeep = &upkeep },
                        answer, err);
}

static bool vacuum(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    json_object *hours = json_member(arguments, "hours");
    Upkeep upkeep = { UPKEEP_VACUUM, .retain = -1 };
    return (!hours || upkeep_retain_hours(&upkeep, json_object_get_double(hours), err)) &&
           run_on_table(request, arguments, (Statement){ STATEMENT_UPKEEP, .upkeep = &upkeep },
                        answer, err);
}

static bool restore(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Plan *version = NEW(request->arena, Plan, PLAN_TABLE);
    const char *key = json_member(arguments, "versionAsOf") ? "versionAsOf" : "timestampAsOf";
    options_set(request->arena, &version->options, key, json_string(arguments, key) ?: "");
    return run_on_table(request, arguments,
                        (Statement){ STATEMENT_TABLE_CHANGE, .object = OBJECT_TABLE,
                                     .query = version,
                                     .table_change = &(TableChange){ CHANGE_RESTORE } },
                        answer, err);
}

static bool read_column(Request *request, json_object *item, ColumnDefinitions *columns, Error *err)
{
    Arena *arena = request->arena;
    ColumnDefinition column = {
        { json_string(item, "name") ?: "",
          type_from_text(arena, json_string(item, "type") ?: "", err),
          !json_boolean(item, "nullable"), json_string(item, "comment") },
        .generated.text = json_string(item, "generated"),
    };
    json_object *identity = json_member(item, "identity");
    if (identity)
        column.identity =
            NEW(arena, Identity, json_boolean(identity, "always"),
                json_integer(identity, "start", 1), json_integer(identity, "step", 1));
    PUSH(arena, *columns, column);
    return column.field.type;
}

static bool create(Request *request, json_object *arguments, json_object **answer, Error *err)
{
    Arena *arena = request->arena;
    const char *mode = json_string(arguments, "mode") ?: "";
    Statement statement = {
        STATEMENT_CREATE_TABLE,
        .table = { .comment = json_string(arguments, "comment"),
                   .partition_by = names_of(arena, arguments, "partitionedBy"),
                   .cluster_by = names_of(arena, arguments, "clusterBy") },
        .if_exists = g_str_equal(mode, "createIfNotExists"),
        .must_exist = g_str_equal(mode, "replace"),
        .replace = g_str_equal(mode, "replace") || g_str_equal(mode, "createOrReplace"),
    };
    if (json_member(arguments, "name")) {
        statement.table.location = json_string(arguments, "path");
        if (!(statement.name = parse_name(arena, json_string(arguments, "name"), err)).len)
            return false;
    } else if (!json_member(arguments, "path")) {
        return fail(err, "DELTA_CREATE_TABLE_MISSING_TABLE_NAME_OR_LOCATION", NOWHERE,
                    "the table needs a name or a location");
    }
    Items columns = items_of(arena, arguments, "columns");
    EACH (column, columns)
        if (!read_column(request, *column, &statement.table.columns, err))
            return false;
    Items properties = items_of(arena, arguments, "properties");
    EACH (property, properties)
        options_set(arena, &statement.table.properties, json_string(*property, "key") ?: "",
                    json_string(*property, "value") ?: "");
    return run_on_table(request, arguments, statement, answer, err);
}

const Call delta_calls[] = {
    { "delta.open", open_table },    { "delta.exists", is_table },   { "delta.describe", describe },
    { "delta.change", change_rows }, { "delta.optimize", optimize }, { "delta.vacuum", vacuum },
    { "delta.restore", restore },    { "delta.create", create },     { 0 },
};
