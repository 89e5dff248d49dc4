/* statement/statement.c: hands each statement to its runner, and its rows to the sink. */
#include "statement/execution.h"

#include "base/value_text.h"
#include "catalog/paths.h"
#include "delta/transaction.h"
#include "exec/exec.h"
#include "sql/parse.h"

void listing_begin(Execution *run, const char *columns)
{
    g_auto(Error) err = { 0 };
    run->listed_schema = parse_schema(run->arena, columns, &err);
    g_assert(run->listed_schema);
    run->listed = batch_new(run->arena, run->listed_schema);
}

void listing_add(Execution *run, const char *const *values)
{
    batch_append_texts(run->listed, values);
}

static bool run_query(Execution *run, Error *err)
{
    const ResultSink *sink = run->sink;
    Plan *plan = bind_query(run->binder, run->statement->query, err);
    return plan && sink->begin(sink->data, plan_schema(run->arena, plan), err) &&
           exec_stream(run->session, plan, sink->rows, sink->data, err);
}

/* Every read is of the latest version, and statistics are kept by each write. */
static bool run_advice(Execution *run, Error *err)
{
    return !run->statement->name.len || run->statement->if_exists || target_open(run, err);
}

static bool refuse_outside_pipeline(Execution *run, Error *err)
{
    const Statement *statement = run->statement;
    fail(err, "PIPELINE_STATEMENT_OUTSIDE_PIPELINE", statement->span,
         "%s can be defined only in a pipeline",
         statement->kind == STATEMENT_FLOW                ? "a flow"
         : statement->kind == STATEMENT_SINK              ? "a sink"
         : statement->kind == STATEMENT_STREAMING_TABLE   ? "a streaming table"
         : statement->kind == STATEMENT_MATERIALIZED_VIEW ? "a materialized view"
                                                          : "an expectation");
    return error_hint(err, "Put it in a pipeline's source file and use `lochan run`. "
                           "`lochan init DIR` starts a pipeline.");
}

static bool attempt(Session *session, const Statement *statement, const StatementHooks *hooks,
                    const ResultSink *sink, Error *err)
{
    static StatementRunner *const runners[] = {
        [STATEMENT_QUERY] = run_query,
        [STATEMENT_CREATE_CONTAINER] = run_create_container,
        [STATEMENT_CREATE_TABLE] = run_create_table,
        [STATEMENT_CREATE_VIEW] = run_create_view,
        [STATEMENT_INSERT] = run_insert,
        [STATEMENT_DROP] = run_drop,
        [STATEMENT_UNDROP] = run_undrop,
        [STATEMENT_SHOW_DROPPED] = run_show_dropped,
        [STATEMENT_SET_PIPELINE] = run_set_pipeline,
        [STATEMENT_USE] = run_use,
        [STATEMENT_SET] = run_set,
        [STATEMENT_RESET] = run_reset,
        [STATEMENT_SHOW] = run_show,
        [STATEMENT_SHOW_CREATE] = run_show_create,
        [STATEMENT_DESCRIBE] = run_describe,
        [STATEMENT_DESCRIBE_QUERY] = run_describe_query,
        [STATEMENT_ROW_CHANGE] = run_row_change,
        [STATEMENT_TABLE_CHANGE] = run_table_change,
        [STATEMENT_UPKEEP] = run_upkeep,
        [STATEMENT_COPY] = run_copy,
        [STATEMENT_SAVE] = run_save,
        [STATEMENT_ADVICE] = run_advice,
        [STATEMENT_CREATE_FUNCTION] = run_create_function,
        [STATEMENT_GOVERN] = run_governance,
        [STATEMENT_STREAMING_TABLE] = refuse_outside_pipeline,
        [STATEMENT_MATERIALIZED_VIEW] = refuse_outside_pipeline,
        [STATEMENT_FLOW] = refuse_outside_pipeline,
        [STATEMENT_SINK] = refuse_outside_pipeline,
    };
    g_autoptr(Arena) arena = arena_new();
    Execution run = { arena, session, binder_new(arena, session), statement, hooks, sink };
    run.binder->table_functions = (TableFunctionHook){ find_table_description, &run };
    StatementRunner *runner =
        statement->table.expectations.len ? refuse_outside_pipeline : runners[statement->kind];
    if (!runner(&run, err))
        return error_locate(err, statement->name.len ? statement->name_span : statement->span);
    return !run.listed || (sink->begin(sink->data, run.listed_schema, err) &&
                           sink->rows(sink->data, run.listed, err));
}

/* As in Fabric, to write to a lakehouse's Tables/t is to write the table t. */
static const Statement *with_table_name(Arena *arena, const Session *session,
                                        const Statement *statement)
{
    Names name = statement->name;
    if (!access_is_unlimited(session) || name.len != 2 || !name_equal(name.items[0], "delta") ||
        !strchr(name.items[1], '/'))
        return statement;
    name = catalog_path_table(arena, session->catalog, session->conf, name.items[1]);
    if (!name.len)
        return statement;
    Statement *named = arena_copy(arena, statement, sizeof *statement);
    named->name = named->table.name = name;
    return named;
}

bool statement_run(Session *session, const Statement *statement, const StatementHooks *hooks,
                   const ResultSink *sink, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    statement = with_table_name(arena, session, statement);
    const Execution whole = { arena, session, .statement = statement };
    const char *action = statement_action(arena, session, statement);
    bool done = !action || authorize(&whole, action, err) ||
                error_locate(err, statement->name.len ? statement->name_span : statement->span);
    Span outer = session->authorship.statement;
    session->authorship.statement = statement->kind == STATEMENT_SAVE ? NOWHERE : statement->span;
    /* A statement that lost a conflict has changed nothing, so it is as if it had started later. */
    for (DeltaRetry retry = { 0 }; done && !attempt(session, statement, hooks, sink, err);)
        done = delta_should_retry(&retry, err);
    session->authorship.statement = outer;
    if (action)
        audit_statement(&whole, action, done ? NULL : err);
    return done;
}
