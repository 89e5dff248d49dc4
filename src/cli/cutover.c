/* cli/cutover.c: `lochan adopt` and `lochan backfill`. */
#include "pipeline/cutover.h"

#include "base/json.h"
#include "base/value_text.h"
#include "cli/columns.h"
#include "cli/progress.h"
#include "cli/project.h"
#include "sql/parse.h"
#include "sql/unparse.h"
#include "store/remote.h"

#include <stdio.h>

static ProjectOptions given;
static char *from, *to, *column, *file_time, *offsets, *sequence, **versions;
static gboolean dry, force;

static ExitStatus read_starts(Arena *arena, const Session *session, Adoption *adoption, Error *err)
{
    if (file_time) {
        Column *time = NEW_ARRAY(arena, Column, 1);
        column_init(arena, time, type_of(T_TIMESTAMP));
        if (value_parse(time, file_time, strlen(file_time), session->zone) != PARSE_OK)
            return command_misused(err, "--files-through takes a time, not '%s'", file_time);
        adoption->has_file_time = true;
        adoption->file_time = column_integer(time, 0);
    }
    for (char **each = versions; each && *each; each++) {
        const char *equals = strrchr(*each, '=');
        PUSH(arena, adoption->versions,
             (Option){ arena_strndup(arena, *each, equals ? equals - *each : 0),
                       equals ? equals + 1 : *each });
    }
    if (offsets && !(adoption->offsets = json_parse(arena, offsets)))
        return command_misused(err, "--offsets takes JSON, as in {\"topic\": {\"0\": 23}}");
    return !sequence || (adoption->sequence = parse_expression(arena, sequence, err)) ? EXIT_DONE
                                                                                      : EXIT_USAGE;
}

static ExitStatus adopt(Arena *arena, Names arguments, Error *err)
{
    Project project;
    Adoption adoption = { .only_checks = dry };
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status != EXIT_DONE ||
        (status = read_starts(arena, project.pipeline->session, &adoption, err)) != EXIT_DONE)
        return status;
    Pipeline *pipeline = project.pipeline;
    const char *source = from;
    if (from && strchr(from, '/') && !strstr(from, ":/"))
        source = store_canonical(arena, from);
    Dataset *table = cutover_find(pipeline, arguments.items[0], err);
    const Adopted *adopted = table && update_lock(arena, pipeline->session, pipeline->spec->id, err)
                                 ? cutover_adopt(pipeline, table, source, adoption, err)
                                 : NULL;
    if (!adopted)
        return EXIT_FAILED;
    command_say("%s %s as %s, %s %s", dry ? "Would adopt" : "Adopted",
                columns_counted(arena, adopted->rows, "row"), table->full_name,
                source ? "copied from" : "in place at", source ?: table->location);
    EACH (start, adopted->starts)
        command_say("  %s", *start);
    return EXIT_DONE;
}

#define DATE_PATTERN "^\\d{4}-\\d\\d-\\d\\d"

/* A date stands for its whole day. */
static const char *range_end(Arena *arena, const char *text)
{
    if (!g_regex_match_simple(DATE_PATTERN "$", text, 0, 0))
        return text;
    g_autoptr(GDateTime) day =
        g_date_time_new_from_iso8601(arena_printf(arena, "%sT00:00:00Z", text), NULL);
    g_autoptr(GDateTime) next = day ? g_date_time_add_days(day, 1) : NULL;
    return next ? OWN(arena, g_date_time_format(next, "%F"), g_free) : text;
}

static ExitStatus catch_up(Arena *arena, Project *project, Update *update, Datasets tables,
                           Error *err)
{
    Names names = { 0 };
    EACH (table, tables) {
        PUSH(arena, project->selection.refresh, unparse_name(arena, (*table)->name));
        PUSH(arena, names, (*table)->shown_name);
    }
    if (names.len)
        command_say("%s: %s", dry ? "These would follow" : "These follow",
                    names_join(arena, names, ", "));
    fflush(stdout);
    if (dry || !names.len)
        return EXIT_DONE;
    Progress *progress = progress_start(arena, project->pipeline, update, false);
    bool ran = update_run(update, &project->selection, progress_listener(progress), err);
    progress_stop(progress);
    return ran && !update_has_failed_flows(update) ? EXIT_DONE : EXIT_FAILED;
}

