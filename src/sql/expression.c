/* sql/expression.c: operators and predicates, from OR, which binds least, to the unary signs. */
#include "plan/expr_size.h"
#include "sql/postgres_forms.h"

typedef struct Operator {
    const char *pattern, *name;
    int precedence;
} Operator;

static const Operator operators[] = {
    { "=,==", "=", 1 },  { "<>,!=", "!=", 1 }, { "<", "<", 1 },     { "<=,!>", "<=", 1 },
    { ">", ">", 1 },     { ">=,!<", ">=", 1 }, { "<=>", "<=>", 1 }, { "|", "|", 2 },
    { "^", "^", 3 },     { "&", "&", 4 },      { "<<", "<<", 5 },   { ">>", ">>", 5 },
    { ">>>", ">>>", 5 }, { "+", "+", 6 },      { "-", "-", 6 },     { "||", "concat", 6 },
    { "*", "*", 7 },     { "/", "/", 7 },      { "%", "%", 7 },     { "DIV", "div", 7 },
};
enum { PRECEDENCE_UNARY = 8 };

Expr *sql_place(const Parser *p, int first, Expr *expr)
{
    expr->span = sql_span(p, first);
    return expr;
}

static Expr *operation(Parser *p, int first, const char *name, Exprs args)
{
    return NEW(p->arena, Expr, .kind = EXPR_CALL, .span = sql_span(p, first), .name = name,
               .args = args, .flags = strcmp(name, "concat") != 0 ? CALL_INFIX : 0);
}
#define OPERATION(p, first, name, ...)                                                             \
    operation(p, first, name, VEC_OF((p)->arena, Exprs, __VA_ARGS__))

static Expr *negate_if(Parser *p, int first, bool negated, Expr *expr)
{
    return negated ? OPERATION(p, first, "not", expr) : expr;
}

bool sql_at_quantified(const Parser *p)
{
    return sql_at(p, "=,<>,!=,<,<=,>,>=") && sql_next_is(p, "ANY (,SOME (,ALL (");
}

static const Operator *operator_at(const Parser *p)
{
    if (sql_kind(p, 0) == TOKEN_WORD ? !sql_at(p, "DIV") : sql_at(p, ",,)"))
        return NULL;
    if (p->postgres && sql_at_quantified(p))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++)
        if (sql_at(p, operators[i].pattern))
            return &operators[i];
    return NULL;
}

static Expr *binary(Parser *p, int least);

static Expr *unary(Parser *p)
{
    int first = p->at;
    if (!sql_at(p, "-,+,~") || (sql_at(p, "-") && sql_kind(p, 1) == TOKEN_NUMBER))
        return sql_primary(p);
    const char *name = sql_at(p, "-") ? "negative" : sql_at(p, "+") ? "positive" : "~";
    sql_advance(p);
    return OPERATION(p, first, name, binary(p, PRECEDENCE_UNARY));
}

/* Operators of precedence `least` and above. */
static Expr *binary(Parser *p, int least)
{
    int first = p->at, outer = sql_descend(p);
    Expr *left = unary(p);
    for (const Operator *op; (op = operator_at(p)) && op->precedence >= least;) {
        sql_advance(p);
        sql_grow(p);
        Expr *right = binary(p, op->precedence + 1);
        bool unequal = strcmp(op->name, "!=") == 0;
        left = OPERATION(p, first, unequal ? "=" : op->name, left, right);
        left = negate_if(p, first, unequal, left);
    }
    sql_ascend(p, outer);
    return left;
}

Expr *sql_value(Parser *p)
{
    return binary(p, 0);
}

/* Joins the operands with AND or OR in a balanced tree, so that a long chain is not deep. */
static Expr *balance(Parser *p, const char *name, Expr **operands, int count)
{
    if (count == 1)
        return operands[0];
    int half = (count + 1) / 2;
    Expr *call = CALL(p->arena, name, balance(p, name, operands, half),
                      balance(p, name, operands + half, count - half));
    call->flags = CALL_INFIX;
    call->span.end = operands[count - 1]->span.end;
    return call;
}

Exprs sql_row_items(Parser *p, Expr *expr)
{
    return expr_is_call(expr, "struct") && expr->args.len ? expr->args
                                                          : VEC_OF(p->arena, Exprs, expr);
}

static Expr *in_predicate(Parser *p, int first, Expr *value)
{
    if (sql_at(p, "(") && sql_starts_query(p, p->at + 1)) {
        Expr *in = NEW(p->arena, Expr, .kind = EXPR_IN_SUBQUERY, .args = sql_row_items(p, value),
                       .query = sql_bracketed_query(p));
        return sql_place(p, first, in);
    }
    Exprs args = VEC_OF(p->arena, Exprs, value);
    sql_expect(p, "(");
    do
        PUSH(p->arena, args, sql_expression(p));
    while (sql_take(p, ","));
    sql_expect(p, ")");
    return operation(p, first, "in", args);
}

