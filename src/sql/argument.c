/* sql/argument.c: the markers :name and ?, and the values that a caller gives for them. */
#include "sql/parser.h"

const Expr *sql_named_argument(const Parser *p, const char *name)
{
    const SqlArguments *given = &p->arguments;
    for (int i = 0; i < given->names.len; i++)
        if (g_str_equal(given->names.items[i], name))
            return given->named.items[i];
    return NULL;
}

static const Expr *given_value(const Parser *p, int index, int skipped)
{
    const SqlArguments *given = &p->arguments;
    if (sql_match(p, index, "?")) {
        int position = p->positional_read + skipped;
        return position < given->positional.len ? given->positional.items[position] : NULL;
    }
    if (!sql_match(p, index, ":") || !sql_is_name(p, index + 1))
        return NULL;
    Parser ahead = *p;
    ahead.at = index + 1;
    return sql_named_argument(p, sql_identifier(&ahead));
}

Expr *sql_marker(Parser *p)
{
    int first = p->at;
    const Expr *value = given_value(p, first, 0);
    const char *name = NULL;
    if (sql_take(p, ":"))
        name = sql_identifier(p);
    else if (sql_take(p, "?"))
        p->positional_read++;
    else
        return NULL;
    p->read_argument |= value != NULL;
    if (!value && !name)
        sql_fail(p, "UNBOUND_SQL_PARAMETER", sql_span(p, first),
                 "Give spark.sql a list of values, or write :name.", "this parameter has no value");
    return value ? expr_copy(p->arena, value)
                 : NEW(p->arena, Expr, .kind = EXPR_PARAMETER, .name = name ?: "");
}

int sql_string_marker(const Parser *p, int index, int skipped)
{
    const Expr *value = given_value(p, index, skipped);
    if (!value || !expr_is_string(value))
        return 0;
    return sql_match(p, index, "?") ?: 2;
}
