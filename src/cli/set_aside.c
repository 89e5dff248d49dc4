/* cli/set_aside.c: `lochan set-aside`, which takes a landing file or one record out of a pipeline.
 */
#include "pipeline/set_aside.h"
#include "cli/columns.h"
#include "cli/mending.h"
#include "cli/project.h"
#include "refresh/mend/culprit.h"

#include <stdio.h>

static ProjectOptions given;
static char *line;
static gboolean dry_run, undo;

static const GOptionEntry options[] = {
    { "line", 0, 0, G_OPTION_ARG_FILENAME, &line, "Only the record that starts on this line", "N" },
    { "dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "Show what it would do, and change nothing",
      NULL },
    { "undo", 0, 0, G_OPTION_ARG_NONE, &undo, "Load what was set aside after all", NULL },
    PROJECT_SPEC_ENTRIES(given),
    PROJECT_PARAM_ENTRY(given),
    G_OPTION_ENTRY_NULL,
};

static void print_plan(Arena *arena, const AsidePlan *plan, AsideRequest request)
{
    GString *text = g_string_assign(arena_string(arena), plan->shown);
    if (request.line)
        g_string_append_printf(text, ", line %" G_GINT64_FORMAT, request.line);
    if (plan->records >= 0)
        g_string_append_printf(text, ": %s", columns_counted(arena, plan->records, "record"));
    command_say("%s %s.",
                undo      ? (dry_run ? "Would take back" : "Taking back")
                : dry_run ? "Would set aside"
                          : "Setting aside",
                text->str);
    if (plan->note)
        puts(plan->note);
    TextRows rows = { 0 };
    bool stays = false;
    EACH (effect, plan->effects) {
        ADD_ROW(arena, rows, effect->table, effect->text);
        stays |= effect->stays;
    }
    if (rows.len)
        columns_print(arena, rows, "ll", "  ");
    if (stays)
        puts("What cannot be withdrawn stays until a full refresh of its table, or in a sink for "
             "good.");
}

/* A flow that goes on to fail on another record has still dealt with this one. */
static bool is_withdrawn(const Pipeline *pipeline)
{
    EACH (flow, pipeline->flows)
        if ((*flow)->status == STATUS_FAILED && strstr((*flow)->error.message, MEND_FAILED))
            return false;
    return true;
}

static ExitStatus set_aside(Arena *arena, Names arguments, Error *err)
{
    gint64 number = 0;
    if (line && !g_ascii_string_to_signed(line, 10, 1, G_MAXINT64 - 1, &number, NULL))
        return command_misused(err, "--line takes a number from 1, not '%s'", line);
    AsideRequest request = { arguments.items[0], number, undo };
    Project project;
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status == EXIT_FAILED && !number && err->code &&
        g_str_has_prefix(err->code, "FAILED_READ_FILE")) {
        error_clear(err); /* a Python function has asked for the schema of files that include it */
        given.unread = request.file;
        status = project_open(arena, &given, &project, err);
    }
    if (status != EXIT_DONE)
        return status;
    Pipeline *pipeline = project.pipeline;
    Update *update = dry_run ? NULL : update_begin(pipeline, false, err);
    const AsidePlan *plan = dry_run || update ? set_aside_plan(pipeline, request, err) : NULL;
    if (!plan)
        return EXIT_FAILED;
    print_plan(arena, plan, request);
    if (dry_run)
        return EXIT_DONE;
    if (!set_aside_save(pipeline, plan, request, err) ||
        !mending_run(arena, pipeline, update, plan->readers, err) || !is_withdrawn(pipeline) ||
        (undo && update_has_failed_flows(update)))
        return EXIT_FAILED;
    puts(update_has_failed_flows(update) ? "\nIt is set aside, but the failure above remains."
                                         : "\nDone. `lochan run` goes on with new input.");
    return EXIT_DONE;
}

const Command set_aside_command = {
    .name = "set-aside",
    .summary = "Take a bad landing file, or one record, out of a pipeline",
    .arguments = "FILE",
    .argument_count = 1,
    .details =
        "Its records go to rejected_rows, and the rows that came of them are withdrawn from\n"
        "the tables downstream. The file is not touched. A corrected one is loaded as new.",
    .options = options,
    .run = set_aside,
};
