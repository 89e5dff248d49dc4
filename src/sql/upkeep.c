#include "sql/upkeep.h"

#include "sql/parser.h"

enum { LONGEST_RETENTION_HOURS = 1000 * 365 * 24 };

/* A name, or 'path', which stands for delta.`path`. */
static void table_or_path(Parser *p, Statement *statement)
{
    int first = p->at;
    if (sql_kind(p, 0) != TOKEN_STRING)
        return sql_statement_name(p, statement);
    statement->name = VEC_OF(p->arena, Names, "delta", sql_string(p));
    statement->name_span = sql_span(p, first);
}

static void optimize_clauses(Parser *p, Upkeep *upkeep)
{
    upkeep->full = sql_take(p, "FULL");
    if (sql_take(p, "WHERE")) {
        int first = p->at;
        upkeep->where.expr = sql_expression(p);
        upkeep->where.text = sql_text(p, first);
    }
    if (!sql_take(p, "ZORDER BY"))
        return;
    bool bracketed = sql_take(p, "(");
    upkeep->zorder_by = sql_column_paths(p);
    if (bracketed)
        sql_expect(p, ")");
}

static int64_t retention(Parser *p)
{
    int first = p->at;
    bool negative = sql_take(p, "-");
    if (sql_kind(p, 0) != TOKEN_NUMBER) {
        sql_unexpected(p, "a number of hours");
        return 0;
    }
    sql_advance(p);
    double hours = g_ascii_strtod(sql_text(p, p->at - 1), NULL);
    if (negative)
        sql_fail(p, "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE", sql_span(p, first), NULL,
                 "the retention cannot be negative");
    sql_expect(p, "HOURS");
    return (int64_t)(MIN(hours, LONGEST_RETENTION_HOURS) * G_TIME_SPAN_HOUR);
}

static void vacuum_clauses(Parser *p, Upkeep *upkeep)
{
    for (;;) {
        sql_refuse(p, "USING INVENTORY");
        if (upkeep->retain < 0 && sql_take(p, "RETAIN"))
            upkeep->retain = retention(p);
        else if (!upkeep->dry_run && sql_take(p, "DRY RUN"))
            upkeep->dry_run = true;
        else if (!upkeep->lite && !upkeep->full && sql_take(p, "LITE"))
            upkeep->lite = true;
        else if (!upkeep->lite && !upkeep->full && sql_take(p, "FULL"))
            upkeep->full = true;
        else
            return;
    }
}

bool sql_upkeep(Parser *p, Statement *statement)
{
    bool optimizes = sql_at(p, "OPTIMIZE");
    if (!sql_take(p, "OPTIMIZE,VACUUM"))
        return false;
    statement->kind = STATEMENT_UPKEEP;
    statement->upkeep =
        NEW(p->arena, Upkeep, optimizes ? UPKEEP_OPTIMIZE : UPKEEP_VACUUM, .retain = -1);
    table_or_path(p, statement);
    if (optimizes)
        optimize_clauses(p, statement->upkeep);
    else
        vacuum_clauses(p, statement->upkeep);
    return true;
}
