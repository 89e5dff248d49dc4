/* cli/erase.c: `lochan erase`. Nothing that it prints has the value, save the names of files. */
#include "erase/erase.h"
#include "cli/columns.h"
#include "cli/command.h"
#include "connect/loader.h"
#include "pipeline/stale.h"
#include "sql/parse.h"

#include <stdio.h>

static char **keys, **conf;
static gboolean yes, lift;

static const GOptionEntry options[] = {
    { "key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &keys, "Whose rows to erase", "COLUMN=VALUE" },
    { "yes", 0, 0, G_OPTION_ARG_NONE, &yes, "Erase, and do not only report", NULL },
    { "lift", 0, 0, G_OPTION_ARG_NONE, &lift, "Let a key that was erased into the tables again",
      NULL },
    CONF_ENTRY(conf, "A setting that the pipelines are run with, for computing their views again"),
    G_OPTION_ENTRY_NULL,
};

static void print_tables(Arena *arena, const EraseReport *report)
{
    TextRows rows = { 0 };
    ADD_ROW(arena, rows, "Table", "Rows", "Past", "Rejected", "State", "Redacted", "Files",
            "Found by");
    EACH (each, report->tables) {
        const ErasedTable *table = *each;
        ADD_ROW(arena, rows,
                arena_printf(arena, "%s%s", table->name, table->is_dropped ? " (dropped)" : ""),
                columns_count(arena, table->rows), columns_count(arena, table->past_rows),
                columns_count(arena, table->rejected_rows), columns_count(arena, table->state_rows),
                columns_count(arena, table->redacted_rows), columns_count(arena, table->files),
                table->found_by);
    }
    columns_print(arena, rows, "lrrrrrrl", "  ");
    printf("  Mentions in lochan's own logs: %s\n", columns_count(arena, report->log_entries));
}

static void print_list(const char *heading, Names lines)
{
    if (lines.len)
        printf("\n%s:\n", heading);
    EACH (line, lines)
        command_say("  %s", *line);
}

static bool needs_refresh(const ErasedTable *table)
{
    return table->is_stale && !table->can_wait && !table->is_dropped && table->owner.name;
}

/* Pipeline by pipeline, in the order of their first tables. */
static void refresh_views(Arena *arena, Session *session, Options settings, EraseReport *report)
{
    Names refreshed = { 0 }, waiting = { 0 };
    VEC(PipelineId) tried = { 0 };
    EACH (table, report->tables) {
        bool is_new = yes && needs_refresh(*table);
        EACH (pipeline, tried)
            is_new &= !pipeline_id_equal(*pipeline, (*table)->owner);
        Names views = { 0 };
        EACH (other, report->tables)
            if (is_new && needs_refresh(*other) &&
                pipeline_id_equal((*other)->owner, (*table)->owner))
                PUSH(arena, views, (*other)->name);
        g_auto(Error) err = { 0 };
        if (is_new)
            PUSH(arena, tried, (*table)->owner);
        if (is_new && !stale_refresh(arena, session, (*table)->owner, settings, load_python, views,
                                     &refreshed, &err))
            notice("the views of the pipeline %s wait for its next run: [%s] %s",
                   (*table)->owner.name, err.code, err.message);
        if ((*table)->is_stale && names_find(refreshed, (*table)->name) < 0)
            PUSH(arena, waiting, (*table)->name);
    }
    print_list("Computed again without the person", refreshed);
    print_list(yes ? "Computed again by their next run, as the person's rows may have counted in "
                     "others"
                   : "Would be computed again",
               waiting);
}

static ExitStatus read_request(Arena *arena, const char *table, EraseRequest *request, Error *err)
{
    const char *equals = keys && !keys[1] ? strchr(keys[0], '=') : NULL;
    if (!equals || equals == keys[0] || !equals[1] || !g_utf8_validate(keys[0], -1, NULL))
        return command_misused(err, "erase takes one --key COLUMN=VALUE");
    *request = (EraseRequest){ parse_name(arena, table, err),
                               arena_strndup(arena, keys[0], equals - keys[0]), equals + 1,
                               !yes   ? ERASE_REPORT
                               : lift ? ERASE_LIFT
                                      : ERASE_REMOVE };
    if (lift && !yes)
        return command_misused(err, "--lift needs --yes");
    return request->table.len ? EXIT_DONE : EXIT_USAGE;
}

static ExitStatus erase(Arena *arena, Names arguments, Error *err)
{
    EraseRequest request;
    Options settings = { 0 };
    ExitStatus status = read_request(arena, arguments.items[0], &request, err);
    if (status != EXIT_DONE || !command_parse_pairs(arena, "--conf", conf, &settings, err))
        return EXIT_USAGE;
    Session *session = command_open_session(arena, err);
    EraseReport *report = session ? erase_run(arena, session, &request, err) : NULL;
    if (!report)
        return EXIT_FAILED;
    if (lift) {
        puts(
            "The key is let in again. A full refresh brings back the rows that inputs still hold.");
        return EXIT_DONE;
    }
    puts(yes ? "Erased:" : "Would erase:");
    print_tables(arena, report);
    refresh_views(arena, session, settings, report);
    print_list("Not followed", report->unfollowed);
    print_list("The value stays in", report->elsewhere);
    print_list("Beyond the lakehouse", report->outside);
    print_list("Landing files that still hold the key", report->landing_files);
    if (!yes)
        puts("\nNothing was changed. Add --yes to erase, which cannot be undone.");
    return EXIT_DONE;
}

const Command erase_command = {
    .name = "erase",
    .summary = "Remove a person's rows for good, from a table and those downstream",
    .arguments = "TABLE",
    .argument_count = 1,
    .details =
        "Older versions, change files, flow state, rejected rows and logs lose them too, and\n"
        "the key is kept out from then on. Pipelines pause meanwhile. If it is stopped,\n"
        "run it again.",
    .options = options,
    .run = erase,
};
