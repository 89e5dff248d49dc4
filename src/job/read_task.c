/* job/read_task.c: reads one task: what it runs, with which values, and how often it is tried. */
#include "job/reading.h"

#include "base/calendar.h"
#include "catalog/pipelines.h"
#include "store/store.h"

#define TASK_KINDS "pipeline_task notebook_task sql_task spark_python_task condition_task"

/* The keys from `description` on choose machines and people: no result hangs on them. */
static const char TASK_KEYS[] =
    TASK_KINDS " depends_on run_if disabled max_retries min_retry_interval_millis retry_on_timeout "
               "timeout_seconds libraries environment_key job_cluster_key new_cluster description "
               "existing_cluster_id compute disable_auto_optimization email_notifications "
               "webhook_notifications notification_settings health";
static const char OTHER_TASK_KINDS[] =
    "python_wheel_task spark_jar_task spark_submit_task run_job_task for_each_task dbt_task "
    "dashboard_task power_bi_task alert_task clean_rooms_notebook_task gen_ai_compute_task";

static bool is_lakehouse_path(const char *path)
{
    return g_str_has_prefix(path, "/Volumes/") || path[strcspn(path, ":/")] == ':';
}

/* `ending` is NULL for a notebook, whose own may be left out. */
static bool read_source(const JobReading *reading, const Yaml *map, const char *key,
                        const char *ending, JobTask *task)
{
    Arena *arena = reading->bundle.arena;
    Error *err = reading->bundle.err;
    Setting path;
    const char *source = "WORKSPACE";
    if (!bundle_setting(&reading->bundle, yaml_get(map, key), &path) ||
        !reading_text(reading, map, "source", &source))
        return false;
    if (!name_equal(source, "WORKSPACE"))
        return fail_unsupported(err, yaml_get(map, "source")->span,
                                arena_printf(arena, "the source %s", source));
    if (ending && !g_str_has_suffix(path.value, ending))
        return fail(err, INVALID_JOB, path.span, "`%s` must name a %s file", key, ending);
    task->path = path.value;
    if (is_lakehouse_path(path.value))
        return true;
    task->path =
        bundle_absolute_path(arena, bundle_notebook_path(arena, path.value, path.span), path.span);
    if (store_exists(task->path))
        return true;
    fail(err, "PATH_NOT_FOUND", path.span, "there is no file %s", task->path);
    return error_hint(err, "A path starts at the folder of the file that it is written in.");
}

static bool read_parameters(const JobReading *reading, const Yaml *map, JobTask *task)
{
    if (!bundle_settings(&reading->bundle, map, (Options){ 0 }, &task->parameters))
        return false;
    EACH (parameter, task->parameters)
        if (!job_check_parameter_name(*parameter, reading->bundle.err))
            return false;
    return true;
}

static bool read_notebook(const JobReading *reading, const Yaml *map, JobTask *task)
{
    return (map = reading_map(reading, map, "notebook_path", "base_parameters source warehouse_id",
                              "")) &&
           read_source(reading, map, "notebook_path", NULL, task) &&
           read_parameters(reading, yaml_get(map, "base_parameters"), task);
}

static bool read_sql(const JobReading *reading, const Yaml *map, JobTask *task)
{
    const Yaml *file;
    return (map = reading_map(reading, map, "file", "parameters warehouse_id",
                              "query alert dashboard")) &&
           (file = reading_map(reading, yaml_get(map, "file"), "path", "source", "")) &&
           read_source(reading, file, "path", ".sql", task) &&
           read_parameters(reading, yaml_get(map, "parameters"), task);
}

static bool add_operand(const JobReading *reading, const Yaml *value, JobTask *task)
{
    PUSH(reading->bundle.arena, task->parameters, (Setting){ 0 });
    return bundle_setting(&reading->bundle, value, &LAST(task->parameters));
}

static bool read_script(const JobReading *reading, const Yaml *map, JobTask *task)
{
    YamlList arguments = { 0 };
    if (!(map = reading_map(reading, map, "python_file", "parameters source", "")) ||
        !read_source(reading, map, "python_file", ".py", task) ||
        !reading_list(reading, map, "parameters", &arguments))
        return false;
    EACH (argument, arguments)
        if (!add_operand(reading, *argument, task))
            return false;
    return true;
}

static bool read_condition(const JobReading *reading, const Yaml *map, JobTask *task)
{
    int comparison = 0;
    if (!(map = reading_map(reading, map, "op left right", "", "")) ||
        !reading_choice(reading, map, "op",
                        "EQUAL_TO NOT_EQUAL GREATER_THAN GREATER_THAN_OR_EQUAL LESS_THAN "
                        "LESS_THAN_OR_EQUAL",
                        &comparison))
        return false;
    task->comparison = comparison;
    return add_operand(reading, yaml_get(map, "left"), task) &&
           add_operand(reading, yaml_get(map, "right"), task);
}

