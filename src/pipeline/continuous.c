/* A flow starts once each flow that it reads has had its first batch. From then on only commits
 * connect them, so a slow flow holds up none but its readers. The calling thread does the
 * reporting, which so costs a batch nothing. */
#include "pipeline/continuous.h"

#include "base/interval.h"
#include "duck/duck.h"
#include "pipeline/blame.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "pipeline/upkeep.h"
#include "refresh/driver.h"

#define INTERVAL_SETTING "pipelines.trigger.interval"
#define RETRIES_SETTING "pipelines.maxFlowRetryAttempts"
#define TRIM_PERIOD G_TIME_SPAN_HOUR

enum {
    USUAL_RETRIES = 6,
    MOST_AT_ONCE = 3, /* views, and apart from them first batches: all share one memory limit */
    REPORT_PERIOD = 5 * G_USEC_PER_SEC,
    GRACE = 2 * G_USEC_PER_SEC, /* for the batches under way at a stop */
};

typedef struct Runner {
    Continuous *run;
    PipelineFlow *flow;
    Driver *driver;
    GThread *thread;

    /* Under the run's lock: */
    bool started; /* it has had a batch, or waits for its first files */
    bool has_run, ended;
    int64_t ticket; /* while it runs a batch or waits to: its place in the queue; else 0 */
    Arena *unreported_arena;
    FlowActivity unreported;
    int64_t reported_at;
} Runner;

struct Continuous {
    Pipeline *pipeline;
    const EventLog *log;
    UpdateListener listener;
    Duck *duck; /* of the flows; cancelling it gives up their batches */
    VEC(Runner) runners;

    /* Under the pipeline's lock, which is the run's: */
    GCond changed; /* for runners that wait for their turn */
    Waker *reporter;
    bool stopping;
    int64_t tickets;
    int busy_views, busy_first_batches;
    Error view_error;
};

Continuous *continuous_new(Pipeline *pipeline, const EventLog *log)
{
    Arena *arena = pipeline->arena;
    Continuous *run =
        NEW(arena, Continuous, pipeline, log, .duck = duck_fork(arena, pipeline->session->duck),
            .reporter = waker_new(arena));
    g_cond_init(&run->changed);
    OWN(arena, &run->changed, g_cond_clear);
    OWN(arena, &run->view_error, error_clear);
    return run;
}

static void begin_stop(Continuous *run)
{
    run->stopping = true;
    EACH (runner, run->runners)
        driver_stop(runner->driver);
    g_cond_broadcast(&run->changed);
    waker_wake(run->reporter);
}

void continuous_stop(Continuous *run)
{
    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    begin_stop(run);
}

static bool is_readable(const Continuous *run, const Dataset *table)
{
    bool exists = table->excluded;
    EACH (writer, run->runners)
        if (writer->flow->target == table) {
            if (!writer->started)
                return false;
            exists |= writer->has_run;
        }
    return exists;
}

static bool may_start(const Runner *runner)
{
    g_autoptr(Arena) arena = arena_new();
    const PipelineFlow *flow = runner->flow;
    Inputs inputs = query_tables(arena, &flow->query);
    EACH (input, inputs)
        if (!is_readable(runner->run, input->dataset))
            return false;
    /* A table's flows start in order. In a full refresh the first one empties it. */
    if (flow == flow->target->flows.items[0])
        return true;
    return flow->target->full_refresh ? runner[-1].has_run : runner[-1].started;
}

static int *load_of(const Runner *runner)
{
    if (runner->flow->kind == FLOW_MATERIALIZED_VIEW)
        return &runner->run->busy_views;
    return runner->has_run ? NULL : &runner->run->busy_first_batches;
}

static bool has_turn(const Runner *runner)
{
    EACH (other, runner->run->runners)
        if (other->flow->target == runner->flow->target && other->ticket &&
            other->ticket < runner->ticket)
            return false;
    return !load_of(runner) || *load_of(runner) < MOST_AT_ONCE;
}

/* Flows of one table take turns, so that a busy one cannot keep the others out. */
static bool take_turn(Runner *runner, Error *err)
{
    Continuous *run = runner->run;
    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    runner->ticket = ++run->tickets;
    while (!run->stopping && !has_turn(runner))
        g_cond_wait(&run->changed, &run->pipeline->lock);
    if (run->stopping)
        return fail(err, "OPERATION_CANCELED", NOWHERE, "the pipeline is stopping");
    if (load_of(runner))
        ++*load_of(runner);
    return true;
}

