/* `lochan sql --format=plain --keep-going`, except that every query runs on Spark, even one that
 * reads nothing. Usage: spark_sql ADDRESS SCRATCH [KEY=VALUE]... <SCRIPT */
#include "cli/command.h"
#include "cli/output.h"
#include "spark/check.h"
#include "spark/cluster.h"
#include "sql/parse.h"

static Duck *cancellable;

static void cancel([[maybe_unused]] int signal)
{
    duck_cancel(cancellable);
}

static bool compute_on_spark(Arena *arena, SparkCluster *cluster, Session *session,
                             Statement *statement, Error *err)
{
    Plan *plan = bind_query(binder_new(arena, session), statement->query, err);
    if (!plan)
        return false;
    SparkFindings findings = spark_check(arena, session, plan);
    EACH (finding, findings)
        if (!finding->is_refusal)
            notice("%s may differ: %s", finding->what, finding->why);
    const Batch *rows = spark_collect(arena, cluster, session, plan, err);
    if (rows)
        statement->query = plan_rows(arena, plan_schema(arena, plan), rows);
    return rows;
}

static bool run_next(Arena *arena, SparkCluster *cluster, Session *session, Script *script,
                     Error *err)
{
    Statement *statement;
    if (!script_next(script, session->conf, &statement, err))
        return false;
    return !statement || ((statement->kind != STATEMENT_QUERY ||
                           compute_on_spark(arena, cluster, session, statement, err)) &&
                          output_statement(session, statement, OUTPUT_PLAIN, err));
}

int main([[maybe_unused]] int count, char **arguments)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Options conf = { 0 };
    Session *session = command_parse_pairs(arena, "a setting", arguments + 3, &conf, &err)
                           ? command_open_with(arena, conf, &err)
                           : NULL;
    SparkCluster *cluster = session ? spark_open(arena, arguments[1], arguments[2], &err) : NULL;
    Script *script = cluster ? script_read_file(arena, "-", &err) : NULL;
    if (!script) {
        command_print_error(&err);
        return EXIT_FAILED;
    }
    cancellable = session->duck;
    command_handle_stops(cancel);
    notice_set_handler(command_print_notice, NULL);
    while (!script_at_end(script))
        if (!run_next(arena, cluster, session, script, &err)) {
            command_print_error(&err);
            error_clear(&err);
        }
    return EXIT_DONE;
}
