/* bind/authorship.h: the run and the code that a session's commits come from. */
#pragma once
#include "base/error.h"
#include "base/names.h"

/* Names a folder with a task.json, for a process that is a job's task. */
#define TASK_VARIABLE "LOCHAN_TASK"

typedef struct Authorship {
    const char *run_id;
    const char *pipeline;    /* its name, or NULL */
    const char *source_hash; /* of a pipeline's or a notebook's files, or NULL */
    Options parameters;      /* that the run was given, with stars for secrets */
    Span statement;          /* the SQL that is running, if any */
    /* Of a job's task, or NULLs: */
    const char *job_id, *job_name, *job_run_id, *task_run_id, *job_file;
} Authorship;

/* Of a new run without source files, in the job that this process works for, if any. */
Authorship authorship_new(Arena *arena);
/* Sets the SHA-256 of the files' bytes, one after another. */
[[nodiscard]] bool authorship_hash_sources(Arena *arena, Authorship *run, Names files, Error *err);
void authorship_add_parameters(Arena *arena, Authorship *run, Options parameters);
