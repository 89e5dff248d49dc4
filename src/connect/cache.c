#include "connect/cache.h"

#include "bind/access.h"
#include "bind/provenance.h"
#include "connect/translation.h"
#include "delta/snapshot.h"
#include "exec/exec.h"
#include "exec/kept_rows.h"

typedef struct Kept {
    const char *versions; /* of the tables that the rows came from */
    Plan *rows;
} Kept;

static const char *key_of(const Request *request, const char *kind, int64_t frame)
{
    return arena_printf(request->arena, "%s/%" G_GINT64_FORMAT, kind, frame);
}

void cache_set_level(Request *request, const PB(Relation) * relation,
                     const PB(StorageLevel) * level)
{
    int64_t frame = relation ? relation_frame(relation) : 0;
    request_store(request, key_of(request, "level", frame), (void *)level);
    if (!level)
        request_store(request, key_of(request, "kept", frame), NULL);
}

const PB(StorageLevel) * cache_level(Request *request, const PB(Relation) * relation)
{
    return request_stored(request,
                          key_of(request, "level", relation ? relation_frame(relation) : 0));
}

static bool is_apply(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_APPLY;
}

static const char *table_versions(Arena *arena, const Plan *plan)
{
    GString *versions = arena_string(arena);
    g_string_append(versions, type_name(arena, plan_schema(arena, plan)));
    Scans scans = plan_scans(arena, plan);
    EACH (scan, scans)
        if ((*scan)->snapshot)
            g_string_append_printf(
                versions, " %s@%" G_GINT64_FORMAT " %s", (*scan)->snapshot->metadata.id,
                (*scan)->snapshot->version,
                (*scan)->reading && (*scan)->reading->policies ? (*scan)->reading->policies : "");
        else if ((*scan)->kept) /* a cached DataFrame below this one */
            g_string_append_printf(versions, " %s", (*scan)->kept->table);
    return versions->str;
}

static Kept *keep(Request *request, int64_t frame, const char *versions, Plan *rows, Error *err)
{
    Arena *arena = request->arena;
    Plan *own = plan_copy(arena, rows); /* a statement's binder may not last as long */
    EACH (output, own->outputs)
        *output = NEW(arena, Attribute, (*output)->id, "", type_copy(arena, (*output)->type));
    Kept *kept =
        NEW(arena, Kept, versions, exec_materialize(arena, request->session, own, NULL, err));
    if (!kept->rows)
        return NULL;
    kept->rows->scan->provenance = provenance_trace(arena, rows);
    request_store(request, key_of(request, "kept", frame), kept);
    return kept;
}

Plan *cache_replace(void *data, Binder *binder, int64_t frame, Plan *rows, Error *err)
{
    Request *request = data;
    if (binder->allow_streams || !request->call || !request->operation ||
        request->server->pipeline || !request_stored(request, key_of(request, "level", frame)))
        return rows;
    if (!plan_has(rows, CALL_RANDOM | CALL_CLOCK | CALL_ROUTINE) && !plan_any(rows, is_apply, NULL))
        return rows;
    const char *versions = table_versions(request->arena, rows);
    Kept *kept = request_stored(request, key_of(request, "kept", frame));
    if ((!kept || strcmp(kept->versions, versions) != 0) &&
        !(kept = keep(request, frame, versions, rows, err)))
        return NULL;
    Plan *same = plan_rename(binder->arena, kept->rows);
    same->outputs = rows->outputs;
    return same;
}
