/* pipeline/set_aside.c: finds who reads a landing file, and what leaving it out does to each table.
 */
#include "pipeline/set_aside.h"

#include "bind/access.h"
#include "catalog/asides.h"
#include "catalog/lineage.h"
#include "catalog/paths.h"
#include "catalog/pipelines.h"
#include "pipeline/check.h"
#include "pipeline/graph.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "refresh/mend/outlook.h"
#include "source/aside.h"
#include "source/picks.h"
#include "source/scan.h"
#include "store/store.h"

#include <inttypes.h>

#define NOT_AN_INPUT "FILE_NOT_READ_BY_PIPELINE"

/* A source that lists the file, or has loaded it. */
typedef struct Reader {
    PipelineFlow *flow;
    const FileSource *source;
    const char *path;
    const LandingFile *file; /* NULL if it is gone */
    Loading loading;
} Reader;

typedef struct Inquiry {
    Pipeline *pipeline;
    Arena *arena;
    Names paths; /* that the user may mean */
    PipelineFlow *flow;
    VEC(Reader) readers;
    GHashTable *outlooks; /* by flow, of those that can be bound */
    Datasets reached;
    Error *err;
} Inquiry;

static bool is_same_file(const char *path, const char *other)
{
    return g_str_equal(strrchr(path, '/') ?: path, strrchr(other, '/') ?: other) &&
           store_is_within(path, other) && store_is_within(other, path);
}

static void note_source(void *data, FileSource *source)
{
    Inquiry *inquiry = data;
    LandingFiles files = source_listed_files(source);
    EACH (path, inquiry->paths) {
        Reader reader = { inquiry->flow, source, *path, source_find_file(source, *path) };
        EACH (file, files)
            if (!reader.file && is_same_file(file->path, *path))
                reader = (Reader){ inquiry->flow, source, file->path, file };
        if (source_find_loaded(source, reader.path, &reader.loading, inquiry->err) &&
            (reader.file || reader.loading != LOADED_NEVER)) {
            PUSH(inquiry->arena, inquiry->readers, reader);
            return;
        }
    }
}

/* A relative path may be from the working folder, or as the pipeline writes it. */
static bool find_paths(Inquiry *inquiry, const char *written)
{
    const Session *session = inquiry->pipeline->session;
    Options here = { 0 };
    EACH (setting, session->conf)
        if (!g_str_equal(setting->key, BASE_FOLDER_SETTING))
            PUSH(inquiry->arena, here, *setting);
    const Options settings[] = { here, session->conf };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        PUSH(inquiry->arena, inquiry->paths,
             catalog_resolve_path(inquiry->arena, session->catalog, settings[i], written,
                                  inquiry->err));
        if (!LAST(inquiry->paths))
            return false;
    }
    return true;
}

/* The file may well be why the pipeline fails its check, or a flow cannot be bound. */
static bool find_readers(Inquiry *inquiry)
{
    Pipeline *pipeline = inquiry->pipeline;
    Arena *arena = inquiry->arena;
    g_auto(Error) fault = { 0 };
    pipeline->asides.holds_files = true;
    if (!check_pipeline(pipeline, &(Selection){ 0 }, &fault) &&
        !publish_check(pipeline, inquiry->err))
        return false;
    Asides *asides = NEW(arena, Asides, pipeline->asides.list, .holds_files = true,
                         .listed = note_source, .data = inquiry);
    pipeline->checking = true;
    EACH (flow, pipeline->flows) {
        Flow resolved = resolve_flow(arena, pipeline, inquiry->flow = *flow);
        resolved.asides = asides;
        if (resolved.query)
            g_hash_table_insert(inquiry->outlooks, *flow, (void *)outlook_bind(arena, &resolved));
    }
    pipeline->checking = false;
    return !inquiry->err->code;
}

