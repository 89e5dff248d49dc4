/* The order of an erasure: remember the key, search from the top, remove from the bottom. */
#include "erase/erasure.h"

#include "base/json.h"
#include "bind/access.h"
#include "catalog/erasures.h"
#include "catalog/pipelines.h"
#include "refresh/batch.h"
#include "store/store.h"

/* One with the key has lost the person's rows, and most likely needs no more than that. */
enum { LARGE_VIEW_ROWS = 1000000 };

static bool change_guards(Erasure *erasure, bool remembers, Error *err)
{
    Arena *arena = erasure->arena;
    ErasedKeys keys = { 0 };
    EACH (stop, erasure->stops)
        EACH (key, (*stop)->keys)
            PUSH(arena, keys,
                 (ErasedKey){ (*stop)->name, key->path, strchr(key->prints, ' ') + 1 });
    return erasures_change(erasure->session->catalog, keys, remembers, err);
}

static bool has_lost_rows(const Stop *stop)
{
    EACH (site, stop->sites)
        if ((*site)->hits.len || (*site)->was_unfinished)
            return true;
    return false;
}

static bool passes_key(const Erasure *erasure, const Stop *source, const Stop *stop)
{
    EACH (edge, erasure->edges) {
        if (!g_str_equal(edge->source, source->name) || !g_str_equal(edge->target, stop->name))
            continue;
        EACH (from, source->keys)
            EACH (to, stop->keys)
                if (name_equal(from->path.items[0], edge->source_column) &&
                    name_equal(to->path.items[0], edge->target_column))
                    return true;
    }
    return false;
}

/* How the flows of a table have written it. */
typedef struct Writers {
    bool recompute, hold_state, are_stale;
    const char *cdc_model;
} Writers;

static bool find_writers(Arena *arena, const DeltaSnapshot *table, Writers *writers, Error *err)
{
    Names flows = state_flows(arena, table);
    EACH (flow, flows) {
        const FlowState *state = state_load(arena, table, *flow, err);
        if (!state)
            return false;
        writers->recompute |= json_member(state->content, "inputs") != NULL;
        writers->hold_state |= json_member(state->content, "stateful") != NULL;
        writers->are_stale |= json_boolean(state->content, ERASED_MEMBER);
        if (g_str_equal(*flow, CDC_MEMORY))
            writers->cdc_model = json_string(state->content, "model");
    }
    return true;
}

/* Then all of a key's events are the person's, or none is. */
static bool is_keyed_by_person(Arena *arena, const Stop *stop, const char *model)
{
    const char *start = strchr(model, '(') + 1, *end = strstr(model, ") SCD TYPE");
    g_auto(GStrv) columns = g_strsplit(arena_strndup(arena, start, end - start), ", ", -1);
    EACH (key, stop->keys)
        if (g_strv_contains((const char *const *)columns, arena_lower(arena, key->path.items[0])))
            return true;
    return false;
}

static const char *describe_search(Arena *arena, const Stop *stop)
{
    Names ways = { 0 };
    EACH (key, stop->keys)
        if (names_find(ways, names_join(arena, key->path, ".")) < 0)
            PUSH(arena, ways, names_join(arena, key->path, "."));
    EACH (likeness, stop->likenesses)
        PUSH(arena, ways, arena_printf(arena, "(%s)", names_join(arena, likeness->columns, ", ")));
    return names_join(arena, ways, ", ");
}

