/* connect/udf/apply.c: runs a PLAN_APPLY. To DuckDB it is a source of rows.
 *
 *   the input, a query of its own ─► jobs ─► a driver for each worker ─► results in order
 *
 * Every queue is bounded, so whichever part is ahead waits. */
#include "connect/udf/input.h"
#include "exec/emit.h"

enum { JOBS_PER_DRIVER = 2, RESULTS_PER_JOB = 32, CANCEL_CHECK_US = 20000 };

/* What the query keeps of the node. */
typedef struct Site {
    const Plan *apply;
    const Session *session;
    const char *input_sql;
    const Type *input_schema;
    int most_drivers;
    GMutex lock; /* over the arena */
    Arena *arena;
} Site;

typedef struct Result {
    Arena *arena; /* holds this too */
    Batch *rows;
} Result;

/* An input, and the rows that a worker gives before it asks for another. */
typedef struct Job {
    GString *input; /* NULL stands for the end of the input */
    GQueue results;
    bool done;
} Job;

typedef struct Run {
    const Site *site;
    Duck *duck; /* is cancelled to stop the run */
    UdfInput *input;
    GThread *feeder;
    GSList *drivers; /* their threads, which only the feeder adds to */

    /* The reader's: */
    Result *shown;
    Batch view;
    int64_t rows_shown;

    GMutex lock; /* over the rest */
    GCond changed;
    GQueue jobs;                /* in the order of their results */
    GQueue waiting;             /* those of them that no driver has taken */
    int started, running, idle; /* drivers */
    bool fed;
    Error error;
} Run;

static void result_free(void *result)
{
    arena_free(((Result *)result)->arena);
}

static void job_free(void *data)
{
    Job *job = data;
    if (job->input)
        g_string_free(job->input, true);
    g_queue_clear_full(&job->results, result_free);
    g_free(job);
}

/* Waits for a change, with the lock held. False if the run has stopped. */
static bool await(Run *run)
{
    if (!duck_is_cancelled(run->duck))
        g_cond_wait_until(&run->changed, &run->lock, g_get_monotonic_time() + CANCEL_CHECK_US);
    return !duck_is_cancelled(run->duck);
}

/* Keeps the first error, if one is given. */
static void stop(Run *run, Error *err)
{
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    if (err && !run->error.code)
        error_move(&run->error, err);
    duck_cancel(run->duck);
    g_cond_broadcast(&run->changed);
}

/* Ends a driver's job, if it has one, and gives it the next. NULL if the run has stopped. */
static Job *next_job(Run *run, Job *ended)
{
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    if (ended) {
        ended->done = true;
        run->idle++;
        g_cond_broadcast(&run->changed);
    }
    while (!run->waiting.length && !run->fed)
        if (!await(run))
            return NULL;
    run->idle--;
    if (run->waiting.length)
        return g_queue_pop_head(&run->waiting);
    g_queue_push_tail(&run->jobs, g_new0(Job, 1));
    return g_queue_peek_tail(&run->jobs);
}

static bool add_result(Run *run, Job *job, Result *result, Error *err)
{
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    g_queue_push_tail(&job->results, result);
    g_cond_broadcast(&run->changed);
    while (job->results.length >= RESULTS_PER_JOB && await(run))
        continue;
    return duck_check_cancelled(run->duck, err);
}

static bool do_job(Run *run, UdfTask *task, Job *job, Error *err)
{
    if (!(job->input ? udf_task_feed(task, job->input, err) : udf_task_close_input(task, err)))
        return false;
    const Type *schema = udf_of(run->site->apply->exprs.items[0])->result;
    for (;;) {
        g_autoptr(Arena) arena = arena_new();
        Result *result = NEW(arena, Result, arena);
        if (!udf_task_read(arena, task, schema, &result->rows, err))
            return false;
        if (!result->rows)
            return true;
        arena = NULL;
        if (!add_result(run, job, result, err))
            return false;
    }
}

/* The jobs that a driver takes are one partition, and one run of the function. If that returns
 * early, the rest of its partition is dropped. */
static void *drive(void *data)
{
    Run *run = data;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    UdfTask *task = udf_task_new(arena, run->site->apply->exprs.items[0], run->site->session->zone,
                                 g_atomic_int_add(&run->started, 1), run->duck);
    Job *job = next_job(run, NULL);
    for (bool first = true; job; job = next_job(run, job), first = false) {
        bool is_wanted = first ? job->input != NULL : udf_task_is_running(task);
        if (is_wanted && !do_job(run, task, job, &err))
            stop(run, &err);
        if (!job->input || duck_is_cancelled(run->duck))
            break;
    }
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    if (job)
        job->done = true;
    run->running--;
    g_cond_broadcast(&run->changed);
    return NULL;
}

