/* pipeline/resolve.c: binds the names of a pipeline's datasets. */
#include "pipeline/resolve.h"

#include "bind/access.h"
#include "bind/clauses.h"
#include "bind/policy.h"
#include "bind/provenance.h"
#include "bind/view.h"
#include "catalog/places.h"
#include "pipeline/functions.h"
#include "pipeline/policies.h"
#include "source/file_source.h"
#include "store/store.h"

/* A table that the lakehouse keeps exists once it has its catalog row. Until then its folder holds
 * at most what a killed run left, which the next one clears away, so readers get an empty one. */
static const char *visible_location(Arena *arena, const Pipeline *pipeline, const Dataset *table)
{
    if (table->entry || table->is_private || table->definition->location ||
        catalog_is_placed(pipeline->session->catalog, table->location))
        return table->location;
    return store_join(arena, catalog_scratch(pipeline->session->catalog), "no-table");
}

DeltaSnapshot *resolve_snapshot(Pipeline *pipeline, Dataset *table, Error *err)
{
    G_MUTEX_AUTO_LOCK(&pipeline->lock, locked);
    if (!table->snapshot)
        table->snapshot =
            delta_open_or_absent(pipeline->arena, pipeline->session->duck,
                                 visible_location(pipeline->arena, pipeline, table), err);
    return table->snapshot ? table->snapshot : error_blame_input(err);
}

DeltaSnapshot *resolve_snapshot_for(Binder *binder, Pipeline *pipeline, Dataset *table, Error *err)
{
    return pipeline->continuous ? bind_snapshot(binder, table->location, err)
                                : resolve_snapshot(pipeline, table, err);
}

Plan *resolve_unmade(Binder *binder, const Dataset *table, const Type *schema, const Plan *use,
                     Error *err)
{
    DeltaSnapshot *unmade =
        delta_absent(binder->arena, binder->session->duck, table->location ?: "");
    unmade->metadata.schema = schema;
    Plan *rows = bind_delta_scan(binder, use, table->full_name, unmade, err);
    if (rows)
        plan_scans(binder->arena, rows).items[0]->snapshot = NULL;
    return rows;
}

static Plan *read_table(Pipeline *pipeline, Binder *binder, Dataset *table, const Plan *use,
                        Error *err)
{
    DeltaSnapshot *stored = resolve_snapshot_for(binder, pipeline, table, err);
    if (!stored)
        return NULL;
    bool exists = stored->version >= 0;
    if (pipeline->checking && table->schema &&
        (!exists || table->full_refresh || !type_equal(table->schema, stored->metadata.schema)))
        return resolve_unmade(binder, table, table->schema, use, err);
    if (exists)
        return bind_delta_scan(binder, use, table->full_name, stored, err);
    fail(err, "TABLE_OR_VIEW_NOT_FOUND", use->span, "`%s` has not been built yet",
         table->shown_name);
    return error_hint(err, "Refresh it too, or run the whole pipeline.");
}

static Plan *read_governed(Pipeline *pipeline, Binder *binder, Dataset *table, const Plan *use,
                           Error *err)
{
    Policies policies;
    Plan *rows = read_table(pipeline, binder, table, use, err);
    return rows && dataset_policies(binder->arena, pipeline, table, &policies, err)
               ? policy_apply(binder, rows, table->name, policies, NULL, err)
               : NULL;
}

/* All that decides what a view's rows are, apart from its inputs and parameters. */
static const char *view_meaning(Arena *arena, const Query *query)
{
    const Session *session = query->session;
    return arena_printf(arena, "%s\n%d %s", query->text, session->ansi,
                        g_time_zone_get_identifier(session->zone));
}

static Plan *bind_view_query(Binder *binder, const Dataset *view, Error *err)
{
    Arena *arena = binder->arena;
    Names columns = { 0 };
    EACH (column, view->definition->columns)
        PUSH(arena, columns, column->field.name);
    Plan *query = view->view.plan;
    if (columns.len)
        query = NEW(arena, Plan, PLAN_ALIAS, view->definition->span, VEC_OF(arena, Plans, query),
                    .name = LAST(view->name), .names = columns);
    return bind_query(binder, query, err);
}

