#include "sql/table_change.h"

#include "sql/parser.h"

Plan *sql_table_description(Parser *p)
{
    int first = p->at;
    if (!sql_at(p, "DESCRIBE,DESC") || !sql_next_is(p, "HISTORY,DETAIL") ||
        !(sql_is_name(p, first + 2) || sql_kind(p, 2) == TOKEN_STRING))
        return NULL;
    bool is_history = sql_next_is(p, "HISTORY");
    p->at += 2;
    Names name = sql_table_or_path(p);
    Plan *call = sql_node(p, PLAN_TABLE_FUNCTION, first, NULL);
    call->name = is_history ? HISTORY_FUNCTION : DETAIL_FUNCTION;
    call->names = name;
    if (is_history && sql_take(p, "LIMIT")) {
        if (sql_kind(p, 0) != TOKEN_NUMBER)
            sql_unexpected(p, "a number of versions");
        PUSH(p->arena, call->exprs, expr_integer(p->arena, type_of(T_LONG), sql_integer(p)));
    }
    return sql_select_all(p, first, call);
}

static ColumnChange column_path(Parser *p)
{
    int first = p->at;
    ColumnChange column = { sql_dotted_name(p) };
    column.span = column.given.span = sql_span(p, first);
    return column;
}

static bool position(Parser *p, ColumnChange *column)
{
    if (sql_take(p, "AFTER"))
        column->after = sql_identifier(p);
    else
        column->first = sql_take(p, "FIRST");
    return column->first || column->after;
}

static void new_column(Parser *p, Statement *statement, ColumnChange *column)
{
    sql_column_type(p, &column->given.field);
    sql_column_clauses(p, &statement->table, &column->given);
    position(p, column);
}

static bool column_action(Parser *p, ColumnChange *column)
{
    ColumnDefinition *given = &column->given;
    if (sql_take(p, "TYPE,SET DATA TYPE")) {
        sql_column_type(p, &given->field);
    } else if (sql_take(p, "COMMENT")) {
        column->sets_comment = true;
        given->field.comment = sql_string(p);
    } else if (sql_take(p, "SET NOT NULL")) {
        given->field.not_null = true;
    } else if (sql_take(p, "DROP NOT NULL")) {
        column->drops_not_null = true;
    } else if (sql_take(p, "SET DEFAULT")) {
        given->default_value = sql_written_expression(p);
    } else if (sql_take(p, "DROP DEFAULT")) {
        column->drops_default = true;
    } else if (sql_take(p, "SYNC IDENTITY")) {
        column->syncs_identity = true;
    } else {
        return position(p, column);
    }
    return true;
}

/* One action, or Hive's form: the name again, a type, and maybe a comment and a position. */
static void altered_column(Parser *p, [[maybe_unused]] Statement *statement, ColumnChange *column)
{
    if (column_action(p, column))
        return;
    int first = p->at;
    if (!sql_is_name(p, first) || !name_equal(sql_identifier(p), LAST(column->path))) {
        p->at = p->failed ? p->at : first;
        sql_unexpected(p, "TYPE, COMMENT, FIRST, AFTER, or SET or DROP of NOT NULL or DEFAULT");
    }
    sql_column_type(p, &column->given.field);
    if (sql_at(p, "COMMENT"))
        column_action(p, column);
    position(p, column);
}

typedef void ColumnRule(Parser *p, Statement *statement, ColumnChange *column);

/* With or without brackets. `rest` reads what follows each name, and may be NULL. */
static void column_list(Parser *p, Statement *statement, TableChangeKind kind, ColumnRule *rest)
{
    TableChange *change = statement->table_change;
    change->kind = kind;
    bool bracketed = sql_take(p, "(");
    do {
        ColumnChange column = column_path(p);
        if (rest)
            rest(p, statement, &column);
        PUSH(p->arena, change->columns, column);
    } while (sql_take(p, ","));
    if (bracketed)
        sql_expect(p, ")");
}

static void rename_column(Parser *p, TableChange *change)
{
    ColumnChange column = column_path(p);
    sql_expect(p, "TO");
    column.given.field.name = sql_identifier(p);
    change->kind = CHANGE_ALTER_COLUMNS;
    PUSH(p->arena, change->columns, column);
}

static bool alter_columns(Parser *p, Statement *statement)
{
    if (sql_take(p, "ADD COLUMNS,ADD COLUMN")) {
        column_list(p, statement, CHANGE_ADD_COLUMNS, new_column);
    } else if (sql_take(p, "ALTER COLUMN,CHANGE COLUMN,ALTER,CHANGE")) {
        column_list(p, statement, CHANGE_ALTER_COLUMNS, altered_column);
    } else if (sql_take(p, "RENAME COLUMN")) {
        rename_column(p, statement->table_change);
    } else if (sql_take(p, "DROP COLUMNS,DROP COLUMN")) {
        statement->if_exists = sql_take(p, "IF EXISTS");
        column_list(p, statement, CHANGE_DROP_COLUMNS, NULL);
    } else {
        return false;
    }
    return true;
}

