/* sql/parse.c: reads a whole text as one query, expression, type, schema or name. */
#include "sql/function.h"
#include "sql/governance.h"
#include "sql/parser.h"

static Parser begin(Arena *arena, const char *text, Error *err)
{
    text = arena_utf8(arena, text);
    Parser p = { arena, NEW(arena, SourceText, .text = text), .text = text, .err = err };
    sql_begin(&p);
    return p;
}

Plan *parse_query(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    Plan *query = sql_query(&p);
    return sql_finish(&p) ? query : NULL;
}

const SqlFunction *parse_function(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    const Statement *statement = sql_statement(&p);
    return sql_finish(&p) ? statement->function : NULL;
}

const Policy *parse_row_filter(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    sql_take(&p, "WITH ROW FILTER,ROW FILTER");
    const Policy *policy = sql_policy(&p, NULL);
    return sql_finish(&p) ? policy : NULL;
}

Expr *parse_expression(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    Expr *expr = sql_named_expression(&p);
    return sql_finish(&p) ? expr : NULL;
}

const Type *parse_type(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    const Type *type = sql_type(&p);
    return sql_finish(&p) ? type : NULL;
}

const Type *parse_schema(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    bool is_type = sql_kind(&p, 1) == TOKEN_END || sql_next_is(&p, "<,<>,(");
    const Type *type = is_type ? sql_type(&p) : sql_fields(&p);
    return sql_finish(&p) ? type : NULL;
}

bool parse_columns(Arena *arena, const char *text, TableDefinition *table, Error *err)
{
    Parser p = begin(arena, text, err);
    sql_table_elements(&p, table);
    return sql_finish(&p);
}

bool parse_schema_hints(Arena *arena, const char *text, SchemaHints *hints, Error *err)
{
    Parser p = begin(arena, text, err);
    *hints = (SchemaHints){ 0 };
    if (sql_kind(&p, 0) != TOKEN_END) {
        do {
            Names path = sql_dotted_name(&p);
            sql_take(&p, ":");
            PUSH(arena, *hints, (SchemaHint){ path, sql_type(&p) });
        } while (sql_take(&p, ","));
    }
    return sql_finish(&p);
}

Names parse_name(Arena *arena, const char *text, Error *err)
{
    Parser p = begin(arena, text, err);
    Names name = sql_dotted_name(&p);
    return sql_finish(&p) ? name : (Names){ 0 };
}