/* The bundle's pipeline with that key or name. */
static bool find_in_bundle(const JobReading *reading, const char *wanted, SpecRequest *found)
{
    const Yaml *all = yaml_get_path(reading->bundle.tree, "resources.pipelines");
    for (int i = 0; all && all->kind == YAML_MAP && i < all->children.len; i++) {
        const Yaml *pipeline = all->children.items[i], *name = yaml_get(pipeline, "name");
        if (g_str_equal(pipeline->key, wanted) || (name && g_strcmp0(name->text, wanted) == 0)) {
            const JobRequest *request = reading->request;
            *found = (SpecRequest){ request->path, pipeline->key, .target = request->target,
                                    .variables = request->variables };
            return true;
        }
    }
    return false;
}

/* The pipeline with that name or id in the folder's own spec. */
static bool find_in_folder(Arena *arena, const char *folder, const char *wanted, SpecRequest *found)
{
    g_auto(Error) none = { 0 };
    const Spec *spec = spec_load(arena, &(SpecRequest){ folder }, &none);
    if (!spec || !(g_str_equal(spec->id.name, wanted) || g_strcmp0(spec->bundle_key, wanted) == 0 ||
                   g_str_equal(catalog_pipeline_uuid(arena, spec->id), wanted)))
        return false;
    *found = (SpecRequest){ folder };
    return true;
}

static bool find_pipeline(const JobReading *reading, const Yaml *id, SpecRequest *found)
{
    static const char opening[] = "${resources.pipelines.", closing[] = ".id}";
    Arena *arena = reading->bundle.arena;
    bool is_reference = id->text && g_str_has_prefix(id->text, opening) &&
                        g_str_has_suffix(id->text + strlen(opening), closing);
    const char *wanted = is_reference
                             ? arena_strndup(arena, id->text + strlen(opening),
                                             strlen(id->text) - strlen(opening) - strlen(closing))
                             : bundle_text(&reading->bundle, id);
    if (!wanted)
        return false;
    if (find_in_bundle(reading, wanted, found) ||
        find_in_folder(arena, bundle_absolute_path(arena, ".", id->span), wanted, found))
        return true;
    *found = (SpecRequest){ bundle_absolute_path(arena, wanted, id->span) };
    if (!is_reference && store_exists(found->path))
        return true;
    fail(reading->bundle.err, "PIPELINE_NOT_FOUND", id->span, "there is no pipeline `%s`", wanted);
    return error_hint(reading->bundle.err, "Give the path of its spec, as ./spark-pipeline.yml, or "
                                           "in a bundle ${resources.pipelines.KEY.id}.");
}

static bool read_tables(const JobReading *reading, const Yaml *map, const char *key, Names *tables)
{
    YamlList written = { 0 };
    if (!reading_list(reading, map, key, &written))
        return false;
    EACH (table, written) {
        PUSH(reading->bundle.arena, *tables, bundle_text(&reading->bundle, *table));
        if (!LAST(*tables))
            return false;
    }
    return true;
}

static bool read_pipeline(const JobReading *reading, const Yaml *map, JobTask *task)
{
    PipelineStart *start = &task->start;
    return (map = reading_map(
                reading, map, "pipeline_id",
                "full_refresh refresh_selection full_refresh_selection force parameters",
                "reset_checkpoint_selection refresh_flow_selection")) &&
           find_pipeline(reading, yaml_get(map, "pipeline_id"), &task->pipeline) &&
           (task->path = task->pipeline.path) &&
           reading_flag(reading, map, "full_refresh", &start->full_refresh_all) &&
           reading_flag(reading, map, "force", &start->force) &&
           read_tables(reading, map, "refresh_selection", &start->refresh) &&
           read_tables(reading, map, "full_refresh_selection", &start->full_refresh) &&
           read_parameters(reading, yaml_get(map, "parameters"), task);
}

static const struct {
    const char *name, *key;
    bool (*read)(const JobReading *reading, const Yaml *map, JobTask *task);
} kinds[] = {
    [TASK_PIPELINE] = { "pipeline", "pipeline_task", read_pipeline },
    [TASK_NOTEBOOK] = { "notebook", "notebook_task", read_notebook },
    [TASK_SQL] = { "sql", "sql_task", read_sql },
    [TASK_PYTHON] = { "python", "spark_python_task", read_script },
    [TASK_CONDITION] = { "condition", "condition_task", read_condition },
};

const char *task_kind_name(TaskKind kind)
{
    return kinds[kind].name;
}

