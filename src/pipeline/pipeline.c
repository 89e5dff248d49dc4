/* pipeline/pipeline.c: sets a pipeline up from its spec, and finds its datasets by name. */
#include "pipeline/pipeline.h"

#include "catalog/asides.h"
#include "catalog/paths.h"
#include "catalog/pipelines.h"
#include "pipeline/graph.h"
#include "pipeline/preview.h"
#include "pipeline/sql_source.h"
#include "source/aside.h"
#include "source/listing_cache.h"
#include "store/store.h"

static bool use_container(Arena *arena, Setting setting, const char **current, Error *err)
{
    if (!setting.value)
        return true;
    *current = arena_lower(arena, setting.value);
    return catalog_check_name(VEC_OF(arena, Names, *current), err) ||
           error_locate(err, setting.span);
}

Session *pipeline_session(Arena *arena, const Session *parent, const Spec *spec, Error *err)
{
    Session *session = session_fork(arena, parent);
    session->way_in = "pipeline";
    session->indexes_keys = !session->stand_ins;
    session->entity = (Option){ "PIPELINE", catalog_pipeline_uuid(arena, spec->id) };
    session->authorship.run_id = store_unique_name(arena);
    session->authorship.pipeline = spec->id.name;
    session->listings = listing_cache_new(arena);
    if (!use_container(arena, spec->catalog, &session->current_catalog, err) ||
        !use_container(arena, spec->schema, &session->current_schema, err) ||
        !session_set(session, BASE_FOLDER_SETTING, store_parent(arena, spec->id.spec), err))
        return NULL;
    Options given = { 0 };
    EACH (setting, spec->configuration) {
        if (!session_set(session, setting->key, setting->value, err))
            return error_locate(err, setting->span);
        PUSH(arena, given, (Option){ setting->key, setting->value });
    }
    PUSH_ALL(arena, given, spec->parameters);
    authorship_add_parameters(arena, &session->authorship, given);
    return session;
}

/* The commits of a test or a diff are thrown away. */
static bool hash_sources(Arena *arena, Session *session, const Spec *spec, Error *err)
{
    Names sources = VEC_COPY(arena, spec->files);
    PUSH_ALL(arena, sources, spec->python_files);
    return session->stand_ins || authorship_hash_sources(arena, &session->authorship, sources, err);
}

static void pass_over(Pipeline *pipeline, const char *file)
{
    Arena *arena = pipeline->arena;
    const Session *session = pipeline->session;
    g_auto(Error) missing = { 0 };
    const char *path = catalog_resolve_path(arena, session->catalog, session->conf, file, &missing);
    StoreEntry entry;
    if (path && store_stat(path, &entry, &missing))
        PUSH(arena, pipeline->asides.list,
             (Aside){ landing_place(arena, catalog_volumes_folder(arena, session->catalog), path),
                      0, entry.size, entry.modified });
}

Pipeline *pipeline_load(Arena *arena, const Session *session, const Spec *spec,
                        const Selection *selection, PythonLoader *load_python, Error *err)
{
    Pipeline *pipeline =
        NEW(arena, Pipeline, arena, spec, pipeline_session(arena, session, spec, err),
            .left_out = selection->left_out);
    pipeline->by_name = arena_string_table(arena);
    if (!pipeline->session || !hash_sources(arena, pipeline->session, spec, err) ||
        !catalog_read_asides(arena, session->catalog, spec->id, &pipeline->asides.list, err))
        return NULL;
    if (selection->unread)
        pass_over(pipeline, selection->unread);
    EACH (file, spec->files)
        sql_source_read(pipeline, *file);
    if (!spec->python_files.len)
        graph_attach(pipeline);
    else if (!load_python(pipeline, selection, err))
        return NULL;
    g_auto(Error) fault = { 0 };
    if (!pipeline->faults.len && !graph_build(pipeline, &fault))
        pipeline_add_fault(pipeline, &fault);
    return pipeline;
}

static bool may_follow(const Error *fault)
{
    return error_is(fault, INPUT_UNKNOWN) || error_is(fault, "TABLE_OR_VIEW_NOT_FOUND") ||
           error_is(fault, "PIPELINE_DATASET_WITHOUT_FLOW");
}

void pipeline_add_fault(Pipeline *pipeline, Error *fault)
{
    bool is_new = !pipeline->faults.len || !may_follow(fault);
    EACH (known, pipeline->faults)
        is_new &= !g_str_equal((*known)->message, fault->message) ||
                  g_strcmp0((*known)->place, fault->place) != 0;
    if (is_new) {
        Arena *arena = pipeline->arena;
        PUSH(arena, pipeline->faults, OWN(arena, NEW(arena, Error, 0), error_clear));
        error_move(LAST(pipeline->faults), fault);
    }
    error_clear(fault);
}

Names pipeline_plain_name(Names written)
{
    bool live = written.len == 2 && name_equal(written.items[0], "live");
    return live ? (Names){ written.items + 1, 1, 1 } : written;
}

Dataset *pipeline_find(const Pipeline *pipeline, const Session *session, Names written)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) not_a_name = { 0 };
    Names name = pipeline_plain_name(written);
    if (name.len == 1) {
        Dataset *view = g_hash_table_lookup(pipeline->by_name, arena_lower(arena, name.items[0]));
        if (view && view->name.len == 1)
            return view;
    }
    name = session_qualify(arena, session, name, NOWHERE, &not_a_name);
    return g_hash_table_lookup(pipeline->by_name, names_join(arena, name, "."));
}

const char *dataset_kind_name(const Dataset *dataset)
{
    if (dataset->sink)
        return "sink";
    if (!dataset->is_private)
        return catalog_kind_name(dataset->kind);
    if (dataset->kind == ENTRY_VIEW)
        return "temporary view";
    return dataset->kind == ENTRY_STREAMING_TABLE ? "private streaming table"
                                                  : "private materialized view";
}

static void collect_tables(Arena *arena, const Query *query, GHashTable *views, Inputs *tables)
{
    EACH (input, query->inputs) {
        if (input->dataset->kind != ENTRY_VIEW)
            PUSH(arena, *tables, *input);
        else if (g_hash_table_add(views, input->dataset))
            collect_tables(arena, &input->dataset->view, views, tables);
    }
}

Inputs query_tables(Arena *arena, const Query *query)
{
    g_autoptr(GHashTable) views = g_hash_table_new(NULL, NULL);
    Inputs tables = { 0 };
    collect_tables(arena, query, views, &tables);
    return tables;
}