static void unset_properties(Parser *p, Statement *statement)
{
    TableChange *change = statement->table_change;
    change->kind = CHANGE_UNSET_PROPERTIES;
    statement->if_exists = sql_take(p, "IF EXISTS");
    sql_expect(p, "(");
    do
        PUSH(p->arena, change->names, sql_option_key(p));
    while (sql_take(p, ","));
    sql_expect(p, ")");
}

static void alter_table(Parser *p, Statement *statement)
{
    TableChange *change = statement->table_change;
    sql_statement_name(p, statement);
    sql_refuse(p, "ADD PARTITION,ADD IF NOT EXISTS,DROP PARTITION,PARTITION,RECOVER PARTITIONS,"
                  "REPLACE COLUMNS,DROP FEATURE,DROP PRIMARY KEY,DROP FOREIGN KEY,SET LOCATION,"
                  "SET SERDE,ADD SCHEDULE,ALTER SCHEDULE,DROP SCHEDULE,AS");
    if (alter_columns(p, statement))
        return;
    if (sql_at(p, "ADD CONSTRAINT")) {
        change->kind = CHANGE_ADD_CONSTRAINT;
        sql_advance(p);
        sql_named_constraint(p, &statement->table);
    } else if (sql_take(p, "DROP CONSTRAINT")) {
        change->kind = CHANGE_DROP_CONSTRAINT;
        statement->if_exists = sql_take(p, "IF EXISTS");
        statement->key = sql_identifier(p);
        sql_take(p, "RESTRICT,CASCADE");
    } else if (sql_take(p, "SET TBLPROPERTIES")) {
        change->kind = CHANGE_SET_PROPERTIES;
        sql_options(p, &statement->table.properties);
    } else if (sql_take(p, "UNSET TBLPROPERTIES")) {
        unset_properties(p, statement);
    } else if (sql_take(p, "CLUSTER BY")) {
        change->kind = CHANGE_CLUSTERING;
        sql_clustering(p, &statement->table);
    } else if (sql_take(p, "RENAME TO")) {
        change->kind = CHANGE_NAME;
        change->names = sql_object_name(p);
    } else if (sql_take(p, "SET PIPELINE")) {
        statement->kind = STATEMENT_SET_PIPELINE;
        statement->value = sql_string(p);
        statement->key = sql_take(p, "NAME") ? sql_string(p) : NULL;
    } else {
        sql_unexpected(p, "a change, such as ADD COLUMN or SET TBLPROPERTIES");
    }
}

static void comment_on(Parser *p, Statement *statement)
{
    TableChange *change = statement->table_change;
    bool is_column = sql_take(p, "COLUMN");
    if (!is_column && !sql_container_kind(p, statement))
        sql_expect(p, "TABLE,VIEW");
    sql_statement_name(p, statement);
    if (is_column && statement->name.len < 2)
        sql_unexpected(p, "a dot and the name of a column");
    sql_expect(p, "IS");
    statement->comment = sql_take(p, "NULL") ? NULL : sql_string(p);
    change->kind = is_column ? CHANGE_ALTER_COLUMNS : CHANGE_COMMENT;
    if (!is_column || p->failed)
        return;
    Names path = VEC_OF(p->arena, Names, LAST(statement->name));
    statement->name.len--;
    PUSH(p->arena, change->columns,
         (ColumnChange){ path, statement->name_span, .given.field.comment = statement->comment,
                         .sets_comment = true });
}

static void restore(Parser *p, Statement *statement)
{
    int first = p->at;
    statement->table_change->kind = CHANGE_RESTORE;
    sql_statement_name(p, statement);
    statement->query = sql_node(p, PLAN_TABLE, first, NULL);
    statement->query->names = statement->name;
    sql_take(p, "TO");
    if (!sql_time_travel(p, statement->query))
        sql_unexpected(p, "VERSION AS OF or TIMESTAMP AS OF");
}

bool sql_table_change(Parser *p, Statement *statement)
{
    if ((statement->query = sql_table_description(p))) {
        statement->query_text = sql_text(p, 0);
        return true;
    }
    void (*rule)(Parser *, Statement *) =
        sql_take(p, "ALTER TABLE,ALTER STREAMING TABLE,ALTER MATERIALIZED VIEW,ALTER VIEW")
            ? alter_table
        : sql_take(p, "COMMENT ON")            ? comment_on
        : sql_take(p, "RESTORE TABLE,RESTORE") ? restore
                                               : NULL;
    if (!rule)
        return false;
    statement->kind = STATEMENT_TABLE_CHANGE;
    statement->object = OBJECT_TABLE;
    statement->table_change = NEW(p->arena, TableChange, 0);
    rule(p, statement);
    return true;
}
