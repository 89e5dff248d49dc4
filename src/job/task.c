/* job/task.c: turns a task into a command of lochan's, or compares a condition's operands. */
#include "job/task.h"

#include "base/json.h"
#include "job/arguments.h"
#include "store/store.h"

#include <inttypes.h>
#include <math.h>

typedef struct Tally {
    int succeeded, failed;
    const char *a_failed_one;
    const char *bar; /* why a dependency that did not fail still keeps the task from running */
} Tally;

static Tally count_dependencies(Arena *arena, const RunFacts *facts, const JobTask *task)
{
    Tally tally = { 0 };
    EACH (dependency, task->depends_on) {
        const JobTask *other = &facts->job->tasks.items[dependency->task];
        const TaskRun *latest = &facts->latest[dependency->task];
        if (other->disabled) {
            tally.bar = arena_printf(arena, "`%s` is disabled", other->key);
        } else if (latest->state != RUN_SUCCEEDED && latest->state != RUN_EXCLUDED) {
            tally.failed++;
            tally.a_failed_one = other->key;
        } else if (dependency->outcome && g_strcmp0(dependency->outcome, latest->message) != 0) {
            tally.bar = arena_printf(arena, "`%s` was not %s", other->key, dependency->outcome);
        } else {
            tally.succeeded += latest->state == RUN_SUCCEEDED;
        }
    }
    return tally;
}

RunState task_decide(Arena *arena, const RunFacts *facts, const char **why)
{
    const JobTask *task = &facts->job->tasks.items[facts->task];
    Tally tally = count_dependencies(arena, facts, task);
    RunIf rule = task->run_if;
    if (task->disabled) {
        *why = "it is disabled";
        return RUN_EXCLUDED;
    }
    if (tally.failed && (rule == IF_ALL_SUCCESS || rule == IF_NONE_FAILED ||
                         (rule == IF_AT_LEAST_ONE_SUCCESS && !tally.succeeded))) {
        *why = arena_printf(arena, "`%s` did not succeed", tally.a_failed_one);
        return RUN_SKIPPED;
    }
    if (task->depends_on.len &&
        (tally.succeeded + tally.failed == 0 || (tally.bar && rule == IF_ALL_SUCCESS)))
        *why = tally.bar ?: "all that it depends on were excluded";
    else if (rule == IF_AT_LEAST_ONE_FAILED && !tally.failed)
        *why = "nothing that it depends on failed";
    else if (rule == IF_ALL_FAILED && tally.failed < MAX(task->depends_on.len, 1))
        *why = "not all that it depends on failed";
    else
        return RUN_RUNNING;
    return RUN_EXCLUDED;
}

/* "true" or "false". Equality is of the texts, and order of the numbers. */
static const char *compare(const JobTask *task, Options operands, Error *err)
{
    long double numbers[2] = { 0 };
    for (int i = 0; i < 2 && task->comparison > IS_NOT_EQUAL; i++) {
        const char *text = operands.items[i].value;
        char *end;
        numbers[i] = strtold(text, &end);
        if (end == text || *end || isnan(numbers[i]))
            return fail(err, "JOB_INVALID_CONDITION", task->parameters.items[i].span,
                        "`%s` is not a number", text);
    }
    bool equal = g_str_equal(operands.items[0].value, operands.items[1].value);
    const bool holds[] = {
        [IS_EQUAL] = equal,
        [IS_NOT_EQUAL] = !equal,
        [IS_GREATER] = numbers[0] > numbers[1],
        [IS_AT_LEAST] = numbers[0] >= numbers[1],
        [IS_LESS] = numbers[0] < numbers[1],
        [IS_AT_MOST] = numbers[0] <= numbers[1],
    };
    return holds[task->comparison] ? "true" : "false";
}

static bool has_dependents(const Job *job, int at)
{
    EACH (task, job->tasks)
        EACH (dependency, task->depends_on)
            if (dependency->task == at)
                return true;
    return false;
}

