/* bind/system/jobs.c: the history of jobs, under the names that Databricks' system tables have. */
#include "bind/system_table.h"

#include "base/datetime.h"
#include "catalog/job_runs.h"

#include <inttypes.h>

static const char *number(const SystemRows *rows, int64_t value)
{
    return arena_number(rows->arena, value);
}

static const char *instant(const SystemRows *rows, int64_t time)
{
    char *text = arena_alloc(rows->arena, DATETIME_TEXT_MAX);
    timestamp_format_iso(text, time, NULL, 6, true);
    return time ? text : NULL;
}

static bool fill_runs(SystemRows *rows, Error *err)
{
    JobRuns runs = { 0 };
    if (!catalog_list_job_runs(rows->arena, rows->catalog, (JobRunFilter){ 0 }, &runs, err))
        return false;
    EACH (run, runs)
        SYSTEM_ROW(rows, run->job, run->name, number(rows, run->id), instant(rows, run->started),
                   instant(rows, run->ended), run_state_name(run->state), run->message,
                   OWN(rows->arena, g_ascii_strup(run->trigger, -1), g_free),
                   instant(rows, run->triggered), run->user, run->parameters,
                   number(rows, run->resumptions), run->file);
    return true;
}

static bool fill_tasks(SystemRows *rows, Error *err)
{
    JobRuns runs = { 0 };
    if (!catalog_list_job_runs(rows->arena, rows->catalog, (JobRunFilter){ 0 }, &runs, err))
        return false;
    EACH (run, runs)
        EACH (task, run->tasks)
            SYSTEM_ROW(rows, run->job, run->name, number(rows, run->id), number(rows, task->id),
                       task->key, number(rows, task->attempt), instant(rows, task->started),
                       instant(rows, task->ended), run_state_name(task->state), task->message,
                       task->values);
    return true;
}

#define PERIOD                                                                                     \
    "period_start_time TIMESTAMP, period_end_time TIMESTAMP, result_state STRING, message STRING"

/* A message is what a task printed, which may be any data. */
const SystemTable job_tables[] = {
    { "lakeflow", "job_run_timeline", "A row for each run of a job",
      "job_id STRING, job_name STRING, run_id BIGINT, " PERIOD ", trigger_type STRING, "
      "trigger_time TIMESTAMP, run_as STRING, job_parameters STRING, repair_count INT, "
      "job_file STRING",
      fill_runs, .needs_grant = true },
    { "lakeflow", "job_task_run_timeline", "A row for each attempt at a job's task",
      "job_id STRING, job_name STRING, job_run_id BIGINT, run_id BIGINT, task_key STRING, "
      "attempt INT, " PERIOD ", task_values STRING",
      fill_tasks, .needs_grant = true },
    { 0 },
};
