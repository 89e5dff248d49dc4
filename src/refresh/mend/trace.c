#include "refresh/mend/trace.h"

enum { MOST_TABLES = 1000 }; /* on one trace, in case tables were made from each other */

typedef struct Visited {
    DeltaSnapshot *table; /* NULL if it cannot be read */
    VEC(const FlowOrigins *) flows;
} Visited;

struct Trace {
    Arena *arena;
    const Session *session;
    GHashTable *visited; /* by table id */
};

Trace *trace_new(Arena *arena, const Session *session)
{
    return NEW(arena, Trace, arena, session, arena_string_table(arena));
}

/* A table may have been dropped or damaged since, which only ends the trace. */
static const Visited *visit(Trace *trace, const Stretch *stretch)
{
    Arena *arena = trace->arena;
    Visited *visited = g_hash_table_lookup(trace->visited, stretch->table_id);
    if (visited)
        return visited;
    g_auto(Error) err = { 0 };
    DeltaSnapshot *table = delta_open(arena, trace->session->duck, stretch->path, &err);
    visited = NEW(arena, Visited,
                  table && g_str_equal(table->metadata.id, stretch->table_id) ? table : NULL);
    Names flows = visited->table ? state_flows(arena, table) : (Names){ 0 };
    EACH (flow, flows) {
        const FlowState *state = state_load(arena, table, *flow, &err);
        const FlowOrigins *origins =
            state ? origins_load(arena, trace->session, table, state, &err) : NULL;
        if (origins)
            PUSH(arena, visited->flows, origins);
    }
    g_hash_table_insert(trace->visited, arena_strdup(arena, stretch->table_id), visited);
    return visited;
}

TraceEnd trace_follow(Trace *trace, const FlowOrigins *origins, int64_t number)
{
    TraceEnd end = { 0 };
    for (int i = 0; origins && i < MOST_TABLES; i++) {
        end = (TraceEnd){ .reader = end.stretch ? end.stretch->shown : NULL, origins };
        if (!(end.stretch = origins_find(origins, number, &end.row)) || !end.stretch->table_id)
            break;
        const Visited *visited = visit(trace, end.stretch);
        end.table = visited->table;
        origins = NULL;
        EACH (flow, visited->flows)
            if (!origins && (number = origins_number_at(*flow, end.row)) >= 0)
                origins = *flow;
    }
    return end;
}
