/* Takes a flow from its definition to a commit: binds it, chooses a strategy, and tries again
 * where another attempt can succeed. */
#include "refresh/flow.h"

#include "base/json.h"
#include "delta/transaction.h"
#include "plan/aside.h"
#include "refresh/append.h"
#include "refresh/cdc/cdc.h"
#include "refresh/cdc/snapshot.h"
#include "refresh/commit.h"
#include "refresh/cutover/backfill.h"
#include "refresh/erased.h"
#include "refresh/flow_lineage.h"
#include "refresh/followed.h"
#include "refresh/input/table_stream.h"
#include "refresh/mend/mend.h"
#include "refresh/placement.h"
#include "refresh/sink/sink.h"
#include "refresh/stream/report.h"
#include "refresh/stream/shape.h"
#include "refresh/stream/stateful.h"
#include "refresh/target.h"
#include "refresh/view/view.h"

/* What all attempts at a batch share, and what the binder's hooks need. */
typedef struct FlowRun {
    FlowBatch start; /* as each attempt finds it */
    FlowBatch batch;
    FlowProgress *progress;
} FlowRun;

const char *strategy_name(Strategy strategy)
{
    static const char *const names[] = { "skip", "append",    "replace by key",
                                         "fold", "recompute", "close windows" };
    return names[strategy];
}

static FileSource *open_files(void *data, [[maybe_unused]] Binder *binder,
                              const FileRequest *request, Error *err)
{
    return inputs_open_files(((FlowRun *)data)->batch.inputs, request, err);
}

static bool find_table_function(void *data, Binder *binder, const Plan *call, Plan **found,
                                Error *err)
{
    const FlowBatch *batch = data;
    TableFunctionHook hook = batch->flow->table_functions;
    if (hook.find && !hook.find(hook.data, binder, call, found, err))
        return false;
    if (*found)
        inputs_add_unversioned(batch->inputs, call->name);
    return true;
}

static void count_rows(void *data, int64_t rows)
{
    FlowRun *run = data;
    run->progress->rows += rows;
    inputs_report(run->batch.inputs, run->progress);
}

Plan *flow_read_view(Binder *binder, const char *view, const char *text, Expectations expectations,
                     Plan *rows, Error *err)
{
    FlowRun *run = binder->files.data;
    PUSH(binder->arena, binder->view_texts, text);
    return quality_check_view(run->batch.quality, binder, view, expectations, rows, err);
}

static const Flow *with_cache(Arena *arena, const Flow *flow)
{
    Flow *copy = arena_copy(arena, flow, sizeof *flow);
    copy->cache = flow->cache ?: cache_new(arena, NULL);
    if (flow->remote) /* which only this flow's session is to get */
        copy->session = session_fork(arena, flow->session);
    return copy;
}

static bool open_table(Arena *arena, FlowBatch *start, Error *err)
{
    const Flow *flow = start->flow;
    followed_note_output(flow->followed, flow->target, flow->location);
    DeltaSnapshot *target = delta_open_or_absent(arena, flow->session->duck, flow->location, err);
    if (!target)
        return error_blame_input(err);
    bool afresh = flow->full_refresh || target->version < 0;
    FlowState *previous =
        afresh ? NEW(arena, FlowState, .version = -1) : state_load(arena, target, flow->name, err);
    if (!previous)
        return error_blame_input(err);
    cache_expect_state(flow->cache, previous->version);
    start->target = target;
    start->schema_so_far = afresh ? NULL : target->metadata.schema;
    start->previous = previous;
    start->inputs = inputs_new(arena, flow, previous->content);
    return true;
}

static FlowRun *open_run(Arena *arena, const Flow *flow, FlowProgress *progress, Error *err)
{
    flow = with_cache(arena, flow);
    if (name_equal(flow->name, CDC_MEMORY))
        return fail(err, "INVALID_FLOW_NAME", flow->span, "the name %s is reserved", CDC_MEMORY);
    FlowBatch start = { arena_child(arena), flow };
    if (!(flow->sink ? sink_open : open_table)(arena, &start, err))
        return NULL;
    return NEW(arena, FlowRun, start,
               .progress = progress ? progress : NEW(arena, FlowProgress, 0));
}

static void start_attempt(FlowRun *run)
{
    FlowBatch *batch = &run->batch;
    *batch = run->start;
    Arena *arena = batch->arena;
    batch->binder = binder_new(arena, batch->flow->session);
    batch->binder->allow_streams = true;
    batch->binder->tables = batch->flow->tables;
    batch->binder->files = (FileHook){ open_files, run };
    batch->binder->table_functions = (TableFunctionHook){ find_table_function, batch };
    batch->quality = quality_new(arena, batch->flow, count_rows, run);
    batch->state = OWN(arena, json_object_new_object(), json_object_put);
    batch->result = NEW(arena, FlowResult, .version = batch->target->version);
    run->progress->rows = 0;
    if (batch->sink)
        sink_set_clock(batch);
}