/* Of two values for one name the later counts, and a job's parameter goes over a task's. */
static Names command_line(Arena *arena, const RunFacts *facts, Options own, Options conf)
{
    const JobTask *task = &facts->job->tasks.items[facts->task];
    Names arguments;
    if (task->kind == TASK_PIPELINE) {
        PipelineStart start = task->start;
        start.continuous = g_str_equal(facts->run->trigger, TRIGGERED_CONTINUOUSLY) &&
                           !has_dependents(facts->job, facts->task);
        arguments = arguments_for_update(arena, &task->pipeline, start);
        EACH (parameter, own)
            parameter->value = options_get(facts->parameters, parameter->key) ?: parameter->value;
        arguments_add_pairs(arena, &arguments, "--conf", own);
    } else {
        arguments = VEC_OF(arena, Names, "exec", task->path);
        arguments_add_each(arena, &arguments, "--package", task->dependencies);
        arguments_add_pairs(arena, &arguments, "--conf", task->conf);
        if (task->kind != TASK_PYTHON)
            arguments_add_pairs(arena, &arguments, "--param", own);
    }
    arguments_add_pairs(arena, &arguments, "--conf", conf);
    arguments_add_pairs(arena, &arguments, "--param", facts->parameters);
    return arguments;
}

/* What python/lochan/task.py and bind/authorship.c read. */
static const char *describe(Arena *arena, const RunFacts *facts, Options own)
{
    const JobTask *task = &facts->job->tasks.items[facts->task];
    json_object *object = json_object_new_object(), *values = json_object_new_object();
    json_set_string(object, "job_id", facts->job->id);
    json_set_string(object, "job_name", facts->job->name);
    json_set_string(object, "job_file", facts->job->file);
    json_set_integer(object, "job_run_id", facts->run->id);
    json_set_integer(object, "run_id", facts->latest[facts->task].id);
    json_set_string(object, "task_key", task->key);
    Names arguments = { 0 };
    for (int i = 0; task->kind == TASK_PYTHON && i < own.len; i++)
        PUSH(arena, arguments, own.items[i].value);
    json_object_object_add(object, "arguments", json_of_names(arguments));
    json_object_object_add(object, "values", values);
    const bool *upstream = job_upstream(arena, facts->job, facts->task);
    for (int i = 0; i < facts->job->tasks.len; i++)
        if (upstream[i])
            json_set_string(values, facts->job->tasks.items[i].key,
                            facts->latest[i].values ?: "{}");
    return json_into_text(arena, object);
}

static bool run_process(Arena *arena, const RunFacts *facts, ChildCommand command, Options own,
                        TaskRun *attempt, Error *err)
{
    const JobTask *task = &facts->job->tasks.items[facts->task];
    g_autoptr(Arena) scratch = arena_new();
    const char *folder =
        store_delete_later(scratch, arena_printf(scratch, "%s/task-%" PRId64,
                                                 catalog_scratch(command.catalog), attempt->id));
    const char *description = describe(scratch, facts, own);
    if (!store_overwrite(store_join(scratch, folder, "task.json"), description, strlen(description),
                         false, err))
        return false;
    command.environment = VEC_COPY(scratch, task->environment);
    PUSH(scratch, command.environment, (Option){ TASK_VARIABLE, folder });
    command.folder = store_parent(scratch, facts->job->file);
    command.output_file = catalog_task_output(scratch, command.catalog, attempt);
    command.timeout = task->timeout;
    command.label = task->key;
    attempt->state = child_run(arena, &command, &attempt->message);
    const char *values = store_join(scratch, folder, "values.json");
    return !store_exists(values) || (attempt->values = store_read(arena, values, NULL, err));
}

static bool try_task(Arena *arena, const RunFacts *facts, ChildCommand command, Options conf,
                     TaskRun *attempt, Error *err)
{
    const JobTask *task = &facts->job->tasks.items[facts->task];
    Options own = { 0 };
    EACH (parameter, task->parameters) {
        PUSH(arena, own,
             (Option){ parameter->key, references_fill(arena, facts, *parameter, err) });
        if (!LAST(own).value)
            return false;
    }
    if (task->kind == TASK_CONDITION) {
        attempt->state = RUN_SUCCEEDED;
        return (attempt->message = compare(task, own, err));
    }
    command.arguments = command_line(arena, facts, own, conf);
    return run_process(arena, facts, command, own, attempt, err);
}

void task_attempt(Arena *arena, const RunFacts *facts, ChildCommand surroundings, Options conf,
                  TaskRun *attempt)
{
    g_auto(Error) err = { 0 };
    if (!try_task(arena, facts, surroundings, conf, attempt, &err)) {
        attempt->state = RUN_FAILED;
        attempt->message = error_text(arena, &err);
    }
}
