/* pipeline/functions.c: finds the pipeline or table that one of lochan's table functions names. */
#include "pipeline/functions.h"

#include "bind/access.h"
#include "catalog/pipelines.h"
#include "pipeline/commit_history.h"
#include "pipeline/event_rows.h"
#include "pipeline/references.h"
#include "pipeline/resolve.h"
#include "pipeline/withheld.h"
#include "refresh/sink/rejected.h"
#include "sql/parse.h"
#include "store/store.h"

static Dataset *own_dataset(const Pipeline *own, const Binder *binder, Names name)
{
    return own && access_is_unlimited(binder->session) ? pipeline_find(own, binder->session, name)
                                                       : NULL;
}

static const CatalogEntry *catalog_table(Binder *binder, Names name, Error *err)
{
    name = session_qualify(binder->arena, binder->session, name, NOWHERE, err);
    return name.len ? access_get(binder->arena, binder->session,
                                 (Need){ PRIVILEGE_SELECT, ENTRY_TABLE, name }, err)
                    : NULL;
}

/* A table whose first flow failed is not in the catalog, but the log tells why. Leaves *err as it
 * is if the log does not know the table either. */
static const PipelineId *would_be_owner(Binder *binder, Names table, Error *err)
{
    Arena *arena = binder->arena;
    Names name = session_qualify(arena, binder->session, table, NOWHERE, err);
    PipelineId *pipeline = NEW_ARRAY(arena, PipelineId, 1);
    if (!name.len || !access_is_unlimited(binder->session) ||
        !catalog_pipeline_of_events(arena, binder->session->catalog, names_join(arena, name, "."),
                                    pipeline, err) ||
        !pipeline->name)
        return NULL;
    error_clear(err);
    return pipeline;
}

static const PipelineId *owner_of(const Pipeline *own, Binder *binder, Names table, Error *err)
{
    if (own_dataset(own, binder, table))
        return &own->spec->id;
    const CatalogEntry *entry = catalog_table(binder, table, err);
    if (entry && !entry->owner.name)
        return fail(err, "EVENT_LOG_UNAVAILABLE", NOWHERE, "no pipeline has updated %s",
                    names_join(binder->arena, entry->name, "."));
    return entry ? &entry->owner : would_be_owner(binder, table, err);
}

static bool is_called(Arena *arena, PipelineId pipeline, const char *text)
{
    return g_str_equal(pipeline.name, text) ||
           name_equal(catalog_pipeline_uuid(arena, pipeline), text);
}

static const PipelineId *pipeline_called(const Pipeline *own, Binder *binder, const char *text,
                                         Error *err)
{
    Arena *arena = binder->arena;
    if (own && is_called(arena, own->spec->id, text))
        return &own->spec->id;
    PipelineIds known;
    if (!catalog_list_pipelines(arena, binder->session->catalog, &known, err))
        return NULL;
    const PipelineId *found = NULL;
    Names names = { 0 }, matches = { 0 };
    EACH (pipeline, known) {
        PUSH(arena, names, pipeline->name);
        if (!is_called(arena, *pipeline, text))
            continue;
        found = pipeline;
        PUSH(arena, matches,
             arena_printf(arena, "%s (%s)", catalog_pipeline_uuid(arena, *found), found->spec));
    }
    if (matches.len == 1)
        return found;
    if (matches.len) {
        fail(err, "AMBIGUOUS_REFERENCE", NOWHERE, "%d pipelines are named `%s`", matches.len, text);
        return error_hint(err, "Give its id: %s.", names_join(arena, matches, ", "));
    }
    g_auto(Error) no_table = { 0 };
    Names table = parse_name(arena, text, &no_table);
    if (table.len && (found = owner_of(own, binder, table, &no_table)))
        return found;
    fail(err, "PIPELINE_NOT_FOUND", NOWHERE,
         "`%s` is neither a pipeline that has run nor one of its tables", text);
    return names.len && access_is_unlimited(binder->session)
               ? error_hint(err, "The pipelines are: %s.", names_join(arena, names, ", "))
               : NULL;
}

