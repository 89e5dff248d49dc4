/* job/pipeline_watch.c: listens to an update's flows, and checks the age of their input. */
#include "job/pipeline_watch.h"

#include "job/lookout.h"
#include "store/store.h"
#include "write/state.h"

#include <inttypes.h>

/* A table is read this often within the time after which its input is stale. */
enum { LOOKS_PER_PERIOD = 10 };

struct PipelineWatch {
    Pipeline *pipeline;
    Lookout *lookout;
    UpdateListener next;
    bool continuous;
    atomic_bool is_checked; /* the tables' locations are known */
    int64_t started, next_look;
};

static Watched describe(Arena *arena, const char *name, const char *spec, const Authorship *run)
{
    return (Watched){ "pipeline", name,
                      g_file_test(spec, G_FILE_TEST_IS_DIR) ? spec : store_parent(arena, spec),
                      run->run_id,
                      .job_folder = run->job_file ? store_parent(arena, run->job_file) : NULL };
}

static bool names_table(const Notification *to, const Dataset *table)
{
    return names_find(to->tables, table->shown_name) >= 0 ||
           names_find(to->tables, table->full_name) >= 0;
}

static Options flow_facts(Arena *arena, const PipelineFlow *flow)
{
    return VEC_OF(arena, Options, { "table", flow->target->full_name },
                  { "flow", flow->short_name });
}

static bool awaits_input(const Notification *to, const PipelineFlow *flow)
{
    if (!to->stale_after || flow->target->excluded || flow->target->sink || flow->definition->once)
        return false;
    if (to->tables.len)
        return names_table(to, flow->target);
    g_autoptr(Arena) arena = arena_new();
    Inputs inputs = query_tables(arena, &flow->query);
    EACH (input, inputs)
        if (input->dataset->kind == ENTRY_STREAMING_TABLE)
            return false;
    return flow->kind != FLOW_MATERIALIZED_VIEW;
}

/* A table that cannot be read fails its flow, which is told as that. */
static int64_t last_input_time(Arena *arena, const PipelineWatch *watch, const PipelineFlow *flow)
{
    g_auto(Error) unreadable = { 0 };
    const DeltaSnapshot *table =
        delta_open(arena, watch->pipeline->session->duck, flow->target->location, &unreadable);
    return (table ? state_commit_time(table, flow->short_name) : 0) ?: watch->started;
}

static void check_staleness(PipelineWatch *watch)
{
    Notifications notifications = lookout_notifications(watch->lookout);
    EACH (to, notifications)
        EACH (flow, watch->pipeline->flows) {
            if (!awaits_input(to, *flow))
                continue;
            g_autoptr(Arena) arena = arena_new();
            int64_t now = g_get_real_time(), age = now - last_input_time(arena, watch, *flow);
            watch->next_look = MIN(watch->next_look, now + to->stale_after / LOOKS_PER_PERIOD);
            if (age <= to->stale_after)
                continue;
            Options facts = flow_facts(arena, *flow);
            PUSH(arena, facts,
                 (Option){ "seconds", arena_number(arena, age / G_TIME_SPAN_SECOND) });
            const char *text = arena_printf(arena, "has had no input for %s in %s",
                                            (*flow)->target->shown_name, duration_text(arena, age));
            lookout_raise(watch->lookout, to, (*flow)->name, (Alarm){ "stale_input", text, facts });
        }
}

static void patrol(void *data)
{
    PipelineWatch *watch = data;
    if (!watch->is_checked || g_get_real_time() < watch->next_look)
        return;
    watch->next_look = INT64_MAX;
    check_staleness(watch);
}

