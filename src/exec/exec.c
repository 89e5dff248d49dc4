#include "exec/exec.h"

#include "exec/direct_read.h"
#include "exec/early_aggregates.h"
#include "exec/emit.h"
#include "exec/kept_rows.h"
#include "exec/merge_projections.h"
#include "exec/prune.h"
#include "exec/remote.h"
#include "exec/repeated_keys.h"
#include "exec/shared_aggregates.h"
#include "store/remote.h"

typedef enum Purpose { TO_READ, TO_KEEP, TO_DRAIN } Purpose;

/* Whether the query ends as soon as its one scan has given enough rows for a LIMIT. */
static bool ends_early(const Plan *plan)
{
    bool is_limited = false;
    for (; plan->kind == PLAN_LIMIT || plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER;
         plan = plan->inputs.items[0]) {
        if (plan_any_expr(plan, expr_reads_other_rows, NULL))
            return false;
        is_limited |= plan->limit != NULL;
    }
    return is_limited && plan->kind == PLAN_SCAN;
}

/* The SQL for the plan's outputs, or to drain it, for the count of its rows. It refers into the
 * arena. If `direct` is given and then has a source, that takes the place of the SQL. */
static const char *plan_sql(Arena *arena, Session *session, Plan *plan, Purpose purpose,
                            DirectRead *direct, Error *err)
{
    if (!(plan = find_first_rows(arena, session, plan, err)))
        return NULL;
    plan = prune_columns(arena, merge_projections(arena, plan),
                         purpose == TO_DRAIN ? (Attributes){ 0 } : plan->outputs);
    aggregate_early(arena, session->zone, plan);
    plan = share_aggregates(arena, plan);
    Error failure = { 0 };
    Emitter out = { arena, session, arena_string(arena), &failure, .drains = purpose != TO_READ };
    out.ends_early = purpose == TO_READ && ends_early(plan);
    out.direct = direct && reads_directly(plan) ? direct : NULL;
    if (out.direct)
        direct->plan = plan;
    if (purpose == TO_DRAIN) {
        emit(&out, "SELECT count(*)");
        emit_from(&out, plan);
    } else {
        emit_outputs(&out, plan, plan->outputs);
    }
    if (!failure.code)
        return out.sql->str;
    store_name_originals(&failure);
    error_move(err, &failure);
    return NULL;
}

/* DuckDB's own errors quote values, and do not say which call failed. Returns NULL, like fail(). */
static void *conceal_error(const Plan *plan, Error *err)
{
    store_name_originals(err);
    if ((error_is(err, "ARITHMETIC_OVERFLOW") || error_is(err, "EXECUTION_ERROR")) && !err->place &&
        plan_has(plan, CALL_CONCEALED))
        fail(err, err->code, NOWHERE, "the query failed on a value that may not be shown to you");
    return NULL;
}

bool exec_stream(Session *session, Plan *plan, BatchHandler *handle, void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if (remote_runs(session, plan))
        return (plan = remote_lower(arena, session, plan, err)) &&
               spark_stream(session->remote->spark, session, plan, handle, data, err);
    DirectRead direct = { 0 };
    const char *sql = plan_sql(arena, session, plan, TO_READ, &direct, err);
    if (sql && direct.source)
        return direct_read_run(&direct, session->duck, handle, data, err);
    return sql && (duck_query(session->duck, sql, plan_schema(arena, plan), handle, data, err) ||
                   conceal_error(plan, err));
}

Batch *exec_collect(Arena *arena, Session *session, Plan *plan, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    if (remote_runs(session, plan))
        return (plan = remote_lower(scratch, session, plan, err))
                   ? spark_collect(arena, session->remote->spark, session, plan, err)
                   : NULL;
    const char *sql = plan_sql(scratch, session, plan, TO_READ, NULL, err);
    return sql ? duck_collect(arena, session->duck, sql, plan_schema(arena, plan), err)
                     ?: conceal_error(plan, err)
               : NULL;
}

bool exec_drain(Session *session, Plan *plan, Error *err)
{
    if (remote_runs(session, plan))
        return remote_drain(session, plan, err);
    g_autoptr(Arena) arena = arena_new();
    const char *sql = plan_sql(arena, session, plan, TO_DRAIN, NULL, err);
    return sql &&
           (duck_query(session->duck, sql, NULL, NULL, NULL, err) || conceal_error(plan, err));
}

static void drop_kept_rows(KeptRows *kept)
{
    g_autofree char *sql = g_strdup_printf("DROP TABLE %s", kept->table);
    g_auto(Error) err = { 0 };
    if (!duck_query(kept->duck, sql, NULL, NULL, NULL, &err))
        notice("%s", err.message);
}

static KeptRows *keep_in_table(Arena *arena, Session *session, Plan *rows, int number,
                               int64_t *count, Error *err)
{
    KeptRows *kept =
        NEW(arena, KeptRows, duck_root(session->duck), arena_printf(arena, "kept%d", number));
    g_autoptr(Arena) scratch = arena_new();
    const char *select = plan_sql(scratch, session, rows, TO_KEEP, NULL, err);
    if (!select)
        return NULL;
    GString *sql = arena_string(scratch);
    g_string_printf(sql, "CREATE TABLE %s(f0", kept->table);
    for (int i = 1; i < rows->outputs.len; i++)
        g_string_append_printf(sql, ", f%d", i);
    g_string_append_printf(sql, ") AS %s", select);
    const Type *result =
        type_struct(scratch, VEC_OF(scratch, Fields, { "count", type_of(T_LONG) }));
    const Batch *made = duck_collect(scratch, session->duck, sql->str, result, err);
    if (!made)
        return conceal_error(rows, err);
    if (count)
        *count = column_integer(made->columns, 0);
    return OWN(arena, kept, drop_kept_rows);
}

Plan *exec_materialize(Arena *arena, Session *session, Plan *plan, int64_t *count, Error *err)
{
    Plan *with_arrival = plan_with_arrival(arena, plan), *rows = with_arrival ? with_arrival : plan;
    Scan *scan = NEW(arena, Scan, .name = "rows");
    Plan *reading = plan_scan(arena, type_struct(arena, (Fields){ 0 }), scan);
    if (!remote_runs(session, rows))
        scan->kept = keep_in_table(arena, session, rows, scan->arrival->id, count, err);
    else if ((rows = remote_keep(arena, session, rows, count, err)))
        scan->kept = NEW(arena, KeptRows, .shared = rows);
    reading->outputs = VEC_COPY(arena, plan->outputs);
    if (!with_arrival)
        scan->arrival = NULL;
    return scan->kept ? reading : NULL;
}