static Plan *bind_event_log(Pipeline *own, Binder *binder, Names table, const char *text,
                            Error *err)
{
    const PipelineId *pipeline =
        text ? pipeline_called(own, binder, text, err) : owner_of(own, binder, table, err);
    return pipeline ? event_rows_read(binder->arena, binder->session, *pipeline, err) : NULL;
}

/* The catalog does not list sinks, but the log knows them. NULL if the name is no sink's. */
static const char *sink_folder(Binder *binder, Names sink)
{
    Arena *arena = binder->arena;
    g_auto(Error) unknown = { 0 };
    const PipelineId *owner = would_be_owner(binder, sink, &unknown);
    if (!owner)
        return NULL;
    Names name = session_qualify(arena, binder->session, sink, NOWHERE, &unknown);
    const char *folder = catalog_sink_location(arena, binder->session->catalog, *owner,
                                               names_join(arena, name, "."));
    return store_exists(folder) ? folder : NULL;
}

static Plan *bind_rejected_rows(Pipeline *own, Binder *binder, Names table, const char *text,
                                Error *err)
{
    if (text && !(table = parse_name(binder->arena, text, err)).len)
        return NULL;
    Dataset *dataset = own_dataset(own, binder, table);
    const CatalogEntry *entry = NULL;
    if (dataset ? dataset->sink != NULL : !(entry = catalog_table(binder, table, err))) {
        const char *folder = dataset ? dataset->location : sink_folder(binder, table);
        if (folder)
            error_clear(err);
        return folder ? sink_rejected_rows(binder, folder, err) : NULL;
    }
    if ((dataset ? dataset->kind : entry->kind) == ENTRY_VIEW) {
        fail(err, "EXPECT_TABLE_NOT_VIEW.NO_ALTERNATIVE", NOWHERE, "`%s` is a view", LAST(table));
        return error_hint(err, "The rows that a view drops are kept with the table that reads it.");
    }
    const DeltaSnapshot *stored =
        dataset ? resolve_snapshot_for(binder, own, dataset, err)
                : delta_open(binder->arena, binder->session->duck, entry->location, err);
    Plan *rows = stored ? flow_rejected_rows(binder, stored, err) : NULL;
    rows = rows ? sink_add_rejected_rows(binder, stored->location, rows, err) : NULL;
    return rows ? withhold_rejected_rows(binder, dataset ? dataset->name : entry->name, rows, err)
                : NULL;
}

static Plan *bind_commit_history([[maybe_unused]] Pipeline *own, Binder *binder, Names table,
                                 const char *text, Error *err)
{
    if (text && !(table = parse_name(binder->arena, text, err)).len)
        return NULL;
    const CatalogEntry *entry = catalog_table(binder, table, err);
    return entry ? commit_history_rows(binder, entry, err) : NULL;
}

static bool find_function(void *own, Binder *binder, const Plan *call, Plan **found, Error *err)
{
    typeof(bind_event_log) *bind = name_equal(call->name, "event_log")        ? bind_event_log
                                   : name_equal(call->name, "rejected_rows")  ? bind_rejected_rows
                                   : name_equal(call->name, "commit_history") ? bind_commit_history
                                                                              : NULL;
    if (!bind)
        return true;
    if (call->streaming)
        return fail_unsupported(err, call->span,
                                arena_printf(binder->arena, "STREAM %s", call->name));
    Names table;
    const char *text;
    if (references_argument(binder, call, &table, &text, err))
        *found = bind(own, binder, table, text, err);
    return *found || error_locate(err, call->span);
}

TableFunctionHook pipeline_own_table_functions(Pipeline *pipeline)
{
    return (TableFunctionHook){ find_function, pipeline };
}

TableFunctionHook pipeline_table_functions(void)
{
    return pipeline_own_table_functions(NULL);
}