static bool judge_site(Erasure *erasure, const Stop *stop, Site *site, bool input_changes,
                       Error *err)
{
    Arena *arena = erasure->arena;
    ErasedTable *report = site->report;
    Writers writers = { 0 };
    if (!find_writers(arena, site->table, &writers, err))
        return false;
    report->found_by = describe_search(arena, stop);
    report->can_wait = writers.cdc_model ||
                       (stop->keys.len && delta_row_estimate(site->table->files) > LARGE_VIEW_ROWS);
    bool changes = site->hits.len || site->was_unfinished;
    site->turns_stale = writers.cdc_model
                            ? changes && !is_keyed_by_person(arena, stop, writers.cdc_model)
                            : writers.recompute && (changes || input_changes);
    report->is_stale = site->turns_stale || writers.are_stale;
    if (writers.recompute && !writers.cdc_model)
        return true;
    if (stop->is_unsure)
        erasure_note(erasure, &erasure->report->unfollowed,
                     "%s has no column that tells all of the person's rows from others, or has "
                     "totals that they fed. %s",
                     report->name,
                     report->owner.name ? "A full refresh computes it without them"
                                        : "Write it again from its sources");
    else if (writers.hold_state && input_changes)
        erasure_note(erasure, &erasure->report->unfollowed,
                     "%s: what the person's rows did to others in windows, joins or deduplication "
                     "stays until a full refresh",
                     report->name);
    return true;
}

static bool search_stop(Erasure *erasure, Stop *stop, Error *err)
{
    bool input_changes = false;
    EACH (source, stop->sources) {
        stop->is_unsure |= (*source)->is_unsure && !passes_key(erasure, *source, stop) &&
                           !((*source)->sites.len && (*source)->sites.items[0]->report->is_stale);
        if (!has_lost_rows(*source))
            continue;
        input_changes = true;
        if (stop->sites.len && !passes_key(erasure, *source, stop) &&
            !search_likeness(erasure, stop, *source, err))
            return false;
    }
    EACH (site, stop->sites) {
        if (!table_search(erasure, stop, *site, err) ||
            !judge_site(erasure, stop, *site, input_changes, err))
            return false;
        PUSH(erasure->arena, erasure->report->tables, (*site)->report);
    }
    return true;
}

static bool erase_journal(Erasure *erasure, const Stop *stop, const char *folder, Error *err)
{
    Arena *arena = erasure->arena;
    if (names_find(erasure->journals, folder) >= 0)
        return true;
    PUSH(arena, erasure->journals, folder);
    if (stop->sites.len)
        return memory_of_journal(erasure, stop, folder, stop->sites.items[0]->report, err);
    ErasedTable *report = NEW(arena, ErasedTable, stop->name, .found_by = "");
    if (!memory_of_journal(erasure, stop, folder, report, err))
        return false;
    if (report->files)
        PUSH(arena, erasure->report->tables, report);
    return true;
}

static bool erase_stop(Erasure *erasure, const Stop *stop, Error *err)
{
    EACH (site, stop->sites)
        if ((erasure->removes && !table_erase(erasure, stop, *site, err)) ||
            !memory_of_table(erasure, stop, *site, err))
            return false;
    EACH (folder, stop->journals)
        if (!erase_journal(erasure, stop, *folder, err))
            return false;
    return true;
}

/* A sink that is a function has no lineage, so any of the pipeline's may have had the rows. So may
 * what a cluster has staged. */
static bool erase_sinks(Erasure *erasure, Stop *stop, Error *err)
{
    Arena *arena = erasure->arena;
    PipelineId owner = stop->sites.len ? stop->sites.items[0]->report->owner : (PipelineId){ 0 };
    if (!owner.name)
        return true;
    const char *prefix = catalog_sink_location(arena, erasure->session->catalog, owner, "");
    const char *parent = store_parent(arena, prefix);
    Names names, flows;
    if (erasure->removes && !store_delete_tree(store_join(arena, parent, "cluster"), err))
        return false;
    if (!store_list_names(arena, parent, &names, err))
        return false;
    EACH (name, names) {
        const char *folder = store_join(arena, parent, *name);
        if (!g_str_has_prefix(folder, prefix))
            continue;
        Stop sink = { arena_printf(arena, "the sink %s", folder + strlen(prefix)),
                      .sources = { erasure->stops.items, erasure->stops.len } };
        if (!store_list_names(arena, folder, &flows, err))
            return false;
        EACH (flow, flows) {
            const char *journal = store_join(arena, folder, *flow);
            if (names_find(erasure->journals, journal) < 0)
                erasure_note(erasure, &erasure->report->outside,
                             "%s of the pipeline %s, if it reads these tables", sink.name,
                             owner.name);
            if (!erase_journal(erasure, &sink, journal, err))
                return false;
        }
    }
    return true;
}

