#include "exec/exec.h"

#include "exec/emit.h"
#include "exec/repeated_keys.h"

/* The SQL for the plan's outputs, or for the count of its rows. It refers into the arena. */
static const char *plan_sql(Arena *arena, Session *session, Plan *plan, bool count, Error *err)
{
    if (!(plan = narrow_windows_to_repeated_keys(arena, session, plan, err)))
        return NULL;
    Error failure = { 0 };
    Emitter out = { arena, session, arena_string(arena), &failure, .drains = count };
    if (count) {
        emit(&out, "SELECT count(*)");
        emit_from(&out, plan);
    } else {
        emit_outputs(&out, plan, plan->outputs);
    }
    if (!failure.code)
        return out.sql->str;
    error_move(err, &failure);
    return NULL;
}

bool exec_stream(Session *session, Plan *plan, BatchHandler *handle, void *data, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sql = plan_sql(arena, session, plan, false, err);
    return sql && duck_query(session->duck, sql, plan_schema(arena, plan), handle, data, err);
}

Batch *exec_collect(Arena *arena, Session *session, Plan *plan, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *sql = plan_sql(scratch, session, plan, false, err);
    return sql ? duck_collect(arena, session->duck, sql, plan_schema(arena, plan), err) : NULL;
}

bool exec_drain(Session *session, Plan *plan, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *sql = plan_sql(arena, session, plan, true, err);
    return sql && duck_query(session->duck, sql, NULL, NULL, NULL, err);
}