static bool add_job(void *data, GString *frames, Error *err)
{
    Run *run = data;
    Job *job = g_new0(Job, 1);
    job->input = frames;
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    g_queue_push_tail(&run->jobs, job);
    g_queue_push_tail(&run->waiting, job);
    if (run->waiting.length > run->idle && run->running < run->site->most_drivers) {
        run->running++;
        run->idle++;
        run->drivers = g_slist_prepend(run->drivers, g_thread_new("python", drive, run));
    }
    g_cond_broadcast(&run->changed);
    while (run->jobs.length > JOBS_PER_DRIVER * run->site->most_drivers && await(run))
        continue;
    return duck_check_cancelled(run->duck, err);
}

static void *feed(void *data)
{
    Run *run = data;
    const Site *site = run->site;
    g_auto(Error) err = { 0 };
    if (!duck_query(run->duck, site->input_sql, site->input_schema, udf_input_add, run->input,
                    &err) ||
        !udf_input_flush(run->input, &err))
        stop(run, &err);
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    run->fed = !duck_is_cancelled(run->duck);
    g_cond_broadcast(&run->changed);
    return NULL;
}

static void join_thread(void *thread)
{
    g_thread_join(thread);
}

static void end_run(Run *run)
{
    stop(run, NULL);
    g_thread_join(run->feeder);
    g_slist_free_full(run->drivers, join_thread);
    g_clear_pointer(&run->shown, result_free);
    g_queue_clear(&run->waiting);
    g_queue_clear_full(&run->jobs, job_free);
    error_clear(&run->error);
}

/* The run lives in the site's arena, so that it ends after DuckDB's query and not inside it. */
static void *start_run(void *data, [[maybe_unused]] Arena *scan,
                       [[maybe_unused]] const bool *wanted)
{
    Site *site = data;
    G_MUTEX_AUTO_LOCK(&site->lock, locked);
    Arena *arena = site->arena;
    int width = site->apply->outputs.len + 1;
    Run *run = NEW(arena, Run, site, duck_fork(arena, site->session->duck),
                   .view = { 0, width, NEW_ARRAY(arena, Column, width) });
    run->view.columns[width - 1] =
        (Column){ type_of(T_LONG), .values = NEW_ARRAY(arena, int64_t, BATCH_ROWS) };
    run->input = udf_input_new(arena_child(arena), site->apply, site->session, add_job, run);
    run->feeder = g_thread_new("python input", feed, run);
    return OWN(arena, run, end_run);
}

/* Sets run->shown to the next result, or leaves it NULL after the last. */
static bool take_result(Run *run, Error *err)
{
    G_MUTEX_AUTO_LOCK(&run->lock, locked);
    while (!duck_is_cancelled(run->duck)) {
        Job *job = g_queue_peek_head(&run->jobs);
        if (!job && run->fed && !run->running)
            return true;
        if (!job || (!job->done && !job->results.length)) {
            await(run);
            continue;
        }
        g_cond_broadcast(&run->changed);
        if ((run->shown = g_queue_pop_head(&job->results)))
            return true;
        job_free(g_queue_pop_head(&run->jobs));
    }
    if (!run->error.code)
        return duck_check_cancelled(run->duck, err);
    error_move(err, &run->error);
    return false;
}

static bool next_rows(void *state, [[maybe_unused]] Arena *arena, [[maybe_unused]] void **local,
                      const Batch **batch, Error *err)
{
    Run *run = state;
    *batch = NULL;
    g_clear_pointer(&run->shown, result_free);
    if (!take_result(run, err))
        return false;
    if (!run->shown)
        return true;
    const Batch *rows = run->shown->rows;
    memcpy(run->view.columns, rows->columns, sizeof(Column) * rows->width);
    Column *arrival = &run->view.columns[rows->width];
    run->view.rows = arrival->rows = rows->rows;
    for (int64_t row = 0; row < rows->rows; row++)
        VALUES(int64_t, arrival)[row] = run->rows_shown++;
    *batch = &run->view;
    return true;
}

void udf_emit_apply(Emitter *out, const Plan *apply)
{
    enum { GUESSED_ROWS = 100000 };
    Arena *arena = out->arena;
    Plan *input = udf_input_query(arena, apply);
    Emitter inner = { arena, out->session, arena_string(arena), out->err };
    emit_outputs(&inner, input, input->outputs);
    bool is_whole = (udf_of(apply->exprs.items[0])->shape == UDF_TABLE && !apply->keys.len) ||
                    options_get(apply->options, "partitions");
    Site *site = NEW(arena, Site, apply, out->session, inner.sql->str, plan_schema(arena, input),
                     is_whole ? 1 : duck_threads(out->session->duck), .arena = arena_child(arena));
    Plan columns = { .outputs = VEC_COPY(arena, apply->outputs) };
    PUSH(arena, columns.outputs, apply->arrival);
    BatchSource source = { plan_schema(arena, &columns), GUESSED_ROWS,      .max_threads = 1,
                           .start = start_run,           .next = next_rows, .data = site };
    emit_batch_source(out, &source, columns.outputs);
}
