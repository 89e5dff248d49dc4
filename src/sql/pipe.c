/* sql/pipe.c: the pipe syntax, in which each operator after |> takes the rows so far. */
#include "plan/step.h"
#include "sql/parser.h"

static Plan *set_columns(Parser *p, int first, Plan *rows)
{
    do {
        Expr *column = sql_place(p, p->at, expr_name(p->arena, sql_identifier(p)));
        sql_expect(p, "=");
        /* The column must be there, which a step that only sets it would not check. */
        Plan *checked = sql_select_all(p, first, rows);
        checked->condition = CALL(p->arena, "isnotnull", CALL(p->arena, "typeof", column));
        rows = plan_step(p->arena, (Step){ STEP_WITH_COLUMNS }, checked);
        PUSH(p->arena, rows->exprs,
             expr_alias(p->arena, sql_expression(p), column->names.items[0]));
        sql_grow(p);
    } while (sql_take(p, ","));
    return rows;
}

/* The keys come first in its result. */
static Plan *aggregate(Parser *p, int first, Plan *rows)
{
    Plan *select = sql_node(p, PLAN_SELECT, first, rows);
    Exprs values = sql_at(p, "GROUP BY") ? (Exprs){ 0 } : sql_named_expressions(p);
    if (sql_take(p, "GROUP BY"))
        select->exprs = sql_named_expressions(p);
    EACH (item, select->exprs) {
        Expr *key = (*item)->kind == EXPR_ALIAS ? (*item)->args.items[0] : *item;
        if (key->kind == EXPR_LITERAL)
            sql_unsupported(p, first, "a position or a constant in the GROUP BY of |> AGGREGATE");
        PUSH(p->arena, select->keys, key);
    }
    PUSH_ALL(p->arena, select->exprs, values);
    return select;
}

/* Those that keep or change some of the columns, or some of the rows; NULL for any other. */
static Plan *edit(Parser *p, int first, Plan *rows)
{
    Plan *select = sql_select_all(p, first, rows);
    if (sql_take(p, "WHERE")) {
        select->condition = sql_expression(p);
    } else if (sql_take(p, "EXTEND")) {
        PUSH_ALL(p->arena, select->exprs, sql_named_expressions(p));
    } else if (sql_take(p, "DROP")) {
        do
            PUSH(p->arena, select->exprs.items[0]->args, expr_name(p->arena, sql_identifier(p)));
        while (sql_take(p, ","));
    } else if (sql_take(p, "SELECT")) {
        select->distinct = sql_take(p, "DISTINCT");
        select->exprs = sql_named_expressions(p);
    } else {
        return NULL;
    }
    return select;
}

Plan *sql_pipe_operator(Parser *p, Plan *rows)
{
    int first = p->at;
    Plan *edited = edit(p, first, rows);
    if (edited)
        return edited;
    if (sql_take(p, "SET"))
        return set_columns(p, first, rows);
    if (sql_take(p, "AGGREGATE"))
        return aggregate(p, first, rows);
    if (sql_take(p, "AS")) {
        Plan *alias = sql_node(p, PLAN_ALIAS, first, rows);
        alias->name = sql_identifier(p);
        return sql_select_all(p, first, alias);
    }
    Plan *source = sql_at(p, "TABLESAMPLE") ? sql_sample(p, rows) : sql_from_more(p, rows);
    return sql_select_all(p, first, source);
}