static ExitStatus backfill(Arena *arena, Names arguments, Error *err)
{
    if (!from || !to)
        return command_misused(err, "the range needs both --from and --to");
    if (g_regex_match_simple(DATE_PATTERN, from, 0, 0) &&
        strncmp(from, to, strlen("2025-01-31")) > 0)
        return command_misused(err, "the range ends before it starts");
    Backfill request = { column, from, range_end(arena, to), force, dry };
    progress_reserve_signals();
    Project project;
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status != EXIT_DONE)
        return status;
    Dataset *table = cutover_find(project.pipeline, arguments.items[0], err);
    Update *update = table && !dry ? update_begin(project.pipeline, false, err) : NULL;
    const Backfilled *done =
        table && (dry || update) ? cutover_backfill(project.pipeline, table, &request, err) : NULL;
    if (!done)
        return EXIT_FAILED;
    command_say("%s, where %s is from %s and before %s: %s %s by %s", table->full_name,
                done->column, request.from, request.until,
                columns_counted(arena, done->before,
                                table->flows.items[0]->definition->cdc ? "event" : "row"),
                dry ? "would be replaced" : "replaced", columns_count(arena, done->after));
    return catch_up(arena, &project, update, cutover_downstream(project.pipeline, table), err);
}

const Command adopt_command = {
    .name = "adopt",
    .summary = "Have a streaming table go on from rows that another engine made",
    .arguments = "TABLE",
    .argument_count = 1,
    .details =
        "Stop the other engine first, and say how far it has read each source. Without\n"
        "--from, the table of that name, or at the definition's LOCATION, is taken in place.",
    .options =
        (const GOptionEntry[]){
            PROJECT_SPEC_ENTRIES(given),
            { "from", 0, 0, G_OPTION_ARG_FILENAME, &from,
              "Copy the rows of this table, view or Delta folder", "SOURCE" },
            { "files-through", 0, 0, G_OPTION_ARG_FILENAME, &file_time,
              "Landing files up to and with this time are in it", "TIME" },
            { "version", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &versions,
              "A source table is in it up to and with this version", "[TABLE=]N" },
            { "offsets", 0, 0, G_OPTION_ARG_FILENAME, &offsets,
              "The first Kafka offsets that are not in it", "JSON" },
            { "sequence", 0, 0, G_OPTION_ARG_FILENAME, &sequence,
              "The sequence of an SCD type 1 row, where no event tells", "SQL" },
            DRY_RUN_ENTRY(dry),
            G_OPTION_ENTRY_NULL },
    .run = adopt,
};

const Command backfill_command = {
    .name = "backfill",
    .summary = "Reprocess a date range of a streaming table, and of the tables after it",
    .arguments = "TABLE",
    .argument_count = 1,
    .details =
        "The range's rows are replaced by what the flows make now of the input that they have\n"
        "read. The table's watermark stays where it is, and no sink gets the rows.",
    .options =
        (const GOptionEntry[]){
            PROJECT_SPEC_ENTRIES(given),
            { "from", 0, 0, G_OPTION_ARG_FILENAME, &from, "The first day or time", "START" },
            { "to", 0, 0, G_OPTION_ARG_FILENAME, &to,
              "The last day, or the first time after the range", "END" },
            { "column", 0, 0, G_OPTION_ARG_FILENAME, &column,
              "The column that the range is of, if several hold a time", "NAME" },
            { "force", 0, 0, G_OPTION_ARG_NONE, &force, "Go on though some earlier input is gone",
              NULL },
            DRY_RUN_ENTRY(dry),
            G_OPTION_ENTRY_NULL },
    .run = backfill,
};
