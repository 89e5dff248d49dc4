/* sql/postgres_forms.c: what PostgreSQL's clients write in a query, as nodes of Spark's. */
#include "sql/postgres_forms.h"

#include "base/cursor.h"

enum { MOST_PARAMETER_BYTES = 64 << 20 };

Parser postgres_begin(Arena *arena, const char *text, Exprs parameters, Error *err)
{
    Parser p = { arena,      NEW(arena, SourceText, .text = text),      .text = text,
                 .err = err, .arguments = { .positional = parameters }, .postgres = true };
    sql_begin(&p);
    return p;
}

static bool add_size(const Expr *expr, void *total)
{
    enum { BYTES_PER_NODE = 128 };
    return (*(size_t *)total += BYTES_PER_NODE + expr->value.length) > MOST_PARAMETER_BYTES;
}

/* A parameter is spelled out wherever it is used. */
static void check_parameter_sizes(Parser *p)
{
    Exprs given = p->arguments.positional;
    size_t total = 0;
    for (int i = 0; i < p->count && !p->failed; i++) {
        int number = postgres_parameter_number(p->text, p->tokens[i]);
        if (number && number <= given.len && expr_any(given.items[number - 1], add_size, &total))
            sql_fail(p, "QUERY_TOO_COMPLEX", NOWHERE, NULL,
                     "the uses of a statement's parameters can come to %d MiB",
                     MOST_PARAMETER_BYTES >> 20);
    }
}

Statement *postgres_parse_statement(Arena *arena, const char *text, Exprs parameters, Error *err)
{
    Parser p = postgres_begin(arena, arena_strdup(arena, text), parameters, err);
    check_parameter_sizes(&p);
    Statement *statement = sql_statement(&p);
    return sql_finish(&p) ? statement : NULL;
}

static bool is_null(const Expr *expr)
{
    return expr->kind == EXPR_LITERAL && expr->value.is_null;
}

/* What a routine outside the parser made of a literal; NULL is its failure. */
static Expr *adopted(Parser *p, Expr *made, Error *err, Expr *literal)
{
    if (made)
        made->span = literal->span;
    else
        sql_adopt(p, err, literal->span);
    return made ?: literal;
}

/* '{1,2}' as a call of array; anything else as it is. */
static Expr *array_of_text(Parser *p, Expr *expr)
{
    if (!expr_is_string(expr))
        return expr;
    Names elements;
    Error err = { 0 };
    if (!postgres_array_parse(p->arena, expr->value.text, &elements, &err))
        return adopted(p, NULL, &err, expr);
    Exprs items = { 0 };
    EACH (element, elements)
        PUSH(p->arena, items,
             *element ? expr_string(p->arena, *element) : expr_null(p->arena, type_of(T_VOID)));
    return expr_call(p->arena, "array", items);
}

static Expr *parameter(Parser *p, int number)
{
    Exprs given = p->arguments.positional;
    int first = p->at++;
    if (number <= given.len)
        return expr_copy(p->arena, given.items[number - 1]);
    sql_fail(p, "UNBOUND_SQL_PARAMETER", sql_span(p, first), NULL, "there is no parameter $%d",
             number);
    return expr_null(p->arena, type_of(T_VOID));
}

Expr *postgres_operand(Parser *p)
{
    int number = postgres_parameter_number(p->text, p->tokens[p->at]);
    if (number)
        return parameter(p, number);
    if (p->at && sql_match(p, p->at - 1, "DISTINCT ON ("))
        sql_unsupported(p, p->at - 1,
                        "DISTINCT ON; QUALIFY row_number() OVER (...) = 1 does the same");
    if (sql_take(p, "ARRAY [")) {
        Exprs items = sql_at(p, "]") ? (Exprs){ 0 } : sql_expressions(p);
        sql_expect(p, "]");
        return expr_call(p->arena, "array", items);
    }
    if (sql_take(p, "CURRENT_TIMESTAMP ( 6 )"))
        return expr_call(p->arena, "current_timestamp", (Exprs){ 0 });
    if (sql_at(p, "CURRENT_SCHEMA,CURRENT_CATALOG,LOCALTIMESTAMP") && !sql_next_is(p, "(,."))
        return expr_call(p->arena, arena_lower(p->arena, sql_identifier(p)), (Exprs){ 0 });
    int words =
        sql_match(p, p->at, "TIMESTAMPTZ,TIMESTAMP WITH TIME ZONE,TIMESTAMP WITHOUT TIME ZONE");
    if (!words || sql_kind(p, words) != TOKEN_STRING)
        return NULL;
    const Type *type = sql_type(p);
    return expr_cast(p->arena, sql_literal(p), type, CAST_ANSI);
}

