/* sql/parser.h: what the files of the recursive-descent parser share. Private to sql/.
 * The first failure sets the error and moves the cursor to the end. From there nothing matches,
 * so every loop stops and every rule returns a placeholder: rules need not check each other. */
#pragma once
#include "sql/lexer.h"
#include "sql/parse.h"

/* Bytes [start, end) of the parsed text stand for [source_start, source_end) of the source. */
typedef struct Replacement {
    int start, end, source_start, source_end;
} Replacement;
typedef VEC(Replacement) Replacements;

typedef struct Parser {
    Arena *arena;
    const SourceText *source;
    int offset; /* of `text` in the source */
    const char *text;
    Replacements replacements;
    Error *err;
    SqlArguments arguments;
    bool postgres; /* the dialect of sql/postgres.h */

    Token *tokens; /* without comments; the last is TOKEN_END */
    int count, at;
    int depth, deepest; /* of the rule that is running, and of the tree that it has built */
    int positional_read;
    bool read_argument, failed;
} Parser;

/* parser.c: the cursor. A place in the text is the index of a token. */

/* Needs the first group of members set. */
void sql_begin(Parser *p);
/* Checks that all was read, and returns whether the parse succeeded. */
[[nodiscard]] bool sql_finish(Parser *p);

static inline const Token *sql_token(const Parser *p, int index)
{
    return &p->tokens[MIN(index, p->count - 1)];
}

static inline TokenKind sql_kind(const Parser *p, int ahead)
{
    return sql_token(p, p->at + ahead)->kind;
}

/* A pattern is phrases with commas between, and a phrase is tokens with spaces between:
 * "ORDER BY,SORT BY". A comma that starts a token is the symbol. The first phrase that is at
 * `index` gives the number of its tokens; 0 if none is. */
int sql_match(const Parser *p, int index, const char *pattern);

static inline bool sql_at(const Parser *p, const char *pattern)
{
    return sql_match(p, p->at, pattern);
}

static inline bool sql_next_is(const Parser *p, const char *pattern)
{
    return sql_match(p, p->at + 1, pattern);
}

bool sql_take(Parser *p, const char *pattern);
void sql_expect(Parser *p, const char *pattern);
void sql_advance(Parser *p);

Span sql_span_of(const Parser *p, int first, int last);
/* These cover the tokens from `first` up to the cursor. */
Span sql_span(const Parser *p, int first);
char *sql_text(const Parser *p, int first);

void sql_fail(Parser *p, const char *code, Span span, const char *hint, const char *format, ...)
    G_GNUC_PRINTF(5, 6);
/* Takes over a failure that a routine outside the parser reported, and clears it. */
void sql_adopt(Parser *p, Error *err, Span span);
/* A syntax error at the cursor, where `expected` should be. */
void sql_unexpected(Parser *p, const char *expected);
void sql_unsupported(Parser *p, int first, const char *what);
/* Refuses by name a phrase of the pattern, if one is at the cursor. */
void sql_refuse(Parser *p, const char *pattern);

/* These bound the depth of the tree, and so of every recursion over it. A rule that can nest
 * runs between descend and ascend, and calls grow each time it wraps what it has in a new node. */
int sql_descend(Parser *p);
void sql_grow(Parser *p);
void sql_ascend(Parser *p, int outer);

/* name.c */

bool sql_is_name(const Parser *p, int index);
const char *sql_identifier(Parser *p);
Names sql_dotted_name(Parser *p);
/* A dotted name, or IDENTIFIER('text'). */
Names sql_object_name(Parser *p);
/* The same, or 'path', which stands for delta.`path`. */
Names sql_table_or_path(Parser *p);
bool sql_at_constant_identifier(const Parser *p);
Names sql_identifiers(Parser *p);           /* a, b */
Names sql_bracketed_identifiers(Parser *p); /* (a, b) */
/* Whether the word at `index` starts a clause, and so is no alias. */
bool sql_starts_clause(const Parser *p, int index, bool after_table);
/* [AS] name, or NULL. */
const char *sql_alias(Parser *p, bool after_table);

/* argument.c */

/* The value of the marker :name or ? at the cursor; NULL if there is no marker. */
Expr *sql_marker(Parser *p);
/* The value that :name has been given, or NULL. */
const Expr *sql_named_argument(const Parser *p, const char *name);
/* The number of tokens of the marker at `index` if its value is a string, else 0. `skipped` counts
 * the markers ? between the cursor and there. */
int sql_string_marker(const Parser *p, int index, int skipped);

/* literal.c */

/* NULL if there is none at the cursor. */
Expr *sql_literal(Parser *p);
const char *sql_string(Parser *p);
int64_t sql_integer(Parser *p);
/* `key` or `a.b`, or a string. */
const char *sql_option_key(Parser *p);
/* Adds (key [=] value, ...). A key without a value is "true". */
void sql_options(Parser *p, Options *options);

