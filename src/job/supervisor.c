/* job/supervisor.c: finds the projects' pipelines and jobs, and tends them from one thread. */
#include "job/served.h"

#include "catalog/pipelines.h"
#include "pipeline/bundle.h"
#include "store/store.h"

/* How often files are read again. It also bounds how late a change of the clock is seen. */
#define LOOK_INTERVAL G_TIME_SPAN_SECOND
enum { REST_PER_LOOK = 10 }; /* so that very many files take a tenth of a core */

struct Supervisor {
    const Session *session;
    Names projects, folders; /* of each folder, what was given: it, or a file in it */
    Names distinct_folders;
    Waker *waker;
    GThread *thread;
    GMutex lock; /* over the rest */
    bool closing;
    GPtrArray *pipelines, *jobs;
    char *fault; /* of a file whose contents are not known yet */
};

static KeptPipeline *pipeline_with_id(const Supervisor *supervisor, const char *id)
{
    for (unsigned i = 0; i < supervisor->pipelines->len; i++) {
        KeptPipeline *kept = supervisor->pipelines->pdata[i];
        if (g_str_equal(kept->shown.id, id))
            return kept;
    }
    return NULL;
}

static KeptJob *job_with_id(const Supervisor *supervisor, const char *id)
{
    for (unsigned i = 0; i < supervisor->jobs->len; i++) {
        KeptJob *kept = supervisor->jobs->pdata[i];
        if (g_str_equal(kept->edition->job->id, id))
            return kept;
    }
    return NULL;
}

static void add_pipeline(Supervisor *supervisor, const char *folder, SpecRequest request,
                         Error *err)
{
    for (unsigned i = 0; i < supervisor->pipelines->len; i++) {
        const SpecRequest *known =
            &((KeptPipeline *)supervisor->pipelines->pdata[i])->shown.request;
        if (g_str_equal(known->path, request.path) && !g_strcmp0(known->pipeline, request.pipeline))
            return;
    }
    Edition *edition = edition_new();
    request.conf = supervisor->session->conf;
    const Spec *spec = edition->spec = spec_load(edition->arena, &request, err);
    if (spec && !pipeline_with_id(supervisor, catalog_pipeline_uuid(edition->arena, spec->id)))
        g_ptr_array_add(
            supervisor->pipelines,
            kept_pipeline_new(supervisor->session, supervisor->waker, folder, &request, edition));
    else
        edition_release(edition);
}

/* NULL if it cannot be read, or is known under another file's name. */
static const KeptJob *add_job(Supervisor *supervisor, const char *folder, const JobRequest *request,
                              Error *err)
{
    for (unsigned i = 0; i < supervisor->jobs->len; i++) {
        const KeptJob *kept = supervisor->jobs->pdata[i];
        if (g_str_equal(kept->request.path, request->path) &&
            !g_strcmp0(kept->request.key, request->key))
            return kept;
    }
    Edition *edition = edition_new();
    const Job *job = edition->job = job_load(edition->arena, request, err);
    if (!job || job_with_id(supervisor, job->id)) {
        edition_release(edition);
        return NULL;
    }
    KeptJob *kept = kept_job_new(supervisor->session, supervisor->waker, folder, request, edition);
    g_ptr_array_add(supervisor->jobs, kept);
    return kept;
}

static bool is_project_file(const char *name)
{
    static const char *const patterns[] = { "spark-pipeline", "databricks", "job", "*.job" };
    const char *dot = strrchr(name, '.');
    if (*name == '.' || !dot || !(g_str_equal(dot, ".yml") || g_str_equal(dot, ".yaml")))
        return false;
    g_autofree char *stem = g_strndup(name, dot - name);
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (g_pattern_match_simple(patterns[i], stem))
            return true;
    return false;
}

