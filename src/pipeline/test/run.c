/* Each run loads the pipeline without the datasets that the test gives, whose names then mean plain
 * tables of the scratch lakehouse, and narrows it to what the expected tables need. */
#include "pipeline/test/run.h"

#include "pipeline/define.h"
#include "pipeline/graph.h"
#include "pipeline/references.h"
#include "pipeline/test/results.h"
#include "pipeline/test/stage.h"
#include "pipeline/test/values.h"
#include "pipeline/update.h"
#include "sql/parse.h"
#include "sql/unparse.h"
#include "store/store.h"

struct Tester {
    Arena *arena;
    const Spec *spec;
    PythonLoader *load_python;
    /* Settings and a table's name, to its Defined, or NULL if it is no dataset. Finding that out
     * loads the pipeline, and so may start Python. */
    GHashTable *defined;
};

typedef struct Trial {
    Arena *arena;
    Tester *tester;
    const TestCase *test;
    Stage *stage;
    Session *base; /* without the pipeline's settings */
    Error *err;
} Trial;

Tester *tester_new(Arena *arena, const Spec *spec, PythonLoader *load_python)
{
    store_forgo_durability();
    return NEW(arena, Tester, arena, spec, load_python, arena_string_table(arena));
}

static const Spec *spec_of(const Trial *trial, const TestRun *run)
{
    Spec *spec = arena_copy(trial->arena, trial->tester->spec, sizeof *spec);
    spec->configuration = VEC_COPY(trial->arena, spec->configuration);
    PUSH_ALL(trial->arena, spec->configuration, run->configuration);
    spec->parameters = VEC_COPY(trial->arena, spec->parameters);
    EACH (setting, run->configuration)
        if (options_get(spec->parameters, setting->key))
            options_set(trial->arena, &spec->parameters, setting->key, setting->value);
    return spec;
}

/* Gives the stage the settings and the clock of that run. */
static bool enter_run(const Trial *trial, const TestRun *run)
{
    Stage *stage = trial->stage;
    if (!(stage->session =
              pipeline_session(trial->arena, trial->base, spec_of(trial, run), trial->err)))
        return false;
    Column *now = NEW_ARRAY(trial->arena, Column, 1);
    column_init(trial->arena, now, type_of(T_TIMESTAMP));
    if (run->now && !values_append(now, run->now, "now", stage->session->zone, trial->err))
        return false;
    stage->stand_ins.now = run->now ? column_integer(now, 0) : 0;
    return true;
}

static Pipeline *load(Arena *arena, const Trial *trial, const TestRun *run, Selection selection)
{
    Pipeline *pipeline = pipeline_load(arena, trial->base, spec_of(trial, run),
                                       arena_copy(arena, &selection, sizeof selection),
                                       trial->tester->load_python, trial->err);
    if (!pipeline || !pipeline->faults_in_files)
        return pipeline;
    error_copy(trial->err, pipeline->faults.items[0]);
    return NULL;
}

static const char *definition_key(const Trial *trial, const char *table)
{
    GString *key = g_string_assign(arena_string(trial->tester->arena), table);
    EACH (setting, trial->test->runs.items->configuration)
        g_string_append_printf(key, "\n%s=%s", setting->key, setting->value);
    EACH (script, trial->test->setup)
        g_string_append_printf(key, "\n%s", (*script)->text);
    return key->str;
}

static const Defined *defined_columns(const Trial *trial, const Delivery *table)
{
    return g_hash_table_lookup(trial->tester->defined, definition_key(trial, table->name));
}

/* Of all datasets at once, so that the other tests need no load for this. */
static bool learn_definitions(const Trial *trial)
{
    Tester *tester = trial->tester;
    if (g_hash_table_contains(tester->defined, definition_key(trial, "")))
        return true;
    g_autoptr(Arena) arena = arena_new();
    Pipeline *pipeline = load(arena, trial, trial->test->runs.items, (Selection){ 0 });
    if (!pipeline)
        return false;
    EACH (dataset, pipeline->datasets) {
        if ((*dataset)->sink)
            continue;
        Defined defined = stage_defined_columns(tester->arena, trial->stage, pipeline, *dataset);
        Names name =
            session_qualify(arena, pipeline->session, (*dataset)->name, NOWHERE, trial->err);
        g_hash_table_insert(tester->defined,
                            (char *)definition_key(trial, names_join(arena, name, ".")),
                            arena_copy(tester->arena, &defined, sizeof defined));
    }
    g_hash_table_insert(tester->defined, (char *)definition_key(trial, ""), NULL);
    return true;
}

