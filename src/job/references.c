/* job/references.c: finds what a {{reference}} stands for. */
#include "job/references.h"

#include "base/datetime.h"
#include "base/json.h"

#include <inttypes.h>

typedef struct Lookup {
    Arena *arena;
    const RunFacts *facts;
    bool only_checks;
    const char *name; /* what is left of it */
    const char *lack; /* why it has no value, if more can be said than that it is unknown */
} Lookup;

static bool take(Lookup *lookup, const char *prefix)
{
    bool found = g_str_has_prefix(lookup->name, prefix);
    lookup->name += found ? strlen(prefix) : 0;
    return found;
}

static bool is(const Lookup *lookup, const char *name)
{
    return g_str_equal(lookup->name, name);
}

/* Up to the first of `ends`, or else all that is in backticks. */
static const char *take_name(Lookup *lookup, const char *ends)
{
    bool quoted = take(lookup, "`");
    const char *name =
        arena_strndup(lookup->arena, lookup->name, strcspn(lookup->name, quoted ? "`" : ends));
    lookup->name += strlen(name);
    take(lookup, "`");
    return name;
}

static const char *number(const Lookup *lookup, int64_t value)
{
    return arena_number(lookup->arena, value);
}

/* In UTC. */
static const char *time_part(const Lookup *lookup, int64_t instant)
{
    CivilTime time = calendar_time(instant);
    int weekday = calendar_weekday(floor_div(instant, MICROS_PER_DAY)) + 1;
    const struct {
        const char *name;
        int64_t value;
    } parts[] = { { "year", time.date.year }, { "month", time.date.month },
                  { "day", time.date.day },   { "hour", time.hour },
                  { "minute", time.minute },  { "second", time.second },
                  { "iso_weekday", weekday }, { "timestamp_ms", instant / MICROS_PER_MILLI } };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (is(lookup, parts[i].name))
            return number(lookup, parts[i].value);
    if (is(lookup, "is_weekday"))
        return weekday <= 5 ? "true" : "false";
    char *text = arena_alloc(lookup->arena, DATETIME_TEXT_MAX);
    if (is(lookup, "iso_date"))
        date_format(text, timestamp_to_date(instant, NULL));
    else if (is(lookup, "iso_datetime"))
        timestamp_format_iso(text, instant, NULL, 6, false);
    return *text ? text : NULL;
}

static const char *of_job(Lookup *lookup)
{
    const RunFacts *facts = lookup->facts;
    if (take(lookup, "parameters.")) {
        lookup->lack = facts->task < 0 ? "it must be a parameter that comes earlier"
                                       : "the job has no such parameter";
        return options_get(facts->parameters, take_name(lookup, ""));
    }
    if (take(lookup, "start_time."))
        return time_part(lookup, facts->run->started);
    if (take(lookup, "trigger.time."))
        return time_part(lookup, facts->run->triggered);
    return is(lookup, "id")                              ? facts->job->id
           : is(lookup, "name")                          ? facts->job->name
           : is(lookup, "run_id")                        ? number(lookup, facts->run->id)
           : is(lookup, "repair_count")                  ? number(lookup, facts->run->resumptions)
           : is(lookup, "trigger.type")                  ? facts->run->trigger
           : is(lookup, "trigger.file_arrival.location") ? facts->job->trigger.folder
                                                         : NULL;
}

static const char *task_value(Lookup *lookup, const TaskRun *task)
{
    g_autoptr(Arena) scratch = arena_new();
    json_object *all = json_parse(scratch, task->values ?: "{}");
    json_object *value;
    lookup->lack = "the task set no such value";
    if (!json_object_object_get_ex(all, take_name(lookup, ""), &value))
        return lookup->only_checks ? "" : NULL;
    return arena_strdup(lookup->arena, json_object_is_type(value, json_type_string)
                                           ? json_object_get_string(value)
                                           : json_plain_text(value));
}

