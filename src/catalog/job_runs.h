/* catalog/job_runs.h: the history of jobs. Times are microseconds since 1970, and 0 for none. */
#pragma once
#include "catalog/catalog.h"

typedef enum RunState {
    RUN_RUNNING,
    RUN_SUCCEEDED,
    RUN_FAILED,
    RUN_TIMED_OUT,
    RUN_CANCELED,
    RUN_SKIPPED,  /* a task whose upstream failed; a scheduled run that met another */
    RUN_EXCLUDED, /* a task whose condition was not met, which is no failure */
} RunState;

/* "RUNNING", "SUCCEEDED" and so on. */
const char *run_state_name(RunState state);
/* Whether it is a state from which a run can be resumed. */
static inline bool run_state_is_failure(RunState state)
{
    return state == RUN_FAILED || state == RUN_TIMED_OUT || state == RUN_CANCELED;
}

/* One attempt at a task, or the decision not to run it. */
typedef struct TaskRun {
    int64_t id, run;
    const char *key;
    int attempt; /* from 1, through retries and resumptions */
    RunState state;
    int64_t started, ended;
    const char *message; /* why it failed or did not run; a condition's outcome; or NULL */
    const char *values;  /* a JSON object of what it gave dbutils.jobs.taskValues, or NULL */
} TaskRun;

typedef struct JobRun {
    int64_t id;
    const char *job; /* the job's id */
    const char *name, *file;
    const char *trigger; /* "one_time", "periodic", "file_arrival" or "continuous" */
    const char *user;
    const char *parameters; /* a JSON object */
    RunState state;
    int resumptions;
    int64_t triggered, started, ended;
    const char *message; /* or NULL */
    VEC(TaskRun) tasks;  /* in the order in which they began */
} JobRun;
typedef VEC(JobRun) JobRuns;

typedef struct JobRunFilter {
    const char *job; /* NULL for all */
    int64_t run;     /* 0 for all */
    int limit;       /* 0 for all */
    bool without_tasks;
} JobRunFilter;

/* Newest first, with their tasks. A run whose process has died is marked as failed on the way. */
[[nodiscard]] bool catalog_list_job_runs(Arena *arena, Catalog *catalog, JobRunFilter filter,
                                         JobRuns *runs, Error *err);
/* The file with what an attempt printed. It is missing if the task started no process. */
char *catalog_task_output(Arena *arena, const Catalog *catalog, const TaskRun *task);
/* The folder for what else is kept about a job. */
char *catalog_job_folder(Arena *arena, const Catalog *catalog, const char *job);

/* Makes a run RUNNING, and alive until the arena is freed. One without an id is recorded and gets
 * one, and the job's oldest are forgotten. */
[[nodiscard]] bool catalog_begin_job_run(Arena *arena, Catalog *catalog, JobRun *run, Error *err);
/* Records what changes: its parameters, resumptions, state, end and message. */
[[nodiscard]] bool catalog_save_job_run(Catalog *catalog, const JobRun *run, Error *err);
/* Records an attempt as it is now; a new one gets its id. */
[[nodiscard]] bool catalog_save_task_run(Catalog *catalog, TaskRun *task, Error *err);