static bool fail_unread(const Inquiry *inquiry, const char *written)
{
    const char *path = inquiry->paths.items[0];
    g_auto(Error) missing = { 0 };
    StoreEntry entry;
    if (!store_stat(path, &entry, &missing))
        return fail(inquiry->err, "PATH_NOT_FOUND", NOWHERE,
                    "%s does not exist, and the pipeline `%s` has not loaded it", written,
                    inquiry->pipeline->spec->id.name);
    fail(inquiry->err, NOT_AN_INPUT, NOWHERE, "%s is %s that the pipeline `%s` reads", written,
         entry.is_folder ? "a folder, and not a file" : "not a file",
         inquiry->pipeline->spec->id.name);
    return error_hint(inquiry->err, "Give the --spec and --conf that its runs have.");
}

/* What is to be saved. */

static void count_record(void *data, [[maybe_unused]] const RejectedRecord *record)
{
    ++*(int64_t *)data;
}

static int64_t count_records(Arena *arena, const Reader *reader, int64_t line)
{
    g_auto(Error) unreadable = { 0 };
    int64_t count = 0;
    if (!file_source_schema(reader->source))
        return -1;
    if (file_scan_is_parquet(reader->source)) {
        const FileSource *alone = source_of_file(arena, reader->source, reader->file, &unreadable);
        count = alone ? file_source_rows_read(alone) : -1;
        return line && alone ? line <= count : count;
    }
    Ranges lines = line ? ranges_of(arena, line, line + 1) : ranges_of(arena, 1, INT64_MAX);
    return source_list_records(reader->source, reader->file, lines, count_record, &count,
                               &unreadable)
               ? count
               : -1;
}

/* Whether what the pipeline has loaded from that path is no longer there. */
static bool is_outdated(const Inquiry *inquiry)
{
    bool is_loaded = false;
    EACH (reader, inquiry->readers) {
        if (reader->loading == LOADED_AS_IT_IS || (reader->file && source_reloads(reader->source)))
            return false;
        is_loaded |= reader->loading == LOADED_OTHERWISE;
    }
    return is_loaded;
}

static bool holds(const Reader *reader, const Aside *aside, const char *place)
{
    return !aside->is_undone && g_str_equal(aside->place, place) &&
           (!reader->file || aside_holds(aside, reader->source, reader->file));
}

static bool plan_undoing(const Inquiry *inquiry, const char *place, int64_t line, AsidePlan *plan)
{
    const Reader *reader = inquiry->readers.items;
    bool was_undone = false;
    EACH (aside, inquiry->pipeline->asides.list) {
        if (line && aside->line != line)
            continue;
        was_undone |= aside->is_undone && g_str_equal(aside->place, place);
        if (reader->file && holds(reader, aside, place)) {
            PUSH(inquiry->arena, plan->changes, *aside);
            LAST(plan->changes).is_undone = true;
        }
    }
    return plan->changes.len || was_undone ||
           fail(inquiry->err, "NOT_SET_ASIDE", NOWHERE, "%s, as it is now, has %s set aside",
                plan->shown, line ? "no such line by itself" : "nothing");
}

static bool plan_outdated(const Inquiry *inquiry, const char *place, int64_t line, AsidePlan *plan)
{
    const Reader *reader = inquiry->readers.items;
    if (line && reader->file) {
        fail(inquiry->err, "FILE_HAS_CHANGED", NOWHERE,
             "%s has changed since it was loaded, so its lines may not be those that were",
             plan->shown);
        return error_hint(inquiry->err,
                          "Without --line, the rows that it gave are withdrawn, and the "
                          "next run loads it as it is now.");
    }
    plan->note = reader->file
                     ? "It has changed since it was loaded. Its old rows go, and the next run "
                       "loads it as it is now."
                     : "It is gone, so its rows are kept in place of its records.";
    PUSH(inquiry->arena, plan->changes, (Aside){ place, line, -1, line ? 0 : g_get_real_time() });
    return true;
}