/* Those of all tables at once, since one table may have too few row groups for the threads. */
static bool write_new_files(Erasure *erasure, Error *err)
{
    Hits hits = { 0 };
    g_autoptr(GHashTable) folders = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = erasure->stops.len; i-- > 0;) {
        const Stop *stop = erasure->stops.items[i];
        EACH (site, stop->sites) {
            (*site)->has_alias = !g_hash_table_add(folders, (char *)(*site)->location);
            if (!(*site)->was_unfinished && !(*site)->has_alias &&
                !table_name_new_files(erasure, stop, *site, &hits, err))
                return false;
        }
    }
    return rewrite_files(erasure, hits, err);
}

static bool search_and_remove(Erasure *erasure, Error *err)
{
    EACH (stop, erasure->stops)
        if (!search_stop(erasure, *stop, err))
            return error_prefix(err, "while searching %s: ", (*stop)->name);
    if (erasure->removes && !write_new_files(erasure, err))
        return false;
    for (int i = erasure->stops.len; i-- > 0;)
        if (!erase_stop(erasure, erasure->stops.items[i], err))
            return error_prefix(err, "while erasing from %s: ", erasure->stops.items[i]->name);
    EACH (stop, erasure->stops)
        if (!erase_sinks(erasure, *stop, err))
            return false;
    return logs_erase(erasure, err);
}

/* What a view has left out so far must not count as a change when it is let in. */
static bool prepare_lift(Erasure *erasure, Error *err)
{
    EACH (stop, erasure->stops)
        EACH (site, (*stop)->sites) {
            Writers writers = { 0 };
            if (!find_writers(erasure->arena, (*site)->table, &writers, err))
                return false;
            (*site)->turns_stale = writers.recompute && (*stop)->keys.len;
            if ((*site)->turns_stale && !table_commit(erasure, *site, (Replacements){ 0 }, err))
                return false;
        }
    return true;
}

static bool begin(Erasure *erasure, Error *err)
{
    const EraseRequest *request = erasure->request;
    const Session *session = erasure->session;
    const char *action = request->mode == ERASE_LIFT ? "LIFT ERASURE"
                         : erasure->removes          ? "ERASE"
                                                     : "ERASE REPORT";
    AuditEvent event = { session->user, session->way_in, action, erasure->stops.items[0]->name,
                         VEC_OF(erasure->arena, Options, { "column", request->column }) };
    return audit_record(session->catalog, event, err) &&
           (request->mode != ERASE_LIFT || prepare_lift(erasure, err)) &&
           (request->mode == ERASE_REPORT || change_guards(erasure, erasure->removes, err));
}

EraseReport *erase_run(Arena *arena, Session *session, const EraseRequest *request, Error *err)
{
    Erasure *erasure = NEW(arena, Erasure, arena, session, binder_new(arena, session), request,
                           NEW_ARRAY(arena, EraseReport, 1), request->mode == ERASE_REMOVE);
    g_autoptr(Arena) held = arena_new();
    if (!access_require_owner(session, "erase", err) ||
        !erasures_hold(held, session->catalog,
                       request->mode == ERASE_REPORT ? HOLD_PROCESS : HOLD_ALONE, err) ||
        !trail_follow(erasure, err) || !begin(erasure, err))
        return NULL;
    if (request->mode == ERASE_LIFT)
        return erasure->report;
    if (!remains_begin(erasure, err) || !search_and_remove(erasure, err))
        return NULL;
    arena_reset(held);
    return remains_find(erasure, err) ? erasure->report : NULL;
}
