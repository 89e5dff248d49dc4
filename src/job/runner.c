/* job/runner.c: gives each task a thread when its turn comes, and records what becomes of it. */
#include "job/runner.h"

#include "base/json.h"
#include "base/machine.h"
#include "catalog/audit.h"
#include "job/lookout.h"
#include "job/task.h"
#include "store/store.h"

#include <inttypes.h>

enum { LEAST_TASKS_AT_ONCE = 4 };
#define LEAST_ENDLESS_RETRY_INTERVAL G_TIME_SPAN_SECOND

typedef enum Phase { WAITING, WORKING, DONE } Phase;

/* While a task works, its thread alone uses its arena and its place in `latest`. */
typedef struct Slot {
    Runner *runner;
    Arena *arena;
    RunFacts facts;
    Phase phase;
    GThread *thread;
    Error error; /* of writing the history */
} Slot;

struct Runner {
    Arena *arena;
    const Session *session;
    const Job *job;
    JobRun run;
    Options parameters;
    Stop *stop;
    RunListener listener;
    Lookout *lookout;
    TaskRun *latest;
    Slot *slots;
    GAsyncQueue *ended; /* slots */
    int timed_out;      /* atomic */
};

bool runner_permit(const Session *session, const char *action, const char *object, Options details,
                   Error *err)
{
    AuditEvent event = { session->user, session->way_in, action, object, details };
    if (g_str_equal(session->user, OWNER_USER))
        return audit_record(session->catalog, event, err);
    fail(err, DENIED, NOWHERE, "only the user `%s` starts and stops pipelines and jobs",
         OWNER_USER);
    event.failure = err;
    audit_note(session->catalog, event);
    return false;
}

static bool take_turn(Runner *runner, bool waits, Error *err)
{
    Arena *arena = runner->arena;
    const char *name = runner->job->name;
    const char *path = store_join(
        arena, catalog_job_folder(arena, runner->session->catalog, runner->job->id), "run.lock");
    g_auto(Error) held = { 0 };
    if (store_lock(arena, path, &held))
        return true;
    if (!error_is(&held, "LOCK_HELD")) {
        error_move(err, &held);
        return false;
    }
    if (waits) {
        notice("the job `%s` is already running, in %s; this run waits", name, held.message);
        return store_lock_waiting(arena, path, err);
    }
    fail(err, "JOB_ALREADY_RUNNING", NOWHERE, "the job `%s` is already running, in %s", name,
         held.message);
    return error_hint(err, "Runs of a job never overlap. With `queue: {enabled: true}` they wait.");
}

static bool find_failed_run(Runner *runner, int64_t wanted, Error *err)
{
    enum { RUNS_SEARCHED = 100 };
    JobRuns runs = { 0 };
    JobRunFilter filter = { runner->job->id, wanted, RUNS_SEARCHED };
    if (!catalog_list_job_runs(runner->arena, runner->session->catalog, filter, &runs, err))
        return false;
    EACH (run, runs) {
        if (run->state == RUN_SKIPPED && !wanted)
            continue;
        runner->run = *run;
        return run_state_is_failure(run->state) ||
               fail(err, "JOB_RUN_NOT_FAILED", NOWHERE,
                    "run %" PRId64 " of `%s` is %s, so there is nothing to resume", run->id,
                    runner->job->name, run_state_name(run->state));
    }
    return fail(err, "JOB_RUN_NOT_FOUND", NOWHERE, "the job `%s` has no %srun to resume",
                runner->job->name, wanted ? "such " : "");
}

/* A task stays done if it succeeded, and nothing that it depends on is to run again. */
static void take_over(Runner *runner)
{
    for (int i = 0; i < runner->job->tasks.len; i++) {
        const JobTask *task = &runner->job->tasks.items[i];
        TaskRun *latest = &runner->latest[i];
        EACH (attempt, runner->run.tasks)
            if (g_str_equal(attempt->key, task->key))
                *latest = *attempt;
        bool done = latest->id && (latest->state == RUN_SUCCEEDED || latest->state == RUN_EXCLUDED);
        EACH (dependency, task->depends_on)
            done &= runner->slots[dependency->task].phase == DONE &&
                    runner->latest[dependency->task].id < latest->id;
        runner->slots[i].phase = done ? DONE : WAITING;
    }
    json_object *earlier = json_parse(runner->arena, runner->run.parameters);
    json_object_object_foreach (earlier, name, value) {
        options_set(runner->arena, &runner->parameters, name, json_object_get_string(value));
    }
    runner->run.resumptions++;
}

/* A name that only a task has may be given too. */
static bool check_names(Arena *arena, const Job *job, Options given, Error *err)
{
    Names known = { 0 };
    EACH (parameter, job->parameters)
        PUSH(arena, known, parameter->key);
    EACH (task, job->tasks)
        EACH (parameter, task->parameters)
            if (task->kind != TASK_PYTHON && task->kind != TASK_CONDITION)
                PUSH(arena, known, parameter->key);
    EACH (parameter, given)
        if (names_find(known, parameter->key) < 0) {
            fail(err, "JOB_PARAMETER_NOT_FOUND", NOWHERE, "the job `%s` has no parameter `%s`",
                 job->name, parameter->key);
            const char *near = names_nearest(known, parameter->key);
            return near ? error_hint(err, "Try `%s`.", near)
                        : error_hint(err, "Declare it under the job's `parameters`.");
        }
    return true;
}

