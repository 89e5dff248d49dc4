/* job/runner.h: one run of a job. Across all processes, a job has one at a time. */
#pragma once
#include "job/child.h"
#include "job/job.h"

typedef struct Runner Runner;

typedef struct RunRequest {
    const char *trigger; /* NULL for one that a person starts */
    int64_t triggered;   /* when it was due; 0 for now */
    Options parameters;  /* in place of the job's defaults, or of the resumed run's */
    bool resumes;
    int64_t run; /* which to resume; 0 for the last */
    bool waits;  /* for a run that is under way; else that is JOB_ALREADY_RUNNING */
} RunRequest;

/* Called from the tasks' threads. Any may be empty. */
typedef struct RunListener {
    void (*task_changed)(void *data, const TaskRun *task);
    Echo echo; /* its `data` serves both */
} RunListener;

/* Refuses any session but the owner's, and writes the audit log either way. */
[[nodiscard]] bool runner_permit(const Session *session, const char *action, const char *object,
                                 Options details, Error *err);

/* Records the run, which is the job's only one until the arena is freed. The session, whose
 * settings every task gets, and the job must last as long. */
[[nodiscard]] Runner *runner_begin(Arena *arena, const Session *session, const Job *job,
                                   RunRequest request, Error *err);
/* Without its tasks. */
const JobRun *runner_record(const Runner *runner);
/* Of each of the job's tasks, its last attempt, whose id is 0 if there is none yet. */
const TaskRun *runner_tasks(const Runner *runner);
/* Returns when all tasks have ended. False only if the history could not be written. */
[[nodiscard]] bool runner_run(Runner *runner, RunListener listener, Error *err);
/* From any thread, or a signal handler. */
void runner_stop(const Runner *runner);
