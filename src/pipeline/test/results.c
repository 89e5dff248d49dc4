/* pipeline/test/results.c: rows, counts, expectations and failures, against the expected ones. */
#include "pipeline/test/results.h"

#include "exec/exec.h"
#include "pipeline/test/values.h"
#include "refresh/verify/compare.h"

enum { ROWS_SHOWN = 20 };

typedef struct Checker {
    Arena *arena; /* of the lines */
    Binder *binder;
    const Subject *subject;
    const char *name;
    Names *lines;
    Error *err;
} Checker;

#define SAY(checker, ...)                                                                          \
    PUSH((checker)->arena, *(checker)->lines, arena_printf((checker)->arena, __VA_ARGS__))

static void show_side(const Checker *checker, const ComparedSide *side, char sign)
{
    EACH (row, side->examples)
        SAY(checker, "  %c %s", sign, *row);
    if (side->unmatched > side->examples.len)
        SAY(checker, "  %c and %" G_GINT64_FORMAT " more", sign,
            side->unmatched - side->examples.len);
}

/* The outputs that some row names, in the order in which they are named; all if there is none. */
static Plan *named_columns(const Checker *checker, Plan *actual, const Yaml *rows)
{
    Arena *arena = checker->binder->arena;
    const Type *schema = plan_schema(arena, actual);
    Attributes named = { 0 };
    bool *is_named = NEW_ARRAY(arena, bool, schema->fields.len);
    EACH (row, rows->children)
        EACH (cell, (*row)->children) {
            int at = values_field(schema, *cell, checker->name, checker->err);
            if (at < 0)
                return NULL;
            if (!is_named[at])
                PUSH(arena, named, actual->outputs.items[at]);
            is_named[at] = true;
        }
    return named.len ? plan_keep(arena, actual, named) : actual;
}

/* Rows that agree in the first column are shown as a pair. */
static bool check_rows(const Checker *checker, Plan *actual, const Yaml *rows, bool are_all,
                       const char *what)
{
    if (!rows)
        return true;
    Arena *arena = checker->binder->arena;
    if (!(actual = named_columns(checker, actual, rows)))
        return false;
    const Type *schema = plan_schema(arena, actual);
    const Batch *wanted = values_batch(arena, rows, schema, checker->name,
                                       checker->binder->session->zone, checker->err);
    CompareRules rules = { .examples = ROWS_SHOWN,
                           .is_keyed = true,
                           VEC_OF(arena, Names, schema->fields.items->name) };
    const Comparison *found = wanted
                                  ? compare_rows(checker->binder, plan_rows(arena, schema, wanted),
                                                 actual, rules, checker->err)
                                  : NULL;
    if (!found)
        return false;
    if (!found->sides[0].unmatched && !found->changed && !(are_all && found->sides[1].unmatched))
        return true;
    SAY(checker, "%s: %s (- expected, + actual)", checker->name, what);
    EACH (change, found->changes) {
        SAY(checker, "  - %s", change->rows[0]);
        SAY(checker, "  + %s   differs in %s", change->rows[1],
            names_join(arena, change->columns, ", "));
    }
    if (found->changed > found->changes.len)
        SAY(checker, "  and %" G_GINT64_FORMAT " more such pairs",
            found->changed - found->changes.len);
    show_side(checker, &found->sides[0], '-');
    show_side(checker, &found->sides[1], '+');
    return true;
}

static void check_count(const Checker *checker, int64_t rows)
{
    int64_t wanted = checker->subject->expected->count;
    if (wanted >= 0 && wanted != rows)
        SAY(checker, "%s: the number of rows is %" G_GINT64_FORMAT ", not %" G_GINT64_FORMAT,
            checker->name, rows, wanted);
}