static bool read_work(const JobReading *reading, const Yaml *map, JobTask *task)
{
    int found = 0;
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
        if (yaml_get(map, kinds[kind].key)) {
            task->kind = kind;
            found++;
        }
    if (found == 1)
        return kinds[task->kind].read(reading, yaml_get(map, kinds[task->kind].key), task);
    fail(reading->bundle.err, INVALID_JOB, task->span, "the task `%s` has %s to do", task->key,
         found ? "several things" : "nothing");
    return error_hint(reading->bundle.err, "Give it one of: " TASK_KINDS ".");
}

/* Without what only a Databricks machine has: its secrets, and the path of its Python. */
static bool read_cluster_values(const JobReading *reading, const Yaml *map, Options *values)
{
    Settings all = { 0 };
    if (!bundle_settings(&reading->bundle, map, (Options){ 0 }, &all))
        return false;
    EACH (value, all)
        if (!strstr(value->value, "{{secrets/") && !g_str_equal(value->key, "PYSPARK_PYTHON") &&
            !strchr(value->key, '='))
            PUSH(reading->bundle.arena, *values, (Option){ value->key, value->value });
    return true;
}

/* Of a cluster, only Spark's settings and the variables can change a result. */
static bool read_cluster(const JobReading *reading, const Yaml *map, JobTask *task)
{
    const Yaml *shared = yaml_get(map, "job_cluster_key");
    if (shared && yaml_get(reading->definition, "job_clusters") &&
        !(map = reading_find_named(reading, "job_clusters", shared)))
        return false;
    const Yaml *cluster = yaml_get(map, "new_cluster");
    return !cluster ||
           ((cluster = bundle_node(&reading->bundle, cluster, YAML_MAP)) &&
            read_cluster_values(reading, yaml_get(cluster, "spark_conf"), &task->conf) &&
            read_cluster_values(reading, yaml_get(cluster, "spark_env_vars"), &task->environment));
}

static bool read_library(const JobReading *reading, const Yaml *library, Names *packages)
{
    const Bundle *bundle = &reading->bundle;
    if (!(library =
              reading_map(reading, library, "", "pypi whl requirements", "jar maven cran egg")))
        return false;
    const Yaml *pypi = yaml_get(library, "pypi"), *wheel = yaml_get(library, "whl");
    Setting file = { 0 };
    if ((pypi && (!(pypi = reading_map(reading, pypi, "package", "", "repo")) ||
                  !bundle_add_dependency(bundle, yaml_get(pypi, "package"), packages))) ||
        (wheel && !bundle_add_dependency(bundle, wheel, packages)) ||
        !bundle_setting(bundle, yaml_get(library, "requirements"), &file))
        return false;
    return !file.value ||
           bundle_add_dependency(
               bundle,
               &(Yaml){ YAML_SCALAR, file.span, arena_printf(bundle->arena, "-r %s", file.value) },
               packages);
}

static bool read_packages(const JobReading *reading, const Yaml *map, JobTask *task)
{
    YamlList libraries = { 0 };
    if (!reading_list(reading, map, "libraries", &libraries))
        return false;
    EACH (library, libraries)
        if (!read_library(reading, *library, &task->dependencies))
            return false;
    const Yaml *key = yaml_get(map, "environment_key");
    return !key ||
           ((map = reading_find_named(reading, "environments", key)) &&
            bundle_add_environment(&reading->bundle, yaml_get(map, "spec"), &task->dependencies));
}

bool read_task(const JobReading *reading, const Yaml *definition, JobTask *task)
{
    const Yaml *map = reading_map(reading, definition, "task_key", TASK_KEYS, OTHER_TASK_KINDS);
    int run_if = IF_ALL_SUCCESS;
    int64_t retries = 0;
    if (!map || !reading_text(reading, map, "task_key", &task->key))
        return false;
    task->span = yaml_get(map, "task_key")->span;
    if (!read_work(reading, map, task) ||
        !reading_choice(reading, map, "run_if",
                        "ALL_SUCCESS AT_LEAST_ONE_SUCCESS NONE_FAILED ALL_DONE "
                        "AT_LEAST_ONE_FAILED ALL_FAILED",
                        &run_if) ||
        !reading_number(reading, map, "max_retries", -1, &retries))
        return false;
    task->run_if = run_if;
    task->max_retries = (int)retries;
    return reading_flag(reading, map, "disabled", &task->disabled) &&
           reading_flag(reading, map, "retry_on_timeout", &task->retry_on_timeout) &&
           reading_duration(reading, map, "min_retry_interval_millis", MICROS_PER_MILLI,
                            &task->retry_interval) &&
           reading_duration(reading, map, "timeout_seconds", MICROS_PER_SECOND, &task->timeout) &&
           read_cluster(reading, map, task) && read_packages(reading, map, task);
}
