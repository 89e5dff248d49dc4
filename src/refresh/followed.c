/* Upkeep has a thread of its own. Appends cannot conflict with compaction, so they go on meanwhile;
 * a flow that removes rows would, so it waits. A failure of upkeep loses nothing. */
#include "refresh/followed.h"

#include "catalog/erasures.h"
#include "delta/follow.h"
#include "delta/transaction.h"
#include "store/store.h"
#include "store/watch.h"
#include "write/compact.h"
#include "write/vacuum.h"

enum { COMMITS_PER_UPKEEP = 32 };

struct FollowedTables {
    Arena *arena, *watched_arena;
    Session *session;
    Waker *waker;
    Watch *watch;
    bool following;
    Names inputs, watched;
    Options outputs; /* name and location */

    int commits; /* since upkeep last started */
    GThread *upkeep;
    atomic_bool upkeep_ended;
    Options tended; /* the outputs, for that thread */
    bool compacts;  /* that thread does */
};

static void compact(Session *session, Option table)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    DeltaSnapshot *snapshot = delta_open_or_absent(arena, session->duck, table.value, &err);
    if (snapshot && snapshot->version >= 0 && vacuum_indexes(snapshot, &err) &&
        compact_automatically(arena, session, table.key, snapshot, &err))
        return;
    if (err.code && !delta_is_conflict(&err) && !error_is(&err, "OPERATION_CANCELED"))
        notice("%s was not compacted: %s", table.key, err.message);
}

static void checkpoint(Session *session, Option table, bool busy)
{
    g_auto(Error) err = { 0 };
    if (!delta_tend(session->duck, table.value, busy, &err))
        notice("could not write a checkpoint of %s: %s", table.key, err.message);
}

static void *keep_up(void *data)
{
    FollowedTables *tables = data;
    g_autoptr(Arena) held = arena_new();
    g_auto(Error) err = { 0 };
    if (!erasures_hold(held, tables->session->catalog, HOLD_WRITE, &err))
        notice("%s", err.message);
    EACH (table, tables->tended) {
        if (tables->compacts)
            compact(tables->session, *table);
        checkpoint(tables->session, *table, true);
    }
    tables->upkeep_ended = true;
    return NULL;
}

static void finish(FollowedTables *tables)
{
    g_clear_pointer(&tables->upkeep, g_thread_join);
    EACH (table, tables->outputs)
        checkpoint(tables->session, *table, false);
}

FollowedTables *followed_new(Arena *arena, Session *session, Waker *waker)
{
    FollowedTables *tables =
        NEW(arena, FollowedTables, arena_child(arena), arena_child(arena), session, waker,
            waker ? watch_new(arena, waker) : NULL, .following = waker != NULL);
    return OWN(arena, tables, finish);
}

static bool add_new(Arena *arena, Names *locations, const char *location)
{
    EACH (known, *locations)
        if (g_str_equal(*known, location))
            return false;
    PUSH(arena, *locations, arena_strdup(arena, location));
    return true;
}

/* A commit may have come since the table was opened, so the flow looks once more. */
static void watch_log(FollowedTables *tables, Arena *scratch, const char *location)
{
    if (!add_new(tables->watched_arena, &tables->watched, location))
        return;
    watch_folder(tables->watch, store_join(scratch, location, "_delta_log"));
    waker_wake(tables->waker);
}

void followed_note_inputs(FollowedTables *tables, const Plan *plan, bool whole)
{
    if (!tables || !tables->following)
        return;
    g_autoptr(Arena) arena = arena_new();
    if (tables->watch && tables->watched.len && watch_take(arena, tables->watch).unknown) {
        tables->watched = (Names){ 0 };
        arena_reset(tables->watched_arena);
    }
    Scans scans = plan_scans(arena, plan);
    EACH (scan, scans) {
        const DeltaSnapshot *table = (*scan)->snapshot;
        if (table && add_new(tables->arena, &tables->inputs, table->location))
            delta_follow(tables->arena, table->location, false);
        if (table && tables->watch && (whole || (*scan)->streaming))
            watch_log(tables, arena, table->location);
    }
}

void followed_note_output(FollowedTables *tables, const char *name, const char *location)
{
    if (!tables || !tables->following)
        return;
    EACH (known, tables->outputs)
        if (g_str_equal(known->value, location))
            return;
    Arena *arena = tables->arena;
    PUSH(arena, tables->outputs,
         (Option){ arena_strdup(arena, name), arena_strdup(arena, location) });
    delta_follow(arena, location, true);
}

void followed_after_batch(FollowedTables *tables, const FlowResult *result)
{
    tables->following = true;
    tables->commits += result->committed;
    if (tables->commits < COMMITS_PER_UPKEEP || (tables->upkeep && !tables->upkeep_ended))
        return;
    g_clear_pointer(&tables->upkeep, g_thread_join);
    tables->commits = 0;
    tables->compacts = !result->replaces;
    if (!tables->compacts)
        EACH (table, tables->outputs)
            compact(tables->session, *table);
    tables->tended = tables->outputs;
    tables->upkeep_ended = false;
    tables->upkeep = g_thread_new("upkeep", keep_up, tables);
}