static bool check_expectation(const Checker *checker, const Yaml *wanted)
{
    const Subject *subject = checker->subject;
    Names defined = { 0 };
    EACH (rule, subject->named->definition->expectations)
        PUSH(checker->arena, defined, rule->name);
    if (names_find(defined, wanted->key) < 0) {
        const char *near = names_nearest(defined, wanted->key);
        fail(checker->err, TEST_INVALID, wanted->key_span, "`%s` has no expectation `%s`",
             checker->name, wanted->key);
        return near ? error_hint(checker->err, "Did you mean `%s`?", near) : NULL;
    }
    int64_t passed = 0, failed = 0;
    EACH (flow, subject->table->flows)
        EACH (count, (*flow)->result.expectations)
            if (name_equal(count->name, wanted->key) &&
                name_equal(count->dataset, subject->named->full_name)) {
                passed += count->passed;
                failed += count->failed;
            }
    EACH (count, wanted->children) {
        int64_t actual = g_str_equal((*count)->key, "passed") ? passed : failed;
        if (actual != suite_count(*count, checker->err))
            SAY(checker, "%s: the expectation %s %s for %" G_GINT64_FORMAT " row%s, not %s",
                checker->name, wanted->key, (*count)->key, actual, actual == 1 ? "" : "s",
                (*count)->text);
    }
    return true;
}

/* Returns whether the failure, or the lack of one, is as expected. */
static bool check_failure(const Checker *checker)
{
    const Error *failure = checker->subject->failure;
    const Yaml *wanted = checker->subject->expected->fails;
    if (!failure && wanted)
        SAY(checker, "%s: it was refreshed, and was to fail with %s", checker->name, wanted->text);
    if (!failure)
        return !wanted;
    if (wanted && (strstr(failure->code, wanted->text) || strstr(failure->message, wanted->text)))
        return true;
    SAY(checker, "%s: it failed%s%s", checker->name, wanted ? ", but not with " : "",
        wanted ? wanted->text : "");
    g_auto(GStrv) parts = g_strsplit(error_text(checker->arena, failure), "\n", -1);
    for (char **part = parts; *part; part++)
        SAY(checker, "  %s", *part);
    return false;
}

/* A table whose first refresh failed has no rows. */
static void check_unmade(const Checker *checker)
{
    const Expected *expected = checker->subject->expected;
    const Yaml *lists[] = { expected->rows, expected->contains, expected->rejected };
    bool wants_rows = false;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        wants_rows |= lists[i] && lists[i]->children.len;
    if (wants_rows)
        SAY(checker, "%s: it was never built, so it has no rows", checker->name);
    check_count(checker, 0);
}

static bool check_table(const Checker *checker, DeltaSnapshot *stored)
{
    const Expected *expected = checker->subject->expected;
    Plan *rows = bind_delta_scan(checker->binder, &(Plan){ PLAN_TABLE },
                                 checker->subject->table->full_name, stored, checker->err);
    if (!rows || !check_rows(checker, rows, expected->rows, true, "the rows differ") ||
        !check_rows(checker, rows, expected->contains, false, "some rows are missing"))
        return false;
    check_count(checker, delta_row_count(stored->files));
    if (!expected->rejected)
        return true;
    rows = flow_rejected_rows(checker->binder, stored, checker->err);
    return rows && check_rows(checker, rows, expected->rejected, true, "the rejected rows differ");
}

bool results_check(Arena *arena, Pipeline *pipeline, const Subject *subject, Names *lines,
                   Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Checker checker = { arena,   binder_new(scratch, pipeline->session),
                        subject, subject->named->shown_name,
                        lines,   err };
    if (!check_failure(&checker))
        return true;
    if (subject->expected->expectations)
        EACH (wanted, subject->expected->expectations->children)
            if (!check_expectation(&checker, *wanted))
                return false;
    const char *location = subject->table->location;
    Duck *duck = pipeline->session->duck;
    DeltaSnapshot *stored = location ? delta_open_or_absent(scratch, duck, location, err)
                                     : delta_absent(scratch, duck, "");
    if (stored && stored->version < 0)
        check_unmade(&checker);
    return stored && (stored->version < 0 || check_table(&checker, stored));
}
