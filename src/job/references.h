/* job/references.h: the {{references}} in a job's values, such as {{job.parameters.day}}. */
#pragma once
#include "catalog/job_runs.h"
#include "job/job.h"

typedef struct RunFacts {
    const Job *job;
    const JobRun *run;
    Options parameters;
    const TaskRun *latest; /* of each of the job's tasks; its id is 0 if there is none */
    int task;              /* the one that starts, or -1 */
} RunFacts;

/* Text in braces that names nothing of a job's stays as it is. */
[[nodiscard]] const char *references_fill(Arena *arena, const RunFacts *facts, Setting value,
                                          Error *err);
/* Refuses those that could have a value in no run. */
[[nodiscard]] bool references_check(const Job *job, Error *err);
