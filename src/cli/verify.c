/* cli/verify.c: `lochan verify`, which recomputes a pipeline's tables and shows how they differ. */
#include "pipeline/verify.h"
#include "cli/columns.h"
#include "cli/project.h"

#include <stdio.h>

static ProjectOptions given;

static const GOptionEntry options[] = { PROJECT_SPEC_ENTRIES(given), G_OPTION_ENTRY_NULL };

static void print_unmatched(Arena *arena, const ComparedSide *side, const char *where)
{
    if (!side->unmatched)
        return;
    printf("  %s %s%s\n", columns_counted(arena, side->unmatched, "row"), where,
           side->unmatched > side->examples.len ? ", such as:" : ":");
    EACH (example, side->examples)
        command_say("    %s", *example);
}

static const char *headline(Arena *arena, const Verdict *verdict)
{
    if (!verdict->comparison)
        return verdict->outcome == OUTCOME_DIFFERS ? "DIFFERS" : "not checked";
    const ComparedSide *sides = verdict->comparison->sides;
    const char *stored = columns_counted(arena, sides[SIDE_STORED].rows, "row");
    if (verdict->outcome == OUTCOME_MATCHES)
        return arena_printf(arena, "matches, %s", stored);
    return arena_printf(arena, "DIFFERS, %s stored and %s recomputed", stored,
                        columns_count(arena, sides[SIDE_RECOMPUTED].rows));
}

static void print_verdict(Arena *arena, const Dataset *table, const Verdict *verdict)
{
    command_say("%s: %s", table->shown_name, headline(arena, verdict));
    if (verdict->comparison) {
        const ComparedSide *sides = verdict->comparison->sides;
        print_unmatched(arena, &sides[SIDE_STORED], "only in the table");
        print_unmatched(arena, &sides[SIDE_RECOMPUTED], "missing from the table");
    }
    EACH (note, verdict->notes)
        command_say("  %s", *note);
    if (verdict->comparison && verify_pending(table))
        command_say("  pending: %s", verify_pending(table));
    fflush(stdout);
}

static void print_totals(Arena *arena, const int counts[])
{
    int matching = counts[OUTCOME_MATCHES], differing = counts[OUTCOME_DIFFERS];
    printf("\n%s match%s", columns_counted(arena, matching, "table"), matching == 1 ? "es" : "");
    if (differing)
        printf(", %d differ%s", differing, differing == 1 ? "s" : "");
    if (counts[OUTCOME_UNCHECKED])
        printf(", %d not checked", counts[OUTCOME_UNCHECKED]);
    printf(". DOUBLE values are compared to within %g, and FLOAT values to within %g.\n",
           DOUBLE_TOLERANCE, FLOAT_TOLERANCE);
    if (differing)
        puts("`lochan run --full-refresh TABLE` rebuilds a table.");
}

static ExitStatus verify(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    Project project;
    ExitStatus status = project_open_checked(arena, &given, &project, err);
    if (status != EXIT_DONE)
        return status;
    int counts[OUTCOME_NOT_APPLICABLE + 1] = { 0 };
    EACH (each, project.pipeline->datasets) {
        Dataset *table = *each;
        if (table->kind == ENTRY_VIEW)
            continue;
        g_autoptr(Arena) scratch = arena_new();
        g_auto(Error) failure = { 0 };
        const Verdict *verdict = verify_table(scratch, project.pipeline, table, &failure);
        if (!verdict) {
            error_prefix(&failure, "while verifying %s: ", table->shown_name);
            command_print_error(&failure);
            status = EXIT_FAILED;
        } else if (verdict->outcome != OUTCOME_NOT_APPLICABLE) {
            print_verdict(scratch, table, verdict);
        }
        counts[verdict ? verdict->outcome : OUTCOME_UNCHECKED]++;
    }
    print_totals(arena, counts);
    return counts[OUTCOME_DIFFERS] ? EXIT_FAILED : status;
}

const Command verify_command = {
    .name = "verify",
    .summary = "Recompute materialized views and AUTO CDC targets, and compare",
    .details = "Each table is compared with what the input that it has read gives, so newer input\n"
               "is no difference. Nothing is written. The exit status is 1 if a table differs.",
    .options = options,
    .run = verify,
};