/* Opens the files of a view that is bound outside any flow. */
static FileSource *sample_files(void *asides, Binder *binder, const FileRequest *request,
                                Error *err)
{
    FileRequest own = *request;
    own.asides = asides;
    return file_source_resume(binder->arena, &own, NULL, err);
}

static FileSource *open_whole(void *asides, Binder *binder, const FileRequest *request, Error *err)
{
    FileRequest own = *request;
    own.asides = asides;
    return file_source_open(binder->arena, &own, err);
}

FileHook resolve_whole_files(Pipeline *pipeline)
{
    return (FileHook){ open_whole, &pipeline->asides };
}

static Plan *apply_expectations(Binder *binder, const Dataset *view, Plan *rows, Error *err)
{
    Expectations rules = view->definition->expectations;
    if (binder->files.open != sample_files)
        return flow_read_view(binder, view->full_name, view_meaning(binder->arena, &view->view),
                              rules, rows, err);
    Plan *checked = rows;
    EACH (rule, rules)
        if (!bind_condition(binder, &checked, rule->condition, err))
            return NULL;
    return rows;
}

/* A view has the settings of its own file. */
static Plan *bind_view(Binder *binder, const Dataset *view, Error *err)
{
    Session *reader = binder->session;
    binder->session = view->view.session;
    Plan *rows = bind_view_query(binder, view, err);
    rows = rows ? apply_expectations(binder, view, rows, err) : NULL;
    binder->session = reader;
    if (rows)
        view_pin_settings(rows, view->view.session, reader);
    return rows;
}

static bool check_read_mode(const Binder *binder, const Dataset *view, const Plan *rows,
                            const Plan *use, Error *err)
{
    bool is_stream = plan_is_streaming(rows);
    if (is_stream == use->streaming ||
        !options_flag(binder->session->conf, "pipelines.incompatibleViewCheck.enabled", true))
        return true;
    fail(err, is_stream ? "INCOMPATIBLE_BATCH_VIEW_READ" : "INCOMPATIBLE_STREAMING_VIEW_READ",
         use->span, "the view `%s` %s, so it cannot be read as a %s", view->shown_name,
         is_stream ? "is a stream" : "reads no stream", is_stream ? "batch" : "stream");
    return error_hint(err,
                      is_stream ? "Write STREAM(%s), or use spark.readStream."
                                : "Write %s without STREAM, or use spark.read.",
                      view->shown_name);
}

static Plan *read_view(Binder *binder, const Dataset *view, const Plan *use, Error *err)
{
    if (use->options.len)
        return fail_unsupported(err, use->span, "options on a view: give them to its table");
    Plan *rows = bind_view(binder, view, err);
    if (!rows || !check_read_mode(binder, view, rows, use, err))
        return NULL;
    return view->is_private ? rows : provenance_mark_view(binder->arena, rows, view->full_name);
}

/* The catalog cannot suggest a dataset that is private, or not built yet. */
static bool check_not_misspelt(const Pipeline *pipeline, Binder *binder, const Plan *use,
                               Error *err)
{
    Arena *arena = binder->arena;
    if (use->names.len != 1)
        return true;
    g_auto(Error) missing = { 0 };
    Names name = session_qualify(arena, binder->session, use->names, use->span, &missing);
    if (name.len && catalog_get(arena, binder->session->catalog, ENTRY_TABLE, name, &missing))
        return true;
    Names known = { 0 };
    EACH (dataset, pipeline->datasets)
        PUSH(arena, known, (*dataset)->shown_name);
    const char *near = names_nearest(known, use->names.items[0]);
    if (!near)
        return true;
    error_move(err, &missing);
    if (error_is(err, "TABLE_OR_VIEW_NOT_FOUND"))
        error_hint(err, "Did you mean %s?", name_quote(arena, near));
    return error_locate(err, use->span);
}