/* It goes on past a fault, so that one file keeps no other from being served. */
static void search_project(Supervisor *supervisor, int at, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = supervisor->folders.items[at], *given = supervisor->projects.items[at];
    Names names = { 0 };
    FileContents contents = { 0 };
    if (!store_list_names(arena, folder, &names, err))
        return;
    EACH (name, names) {
        const char *path = store_join(arena, folder, *name);
        bool is_named = g_str_equal(path, given) &&
                        (g_str_has_suffix(path, ".yml") || g_str_has_suffix(path, ".yaml"));
        if (g_str_has_prefix(*name, "spark-pipeline.") && is_project_file(*name))
            PUSH(arena, contents.pipelines, (SpecRequest){ path });
        else if ((is_project_file(*name) || is_named) &&
                 !job_list_file(arena, &(JobRequest){ path }, &contents, err))
            continue;
    }
    EACH (request, contents.jobs) {
        const KeptJob *kept = add_job(supervisor, folder, request, err);
        for (int i = 0; kept && i < kept->edition->job->tasks.len; i++)
            if (kept->edition->job->tasks.items[i].kind == TASK_PIPELINE)
                PUSH(arena, contents.pipelines, kept->edition->job->tasks.items[i].pipeline);
    }
    EACH (request, contents.pipelines)
        add_pipeline(supervisor, folder, *request, err);
}

static void look_at_files(Supervisor *supervisor, Error *err)
{
    for (unsigned i = supervisor->pipelines->len; i-- > 0;) {
        KeptPipeline *kept = supervisor->pipelines->pdata[i];
        kept_pipeline_reread(kept);
        if (kept->is_gone && !kept->errand.arena)
            g_ptr_array_remove_index(supervisor->pipelines, i);
    }
    for (unsigned i = supervisor->jobs->len; i-- > 0;) {
        KeptJob *kept = supervisor->jobs->pdata[i];
        kept_job_reread(kept);
        if (kept->is_gone && !kept->runner)
            g_ptr_array_remove_index(supervisor->jobs, i);
    }
    for (int i = 0; i < supervisor->folders.len; i++)
        search_project(supervisor, i, err);
}

/* Gives the microseconds until something is due. */
static int64_t tend(Supervisor *supervisor)
{
    int64_t now = g_get_real_time(), wait = LOOK_INTERVAL;
    for (unsigned i = 0; i < supervisor->pipelines->len; i++)
        kept_pipeline_tend(supervisor->pipelines->pdata[i], now);
    for (unsigned i = 0; i < supervisor->jobs->len; i++) {
        KeptJob *kept = supervisor->jobs->pdata[i];
        kept_job_tend(kept, now);
        if (kept->due > now)
            wait = MIN(wait, kept->due - g_get_real_time());
    }
    return wait;
}

static void *supervise(void *data)
{
    Supervisor *supervisor = data;
    for (int64_t next_look = 0;; waker_sleep(supervisor->waker)) {
        G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
        if (supervisor->closing)
            return NULL;
        int64_t start = g_get_monotonic_time();
        if (start >= next_look) {
            g_auto(Error) err = { 0 };
            look_at_files(supervisor, &err);
            served_note_fault(&supervisor->fault, &err);
            int64_t end = g_get_monotonic_time();
            next_look = end + MAX(LOOK_INTERVAL, (end - start) * REST_PER_LOOK);
        }
        int64_t wait = tend(supervisor);
        waker_wake_at(supervisor->waker, MIN(g_get_monotonic_time() + wait, next_look));
    }
}

static void close_supervisor(Supervisor *supervisor)
{
    g_mutex_lock(&supervisor->lock);
    supervisor->closing = true;
    g_mutex_unlock(&supervisor->lock);
    waker_wake(supervisor->waker);
    if (supervisor->thread)
        g_thread_join(supervisor->thread);
    /* All are told before any is waited for. */
    for (unsigned i = 0; i < supervisor->pipelines->len; i++)
        kept_pipeline_stop(supervisor->pipelines->pdata[i]);
    for (unsigned i = 0; i < supervisor->jobs->len; i++)
        kept_job_stop(supervisor->jobs->pdata[i]);
    g_ptr_array_unref(supervisor->pipelines);
    g_ptr_array_unref(supervisor->jobs);
    g_free(supervisor->fault);
}

Supervisor *supervisor_open(Arena *arena, const Session *session, Names projects, Error *err)
{
    Session *own = session_fork(arena, session);
    own->way_in = "schedule";
    Supervisor *supervisor = NEW(arena, Supervisor, own, .waker = waker_new(arena));
    supervisor->pipelines = g_ptr_array_new_with_free_func((GDestroyNotify)kept_pipeline_free);
    supervisor->jobs = g_ptr_array_new_with_free_func((GDestroyNotify)kept_job_free);
    OWN(arena, supervisor, close_supervisor);
    EACH (project, projects) {
        const char *path = bundle_absolute_path(arena, *project, NOWHERE);
        if (!store_exists(path))
            return fail(err, "PATH_NOT_FOUND", NOWHERE, "there is no project %s", *project);
        const char *folder =
            g_file_test(path, G_FILE_TEST_IS_DIR) ? path : store_parent(arena, path);
        PUSH(arena, supervisor->projects, path);
        PUSH(arena, supervisor->folders, folder);
        if (names_find(supervisor->distinct_folders, folder) < 0)
            PUSH(arena, supervisor->distinct_folders, folder);
    }
    look_at_files(supervisor, err);
    return err->code ? NULL : supervisor;
}

