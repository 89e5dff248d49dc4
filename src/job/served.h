/* job/served.h: the pipelines and jobs that a supervisor keeps. Private to job/.
 * Each function here is called under the supervisor's lock, which the threads of errands never
 * take. */
#pragma once
#include "base/waker.h"
#include "job/arrivals.h"
#include "job/runner.h"
#include "job/supervisor.h"

/* A file's contents as they were read once; it lasts while anything refers to it. */
typedef struct Edition {
    Arena *arena;
    const Job *job;
    const Spec *spec;
} Edition;

Edition *edition_new(void);
/* Keeps it until the arena is freed. */
const Edition *edition_hold(Arena *arena, Edition *edition);
void edition_release(Edition *edition);

/* Replaces *fault with the error's text, or with NULL, and says so if it is new. */
void served_note_fault(char **fault, const Error *err);
/* How long to wait before a restart, given how many have failed in a row, which it counts. */
int64_t served_backoff(int *failures, int64_t lasted);

/* A thread that does one run or update, with all that it uses. */
typedef struct Errand {
    Arena *arena; /* NULL while there is none */
    GThread *thread;
    Waker *waker; /* the supervisor's */
    int done;     /* atomic */
} Errand;

/* The last thing that its thread does. */
void *errand_end(Errand *errand);

typedef struct KeptPipeline {
    Arena *arena;
    const Session *session;
    ServedPipeline shown; /* without its texts that change, which follow */
    char *fault, *message;
    Edition *edition;
    char *stamp, *started_stamp; /* of its files: now, and when its last update began */
    bool keeps_going, is_gone;
    int failures;
    Errand errand;
    ChildCommand command;
    RunState ending;
    const char *ending_message;
} KeptPipeline;

/* Takes over the edition. */
KeptPipeline *kept_pipeline_new(const Session *session, Waker *waker, const char *folder,
                                const SpecRequest *request, Edition *edition);
/* Stops its update, and waits for that. */
void kept_pipeline_free(KeptPipeline *kept);
void kept_pipeline_reread(KeptPipeline *kept);
/* Takes note of an update that has ended, and starts one that is due. */
void kept_pipeline_tend(KeptPipeline *kept, int64_t now);
[[nodiscard]] bool kept_pipeline_start(KeptPipeline *kept, const Session *session,
                                       PipelineStart start, Error *err);
void kept_pipeline_stop(KeptPipeline *kept);
ServedPipeline kept_pipeline_show(Arena *arena, const KeptPipeline *kept);

typedef struct KeptJob {
    Arena *arena;
    const Session *session;
    const char *folder;
    JobRequest request;
    char *fault, *trigger_fault;
    Edition *edition;
    bool is_gone;
    /* Of its trigger, which one server at a time keeps: */
    Arena *watch; /* holds that right; NULL without it */
    Arrivals *arrivals;
    int64_t due, last_start;
    bool noted_skip, is_held; /* a continuous job that was stopped is held until it is run */
    int failures;
    Errand errand;
    Runner *runner;
} KeptJob;

/* The same for a job. */
KeptJob *kept_job_new(const Session *session, Waker *waker, const char *folder,
                      const JobRequest *request, Edition *edition);
void kept_job_free(KeptJob *kept);
void kept_job_reread(KeptJob *kept);
void kept_job_tend(KeptJob *kept, int64_t now);
/* The run's id, or 0. */
[[nodiscard]] int64_t kept_job_start(KeptJob *kept, const Session *session, RunRequest request,
                                     Error *err);
void kept_job_stop(KeptJob *kept);
ServedJob kept_job_show(Arena *arena, const KeptJob *kept);
