#include "connect/write.h"

#include "connect/sql.h"
#include "connect/translate.h"
#include "sql/row_change.h"
#include "statement/save.h"

/* Whether the last word on its partitions is coalesce(1) or repartition(1). */
static bool has_one_partition(const PB(Relation) * relation)
{
    for (; relation; relation = relation_input(relation)) {
        if (PB(Relation_has_repartition)(relation))
            return PB(Repartition_num_partitions)(PB(Relation_repartition)(relation)) == 1;
        if (PB(Relation_has_repartition_by_expression)(relation))
            return PB(RepartitionByExpression_num_partitions)(
                       PB(Relation_repartition_by_expression)(relation)) == 1;
    }
    return false;
}

/* Completes the statement and runs it. */
static bool run_save(Request *request, Statement *statement, Save save, const PB(Relation) * input,
                     Error *err)
{
    TableDefinition *table = &statement->table;
    Options options = { 0 };
    EACH (option, table->options) {
        if (!name_equal(option->key, "path"))
            PUSH(request->arena, options, *option);
        else if (table->location)
            return fail(err, "PATH_OPTION_CONFLICT", NOWHERE,
                        "a path is given both to save() and as an option");
        else
            table->location = option->value;
    }
    table->options = options;
    if (!(statement->query = translate_relation(request, input, err)))
        return false;
    save.single_file = has_one_partition(input);
    statement->save = &save;
    bool done = request_run(request, statement, NULL, err);
    statement->save = NULL;
    return done;
}

static bool name_saved_table(Request *request, const PB(WriteOperation_SaveTable) * table,
                             Statement *statement, Save *save, Error *err)
{
    statement->name =
        request_table_name(request, PB(WriteOperation_SaveTable_table_name)(table), err);
    if (PB(WriteOperation_SaveTable_save_method)(table) ==
        PB(WriteOperation_SaveTable_TABLE_SAVE_METHOD_INSERT_INTO)) {
        statement->must_exist = save->by_position = true;
        statement->table.format = NULL;
        save->mode = MAX(save->mode, SAVE_APPEND);
    }
    return statement->name.len;
}

bool command_write(Request *request, const PB(WriteOperation) * write, Error *err)
{
    size_t sorts;
    PB(WriteOperation_sort_column_names)(write, &sorts);
    if (sorts || PB(WriteOperation_has_bucket_by)(write)) {
        fail_unsupported(err, NOWHERE, "bucketBy or sortBy");
        return error_hint(err, "Use clusterBy.");
    }
    Statement statement = {
        STATEMENT_SAVE,
        .table = { .format = request_given(request, PB(WriteOperation_source)(write)),
                   .options = OPTIONS_OF(request, PB(WriteOperation_options_next), write),
                   .partition_by =
                       NAMES_OF(request, PB(WriteOperation_partitioning_columns), write),
                   .cluster_by = NAMES_OF(request, PB(WriteOperation_clustering_columns), write) },
    };
    int mode = PB(WriteOperation_mode)(write);
    Save save = { mode == PB(WriteOperation_SAVE_MODE_APPEND)      ? SAVE_APPEND
                  : mode == PB(WriteOperation_SAVE_MODE_OVERWRITE) ? SAVE_OVERWRITE
                  : mode == PB(WriteOperation_SAVE_MODE_IGNORE)    ? SAVE_IGNORE
                                                                   : SAVE_FAIL };
    if (PB(WriteOperation_has_path)(write))
        statement.table.location = request_text(request, PB(WriteOperation_path)(write));
    const PB(WriteOperation_SaveTable) *table = PB(WriteOperation_table)(write);
    return (!table || name_saved_table(request, table, &statement, &save, err)) &&
           run_save(request, &statement, save, PB(WriteOperation_input)(write), err);
}

static bool translate_partitioning(Request *request, const PB(WriteOperationV2) * write,
                                   Names *columns, Error *err)
{
    size_t count;
    const PB(Expression) *const *given = PB(WriteOperationV2_partitioning_columns)(write, &count);
    for (size_t i = 0; i < count; i++) {
        const Expr *column = translate_expression(request, given[i], err);
        if (!column)
            return false;
        if (column->kind != EXPR_NAME) {
            fail_unsupported(err, column->span, "partitioning by an expression");
            return error_hint(err, "Add it as a column, and partition by that.");
        }
        PUSH(request->arena, *columns, names_join(request->arena, column->names, "."));
    }
    return true;
}

