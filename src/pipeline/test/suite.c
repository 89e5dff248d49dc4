/* pipeline/test/suite.c: reads the files of tests, and refuses what their format lacks. */
#include "pipeline/test/suite.h"

#include "pipeline/libraries.h"
#include "sql/parse.h"
#include "store/store.h"

#define RUN_KEYS "configuration now tables files topics"

/* The map at a key, which may be absent. */
static bool optional_map(const Yaml *parent, const char *key, const Yaml **map, Error *err)
{
    static const Yaml empty = { YAML_MAP };
    *map = yaml_get(parent, key) ?: &empty;
    return yaml_expect(*map, YAML_MAP, err);
}

static bool optional_text(const Yaml *parent, const char *key, const Yaml **text, Error *err)
{
    const Yaml *value = yaml_get(parent, key);
    *text = value ?: *text;
    return !value || yaml_expect(value, YAML_SCALAR, err);
}

static bool is_list_of_text(const Yaml *list, Error *err)
{
    if (!yaml_expect(list, YAML_LIST, err))
        return false;
    EACH (item, list->children)
        if (!yaml_expect(*item, YAML_SCALAR, err))
            return false;
    return true;
}

int64_t suite_count(const Yaml *value, Error *err)
{
    gint64 count;
    if (value->text && g_ascii_string_to_signed(value->text, 10, 0, INT64_MAX, &count, NULL))
        return count;
    fail(err, TEST_INVALID, value->span, "`%s` is a number of rows", value->key);
    return -1;
}

static const Yaml *row_from_list(Arena *arena, const Yaml *values, const Yaml *columns, Error *err)
{
    if (!columns)
        return fail(err, TEST_INVALID, values->span, "a row that is a list needs `columns`");
    if (values->children.len != columns->children.len)
        return fail(err, TEST_INVALID, values->span, "this row has %d values for %d columns",
                    values->children.len, columns->children.len);
    Yaml *row = NEW(arena, Yaml, YAML_MAP, values->span);
    for (int i = 0; i < values->children.len; i++) {
        Yaml *cell = arena_copy(arena, values->children.items[i], sizeof *cell);
        cell->key = columns->children.items[i]->text;
        cell->key_span = columns->children.items[i]->span;
        PUSH(arena, row->children, cell);
    }
    return row;
}

/* `list` and `columns` may be NULL. */
static bool read_rows(Arena *arena, const Yaml *list, const Yaml *columns, const Yaml **rows,
                      Error *err)
{
    if (!list)
        return true;
    if (!yaml_expect(list, YAML_LIST, err) || (columns && !is_list_of_text(columns, err)))
        return false;
    Yaml *maps = NEW(arena, Yaml, YAML_LIST, list->span);
    EACH (written, list->children) {
        const Yaml *row = *written;
        if (row->kind == YAML_LIST && !(row = row_from_list(arena, row, columns, err)))
            return false;
        if (!yaml_expect(row, YAML_MAP, err))
            return false;
        PUSH(arena, maps->children, row);
    }
    return (*rows = maps);
}

static bool read_schema(Arena *arena, const Yaml *text, const Type **schema, Error *err)
{
    if (!(*schema = parse_schema(arena, text->text, err))) {
        g_clear_pointer(&err->place, g_free);
        return error_locate(err, text->span);
    }
    return (*schema)->kind == T_STRUCT ||
           fail(err, TEST_INVALID, text->span, "a schema lists columns, as in `id INT, at DATE`");
}

static bool read_input(Arena *arena, const Yaml *given, TestInput *input, Error *err)
{
    static const char *const keys[] = { [INPUT_TABLE] = "rows columns schema replace",
                                        [INPUT_FILES] = "rows columns schema",
                                        [INPUT_TOPIC] = "rows columns" };
    if (given->kind == YAML_SCALAR && input->kind == INPUT_FILES)
        return (input->text = given->text);
    if (given->kind != YAML_MAP)
        return read_rows(arena, given, NULL, &input->rows, err);
    const Yaml *schema = NULL, *replace = NULL, *rows;
    if (!yaml_expect_keys(given, keys[input->kind], err) ||
        !(rows = yaml_require(given, "rows", YAML_LIST, err)) ||
        !optional_text(given, "schema", &schema, err) ||
        !optional_text(given, "replace", &replace, err))
        return false;
    input->replaces = replace && name_equal(replace->text, "true");
    if (replace && !input->replaces && !name_equal(replace->text, "false"))
        return fail(err, TEST_INVALID, replace->span, "`replace` is true or false");
    return (!schema || read_schema(arena, schema, &input->schema, err)) &&
           read_rows(arena, rows, yaml_get(given, "columns"), &input->rows, err);
}