static bool prepare(const Trial *trial)
{
    Stage *stage = trial->stage;
    Error *err = trial->err;
    const TestCase *test = trial->test;
    if (!enter_run(trial, test->runs.items))
        return false;
    Names schema = VEC_OF(trial->arena, Names, stage->session->current_catalog,
                          stage->session->current_schema);
    if (!catalog_ensure_schema(trial->base->catalog, schema, err))
        return false;
    EACH (script, test->setup)
        if (!stage_run_sql(stage, *script, err))
            return false;
    EACH (run, test->runs)
        EACH (input, run->inputs)
            if (input->kind == INPUT_TABLE && !learn_definitions(trial))
                return false;
    EACH (run, test->runs)
        EACH (input, run->inputs)
            if (!enter_run(trial, run) ||
                !stage_add(stage, stage->session, input, run - test->runs.items, err))
                return false;
    stage->asked.len = 0;
    EACH (delivery, stage->deliveries) {
        if (delivery->input->kind != INPUT_TABLE)
            continue;
        const Defined *defined = defined_columns(trial, delivery);
        delivery->is_read = defined;
        if (!(delivery->schema =
                  stage_schema(stage, delivery, defined ? *defined : (Defined){ 0 }, err)))
            return false;
    }
    return true;
}

static Names dataset_names(Arena *arena, const Pipeline *pipeline)
{
    Names names = { 0 };
    EACH (dataset, pipeline->datasets)
        PUSH(arena, names, (*dataset)->shown_name);
    return names;
}

static Dataset *find_expected(const Trial *trial, const Pipeline *pipeline,
                              const Expected *expected)
{
    Arena *arena = pipeline->arena;
    Error *err = trial->err;
    const char *text = stage_expand(arena, pipeline->session, expected->name, expected->span, err);
    if (!text)
        return NULL;
    Names name = parse_name(arena, text, err);
    Dataset *found = name.len ? pipeline_find(pipeline, pipeline->session, name) : NULL;
    if (found)
        return found;
    const char *full_name =
        names_join(arena, session_qualify(arena, pipeline->session, name, NOWHERE, err), ".");
    if (names_find(pipeline->left_out, full_name) >= 0)
        return fail(err, TEST_INVALID, expected->span,
                    "the test gives the rows of `%s`, so it cannot expect them too", text);
    Names known = dataset_names(arena, pipeline);
    const char *near = names_nearest(known, text);
    fail(err, "TABLE_OR_VIEW_NOT_FOUND", expected->span, "the pipeline does not define `%s`", text);
    return error_hint(err, near ? "Did you mean `%s`?" : "It defines %s.",
                      near ?: names_join(arena, known, ", "));
}

/* A private table with the view's rows, which so gets its expectations and its state. */
static Dataset *table_of_view(Pipeline *pipeline, const Dataset *view, Error *err)
{
    Arena *arena = pipeline->arena;
    Names name = VEC_OF(arena, Names, arena_printf(arena, "__rows_of_%s", LAST(view->name)));
    Dataset *table = pipeline_find(pipeline, view->view.session, name);
    if (table)
        return table;
    Span span = view->definition->span;
    bool is_stream = view->view.plan && plan_is_streaming(view->view.plan);
    Dataset written = { is_stream ? ENTRY_STREAMING_TABLE : ENTRY_MATERIALIZED_VIEW, true,
                        .definition = NEW(arena, TableDefinition, name, span) };
    if (!(table = define_dataset(pipeline, view->view.session, &written, err)))
        return NULL;
    PipelineFlow *flow = define_flow(pipeline, NEW(arena, FlowDefinition, .span = span), table);
    flow->name = table->full_name;
    flow->short_name = LAST(name);
    flow->query =
        (Query){ NEW(arena, Plan, PLAN_TABLE, span, .names = view->name, .streaming = is_stream),
                 view->full_name, view->view.session };
    PUSH(arena, table->flows, flow);
    return table;
}

static bool need(Pipeline *pipeline, Dataset *dataset, GHashTable *needed, Error *err);