static const char *of_task(Lookup *lookup, int at)
{
    static const char *const results[] = {
        [RUN_RUNNING] = "",          [RUN_SUCCEEDED] = "success",
        [RUN_FAILED] = "failed",     [RUN_TIMED_OUT] = "timedout",
        [RUN_CANCELED] = "canceled", [RUN_SKIPPED] = "upstream_failed",
        [RUN_EXCLUDED] = "excluded",
    };
    const JobTask *task = &lookup->facts->job->tasks.items[at];
    const TaskRun *latest = &lookup->facts->latest[at];
    if (take(lookup, "values."))
        return task_value(lookup, latest);
    if (is(lookup, "error_code"))
        return run_state_is_failure(latest->state) ? "RunExecutionError" : "";
    return is(lookup, "name")              ? task->key
           : is(lookup, "run_id")          ? number(lookup, latest->id)
           : is(lookup, "execution_count") ? number(lookup, latest->attempt)
           : is(lookup, "notebook_path")   ? task->path
           : is(lookup, "result_state")    ? results[latest->state]
                                           : NULL;
}

static const char *of_upstream_task(Lookup *lookup)
{
    const Job *job = lookup->facts->job;
    const char *key = take_name(lookup, ".");
    const bool *upstream = job_upstream(lookup->arena, job, lookup->facts->task);
    for (int i = 0; i < job->tasks.len; i++)
        if (upstream[i] && name_equal(job->tasks.items[i].key, key) && take(lookup, "."))
            return of_task(lookup, i);
    lookup->lack = "it must name a task that this one depends on";
    return NULL;
}

/* False if the name is none of a job's. */
static bool look_up(Lookup *lookup, const char **value)
{
    static const Option older_names[] = {
        { "job_id", "job.id" },
        { "run_id", "task.run_id" },
        { "parent_run_id", "job.run_id" },
        { "task_key", "task.name" },
        { "start_date", "job.start_time.iso_date" },
        { "start_time", "job.start_time.timestamp_ms" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(older_names); i++)
        if (is(lookup, older_names[i].key))
            lookup->name = older_names[i].value;
    int task = lookup->facts->task;
    *value = NULL;
    if (take(lookup, "job."))
        *value = of_job(lookup);
    else if (take(lookup, "tasks."))
        *value = of_upstream_task(lookup);
    else if (take(lookup, "task."))
        *value = task < 0 ? NULL : of_task(lookup, task);
    else if (is(lookup, "task_retry_count"))
        *value = task < 0 ? NULL : number(lookup, lookup->facts->latest[task].attempt - 1);
    else
        return take(lookup, "workspace.") || take(lookup, "secrets/") ||
               take(lookup, "backfill.") || take(lookup, "input");
    return true;
}

static const char *fill(Lookup start, Setting value, Error *err)
{
    GString *out = arena_string(start.arena);
    const char *text = value.value;
    for (const char *open, *close; (open = strstr(text, "{{")) && (close = strstr(open, "}}"));) {
        open = g_strrstr_len(open, close - open, "{{");
        Lookup lookup = start;
        const char *name = g_strstrip(arena_strndup(start.arena, open + 2, close - open - 2));
        const char *found;
        lookup.name = name;
        bool is_ours = look_up(&lookup, &found);
        if (is_ours && !found)
            return fail(err, "JOB_UNRESOLVED_REFERENCE", value.span, "{{%s}} has no value: %s",
                        name, lookup.lack ?: "lochan knows no such reference here");
        g_string_append_len(out, text, (is_ours ? open : close + 2) - text);
        g_string_append(out, is_ours ? found : "");
        text = close + 2;
    }
    return g_string_append(out, text)->str;
}

const char *references_fill(Arena *arena, const RunFacts *facts, Setting value, Error *err)
{
    return fill((Lookup){ arena, facts }, value, err);
}

bool references_check(const Job *job, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    RunFacts facts = { job, &(JobRun){ .trigger = "" },
                       .latest = NEW_ARRAY(arena, TaskRun, job->tasks.len), .task = -1 };
    Lookup lookup = { arena, &facts, .only_checks = true };
    EACH (parameter, job->parameters) {
        if (!fill(lookup, *parameter, err))
            return false;
        PUSH(arena, facts.parameters, (Option){ parameter->key, "" });
    }
    for (facts.task = 0; facts.task < job->tasks.len; facts.task++)
        EACH (parameter, job->tasks.items[facts.task].parameters)
            if (!fill(lookup, *parameter, err))
                return false;
    return true;
}
