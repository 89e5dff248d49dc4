/* job/job.c: finds a job in its file, reads its settings, and puts its tasks in order. */
#include "job/reading.h"

#include "base/calendar.h"
#include "job/references.h"
#include "pipeline/libraries.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdlib.h>

/* The keys from `description` on choose machines and people: no result hangs on them. */
static const char JOB_KEYS[] =
    "name parameters schedule trigger continuous timeout_seconds queue max_concurrent_runs "
    "job_clusters environments description tags format edit_mode performance_target permissions "
    "access_control_list run_as budget_policy_id usage_policy_id lifecycle deployment health "
    "email_notifications webhook_notifications notification_settings";

bool job_check_parameter_name(Setting parameter, Error *err)
{
    return (*parameter.key && !strchr(parameter.key, '=')) ||
           fail(err, INVALID_JOB, parameter.span, "`%s` cannot be a parameter's name",
                parameter.key);
}

static bool read_job_parameters(const JobReading *reading)
{
    YamlList all = { 0 };
    if (!reading_named_list(reading, "parameters", "name", &all))
        return false;
    EACH (map, all) {
        Setting parameter = { .value = "", .span = (*map)->span };
        if (!reading_map(reading, *map, "name", "default", "") ||
            !bundle_setting(&reading->bundle, yaml_get(*map, "default"), &parameter) ||
            !reading_text(reading, *map, "name", &parameter.key) ||
            !job_check_parameter_name(parameter, reading->bundle.err))
            return false;
        PUSH(reading->bundle.arena, reading->job->parameters, parameter);
    }
    return true;
}

enum { UNPLACED = -1, BEING_PLACED = -2 };

typedef struct Ordering {
    const JobReading *reading;
    YamlList written;
    Names keys;
    int *places; /* of each written task among the job's */
} Ordering;

static bool place_task(Ordering *ordering, int written);

static bool read_dependency(Ordering *ordering, const Yaml *map, JobTask *task)
{
    const JobReading *reading = ordering->reading;
    Error *err = reading->bundle.err;
    Setting key;
    int outcome = -1;
    if (!(map = reading_map(reading, map, "task_key", "outcome", "")) ||
        !bundle_setting(&reading->bundle, yaml_get(map, "task_key"), &key) ||
        !reading_choice(reading, map, "outcome", "false true", &outcome))
        return false;
    int other = names_find(ordering->keys, key.value);
    if (other < 0) {
        fail(err, "JOB_TASK_NOT_FOUND", key.span, "`%s` depends on `%s`, which is not a task",
             task->key, key.value);
        const char *near = names_nearest(ordering->keys, key.value);
        return near && error_hint(err, "Try `%s`.", near);
    }
    if (ordering->places[other] == BEING_PLACED)
        return fail(err, "JOB_TASK_CYCLE", key.span,
                    "the tasks form a cycle: `%s` depends on `%s`, which waits for it", task->key,
                    key.value);
    if (!place_task(ordering, other))
        return false;
    Dependency dependency = { ordering->places[other] };
    if (outcome >= 0 && reading->job->tasks.items[dependency.task].kind != TASK_CONDITION)
        return fail(err, INVALID_JOB, key.span, "`%s` is not a condition, so it has no outcome",
                    key.value);
    if (outcome >= 0)
        dependency.outcome = outcome ? "true" : "false";
    PUSH(reading->bundle.arena, task->depends_on, dependency);
    return true;
}

/* After those that it depends on. */
static bool place_task(Ordering *ordering, int written)
{
    if (ordering->places[written] != UNPLACED)
        return true;
    ordering->places[written] = BEING_PLACED;
    const JobReading *reading = ordering->reading;
    JobTask task = { 0 };
    YamlList dependencies = { 0 };
    if (!read_task(reading, ordering->written.items[written], &task) ||
        !reading_list(reading, ordering->written.items[written], "depends_on", &dependencies))
        return false;
    EACH (dependency, dependencies)
        if (!read_dependency(ordering, *dependency, &task))
            return false;
    ordering->places[written] = reading->job->tasks.len;
    PUSH(reading->bundle.arena, reading->job->tasks, task);
    return true;
}