static bool plan_changes(const Inquiry *inquiry, AsideRequest request, AsidePlan *plan)
{
    Arena *arena = inquiry->arena;
    const Reader *reader = inquiry->readers.items;
    AsideList earlier = inquiry->pipeline->asides.list;
    const char *place =
        landing_place(arena, file_source_request(reader->source)->volumes, reader->path);
    if (request.undoes)
        return plan_undoing(inquiry, place, request.line, plan);
    EACH (aside, earlier)
        if (reader->file && holds(reader, aside, place) &&
            (!aside->line || aside->line == request.line)) {
            plan->note = "It had been set aside already.";
            return true;
        }
    if (is_outdated(inquiry))
        return plan_outdated(inquiry, place, request.line, plan);
    Aside aside;
    if (!aside_describe(arena, reader->source, reader->file, request.line, earlier, &aside,
                        inquiry->err))
        return false;
    plan->records = count_records(arena, reader, request.line);
    if (request.line && (!plan->records || !*aside.digest)) {
        fail(inquiry->err, "NO_SUCH_RECORD", NOWHERE, "no record of %s starts on line %" PRId64,
             plan->shown, request.line);
        return error_hint(inquiry->err, "Lines count from 1, with any header. A record of several "
                                        "lines goes by its first.");
    }
    PUSH(arena, plan->changes, aside);
    return true;
}

/* What it does to each table. */

static bool has_table(Datasets tables, const Dataset *table)
{
    EACH (other, tables)
        if (*other == table)
            return true;
    return false;
}

static bool is_built(Pipeline *pipeline, Dataset *table)
{
    g_auto(Error) unreadable = { 0 }; /* which its flows report */
    const DeltaSnapshot *stored =
        table->sink ? NULL : resolve_snapshot(pipeline, table, &unreadable);
    return !table->sink && (!stored || stored->version >= 0);
}

static Reach reach_of(const void *data, const Scan *scan)
{
    const Inquiry *inquiry = data;
    EACH (reader, inquiry->readers)
        if (reader->source == scan->source)
            return REACH_WITHDRAWN;
    const Dataset *input = g_hash_table_lookup(inquiry->pipeline->by_name, scan->name);
    if (!input || !has_table(inquiry->reached, input))
        return REACH_NONE;
    const PipelineFlow *writer = input->flows.items[0];
    return writer->kind == FLOW_CDC ||
                   outlook_recomputes(g_hash_table_lookup(inquiry->outlooks, writer))
               ? REACH_IN_PLACE
               : REACH_WITHDRAWN;
}

static bool add_outside_effects(const Inquiry *inquiry, Datasets reached, AsidePlan *plan)
{
    Arena *arena = inquiry->arena;
    Catalog *catalog = inquiry->pipeline->session->catalog;
    LineageEdges edges = { 0 };
    if (!catalog_read_lineage(arena, catalog, false, &edges, inquiry->err))
        return false;
    Names places = { 0 };
    EACH (table, reached)
        PUSH(arena, places, (*table)->full_name);
    for (int i = 0; i < places.len; i++)
        EACH (edge, edges) {
            if (!g_str_equal(edge->source, places.items[i]) ||
                names_find(places, edge->target) >= 0)
                continue;
            PUSH(arena, places, edge->target);
            CatalogEntry *entry = NULL;
            if (lineage_is_table(edge->target) &&
                !catalog_find(arena, catalog, ENTRY_TABLE, name_split(arena, edge->target), &entry,
                              inquiry->err))
                return false;
            bool is_own = !g_strcmp0(edge->entity.value, inquiry->pipeline->session->entity.value);
            if (is_own || (entry && entry->kind == ENTRY_VIEW))
                continue;
            PUSH(arena, plan->effects,
                 entry && entry->owner.name
                     ? (AsideEffect){ edge->target,
                                      arena_printf(arena, "follows when the pipeline %s next runs",
                                                   entry->owner.name) }
                     : (AsideEffect){
                           edge->target,
                           "was written outside any pipeline, and cannot be withdrawn from",
                           true });
        }
    return true;
}