static void add_input(Arena *arena, TestInputs *inputs, TestInput input)
{
    EACH (shared, *inputs)
        if (shared->is_shared && shared->kind == input.kind &&
            g_str_equal(shared->name, input.name)) {
            input.schema = input.schema ?: shared->schema;
            *shared = input;
            return;
        }
    PUSH(arena, *inputs, input);
}

/* Adds what the file, a test and a run can all say. */
static bool read_givens(Arena *arena, const Yaml *map, bool is_shared, TestRun *run, Error *err)
{
    static const char *const sections[] = { "tables", "files", "topics" };
    const Yaml *section;
    for (InputKind kind = INPUT_TABLE; kind <= INPUT_TOPIC; kind++) {
        if (!optional_map(map, sections[kind], &section, err))
            return false;
        EACH (given, section->children) {
            TestInput input = { kind, (*given)->key, (*given)->key_span, .is_shared = is_shared };
            if (!read_input(arena, *given, &input, err))
                return false;
            add_input(arena, &run->inputs, input);
        }
    }
    if (!optional_map(map, "configuration", &section, err))
        return false;
    EACH (value, section->children) {
        if (!yaml_expect(*value, YAML_SCALAR, err))
            return false;
        PUSH(arena, run->configuration, (Setting){ (*value)->key, (*value)->text, (*value)->span });
    }
    return optional_text(map, "now", &run->now, err);
}

static bool check_counts(const Yaml *expectations, Error *err)
{
    if (!yaml_expect(expectations, YAML_MAP, err))
        return false;
    EACH (rule, expectations->children) {
        if (!yaml_expect_keys(*rule, "passed failed", err))
            return false;
        EACH (count, (*rule)->children)
            if (suite_count(*count, err) < 0)
                return false;
    }
    return true;
}

static bool read_expected(Arena *arena, const Yaml *given, Expected *expected, Error *err)
{
    if (given->kind != YAML_MAP)
        return read_rows(arena, given, NULL, &expected->rows, err);
    if (!yaml_expect_keys(given, "rows contains columns count expectations rejected fails", err))
        return false;
    const Yaml *columns = yaml_get(given, "columns"), *count = yaml_get(given, "count");
    EACH (part, given->children)
        if ((*part)->kind == YAML_NULL)
            return fail(err, TEST_INVALID, (*part)->key_span, "`%s` has no value", (*part)->key);
    if (given->children.len == (columns != NULL))
        return fail(err, TEST_INVALID, expected->span, "nothing is expected of `%s`", given->key);
    expected->expectations = yaml_get(given, "expectations");
    return read_rows(arena, yaml_get(given, "rows"), columns, &expected->rows, err) &&
           read_rows(arena, yaml_get(given, "contains"), columns, &expected->contains, err) &&
           read_rows(arena, yaml_get(given, "rejected"), NULL, &expected->rejected, err) &&
           optional_text(given, "fails", &expected->fails, err) &&
           (!count || (expected->count = suite_count(count, err)) >= 0) &&
           (!expected->expectations || check_counts(expected->expectations, err));
}

static bool read_results(Arena *arena, const Yaml *map, TestRun *run, Error *err)
{
    const Yaml *expect, *rebuilt = yaml_get(map, "full_refresh");
    if (!optional_map(map, "expect", &expect, err) || (rebuilt && !is_list_of_text(rebuilt, err)))
        return false;
    if (rebuilt)
        EACH (name, rebuilt->children)
            PUSH(arena, run->full_refresh, (*name)->text);
    EACH (given, expect->children) {
        PUSH(arena, run->expected, (Expected){ (*given)->key, (*given)->key_span, .count = -1 });
        if (!read_expected(arena, *given, &LAST(run->expected), err))
            return false;
    }
    return true;
}