static bool need_inputs(Pipeline *pipeline, const Dataset *reader, Query *query, GHashTable *needed,
                        Error *err)
{
    if (!query->plan && pipeline->faults.len) {
        error_copy(err, pipeline->faults.items[0]);
        return false;
    }
    if (!references_find(pipeline, reader, query, err))
        return false;
    EACH (input, query->inputs)
        if (!need(pipeline, input->dataset, needed, err))
            return false;
    return true;
}

/* A sink becomes a private table, and policies are left out. */
static void disarm(Dataset *dataset)
{
    dataset->policies.len = 0;
    dataset->sink = NULL;
}

static bool need(Pipeline *pipeline, Dataset *dataset, GHashTable *needed, Error *err)
{
    if (!g_hash_table_add(needed, dataset))
        return true;
    if (dataset->kind == ENTRY_VIEW && !need_inputs(pipeline, dataset, &dataset->view, needed, err))
        return false;
    EACH (flow, dataset->flows)
        if (!need_inputs(pipeline, dataset, &(*flow)->query, needed, err))
            return false;
    disarm(dataset);
    return true;
}

typedef VEC(Subject) Subjects;

/* Every run refreshes what any of them expects. Gives the subjects of this one. */
static bool narrow(const Trial *trial, Pipeline *pipeline, const TestRun *current,
                   Subjects *subjects)
{
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    EACH (run, trial->test->runs)
        EACH (expected, run->expected) {
            Dataset *named = find_expected(trial, pipeline, expected), *table = named;
            if (named && named->kind == ENTRY_VIEW)
                table = table_of_view(pipeline, named, trial->err);
            if (!table || !need(pipeline, table, needed, trial->err))
                return false;
            if (run == current)
                PUSH(pipeline->arena, *subjects, (Subject){ expected, named, table });
        }
    Datasets kept = { 0 };
    EACH (dataset, pipeline->datasets)
        if (g_hash_table_contains(needed, *dataset))
            PUSH(pipeline->arena, kept, *dataset);
    pipeline->datasets = kept;
    return graph_build(pipeline, trial->err);
}

/* After a failure, an input may be unread only because its reader was not reached. So then, with
 * `if_misspelt`, it takes a near name to blame it. */
static bool check_all_read(const Trial *trial, Names datasets, bool if_misspelt)
{
    const Stage *stage = trial->stage;
    EACH (delivery, stage->deliveries) {
        const TestInput *input = delivery->input;
        Names known = input->kind == INPUT_TABLE ? datasets : stage->asked;
        const char *near = names_nearest(known, delivery->shown);
        if (delivery->is_read || (if_misspelt ? !near : input->is_shared))
            continue;
        fail(trial->err, input->kind == INPUT_TABLE ? "TABLE_OR_VIEW_NOT_FOUND" : TEST_INVALID,
             input->span, "nothing that the test runs reads `%s`", delivery->shown);
        if (near)
            return error_hint(trial->err, "Did you mean `%s`?", near);
        return known.len && input->kind != INPUT_TABLE
                   ? error_hint(trial->err, "It reads %s.", names_join(trial->arena, known, ", "))
                   : NULL;
    }
    return true;
}

static const Error *failure_of(const Dataset *table)
{
    EACH (flow, table->flows) {
        if ((*flow)->status == STATUS_FAILED)
            return &(*flow)->error;
        if ((*flow)->status == STATUS_SKIPPED)
            return failure_of((*flow)->held_up_by);
    }
    return NULL;
}

static void advise_input(Error *failure)
{
    g_autofree char *hint = g_strdup(failure->hint ?: "");
    if (error_is(failure, "TABLE_OR_VIEW_NOT_FOUND"))
        error_hint(failure, "A test has only the tables that it gives under `tables`. %s", hint);
    if (error_is(failure, "UNRESOLVED_ROUTINE"))
        error_hint(failure, "A test has only the SQL functions that its `setup` creates. %s", hint);
    if (error_is(failure, "PATH_NOT_FOUND") ||
        error_is(failure, "CF_EMPTY_DIR_FOR_SCHEMA_INFERENCE") ||
        error_is(failure, "UNABLE_TO_INFER_SCHEMA"))
        error_hint(failure, "A test has only the files that it gives. Add some under `files`, or "
                            "give the table that reads them under `tables`.");
}

