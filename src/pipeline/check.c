/* pipeline/check.c: checks each dataset against the schemas that its inputs will have. */
#include "pipeline/check.h"

#include "bind/provenance.h"
#include "pipeline/policies.h"
#include "pipeline/publish.h"
#include "pipeline/resolve.h"
#include "refresh/cdc/snapshot.h"

static const Dataset *table_without_schema(Arena *arena, const Query *query)
{
    Inputs inputs = query_tables(arena, query);
    EACH (input, inputs)
        if (!input->dataset->schema)
            return input->dataset;
    return NULL;
}

/* Inputs are refreshed first, so that a flow which would be idle now may not be by its turn. */
static PendingInputs pending_inputs(Arena *arena, const PipelineFlow *flow)
{
    Inputs inputs = query_tables(arena, &flow->query);
    PendingInputs pending = { 0 };
    EACH (input, inputs) {
        const Dataset *table = input->dataset;
        Strategy strategy = STRATEGY_SKIP;
        EACH (writer, table->flows) {
            Strategy own = (*writer)->strategy;
            strategy = MAX(strategy, own == STRATEGY_CLOSE_WINDOWS ? STRATEGY_APPEND : own);
        }
        if (!table->excluded && strategy != STRATEGY_SKIP)
            PUSH(arena, pending, (PendingInput){ table->full_name, table->shown_name, strategy });
    }
    return pending;
}

static void keep_strategy(Arena *arena, PipelineFlow *flow, const FlowCheck *check,
                          PendingInputs pending)
{
    flow->strategy = check->strategy;
    flow->reason = arena_strdup(arena, check->reason);
    flow->caveats = (Names){ 0 };
    EACH (caveat, check->caveats)
        PUSH(arena, flow->caveats, arena_strdup(arena, *caveat));
    if (check->strategy == STRATEGY_SKIP && pending.len && !flow->definition->once) {
        flow->strategy = flow->kind == FLOW_CDC ? STRATEGY_REPLACE_BY_KEY : STRATEGY_APPEND;
        flow->reason = arena_printf(arena, "%s is refreshed first", pending.items->shown_name);
    }
}

static bool check_table(Pipeline *pipeline, Dataset *table, const Query **faulty, Error *err)
{
    const Type *schema = NULL;
    bool complete = true;
    EACH (each, table->flows) {
        g_autoptr(Arena) arena = arena_new();
        PipelineFlow *flow = *each;
        flow->reason = NULL;
        error_clear(&flow->error);
        if (!flow->query.plan) {
            flow->reason = NO_SNAPSHOT_YET;
            complete = false;
            continue;
        }
        flow->held_up_by = table_without_schema(arena, &flow->query);
        Flow resolved = resolve_flow(arena, pipeline, flow);
        resolved.pending = pending_inputs(arena, flow);
        resolved.traces = pipeline->traces;
        const FlowCheck *check =
            flow->held_up_by ? NULL : flow_check(arena, &resolved, schema, err);
        if (check && check->provenance) {
            table->provenance = table->provenance ?: NEW(pipeline->arena, Provenance, 0);
            provenance_add(pipeline->arena, table->provenance, check->provenance);
        }
        complete &= check != NULL;
        if (check && !table->sink)
            schema = type_copy(pipeline->arena, check->schema);
        if (!err->code) {
            if (check)
                keep_strategy(pipeline->arena, flow, check, resolved.pending);
            continue;
        }
        error_locate(err, flow->definition->span);
        *faulty = &flow->query;
        if (!err->about_input)
            return false;
        error_move(&flow->error, err);
    }
    table->schema = complete ? schema : NULL;
    *faulty = &table->flows.items[0]->query;
    return dataset_check_policies(pipeline, table, err);
}

bool check_table_alone(Pipeline *pipeline, Dataset *table, Error *err)
{
    const Query *faulty;
    EACH (flow, table->flows)
        (*flow)->infer_fully = true;
    bool passed = check_table(pipeline, table, &faulty, err);
    EACH (flow, table->flows)
        (*flow)->infer_fully = false;
    return passed;
}

static bool is_read(const Pipeline *pipeline, const Dataset *view)
{
    EACH (dataset, pipeline->datasets) {
        EACH (input, (*dataset)->view.inputs)
            if (input->dataset == view)
                return true;
        EACH (flow, (*dataset)->flows)
            EACH (input, (*flow)->query.inputs)
                if (input->dataset == view)
                    return true;
    }
    return false;
}

/* A temporary view that something reads is checked with its reader. */
static bool check_view(Pipeline *pipeline, const Dataset *view, const Query **faulty, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    if ((view->is_private && is_read(pipeline, view)) || table_without_schema(arena, &view->view) ||
        resolve_view_alone(pipeline, view, err))
        return true;
    *faulty = &view->view;
    if (!err->about_input)
        return false;
    error_clear(err);
    return true;
}

/* Returns whether any flow upstream of the query had been going by a sample of its files. */
static bool infer_fully_upstream(Arena *arena, const Query *query)
{
    bool changed = false;
    Inputs inputs = query_tables(arena, query);
    EACH (input, inputs)
        EACH (flow, input->dataset->flows)
            if (!(*flow)->infer_fully) {
                changed = (*flow)->infer_fully = true;
                infer_fully_upstream(arena, &(*flow)->query);
            }
    return changed;
}

static bool check_datasets(Pipeline *pipeline, const Query **faulty, Error *err)
{
    EACH (dataset, pipeline->datasets)
        if (!((*dataset)->kind == ENTRY_VIEW ? check_view(pipeline, *dataset, faulty, err)
                                             : check_table(pipeline, *dataset, faulty, err)))
            return false;
    return true;
}

bool check_pipeline(Pipeline *pipeline, const Selection *selection, Error *err)
{
    if (!selection_apply(pipeline, selection, err) || !publish_check(pipeline, err))
        return false;
    pipeline->checking = true;
    /* The column that a query misses may be in new files that no sample has seen. */
    const Query *faulty;
    bool passed;
    while (!(passed = check_datasets(pipeline, &faulty, err)) &&
           infer_fully_upstream(pipeline->arena, faulty))
        error_clear(err);
    pipeline->checking = false;
    return passed;
}