/* type.c */

const Type *sql_type(Parser *p);
/* name [:] type [NOT NULL] [COMMENT text], ... */
const Type *sql_fields(Parser *p);
/* YEAR TO MONTH, DAY and so on. */
const Type *sql_interval_fields(Parser *p);

/* expression.c */

Expr *sql_expression(Parser *p);
Exprs sql_expressions(Parser *p);
/* Stops before a predicate such as IN, and before AND and OR. */
Expr *sql_value(Parser *p);
/* Whether the cursor is at a comparison with ANY, SOME or ALL of something. */
bool sql_at_quantified(const Parser *p);
/* With an optional alias. */
Expr *sql_named_expression(Parser *p);
Exprs sql_named_expressions(Parser *p);
Exprs sql_sort_keys(Parser *p);
/* Gives the node the span from `first` up to the cursor. */
Expr *sql_place(const Parser *p, int first, Expr *expr);
/* The items of (a, b), or else just the expression. */
Exprs sql_row_items(Parser *p, Expr *expr);

/* primary.c: an operand, with what follows it: [index], .field, :path and ::type. */
Expr *sql_primary(Parser *p);

/* call.c */

/* The cursor is at the bracket that follows the name, which starts at `first`. */
Expr *sql_call(Parser *p, int first, Names name);
const char *sql_function_name(Parser *p, Names name);
/* [name =>] expression, or TABLE(t). */
Expr *sql_argument(Parser *p);
Window *sql_window(Parser *p);

/* query.c */

bool sql_starts_query(const Parser *p, int index);
Plan *sql_query(Parser *p);
Plan *sql_bracketed_query(Parser *p);
/* A PLAN_WITH that lacks its body, or NULL if the cursor is not at WITH. */
Plan *sql_with_clause(Parser *p);
/* The query that follows such a clause. */
Plan *sql_query_after(Parser *p, Plan *with);
/* A node that covers the tokens from `first` up to the cursor. `input` may be NULL. */
Plan *sql_node(const Parser *p, PlanKind kind, int first, Plan *input);
Plan *sql_select_all(const Parser *p, int first, Plan *input);

/* pipe.c: what follows |>, but for a set operator, ORDER BY and LIMIT, which it leaves unread. */
Plan *sql_pipe_operator(Parser *p, Plan *rows);

/* grouping.c: what follows GROUP BY. */
void sql_grouping(Parser *p, Plan *select);

/* relation.c */

/* What follows FROM. */
Plan *sql_from(Parser *p);
/* The joins, lateral views and pivots that follow a relation. */
Plan *sql_from_more(Parser *p, Plan *plan);
/* Reads TABLESAMPLE, if the cursor is at it. */
Plan *sql_sample(Parser *p, Plan *input);
/* One table, function, subquery or VALUES, with its alias. */
Plan *sql_relation(Parser *p);
Plan *sql_table(Parser *p);
/* Reads VERSION AS OF or TIMESTAMP AS OF into a PLAN_TABLE, if the cursor is at either. */
bool sql_time_travel(Parser *p, Plan *table);

/* create.c, flow.c and statement.c. The first two start after CREATE and after FLOW. */

void sql_create(Parser *p, Statement *statement);
void sql_create_flow(Parser *p, Statement *statement);
/* INSERT ..., AUTO CDC ... or APPLY CHANGES ... It names its target unless `target` has parts. */
void sql_flow(Parser *p, Statement *statement, Names target);
/* Reads a query into the statement. */
void sql_statement_query(Parser *p, Statement *statement);
void sql_statement_name(Parser *p, Statement *statement);
/* Takes CATALOG, SCHEMA, DATABASE, NAMESPACE or VOLUME, and sets the statement's object. */
bool sql_container_kind(Parser *p, Statement *statement);
Statement *sql_statement(Parser *p);

/* table.c: the column list and the clauses that follow a table's or view's name. */
void sql_table_definition(Parser *p, TableDefinition *table);
/* What stands between its brackets. */
void sql_table_elements(Parser *p, TableDefinition *table);
/* Its parts: a column's type, what follows that, and CONSTRAINT name ... */
void sql_column_type(Parser *p, Field *field);
void sql_column_clauses(Parser *p, TableDefinition *table, ColumnDefinition *column);
void sql_named_constraint(Parser *p, TableDefinition *table);
WrittenExpr sql_written_expression(Parser *p);
/* What follows the MASK of a column, or ROW FILTER if that is NULL. */
Policy *sql_policy(Parser *p, const char *column);
/* What follows CLUSTER BY. */
void sql_clustering(Parser *p, TableDefinition *table);
/* a, b.c: each with its parts joined by dots. */
Names sql_column_paths(Parser *p);

/* widget.c: carries out a statement about a widget, if this is one. */
bool sql_widget(Parser *p, Widgets *widgets);