static void publish_views(Continuous *run)
{
    EACH (dataset, run->pipeline->datasets)
        if (!run->stopping && !publish_view(run->pipeline, *dataset, &run->view_error))
            begin_stop(run);
}

static bool note_first_batch(Runner *runner, Error *err)
{
    Pipeline *pipeline = runner->run->pipeline;
    if (!publish_dataset(pipeline, runner->flow->target, err))
        return false;
    runner->started = runner->has_run = true;
    publish_views(runner->run);
    return true;
}

static void note_commit(Runner *runner, const FlowResult *result, double seconds)
{
    FlowActivity *activity = &runner->unreported;
    flow_result_add(runner->run->pipeline->arena, &runner->flow->result, result);
    flow_result_add(runner->unreported_arena, &activity->result, result);
    runner->flow->seconds += seconds;
    activity->slowest = MAX(activity->slowest, seconds);
    if (!activity->batches++)
        waker_wake_at(runner->run->reporter, runner->reported_at + REPORT_PERIOD);
}

static FlowResult *run_batch(void *data, Arena *arena, const Flow *flow, Error *err)
{
    Runner *runner = data;
    Continuous *run = runner->run;
    if (!take_turn(runner, err))
        return NULL;
    int64_t start = g_get_monotonic_time();
    FlowResult *result =
        publish_prepare(arena, run->pipeline, runner->flow->target, err)
            ? blame_flow_run(arena, run->pipeline, flow, &runner->flow->progress, err)
            : NULL;
    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    runner->ticket = 0;
    if (load_of(runner))
        --*load_of(runner);
    g_cond_broadcast(&run->changed);
    if (result && result->committed)
        note_commit(runner, result, (g_get_monotonic_time() - start) / 1e6);
    /* A table that follows snapshots is made only with the first of them. */
    const Dataset *table = runner->flow->target;
    bool is_published = runner->has_run && (table->entry || table->is_private);
    return result && (is_published || note_first_batch(runner, err)) ? result : NULL;
}

static void note_stall(void *data, const Error *fault, int64_t delay)
{
    Runner *runner = data;
    Continuous *run = runner->run;
    if (delay)
        notice("flow %s tries again in %.1f s: [%s] %s", runner->flow->short_name, delay / 1e6,
               fault->code, fault->message);
    else
        notice("flow %s waits: %s", runner->flow->short_name, fault->message);
    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    runner->started |= !delay;
    g_cond_broadcast(&run->changed);
}

static void *run_flow(void *data)
{
    Runner *runner = data;
    Continuous *run = runner->run;
    g_auto(Error) err = { 0 };
    g_mutex_lock(&run->pipeline->lock);
    while (!run->stopping && !may_start(runner))
        g_cond_wait(&run->changed, &run->pipeline->lock);
    g_mutex_unlock(&run->pipeline->lock);
    bool done = driver_run(runner->driver, &err);

    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    runner->ended = true;
    if (!done) {
        error_locate(&err, runner->flow->definition->span);
        error_move(&runner->flow->error, &err);
        begin_stop(run);
    }
    waker_wake(run->reporter);
    return NULL;
}

static bool read_trigger(const PipelineFlow *flow, const Flow *resolved, Trigger *trigger,
                         Error *err)
{
    Options conf = resolved->session->conf;
    const char *retries = options_get(conf, RETRIES_SETTING);
    const char *interval = options_get(resolved->table->properties, INTERVAL_SETTING)
                               ?: options_get(conf, INTERVAL_SETTING);
    gint64 count = USUAL_RETRIES;
    if (retries && !g_ascii_string_to_signed(retries, 10, 0, INT_MAX, &count, NULL))
        return fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s must be a number, not '%s'",
                    RETRIES_SETTING, retries);
    *trigger = (Trigger){ flow->definition->once ? TRIGGER_AVAILABLE_NOW : TRIGGER_ON_INPUT,
                          .retries = count };
    if (!interval ||
        (interval_parse_duration(interval, &trigger->interval, err) && trigger->interval >= 0))
        return true;
    return fail(err, "INVALID_CONF_VALUE", NOWHERE,
                "%s of %s must be a time such as '10 seconds', not '%s'", INTERVAL_SETTING,
                flow->short_name, interval);
}

