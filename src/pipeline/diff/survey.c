/* pipeline/diff/survey.c: binds each flow against its live table, to see whether it was edited. */
#include "pipeline/diff/diff.h"

#include "base/json.h"
#include "delta/history.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "refresh/cdc/model.h"
#include "refresh/input/table_stream.h"
#include "store/store.h"
#include "write/identity.h"
#include "write/state.h"

TableDiff *diff_table(const Diff *diff, const Dataset *dataset)
{
    return g_hash_table_lookup(diff->by_dataset, dataset);
}

static bool is_stamp(const Diff *diff, const Origin *origin)
{
    if (!origin->place)
        return true;
    const TableDiff *input =
        diff_table(diff, g_hash_table_lookup(diff->pipeline->by_name, origin->place));
    return input && input->reason && names_find(input->stamps, origin->column) >= 0;
}

static bool is_only_stamps(const Diff *diff, Origins origins)
{
    bool any = false;
    EACH (origin, origins) {
        const Dataset *input =
            origin->place ? g_hash_table_lookup(diff->pipeline->by_name, origin->place) : NULL;
        if (input && input->kind == ENTRY_VIEW) /* what it reads is among the origins too */
            continue;
        if (!is_stamp(diff, origin))
            return false;
        any = true;
    }
    return any;
}

void diff_learn_shape(Diff *diff, TableDiff *table, const PipelineFlow *flow,
                      const FlowOutline *outline)
{
    Arena *arena = diff->pipeline->arena;
    const CdcSpec *cdc = flow->definition->cdc;
    if (cdc) {
        table->key = (RowKey){ true, VEC_COPY(arena, cdc->keys) };
        if (cdc->scd_type == 2)
            PUSH(arena, table->key.columns, CDC_START);
    } else if (table->dataset->flows.len == 1) {
        table->key = row_key_of(arena, outline->rows, diff->keys);
    }
    g_hash_table_insert(diff->keys, (char *)table->dataset->full_name, &table->key);
    table->unordered |= compare_ignores_order(outline->rows);
    EACH (column, outline->provenance->columns)
        if (is_only_stamps(diff, column->origins))
            PUSH(arena, table->stamps, arena_strdup(arena, column->name));
    EACH (field, outline->schema->fields)
        if (identity_of(field, NULL))
            PUSH(arena, table->stamps, arena_strdup(arena, field->name));
}

static void affect(TableDiff *table, const char *reason)
{
    table->reason = table->reason ?: reason;
}

/* Returns whether its rows depend on how its input was cut into batches, or on their times. */
static bool survey_flow(Diff *diff, TableDiff *table, const PipelineFlow *flow, Intake *intake)
{
    Pipeline *pipeline = diff->pipeline;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    Flow resolved = resolve_flow(arena, pipeline, flow);
    const FlowOutline *outline = flow_outline(arena, &resolved, &err);
    if (!outline && err.about_input && flow->definition->once && intake->state)
        return false;
    if (!outline)
        affect(table, err.about_input ? "its input has changed" : "its definition has changed");
    else if (!intake->state)
        affect(table, arena_printf(pipeline->arena, "its flow %s is new", flow->short_name));
    else if (outline->is_edited)
        affect(table, "its definition has changed");
    if (outline)
        diff_learn_shape(diff, table, flow, outline);
    table->stamps.len = 0;
    return json_member(intake->state, "stateful") || (outline && outline->depends_on_time);
}

/* Those of its flows, since the last full refresh and as far as the log has them. */
static bool read_commit_times(Diff *diff, TableDiff *table, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    VersionTimes times;
    if (!delta_version_times(arena, table->live, &times, err))
        return false;
    EACH (time, times) {
        g_autoptr(Arena) scratch = arena_new();
        DeltaCommits commits;
        if (!delta_commits_between(scratch, table->live, time->version, time->version, &commits,
                                   err))
            return false;
        if (g_strcmp0(commits.items->operation, FULL_REFRESH_OPERATION) == 0)
            table->commit_times.len = 0;
        if (commits.items->txns.len)
            PUSH(diff->pipeline->arena, table->commit_times, time->timestamp * 1000);
    }
    return true;
}

static void survey_removed_flows(Arena *arena, TableDiff *table)
{
    Names known = { 0 }, stored = flow_names_in(arena, table->live);
    EACH (flow, table->dataset->flows)
        PUSH(arena, known, (*flow)->short_name);
    EACH (name, stored)
        if (names_find(known, *name) < 0)
            affect(table, arena_printf(arena, "its flow %s is gone", *name));
}

