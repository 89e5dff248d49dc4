#include "refresh/sink/rejected.h"

#include "refresh/mend/rejects.h"
#include "refresh/rows.h"
#include "refresh/sink/sink.h"
#include "store/remote.h"
#include "write/journal.h"

#define QUERIES_FOLDER "_lochan/_queries"

Plan *sink_rejected_rows(Binder *binder, const char *folder, Error *err)
{
    Arena *arena = binder->arena;
    Names flows, files = { 0 };
    if (!store_list_names(arena, folder, &flows, err))
        return NULL;
    EACH (flow, flows) {
        const FlowState *state = sink_state(arena, store_join(arena, folder, *flow), err);
        if (!state)
            return NULL;
        /* The log's paths are URIs, and so are those of a scan. */
        const char *escaped = OWN(arena, g_uri_escape_string(*flow, NULL, true), g_free);
        Names own = rejects_files(arena, state);
        EACH (file, own)
            PUSH(arena, files, store_join(arena, escaped, *file));
    }
    return rejected_scan(binder, folder, files, err);
}

bool sink_announce(const char *table, const char *id, const char *journal, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unknown = { 0 };
    const char *path = arena_printf(arena, "%s/" QUERIES_FOLDER "/%s", table, id);
    return !g_strcmp0(store_read(arena, path, NULL, &unknown), journal) ||
           store_replace(path, journal, strlen(journal), err);
}

/* A checkpoint may since have been deleted, and be another query's. */
Plan *sink_add_rejected_rows(Binder *binder, const char *table, Plan *rows, Error *err)
{
    Arena *arena = binder->arena;
    const char *folder = store_join(arena, table, QUERIES_FOLDER);
    Plans parts = VEC_OF(arena, Plans, rows);
    Names ids;
    if (!store_list_names(arena, folder, &ids, err))
        return NULL;
    EACH (id, ids) {
        if (!g_uuid_string_is_valid(*id))
            continue;
        const char *path = store_read(arena, store_join(arena, folder, *id), NULL, err);
        const Journal *journal = path ? journal_open(arena, path, false, err) : NULL;
        if (!journal)
            return NULL;
        if (!g_str_equal(journal_id(journal), *id))
            continue;
        Names files = rejects_files(arena, journal_state(arena, journal));
        PUSH(arena, parts, rejected_scan(binder, path, files, err));
        if (!LAST(parts))
            return NULL;
    }
    return rows_union_all(arena, parts);
}