static void skip_length(Parser *p)
{
    if (!sql_take(p, "("))
        return;
    sql_integer(p);
    sql_expect(p, ")");
}

static const Type *timestamp_type(Parser *p, TypeKind usual)
{
    skip_length(p);
    return type_of(sql_take(p, "WITH TIME ZONE")      ? T_TIMESTAMP
                   : sql_take(p, "WITHOUT TIME ZONE") ? T_TIMESTAMP_NTZ
                                                      : usual);
}

const Type *postgres_type(Parser *p)
{
    static const struct {
        const char *pattern;
        TypeKind kind;
    } types[] = {
        { "TEXT,CHARACTER VARYING,VARCHAR,BPCHAR,CHARACTER,CHAR,NAME,UUID,JSON,JSONB,UNKNOWN",
          T_STRING },
        { "INT2", T_SHORT },
        { "INT4", T_INT },
        { "INT8,OID", T_LONG },
        { "FLOAT4", T_FLOAT },
        { "FLOAT8,DOUBLE PRECISION", T_DOUBLE },
        { "BOOL", T_BOOLEAN },
        { "BYTEA", T_BINARY },
        { "TIMESTAMPTZ", T_TIMESTAMP },
    };
    if (sql_take(p, "TIMESTAMP"))
        return timestamp_type(p, T_TIMESTAMP);
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (sql_take(p, types[i].pattern)) {
            skip_length(p);
            return type_of(types[i].kind);
        }
    return NULL;
}

/* BI tools cast amounts to a bare DECIMAL or FLOAT and expect to lose no digits. NULL stands for
 * such a decimal. */
static const Type *cast_type(Parser *p, bool after_colons)
{
    sql_take(p, "PG_CATALOG .");
    if (!sql_next_is(p, "(") && sql_take(p, "NUMERIC,DECIMAL"))
        return NULL;
    if (!sql_next_is(p, "YEAR,MONTH,DAY,HOUR,MINUTE,SECOND") && sql_take(p, "INTERVAL"))
        return type_of(T_DAY_TIME);
    if (after_colons && sql_take(p, "TIMESTAMP"))
        return timestamp_type(p, T_TIMESTAMP_NTZ);
    if (!sql_take(p, "FLOAT"))
        return sql_type(p);
    skip_length(p);
    return type_of(T_DOUBLE);
}

static Expr *cast_value(Parser *p, Expr *operand, const Type *type, CastMode mode)
{
    Error err = { 0 };
    if (!type)
        return CALL(p->arena, POSTGRES_FUNCTIONS "numeric", operand);
    if (expr_is_string(operand) && type->kind == T_BINARY)
        return adopted(p, postgres_bytes_parse(p->arena, operand->value.text, &err), &err, operand);
    if (type == type_of(T_DAY_TIME) && expr_is_string(operand))
        return adopted(p, postgres_interval_parse(p->arena, operand->value.text, &err), &err,
                       operand);
    if (type == type_of(T_DAY_TIME) && operand->type && type_is_interval(operand->type))
        return operand;
    return expr_cast(p->arena, operand, type, mode);
}