bool command_write_to(Request *request, const PB(WriteOperationV2) * write, Error *err)
{
    int mode = PB(WriteOperationV2_mode)(write);
    Statement statement = {
        STATEMENT_SAVE,
        .name = request_table_name(request, PB(WriteOperationV2_table_name)(write), err),
        .table = { .format = request_given(request, PB(WriteOperationV2_provider)(write)),
                   .options = OPTIONS_OF(request, PB(WriteOperationV2_options_next), write),
                   .properties =
                       OPTIONS_OF(request, PB(WriteOperationV2_table_properties_next), write),
                   .cluster_by =
                       NAMES_OF(request, PB(WriteOperationV2_clustering_columns), write) },
        .must_exist = mode != PB(WriteOperationV2_MODE_CREATE) &&
                      mode != PB(WriteOperationV2_MODE_CREATE_OR_REPLACE),
    };
    if (!statement.name.len ||
        !translate_partitioning(request, write, &statement.table.partition_by, err))
        return false;
    Save save = { SAVE_OVERWRITE };
    switch (mode) {
    case PB(WriteOperationV2_MODE_CREATE):
        save.mode = SAVE_FAIL;
        break;
    case PB(WriteOperationV2_MODE_APPEND):
        save.mode = SAVE_APPEND;
        break;
    case PB(WriteOperationV2_MODE_REPLACE):
    case PB(WriteOperationV2_MODE_CREATE_OR_REPLACE):
        save.mode = SAVE_REPLACE;
        break;
    case PB(WriteOperationV2_MODE_OVERWRITE_PARTITIONS):
        options_set(request->arena, &statement.table.options, "partitionOverwriteMode", "dynamic");
        break;
    case PB(WriteOperationV2_MODE_OVERWRITE):
        if (!(save.replace_where = translate_expression(
                  request, PB(WriteOperationV2_overwrite_condition)(write), err)))
            return false;
        break;
    default:
        return fail_unsupported(err, NOWHERE, "this mode of writeTo");
    }
    return run_save(request, &statement, save, PB(WriteOperationV2_input)(write), err);
}

static bool translate_assignments(Request *request, const PB(MergeAction) * action,
                                  Assignments *assignments, Error *err)
{
    size_t count;
    const PB(MergeAction_Assignment) *const *given = PB(MergeAction_assignments)(action, &count);
    for (size_t i = 0; i < count; i++) {
        const Expr *key =
            translate_expression(request, PB(MergeAction_Assignment_key)(given[i]), err);
        Expr *value =
            key ? translate_expression(request, PB(MergeAction_Assignment_value)(given[i]), err)
                : NULL;
        if (!value || !assignments_add(request->arena, assignments, key, value, err))
            return false;
    }
    return true;
}

static bool translate_clause(Request *request, const PB(MergeAction) * action, MergeClause *clause,
                             Error *err)
{
    if (!action)
        return fail_unsupported(err, NOWHERE, "a clause of a merge that is no merge action");
    int type = PB(MergeAction_action_type)(action);
    clause->action = type == PB(MergeAction_ACTION_TYPE_DELETE) ? ROWS_DELETE
                     : clause->when == WHEN_NOT_MATCHED         ? ROWS_INSERT
                                                                : ROWS_UPDATE;
    clause->star = type == PB(MergeAction_ACTION_TYPE_INSERT_STAR) ||
                   type == PB(MergeAction_ACTION_TYPE_UPDATE_STAR);
    if (clause->star && clause->when == WHEN_NOT_MATCHED_BY_SOURCE)
        return fail_unsupported(err, NOWHERE, "updateAll for rows that have no source row");
    const PB(Expression) *condition = PB(MergeAction_condition)(action);
    return (!condition || (clause->condition = translate_expression(request, condition, err))) &&
           translate_assignments(request, action, &clause->assignments, err);
}

static bool translate_clauses(Request *request, const PB(MergeIntoTableCommand) * merge,
                              RowChange *change, Error *err)
{
    static const PB(Expression) *const *(*const lists[])(const PB(MergeIntoTableCommand) *,
                                                         size_t *) = {
        [WHEN_MATCHED] = PB(MergeIntoTableCommand_match_actions),
        [WHEN_NOT_MATCHED] = PB(MergeIntoTableCommand_not_matched_actions),
        [WHEN_NOT_MATCHED_BY_SOURCE] = PB(MergeIntoTableCommand_not_matched_by_source_actions),
    };
    for (MergeCase when = 0; when < G_N_ELEMENTS(lists); when++) {
        size_t count;
        const PB(Expression) *const *actions = lists[when](merge, &count);
        for (size_t i = 0; i < count; i++) {
            MergeClause clause = { when };
            if (!translate_clause(request, PB(Expression_merge_action)(actions[i]), &clause, err) ||
                !merge_add_clause(request->arena, change, clause, err))
                return false;
        }
    }
    return change->clauses.len ||
           fail(err, "NO_MERGE_ACTION_SPECIFIED", NOWHERE, "a merge needs at least one clause");
}

bool command_merge(Request *request, const PB(MergeIntoTableCommand) * merge, Error *err)
{
    RowChange change = { ROWS_MERGE,
                         .evolves = PB(MergeIntoTableCommand_with_schema_evolution)(merge) };
    Statement statement = { STATEMENT_ROW_CHANGE, .row_change = &change,
                            .name = request_table_name(
                                request, PB(MergeIntoTableCommand_target_table_name)(merge), err) };
    return statement.name.len &&
           (change.source = translate_relation(
                request, PB(MergeIntoTableCommand_source_table_plan)(merge), err)) &&
           (change.condition = translate_expression(
                request, PB(MergeIntoTableCommand_merge_condition)(merge), err)) &&
           translate_clauses(request, merge, &change, err) &&
           request_run(request, &statement, NULL, err);
}