/* A default may refer to the run's id, so this comes after the run has one. */
static bool settle_parameters(Runner *runner, Options given, Error *err)
{
    Arena *arena = runner->arena;
    EACH (parameter, given)
        options_set(arena, &runner->parameters, arena_strdup(arena, parameter->key),
                    arena_strdup(arena, parameter->value));
    EACH (parameter, runner->job->parameters) {
        RunFacts facts = { runner->job, &runner->run, runner->parameters, runner->latest, -1 };
        const char *value = options_get(runner->parameters, parameter->key);
        /* A form may send a default back as it is written. */
        if ((!value || g_str_equal(value, parameter->value)) &&
            !(value = references_fill(arena, &facts, *parameter, err)))
            return false;
        options_set(arena, &runner->parameters, parameter->key, value);
    }
    runner->run.parameters = json_into_text(arena, json_of_options(runner->parameters));
    return catalog_save_job_run(runner->session->catalog, &runner->run, err);
}

Runner *runner_begin(Arena *arena, const Session *session, const Job *job, RunRequest request,
                     Error *err)
{
    Runner *runner =
        NEW(arena, Runner, arena, session, job, .latest = NEW_ARRAY(arena, TaskRun, job->tasks.len),
            .slots = NEW_ARRAY(arena, Slot, job->tasks.len),
            .ended = OWN(arena, g_async_queue_new(), g_async_queue_unref));
    Watched watched = { "job", job->name, store_parent(arena, job->file),
                        .is_endless = g_strcmp0(request.trigger, TRIGGERED_CONTINUOUSLY) == 0 };
    if (!check_names(arena, job, request.parameters, err) ||
        !(runner->lookout = lookout_new(arena, watched, err)) ||
        !(runner->stop = stop_new(arena, err)) || !take_turn(runner, request.waits, err))
        return NULL;
    int64_t now = g_get_real_time();
    runner->run = (JobRun){ .job = job->id,
                            .name = job->name,
                            .file = job->file,
                            .trigger = request.trigger ?: "one_time",
                            .user = session->user,
                            .parameters = "{}",
                            .triggered = request.triggered ?: now,
                            .started = now };
    Options details = VEC_OF(arena, Options, { "job_id", job->id }, { "file", job->file },
                             { "trigger", runner->run.trigger });
    if ((request.resumes && !find_failed_run(runner, request.run, err)) ||
        !runner_permit(session, request.resumes ? "RESUME JOB" : "RUN JOB", job->name, details,
                       err))
        return NULL;
    if (request.resumes)
        take_over(runner);
    return catalog_begin_job_run(arena, session->catalog, &runner->run, err) &&
                   settle_parameters(runner, request.parameters, err)
               ? runner
               : NULL;
}

const JobRun *runner_record(const Runner *runner)
{
    return &runner->run;
}

const TaskRun *runner_tasks(const Runner *runner)
{
    return runner->latest;
}

void runner_stop(const Runner *runner)
{
    stop_give(runner->stop);
}

static bool record(Slot *slot, const TaskRun *as)
{
    Runner *runner = slot->runner;
    TaskRun *latest = &runner->latest[slot->facts.task];
    *latest = *as;
    if (latest->state != RUN_RUNNING)
        latest->ended = g_get_real_time();
    if (!catalog_save_task_run(runner->session->catalog, latest, &slot->error)) {
        runner_stop(runner);
        return false;
    }
    if (runner->listener.task_changed)
        runner->listener.task_changed(runner->listener.echo.data, latest);
    return true;
}

/* Only an attempt that does its work counts as one. */
static bool record_new(Slot *slot, RunState state, const char *message)
{
    const Runner *runner = slot->runner;
    int at = slot->facts.task;
    return record(slot, &(TaskRun){ .run = runner->run.id,
                                    .key = runner->job->tasks.items[at].key,
                                    .attempt = runner->latest[at].attempt + (state == RUN_RUNNING),
                                    .state = state,
                                    .started = g_get_real_time(),
                                    .message = message });
}

static bool awaits_retry(const Runner *runner, const JobTask *task, RunState state, int retries)
{
    bool is_endless = task->max_retries < 0;
    return (state == RUN_FAILED || (state == RUN_TIMED_OUT && task->retry_on_timeout)) &&
           (is_endless || retries < task->max_retries) &&
           !stop_comes(runner->stop,
                       MAX(task->retry_interval, is_endless ? LEAST_ENDLESS_RETRY_INTERVAL : 0));
}