static bool survey_table(Diff *diff, TableDiff *table, Error *err)
{
    Arena *arena = diff->pipeline->arena;
    Dataset *dataset = table->dataset;
    if (!(table->live = resolve_snapshot(diff->pipeline, dataset, err)))
        return false;
    bool exists = table->live->version >= 0, is_batched = false;
    if (!exists)
        table->reason = "it is new";
    EACH (flow, dataset->flows) {
        const FlowState *state = exists ? state_load(arena, table->live, (*flow)->short_name, err)
                                        : NEW(arena, FlowState, 0);
        if (!state)
            return false;
        PUSH(arena, table->intakes,
             (Intake){ state->content, dataset->location, .notes = &table->notes });
        if (exists && (*flow)->query.plan)
            is_batched |= survey_flow(diff, table, *flow, &LAST(table->intakes));
    }
    if (exists)
        survey_removed_flows(arena, table);
    if (exists && table->reason && !read_commit_times(diff, table, err))
        return false;
    EACH (intake, table->intakes) {
        if (intake->state)
            intake->time =
                table->commit_times.len ? LAST(table->commit_times) : table->live->timestamp * 1000;
        PUSH(arena, diff->pins->intakes, intake);
    }
    /* The last batch goes by the flow's state, not by its time. */
    table->commit_times.len = is_batched ? MAX(table->commit_times.len - 1, 0) : 0;
    return true;
}

static void survey_inputs(const Diff *diff, TableDiff *table, const Query *query)
{
    Arena *arena = diff->pipeline->arena;
    Inputs inputs = query_tables(arena, query);
    EACH (input, inputs)
        if (diff_table(diff, input->dataset)->reason)
            affect(table, arena_printf(arena, "it reads %s", input->dataset->shown_name));
}

static void survey_view(const Diff *diff, TableDiff *table)
{
    const Dataset *view = table->dataset;
    if (view->is_private)
        return;
    if (!view->entry)
        table->reason = "it is new";
    else if (g_strcmp0(view->entry->view_text, view->view.text) != 0)
        affect(table, "its definition has changed");
    survey_inputs(diff, table, &view->view);
    EACH (input, view->view.inputs)
        if (diff_table(diff, input->dataset)->reason)
            affect(table,
                   arena_printf(diff->pipeline->arena, "it reads %s", input->dataset->shown_name));
}

/* A copy of the project in another folder is compared with the tables of its namesake. */
static bool adopt_live_pipeline(Pipeline *pipeline, Error *err)
{
    EACH (dataset, pipeline->datasets) {
        CatalogEntry *entry;
        if (!catalog_find(pipeline->arena, pipeline->session->catalog, ENTRY_TABLE,
                          (*dataset)->name, &entry, err))
            return false;
        if (entry && g_strcmp0(entry->owner.name, pipeline->spec->id.name) == 0) {
            Spec *spec = arena_copy(pipeline->arena, pipeline->spec, sizeof *spec);
            spec->id = entry->owner;
            pipeline->spec = spec;
            break;
        }
    }
    return true;
}

/* A run cannot change a table's kind, but its rows can be compared all the same. */
static bool locate(const Pipeline *pipeline, TableDiff *table, Error *err)
{
    Dataset *dataset = table->dataset;
    if (publish_locate(pipeline, dataset, err))
        return true;
    if (!error_is(err, "CANNOT_CHANGE_DATASET_TYPE") || dataset->kind == ENTRY_VIEW ||
        dataset->entry->kind == ENTRY_VIEW)
        return false;
    error_clear(err);
    dataset->location = dataset->entry->location;
    affect(table, arena_printf(pipeline->arena, "it becomes a %s, for which it must be dropped",
                               dataset_kind_name(dataset)));
    return true;
}

Diff *diff_survey(Pipeline *pipeline, Pins *pins, Datasets forced, Error *err)
{
    Arena *arena = pipeline->arena;
    Diff *diff = NEW(arena, Diff, pipeline, pins,
                     .by_dataset = OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref),
                     .keys = arena_string_table(arena));
    pins->aside = store_join(arena, catalog_scratch(pipeline->session->catalog), "diff");
    if (!adopt_live_pipeline(pipeline, err))
        return NULL;
    EACH (each, pipeline->datasets) {
        Dataset *dataset = *each;
        TableDiff *table = NEW(arena, TableDiff, dataset);
        OWN(arena, &table->error, error_clear);
        PUSH(arena, diff->tables, table);
        g_hash_table_insert(diff->by_dataset, dataset, table);
        if (!locate(pipeline, table, err))
            return NULL;
        EACH (other, forced)
            if (*other == dataset)
                affect(table, "it was asked for");
        EACH (flow, dataset->flows)
            survey_inputs(diff, table, &(*flow)->query);
        if (dataset->kind == ENTRY_VIEW)
            survey_view(diff, table);
        else if (!dataset->sink && !survey_table(diff, table, err))
            return NULL;
    }
    return diff;
}
