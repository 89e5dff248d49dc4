/* catalog/job_runs.c: runs and their tasks as rows of the catalog. A run's process holds a lock in
 * the run's folder, which is how others tell that it is alive. */
#include "catalog/job_runs.h"

#include "catalog/database.h"
#include "store/store.h"

#include <inttypes.h>

/* A run is forgotten once it is past both. */
#define KEPT_RUNS "1000"
#define KEPT_TIME (90 * G_TIME_SPAN_DAY)

static const char *state_names[] = {
    [RUN_RUNNING] = "RUNNING",     [RUN_SUCCEEDED] = "SUCCEEDED", [RUN_FAILED] = "FAILED",
    [RUN_TIMED_OUT] = "TIMED_OUT", [RUN_CANCELED] = "CANCELED",   [RUN_SKIPPED] = "SKIPPED",
    [RUN_EXCLUDED] = "EXCLUDED",
};

const char *run_state_name(RunState state)
{
    return state_names[state];
}

static RunState state_named(const char *name)
{
    int found = names_find((Names){ state_names, G_N_ELEMENTS(state_names) }, name);
    return found < 0 ? RUN_FAILED : found;
}

static char *run_folder(Arena *arena, const Catalog *catalog, int64_t run)
{
    return arena_printf(arena, "%s/Jobs/runs/%" PRId64, catalog->home, run);
}

static char *run_lock(Arena *arena, const Catalog *catalog, int64_t run)
{
    return store_join(arena, run_folder(arena, catalog, run), "lock");
}

char *catalog_job_folder(Arena *arena, const Catalog *catalog, const char *job)
{
    return arena_printf(arena, "%s/Jobs/%s", catalog->home, job);
}

char *catalog_task_output(Arena *arena, const Catalog *catalog, const TaskRun *task)
{
    return arena_printf(arena, "%s/%" PRId64 ".log", run_folder(arena, catalog, task->run),
                        task->id);
}

/* Its end is taken to be the last moment at which it is known to have lived. */
static bool mark_killed(Catalog *catalog, const char *run, Error *err)
{
    static const char *const statements[] = {
        "UPDATE task_runs SET state = 'FAILED', ended = started, message = ?2"
        " WHERE run = ?1 AND state = 'RUNNING'",
        "UPDATE job_runs SET state = 'FAILED', message = ?2, ended = max("
        " started, (SELECT coalesce(max(ended), 0) FROM task_runs WHERE run = ?1))"
        " WHERE id = ?1 AND state = 'RUNNING'",
        NULL,
    };
    const char *const *parameters = PARAMETERS(run, "the run's process was killed");
    return database_begin(catalog, err) &&
           database_end(catalog, database_run_all(catalog, statements, parameters, err), err);
}

static bool mark_dead_runs(Catalog *catalog, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows rows = { 0 };
    if (!database_run(arena, catalog, "SELECT id FROM job_runs WHERE state = 'RUNNING'", NULL,
                      &rows, err))
        return false;
    EACH (row, rows) {
        g_auto(Error) alive = { 0 };
        if (store_lock(arena, run_lock(arena, catalog, number_of(**row)), &alive) &&
            !mark_killed(catalog, **row, err))
            return false;
    }
    return true;
}

static bool read_tasks(Arena *arena, Catalog *catalog, const char *id, JobRun *run, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "SELECT id, key, attempt, state, started, ended, message, task_values"
                      " FROM task_runs WHERE run = ? ORDER BY id",
                      PARAMETERS(id), &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, run->tasks,
             (TaskRun){ number_of(row[0]), run->id, row[1], (int)number_of(row[2]),
                        state_named(row[3]), number_of(row[4]), number_of(row[5]), row[6],
                        row[7] });
    }
    return true;
}