static void *work(void *data)
{
    Slot *slot = data;
    Runner *runner = slot->runner;
    const JobTask *task = &runner->job->tasks.items[slot->facts.task];
    ChildCommand surroundings = { runner->session->catalog, .stop = runner->stop,
                                  .echo = runner->listener.echo };
    for (int retries = 0; record_new(slot, RUN_RUNNING, NULL); retries++) {
        TaskRun attempt = runner->latest[slot->facts.task];
        task_attempt(slot->arena, &slot->facts, surroundings, runner->session->conf, &attempt);
        /* Ctrl-C reaches the task too, which may fail of it before it is told to stop. */
        if (attempt.state == RUN_FAILED && stop_comes(runner->stop, 0))
            attempt.state = RUN_CANCELED;
        if (attempt.state == RUN_CANCELED && g_atomic_int_get(&runner->timed_out)) {
            attempt.state = RUN_TIMED_OUT;
            attempt.message = "the job timed out";
        }
        if (!record(slot, &attempt) || !awaits_retry(runner, task, attempt.state, retries))
            break;
        arena_reset(slot->arena);
    }
    g_async_queue_push(runner->ended, slot);
    return NULL;
}

/* Starts the task or settles it, if all that it depends on are done. True if it was started. */
static bool offer_turn(Runner *runner, int at)
{
    Slot *slot = &runner->slots[at];
    EACH (dependency, runner->job->tasks.items[at].depends_on)
        if (runner->slots[dependency->task].phase != DONE)
            return false;
    *slot = (Slot){ runner,
                    arena_child(runner->arena),
                    { runner->job, &runner->run, runner->parameters, runner->latest, at },
                    DONE };
    const char *why = runner->timed_out ? "the job timed out" : "the run was stopped";
    RunState state =
        stop_comes(runner->stop, 0) ? RUN_SKIPPED : task_decide(slot->arena, &slot->facts, &why);
    if (state != RUN_RUNNING) {
        record_new(slot, state, why);
        return false;
    }
    slot->phase = WORKING;
    slot->thread = g_thread_new("task", work, slot);
    return true;
}

static void await_task(Runner *runner, int64_t deadline)
{
    Slot *slot = NULL;
    if (runner->job->timeout && !runner->timed_out) {
        slot = g_async_queue_timeout_pop(runner->ended, MAX(deadline - g_get_monotonic_time(), 0));
        if (!slot) {
            g_atomic_int_set(&runner->timed_out, true);
            runner_stop(runner);
        }
    }
    slot = slot ?: g_async_queue_pop(runner->ended);
    g_thread_join(slot->thread);
    slot->phase = DONE;
}

static void conclude(Runner *runner)
{
    JobRun *run = &runner->run;
    Names failed = { 0 };
    bool is_whole = true;
    for (const TaskRun *task = runner->latest; task < runner->latest + runner->job->tasks.len;
         task++) {
        is_whole &= task->state == RUN_SUCCEEDED || task->state == RUN_EXCLUDED;
        if (run_state_is_failure(task->state))
            PUSH(runner->arena, failed, name_quote(runner->arena, task->key));
    }
    run->ended = g_get_real_time();
    run->state = is_whole                      ? RUN_SUCCEEDED
                 : runner->timed_out           ? RUN_TIMED_OUT
                 : stop_comes(runner->stop, 0) ? RUN_CANCELED
                                               : RUN_FAILED;
    if (run->state == RUN_TIMED_OUT)
        run->message = arena_printf(runner->arena, "it timed out after %" PRId64 " s",
                                    runner->job->timeout / G_TIME_SPAN_SECOND);
    else if (run->state == RUN_CANCELED)
        run->message = "it was stopped";
    else if (run->state == RUN_FAILED)
        run->message =
            arena_printf(runner->arena, "the task%s %s failed", failed.len > 1 ? "s" : "",
                         names_join(runner->arena, failed, ", "));
}

static void raise_failure(const Runner *runner)
{
    Arena *arena = runner->arena;
    const JobRun *run = &runner->run;
    const char *message = NULL;
    for (int i = 0; i < runner->job->tasks.len && !message; i++)
        message = run_state_is_failure(runner->latest[i].state) ? runner->latest[i].message : NULL;
    lookout_raise_failure(runner->lookout, arena_printf(arena, "did not succeed: %s", run->message),
                          VEC_OF(arena, Options, { "run_id", arena_number(arena, run->id) }),
                          message);
}

bool runner_run(Runner *runner, RunListener listener, Error *err)
{
    int64_t deadline = g_get_monotonic_time() + runner->job->timeout;
    int count = runner->job->tasks.len, most = MAX(machine_own().processors, LEAST_TASKS_AT_ONCE);
    runner->listener = listener;
    lookout_start(runner->lookout, NULL, NULL);
    for (int working = 0;; working--) {
        for (int i = 0; i < count && working < most; i++)
            working += runner->slots[i].phase == WAITING && offer_turn(runner, i);
        if (!working)
            break;
        await_task(runner, deadline);
    }
    conclude(runner);
    for (int i = 0; i < count; i++)
        if (runner->slots[i].error.code)
            error_move(err, &runner->slots[i].error);
    bool saved = !err->code && catalog_save_job_run(runner->session->catalog, &runner->run, err);
    if (runner->run.state == RUN_FAILED || runner->run.state == RUN_TIMED_OUT)
        raise_failure(runner);
    lookout_finish(runner->lookout);
    return saved;
}
