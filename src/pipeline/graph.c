/* pipeline/graph.c: the rules of a pipeline's graph, and its run order. */
#include "pipeline/graph.h"

#include "pipeline/references.h"

enum { MAX_CHAIN = 1000 }; /* datasets in a row, each reading the one before */

static bool refuse_target(const PipelineFlow *flow, Error *err)
{
    fail(err,
         flow->target->kind == ENTRY_VIEW ? "INVALID_FLOW_TARGET"
                                          : "MATERIALIZED_VIEW_WITH_MULTIPLE_QUERIES",
         flow->definition->span, "`%s` is a %s, whose rows come from its own query alone",
         flow->target->shown_name, dataset_kind_name(flow->target));
    return error_hint(err, "Only a streaming table or a sink can be the target of a flow.");
}

static bool find_target(const Pipeline *pipeline, PipelineFlow *flow, Error *err)
{
    Names written = pipeline_plain_name(flow->definition->target);
    Span span = flow->definition->span;
    flow->target = pipeline_find(pipeline, flow->query.session, written);
    if (!flow->target) {
        const char *name = names_join(pipeline->arena, written, ".");
        fail(err, "TABLE_OR_VIEW_NOT_FOUND", span,
             "the flow writes to `%s`, which the pipeline does not define", name);
        return error_hint(err,
                          flow->query.awaited ? "Add dp.create_streaming_table(\"%s\")."
                                              : "Add CREATE OR REFRESH STREAMING TABLE %s;",
                          name);
    }
    return flow->target->kind == ENTRY_STREAMING_TABLE || refuse_target(flow, err);
}

static bool takes_snapshots(const PipelineFlow *flow)
{
    return flow->definition->cdc && flow->definition->cdc->snapshots;
}

static bool check_suits_target(const PipelineFlow *flow, Error *err)
{
    const Dataset *target = flow->target;
    Span span = flow->definition->span;
    if (target->sink && flow->kind == FLOW_CDC)
        return fail_unsupported(err, span, "AUTO CDC into a sink");
    if (!target->sink && flow->definition->mode != OUTPUT_APPEND) {
        fail_unsupported(err, span, "an update flow into a table");
        return error_hint(err, "Its target must be a sink.");
    }
    if (!takes_snapshots(flow) || !target->definition->expectations.len)
        return true;
    fail_unsupported(err, target->definition->expectations.items->span,
                     "expectations on the target of AUTO CDC from snapshots");
    return error_hint(err, "Put them on a view, and make that the flow's source.");
}

static bool name_flow(Arena *arena, PipelineFlow *flow, Error *err)
{
    Names name = flow->definition->name;
    Span span = flow->definition->span;
    if (name.len > 1)
        return fail(err, "MULTIPART_FLOW_NAME_NOT_SUPPORTED", span, "a flow's name has one part");
    name = name.len ? session_qualify(arena, flow->query.session, name, span, err)
                    : flow->target->name;
    if (!name.len)
        return false;
    flow->name = names_join(arena, name, ".");
    flow->short_name = LAST(name);
    return true;
}

static bool check_beside(const PipelineFlow *flow, const PipelineFlow *earlier, Error *err)
{
    bool same_target = flow->target == earlier->target;
    Span span = flow->definition->span, first = earlier->definition->span;
    if (g_str_equal(flow->name, earlier->name) ||
        (same_target && g_str_equal(flow->short_name, earlier->short_name))) {
        fail(err, "PIPELINE_DUPLICATE_IDENTIFIERS.FLOW", span, "two flows are named `%s`",
             flow->short_name);
        return error_hint(err,
                          "The other is at %s:%d. A flow has its table's name unless CREATE FLOW "
                          "gives it one.",
                          first.source->path, span_line(first));
    }
    if (same_target && (flow->kind == FLOW_CDC) != (earlier->kind == FLOW_CDC)) {
        fail(err, "INCOMPATIBLE_FLOW_TYPES", span, "`%s` has both AUTO CDC and append flows",
             flow->target->shown_name);
        return error_hint(err, "Append to another table, and apply the changes from there.");
    }
    if (same_target && (takes_snapshots(flow) || takes_snapshots(earlier)))
        return fail(err, "INCOMPATIBLE_FLOW_TYPES", span,
                    "`%s` follows snapshots, so it can have no other flow",
                    flow->target->shown_name);
    return true;
}

