/* job/served_job.c: starts a served job when it is asked to, and when its trigger says so. */
#include "job/served.h"

#include "catalog/paths.h"
#include "job/cron.h"
#include "store/store.h"

#include <inttypes.h>

#define PAUSE_BETWEEN_CONTINUOUS_RUNS (5 * G_TIME_SPAN_SECOND)

KeptJob *kept_job_new(const Session *session, Waker *waker, const char *folder,
                      const JobRequest *request, Edition *edition)
{
    Arena *arena = arena_new();
    if (edition->job->asks_to_notify)
        notice("the e-mail and webhook lists of the job `%s` are not used", edition->job->name);
    return NEW(arena, KeptJob, arena, session, folder,
               { arena_strdup(arena, request->path), arena_strdup(arena, request->key) },
               .edition = edition, .errand.waker = waker);
}

static void *run_job(void *data)
{
    KeptJob *kept = data;
    g_auto(Error) err = { 0 };
    const JobRun *run = runner_record(kept->runner);
    notice("run %" PRId64 " of the job `%s` has started", run->id, run->name);
    const char *message =
        runner_run(kept->runner, (RunListener){ 0 }, &err) ? run->message : err.message;
    notice("run %" PRId64 " of the job `%s`: %s%s%s", run->id, run->name,
           run_state_name(run->state), message ? ", as " : "", message ?: "");
    return errand_end(&kept->errand);
}

static void collect_run(KeptJob *kept, int64_t now)
{
    g_thread_join(kept->errand.thread);
    const JobRun *run = runner_record(kept->runner);
    if (run->state == RUN_SUCCEEDED)
        kept->failures = 0;
    if (kept->edition->job->trigger.kind == TRIGGER_CONTINUOUS)
        kept->due = now + (run->state == RUN_SUCCEEDED
                               ? PAUSE_BETWEEN_CONTINUOUS_RUNS
                               : served_backoff(&kept->failures, now - run->started));
    kept->runner = NULL;
    g_clear_pointer(&kept->errand.arena, arena_free);
}

static void collect_if_done(KeptJob *kept, int64_t now)
{
    if (kept->runner && g_atomic_int_get(&kept->errand.done))
        collect_run(kept, now);
}

void kept_job_stop(KeptJob *kept)
{
    kept->is_held = kept->edition->job->trigger.kind == TRIGGER_CONTINUOUS;
    if (kept->runner)
        runner_stop(kept->runner);
}

static void drop_trigger(KeptJob *kept)
{
    g_clear_pointer(&kept->watch, arena_free);
    kept->arrivals = NULL;
    kept->due = 0;
}

void kept_job_free(KeptJob *kept)
{
    kept_job_stop(kept);
    if (kept->runner)
        collect_run(kept, 0);
    drop_trigger(kept);
    edition_release(kept->edition);
    g_free(kept->fault);
    g_free(kept->trigger_fault);
    arena_free(kept->arena);
}

static bool reread(KeptJob *kept, Error *err)
{
    Edition *edition = edition_new();
    const Job *job = edition->job = job_load(edition->arena, &kept->request, err);
    const Job *old = kept->edition->job;
    if (job && !g_str_equal(job->id, old->id))
        job = fail(err, "JOB_NOT_FOUND", NOWHERE, "the job `%s` has moved", old->name);
    kept->is_gone = error_is(err, "JOB_NOT_FOUND");
    if (!kept->is_gone)
        served_note_fault(&kept->fault, err);
    bool is_same = job && g_strcmp0(job->trigger.text, old->trigger.text) == 0 &&
                   job->trigger.paused == old->trigger.paused;
    if (kept->is_gone || (job && !is_same)) {
        drop_trigger(kept);
        kept->is_held = false;
        if (kept->runner &&
            g_str_equal(runner_record(kept->runner)->trigger, TRIGGERED_CONTINUOUSLY))
            runner_stop(kept->runner);
    }
    edition_release(job ? kept->edition : edition);
    if (job)
        kept->edition = edition;
    return job;
}

void kept_job_reread(KeptJob *kept)
{
    g_auto(Error) err = { 0 };
    reread(kept, &err);
}

static int64_t begin_run(KeptJob *kept, const Session *session, RunRequest request, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Session *own = session_fork(arena, kept->session);
    own->user = arena_strdup(arena, session->user);
    own->way_in = arena_strdup(arena, session->way_in);
    Runner *runner =
        runner_begin(arena, own, edition_hold(arena, kept->edition)->job, request, err);
    if (!runner)
        return 0;
    kept->runner = runner;
    kept->noted_skip = kept->is_held = false;
    kept->errand.arena = g_steal_pointer(&arena);
    kept->errand.done = false;
    kept->errand.thread = g_thread_new("job", run_job, kept);
    return runner_record(runner)->id;
}

int64_t kept_job_start(KeptJob *kept, const Session *session, RunRequest request, Error *err)
{
    collect_if_done(kept, g_get_real_time());
    return reread(kept, err) ? begin_run(kept, session, request, err) : 0;
}

/* A file of the job's, for what its present trigger must remember. */
static const char *memory_file(Arena *arena, const KeptJob *kept)
{
    const Job *job = kept->edition->job;
    return arena_printf(arena, "%s/trigger-%08x",
                        catalog_job_folder(arena, kept->session->catalog, job->id),
                        g_str_hash(job->trigger.text));
}

