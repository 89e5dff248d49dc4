/* bind/lineage.c: from a provenance to the catalog's edges. */
#include "bind/lineage.h"

#include "bind/forms.h"

/* That a table's column was made from itself says nothing, and would be a cycle for readers. */
static void add_edges(Arena *arena, LineageEdges *edges, const char *target, const char *column,
                      Origins origins)
{
    EACH (origin, origins)
        if (origin->place &&
            !(g_str_equal(origin->place, target) && name_equal(origin->column, column)))
            PUSH(arena, *edges,
                 (LineageEdge){ origin->place, origin->column, column, origin->is_copy,
                                origin->is_direct,
                                .forms = names_join(arena, origin->forms, FORM_SEPARATOR) });
}

void lineage_record(const Session *session, const LineageWrite *write, const Provenance *rows)
{
    if (session->stand_ins || !write->target)
        return;
    g_autoptr(Arena) arena = arena_new();
    LineageEdges edges = { 0 };
    add_edges(arena, &edges, write->target, "", rows->places);
    EACH (column, rows->columns)
        if (*column->name)
            add_edges(arena, &edges, write->target, column->name, column->origins);
    g_auto(Error) err = { 0 };
    if (!catalog_put_lineage(session->catalog, write, edges, session->user, session->entity, &err))
        notice("the lineage of %s was not recorded: %s", write->target, err.message);
}

void lineage_record_statement(const Session *session, const char *target, bool replaces,
                              const Provenance *rows)
{
    EACH (read, rows->places)
        replaces &= g_strcmp0(read->place, target) != 0;
    g_autofree char *writer = g_strconcat("/", session->user, "/", session->entity.value, NULL);
    lineage_record(session,
                   &(LineageWrite){ target, writer, replaces ? LINEAGE_REPLACE_ALL : LINEAGE_ADD },
                   rows);
}

void lineage_record_view(const Session *session, Names view, bool changed)
{
    g_autoptr(Arena) arena = arena_new();
    LineageWrite write = { names_join(arena, view, "."), "", LINEAGE_REPLACE_ALL };
    if (session->stand_ins || (!changed && catalog_has_lineage(session->catalog, &write)))
        return;
    g_auto(Error) met_by_its_readers = { 0 };
    Plan *rows = bind_query(binder_new(arena, session_fork(arena, session)),
                            NEW(arena, Plan, PLAN_TABLE, .names = view), &met_by_its_readers);
    if (!rows)
        return;
    rows->view = NULL;
    lineage_record(session, &write, provenance_trace(arena, rows));
}

const char *lineage_topic(Arena *arena, Options options)
{
    const char *topic = options_get(options, "topic");
    return topic ? arena_printf(arena, TOPIC_PREFIX "%s", topic) : NULL;
}