void supervisor_begin(Supervisor *supervisor)
{
    if (!supervisor->folders.len)
        return;
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    tend(supervisor);
    supervisor->thread = g_thread_new("supervisor", supervise, supervisor);
}

Names supervisor_folders(const Supervisor *supervisor)
{
    return supervisor->distinct_folders;
}

ServedPipelines supervisor_pipelines(Arena *arena, Supervisor *supervisor)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    ServedPipelines all = { 0 };
    for (unsigned i = 0; i < supervisor->pipelines->len; i++)
        PUSH(arena, all, kept_pipeline_show(arena, supervisor->pipelines->pdata[i]));
    return all;
}

ServedJobs supervisor_jobs(Arena *arena, Supervisor *supervisor)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    ServedJobs all = { 0 };
    for (unsigned i = 0; i < supervisor->jobs->len; i++)
        PUSH(arena, all, kept_job_show(arena, supervisor->jobs->pdata[i]));
    return all;
}

/* Anyone else is refused before anything is said of what is served. */
static bool admit(const Session *session, const char *action, const char *id, Error *err)
{
    return g_str_equal(session->user, OWNER_USER) ||
           runner_permit(session, action, id, (Options){ 0 }, err);
}

static KeptPipeline *find_pipeline(const Supervisor *supervisor, const Session *session,
                                   const char *action, const char *id, Error *err)
{
    if (!admit(session, action, id, err))
        return NULL;
    return pipeline_with_id(supervisor, id)
               ?: fail(err, "PIPELINE_NOT_FOUND", NOWHERE, "no served project has that pipeline");
}

static KeptJob *find_job(const Supervisor *supervisor, const Session *session, const char *action,
                         const char *id, Error *err)
{
    if (!admit(session, action, id, err))
        return NULL;
    return job_with_id(supervisor, id)
               ?: fail(err, "JOB_NOT_FOUND", NOWHERE, "no served project has that job");
}

bool supervisor_start_pipeline(Supervisor *supervisor, Session *session, const char *id,
                               PipelineStart start, Error *err)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    KeptPipeline *kept = find_pipeline(supervisor, session, "START PIPELINE", id, err);
    return kept && kept_pipeline_start(kept, session, start, err);
}

bool supervisor_stop_pipeline(Supervisor *supervisor, Session *session, const char *id, Error *err)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    KeptPipeline *kept = find_pipeline(supervisor, session, "STOP PIPELINE", id, err);
    if (!kept)
        return false;
    kept_pipeline_stop(kept);
    return runner_permit(session, "STOP PIPELINE", kept->shown.pipeline.name, (Options){ 0 }, err);
}

int64_t supervisor_run_job(Supervisor *supervisor, Session *session, const char *id,
                           Options parameters, Error *err)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    KeptJob *kept = find_job(supervisor, session, "RUN JOB", id, err);
    return kept ? kept_job_start(kept, session, (RunRequest){ .parameters = parameters }, err) : 0;
}

int64_t supervisor_resume_job(Supervisor *supervisor, Session *session, const char *id, int64_t run,
                              Error *err)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    KeptJob *kept = find_job(supervisor, session, "RESUME JOB", id, err);
    return kept ? kept_job_start(kept, session, (RunRequest){ .resumes = true, .run = run }, err)
                : 0;
}

bool supervisor_stop_job(Supervisor *supervisor, Session *session, const char *id, Error *err)
{
    G_MUTEX_AUTO_LOCK(&supervisor->lock, locked);
    KeptJob *kept = find_job(supervisor, session, "STOP JOB", id, err);
    if (!kept)
        return false;
    kept_job_stop(kept);
    return runner_permit(session, "STOP JOB", kept->edition->job->name, (Options){ 0 }, err);
}