static bool find_table(void *data, Binder *binder, const Plan *use, Plan **found, Error *err)
{
    Pipeline *pipeline = data;
    Names name = use->names;
    Dataset *dataset = pipeline_find(pipeline, binder->session, name);
    if (dataset && !access_require(binder->session,
                                   (Need){ PRIVILEGE_SELECT, ENTRY_TABLE, dataset->name }, err))
        return false;
    if (dataset) {
        *found = dataset->kind == ENTRY_VIEW ? read_view(binder, dataset, use, err)
                                             : read_governed(pipeline, binder, dataset, use, err);
        return *found;
    }
    if (pipeline_plain_name(name).len == name.len)
        return check_not_misspelt(pipeline, binder, use, err);
    Plan *plain = plan_copy(binder->arena, use);
    plain->names = pipeline_plain_name(name);
    return (*found = bind_query(binder, plain, err));
}

Binder *resolve_binder(Arena *arena, Pipeline *pipeline, Session *session)
{
    Binder *binder = binder_new(arena, session);
    binder->allow_streams = true;
    binder->tables = (TableHook){ find_table, pipeline };
    binder->table_functions = pipeline_own_table_functions(pipeline);
    binder->files = (FileHook){ sample_files, &pipeline->asides };
    return binder;
}

const Type *resolve_view_alone(Pipeline *pipeline, const Dataset *view, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const Plan *rows = bind_view(resolve_binder(arena, pipeline, view->view.session), view, err);
    return rows ? type_copy(pipeline->arena, plan_schema(arena, rows)) : NULL;
}

/* Each flow into a sink keeps its state in a folder of its own. */
static const char *flow_location(Arena *arena, const Pipeline *pipeline, const PipelineFlow *flow)
{
    const Dataset *target = flow->target;
    if (target->sink)
        return store_join(arena, target->location,
                          OWN(arena, g_uri_escape_string(flow->name, NULL, true), g_free));
    return pipeline->checking ? visible_location(arena, pipeline, target) : target->location;
}

static Flow resolve_alone(Arena *arena, Pipeline *pipeline, const PipelineFlow *flow)
{
    const Dataset *target = flow->target;
    Names others = { 0 };
    EACH (other, target->flows)
        if (*other != flow && !target->sink)
            PUSH(arena, others, (*other)->short_name);
    return (Flow){
        .name = flow->short_name,
        .kind = flow->kind,
        .query = flow->query.plan,
        .text = flow->query.text,
        .cdc = flow->definition->cdc,
        .once = flow->definition->once,
        .span = flow->definition->span,
        .target = target->full_name,
        .location = flow_location(arena, pipeline, flow),
        .sink = target->sink,
        .mode = flow->definition->mode,
        .table = target->definition,
        .other_flows = others,
        .full_refresh = target->full_refresh &&
                        (pipeline->checking || target->sink || flow == target->flows.items[0]),
        .infer_fully = flow->infer_fully,
        .remote = target->excluded ? NULL : pipeline->remote,
        .asides = &pipeline->asides,
        .replays = target->replays,
        .session = flow->query.session,
        .tables = (TableHook){ find_table, pipeline },
        .table_functions = pipeline_own_table_functions(pipeline),
    };
}

Flow resolve_flow(Arena *arena, Pipeline *pipeline, const PipelineFlow *flow)
{
    Flow resolved = resolve_alone(arena, pipeline, flow);
    VEC(Flow) siblings = { 0 };
    EACH (other, flow->target->flows)
        if (*other != flow && flow->kind == FLOW_CDC) {
            PUSH(arena, siblings, resolve_alone(arena, pipeline, *other));
            LAST(siblings).full_refresh = false;
        }
    resolved.siblings = siblings.items;
    return resolved;
}
