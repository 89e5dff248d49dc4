/* web/jobs.c: joins the supervisor's jobs with the history of runs. */
#include "web/jobs.h"

#include "catalog/job_runs.h"
#include "store/store.h"

enum { SEARCHED_RUNS = 500, LISTED_RUNS = 20, DESCRIBED_RUNS = 100, MOST_OUTPUT_BYTES = 256 << 10 };

static const ServedJob *with_id(ServedJobs jobs, const char *id)
{
    EACH (served, jobs)
        if (g_str_equal(served->job->id, id))
            return served;
    return NULL;
}

bool jobs_all(const Exchange *exchange, ServedJobs *all, Error *err)
{
    Arena *arena = exchange->arena;
    *all = supervisor_jobs(arena, exchange->web->options.supervisor);
    JobRuns runs = { 0 };
    if (!catalog_list_job_runs(arena, exchange->session->catalog,
                               (JobRunFilter){ .limit = SEARCHED_RUNS, .without_tasks = true },
                               &runs, err))
        return false;
    EACH (run, runs)
        if (!with_id(*all, run->job))
            PUSH(arena, *all,
                 (ServedJob){
                     NEW(arena, Job, .id = run->job, .name = run->name, .file = run->file) });
    return true;
}

static void describe_outcome(json_object *json, RunState state, int64_t started, int64_t ended,
                             const char *message)
{
    json_set_string(json, "state", run_state_name(state));
    json_set_time(json, "started", started);
    json_set_time(json, "ended", ended);
    json_set_string(json, "message", message);
}

static void describe_run(json_object *json, const JobRun *run)
{
    json_set_integer(json, "id", run->id);
    describe_outcome(json, run->state, run->started, run->ended, run->message);
    json_set_string(json, "trigger", run->trigger);
    json_set_integer(json, "resumptions", run->resumptions);
    json_set_boolean(json, "can_resume", run_state_is_failure(run->state));
    json_object_object_add(json, "parameters", json_tokener_parse(run->parameters ?: "{}"));
    json_object *attempts = json_add_array(json, "attempts");
    EACH (task, run->tasks) {
        json_object *attempt = json_push_object(attempts);
        json_set_integer(attempt, "id", task->id);
        json_set_string(attempt, "task", task->key);
        json_set_integer(attempt, "number", task->attempt);
        describe_outcome(attempt, task->state, task->started, task->ended, task->message);
    }
}

static void describe_tasks(json_object *tasks, const Job *job)
{
    EACH (task, job->tasks) {
        json_object *json = json_push_object(tasks);
        json_set_string(json, "key", task->key);
        json_set_string(json, "kind", task_kind_name(task->kind));
        json_object *inputs = json_add_array(json, "depends_on");
        EACH (dependency, task->depends_on)
            json_object_array_add(inputs,
                                  json_object_new_string(job->tasks.items[dependency->task].key));
    }
}

static bool describe_job(const Exchange *exchange, json_object *json, const ServedJob *served,
                         int most_runs, Error *err)
{
    const Job *job = served->job;
    json_set_string(json, "id", job->id);
    json_set_string(json, "name", job->name);
    json_set_string(json, "file", job->file);
    json_set_string(json, "fault", served->fault);
    json_set_string(json, "trigger", job->trigger.kind == TRIGGER_NONE ? NULL : job->trigger.text);
    json_set_boolean(json, "is_paused", job->trigger.paused);
    json_set_time(json, "next_run", served->next_run);
    json_set_boolean(json, "is_served", served->folder);
    json_set_boolean(json, "can_stop", served->running);
    json_object *parameters = json_add_object(json, "parameters");
    EACH (parameter, job->parameters)
        json_set_string(parameters, parameter->key, parameter->value);
    describe_tasks(json_add_array(json, "tasks"), job);
    JobRuns runs = { 0 };
    if (!catalog_list_job_runs(exchange->arena, exchange->session->catalog,
                               (JobRunFilter){ job->id, .limit = most_runs }, &runs, err))
        return false;
    json_object *list = json_add_array(json, "runs");
    EACH (run, runs)
        describe_run(json_push_object(list), run);
    return true;
}

bool jobs_list(Exchange *exchange, Error *err)
{
    ServedJobs all;
    if (!jobs_all(exchange, &all, err))
        return false;
    json_object *list = json_add_array(reply_object(exchange), "jobs");
    EACH (served, all)
        if (!describe_job(exchange, json_push_object(list), served, LISTED_RUNS, err))
            return false;
    return true;
}

bool jobs_describe(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    ServedJobs all;
    if (!id || !jobs_all(exchange, &all, err))
        return false;
    const ServedJob *served = with_id(all, id);
    if (!served)
        return fail(err, "JOB_NOT_FOUND", NOWHERE, "there is no such job");
    return describe_job(exchange, reply_object(exchange), served, DESCRIBED_RUNS, err);
}

static bool reply_with_end_of(Exchange *exchange, const char *path, Error *err)
{
    StoreEntry file = { 0 };
    if (store_exists(path) && !store_stat(path, &file, err))
        return false;
    int size = MIN(file.size, MOST_OUTPUT_BYTES);
    char *text = arena_alloc(exchange->arena, size + 1);
    if (size && !store_read_at(path, file.size - size, text, size, err))
        return false;
    json_object *reply = reply_object(exchange);
    json_object_object_add(reply, "output", json_object_new_string_len(text, size));
    json_set_boolean(reply, "truncated", size < file.size);
    return true;
}

bool jobs_output(Exchange *exchange, Error *err)
{
    Catalog *catalog = exchange->session->catalog;
    JobRunFilter filter = { .run = exchange_number(exchange, "run"), .limit = 1 };
    JobRuns runs = { 0 };
    if (filter.run && !catalog_list_job_runs(exchange->arena, catalog, filter, &runs, err))
        return false;
    EACH (run, runs)
        EACH (task, run->tasks)
            if (task->id == exchange_number(exchange, "attempt"))
                return reply_with_end_of(exchange,
                                         catalog_task_output(exchange->arena, catalog, task), err);
    return fail(err, "JOB_RUN_NOT_FOUND", NOWHERE, "there is no such run or attempt");
}

static bool reply_with_run(Exchange *exchange, int64_t run)
{
    json_set_integer(reply_object(exchange), "run", run);
    return run;
}

bool jobs_run(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    Options parameters = { 0 };
    return id && exchange_options(exchange, "parameters", &parameters, err) &&
           reply_with_run(exchange, supervisor_run_job(exchange->web->options.supervisor,
                                                       exchange->session, id, parameters, err));
}

bool jobs_resume(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    return id && reply_with_run(exchange, supervisor_resume_job(
                                              exchange->web->options.supervisor, exchange->session,
                                              id, exchange_number(exchange, "run"), err));
}

bool jobs_stop(Exchange *exchange, Error *err)
{
    const char *id = exchange_require(exchange, "id", err);
    return id &&
           supervisor_stop_job(exchange->web->options.supervisor, exchange->session, id, err) &&
           reply_object(exchange);
}
