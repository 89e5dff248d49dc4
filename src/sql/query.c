/* sql/query.c: WITH, set operations, SELECT blocks, ORDER BY and LIMIT. */
#include "sql/postgres_forms.h"

Plan *sql_node(const Parser *p, PlanKind kind, int first, Plan *input)
{
    Plan *plan = NEW(p->arena, Plan, .kind = kind, .span = sql_span(p, first));
    if (input)
        PUSH(p->arena, plan->inputs, input);
    return plan;
}

Plan *sql_select_all(const Parser *p, int first, Plan *input)
{
    Plan *select = sql_node(p, PLAN_SELECT, first, input);
    PUSH(p->arena, select->exprs, NEW(p->arena, Expr, .kind = EXPR_STAR, .span = select->span));
    return select;
}

/* A bracket opens a query if it holds one and nothing but a query's clauses can follow it:
 * ((SELECT 1) UNION ...) does, and ((SELECT 1) + 1) does not. */
bool sql_starts_query(const Parser *p, int index)
{
    static const char after_query[] = "),UNION,EXCEPT,MINUS,INTERSECT,ORDER BY,SORT BY,CLUSTER BY,"
                                      "DISTRIBUTE BY,LIMIT,OFFSET,|>";
    for (; sql_match(p, index, "("); index++) {
        int after = sql_token(p, index)->partner + 1;
        if (after > 1 && !sql_match(p, after, after_query) &&
            sql_token(p, after)->kind != TOKEN_END)
            return false;
    }
    if (!sql_match(p, index, "SELECT,WITH,VALUES,FROM,TABLE"))
        return false;
    /* These words can also be columns. */
    if (sql_token(p, index + 1)->kind == TOKEN_SYMBOL)
        return sql_match(p, index, "SELECT")
                   ? !sql_match(p, index + 1, ",,),=")
                   : sql_match(p, index, "VALUES (,VALUES -,VALUES +,FROM (");
    return sql_match(p, index + 1, "LIKE (") ||
           !sql_match(p, index + 1, "IS,IN,LIKE,BETWEEN,AND,OR,AS");
}

Plan *sql_bracketed_query(Parser *p)
{
    sql_expect(p, "(");
    Plan *query = sql_query(p);
    sql_expect(p, ")");
    return query;
}

static const Window *find_window(const Plan *select, const char *name)
{
    EACH (window, select->windows)
        if (name_equal((*window)->name, name))
            return *window;
    return NULL;
}

static void window_definitions(Parser *p, Plan *select)
{
    do {
        int first = p->at;
        const char *name = sql_identifier(p);
        if (find_window(select, name))
            sql_fail(p, "INVALID_SQL_SYNTAX.REPETITIVE_WINDOW_DEFINITION", sql_span(p, first), NULL,
                     "the window `%s` is defined twice", name);
        sql_expect(p, "AS");
        Window *window = sql_window(p);
        const Window *same = window->name ? find_window(select, window->name) : window;
        if (same)
            *window = *same;
        else
            sql_fail(p, "INVALID_SQL_SYNTAX.UNRESOLVED_WINDOW_REFERENCE", sql_span(p, first), NULL,
                     "no window `%s` is defined before this one", window->name);
        window->name = name;
        PUSH(p->arena, select->windows, window);
    } while (sql_take(p, ","));
}

/* `from` is the FROM clause if it came first, else NULL. */
static Plan *select_block(Parser *p, int first, Plan *from)
{
    Plan *select = sql_node(p, PLAN_SELECT, first, from);
    if (!sql_next_is(p, ",,FROM,.") && sql_at(p, "DISTINCT,ALL"))
        select->distinct = sql_match(p, p->at++, "DISTINCT");
    select->exprs = sql_named_expressions(p);
    if (!from && sql_take(p, "FROM"))
        PUSH(p->arena, select->inputs, sql_from(p));
    if (sql_take(p, "WHERE"))
        select->condition = sql_expression(p);
    if (sql_take(p, "GROUP BY"))
        sql_grouping(p, select);
    if (sql_take(p, "HAVING"))
        select->having = sql_expression(p);
    if (sql_take(p, "WINDOW"))
        window_definitions(p, select);
    if (sql_take(p, "QUALIFY"))
        select->qualify = sql_expression(p);
    if (sql_take(p, "WINDOW"))
        window_definitions(p, select);
    select->span = sql_span(p, first);
    return select;
}

static Plan *query_primary(Parser *p)
{
    int first = p->at;
    if (sql_take(p, "SELECT"))
        return select_block(p, first, NULL);
    if (sql_at(p, "("))
        return sql_bracketed_query(p);
    if (sql_at(p, "VALUES"))
        return sql_relation(p);
    if (sql_take(p, "TABLE"))
        return sql_select_all(p, first, sql_table(p));
    if (sql_take(p, "FROM")) {
        Plan *from = sql_from(p);
        return sql_take(p, "SELECT") ? select_block(p, first, from)
                                     : sql_select_all(p, first, from);
    }
    sql_unexpected(p, "a query");
    return sql_node(p, PLAN_SELECT, first, NULL);
}

