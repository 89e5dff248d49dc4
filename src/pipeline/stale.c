/* pipeline/stale.c: loads a view's pipeline with the settings of its last run. */
#include "pipeline/stale.h"

#include "base/json.h"
#include "catalog/pipelines.h"
#include "delta/archive.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "pipeline/update.h"
#include "refresh/erased.h"

typedef struct LastRun {
    Arena *arena;
    Options settings;
} LastRun;

/* Secrets were recorded as stars. */
static void note_settings(void *data, json_object *commit)
{
    LastRun *run = data;
    json_object *own = json_member(commit, "lochan"), *recorded = json_member(own, "parameters");
    if (!json_member(own, "pipeline") || !json_object_is_type(recorded, json_type_object))
        return;
    run->settings.len = 0;
    json_object_object_foreach (recorded, key, value) {
        const char *text = json_object_get_string(value);
        if (text && !strstr(text, "***"))
            PUSH(run->arena, run->settings,
                 (Option){ arena_strdup(run->arena, key), arena_strdup(run->arena, text) });
    }
}

static bool add_last_settings(Arena *arena, const Session *session, PipelineId id, const char *view,
                              Options *conf, Error *err)
{
    CatalogEntry *entry;
    LastRun run = { arena };
    if (!catalog_find(arena, session->catalog, ENTRY_TABLE, name_split(arena, view), &entry, err))
        return false;
    const DeltaSnapshot *table = delta_open(
        arena, session->duck,
        entry ? entry->location : catalog_private_location(arena, session->catalog, id, view), err);
    if (!table || !delta_visit_commits(table, note_settings, &run, err))
        return false;
    EACH (given, *conf)
        options_set(arena, &run.settings, given->key, given->value);
    *conf = run.settings;
    return true;
}

static bool refresh_view(Pipeline *pipeline, Dataset *view, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Flow flow = resolve_flow(arena, pipeline, view->flows.items[0]);
    bool done = flow_check_same_view(&flow, err) && flow_run(arena, &flow, NULL, err);
    view->snapshot = NULL;
    return done;
}

bool stale_refresh(Arena *arena, const Session *session, PipelineId id, Options conf,
                   PythonLoader *load_python, Names views, Names *refreshed, Error *err)
{
    g_autoptr(Arena) own = arena_new();
    if (!add_last_settings(own, session, id, views.items[0], &conf, err))
        return false;
    const Spec *spec = spec_load(own, &(SpecRequest){ id.spec, .conf = conf }, err);
    if (!spec) /* a bundle of several pipelines */
        spec = spec_load(own, &(SpecRequest){ id.spec, id.name, conf }, err);
    if (spec)
        error_clear(err);
    if (spec && !pipeline_id_equal(spec->id, id))
        return fail(err, "DEFINITION_CHANGED", NOWHERE, "%s now names another pipeline", id.spec);
    Pipeline *pipeline =
        spec ? pipeline_load(own, session, spec, &(Selection){ 0 }, load_python, err) : NULL;
    if (pipeline && pipeline->faults.len)
        error_move(err, pipeline->faults.items[0]);
    if (err->code || !update_begin(pipeline, false, err) || !publish_check(pipeline, err))
        return false;
    EACH (dataset, pipeline->datasets) {
        if (names_find(views, (*dataset)->full_name) < 0 || (*dataset)->flows.len != 1)
            continue;
        if (!refresh_view(pipeline, *dataset, err))
            return false;
        PUSH(arena, *refreshed, arena_strdup(arena, (*dataset)->full_name));
    }
    return true;
}