/* NOT LIKE ANY (a, b) is NOT LIKE a OR NOT LIKE b, so this applies the negation itself. */
static Expr *like_predicate(Parser *p, int first, Expr *value, bool negated)
{
    const char *name = sql_match(p, p->at++, "LIKE") ? "like" : "ilike";
    const char *connective = sql_at(p, "ALL") ? "and" : "or";
    if (sql_take(p, "ANY (,SOME (,ALL (")) {
        Exprs tests = sql_expressions(p);
        sql_expect(p, ")");
        EACH (test, tests)
            *test = negate_if(p, first, negated, OPERATION(p, first, name, value, *test));
        return balance(p, connective, tests.items, tests.len);
    }
    Exprs args = VEC_OF(p->arena, Exprs, value, sql_value(p));
    if (sql_at(p, "ESCAPE") && sql_kind(p, 1) == TOKEN_STRING) {
        sql_advance(p);
        PUSH(p->arena, args, sql_literal(p));
    }
    return negate_if(p, first, negated, operation(p, first, name, args));
}

static Expr *is_predicate(Parser *p, int first, Expr *value)
{
    bool negated = sql_take(p, "NOT");
    if (sql_take(p, "NULL,UNKNOWN"))
        return OPERATION(p, first, negated ? "isnotnull" : "isnull", value);
    if (sql_at(p, "TRUE,FALSE"))
        return negate_if(p, first, negated, OPERATION(p, first, "<=>", value, sql_literal(p)));
    sql_expect(p, "DISTINCT FROM,NULL,TRUE,FALSE");
    return negate_if(p, first, !negated, OPERATION(p, first, "<=>", value, sql_value(p)));
}

static Expr *predicate(Parser *p)
{
    int first = p->at;
    Expr *value = sql_value(p);
    if (p->postgres)
        value = postgres_comparison(p, first, value) ?: value;
    if (sql_kind(p, 0) != TOKEN_WORD)
        return value;
    if (sql_take(p, "IS"))
        return is_predicate(p, first, value);
    bool negated = sql_at(p, "NOT");
    if (!sql_match(p, p->at + negated, "IN,LIKE,ILIKE,RLIKE,REGEXP,BETWEEN"))
        return value;
    p->at += negated;
    if (sql_at(p, "LIKE,ILIKE"))
        return like_predicate(p, first, value, negated);
    if (sql_take(p, "IN"))
        return negate_if(p, first, negated, in_predicate(p, first, value));
    if (sql_take(p, "RLIKE,REGEXP"))
        return negate_if(p, first, negated, OPERATION(p, first, "rlike", value, sql_value(p)));
    sql_expect(p, "BETWEEN");
    Expr *low = sql_value(p);
    sql_expect(p, "AND");
    return negate_if(p, first, negated, OPERATION(p, first, "between", value, low, sql_value(p)));
}

static Expr *negation(Parser *p)
{
    int first = p->at;
    if (!sql_take(p, "NOT,!"))
        return predicate(p);
    int outer = sql_descend(p);
    Expr *operand = negation(p);
    sql_ascend(p, outer);
    return OPERATION(p, first, "not", operand);
}

static Expr *chain(Parser *p, const char *connective, Expr *(*operand)(Parser *))
{
    Expr *head = operand(p);
    if (!sql_at(p, connective))
        return head;
    Exprs operands = VEC_OF(p->arena, Exprs, head);
    while (sql_take(p, connective))
        PUSH(p->arena, operands, operand(p));
    return balance(p, connective, operands.items, operands.len);
}

static Expr *conjunction(Parser *p)
{
    return chain(p, "and", negation);
}

Expr *sql_expression(Parser *p)
{
    int first = p->at;
    Expr *expr = chain(p, "or", conjunction);
    Error err = { 0 };
    if (!p->failed && !expr_check_size(expr, NOWHERE, &err))
        sql_adopt(p, &err, sql_span_of(p, first, first));
    return expr;
}

static Exprs list_of(Parser *p, Expr *(*item)(Parser *))
{
    Exprs items = { 0 };
    do
        PUSH(p->arena, items, item(p));
    while (sql_take(p, ","));
    return items;
}

Exprs sql_expressions(Parser *p)
{
    return list_of(p, sql_expression);
}

Expr *sql_named_expression(Parser *p)
{
    int first = p->at;
    Expr *expr = sql_expression(p);
    if (expr->kind == EXPR_STAR)
        return expr;
    if (sql_at(p, "AS (")) {
        sql_advance(p);
        expr = expr_alias(p->arena, expr, NULL);
        expr->names = sql_bracketed_identifiers(p);
        return sql_place(p, first, expr);
    }
    const char *alias = sql_alias(p, false);
    return alias ? sql_place(p, first, expr_alias(p->arena, expr, alias)) : expr;
}

Exprs sql_named_expressions(Parser *p)
{
    return list_of(p, sql_named_expression);
}

static Expr *sort_key(Parser *p)
{
    Expr *key = sql_expression(p);
    Expr *sort = expr_sort(p->arena, key, sql_at(p, "DESC"));
    sort->type = NULL; /* a literal key has one already, but this node is not bound */
    sql_take(p, "ASC,DESC");
    if (sql_take(p, "NULLS")) {
        sort->nulls_first = sql_at(p, "FIRST");
        sql_expect(p, "FIRST,LAST");
    }
    return sort;
}

Exprs sql_sort_keys(Parser *p)
{
    return list_of(p, sort_key);
}