/* `named` has the flows so far, by their names. */
static bool attach_flow(Pipeline *pipeline, PipelineFlow *flow, GHashTable *named, Error *err)
{
    if ((!flow->target && !find_target(pipeline, flow, err)) || !check_suits_target(flow, err) ||
        !name_flow(pipeline->arena, flow, err))
        return false;
    const PipelineFlow *namesake = g_hash_table_lookup(named, flow->name);
    if (namesake)
        return check_beside(flow, namesake, err);
    g_hash_table_insert(named, (char *)flow->name, flow);
    EACH (earlier, flow->target->flows)
        if (!check_beside(flow, *earlier, err))
            return false;
    PUSH(pipeline->arena, flow->target->flows, flow);
    return true;
}

static void leave_out(Pipeline *pipeline)
{
    Arena *arena = pipeline->arena;
    Datasets kept = { 0 };
    EACH (each, pipeline->datasets) {
        Dataset *dataset = *each;
        g_auto(Error) cannot_fail = { 0 };
        Names name =
            session_qualify(arena, pipeline->session, dataset->name, NOWHERE, &cannot_fail);
        if (dataset->sink || names_find(pipeline->left_out, names_join(arena, name, ".")) < 0) {
            PUSH(arena, kept, dataset);
            continue;
        }
        g_hash_table_remove(pipeline->by_name, dataset->full_name);
        dataset->view.awaited = false;
        EACH (flow, dataset->flows)
            (*flow)->query.awaited = false;
    }
    pipeline->datasets = kept;
}

void graph_attach(Pipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (flow, pipeline->flows)
        if (!attach_flow(pipeline, *flow, named, &err))
            pipeline_add_fault(pipeline, &err);
    pipeline->faults_in_files = pipeline->faults.len;
    if (pipeline->left_out.len)
        leave_out(pipeline);
}

bool graph_make_materialized(PipelineFlow *flow, Error *err)
{
    flow->kind = FLOW_MATERIALIZED_VIEW;
    flow->target->kind = ENTRY_MATERIALIZED_VIEW;
    EACH (other, flow->target->flows)
        if (*other != flow)
            return refuse_target(*other, err);
    return true;
}

static bool is_parameter(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind == EXPR_PARAMETER;
}

static bool means_less_outside(const Plan *plan, void *data)
{
    bool is_live =
        plan->kind == PLAN_TABLE && pipeline_plain_name(plan->names).len < plan->names.len;
    return is_live || plan_any_expr(plan, is_parameter, data);
}

/* Its text must mean the same outside the pipeline. */
static bool check_persisted_view(const Dataset *view, Error *err)
{
    EACH (input, view->view.inputs)
        if (input->dataset->is_private)
            return fail(err, "INVALID_TEMP_OBJ_REFERENCE", input->span,
                        "the persisted view `%s` cannot read the %s `%s`", view->shown_name,
                        dataset_kind_name(input->dataset), input->dataset->shown_name);
    Span span = view->definition->span;
    if (plan_is_streaming(view->view.plan))
        fail(err, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_PERSISTED_VIEW", span,
             "the persisted view `%s` cannot read a stream", view->shown_name);
    else if (plan_any(view->view.plan, means_less_outside, NULL))
        fail_unsupported(err, span, "`LIVE.` names or :parameters in a persisted view");
    else
        return true;
    return error_hint(err, "Make it a TEMPORARY VIEW.");
}

static bool check_dataset(const Pipeline *pipeline, Dataset *dataset, Error *err)
{
    if (dataset->kind == ENTRY_VIEW)
        return references_find(pipeline, dataset, &dataset->view, err) &&
               (dataset->is_private || check_persisted_view(dataset, err));
    EACH (flow, dataset->flows)
        if (!references_find(pipeline, dataset, &(*flow)->query, err))
            return false;
    if (dataset->flows.len)
        return true;
    fail(err, "PIPELINE_DATASET_WITHOUT_FLOW", dataset->definition->span, "no flow writes to `%s`",
         dataset->shown_name);
    if (!g_str_has_suffix(dataset->definition->span.source->path, ".sql"))
        return error_hint(err, "Name it as the target of an append_flow or of AUTO CDC.");
    return error_hint(err, "Add AS SELECT ..., or CREATE FLOW f AS INSERT INTO %s BY NAME ...",
                      dataset->shown_name);
}

