/* pipeline/update.c: runs a pipeline's flows in order, and keeps a failure to its dependents. */
#include "pipeline/update.h"

#include "bind/access.h"
#include "catalog/asides.h"
#include "catalog/erasures.h"
#include "catalog/pipelines.h"
#include "pipeline/blame.h"
#include "pipeline/check.h"
#include "pipeline/continuous.h"
#include "pipeline/engine.h"
#include "pipeline/guard.h"
#include "pipeline/policies.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "pipeline/schedule.h"
#include "pipeline/upkeep.h"
#include "refresh/driver.h"
#include "store/store.h"

struct Update {
    Pipeline *pipeline;
    EventLog log;
    UpdateListener listener;
    Error view_error;
    Continuous *continuous; /* NULL for a triggered update */
};

Update *update_begin(Pipeline *pipeline, bool continuous, Error *err)
{
    Arena *arena = pipeline->arena;
    PipelineId id = pipeline->spec->id;
    if (!access_require_owner(pipeline->session, "run a pipeline", err) ||
        (!continuous && !erasures_hold(arena, pipeline->session->catalog, HOLD_PROCESS, err)))
        return NULL;
    if (!update_lock(arena, pipeline->session, id, err))
        return NULL;
    const Session *session = pipeline->session;
    /* Another process may have set something aside between the loading and the lock. */
    if (!catalog_read_asides(arena, session->catalog, id, &pipeline->asides.list, err))
        return NULL;
    Option details[] = { { "spec", id.spec }, { "engine", engine_name(pipeline) } };
    audit_note(session->catalog, (AuditEvent){ session->user,
                                               session->way_in,
                                               "RUN PIPELINE",
                                               id.name,
                                               { details, pipeline->remote ? 2 : 1 } });
    Update *update = NEW(arena, Update, pipeline, events_open(pipeline));
    update->continuous = continuous ? continuous_new(pipeline, &update->log) : NULL;
    return update;
}

bool update_lock(Arena *arena, const Session *session, PipelineId id, Error *err)
{
    if (store_lock(arena, catalog_pipeline_lock(arena, session->catalog, id), err))
        return true;
    if (error_is(err, "LOCK_HELD")) {
        fail(err, "PIPELINE_ALREADY_RUNNING", NOWHERE, "the pipeline `%s` is held by %s", id.name,
             err->message);
        error_hint(err, "Wait for that run to end. The lock goes with its process.");
    }
    return false;
}

static void set_status(Update *update, PipelineFlow *flow, FlowStatus status)
{
    flow->status = status;
    events_flow_progress(&update->log, flow);
    update->listener.flow_changed(update->listener.data, flow);
}

/* The table whose failure kept this flow from finishing, or NULL. */
static const Dataset *failure_of(const PipelineFlow *flow)
{
    return flow->status == STATUS_FAILED    ? flow->target
           : flow->status == STATUS_SKIPPED ? flow->held_up_by
                                            : NULL;
}

static const Dataset *failed_input(Arena *arena, const Query *query)
{
    Inputs inputs = query_tables(arena, query);
    EACH (input, inputs)
        EACH (writer, input->dataset->flows)
            if (failure_of(*writer))
                return failure_of(*writer);
    return NULL;
}

typedef struct Refresh {
    Pipeline *pipeline;
    PipelineFlow *flow;
} Refresh;

/* The table is published with its first batch, or a later run would clear it away. */
static FlowResult *run_batch(void *data, Arena *arena, const Flow *resolved, Error *err)
{
    Pipeline *pipeline = ((Refresh *)data)->pipeline;
    PipelineFlow *flow = ((Refresh *)data)->flow;
    FlowResult *result = publish_prepare(arena, pipeline, flow->target, err)
                             ? blame_flow_run(arena, pipeline, resolved, &flow->progress, err)
                             : NULL;
    if (!result)
        return NULL;
    G_MUTEX_AUTO_LOCK(&pipeline->lock, locked);
    bool is_first = !flow->result.reason;
    flow_result_add(pipeline->arena, &flow->result, result);
    if (result->committed)
        flow->target->snapshot = NULL;
    return !is_first || publish_dataset(pipeline, flow->target, err) ? result : NULL;
}

static bool refresh_table(Pipeline *pipeline, PipelineFlow *flow, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Flow resolved = resolve_flow(arena, pipeline, flow);
    Refresh refresh = { pipeline, flow };
    Driver *driver = driver_new(arena, &resolved, (Trigger){ TRIGGER_AVAILABLE_NOW },
                                (DriverHooks){ run_batch, .data = &refresh });
    g_mutex_unlock(&pipeline->lock);
    bool done = driver_run(driver, err);
    g_mutex_lock(&pipeline->lock);
    return done;
}

