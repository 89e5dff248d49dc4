#include "sql/upkeep.h"

#include "sql/parser.h"

enum { LONGEST_RETENTION_HOURS = 1000 * 365 * 24 };

const char *upkeep_name(const Upkeep *upkeep)
{
    return (const char *[]){ "OPTIMIZE", "VACUUM", "REORG" }[upkeep->kind];
}

static void partition_condition(Parser *p, Upkeep *upkeep)
{
    if (sql_take(p, "WHERE"))
        upkeep->where = sql_written_expression(p);
}

static void reorg_clauses(Parser *p, Upkeep *upkeep)
{
    partition_condition(p, upkeep);
    sql_expect(p, "APPLY");
    sql_expect(p, "(");
    sql_refuse(p, "UPGRADE UNIFORM,CHECKPOINT");
    sql_expect(p, "PURGE");
    sql_expect(p, ")");
}

static void optimize_clauses(Parser *p, Upkeep *upkeep)
{
    upkeep->full = sql_take(p, "FULL");
    partition_condition(p, upkeep);
    if (!sql_take(p, "ZORDER BY"))
        return;
    bool bracketed = sql_take(p, "(");
    upkeep->zorder_by = sql_column_paths(p);
    if (bracketed)
        sql_expect(p, ")");
}

bool upkeep_retain_hours(Upkeep *upkeep, double hours, Error *err)
{
    if (!(hours >= 0))
        return fail(err, "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE", NOWHERE,
                    "the retention cannot be negative");
    upkeep->retain = (int64_t)(MIN(hours, LONGEST_RETENTION_HOURS) * G_TIME_SPAN_HOUR);
    return true;
}

static void retention(Parser *p, Upkeep *upkeep)
{
    int first = p->at;
    bool negative = sql_take(p, "-");
    if (sql_kind(p, 0) != TOKEN_NUMBER)
        return sql_unexpected(p, "a number of hours");
    sql_advance(p);
    double hours = g_ascii_strtod(sql_text(p, p->at - 1), NULL);
    Error err = { 0 };
    if (!upkeep_retain_hours(upkeep, negative ? -hours : hours, &err))
        sql_adopt(p, &err, sql_span(p, first));
    sql_expect(p, "HOURS");
}

static void vacuum_clauses(Parser *p, Upkeep *upkeep)
{
    for (;;) {
        sql_refuse(p, "USING INVENTORY");
        if (upkeep->retain < 0 && sql_take(p, "RETAIN"))
            retention(p, upkeep);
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
    bool optimizes = sql_at(p, "OPTIMIZE"), purges = sql_at(p, "REORG");
    if (!sql_take(p, "OPTIMIZE,VACUUM,REORG"))
        return false;
    if (purges)
        sql_take(p, "TABLE");
    statement->kind = STATEMENT_UPKEEP;
    statement->upkeep = NEW(p->arena, Upkeep,
                            optimizes ? UPKEEP_OPTIMIZE
                            : purges  ? UPKEEP_REORG
                                      : UPKEEP_VACUUM,
                            .retain = -1);
    int first = p->at;
    statement->name = sql_table_or_path(p);
    statement->name_span = sql_span(p, first);
    if (optimizes)
        optimize_clauses(p, statement->upkeep);
    else if (purges)
        reorg_clauses(p, statement->upkeep);
    else
        vacuum_clauses(p, statement->upkeep);
    return true;
}
