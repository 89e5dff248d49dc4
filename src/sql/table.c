/* sql/table.c: a table's or view's columns, constraints and clauses. */
#include "sql/parser.h"

WrittenExpr sql_written_expression(Parser *p)
{
    int first = p->at;
    Expr *expr = sql_expression(p);
    return (WrittenExpr){ expr, sql_text(p, first) };
}

static WrittenExpr bracketed_expression(Parser *p)
{
    sql_expect(p, "(");
    WrittenExpr written = sql_written_expression(p);
    sql_expect(p, ")");
    return written;
}

Policy *sql_policy(Parser *p, const char *column)
{
    int first = p->at;
    Policy *made = NEW(p->arena, Policy, .column = column, .function = sql_object_name(p));
    if (sql_take(p, column ? "USING COLUMNS" : "ON") && !sql_take(p, "( )")) {
        sql_expect(p, "(");
        do
            PUSH(p->arena, made->arguments, sql_written_expression(p).text);
        while (sql_take(p, ","));
        sql_expect(p, ")");
    }
    made->span = sql_span(p, first);
    return made;
}

static void generated_clause(Parser *p, ColumnDefinition *column)
{
    bool always = sql_at(p, "ALWAYS");
    sql_expect(p, "ALWAYS AS,BY DEFAULT AS");
    if (always && !sql_at(p, "IDENTITY")) {
        column->generated = bracketed_expression(p);
        return;
    }
    sql_expect(p, "IDENTITY");
    Identity *identity = NEW(p->arena, Identity, .always = always, .start = 1, .step = 1);
    column->identity = identity;
    if (!sql_take(p, "("))
        return;
    while (sql_at(p, "START WITH,INCREMENT BY")) {
        int64_t *setting = sql_at(p, "START") ? &identity->start : &identity->step;
        p->at += 2;
        *setting = sql_integer(p);
    }
    sql_expect(p, ")");
}

/* Reads past a primary or foreign key, if there is one; Databricks does not enforce them. */
static bool skip_key(Parser *p)
{
    if (!sql_at(p, "PRIMARY KEY,FOREIGN KEY,REFERENCES"))
        return false;
    if (sql_take(p, "PRIMARY KEY,FOREIGN KEY") && sql_take(p, "(")) {
        do {
            sql_identifier(p);
            sql_take(p, "TIMESERIES");
        } while (sql_take(p, ","));
        sql_expect(p, ")");
    }
    if (sql_take(p, "REFERENCES")) {
        sql_object_name(p);
        if (sql_at(p, "("))
            sql_bracketed_identifiers(p);
    }
    while (sql_take(p, "NOT ENFORCED,RELY,NORELY,DEFERRABLE,INITIALLY DEFERRED,ENABLE NOVALIDATE,"
                       "MATCH FULL,ON UPDATE NO ACTION,ON DELETE NO ACTION")) {
    }
    return true;
}

static void expectation(Parser *p, TableDefinition *table, int first, const char *name)
{
    EACH (earlier, table->expectations)
        if (name_equal(earlier->name, name))
            sql_fail(p, "DUPLICATE_EXPECTATION_NAME", sql_span(p, first), "Rename one of them.",
                     "two expectations are named `%s`", name);
    WrittenExpr condition = bracketed_expression(p);
    ViolationAction action = VIOLATION_WARN;
    if (sql_take(p, "ON")) {
        sql_expect(p, "VIOLATION");
        action = sql_at(p, "DROP") ? VIOLATION_DROP : VIOLATION_FAIL;
        sql_expect(p, "DROP ROW,FAIL UPDATE");
    }
    PUSH(p->arena, table->expectations,
         (Expectation){ name, condition.expr, condition.text, action, sql_span(p, first) });
}

/* Delta keeps a CHECK constraint as a property. */
static void check_constraint(Parser *p, TableDefinition *table, int first, const char *name)
{
    const char *key = arena_printf(p->arena, "delta.constraints.%s", arena_lower(p->arena, name));
    if (options_get(table->properties, key))
        sql_fail(p, "DELTA_CONSTRAINT_ALREADY_EXISTS", sql_span(p, first), "Rename one of them.",
                 "two constraints are named `%s`", name);
    options_set(p->arena, &table->properties, key, bracketed_expression(p).text);
}

void sql_named_constraint(Parser *p, TableDefinition *table)
{
    int first = p->at++;
    const char *name = sql_identifier(p);
    if (sql_take(p, "EXPECT"))
        expectation(p, table, first, name);
    else if (sql_take(p, "CHECK"))
        check_constraint(p, table, first, name);
    else if (!skip_key(p))
        sql_unexpected(p, "EXPECT, CHECK, PRIMARY KEY or FOREIGN KEY");
}

void sql_column_type(Parser *p, Field *field)
{
    int first = p->at;
    field->type = sql_type(p);
    if (sql_match(p, first, "VARCHAR,CHAR,CHARACTER") && !p->failed) {
        long length = strtol(p->text + p->tokens[first + 2].start, NULL, 10);
        if (length < 1 || length > INT_MAX)
            sql_fail(p, "UNSUPPORTED_DATATYPE", sql_span(p, first), NULL,
                     "a length is from 1 to %d", INT_MAX);
        field->metadata = arena_printf(p->arena, "{\"" FIELD_DECLARED_TYPE "\":\"%s(%ld)\"}",
                                       sql_match(p, first, "VARCHAR") ? "varchar" : "char", length);
    }
    for (int i = first + 1; i < p->at && !p->failed; i++)
        if (sql_match(p, i, "VARCHAR (,CHAR (,CHARACTER ("))
            sql_unsupported(p, i, "CHAR or VARCHAR inside a column's nested type; use STRING");
}

