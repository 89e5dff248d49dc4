/* bind/routine.c: the routines that a session knows by name. */
#include "bind/routine.h"

struct Routines {
    GMutex lock; /* over the rest */
    Arena *arena;
    GHashTable *by_name;
};

Routines *routines_new(Arena *arena)
{
    GHashTable *by_name = arena_string_table(arena);
    return NEW(arena, Routines, .arena = arena_child(arena), .by_name = by_name);
}

void routines_add(Routines *routines, const Routine *routine, Arena *holder)
{
    G_MUTEX_AUTO_LOCK(&routines->lock, locked);
    OWN(routines->arena, holder, arena_free);
    g_hash_table_insert(routines->by_name, arena_lower(routines->arena, routine->row.name),
                        (void *)routine);
}

const Routine *routines_find(Routines *routines, const char *name)
{
    G_MUTEX_AUTO_LOCK(&routines->lock, locked);
    return g_hash_table_lookup(routines->by_name, name);
}

Names routines_names(Arena *arena, Routines *routines)
{
    G_MUTEX_AUTO_LOCK(&routines->lock, locked);
    Names names = { 0 };
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, routines->by_name);
    for (void *name; g_hash_table_iter_next(&entries, &name, NULL);)
        PUSH(arena, names, name);
    names_sort(names);
    return names;
}

const Routine *routine_of_call(const Session *session, const Expr *call)
{
    if (!call->function)
        return routines_find(session->routines, call->name);
    return call->function->flags & FN_ROUTINE ? (const Routine *)call->function : NULL;
}

bool call_aggregates(const Session *session, const Expr *expr)
{
    if (expr->kind != EXPR_CALL || expr->window)
        return false;
    const Routine *routine = routine_of_call(session, expr);
    return routine ? routine->row.flags & FN_AGGREGATE : function_is_aggregate(expr->name);
}
