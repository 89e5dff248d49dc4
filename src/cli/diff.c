/* cli/diff.c: `lochan diff`, which shows the rows that an edited pipeline would change. */
#include "pipeline/diff/diff.h"
#include "cli/columns.h"
#include "cli/project.h"

#include <stdio.h>

static ProjectOptions given;
static char **keys, **ignored;
static int examples = 10;

static const GOptionEntry options[] = {
    PROJECT_SPEC_ENTRIES(given),
    { "key", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &keys,
      "Pair a table's rows by these columns; repeatable", "TABLE=A,B" },
    { "ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &ignored,
      "Leave these columns out of every comparison", "A,B" },
    { "rows", 0, 0, G_OPTION_ARG_INT, &examples, "Show up to so many rows of each kind, not 10",
      "N" },
    { "table", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given.refresh,
      "Rebuild these tables too, though unedited", "A,B" },
    G_OPTION_ENTRY_NULL,
};

/* Returns whether there are any. */
static bool print_schema_changes(Arena *arena, const Type *before, const Type *after)
{
    bool any = false;
    EACH (field, after->fields) {
        int at = before ? type_find_field(before, field->name) : -1;
        const Type *was = at < 0 ? NULL : before->fields.items[at].type;
        const char *type = type_name(arena, field->type);
        if (!was)
            command_say("  column added: %s %s", field->name, type);
        else if (!type_equal(was, field->type))
            command_say("  column changed: %s %s -> %s", field->name, type_name(arena, was), type);
        any |= !was || !type_equal(was, field->type);
    }
    if (before)
        EACH (field, before->fields)
            if (type_find_field(after, field->name) < 0) {
                command_say("  column removed: %s %s", field->name, type_name(arena, field->type));
                any = true;
            }
    return any;
}

static void print_heading(Arena *arena, const char *what, int shown, int64_t all)
{
    if (shown)
        command_say(
            "  %s%s:", what,
            shown < all ? arena_printf(arena, ", %d of %s", shown, columns_count(arena, all)) : "");
}

/* In the order of their text, which is mostly that of their first columns. */
static void print_side(Arena *arena, const ComparedSide *side, const char *what, const char *indent)
{
    print_heading(arena, what, side->examples.len, side->unmatched);
    names_sort(side->examples);
    EACH (row, side->examples)
        command_say("%s%s", indent, *row);
}

static void print_changes(Arena *arena, const TableDiff *table)
{
    const Comparison *rows = table->rows;
    Names counts = { 0 };
    for (int i = 0; i < table->compared.len; i++)
        if (rows->changed_by_column[i])
            PUSH(arena, counts,
                 arena_printf(arena, "%s in %s", table->compared.items[i],
                              columns_counted(arena, rows->changed_by_column[i], "row")));
    if (counts.len)
        command_say("  values differ: %s", names_join(arena, counts, ", "));
    print_heading(arena, "changed", rows->changes.len, rows->changed);
    EACH (change, rows->changes) {
        command_say("    - %s", change->rows[0]);
        command_say("    + %s   differs in %s", change->rows[1],
                    names_join(arena, change->columns, ", "));
    }
}

/* Returns whether there are any. */
static bool print_row_changes(Arena *arena, const TableDiff *table)
{
    const Comparison *rows = table->rows;
    const ComparedSide *live = &rows->sides[0], *built = &rows->sides[1];
    if (!live->unmatched && !built->unmatched && !rows->changed) {
        command_say("  no row differs, of %s", columns_count(arena, live->rows));
        return false;
    }
    command_say("  %s added, %s removed%s (%s now, %s after)",
                columns_counted(arena, built->unmatched, "row"),
                columns_count(arena, live->unmatched),
                table->key.is_known
                    ? arena_printf(arena, ", %s changed", columns_count(arena, rows->changed))
                    : "",
                columns_counted(arena, live->rows, "row"), columns_count(arena, built->rows));
    if (table->key.columns.len && table->before)
        command_say("  key: %s", names_join(arena, table->key.columns, ", "));
    if (!table->key.is_known && live->unmatched && built->unmatched)
        command_say("  no key is known, so a changed row counts as both; give --key %s=COLUMN",
                    table->dataset->shown_name);
    print_side(arena, built, "added", "    + ");
    print_side(arena, live, "removed", "    - ");
    print_changes(arena, table);
    return true;
}