/* A run of unions of one kind is one node. `left` is the first operand if it has been read. */
static Plan *set_chain(Parser *p, Plan *left, const char *operators, Plan *(*operand)(Parser *))
{
    int first = p->at;
    Plan *open_union = NULL;
    left = left ?: operand(p);
    while (sql_at(p, operators)) {
        SetKind set = sql_at(p, "UNION")       ? SET_UNION
                      : sql_at(p, "INTERSECT") ? SET_INTERSECT
                                               : SET_EXCEPT;
        sql_advance(p);
        bool distinct = !sql_at(p, "ALL");
        sql_take(p, "ALL,DISTINCT");
        if (!open_union || set != SET_UNION || distinct != open_union->distinct) {
            sql_grow(p);
            left = sql_node(p, PLAN_SET, first, left);
            left->set = set;
            left->distinct = distinct;
            open_union = set == SET_UNION ? left : NULL;
        }
        PUSH(p->arena, left->inputs, operand(p));
        left->span = sql_span(p, first);
    }
    return left;
}

static Plan *intersection(Parser *p)
{
    return set_chain(p, NULL, "INTERSECT", query_primary);
}

static Plan *ordered(Parser *p, Plan *input)
{
    if (sql_take(p, "DISTRIBUTE BY"))
        sql_expressions(p);
    int first = p->at;
    if (!sql_take(p, "ORDER BY,SORT BY,CLUSTER BY"))
        return input;
    bool all = sql_at(p, "ALL");
    Exprs keys = sql_sort_keys(p);
    Expr **key = keys.items[0]->args.items;
    if (all && keys.len == 1 && (*key)->kind == EXPR_NAME && (*key)->names.len == 1)
        *key = NEW(p->arena, Expr, .kind = EXPR_STAR, .span = (*key)->span);
    Plan *sort = sql_node(p, PLAN_SORT, first, input);
    sort->order = keys;
    return sort;
}

static Plan *limited(Parser *p, Plan *input)
{
    int first = p->at;
    Expr *limit = NULL, *offset = NULL;
    if (p->postgres) {
        postgres_limits(p, &limit, &offset);
    } else {
        limit = !sql_take(p, "LIMIT ALL") && sql_take(p, "LIMIT") ? sql_expression(p) : NULL;
        offset = sql_take(p, "OFFSET") ? sql_expression(p) : NULL;
    }
    if (!limit && !offset)
        return input;
    Plan *plan = sql_node(p, PLAN_LIMIT, first, input);
    plan->limit = limit;
    plan->offset = offset;
    return plan;
}

static Plan *common_table(Parser *p, const Plan *with)
{
    enum { MOST_CTES = 10000 };
    int first = p->at;
    const char *name = sql_identifier(p);
    Plan *cte = sql_node(p, PLAN_CTE, first, NULL);
    cte->name = name;
    if (with->inputs.len == MOST_CTES)
        sql_fail(p, "QUERY_TOO_COMPLEX", cte->span, NULL, "WITH can define at most %d names",
                 MOST_CTES);
    EACH (earlier, with->inputs)
        if (name_equal((*earlier)->name, name))
            sql_fail(p, "DUPLICATED_CTE_NAMES", cte->span, NULL, "WITH defines `%s` twice", name);
    if (sql_at(p, "(") && !sql_starts_query(p, p->at + 1))
        cte->names = sql_bracketed_identifiers(p);
    if (sql_take(p, "MAX RECURSION LEVEL"))
        cte->limit = sql_expression(p);
    sql_take(p, "AS");
    PUSH(p->arena, cte->inputs, sql_bracketed_query(p));
    return cte;
}

Plan *sql_with_clause(Parser *p)
{
    int first = p->at;
    if (!sql_take(p, "WITH"))
        return NULL;
    Plan *with = sql_node(p, PLAN_WITH, first, NULL);
    bool recursive = !sql_next_is(p, "AS,(") && sql_take(p, "RECURSIVE");
    do {
        PUSH(p->arena, with->inputs, common_table(p, with));
        LAST(with->inputs)->recursive = recursive;
    } while (sql_take(p, ","));
    return with;
}

Plan *sql_query_after(Parser *p, Plan *with)
{
    Plan *body = limited(p, ordered(p, set_chain(p, NULL, "UNION,EXCEPT,MINUS", intersection)));
    for (; sql_take(p, "|>"); sql_grow(p)) {
        int first = p->at;
        body = sql_pipe_operator(p, body);
        if (p->at == first)
            body = limited(
                p, ordered(p, set_chain(p, body, "UNION,EXCEPT,MINUS,INTERSECT", query_primary)));
        if (p->at == first)
            sql_unexpected(p, "an operator such as WHERE, SELECT, EXTEND or AGGREGATE");
    }
    if (!with)
        return body;
    PUSH(p->arena, with->inputs, body);
    return with;
}

Plan *sql_query(Parser *p)
{
    int outer = sql_descend(p);
    Plan *query = sql_query_after(p, sql_with_clause(p));
    sql_ascend(p, outer);
    return query;
}
