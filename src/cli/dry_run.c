/* cli/dry_run.c: `lochan dry-run`, which checks a pipeline and shows what a run would do. */
#include "cli/columns.h"
#include "cli/project.h"
#include "pipeline/exposure.h"
#include "pipeline/guard.h"
#include "pipeline/survey.h"

#include <stdio.h>

static ProjectOptions given = { .traces = true };

static const GOptionEntry options[] = {
    PROJECT_OPTION_ENTRIES(given),
    { "engine", 0, 0, G_OPTION_ARG_FILENAME, &given.engine,
      "Check that the flows can run on a Spark cluster, which is not contacted", "sc://HOST:PORT" },
    G_OPTION_ENTRY_NULL,
};

static const char *flow_outlook(Arena *arena, const PipelineFlow *flow)
{
    if (flow->target->excluded)
        return "excluded: it is not selected";
    if (flow->error.code)
        return arena_printf(arena, "would fail: %s", flow->error.message);
    if (!flow->reason)
        return arena_printf(arena, "not checked: the columns of %s are unknown",
                            flow->held_up_by->shown_name);
    return arena_printf(arena, "%s: %s", strategy_name(flow->strategy), flow->reason);
}

static void print_dataset(Arena *arena, const Dataset *dataset)
{
    TextRows flows = { 0 }, columns = { 0 };

    EACH (flow, dataset->flows)
        ADD_ROW(arena, flows,
                dataset->flows.len > 1 ? arena_printf(arena, "flow %s", (*flow)->short_name) : "",
                flow_outlook(arena, *flow));
    if (dataset->schema)
        EACH (field, dataset->schema->fields)
            ADD_ROW(arena, columns, field->name, type_name(arena, field->type),
                    field->not_null ? "not null" : "");
    putchar('\n');
    command_say("%s (%s)", dataset->shown_name, dataset_kind_name(dataset));
    columns_print(arena, flows, "ll", "  ");
    columns_print(arena, columns, "lll", "    ");
}

static bool print_exposures(Arena *arena, const Pipeline *pipeline, Error *err)
{
    Exposures exposures;
    if (!exposures_find(arena, pipeline, &exposures, err))
        return false;
    TextRows rows = { 0 };
    EACH (exposure, exposures)
        ADD_ROW(arena, rows, exposure->column,
                exposure->is_copy ? "is a copy of" : "is computed from", exposure->masked);
    if (rows.len)
        puts("\nMasked columns flow into columns without a mask:");
    columns_print(arena, rows, "lll", "  ");
    return true;
}

static ExitStatus dry_run(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    Project project;
    ExitStatus status = project_open_checked(arena, &given, &project, err);
    if (status != EXIT_DONE)
        return status;
    if (!guard_full_refresh(project.pipeline, &project.selection, false, err))
        return EXIT_FAILED;
    EACH (dataset, project.pipeline->datasets)
        print_dataset(arena, *dataset);
    EACH (flow, project.pipeline->flows)
        EACH (caveat, (*flow)->caveats)
            notice("%s", *caveat);
    if (!print_exposures(arena, project.pipeline, err))
        return EXIT_FAILED;
    putchar('\n');
    fflush(stdout);
    EACH (dataset, project.pipeline->datasets)
        EACH (flow, (*dataset)->flows)
            if ((*flow)->error.code && !(*dataset)->excluded) {
                command_print_error(&(*flow)->error);
                status = EXIT_FAILED;
            }
    if (status != EXIT_DONE) /* for what is unsupported in the flows that could not be checked */
        survey_pipeline(project.pipeline);
    EACH (fault, project.pipeline->faults)
        command_print_error(*fault);
    printf("%s Nothing was written.\n",
           status == EXIT_DONE ? "The pipeline is valid." : "Some flows cannot read their input.");
    return status;
}

const Command dry_run_command = {
    .name = "dry-run",
    .summary = "Check a pipeline, and show each table's schema and refresh strategy",
    .details = "It takes the options of `lochan run`, and writes nothing.",
    .options = options,
    .run = dry_run,
};