typedef struct Report {
    Diff *diff;
    GHashTable *keys; /* dataset to the text of --key */
    Names ignored;
    int differing, same, failed;
} Report;

static void report_table(Report *report, TableDiff *table)
{
    g_autoptr(Arena) arena = arena_new();
    const Dataset *dataset = table->dataset;
    putchar('\n');
    command_say("%s: %s", dataset->shown_name, table->reason);
    if (dataset->sink)
        return command_say("  it is a sink, so it is not run");
    if (table->held_up_by)
        return command_say("  not built, as %s failed", table->held_up_by->shown_name);
    DiffRequest request = { command_split_list(arena,
                                               g_hash_table_lookup(report->keys, dataset) ?: ""),
                            report->ignored, examples };
    if (table->error.code || !diff_compare(arena, report->diff, table, request, &table->error)) {
        command_say("  failed");
        command_print_error(&table->error);
        report->failed++;
        return;
    }
    bool differs = print_schema_changes(arena, table->before, table->after);
    differs |= print_row_changes(arena, table);
    EACH (note, table->notes)
        command_say("  note: %s", *note);
    ++*(differs ? &report->differing : &report->same);
    fflush(stdout);
}

static void print_totals(Arena *arena, const Report *report)
{
    if (!report->differing && !report->same && !report->failed) {
        puts("No table is affected: each was last refreshed with these definitions and settings.");
        return;
    }
    printf("\n%s would change", columns_counted(arena, report->differing, "table"));
    if (report->same)
        printf(", %d would not", report->same);
    if (report->failed)
        printf(", %d failed", report->failed);
    puts(". Nothing live was touched.");
}

static bool find_named(const Project *project, Options keyed, Report *report, Datasets *forced,
                       Error *err)
{
    Pipeline *pipeline = project->pipeline;
    EACH (name, project->selection.refresh) {
        PUSH(pipeline->arena, *forced, selection_find_table(pipeline, *name, err));
        if (!LAST(*forced))
            return false;
    }
    EACH (key, keyed) {
        Dataset *table = selection_find_table(pipeline, key->key, err);
        if (!table)
            return false;
        g_hash_table_insert(report->keys, table, (char *)key->value);
    }
    return true;
}

static ExitStatus diff(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    Options keyed = { 0 };
    if (!command_parse_pairs(arena, "--key", keys, &keyed, err))
        return EXIT_USAGE;
    if (examples < 0)
        return command_misused(err, "--rows takes a number from 0 up");
    Report report = { .keys = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref) };
    for (char **list = ignored; list && *list; list++)
        PUSH_ALL(arena, report.ignored, command_split_list(arena, *list));
    Pins *pins = pins_new(arena);
    given.stand_ins = &pins->stand_ins;
    Project project;
    ExitStatus status = project_open(arena, &given, &project, err);
    if (status != EXIT_DONE)
        return status;
    Datasets forced = { 0 };
    if (!find_named(&project, keyed, &report, &forced, err) ||
        !(report.diff = diff_survey(project.pipeline, pins, forced, err)))
        return EXIT_FAILED;
    diff_build(report.diff);
    EACH (table, report.diff->tables)
        if ((*table)->reason)
            report_table(&report, *table);
    print_totals(arena, &report);
    return report.failed ? EXIT_FAILED : EXIT_DONE;
}

const Command diff_command = {
    .name = "diff",
    .summary = "Show which rows an edit or another setting would change",
    .details = "The affected tables are built aside, from the input that the live ones have read.\n"
               "Nothing live is written and no sink fires. Differences leave the exit status at 0.",
    .options = options,
    .run = diff,
};