static bool cannot_be_reread(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && plan->scan->streaming && scan_reads_offsets(plan->scan);
}

/* A topic does not keep all that was read of it, so a streaming aggregate of one cannot be
 * recomputed, and gets the complete output mode instead. */
static bool keep_groups_in_state(FlowBatch *batch, const Plan *query, Error *err)
{
    if (!plan_any(query, cannot_be_reread, NULL))
        return true;
    if (!batch_check_only_flow(batch, err))
        return false;
    Flow *complete = arena_copy(batch->arena, batch->flow, sizeof *complete);
    complete->mode = OUTPUT_COMPLETE;
    batch->flow = complete;
    batch->recomputes = false;
    StreamShape shape;
    return shape_of(complete, query, &shape, err);
}

static bool check_query_mode(FlowBatch *batch, const Plan *query, Error *err)
{
    const Flow *flow = batch->flow;
    if (flow->cdc && flow->cdc->snapshots)
        return !plan_is_streaming(query) ||
               fail(err, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_SNAPSHOT", flow->span,
                    "a snapshot for %s reads a stream", flow->target);
    if (flow_runs_once(flow)) /* a stream that is read once is as good as a batch */
        return true;
    batch->recomputes = flow->kind == FLOW_MATERIALIZED_VIEW;
    if (batch->recomputes && plan_is_streaming(query)) {
        fail(err, "INVALID_FLOW_QUERY_TYPE.STREAMING_RELATION_FOR_MATERIALIZED_VIEW", flow->span,
             "the materialized view %s reads a stream", flow->target);
        return error_hint(err, "Read without STREAM, or define a streaming table.");
    }
    StreamShape shape = SHAPE_BATCH;
    if (batch->recomputes || !shape_of(flow, query, &shape, err))
        return batch->recomputes;
    if (shape == SHAPE_BATCH) {
        fail(err, "INVALID_FLOW_QUERY_TYPE.BATCH_RELATION_FOR_STREAMING_TABLE", flow->span,
             "flow %s writes to the streaming table %s but reads no stream", flow->name,
             flow->target);
        return error_hint(err, "Write STREAM before its source, or use a materialized view or a "
                               "ONCE flow.");
    }
    batch->recomputes = shape == SHAPE_AGGREGATE;
    if (batch->recomputes && flow->kind == FLOW_CDC)
        return fail_unsupported(err, flow->span, "AUTO CDC from an aggregate over a stream");
    return !batch->recomputes || keep_groups_in_state(batch, query, err);
}

static bool bind_batch(FlowBatch *batch, Error *err)
{
    Plan *rows = bind_query(batch->binder, batch->flow->query, err);
    if (!rows || !check_query_mode(batch, rows, err) || !batch_note_mode(batch, err) ||
        !(rows = batch_guard(batch, rows, err)))
        return false;
    followed_note_inputs(batch->flow->followed, rows,
                         !plan_is_streaming(rows) || batch->recomputes);
    if (batch->flow->kind == FLOW_CDC)
        return cdc_bind(batch, rows, err);
    if (!target_define(batch, plan_schema(batch->arena, rows), err) ||
        !(rows = target_conform(batch, rows, err)))
        return false;
    batch->rows =
        quality_check_table(batch->quality, batch->binder, rows, NULL, rows->outputs, err);
    return batch->rows && (!batch->sink || sink_check(batch, err));
}

static bool bind_afresh(FlowRun *run, Error *err)
{
    bool bound;
    do {
        error_clear(err);
        start_attempt(run);
        bound = bind_batch(&run->batch, err);
    } while (inputs_need_rebinding(run->batch.inputs));
    run->batch.defined = run->batch.rows;
    return bound;
}

/* A failure may come of a schema that was guessed from too small a sample. */
static bool bind_with_retry(FlowRun *run, Error *err)
{
    bool changed = false;
    return bind_afresh(run, err) || (inputs_infer_fully(run->batch.inputs, &changed, err) &&
                                     changed && bind_afresh(run, err));
}

FlowBatch *flow_bind(Arena *arena, const Flow *flow, Error *err)
{
    FlowRun *run = open_run(arena, flow, NULL, err);
    return run && bind_with_retry(run, err) ? &run->batch : NULL;
}

FlowBatch *flow_bind_at(Arena *arena, const Flow *flow, const Type *schema, json_object *previous,
                        json_object *replayed, Error *err)
{
    FlowRun *run = open_run(arena, flow, NULL, err);
    if (!run)
        return NULL;
    FlowBatch *start = &run->start;
    start->schema_so_far = schema ?: start->schema_so_far;
    start->previous = NEW(arena, FlowState, .version = -1, .content = previous);
    start->inputs = inputs_new(arena, start->flow, previous);
    if (replayed)
        inputs_replay(start->inputs, replayed, false);
    return bind_with_retry(run, err) ? &run->batch : NULL;
}