/* Times that have passed are not made up for. A period keeps its beat through restarts. */
static bool plan_next(KeptJob *kept, int64_t now, Error *err)
{
    const JobTrigger *trigger = &kept->edition->job->trigger;
    if (trigger->kind == TRIGGER_CRON) {
        kept->due = cron_next(trigger->cron, trigger->zone, now);
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    const char *file = memory_file(arena, kept), *origin = arena_number(arena, now);
    if (store_exists(file) ? !(origin = store_read(arena, file, NULL, err))
                           : !store_replace(file, origin, strlen(origin), err))
        return false;
    int64_t passed = MAX(now - g_ascii_strtoll(origin, NULL, 10), 0);
    kept->due = now + trigger->interval - passed % trigger->interval;
    return true;
}

static bool take_up_trigger(KeptJob *kept, int64_t now, Error *err)
{
    const Job *job = kept->edition->job;
    Catalog *catalog = kept->session->catalog;
    g_autoptr(Arena) watch = arena_new();
    if (!store_lock(watch,
                    store_join(watch, catalog_job_folder(watch, catalog, job->id), "trigger.lock"),
                    err))
        return error_prefix(err, "another server keeps the schedule of `%s`: ", job->name);
    if (job->trigger.kind == TRIGGER_FILES) {
        const char *folder = catalog_resolve_beside(watch, catalog, kept->session->conf, job->file,
                                                    job->trigger.folder, err);
        if (!folder ||
            !(kept->arrivals = arrivals_open(watch, folder, memory_file(watch, kept), err)))
            return error_prefix(err, "the job `%s` cannot watch its folder yet: ", job->name);
    } else if (job->trigger.kind == TRIGGER_CONTINUOUS) {
        kept->due = now;
    } else if (!plan_next(kept, now, err)) {
        return false;
    }
    kept->watch = g_steal_pointer(&watch);
    return true;
}

/* One record stands for all the times that are lost to one cause. */
static bool note_skip(KeptJob *kept, const char *why, Error *err)
{
    if (kept->noted_skip)
        return true;
    kept->noted_skip = true;
    const Job *job = kept->edition->job;
    g_autoptr(Arena) arena = arena_new();
    JobRun run = { .job = job->id,
                   .name = job->name,
                   .file = job->file,
                   .trigger = "periodic",
                   .user = kept->session->user,
                   .parameters = "{}",
                   .triggered = kept->due,
                   .started = g_get_real_time() };
    notice("a run of the job `%s` is skipped: %s", job->name, why);
    if (!catalog_begin_job_run(arena, kept->session->catalog, &run, err))
        return false;
    run.state = RUN_SKIPPED;
    run.ended = run.started;
    run.message = why;
    return catalog_save_job_run(kept->session->catalog, &run, err);
}

/* Sets *started, unless another run is under way or the job's file has a fault. */
static bool try_run(KeptJob *kept, const char *trigger, bool *started, Error *err)
{
    RunRequest request = { trigger, kept->due };
    *started = !kept->fault && !kept->runner && begin_run(kept, kept->session, request, err);
    if (error_is(err, "JOB_ALREADY_RUNNING"))
        error_clear(err);
    return !err->code;
}

static bool follow_files(KeptJob *kept, int64_t now, Error *err)
{
    const JobTrigger *trigger = &kept->edition->job->trigger;
    bool ready, started = false;
    if (!arrivals_look(kept->arrivals, trigger->quiet, &ready, err) ||
        (ready && now - kept->last_start >= trigger->interval &&
         !try_run(kept, "file_arrival", &started, err)))
        return false;
    if (started)
        kept->last_start = now;
    return !started || arrivals_accept(kept->arrivals, err);
}

static bool follow_trigger(KeptJob *kept, int64_t now, Error *err)
{
    const Job *job = kept->edition->job;
    bool started;
    if (!kept->watch && !take_up_trigger(kept, now, err))
        return false;
    if (job->trigger.kind == TRIGGER_FILES)
        return follow_files(kept, now, err);
    if (!kept->due || now < kept->due)
        return true;
    if (job->trigger.kind == TRIGGER_CONTINUOUS)
        return kept->is_held || try_run(kept, TRIGGERED_CONTINUOUSLY, &started, err);
    if (!try_run(kept, "periodic", &started, err))
        return false;
    if (!started && job->queues && !kept->fault)
        return true;
    return (started ||
            note_skip(kept, kept->fault ? "its file has a fault" : "another run is under way",
                      err)) &&
           plan_next(kept, now, err);
}

void kept_job_tend(KeptJob *kept, int64_t now)
{
    collect_if_done(kept, now);
    const JobTrigger *trigger = &kept->edition->job->trigger;
    g_auto(Error) err = { 0 };
    if (trigger->kind != TRIGGER_NONE && !trigger->paused && !kept->is_gone)
        follow_trigger(kept, now, &err);
    served_note_fault(&kept->trigger_fault, &err);
}

ServedJob kept_job_show(Arena *arena, const KeptJob *kept)
{
    bool runs = kept->runner && !g_atomic_int_get(&kept->errand.done);
    const Job *job = edition_hold(arena, kept->edition)->job;
    return (ServedJob){ job, kept->folder, arena_strdup(arena, kept->fault ?: kept->trigger_fault),
                        job->trigger.kind == TRIGGER_CONTINUOUS && (runs || kept->is_held)
                            ? 0
                            : kept->due,
                        runs ? runner_record(kept->runner)->id : 0 };
}