static bool read_tasks(const JobReading *reading)
{
    Arena *arena = reading->bundle.arena;
    Ordering ordering = { reading };
    if (!reading_named_list(reading, "tasks", "task_key", &ordering.written))
        return false;
    if (!ordering.written.len)
        return fail(reading->bundle.err, INVALID_JOB, yaml_get(reading->definition, "tasks")->span,
                    "the job has no tasks");
    ordering.places = NEW_ARRAY(arena, int, ordering.written.len);
    EACH (task, ordering.written) {
        ordering.places[ordering.keys.len] = UNPLACED;
        PUSH(arena, ordering.keys, bundle_text(&reading->bundle, yaml_get(*task, "task_key")));
    }
    for (int i = 0; i < ordering.written.len; i++)
        if (!place_task(&ordering, i))
            return false;
    return true;
}

static bool read_queueing(const JobReading *reading)
{
    const Yaml *queue = yaml_get(reading->definition, "queue");
    return reading_number(reading, reading->definition, "max_concurrent_runs", 1,
                          &(int64_t){ 0 }) &&
           (!queue || ((queue = reading_map(reading, queue, "enabled", "", "")) &&
                       reading_flag(reading, queue, "enabled", &reading->job->queues)));
}

static bool identify(const JobReading *reading)
{
    Arena *arena = reading->bundle.arena;
    Job *job = reading->job;
    const char *path = reading->definition->span.source->path;
    char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(reading->bundle.err, "find", path);
    job->file = OWN(arena, real, free);
    job->key = reading->definition->key;
    job->name = job->key ?: OWN(arena, g_path_get_basename(store_parent(arena, real)), g_free);
    g_autofree char *hex = g_compute_checksum_for_string(
        G_CHECKSUM_SHA256, arena_printf(arena, "%s\n%s", real, job->key ?: ""), -1);
    job->id =
        arena_printf(arena, "%" PRIu64, g_ascii_strtoull(arena_strndup(arena, hex, 12), NULL, 16));
    return reading_text(reading, reading->definition, "name", &job->name);
}

static bool read_job(JobReading *reading)
{
    Job *job = reading->job;
    const Yaml *map = reading_map(reading, reading->definition, "tasks", JOB_KEYS, "git_source");
    if (!map)
        return false;
    job->asks_to_notify =
        yaml_get(map, "email_notifications") || yaml_get(map, "webhook_notifications");
    return identify(reading) && read_job_parameters(reading) && read_tasks(reading) &&
           reading_duration(reading, map, "timeout_seconds", MICROS_PER_SECOND, &job->timeout) &&
           read_queueing(reading) && read_trigger(reading, &job->trigger) &&
           references_check(job, reading->bundle.err);
}

static const char *job_file_in(Arena *arena, const char *folder)
{
    const char *yml = store_join(arena, folder, "job.yml");
    const char *yaml = store_join(arena, folder, "job.yaml");
    return store_exists(yml) ? yml : store_exists(yaml) ? yaml : NULL;
}

/* Makes the request's path that of a file, and absolute. */
static const Yaml *open_file(Bundle *bundle, JobRequest *request)
{
    Arena *arena = bundle->arena;
    const char *path = bundle_absolute_path(arena, request->path, NOWHERE);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        path = job_file_in(arena, path)
                   ?: bundle_root_file(arena, path) ?: store_join(arena, path, "job.yml");
    if (!store_exists(path))
        return fail(bundle->err, "JOB_NOT_FOUND", NOWHERE, "there is no file %s", path);
    request->path = path;
    const Yaml *document = yaml_read(arena, libraries_path(arena, path, NOWHERE), bundle->err);
    if (document && bundle_recognises(document))
        return bundle_gather(bundle, document, request->target, request->variables) ? document
                                                                                    : NULL;
    if (document && (request->target || request->variables.len))
        return fail(bundle->err, INVALID_JOB, NOWHERE,
                    "--target and --var are for Databricks bundles, and %s is not one", path);
    return document;
}