/* Its query is not bound, since what it read may be long gone. */
static bool skip_finished(FlowRun *run, Error *err)
{
    start_attempt(run);
    FlowBatch *batch = &run->batch;
    return target_define(batch, batch->schema_so_far, err) &&
           batch_choose(batch, STRATEGY_SKIP, "it runs once, and has run");
}

static bool is_finished(const FlowRun *run)
{
    return flow_runs_once(run->start.flow) && run->start.previous->content;
}

static bool choose_strategy(FlowBatch *batch, Error *err)
{
    if (batch->cdc && batch->flow->cdc->snapshots)
        return cdc_snapshot_choose(batch, err);
    if (!batch->recomputes)
        return (flow_runs_once(batch->flow) || stateful_plan(batch, err)) &&
               append_choose(batch, err);
    /* The rows that stay may have a wider schema than this run's sample showed. */
    return view_choose(batch, err) && (batch->result->strategy != STRATEGY_SKIP ||
                                       target_define(batch, batch->schema_so_far, err));
}

static bool choose(FlowBatch *batch, Error *err)
{
    return choose_strategy(batch, err) && placement_choose(batch, err);
}

FlowCheck *flow_check(Arena *arena, const Flow *flow, const Type *schema, Error *err)
{
    Flow *checked = arena_copy(arena, flow, sizeof *flow);
    checked->checking = true;
    FlowRun *run = open_run(arena, checked, NULL, err);
    if (!run)
        return NULL;
    if (schema)
        run->start.schema_so_far = schema;
    FlowBatch *batch = &run->batch;
    if (is_finished(run) ? !skip_finished(run, err) : !bind_with_retry(run, err))
        return NULL;
    if (!is_finished(run) && !choose(batch, err)) {
        if (!table_stream_is_broken(err) && !err->about_input)
            return NULL;
        error_blame_input(err);
    }
    return NEW(arena, FlowCheck, batch->metadata->schema, batch->result->strategy,
               batch->result->reason, batch->rows,
               flow->traces && batch->defined ? batch_provenance(arena, batch) : NULL,
               batch->caveats);
}

/* A flow that has run once is bound again only for what its pipeline has set aside. */
static FlowResult *run_finished(FlowRun *run, Error *err)
{
    FlowBatch *batch = &run->batch;
    const Asides *asides = run->start.flow->asides;
    g_auto(Error) gone = { 0 };
    if (asides && asides->list.len && bind_with_retry(run, &gone)) {
        if (!mend_flow(batch, err))
            return NULL;
        if (batch->result->committed)
            return batch->result;
    }
    return skip_finished(run, err) && commit_batch(batch, err) ? batch->result : NULL;
}

static FlowResult *run_from_snapshot(Arena *arena, const Flow *flow, FlowProgress *progress,
                                     Error *err)
{
    FlowRun *run = open_run(arena, flow, progress, err);
    if (!run)
        return NULL;
    FlowBatch *batch = &run->batch;
    if (is_finished(run))
        return run_finished(run, err);
    /* This ends, since a source asks for another schema only once, and a view gives up once. */
    while (bind_with_retry(run, err) && mend_flow(batch, err)) {
        if (batch->result->committed)
            return batch->result;
        if (!inputs_stop_to_evolve(batch->inputs, err) || !choose(batch, err))
            break;
        const char *backfilled = inputs_backfilled(batch->inputs);
        if (backfilled && batch->previous->content)
            return backfill_catch_up(batch, backfilled, err);
        if (commit_batch(batch, err)) {
            batch->result->report = flow->is_query ? stream_report(batch) : NULL;
            return batch->result;
        }
        bool reinfers = error_is(err, FILE_SCHEMA_CHANGED);
        if (!reinfers && (run->start.gave_up || !batch->gave_up))
            break;
        error_clear(err);
        cache_drop(batch->flow->cache);
        if (reinfers && !inputs_reinfer(batch->inputs, err))
            break;
        if (!reinfers)
            run->start.gave_up = batch->gave_up;
        run->start.arena = arena_child(arena);
    }
    return NULL;
}

/* A batch that lost a conflict has committed nothing, so the flow starts from its state again. */
FlowResult *flow_run(Arena *arena, const Flow *flow, FlowProgress *progress, Error *err)
{
    if (flow->cdc && flow->cdc->snapshots && flow->cdc->snapshots->next)
        return cdc_snapshot_run(arena, flow, progress, err);
    Arena *attempt = arena_child(arena);
    DeltaRetry retry = { 0 };
    FlowResult *result;
    while (!(result = run_from_snapshot(attempt, flow, progress, err))) {
        if (flow->cache)
            cache_drop(flow->cache);
        if (!delta_should_retry(&retry, err))
            break;
        arena_reset(attempt);
    }
    return result;
}