static bool check_not_empty(const Pipeline *pipeline, Error *err)
{
    EACH (dataset, pipeline->datasets)
        if ((*dataset)->kind != ENTRY_VIEW || !(*dataset)->is_private)
            return true;
    fail(err, "RUN_EMPTY_PIPELINE", NOWHERE, "the pipeline defines no table and no persisted view");
    return error_hint(err, "Check `libraries` in %s: it matches %d SQL and %d Python files.",
                      pipeline->spec->id.spec, pipeline->spec->files.len,
                      pipeline->spec->python_files.len);
}

typedef struct Sorter {
    Arena *arena;
    Datasets order;
    GHashTable *placed; /* those in `order` */
    Datasets path;      /* from a reader down to the dataset being placed */
    Error *err;
} Sorter;

static bool place(Sorter *sorter, Dataset *dataset, Span use);

static bool place_inputs(Sorter *sorter, const Query *query)
{
    EACH (input, query->inputs)
        if (!place(sorter, input->dataset, input->span))
            return false;
    return true;
}

static bool check_no_cycle(const Sorter *sorter, const Dataset *dataset, Span use)
{
    Names cycle = { 0 };
    EACH (reader, sorter->path)
        if (cycle.len || *reader == dataset)
            PUSH(sorter->arena, cycle, (*reader)->shown_name);
    if (!cycle.len)
        return true;
    fail(sorter->err, "PIPELINE_GRAPH_CYCLE", use, "`%s` depends on itself: %s -> %s",
         dataset->shown_name, names_join(sorter->arena, cycle, " -> "), dataset->shown_name);
    return error_hint(sorter->err, "Each of these reads the next. Break the cycle at one of them.");
}

static bool place(Sorter *sorter, Dataset *dataset, Span use)
{
    if (g_hash_table_contains(sorter->placed, dataset))
        return true;
    if (!check_no_cycle(sorter, dataset, use))
        return false;
    if (sorter->path.len == MAX_CHAIN)
        return fail(sorter->err, "PIPELINE_GRAPH_TOO_DEEP", use,
                    "more than %d datasets depend on each other in a row", MAX_CHAIN);
    PUSH(sorter->arena, sorter->path, dataset);
    if (!place_inputs(sorter, &dataset->view))
        return false;
    EACH (flow, dataset->flows)
        if (!place_inputs(sorter, &(*flow)->query))
            return false;
    sorter->path.len--;
    g_hash_table_add(sorter->placed, dataset);
    PUSH(sorter->arena, sorter->order, dataset);
    return true;
}

/* Datasets stay in the order of the files, as far as their inputs allow. */
static bool sort_datasets(Pipeline *pipeline, Error *err)
{
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    Sorter sorter = { pipeline->arena, .placed = placed, .err = err };
    EACH (dataset, pipeline->datasets)
        if (!place(&sorter, *dataset, NOWHERE))
            return false;
    pipeline->datasets = sorter.order;
    return true;
}

bool graph_build(Pipeline *pipeline, Error *err)
{
    EACH (dataset, pipeline->datasets)
        if (!check_dataset(pipeline, *dataset, err))
            return false;
    return check_not_empty(pipeline, err) && sort_datasets(pipeline, err);
}

Datasets graph_with_downstream(const Pipeline *pipeline, Datasets tables)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    EACH (table, tables)
        g_hash_table_add(reached, *table);
    Datasets all = { 0 };
    EACH (dataset, pipeline->datasets) {
        EACH (flow, (*dataset)->flows) {
            Inputs inputs = query_tables(pipeline->arena, &(*flow)->query);
            EACH (input, inputs)
                if (g_hash_table_contains(reached, input->dataset))
                    g_hash_table_add(reached, *dataset);
        }
        if (g_hash_table_contains(reached, *dataset))
            PUSH(pipeline->arena, all, *dataset);
    }
    return all;
}