/* A bundle's root has all of that kind, and a file of resources its own. */
static Names resource_keys(const Bundle *bundle, const Yaml *document, const char *path)
{
    return yaml_keys(bundle->arena,
                     yaml_get_path(yaml_get(document, "bundle") ? bundle->tree : document, path));
}

static const Yaml *choose_job(const JobReading *reading, const Yaml *document)
{
    const Bundle *bundle = &reading->bundle;
    const char *wanted = reading->request->key, *path = document->span.source->path;
    const Yaml *all = yaml_get_path(bundle->tree, "resources.jobs");
    Names keys =
        wanted ? yaml_keys(bundle->arena, all) : resource_keys(bundle, document, "resources.jobs");
    EACH (key, keys) {
        const Yaml *job = yaml_get(all, *key), *name = yaml_get(job, "name");
        if (job && (wanted ? g_str_equal(*key, wanted) ||
                                 (name && !yaml_get(all, wanted) && !g_strcmp0(name->text, wanted))
                           : keys.len == 1))
            return job;
    }
    if (wanted)
        fail(bundle->err, "JOB_NOT_FOUND", NOWHERE, "%s has no job `%s`", path, wanted);
    else
        fail(bundle->err, "JOB_NOT_FOUND", NOWHERE, "%s defines %d jobs", path, keys.len);
    if (keys.len)
        error_hint(bundle->err, "Choose one with --job: %s.",
                   names_join(bundle->arena, keys, ", "));
    return NULL;
}

/* The readers of YAML take every file for a pipeline's. */
static void *rename_error(Error *err)
{
    if (g_str_has_prefix(err->code, "PIPELINE_SPEC_")) {
        g_autofree char *old = err->code;
        err->code = g_strconcat("JOB", old + strlen("PIPELINE"), NULL);
    }
    return NULL;
}

const Job *job_load(Arena *arena, const JobRequest *request, Error *err)
{
    JobRequest own = *request;
    JobReading reading = { { arena, .err = err }, &own, .job = NEW(arena, Job, 0) };
    const Yaml *document = open_file(&reading.bundle, &own);
    reading.definition =
        document && reading.bundle.tree ? choose_job(&reading, document) : document;
    if (!reading.definition)
        return rename_error(err);
    if (reading.bundle.tree)
        reading.override = yaml_get(yaml_get_path(reading.bundle.target, "resources.jobs"),
                                    reading.definition->key);
    if (!read_job(&reading))
        return rename_error(err);
    if (own.key && !reading.job->key && !g_str_equal(own.key, reading.job->name))
        return fail(err, "JOB_NOT_FOUND", NOWHERE, "%s defines the job `%s`, not `%s`", own.path,
                    reading.job->name, own.key);
    return reading.job;
}

bool job_list_file(Arena *arena, const JobRequest *request, FileContents *contents, Error *err)
{
    Bundle bundle = { arena, .err = err };
    JobRequest each = *request;
    const Yaml *document = open_file(&bundle, &each);
    if (!document)
        return rename_error(err);
    if (!bundle.tree && yaml_get(document, "libraries") && !yaml_get(document, "tasks"))
        PUSH(arena, contents->pipelines, (SpecRequest){ each.path });
    else if (!bundle.tree)
        PUSH(arena, contents->jobs, each);
    Names jobs = resource_keys(&bundle, document, "resources.jobs");
    Names pipelines = resource_keys(&bundle, document, "resources.pipelines");
    EACH (key, jobs) {
        each.key = *key;
        PUSH(arena, contents->jobs, each);
    }
    EACH (key, pipelines)
        PUSH(arena, contents->pipelines,
             (SpecRequest){ each.path, *key, .target = each.target, .variables = each.variables });
    return true;
}

const bool *job_upstream(Arena *arena, const Job *job, int task)
{
    bool *upstream = NEW_ARRAY(arena, bool, job->tasks.len);
    for (int at = task; at >= 0; at--)
        if (at == task || upstream[at])
            EACH (dependency, job->tasks.items[at].depends_on)
                upstream[dependency->task] = true;
    return upstream;
}
