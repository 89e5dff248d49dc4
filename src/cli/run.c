/* cli/run.c: `lochan run`, one update of a pipeline. */
#include "cli/progress.h"
#include "cli/project.h"
#include "cli/summary.h"
#include "job/pipeline_watch.h"

static ProjectOptions given;
static gboolean continuous, triggered;

static const GOptionEntry options[] = {
    PROJECT_OPTION_ENTRIES(given),
    { "continuous", 0, 0, G_OPTION_ARG_NONE, &continuous,
      "Keep running, and take in new input as it comes", NULL },
    { "triggered", 0, 0, G_OPTION_ARG_NONE, &triggered,
      "End once the tables are up to date, though the bundle says continuous", NULL },
    PROJECT_PARAM_ENTRY(given),
    { "engine", 0, 0, G_OPTION_ARG_FILENAME, &given.engine,
      "Compute on a Spark cluster that shares the lakehouse's storage", "sc://HOST:PORT" },
    G_OPTION_ENTRY_NULL,
};

static ExitStatus run(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    if (continuous && triggered)
        return command_misused(err, "--continuous cannot go with --triggered");
    gint64 start = g_get_monotonic_time();
    progress_reserve_signals();
    Project project = { 0 };
    ExitStatus status = project_open(arena, &given, &project, err);
    PipelineId id = project.spec ? project.spec->id : (PipelineId){ .spec = given.spec ?: "." };
    if (status == EXIT_FAILED)
        pipeline_report_unloaded(id.name, id.spec, err);
    if (status != EXIT_DONE)
        return status;
    bool goes_on = continuous || (project.pipeline->spec->continuous && !triggered);
    if (given.engine && goes_on) {
        fail_unsupported(err, NOWHERE, "a continuous update on a Spark cluster");
        error_hint(err, "Catch up there with --triggered, and then go on without --engine.");
        return EXIT_FAILED;
    }
    PipelineWatch *watch = pipeline_watch_start(project.pipeline, goes_on, err);
    if (!watch)
        return EXIT_FAILED;
    Update *update = update_begin(project.pipeline, goes_on, err);
    bool ran = false;
    if (update) {
        Progress *progress = progress_start(arena, project.pipeline, update, goes_on);
        ran = update_run(update, &project.selection,
                         pipeline_watch_listener(watch, progress_listener(progress)), err);
        progress_stop(progress);
    }
    if (ran)
        summary_print(arena, project.pipeline, (g_get_monotonic_time() - start) / 1e6);
    pipeline_watch_finish(watch, err);
    return ran && !update_has_failed_flows(update) ? EXIT_DONE : EXIT_FAILED;
}

const Command run_command = {
    .name = "run",
    .summary = "Bring a pipeline's tables up to date",
    .details = "Without --spec, spark-pipeline.yml is sought from the working folder upwards.\n"
               "Tables are kept in the lakehouse at $LOCHAN_HOME. Stopping a run is always safe.",
    .options = options,
    .run = run,
};