static void ignore_flow([[maybe_unused]] void *data, [[maybe_unused]] const PipelineFlow *flow)
{
}

/* A full refresh of some tables leaves the others out, unless they are named too. */
static Selection selection_of(Arena *arena, const TestRun *run, const Pipeline *pipeline)
{
    Selection selection = { .full_refresh = run->full_refresh };
    EACH (dataset, pipeline->datasets)
        if (run->full_refresh.len && (*dataset)->kind != ENTRY_VIEW &&
            names_find(run->full_refresh, (*dataset)->shown_name) < 0 &&
            names_find(run->full_refresh, (*dataset)->full_name) < 0)
            PUSH(arena, selection.refresh, unparse_name(arena, (*dataset)->name));
    return selection;
}

/* Sets each subject's failure. A failure that none of them meets gets a subject of its own, which
 * expects none. `refusal` is of an update that ran no flow, or NULL. Returns whether any failed. */
static bool find_failures(const Pipeline *pipeline, const Error *refusal, Subjects *subjects)
{
    static const Expected nothing = { .count = -1 };
    bool any = false;
    EACH (subject, *subjects) {
        subject->failure = refusal ?: failure_of(subject->table);
        any |= subject->failure != NULL;
    }
    EACH (dataset, pipeline->datasets) {
        const Error *failure = refusal ?: failure_of(*dataset);
        if (failure && !any)
            PUSH(pipeline->arena, *subjects, (Subject){ &nothing, *dataset, *dataset, failure });
        any |= failure != NULL;
    }
    return any;
}

static Pipeline *load_for_run(Arena *arena, const Trial *trial, const TestRun *run)
{
    Selection selection = { .full_refresh = run->full_refresh };
    EACH (delivery, trial->stage->deliveries)
        if (delivery->input->kind == INPUT_TABLE)
            PUSH(arena, selection.left_out, delivery->name);
    return enter_run(trial, run) &&
                   stage_deliver(trial->stage, run - trial->test->runs.items, trial->err)
               ? load(arena, trial, run, selection)
               : NULL;
}

/* The differences go into `kept`. */
static bool run_once(Arena *kept, const Trial *trial, const TestRun *run, Names *differences)
{
    g_autoptr(Arena) arena = arena_new();
    Pipeline *pipeline = load_for_run(arena, trial, run);
    if (!pipeline)
        return false;
    Names datasets = dataset_names(arena, pipeline);
    Subjects subjects = { 0 };
    Update *update;
    if (!narrow(trial, pipeline, run, &subjects) ||
        !(update = update_begin(pipeline, false, trial->err)))
        return false;
    g_auto(Error) refusal = { 0 };
    Selection selection = selection_of(arena, run, pipeline);
    bool ran = update_run(update, &selection, (UpdateListener){ ignore_flow }, &refusal);
    advise_input(&refusal);
    EACH (flow, pipeline->flows)
        advise_input(&(*flow)->error);
    bool has_failed = find_failures(pipeline, ran ? NULL : &refusal, &subjects);
    EACH (subject, subjects) {
        if (!results_check(kept, pipeline, subject, differences, trial->err))
            return false;
        if (differences->len && subject->failure)
            break;
    }
    bool is_due = differences->len || (!has_failed && run == &LAST(trial->test->runs));
    return !is_due || check_all_read(trial, datasets, has_failed);
}

bool tester_run(Arena *arena, Tester *tester, const TestCase *test, Names *differences, Error *err)
{
    *differences = (Names){ 0 };
    if (test->fault.code) {
        error_copy(err, &test->fault);
        return false;
    }
    g_autoptr(Arena) scratch = arena_new();
    Stage *stage = stage_open(scratch, err);
    Trial trial = { scratch, tester, test, stage, stage ? stage->session : NULL, err };
    if (!stage || !prepare(&trial))
        return false;
    for (int i = 0; i < test->runs.len && !differences->len; i++) {
        Names lines = { 0 };
        if (!run_once(arena, &trial, &test->runs.items[i], &lines))
            return false;
        if (lines.len && test->runs.len > 1)
            PUSH(arena, *differences, arena_printf(arena, "after run %d:", i + 1));
        PUSH_ALL(arena, *differences, lines);
    }
    return true;
}
