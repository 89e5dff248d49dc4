#include "connect/cache.h"

#include "bind/access.h"
#include "bind/provenance.h"
#include "connect/client.h"
#include "connect/translate/translation.h"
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
    Arena *apart = arena_new();
    client_store(request->client, key_of(request, "versions", frame), apart,
                 arena_strdup(apart, versions), NULL);
    return kept;
}

/* A scan with the outputs of `rows`, which are computed unless they are kept for those versions. */
static Plan *kept_scan(Arena *arena, Request *request, int64_t frame, const char *versions,
                       Plan *rows, Error *err)
{
    /* Rows that are out of date are not looked up, since the new ones would then hold them. */
    bool is_current =
        g_strcmp0(request_stored(request, key_of(request, "versions", frame)), versions) == 0;
    Kept *kept = is_current ? request_stored(request, key_of(request, "kept", frame)) : NULL;
    if ((!kept || strcmp(kept->versions, versions) != 0) &&
        !(kept = keep(request, frame, versions, rows, err)))
        return NULL;
    Plan *same = plan_rename(arena, kept->rows);
    same->outputs = rows->outputs;
    return same;
}

/* The aggregate of a cached DataFrame. It is replaced only once the whole query is bound, since a
 * later step may still have it compute more. */
typedef struct CachedGroups {
    int64_t frame;
    Plan *aggregate;
    int width; /* before any later step */
    const char *versions;
} CachedGroups;

static bool has_no_version(const Plan *plan, [[maybe_unused]] void *data)
{
    const Scan *scan = plan->scan;
    return plan->kind == PLAN_CTE_READ ||
           (plan->kind == PLAN_SCAN && !scan->snapshot && !(scan->kept && scan->kept->table));
}

/* All that a query's meaning depends on, beside the versions of its tables. */
static const char *meaning_of(Arena *arena, const Binder *binder)
{
    GString *text =
        g_string_append(arena_string(arena), names_join(arena, binder->view_texts, ","));
    EACH (setting, binder->session->conf)
        g_string_append_printf(text, " %s=%s", setting->key, setting->value);
    EACH (view, binder->session->views)
        g_string_append_printf(text, " %p", (void *)view->query);
    return text->str;
}

static void note_groups(Request *request, const Binder *binder, int64_t frame, Plan *rows)
{
    Arena *arena = request->arena;
    while (rows->kind == PLAN_PROJECT || rows->kind == PLAN_SORT)
        rows = rows->inputs.items[0];
    if (rows->kind != PLAN_AGGREGATE || binder->arena != arena || binder->scope ||
        binder->view_depth || binder->folded_clock || plan_any(rows, has_no_version, NULL))
        return;
    const char *versions =
        arena_printf(arena, "%s %s", table_versions(arena, rows), meaning_of(arena, binder));
    PUSH(arena, request->cached_groups,
         NEW(arena, CachedGroups, frame, rows, rows->outputs.len, versions));
}

Plan *cache_replace(void *data, Binder *binder, int64_t frame, Plan *rows, Error *err)
{
    Request *request = data;
    if (binder->allow_streams || !request->call || !request->operation ||
        request->server->pipeline || !request_stored(request, key_of(request, "level", frame)))
        return rows;
    if (plan_has(rows, CALL_RANDOM | CALL_CLOCK | CALL_ROUTINE) || plan_any(rows, is_apply, NULL))
        return kept_scan(binder->arena, request, frame, table_versions(request->arena, rows), rows,
                         err);
    note_groups(request, binder, frame, rows);
    return rows;
}

static bool is_node(const Plan *plan, void *node)
{
    return plan == node;
}

/* The outermost first, since those within it may then not be needed. */
bool cache_replace_groups(Request *request, Plan *query, Error *err)
{
    while (request->cached_groups.len) {
        const CachedGroups *groups = request->cached_groups.items[--request->cached_groups.len];
        Plan *aggregate = groups->aggregate;
        if (aggregate->kind != PLAN_AGGREGATE || aggregate->outputs.len != groups->width ||
            !plan_any(query, is_node, aggregate))
            continue;
        const Plan *scan =
            kept_scan(request->arena, request, groups->frame, groups->versions, aggregate, err);
        if (!scan)
            return false;
        *aggregate = *scan;
    }
    return true;
}

/* No table is cached, but a client may ask what it has asked to be. */
#define CACHED_PREFIX "cached:"

static const char *table_key(Request *request, Names name)
{
    g_auto(Error) too_long = { 0 };
    Names full = session_qualify(request->arena, request->session, name, NOWHERE, &too_long);
    return arena_printf(request->arena, CACHED_PREFIX "%s", names_join(request->arena, full, "."));
}

void cache_note_statement(Request *request, const Statement *statement)
{
    if (statement->caching == CACHING_REMOVE && !statement->name.len) {
        Names keys = request_stored_keys(request, CACHED_PREFIX);
        EACH (key, keys)
            request_store(request, *key, NULL);
    } else if (statement->caching || statement->kind == STATEMENT_DROP) {
        request_store(request, table_key(request, statement->name),
                      statement->caching == CACHING_ADD ? request : NULL);
    }
}

bool cache_has_table(Request *request, Names name)
{
    return request_stored(request, table_key(request, name));
}
