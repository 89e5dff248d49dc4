/* sql/primary.c: the operands of expressions, and the accessors that may follow them. */
#include "sql/postgres_forms.h"

static Expr *column_name(Parser *p)
{
    int first = p->at;
    return sql_place(p, first, NEW(p->arena, Expr, .kind = EXPR_NAME, .names = sql_dotted_name(p)));
}

static Expr *star(Parser *p, Names qualifier)
{
    Expr *all = NEW(p->arena, Expr, .kind = EXPR_STAR, .names = qualifier);
    if (!sql_starts_query(p, p->at + 2) && sql_take(p, "EXCEPT (")) {
        do
            PUSH(p->arena, all->args, column_name(p));
        while (sql_take(p, ","));
        sql_expect(p, ")");
    }
    return all;
}

static Expr *case_expression(Parser *p)
{
    Expr *subject = sql_at(p, "WHEN") ? NULL : sql_expression(p);
    Exprs args = { 0 };
    sql_expect(p, "WHEN");
    do {
        int first = p->at;
        Expr *test = sql_expression(p);
        if (subject) {
            test = sql_place(p, first, CALL(p->arena, "=", subject, test));
            test->flags = CALL_INFIX;
        }
        PUSH(p->arena, args, test);
        sql_expect(p, "THEN");
        PUSH(p->arena, args, sql_expression(p));
    } while (sql_take(p, "WHEN"));
    if (sql_take(p, "ELSE"))
        PUSH(p->arena, args, sql_expression(p));
    sql_expect(p, "END");
    return expr_call(p->arena, "case", args);
}

static Expr *cast_expression(Parser *p, CastMode mode)
{
    Expr *operand = sql_expression(p);
    sql_expect(p, "AS");
    Expr *cast = p->postgres ? postgres_cast(p, operand, mode, false)
                             : expr_cast(p->arena, operand, sql_type(p), mode);
    sql_expect(p, ")");
    return cast;
}

static Expr *lambda(Parser *p, Names parameters)
{
    sql_expect(p, "->");
    return NEW(p->arena, Expr, .kind = EXPR_LAMBDA, .names = parameters,
               .args = VEC_OF(p->arena, Exprs, sql_expression(p)));
}

/* A lambda's parameters, a subquery, a row, or an expression in brackets. */
static Expr *bracketed(Parser *p)
{
    int close = p->tokens[p->at].partner;
    if (close && sql_match(p, close + 1, "->"))
        return lambda(p, sql_bracketed_identifiers(p));
    if (sql_starts_query(p, p->at + 1))
        return NEW(p->arena, Expr, .kind = EXPR_SCALAR_SUBQUERY, .query = sql_bracketed_query(p));
    sql_advance(p);
    Exprs items = sql_named_expressions(p);
    if (items.len == 1 && items.items[0]->kind == EXPR_ALIAS && !p->failed) {
        p->at--;
        sql_unexpected(p, "')'");
    }
    sql_expect(p, ")");
    return items.len == 1 ? items.items[0] : expr_call(p->arena, "struct", items);
}

/* Whether the word at the cursor goes on with the statement, where an operand is missing. It
 * is a column's name if what follows it could not follow the keyword. */
static bool at_keyword(const Parser *p)
{
    if (!sql_at(p, "FROM,WHERE,SELECT,HAVING,GROUP BY,ORDER BY,WHEN,THEN,ELSE,AND,OR,UNION,JOIN") ||
        sql_at(p, "AND (,OR ("))
        return false;
    if (sql_kind(p, 1) == TOKEN_SYMBOL)
        return sql_next_is(p, "(") || sql_at(p, "SELECT *");
    return sql_kind(p, 1) != TOKEN_END &&
           !sql_next_is(p, "FROM,AS,IS,IN,LIKE,BETWEEN,ASC,DESC,AND,OR,THEN,END");
}

static Expr *name_or_call(Parser *p)
{
    int first = p->at;
    if (sql_next_is(p, "->"))
        return lambda(p, VEC_OF(p->arena, Names, sql_identifier(p)));
    Names name = sql_at_constant_identifier(p) ? sql_object_name(p) : sql_dotted_name(p);
    if (sql_take(p, ". *"))
        return star(p, name);
    if (sql_at(p, "("))
        return sql_call(p, first, name);
    return NEW(p->arena, Expr, .kind = EXPR_NAME, .names = name);
}

