/* cli/replay.c: `lochan replay`, which tries a table's rejected rows again. */
#include "refresh/mend/replay.h"
#include "bind/access.h"
#include "cli/columns.h"
#include "cli/mending.h"
#include "cli/project.h"
#include "pipeline/check.h"
#include "pipeline/resolve.h"

#include <stdio.h>

static ProjectOptions given;
static gboolean dry_run;

static const GOptionEntry options[] = {
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Count the rows, and change nothing", NULL },
    PROJECT_SPEC_ENTRIES(given),
    PROJECT_PARAM_ENTRY(given),
    G_OPTION_ENTRY_NULL,
};

static bool print_plan(Arena *arena, Pipeline *pipeline, const Dataset *table, Error *err)
{
    ReplayCounts counts = { 0 };
    EACH (flow, table->flows) {
        Flow resolved = resolve_flow(arena, pipeline, *flow);
        if (!replay_count(arena, &resolved, &counts, err))
            return false;
    }
    printf("%s %s of %s.\n", dry_run ? "Would replay" : "Replaying",
           columns_counted(arena, counts.replayed, "rejected row"), table->shown_name);
    if (counts.aside)
        printf("Not %s set aside: `lochan set-aside FILE --undo` loads those.\n",
               columns_counted(arena, counts.aside, "row"));
    if (counts.others)
        printf("Not %s that came late or before a backfill, or whose input cannot be read again.\n",
               columns_counted(arena, counts.others, "row"));
    return true;
}

static ExitStatus replay(Arena *arena, Names arguments, Error *err)
{
    Project project;
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status != EXIT_DONE)
        return status;
    Pipeline *pipeline = project.pipeline;
    const Session *session = pipeline->session;
    Dataset *table = selection_find_table(pipeline, arguments.items[0], err);
    if (table && table->sink)
        fail_unsupported(err, NOWHERE, "a replay into a sink");
    Update *update = err->code || dry_run ? NULL : update_begin(pipeline, false, err);
    if (err->code || !access_require_owner(session, "replay rejected rows", err) ||
        !check_pipeline(pipeline, &project.selection, err))
        return EXIT_FAILED;
    table->replays = pipeline->asides.holds_files = true;
    if (table->kind == ENTRY_MATERIALIZED_VIEW)
        printf("%s is computed afresh whenever its rules change.\n", table->shown_name);
    else if (!print_plan(arena, pipeline, table, err))
        return EXIT_FAILED;
    if (dry_run)
        return EXIT_DONE;
    AuditEvent event = { session->user, session->way_in, "REPLAY", table->full_name,
                         VEC_OF(arena, Options, { "pipeline", pipeline->spec->id.name }) };
    return audit_record(session->catalog, event, err) &&
                   mending_run(arena, pipeline, update, VEC_OF(arena, Datasets, table), err) &&
                   !update_has_failed_flows(update)
               ? EXIT_DONE
               : EXIT_FAILED;
}

const Command replay_command = {
    .name = "replay",
    .summary = "Try a table's rejected rows again, after a rule is fixed",
    .arguments = "TABLE",
    .argument_count = 1,
    .details = "Those that pass now leave rejected_rows for the table, and go on downstream.",
    .options = options,
    .run = replay,
};