void sql_column_clauses(Parser *p, TableDefinition *table, ColumnDefinition *column)
{
    for (;;) {
        if (sql_take(p, "NOT NULL"))
            column->field.not_null = true;
        else if (sql_take(p, "COMMENT"))
            column->field.comment = sql_string(p);
        else if (sql_take(p, "DEFAULT"))
            column->default_value = sql_written_expression(p);
        else if (sql_take(p, "GENERATED"))
            generated_clause(p, column);
        else if (sql_take(p, "MASK"))
            column->mask = sql_policy(p, column->field.name ?: "");
        else if (sql_at(p, "CONSTRAINT"))
            sql_named_constraint(p, table);
        else if (!skip_key(p))
            break;
    }
}

static void column_definition(Parser *p, TableDefinition *table)
{
    int first = p->at;
    ColumnDefinition column = { .field.name = sql_identifier(p) };
    if (!sql_at(p, ",,),COMMENT,MASK,NOT NULL"))
        sql_column_type(p, &column.field);
    column.span = sql_span(p, first);
    sql_column_clauses(p, table, &column);
    PUSH(p->arena, table->columns, column);
}

void sql_table_elements(Parser *p, TableDefinition *table)
{
    do {
        if (sql_at(p, "CHECK (,EXPECT ("))
            sql_unexpected(p, "CONSTRAINT and a name before it");
        if (sql_at(p, "CONSTRAINT") && sql_is_name(p, p->at + 2))
            sql_named_constraint(p, table);
        else if (sql_at(p, "REFERENCES") || !skip_key(p))
            column_definition(p, table);
    } while (sql_take(p, ",") || sql_at(p, "CONSTRAINT"));
}

/* A partition column that is given a type is declared here. */
static void partitioning(Parser *p, TableDefinition *table)
{
    sql_expect(p, "(");
    do {
        if (sql_next_is(p, "("))
            sql_unsupported(p, p->at, "partitioning by an expression; name a column that holds it");
        if (sql_next_is(p, ",,)")) {
            PUSH(p->arena, table->partition_by, sql_identifier(p));
        } else {
            column_definition(p, table);
            PUSH(p->arena, table->partition_by, LAST(table->columns).field.name);
        }
    } while (sql_take(p, ","));
    sql_expect(p, ")");
}

Names sql_column_paths(Parser *p)
{
    Names paths = { 0 };
    do
        PUSH(p->arena, paths, names_join(p->arena, sql_dotted_name(p), "."));
    while (sql_take(p, ","));
    return paths;
}

void sql_clustering(Parser *p, TableDefinition *table)
{
    if (sql_take(p, "AUTO")) {
        table->cluster_by_auto = true;
    } else if (!sql_take(p, "NONE")) {
        sql_expect(p, "(");
        table->cluster_by = sql_column_paths(p);
        sql_expect(p, ")");
    }
}

/* Takes a clause's keyword, unless `given` says that the clause came before. */
static bool take_clause(Parser *p, const char *pattern, bool given)
{
    int first = p->at;
    if (!sql_take(p, pattern))
        return false;
    if (given)
        sql_fail(p, "DUPLICATE_CLAUSES", sql_span(p, first), NULL, "%s is given twice",
                 sql_text(p, first));
    return true;
}

void sql_table_definition(Parser *p, TableDefinition *table)
{
    if (sql_at(p, "(") && !sql_starts_query(p, p->at + 1)) {
        p->at++;
        sql_table_elements(p, table);
        sql_expect(p, ")");
    }
    for (;;) {
        if (take_clause(p, "USING", table->format))
            table->format = sql_function_name(p, sql_dotted_name(p));
        else if (take_clause(p, "PARTITIONED BY", table->partition_by.len))
            partitioning(p, table);
        else if (take_clause(p, "CLUSTER BY", table->cluster_by.len))
            sql_clustering(p, table);
        else if (take_clause(p, "LOCATION", table->location))
            table->location = sql_string(p);
        else if (take_clause(p, "COMMENT", table->comment))
            table->comment = sql_string(p);
        else if (take_clause(p, "WITH ROW FILTER,ROW FILTER", table->row_filter))
            table->row_filter = sql_policy(p, NULL);
        else if (sql_take(p, "TBLPROPERTIES"))
            sql_options(p, &table->properties);
        else if (sql_take(p, "OPTIONS"))
            sql_options(p, &table->options);
        else
            break;
    }
    sql_refuse(p, "CLUSTERED BY,SKEWED BY,ROW FORMAT,STORED AS,STORED BY,LIKE,CLONE,SHALLOW CLONE,"
                  "DEEP CLONE,SCHEDULE,TRIGGER ON UPDATE,REFRESH POLICY,DEFAULT COLLATION,"
                  "WITH SCHEMA,WITH METRICS");
}
