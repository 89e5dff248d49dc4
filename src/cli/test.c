/* cli/test.c: `lochan test`, which runs a pipeline's tests and reports on them. */
#include "cli/columns.h"
#include "cli/project.h"
#include "connect/loader.h"
#include "pipeline/test/run.h"
#include "store/store.h"

#include <stdio.h>

static ProjectOptions given;
static char *junit, *only;

static const GOptionEntry options[] = {
    PROJECT_SPEC_ENTRIES(given),
    { "junit", 0, 0, G_OPTION_ARG_FILENAME, &junit, "Also write the results as JUnit XML", "FILE" },
    { "only", 0, 0, G_OPTION_ARG_FILENAME, &only, "Run the tests whose name or file holds this",
      "TEXT" },
    G_OPTION_ENTRY_NULL,
};

typedef enum TestOutcome { TEST_PASSED, TEST_FAILED, TEST_BROKEN, TEST_OUTCOMES } TestOutcome;

typedef struct TestReport {
    const TestCase *test;
    TestOutcome outcome;
    Names lines; /* without control characters */
    double seconds;
} TestReport;
typedef VEC(TestReport) TestReports;

typedef struct Notes {
    Arena *arena;
    Names lines;
} Notes;

static void keep_notice(void *data, const char *text)
{
    Notes *notes = data;
    PUSH(notes->arena, notes->lines, arena_printf(notes->arena, "note: %s", text));
}

/* Notices are shown only for a test that does not pass. */
static TestReport run_test(Arena *arena, Tester *tester, const TestCase *test)
{
    gint64 start = g_get_monotonic_time();
    g_auto(Error) err = { 0 };
    Notes notes = { arena_child(arena) };
    TestReport report = { test };
    notice_set_handler(keep_notice, &notes);
    if (tester_run(arena, tester, test, &report.lines, &err)) {
        report.outcome = report.lines.len ? TEST_FAILED : TEST_PASSED;
    } else {
        report.lines = names_split(arena, error_text(arena, &err), "\n");
        report.outcome = TEST_BROKEN;
    }
    notice_set_handler(command_print_notice, NULL);
    if (report.outcome != TEST_PASSED)
        PUSH_ALL(arena, report.lines, notes.lines);
    EACH (line, report.lines)
        *line = command_visible(arena, *line);
    report.seconds = (g_get_monotonic_time() - start) / 1e6;
    return report;
}

static void print_report(Arena *arena, const TestReport *report)
{
    static const char *const words[] = { "ok", "FAIL", "ERROR" };
    printf("%-5s %s: %s (%s)\n", words[report->outcome], command_visible(arena, report->test->file),
           command_visible(arena, report->test->name), columns_duration(arena, report->seconds));
    EACH (line, report->lines)
        printf("  %s\n", *line);
    fflush(stdout);
}

typedef struct Totals {
    int counts[TEST_OUTCOMES];
    double seconds;
} Totals;

static Totals add_up(TestReports reports)
{
    Totals totals = { 0 };
    EACH (report, reports) {
        totals.counts[report->outcome]++;
        totals.seconds += report->seconds;
    }
    return totals;
}

/* XML cannot hold U+FFFE and U+FFFF in any form. */
static const char *for_xml(Arena *arena, const char *text)
{
    GString *out =
        g_string_assign(arena_string(arena), OWN(arena, g_markup_escape_text(text, -1), g_free));
    g_string_replace(out, "\xef\xbf\xbe", "\\ufffe", 0);
    g_string_replace(out, "\xef\xbf\xbf", "\\uffff", 0);
    return out->str;
}

static void open_suite(Arena *arena, GString *xml, const char *tag, const char *name,
                       TestReports reports)
{
    Totals totals = add_up(reports);
    g_string_append_printf(xml,
                           "<%s name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" "
                           "time=\"%.3f\">\n",
                           tag, for_xml(arena, command_visible(arena, name)), reports.len,
                           totals.counts[TEST_FAILED], totals.counts[TEST_BROKEN], totals.seconds);
}

static void append_case(Arena *arena, GString *xml, const TestReport *report)
{
    g_string_append_printf(xml, "  <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\"",
                           for_xml(arena, command_visible(arena, report->test->file)),
                           for_xml(arena, command_visible(arena, report->test->name)),
                           report->seconds);
    if (report->outcome == TEST_PASSED) {
        g_string_append(xml, "/>\n");
        return;
    }
    const char *tag = report->outcome == TEST_FAILED ? "failure" : "error";
    g_string_append_printf(xml, ">\n    <%s message=\"%s\">%s</%s>\n  </testcase>\n", tag,
                           for_xml(arena, report->lines.items[0]),
                           for_xml(arena, names_join(arena, report->lines, "\n")), tag);
}

/* A suite for each file. */
static bool write_junit(Arena *arena, const char *pipeline, TestReports reports, Error *err)
{
    GString *xml =
        g_string_assign(arena_string(arena), "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    open_suite(arena, xml, "testsuites", pipeline, reports);
    for (int first = 0, end = 0; first < reports.len; first = end) {
        const char *file = reports.items[first].test->file;
        while (end < reports.len && g_str_equal(reports.items[end].test->file, file))
            end++;
        TestReports suite = { reports.items + first, end - first };
        open_suite(arena, xml, "testsuite", file, suite);
        EACH (report, suite)
            append_case(arena, xml, report);
        g_string_append(xml, "</testsuite>\n");
    }
    g_string_append(xml, "</testsuites>\n");
    const char *path = OWN(arena, g_canonicalize_filename(junit, NULL), g_free);
    if (!store_make_folder(store_parent(arena, path), err))
        return false;
    FILE *file = fopen(path, "we");
    bool written = file && fputs(xml->str, file) >= 0;
    return (file && fclose(file) == 0 && written) || fail_errno(err, "write", junit);
}

static ExitStatus test(Arena *arena, [[maybe_unused]] Names arguments, Error *err)
{
    const Spec *spec;
    ExitStatus status = project_read_spec(arena, &given, &spec, err);
    TestCases cases;
    if (status != EXIT_DONE || !suite_read(arena, spec, &cases, err))
        return status ?: EXIT_FAILED;
    Tester *tester = tester_new(arena, spec, load_python);
    TestReports reports = { 0 };
    EACH (each, cases)
        if (!only || strstr((*each)->name, only) || strstr((*each)->file, only)) {
            PUSH(arena, reports, run_test(arena, tester, *each));
            print_report(arena, &LAST(reports));
        }
    if (!reports.len) {
        fail(err, "PIPELINE_TESTS_NOT_FOUND", NOWHERE, "no test's name or file holds '%s'", only);
        return EXIT_FAILED;
    }
    Totals totals = add_up(reports);
    printf("\n%s passed", columns_counted(arena, totals.counts[TEST_PASSED], "test"));
    if (totals.counts[TEST_FAILED])
        printf(", %d failed", totals.counts[TEST_FAILED]);
    if (totals.counts[TEST_BROKEN])
        printf(", %d could not run", totals.counts[TEST_BROKEN]);
    printf(" in %s.\n", columns_duration(arena, totals.seconds));
    bool written = !junit || write_junit(arena, spec->id.name, reports, err);
    return written && totals.counts[TEST_PASSED] == reports.len ? EXIT_DONE : EXIT_FAILED;
}

const Command test_command = {
    .name = "test",
    .summary = "Run a pipeline's unit tests",
    .details = "The tests are the files tests/*.yml beside the spec. Each runs in a scratch\n"
               "lakehouse, reads only the rows that it gives, and fires no sink.",
    .options = options,
    .run = test,
};
