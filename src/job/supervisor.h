/* job/supervisor.h: the projects that `serve` keeps: it follows their files, starts their jobs when
 * due, and keeps their continuous pipelines running. Any thread may call these. What they give is
 * a copy, in the arena. The history of jobs is in catalog/job_runs.h, and of pipelines in their
 * event logs. Times are microseconds since 1970, and 0 for none. */
#pragma once
#include "job/job.h"

typedef struct Supervisor Supervisor;

/* Each project is a folder or a file in one. A file that is wrong now is an error; one that goes
 * wrong later is a `fault`. Freeing the arena stops whatever runs, and waits for it. */
[[nodiscard]] Supervisor *supervisor_open(Arena *arena, const Session *session, Names projects,
                                          Error *err);
/* Nothing starts by itself before this. */
void supervisor_begin(Supervisor *supervisor);

/* The projects' folders, as absolute paths. They never change. */
Names supervisor_folders(const Supervisor *supervisor);

typedef enum ServedState {
    SERVED_IDLE,
    SERVED_RUNNING,
    SERVED_STOPPING,
    SERVED_RESTARTING, /* a continuous pipeline that failed, and waits for `restart_at` */
    SERVED_FAILED,     /* its last update did */
} ServedState;

typedef struct ServedPipeline {
    const char *id; /* catalog_pipeline_uuid */
    PipelineId pipeline;
    SpecRequest request; /* for spec_load */
    const char *folder;  /* of its project */
    const char *fault;   /* why its spec cannot be read now, or NULL */
    /* Of the updates that this server started; one that another process runs is only in the log. */
    ServedState state;
    bool continuous; /* the running update, else the spec */
    int64_t started, ended, restart_at;
    int restarts;
    const char *output_file; /* what the last one printed, or NULL */
    const char *message;     /* the error that it ended with, or NULL */
} ServedPipeline;
typedef VEC(ServedPipeline) ServedPipelines;

typedef struct ServedJob {
    const Job *job;     /* as it was last read without a fault */
    const char *folder; /* of its project */
    const char *fault;  /* why its file cannot be read now, or NULL; it does not run meanwhile */
    int64_t next_run;   /* by its schedule */
    int64_t running;    /* the id of the run that this server has under way, or 0 */
} ServedJob;
typedef VEC(ServedJob) ServedJobs;

ServedPipelines supervisor_pipelines(Arena *arena, Supervisor *supervisor);
ServedJobs supervisor_jobs(Arena *arena, Supervisor *supervisor);

/* The rest refuse any session but the owner's, write the audit log, and return without waiting. */

[[nodiscard]] bool supervisor_start_pipeline(Supervisor *supervisor, Session *session,
                                             const char *id, PipelineStart start, Error *err);
/* A continuous one then stays stopped until it is started. */
[[nodiscard]] bool supervisor_stop_pipeline(Supervisor *supervisor, Session *session,
                                            const char *id, Error *err);

/* These two give the run's id, or 0. */
[[nodiscard]] int64_t supervisor_run_job(Supervisor *supervisor, Session *session, const char *id,
                                         Options parameters, Error *err);
/* Goes on with a failed run: the tasks that succeeded are not run again. */
[[nodiscard]] int64_t supervisor_resume_job(Supervisor *supervisor, Session *session,
                                            const char *id, int64_t run, Error *err);
[[nodiscard]] bool supervisor_stop_job(Supervisor *supervisor, Session *session, const char *id,
                                       Error *err);
