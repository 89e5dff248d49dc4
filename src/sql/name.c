/* sql/name.c: identifiers, dotted names and aliases. Any word can be a name, so a word that
 * might start the next clause is told from an alias by what follows it. */
#include "sql/parser.h"

bool sql_is_name(const Parser *p, int index)
{
    TokenKind kind = sql_token(p, index)->kind;
    return kind == TOKEN_WORD || kind == TOKEN_QUOTED;
}

const char *sql_identifier(Parser *p)
{
    if (!sql_is_name(p, p->at)) {
        sql_unexpected(p, "a name");
        return "";
    }
    bool quoted = sql_kind(p, 0) == TOKEN_QUOTED;
    char *name = sql_text(p, p->at++);
    return quoted && *name ? lexer_unquote(name) : name;
}

Names sql_dotted_name(Parser *p)
{
    Names parts = VEC_OF(p->arena, Names, sql_identifier(p));
    while (sql_at(p, ".") && !sql_next_is(p, "*")) {
        sql_advance(p);
        PUSH(p->arena, parts, sql_identifier(p));
    }
    return parts;
}

bool sql_at_constant_identifier(const Parser *p)
{
    if (!sql_at(p, "IDENTIFIER ("))
        return false;
    for (int index = p->at + 2, skipped = 0;;) {
        int length =
            sql_token(p, index)->kind == TOKEN_STRING ? 1 : sql_string_marker(p, index, skipped);
        if (!length)
            return sql_match(p, index, ")");
        skipped += sql_match(p, index, "?");
        index += length + sql_match(p, index + length, "||");
    }
}

static Names constant_identifier(Parser *p)
{
    int first = p->at;
    GString *text = arena_string(p->arena);
    sql_expect(p, "IDENTIFIER (");
    do
        g_string_append(text, sql_string(p));
    while (sql_take(p, "||"));
    sql_expect(p, ")");
    Error err = { 0 };
    Names parts = parse_name(p->arena, text->str, &err);
    if (parts.len)
        return parts;
    sql_adopt(p, &err, sql_span(p, first));
    return VEC_OF(p->arena, Names, "");
}

Names sql_object_name(Parser *p)
{
    int first = p->at;
    if (sql_at_constant_identifier(p))
        return constant_identifier(p);
    if (sql_take(p, "IDENTIFIER ("))
        sql_unsupported(p, first, "IDENTIFIER of anything but strings here");
    Names parts = sql_dotted_name(p);
    if (sql_at(p, "-") && sql_is_name(p, p->at + 1))
        sql_fail(p, "INVALID_IDENTIFIER", sql_span_of(p, first, p->at + 1), "Put it in backticks.",
                 "a name cannot have a hyphen unless it is quoted");
    return parts;
}

Names sql_table_or_path(Parser *p)
{
    return sql_kind(p, 0) == TOKEN_STRING ? VEC_OF(p->arena, Names, "delta", sql_string(p))
                                          : sql_object_name(p);
}

Names sql_identifiers(Parser *p)
{
    Names names = { 0 };
    do
        PUSH(p->arena, names, sql_identifier(p));
    while (sql_take(p, ","));
    return names;
}

Names sql_bracketed_identifiers(Parser *p)
{
    sql_expect(p, "(");
    Names names = sql_identifiers(p);
    sql_expect(p, ")");
    return names;
}

bool sql_starts_clause(const Parser *p, int index, bool after_table)
{
    static const char query_clauses[] =
        "FROM,WHERE,GROUP BY,HAVING,WINDOW,QUALIFY,ORDER BY,SORT BY,CLUSTER BY,DISTRIBUTE BY,LIMIT,"
        "OFFSET,UNION,EXCEPT,MINUS,INTERSECT,LATERAL VIEW,FOR,SELECT,CREATE,INSERT,APPLY CHANGES,"
        "FETCH FIRST,FETCH NEXT";
    static const char table_clauses[] =
        "JOIN,INNER,CROSS,LEFT,RIGHT,FULL,SEMI,ANTI,NATURAL,ON,USING,PIVOT,UNPIVOT,TABLESAMPLE,"
        "WATERMARK,KEYS (,WITH (,VERSION AS OF,TIMESTAMP AS OF";
    if (sql_token(p, index)->kind != TOKEN_WORD || sql_match(p, index + 1, ",,)") ||
        (!after_table && sql_match(p, index + 1, "FROM") && !sql_match(p, index, "FROM")))
        return false;
    return sql_match(p, index, query_clauses) ||
           (after_table && sql_match(p, index, table_clauses));
}

const char *sql_alias(Parser *p, bool after_table)
{
    if (sql_take(p, "AS") || (sql_is_name(p, p->at) && !sql_starts_clause(p, p->at, after_table)))
        return sql_identifier(p);
    return NULL;
}