Expr *postgres_cast(Parser *p, Expr *operand, CastMode mode, bool after_colons)
{
    bool is_sparks_binary = sql_at(p, "BINARY");
    const Type *type = cast_type(p, after_colons);
    if (!sql_take(p, "[ ]"))
        return is_sparks_binary ? expr_cast(p->arena, operand, type, mode)
                                : cast_value(p, operand, type, mode);
    operand = array_of_text(p, operand);
    if (!expr_is_call(operand, "array") || !operand->args.len)
        return expr_cast(p->arena, operand,
                         type_array(p->arena, type ?: type_decimal(p->arena, 38, 18)), mode);
    EACH (item, operand->args)
        *item = cast_value(p, *item, type, mode);
    return operand;
}

Expr *postgres_suffixes(Parser *p, int first, Expr *operand)
{
    while (sql_take(p, "AT TIME ZONE")) {
        sql_grow(p);
        Expr *zone = sql_literal(p) ?: postgres_operand(p);
        zone = zone ?: NEW(p->arena, Expr, .kind = EXPR_NAME, .names = sql_dotted_name(p));
        if (sql_take(p, "::"))
            zone = postgres_cast(p, zone, CAST_SESSION, true);
        operand = sql_place(p, first, CALL(p->arena, POSTGRES_FUNCTIONS "timezone", zone, operand));
    }
    if (sql_at(p, "COLLATE") && sql_kind(p, 1) == TOKEN_QUOTED) {
        int start = p->at++;
        const char *name = sql_identifier(p);
        if (!is_one_of(name, strlen(name), "c posix default"))
            sql_unsupported(p, start, "collations");
    }
    return operand;
}

static Expr *negated_if(Parser *p, bool negated, Expr *expr)
{
    return negated ? CALL(p->arena, "not", expr) : expr;
}

/* Whether `left op element`, or with `negated` its opposite, holds for some element. */
static Expr *holds_for_any(Parser *p, const char *op, bool negated, Expr *left)
{
    bool is_in = *op == '=' && !negated;
    if (sql_starts_query(p, p->at + 1)) {
        if (!is_in)
            sql_unsupported(p, p->at - 2, "ANY or ALL of a subquery, but for = ANY and <> ALL");
        return NEW(p->arena, Expr, .kind = EXPR_IN_SUBQUERY, .args = sql_row_items(p, left),
                   .query = sql_bracketed_query(p));
    }
    sql_expect(p, "(");
    Expr *array = array_of_text(p, sql_expression(p));
    sql_expect(p, ")");
    if (is_null(array) && !type_is_nested(array->type))
        return CALL(p->arena, op, left, array);
    if (is_in && expr_is_call(array, "array")) {
        Exprs args = VEC_OF(p->arena, Exprs, left);
        PUSH_ALL(p->arena, args, array->args);
        return expr_call(p->arena, "in", args);
    }
    const char *element = arena_printf(p->arena, "element %d", p->at);
    Expr *test = negated_if(p, negated, CALL(p->arena, op, left, expr_name(p->arena, element)));
    return CALL(p->arena, "exists", array,
                NEW(p->arena, Expr, .kind = EXPR_LAMBDA, .names = VEC_OF(p->arena, Names, element),
                    .args = VEC_OF(p->arena, Exprs, test)));
}

static Expr *pattern_match(Parser *p, Expr *left)
{
    const char *op = sql_text(p, p->at++);
    bool any_case = strchr(op, '*');
    int outer = sql_descend(p);
    Expr *pattern = sql_primary(p);
    while (sql_take(p, "||")) {
        sql_grow(p);
        pattern = CALL(p->arena, "concat", pattern, sql_primary(p));
    }
    sql_ascend(p, outer);
    if (!strstr(op, "~~") && any_case)
        pattern = CALL(p->arena, "concat", expr_string(p->arena, "(?iu)"), pattern);
    const char *name = !strstr(op, "~~") ? "rlike" : any_case ? "ilike" : "like";
    return negated_if(p, *op == '!', CALL(p->arena, name, left, pattern));
}