bool catalog_list_job_runs(Arena *arena, Catalog *catalog, JobRunFilter filter, JobRuns *runs,
                           Error *err)
{
    Rows rows = { 0 };
    const char *sql = arena_printf(
        arena,
        "SELECT id, job, name, file, trigger_type, user, parameters, state, resumptions, triggered,"
        " started, ended, message FROM job_runs WHERE %s AND %s ORDER BY id DESC LIMIT ?3",
        filter.job ? "job = ?1" : "true", filter.run ? "id = ?2" : "true");
    if (!mark_dead_runs(catalog, err) ||
        !database_run(arena, catalog, sql,
                      PARAMETERS(filter.job, arena_number(arena, filter.run),
                                 arena_number(arena, filter.limit ?: -1)),
                      &rows, err))
        return false;
    EACH (each, rows) {
        const char **row = *each;
        PUSH(arena, *runs,
             (JobRun){ number_of(row[0]), row[1], row[2], row[3], row[4], row[5], row[6],
                       state_named(row[7]), (int)number_of(row[8]), number_of(row[9]),
                       number_of(row[10]), number_of(row[11]), row[12] });
        if (!filter.without_tasks && !read_tasks(arena, catalog, row[0], &LAST(*runs), err))
            return false;
    }
    return true;
}

static bool forget_old_runs(Catalog *catalog, const JobRun *newest, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Rows old = { 0 };
    if (!database_run(
            arena, catalog,
            "DELETE FROM job_runs WHERE started < ?2 AND id IN (SELECT id FROM job_runs"
            " WHERE job = ?1 ORDER BY id DESC LIMIT 10 OFFSET " KEPT_RUNS ") RETURNING id",
            PARAMETERS(newest->job, arena_number(arena, newest->started - KEPT_TIME)), &old, err))
        return false;
    EACH (row, old)
        if (!database_run(NULL, catalog, "DELETE FROM task_runs WHERE run = ?", *row, NULL, err) ||
            !store_delete_tree(run_folder(arena, catalog, number_of(**row)), err))
            return false;
    return true;
}

static bool insert_run(Arena *arena, Catalog *catalog, JobRun *run, Error *err)
{
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "INSERT INTO job_runs (job, name, file, trigger_type, user, parameters,"
                      " state, triggered, started) VALUES (?,?,?,?,?,?,'RUNNING',?,?) RETURNING id",
                      PARAMETERS(run->job, run->name, run->file, run->trigger, run->user,
                                 run->parameters, arena_number(arena, run->triggered),
                                 arena_number(arena, run->started)),
                      &rows, err))
        return false;
    run->id = number_of(rows.items[0][0]);
    return store_lock_waiting(arena, run_lock(arena, catalog, run->id), err) &&
           forget_old_runs(catalog, run, err);
}

bool catalog_begin_job_run(Arena *arena, Catalog *catalog, JobRun *run, Error *err)
{
    run->state = RUN_RUNNING;
    run->ended = 0;
    run->message = NULL;
    if (!run->id)
        return database_begin(catalog, err) &&
               database_end(catalog, insert_run(arena, catalog, run, err), err);
    return store_lock_waiting(arena, run_lock(arena, catalog, run->id), err);
}

/* A task that is known to have succeeded is not run again, so these must survive a power cut. */

bool catalog_save_job_run(Catalog *catalog, const JobRun *run, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    return database_change(catalog,
                           "UPDATE job_runs SET state = ?, ended = ?, message = ?, parameters = ?,"
                           " resumptions = ? WHERE id = ?",
                           PARAMETERS(run_state_name(run->state), arena_number(arena, run->ended),
                                      run->message, run->parameters,
                                      arena_number(arena, run->resumptions),
                                      arena_number(arena, run->id)),
                           err);
}

bool catalog_save_task_run(Catalog *catalog, TaskRun *task, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *const *parameters =
        PARAMETERS(run_state_name(task->state), arena_number(arena, task->ended), task->message,
                   task->values, arena_number(arena, task->id ?: task->run), task->key,
                   arena_number(arena, task->attempt), arena_number(arena, task->started));
    if (task->id)
        return database_change(
            catalog,
            "UPDATE task_runs SET state = ?, ended = ?, message = ?, task_values = ? WHERE id = ?",
            parameters, err);
    Rows rows = { 0 };
    if (!database_run(arena, catalog,
                      "INSERT INTO task_runs (state, ended, message, task_values, run, key,"
                      " attempt, started) VALUES (?,?,?,?,?,?,?,?) RETURNING id",
                      parameters, &rows, err))
        return false;
    task->id = number_of(rows.items[0][0]);
    return true;
}
