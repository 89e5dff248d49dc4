/* job/job.h: a job as its file defines it: tasks in dependency order, and what triggers it.
 * Texts may still hold {{references}}, which are filled in when a task starts. */
#pragma once
#include "bind/session.h"
#include "pipeline/spec.h"

enum { MOST_TASKS = 1000 };

/* A JobRun's trigger. */
#define TRIGGERED_CONTINUOUSLY "continuous"

typedef enum TaskKind {
    TASK_PIPELINE,
    TASK_NOTEBOOK,
    TASK_SQL,
    TASK_PYTHON,
    TASK_CONDITION,
} TaskKind;

typedef enum RunIf {
    IF_ALL_SUCCESS,
    IF_AT_LEAST_ONE_SUCCESS,
    IF_NONE_FAILED,
    IF_ALL_DONE,
    IF_AT_LEAST_ONE_FAILED,
    IF_ALL_FAILED,
} RunIf;

typedef struct Dependency {
    int task;            /* its position in the job, which is before that of the dependent */
    const char *outcome; /* of a condition, "true" or "false"; else NULL */
} Dependency;

typedef enum Comparison {
    IS_EQUAL,
    IS_NOT_EQUAL,
    IS_GREATER,
    IS_AT_LEAST,
    IS_LESS,
    IS_AT_MOST
} Comparison;

typedef struct PipelineStart {
    bool continuous; /* though the spec does not say so */
    bool full_refresh_all;
    Names refresh, full_refresh; /* tables */
    bool force;                  /* the full refresh, though input is gone */
} PipelineStart;

typedef struct JobTask {
    const char *key;
    TaskKind kind;
    Span span;
    VEC(Dependency) depends_on;
    RunIf run_if;
    bool disabled;
    int max_retries;                 /* -1 for no limit */
    int64_t retry_interval, timeout; /* microseconds; 0 for none */
    bool retry_on_timeout;
    const char *path;     /* absolute: the notebook, script or pipeline's spec */
    Settings parameters;  /* a script's have no keys; a condition's are its two operands */
    Options conf;         /* its cluster's spark_conf */
    Options environment;  /* its cluster's spark_env_vars */
    Names dependencies;   /* Python packages */
    SpecRequest pipeline; /* of a pipeline task */
    PipelineStart start;
    Comparison comparison; /* of a condition */
} JobTask;

typedef enum TriggerKind {
    TRIGGER_NONE,
    TRIGGER_CRON,
    TRIGGER_PERIODIC,
    TRIGGER_FILES,
    TRIGGER_CONTINUOUS,
} TriggerKind;

typedef struct JobTrigger {
    TriggerKind kind;
    bool paused;
    const char *text; /* for people: "0 0 6 * * ? (Asia/Kolkata)", "every 2 hours"... */
    const struct Cron *cron;
    GTimeZone *zone;
    const char *folder; /* where files arrive, as it is written */
    int64_t interval;   /* the period; for files, the least time between runs */
    int64_t quiet;      /* how long files must have stopped arriving */
} JobTrigger;

typedef struct JobRequest {
    const char *path;   /* a file, or a folder with one job */
    const char *key;    /* which job, by its key or name; may be NULL if there is only one */
    const char *target; /* of a bundle; NULL for its default */
    Options variables;  /* of a bundle */
} JobRequest;

typedef struct Job {
    const char *id; /* a number that follows from its file and key */
    const char *name;
    const char *file;    /* the real path of the file that defines it */
    const char *key;     /* in its bundle; NULL for a bare job */
    Settings parameters; /* with their defaults */
    VEC(JobTask) tasks;
    int64_t timeout;
    bool queues; /* a run that is due while another runs waits for it */
    JobTrigger trigger;
    bool asks_to_notify; /* in Databricks' lists of addresses, which lochan does not use */
} Job;

[[nodiscard]] const Job *job_load(Arena *arena, const JobRequest *request, Error *err);
/* "pipeline", "notebook" and so on. */
const char *task_kind_name(TaskKind kind);
/* "nightly: 0 0 6 * * ? (UTC), paused" */
const char *job_schedule_text(Arena *arena, const Job *job);
/* For each of the job's tasks, whether `task` depends on it, directly or not. */
const bool *job_upstream(Arena *arena, const Job *job, int task);

typedef struct FileContents {
    VEC(JobRequest) jobs;
    VEC(SpecRequest) pipelines;
} FileContents;

/* Adds what the file defines, without checking any of it. */
[[nodiscard]] bool job_list_file(Arena *arena, const JobRequest *request, FileContents *contents,
                                 Error *err);
