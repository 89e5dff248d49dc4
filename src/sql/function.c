#include "sql/function.h"

#include "sql/parser.h"

static void parameter(Parser *p, SqlFunction *function)
{
    int first = p->at;
    ColumnDefinition made = { .field.name = sql_identifier(p) };
    made.field.type = sql_type(p);
    made.span = sql_span(p, first);
    if (sql_take(p, "DEFAULT"))
        made.default_value = sql_written_expression(p);
    if (sql_take(p, "COMMENT"))
        made.field.comment = sql_string(p);
    EACH (earlier, function->parameters) {
        if (name_equal(earlier->field.name, made.field.name))
            sql_fail(p, "DUPLICATE_ROUTINE_PARAMETER_NAMES", made.span, NULL,
                     "two parameters are named `%s`", made.field.name);
        if (earlier->default_value.expr && !made.default_value.expr)
            sql_fail(p, "USER_DEFINED_FUNCTIONS.NOT_A_VALID_DEFAULT_PARAMETER_POSITION", made.span,
                     NULL, "a parameter that follows one with a DEFAULT needs one too");
    }
    PUSH(p->arena, function->parameters, made);
}

static void result(Parser *p, SqlFunction *function)
{
    function->is_table = sql_take(p, "TABLE");
    if (!function->is_table) {
        function->returns = sql_type(p);
    } else if (sql_take(p, "(")) {
        function->returns = sql_fields(p);
        sql_expect(p, ")");
    }
}

static void characteristics(Parser *p, Statement *statement)
{
    for (;;) {
        if (sql_take(p, "COMMENT"))
            statement->comment = sql_string(p);
        else if (sql_take(p, "NOT DETERMINISTIC"))
            statement->function->is_random = true;
        else if (!sql_take(p, "LANGUAGE SQL,DETERMINISTIC,CONTAINS SQL,READS SQL DATA,"
                              "SQL SECURITY DEFINER"))
            break;
    }
    if (sql_at(p, "LANGUAGE,AS,USING"))
        sql_unsupported(p, p->at, "functions whose body is not RETURN and SQL");
}

static void body(Parser *p, SqlFunction *function)
{
    int first = p->at;
    if (function->is_table) {
        function->query = sql_query(p);
    } else if (sql_at(p, "SELECT,WITH,VALUES")) {
        function->value =
            sql_place(p, first, NEW(p->arena, Expr, EXPR_SCALAR_SUBQUERY, .query = sql_query(p)));
    } else {
        function->value = sql_expression(p);
    }
    function->body = sql_text(p, first);
}

void sql_function_definition(Parser *p, Statement *statement)
{
    SqlFunction *function = statement->function = NEW(p->arena, SqlFunction, 0);
    statement->kind = STATEMENT_CREATE_FUNCTION;
    statement->object = OBJECT_FUNCTION;
    if (sql_take(p, "(") && !sql_take(p, ")")) {
        do
            parameter(p, function);
        while (sql_take(p, ","));
        sql_expect(p, ")");
    }
    if (sql_take(p, "RETURNS"))
        result(p, function);
    characteristics(p, statement);
    sql_expect(p, "RETURN");
    body(p, function);
    if (p->read_argument)
        sql_unsupported(p, 0, "a statement's parameters in a function");
}