static bool plan_effects(Inquiry *inquiry, AsidePlan *plan)
{
    Pipeline *pipeline = inquiry->pipeline;
    bool is_loaded = false;
    EACH (reader, inquiry->readers)
        is_loaded |= reader->loading != LOADED_NEVER ||
                     !file_source_request(reader->source)->streaming ||
                     outlook_recomputes(g_hash_table_lookup(inquiry->outlooks, reader->flow));
    Datasets reached = inquiry->reached = graph_with_downstream(pipeline, plan->readers);
    EACH (each, reached) {
        const Dataset *table = *each;
        if (is_loaded && options_flag(table->definition->properties, "delta.appendOnly", false)) {
            fail(inquiry->err, "DELTA_CANNOT_MODIFY_APPEND_ONLY", table->definition->span,
                 "rows cannot be withdrawn from %s, which only takes appends", table->shown_name);
            return error_hint(inquiry->err,
                              "Set its property delta.appendOnly to false meanwhile.");
        }
        EACH (flow, table->flows) {
            const Outlook *outlook = g_hash_table_lookup(inquiry->outlooks, *flow);
            AsideEffect effect = { table->shown_name,
                                   "has not loaded the file, and will leave them out" };
            if (is_loaded)
                effect.text = outlook_effect(outlook, reach_of, inquiry, &effect.stays);
            else if (!has_table(plan->readers, table))
                continue;
            if (!plan->effects.len || LAST(plan->effects).table != effect.table ||
                !g_str_equal(LAST(plan->effects).text, effect.text))
                PUSH(inquiry->arena, plan->effects, effect);
        }
    }
    return !is_loaded || add_outside_effects(inquiry, reached, plan);
}

AsidePlan *set_aside_plan(Pipeline *pipeline, AsideRequest request, Error *err)
{
    Arena *arena = pipeline->arena;
    AsidePlan *plan = NEW(arena, AsidePlan, .records = -1);
    Inquiry *inquiry =
        NEW(arena, Inquiry, pipeline, arena, .err = err,
            .outlooks = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref));
    if (!access_require_owner(pipeline->session, "set a file aside", err) ||
        !catalog_read_asides(arena, pipeline->session->catalog, pipeline->spec->id,
                             &pipeline->asides.list, err) ||
        !find_paths(inquiry, request.file) || !find_readers(inquiry) ||
        (!inquiry->readers.len && !fail_unread(inquiry, request.file)))
        return NULL;
    plan->shown =
        source_shown_path(arena, inquiry->readers.items->source, inquiry->readers.items->path);
    EACH (reader, inquiry->readers)
        if (!has_table(plan->readers, reader->flow->target))
            PUSH(arena, plan->readers, reader->flow->target);
    return plan_changes(inquiry, request, plan) && (request.undoes || plan_effects(inquiry, plan))
               ? plan
               : NULL;
}

bool set_aside_save(Pipeline *pipeline, const AsidePlan *plan, AsideRequest request, Error *err)
{
    Arena *arena = pipeline->arena;
    const Session *session = pipeline->session;
    PipelineId id = pipeline->spec->id;
    Options details = VEC_OF(arena, Options, { "pipeline", id.name });
    if (request.line)
        PUSH(arena, details, (Option){ "line", arena_number(arena, request.line) });
    return audit_record(session->catalog,
                        (AuditEvent){ session->user, session->way_in,
                                      request.undoes ? "UNDO SET ASIDE" : "SET ASIDE", plan->shown,
                                      details },
                        err) &&
           catalog_save_asides(session->catalog, id, plan->changes, err) &&
           catalog_read_asides(arena, session->catalog, id, &pipeline->asides.list, err);
}

Selection set_aside_select(Pipeline *pipeline, Datasets tables)
{
    Arena *arena = pipeline->arena;
    Selection selection = { 0 };
    Datasets reached = graph_with_downstream(pipeline, tables);
    EACH (table, reached)
        if (is_built(pipeline, *table))
            PUSH(arena, selection.refresh, names_quote(arena, (*table)->name));
    pipeline->asides.holds_files = true;
    return selection;
}