static bool is_built(Pipeline *pipeline, Dataset *table)
{
    g_auto(Error) unreadable = { 0 }; /* which the flow reports */
    g_mutex_unlock(&pipeline->lock);
    const DeltaSnapshot *stored = resolve_snapshot(pipeline, table, &unreadable);
    g_mutex_lock(&pipeline->lock);
    return !stored || stored->version >= 0;
}

static bool reads_unbuilt(Pipeline *pipeline, const PipelineFlow *flow)
{
    Inputs inputs = query_tables(pipeline->arena, &flow->query);
    EACH (input, inputs)
        if (input->dataset->excluded && !is_built(pipeline, input->dataset))
            return true;
    return false;
}

static FlowStatus run_flow(Update *update, PipelineFlow *flow)
{
    const Dataset *table = flow->target;
    if (table->excluded ||
        (update->pipeline->asides.holds_files && reads_unbuilt(update->pipeline, flow)))
        return STATUS_EXCLUDED;
    /* In a full refresh the first flow empties the table, and the others must not run without. */
    flow->held_up_by = table->full_refresh ? failure_of(table->flows.items[0]) : NULL;
    if (flow->held_up_by ||
        (!update->pipeline->asides.holds_files &&
         (flow->held_up_by = failed_input(update->pipeline->arena, &flow->query))))
        return STATUS_SKIPPED;

    set_status(update, flow, STATUS_RUNNING);
    gint64 start = g_get_monotonic_time();
    error_clear(&flow->error);
    bool done = refresh_table(update->pipeline, flow, &flow->error);
    flow->seconds = (g_get_monotonic_time() - start) / (double)G_USEC_PER_SEC;
    if (done)
        return flow->result.committed ? STATUS_COMPLETED : STATUS_IDLE;
    /* The batches before the failure stay, unless their table has no name yet. */
    if (flow->result.committed && (table->entry || table->is_private))
        events_flow_activity(&update->log, flow, &flow->result);
    error_locate(&flow->error, flow->definition->span);
    return STATUS_FAILED;
}

static void run_dataset(void *data, Dataset *dataset)
{
    Update *update = data;
    EACH (flow, dataset->flows)
        set_status(update, *flow, run_flow(update, *flow));
    engine_tidy(update->pipeline, dataset);
    upkeep_table(update->pipeline, dataset);
    g_auto(Error) err = { 0 };
    if (!publish_view(update->pipeline, dataset, &err))
        error_move(&update->view_error, &err);
}

/* Before any table gets new rows. */
static bool govern_tables(const Pipeline *pipeline, const Selection *selection, Error *err)
{
    const Session *session = pipeline->session;
    EACH (each, pipeline->datasets) {
        const Dataset *table = *each;
        if (!dataset_publish_policies(pipeline, table, false, err))
            return false;
        if (table->full_refresh && table->kind != ENTRY_VIEW)
            audit_note(session->catalog,
                       (AuditEvent){ session->user,
                                     session->way_in,
                                     "FULL REFRESH",
                                     table->full_name,
                                     { (Option[]){ { "pipeline", pipeline->spec->id.name },
                                                   { "force", "true" } },
                                       1 + selection->force } });
    }
    return true;
}

static bool run_datasets(Update *update, Error *err)
{
    Pipeline *pipeline = update->pipeline;
    events_recover(pipeline);
    events_flow_definitions(&update->log);
    events_update_progress(&update->log, "RUNNING", NULL);
    if (update->continuous) {
        pipeline->continuous = true;
        return continuous_run(update->continuous, update->listener, err);
    }
    schedule_datasets(pipeline, run_dataset, update);
    upkeep_finish(pipeline);
    error_move(err, &update->view_error);
    return !err->code;
}

static const Error *first_failure(const Pipeline *pipeline)
{
    EACH (dataset, pipeline->datasets)
        EACH (flow, (*dataset)->flows)
            if ((*flow)->status == STATUS_FAILED)
                return &(*flow)->error;
    return NULL;
}

bool update_run(Update *update, const Selection *selection, UpdateListener listener, Error *err)
{
    update->listener = listener;
    events_update_progress(&update->log, "INITIALIZING", NULL);
    bool ran = check_pipeline(update->pipeline, selection, err) &&
               guard_full_refresh(update->pipeline, selection, true, err) &&
               engine_prepare(&update->log, err) &&
               govern_tables(update->pipeline, selection, err) &&
               publish_event_log(update->pipeline, err) && run_datasets(update, err);
    const Error *failure = ran ? first_failure(update->pipeline) : err;
    events_update_progress(&update->log,
                           failure              ? "FAILED"
                           : update->continuous ? "CANCELED"
                                                : "COMPLETED",
                           failure);
    return ran;
}

bool update_has_failed_flows(const Update *update)
{
    return first_failure(update->pipeline);
}

void update_stop(Update *update)
{
    if (update->continuous)
        continuous_stop(update->continuous);
}

void update_note_cancelled(const Update *update)
{
    events_update_progress(&update->log, "CANCELED", NULL);
    engine_halt(update->log.pipeline);
}