static bool add_runners(Continuous *run, Error *err)
{
    Arena *arena = run->pipeline->arena;
    typeof(run->runners) runners = { 0 };
    EACH (dataset, run->pipeline->datasets)
        EACH (flow, (*dataset)->flows)
            if (!(*dataset)->excluded)
                PUSH(arena, runners, (Runner){ run, *flow, .reported_at = -REPORT_PERIOD });
    EACH (runner, runners) {
        Flow resolved = resolve_flow(arena, run->pipeline, runner->flow);
        resolved.session = session_fork(arena, resolved.session);
        resolved.session->duck = run->duck;
        Trigger trigger;
        if (!read_trigger(runner->flow, &resolved, &trigger, err))
            return false;
        runner->unreported_arena = arena_child(arena);
        runner->driver =
            driver_new(arena, &resolved, trigger, (DriverHooks){ run_batch, note_stall, runner });
    }
    run->runners = runners;
    return true;
}

static void report(Runner *runner, bool is_last)
{
    Continuous *run = runner->run;
    g_autoptr(Arena) arena = arena_new();
    int64_t now = g_get_monotonic_time();
    g_mutex_lock(&run->pipeline->lock);
    FlowActivity activity = runner->unreported;
    int64_t due = is_last ? now : runner->reported_at + REPORT_PERIOD;
    if (activity.batches && now >= due) {
        activity.result = (FlowResult){ 0 };
        flow_result_add(arena, &activity.result, &runner->unreported.result);
        runner->unreported = (FlowActivity){ 0 };
        arena_reset(runner->unreported_arena);
        runner->reported_at = now;
    }
    g_mutex_unlock(&run->pipeline->lock);
    if (activity.batches && now < due) {
        waker_wake_at(run->reporter, due);
    } else if (activity.batches) {
        events_flow_activity(run->log, runner->flow, &activity.result);
        run->listener.flow_advanced(run->listener.data, runner->flow, &activity);
    }
}

static bool is_stopping(Continuous *run, bool *all_ended)
{
    G_MUTEX_AUTO_LOCK(&run->pipeline->lock, locked);
    *all_ended = true;
    EACH (runner, run->runners)
        *all_ended &= runner->ended;
    return run->stopping;
}

static void supervise(Continuous *run)
{
    bool all_ended;
    for (int64_t trim_at = 0; !is_stopping(run, &all_ended); waker_sleep(run->reporter)) {
        EACH (runner, run->runners)
            report(runner, false);
        if (g_get_monotonic_time() >= trim_at) {
            upkeep_events(run->pipeline);
            trim_at = g_get_monotonic_time() + TRIM_PERIOD;
        }
    }
    int64_t deadline = g_get_monotonic_time() + GRACE;
    for (; is_stopping(run, &all_ended) && !all_ended; waker_sleep(run->reporter)) {
        if (g_get_monotonic_time() >= deadline)
            duck_cancel(run->duck);
        else
            waker_wake_at(run->reporter, deadline);
    }
}

static void set_status(const Continuous *run, PipelineFlow *flow, FlowStatus status)
{
    flow->status = status;
    if (status == STATUS_COMPLETED || status == STATUS_IDLE)
        return events_flow_stopped(run->log, flow);
    events_flow_progress(run->log, flow);
    run->listener.flow_changed(run->listener.data, flow);
}

bool continuous_run(Continuous *run, UpdateListener listener, Error *err)
{
    Pipeline *pipeline = run->pipeline;
    run->listener = listener;
    g_mutex_lock(&pipeline->lock);
    bool ready = add_runners(run, err);
    if (ready && run->stopping)
        begin_stop(run);
    if (ready)
        publish_views(run);
    g_mutex_unlock(&pipeline->lock);
    if (!ready)
        return false;
    EACH (dataset, pipeline->datasets)
        EACH (flow, (*dataset)->flows) {
            error_clear(&(*flow)->error);
            set_status(run, *flow, (*dataset)->excluded ? STATUS_EXCLUDED : STATUS_RUNNING);
        }
    EACH (runner, run->runners)
        runner->thread = g_thread_new("flow", run_flow, runner);
    supervise(run);
    EACH (runner, run->runners) {
        PipelineFlow *flow = runner->flow;
        g_thread_join(runner->thread);
        report(runner, true);
        set_status(run, flow,
                   flow->error.code         ? STATUS_FAILED
                   : flow->result.committed ? STATUS_COMPLETED
                   : runner->has_run        ? STATUS_IDLE
                                            : STATUS_QUEUED);
    }
    error_move(err, &run->view_error);
    return !err->code;
}