static Expr *operand(Parser *p)
{
    Expr *literal = p->postgres ? postgres_operand(p) : NULL;
    literal = literal ?: sql_literal(p);
    if (literal)
        return literal;
    if (sql_at(p, "("))
        return bracketed(p);
    if (sql_take(p, "*"))
        return star(p, (Names){ 0 });
    if (sql_at(p, ":,?"))
        return sql_marker(p);
    if (!sql_next_is(p, ",,),.,=,FROM,AS") && sql_take(p, "CASE"))
        return case_expression(p);
    if (sql_take(p, "CAST ("))
        return cast_expression(p, CAST_SESSION);
    if (sql_take(p, "TRY_CAST ("))
        return cast_expression(p, CAST_TRY);
    if (sql_at(p, "EXISTS (") && sql_starts_query(p, p->at + 2)) {
        sql_advance(p);
        return NEW(p->arena, Expr, .kind = EXPR_EXISTS, .query = sql_bracketed_query(p));
    }
    if (sql_is_name(p, p->at) && !at_keyword(p))
        return name_or_call(p);
    if (p->at > 0 && sql_match(p, p->at - 1, ", FROM"))
        sql_fail(p, "TRAILING_COMMA_IN_SELECT", sql_span(p, p->at - 1), "Remove the comma.",
                 "no column follows this comma");
    sql_unexpected(p, "an expression");
    return expr_null(p->arena, type_of(T_VOID));
}

static void append_path_key(Parser *p, GString *path)
{
    bool plain = sql_kind(p, 0) == TOKEN_WORD;
    const char *key = sql_kind(p, 0) == TOKEN_STRING ? sql_string(p) : sql_identifier(p);
    g_string_append_printf(path, plain ? ".%s" : "['%s']", key);
}

/* a.b[0]['c'], after the colon, as a JSON path. */
static const char *json_path(Parser *p)
{
    GString *path = g_string_append_c(arena_string(p->arena), '$');
    if (!sql_at(p, "["))
        append_path_key(p, path);
    while (sql_at(p, ".,[")) {
        if (sql_take(p, ".")) {
            append_path_key(p, path);
            continue;
        }
        sql_advance(p);
        if (sql_take(p, "*"))
            g_string_append(path, "[*]");
        else if (sql_kind(p, 0) == TOKEN_NUMBER)
            g_string_append_printf(path, "[%" G_GINT64_FORMAT "]", sql_integer(p));
        else
            append_path_key(p, path);
        sql_expect(p, "]");
    }
    return path->str;
}

static Expr *accessor(Parser *p, Expr *base)
{
    if (sql_take(p, "::"))
        return p->postgres ? postgres_cast(p, base, CAST_SESSION, true)
                           : expr_cast(p->arena, base, sql_type(p), CAST_SESSION);
    if (sql_take(p, "? ::"))
        return expr_cast(p->arena, base, sql_type(p), CAST_TRY);
    if (sql_take(p, ".")) {
        const char *field = sql_identifier(p);
        if (base->kind != EXPR_NAME)
            return NEW(p->arena, Expr, .kind = EXPR_FIELD, .name = field,
                       .args = VEC_OF(p->arena, Exprs, base));
        PUSH(p->arena, base->names, field);
        return base;
    }
    Expr *call;
    if (sql_take(p, ":")) {
        call = CALL(p->arena, ":", base, expr_string(p->arena, json_path(p)));
    } else {
        sql_expect(p, "[");
        call = CALL(p->arena, "[]", base, sql_value(p));
        sql_expect(p, "]");
    }
    call->flags = CALL_INFIX;
    return call;
}

Expr *sql_primary(Parser *p)
{
    int first = p->at;
    Expr *expr = sql_place(p, first, operand(p));
    while (sql_at(p, "[,.,::,:,? ::")) {
        sql_grow(p);
        expr = sql_place(p, first, accessor(p, expr));
    }
    if (p->postgres)
        expr = postgres_suffixes(p, first, expr);
    if (!sql_take(p, "COLLATE UTF8_BINARY") && !sql_next_is(p, ",,),FROM"))
        sql_refuse(p, "COLLATE");
    return expr;
}