static void check_rejected(PipelineWatch *watch, const PipelineFlow *flow, const FlowResult *result)
{
    if (!result->rows_rejected)
        return;
    g_autoptr(Arena) arena = arena_new();
    /* A record that could not be read is not among the rows read, and a view counts none. */
    int64_t passed = result->rows_read
                         ? result->rows_read - result->rows_dropped - result->rows_late
                         : result->rows_written;
    int64_t rejected = result->rows_rejected, all = MAX(passed, 0) + rejected;
    Options facts = flow_facts(arena, flow);
    PUSH(arena, facts, (Option){ "rejected", arena_number(arena, rejected) });
    PUSH(arena, facts, (Option){ "rows", arena_number(arena, all) });
    double share = (double)rejected / (double)all;
    const char *text =
        arena_printf(arena, "rejected %" PRId64 " of %" PRId64 " rows (%.1f%%) for %s", rejected,
                     all, 100 * share, flow->target->shown_name);
    Notifications notifications = lookout_notifications(watch->lookout);
    EACH (to, notifications)
        if (to->rejected_share >= 0 && share > to->rejected_share &&
            (!to->tables.len || names_table(to, flow->target)))
            lookout_raise(watch->lookout, to, watch->continuous ? flow->name : NULL,
                          (Alarm){ "rejected_rows", text, facts });
}

static void flow_changed(void *data, const PipelineFlow *flow)
{
    PipelineWatch *watch = data;
    watch->is_checked = true;
    if (flow->status == STATUS_COMPLETED)
        check_rejected(watch, flow, &flow->result);
    watch->next.flow_changed(watch->next.data, flow);
}

static void flow_advanced(void *data, const PipelineFlow *flow, const FlowActivity *activity)
{
    PipelineWatch *watch = data;
    check_rejected(watch, flow, &activity->result);
    watch->next.flow_advanced(watch->next.data, flow, activity);
}

PipelineWatch *pipeline_watch_start(Pipeline *pipeline, bool continuous, Error *err)
{
    PipelineId id = pipeline->spec->id;
    Watched watched = describe(pipeline->arena, id.name, id.spec, &pipeline->session->authorship);
    watched.is_endless = continuous;
    Lookout *lookout = lookout_new(pipeline->arena, watched, err);
    if (!lookout)
        return NULL;
    PipelineWatch *watch = NEW(pipeline->arena, PipelineWatch, pipeline, lookout,
                               .continuous = continuous, .started = g_get_real_time());
    lookout_start(lookout, continuous ? patrol : NULL, watch);
    return watch;
}

UpdateListener pipeline_watch_listener(PipelineWatch *watch, UpdateListener next)
{
    watch->next = next;
    return (UpdateListener){ flow_changed, flow_advanced, watch };
}

static void raise_failure(Lookout *lookout, const PipelineFlow *flow, const Error *failure)
{
    g_autoptr(Arena) arena = arena_new();
    Options facts = flow ? flow_facts(arena, flow) : (Options){ 0 };
    PUSH(arena, facts, (Option){ "error_class", failure->code });
    const char *text = arena_printf(arena, "failed%s%s with %s", flow ? " in " : "",
                                    flow ? flow->target->shown_name : "", failure->code);
    lookout_raise_failure(lookout, text, facts, error_text(arena, failure));
}

void pipeline_watch_finish(PipelineWatch *watch, const Error *failure)
{
    const PipelineFlow *failed = NULL;
    EACH (flow, watch->pipeline->flows)
        failed = failed ?: (*flow)->status == STATUS_FAILED ? *flow : NULL;
    if (failure->code || failed)
        raise_failure(watch->lookout, failed, failed ? &failed->error : failure);
    else if (!watch->continuous)
        check_staleness(watch);
    lookout_finish(watch->lookout);
}

void pipeline_report_unloaded(const char *name, const char *spec, const Error *failure)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Authorship run = authorship_new(arena);
    run.run_id = NULL;
    spec = OWN(arena, g_canonicalize_filename(spec, NULL), g_free);
    Lookout *lookout = lookout_new(arena, describe(arena, name ?: spec, spec, &run), &err);
    if (!lookout)
        return notice("nobody was told: %s", err.message);
    raise_failure(lookout, NULL, failure);
    lookout_finish(lookout);
}