Expr *postgres_comparison(Parser *p, int first, Expr *left)
{
    if (sql_at(p, "~,~*,!~,!~*,~~,~~*,!~~,!~~*"))
        return sql_place(p, first, pattern_match(p, left));
    sql_refuse(p, "SIMILAR TO,NOT SIMILAR TO");
    if (!sql_at_quantified(p))
        return NULL;
    bool unequal = sql_at(p, "<>,!="), all = sql_next_is(p, "ALL");
    const char *op = sql_text(p, p->at++);
    sql_advance(p);
    int outer = sql_descend(p);
    Expr *any = sql_place(p, first, holds_for_any(p, unequal ? "=" : op, unequal != all, left));
    sql_ascend(p, outer);
    return sql_place(p, first, negated_if(p, all, any));
}

const char *postgres_function_name(Parser *p, const char *name)
{
    static const Option renamed[] = {
        { "current_database", "current_catalog" },
        { "strpos", "instr" },
        { "starts_with", "startswith" },
        { "array_to_string", "array_join" },
        { "transaction_timestamp", "now" },
        { "statement_timestamp", "now" },
        { "clock_timestamp", "now" },
        { "gen_random_uuid", "uuid" },
        { "unnest", "explode" },
    };
    if (g_str_has_prefix(name, POSTGRES_FUNCTIONS))
        name += strlen(POSTGRES_FUNCTIONS);
    if (is_one_of(name, strlen(name),
                  "version to_char to_date to_timestamp extract date_part timezone trunc"))
        return arena_printf(p->arena, POSTGRES_FUNCTIONS "%s", name);
    return options_get((Options){ (Option *)renamed, G_N_ELEMENTS(renamed) }, name) ?: name;
}

/* Whole numbers are counted, and need not fit in an array. */
static Plan *series(Parser *p, Plan *call)
{
    Exprs args = call->exprs;
    const Expr *step = args.len == 3 ? args.items[2] : NULL;
    if (args.len != 2 && !(step && step->kind == EXPR_LITERAL && type_is_integral(step->type))) {
        call->name = "explode";
        call->exprs = VEC_OF(p->arena, Exprs, expr_call(p->arena, "sequence", args));
        return call;
    }
    Expr *beyond =
        expr_integer(p->arena, type_of(T_LONG), step && step->value.integer < 0 ? -1 : 1);
    call->name = "range";
    args.items[1] = CALL(p->arena, "+", args.items[1], beyond);
    return call;
}

Plan *postgres_table_function(Parser *p, int first, Plan *call)
{
    const char *written = call->name;
    if (g_str_has_prefix(written, POSTGRES_FUNCTIONS))
        written += strlen(POSTGRES_FUNCTIONS);
    if (g_str_equal(written, "generate_series"))
        call = series(p, call);
    else if (g_str_equal(written, "unnest"))
        call->name = "explode";
    else
        return call;
    Plan *named = sql_node(p, PLAN_ALIAS, first, call);
    int before = p->at;
    named->name = sql_alias(p, true) ?: written;
    named->names = VEC_OF(p->arena, Names, named->name);
    p->at = p->failed ? p->at : before;
    return named;
}

/* NULL is as if the clause were not there. */
static Expr *row_count(Parser *p, int64_t absent)
{
    Expr *count = sql_expression(p);
    if (!is_null(count))
        return count;
    Expr *literal = expr_integer(p->arena, type_of(T_LONG), absent);
    literal->span = count->span;
    return literal;
}

void postgres_limits(Parser *p, Expr **limit, Expr **offset)
{
    const int64_t all = INT64_C(1) << 60;
    for (;;) {
        if (!*offset && sql_take(p, "OFFSET")) {
            *offset = row_count(p, 0);
            sql_take(p, "ROWS,ROW");
        } else if (!*limit && sql_take(p, "FETCH FIRST,FETCH NEXT")) {
            *limit = sql_at(p, "ROWS,ROW") ? expr_integer(p->arena, type_of(T_INT), 1)
                                           : row_count(p, all);
            sql_expect(p, "ROWS,ROW");
            sql_refuse(p, "WITH TIES");
            sql_expect(p, "ONLY");
        } else if (*limit || !sql_take(p, "LIMIT")) {
            return;
        } else if (!sql_take(p, "ALL")) {
            *limit = row_count(p, all);
        }
    }
}