static bool read_runs(Arena *arena, const Yaml *runs, TestRun run, TestCase *test, Error *err)
{
    if (!yaml_expect(runs, YAML_LIST, err))
        return false;
    EACH (map, runs->children) {
        if (!yaml_expect_keys(*map, RUN_KEYS " expect full_refresh", err) ||
            !read_givens(arena, *map, false, &run, err) || !read_results(arena, *map, &run, err))
            return false;
        PUSH(arena, test->runs, run);
        run = (TestRun){ .configuration = VEC_COPY(arena, run.configuration), .now = run.now };
    }
    return true;
}

static bool read_case(Arena *arena, const Yaml *file, const Yaml *map, TestCase *test, Error *err)
{
    const Yaml *name, *runs = yaml_get(map, "runs");
    if (!yaml_expect_keys(map, "name setup " RUN_KEYS " expect runs", err) ||
        !(name = yaml_require(map, "name", YAML_SCALAR, err)))
        return false;
    test->span = name->span;
    TestRun first = { 0 };
    for (const Yaml *part = file; part; part = part == file ? map : NULL) {
        const Yaml *setup = NULL;
        if (!optional_text(part, "setup", &setup, err) ||
            !read_givens(arena, part, part == file, &first, err))
            return false;
        if (setup)
            PUSH(arena, test->setup, setup);
    }
    if (runs && yaml_get(map, "expect"))
        return fail(err, TEST_INVALID, yaml_get(map, "expect")->key_span,
                    "in a test with `runs`, `expect` belongs to a run");
    if (runs ? !read_runs(arena, runs, first, test, err) : !read_results(arena, map, &first, err))
        return false;
    if (!runs)
        PUSH(arena, test->runs, first);
    EACH (run, test->runs)
        if (run->expected.len)
            return true;
    return fail(err, TEST_INVALID, test->span, "the test expects nothing");
}

static TestCase *add_case(Arena *arena, TestCases *cases, const char *file, const char *name)
{
    TestCase *test = NEW(arena, TestCase, file, name);
    OWN(arena, &test->fault, error_clear);
    PUSH(arena, *cases, test);
    return test;
}

/* The tests of a further document would be passed over without a word. */
static bool check_one_document(const Yaml *tests, Error *err)
{
    Span span = tests->key_span;
    const char *next = strstr(span.source->text + span.start, "\n---");
    if (!next)
        return true;
    span.start = span.end = next + 1 - span.source->text;
    return fail(err, TEST_INVALID, span, "a file of tests is one YAML document");
}

static void read_file(Arena *arena, const char *path, const char *shown, TestCases *cases)
{
    g_auto(Error) err = { 0 };
    const Yaml *file = yaml_read(arena, path, &err), *tests;
    if (!file || !yaml_expect_keys(file, "tests setup " RUN_KEYS, &err) ||
        !(tests = yaml_require(file, "tests", YAML_LIST, &err)) || !check_one_document(tests, &err))
        return error_move(&add_case(arena, cases, shown, "(the file)")->fault, &err);
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (map, tests->children) {
        const Yaml *name = yaml_get(*map, "name");
        TestCase *test = add_case(arena, cases, shown,
                                  name && name->text
                                      ? name->text
                                      : arena_printf(arena, "(line %d)", span_line((*map)->span)));
        if (read_case(arena, file, *map, test, &test->fault) &&
            !g_hash_table_add(names, (char *)test->name))
            fail(&test->fault, TEST_INVALID, test->span, "the file has two tests of this name");
    }
}

bool suite_read(Arena *arena, const Spec *spec, TestCases *cases, Error *err)
{
    const char *folder = store_join(arena, store_parent(arena, spec->id.spec), "tests");
    Names names;
    *cases = (TestCases){ 0 };
    if (!store_list_names(arena, folder, &names, err))
        return false;
    EACH (name, names)
        if (**name != '.' && (g_str_has_suffix(*name, ".yml") || g_str_has_suffix(*name, ".yaml")))
            read_file(arena, libraries_path(arena, store_join(arena, folder, *name), NOWHERE),
                      store_join(arena, "tests", *name), cases);
    if (cases->len)
        return true;
    fail(err, "PIPELINE_TESTS_NOT_FOUND", NOWHERE, "there are no tests in %s", folder);
    return error_hint(err, "Add a .yml file there. The project of `lochan init` has one to copy.");
}
