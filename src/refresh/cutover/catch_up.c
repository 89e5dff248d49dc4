/* How a flow follows a backfill of a table that it streams from. Its query is run over all that it
 * has read three times: before the backfill, without the range, and after. The rows on which those
 * disagree are the ones that the range bears on, and are replaced by key. */
#include "refresh/cutover/backfill.h"

#include "base/json.h"
#include "bind/provenance.h"
#include "exec/exec.h"
#include "refresh/cdc/model.h"
#include "refresh/cdc/rebuild.h"
#include "refresh/cutover/gone.h"
#include "refresh/cutover/past.h"
#include "refresh/flow_lineage.h"
#include "refresh/input/kafka.h"
#include "refresh/rows.h"
#include "refresh/view/clock.h"

#define STAGE "__backfill_stage"
#define DIGEST "__backfill_digest"

typedef enum Stage { BEFORE, WITHOUT, AFTER, STAGE_COUNT } Stage;

typedef struct CatchUp {
    Arena *arena;
    FlowBatch *live;
    const char *source;
    FlowState state; /* the next */
    TableWrite *write;
    FlowBatch *after;
    Plan *rows[STAGE_COUNT];
    Names compared, key;
    Error *err;
} CatchUp;

/* The backfill's own rows arrived last. Those that it only copied have kept their arrival. */
static bool leave_out_range(const CatchUp *catching, const FlowBatch *batch, int64_t before)
{
    EACH (each, batch->scans) {
        Scan *scan = *each;
        if (!scan->streaming || !scan->snapshot || !g_str_equal(scan->name, catching->source))
            continue;
        const DeltaSnapshot *then = delta_open_version(
            catching->arena, scan->snapshot->duck, scan->snapshot->location, before, catching->err);
        if (!then)
            return false;
        int64_t first = delta_next_arrival(then);
        DeltaFiles *others = NEW(catching->arena, DeltaFiles, 0);
        EACH (file, *scan->files)
            if (!(*file)->has_arrival || (*file)->arrival_min < first)
                PUSH(catching->arena, *others, *file);
        scan->files = others;
    }
    return true;
}

/* Leaves the state's position after the backfill. */
static bool run_stages(CatchUp *catching)
{
    Arena *arena = catching->arena;
    const FlowBatch *live = catching->live;
    json_object *state = catching->state.content;
    json_object *position =
        past_copy(arena, json_member(json_member(live->state, "tables"), catching->source));
    json_object_object_add(json_member(state, "tables"), catching->source,
                           json_object_get(position));
    int64_t before = json_integer(position, "version", -1);
    for (Stage stage = BEFORE; stage < STAGE_COUNT; stage++) {
        json_set_integer(position, "version", before + (stage != BEFORE));
        FlowBatch *batch = catching->after =
            past_bind(arena, live->flow, live->metadata->schema, state, catching->err);
        if (!batch || (stage == WITHOUT && !leave_out_range(catching, batch, before)) ||
            !(catching->rows[stage] = past_rows(batch, catching->write, state, catching->err)))
            return false;
    }
    return (catching->rows[AFTER] =
                rows_hold(live->binder, catching->rows[AFTER], NULL, catching->err));
}

/* Choosing the key. */

static bool is_grouping(const Plan *plan, const Attribute *column);

static bool reads_more_than_grouping(const Expr *expr, void *plan)
{
    return expr->kind == EXPR_COLUMN && !is_grouping(plan, expr->attribute);
}

/* Whether the column follows from the keys of the plan's last aggregate alone. */
static bool is_grouping(const Plan *plan, const Attribute *column)
{
    int at = 0;
    while (at < plan->outputs.len && plan->outputs.items[at]->id != column->id)
        at++;
    if (plan->kind == PLAN_AGGREGATE)
        return at < plan->keys.len;
    if (!plan->inputs.len)
        return false;
    Plan *input = plan->inputs.items[0];
    if (plan->kind != PLAN_PROJECT || at == plan->outputs.len)
        return is_grouping(input, column);
    const Expr *value = plan->exprs.items[at];
    return expr_any(value, expr_is_column, NULL) &&
           !expr_any(value, reads_more_than_grouping, input);
}

static bool is_streaming_aggregate(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_AGGREGATE && plan_is_streaming(plan);
}

/* A copy outlasts edits of the query and changes of the tables that it joins. */
static const char *copied_time(const CatchUp *catching)
{
    const FlowBatch *batch = catching->after;
    const Provenance *traced = provenance_trace(catching->arena, batch->defined);
    for (int i = 0; i < traced->columns.len; i++) {
        const Attribute *column = batch->defined->outputs.items[i];
        Origins origins = traced->columns.items[i].origins;
        if (type_is_datetime(column->type) && origins.len == 1 && origins.items->is_copy &&
            !g_strcmp0(origins.items->place, catching->source) &&
            type_find_field(catching->live->target->metadata.schema, column->name) >= 0)
            return column->name;
    }
    return NULL;
}

/* The key stays empty if a row can only be known by all of its values. */
static void choose_columns(CatchUp *catching)
{
    Arena *arena = catching->arena;
    const FlowBatch *batch = catching->after;
    const Plan *defined = batch->defined;
    ClockTrace clock = clock_trace(arena, defined);
    EACH (column, defined->outputs)
        if (!clock_is_stamp(&clock, *column))
            PUSH(arena, catching->compared, (*column)->name);
    if (batch->cdc) {
        catching->key = cdc_moment(arena, batch->flow->cdc);
        return;
    }
    if (batch->flow->other_flows.len)
        return;
    if (!plan_any(defined, is_streaming_aggregate, NULL)) {
        const char *time = copied_time(catching);
        if (time)
            PUSH(arena, catching->key, time);
        return;
    }
    EACH (column, defined->outputs)
        if (is_grouping(defined, *column))
            PUSH(arena, catching->key, (*column)->name);
}

/* Finding the keys. */

static Plan *digests(const CatchUp *catching, Stage stage, Names key)
{
    Arena *arena = catching->arena;
    Exprs exprs = { 0 }, values = { 0 };
    EACH (name, key)
        PUSH(arena, exprs, expr_name(arena, *name));
    EACH (name, catching->compared) {
        const Type *type = plan_output(catching->rows[stage], *name)->type;
        Expr *value = expr_name(arena, *name);
        PUSH(arena, values, CALL(arena, "isnull", value));
        PUSH(arena, values,
             type_is_nested(type) || type->kind == T_VARIANT
                 ? expr_cast(arena, value, type_of(T_STRING), CAST_ANSI)
                 : value);
    }
    Expr *digest = expr_cast(arena, expr_call(arena, "xxhash64", values),
                             type_decimal(arena, 20, 0), CAST_ANSI);
    PUSH(arena, exprs, expr_alias(arena, digest, DIGEST));
    PUSH(arena, exprs, expr_alias(arena, expr_integer(arena, type_of(T_INT), stage), STAGE));
    return rows_select(catching->after->binder, catching->rows[stage], exprs, catching->err);
}

static Expr *over_stage(Arena *arena, const char *aggregate, Stage stage)
{
    Expr *call = CALL(arena, aggregate, expr_name(arena, DIGEST));
    call->filter =
        CALL(arena, "=", expr_name(arena, STAGE), expr_integer(arena, type_of(T_INT), stage));
    return call;
}

/* With how many rows each had BEFORE, as STAGE. */
static Plan *affected_keys(const CatchUp *catching, Names key)
{
    Arena *arena = catching->arena;
    Plans stages = { 0 };
    for (Stage stage = BEFORE; stage < STAGE_COUNT; stage++) {
        PUSH(arena, stages, digests(catching, stage, key));
        if (!LAST(stages))
            return NULL;
    }
    Expr *unaffected = CALL(
        arena, "and",
        CALL(arena, "<=>", over_stage(arena, "sum", BEFORE), over_stage(arena, "sum", WITHOUT)),
        CALL(arena, "<=>", over_stage(arena, "sum", AFTER), over_stage(arena, "sum", WITHOUT)));
    Expr *had = expr_alias(arena, over_stage(arena, "count", BEFORE), "__backfill_had");
    Plan *keys =
        rows_group(catching->after->binder, plan_union(arena, stages), key,
                   VEC_OF(arena, Exprs, had), CALL(arena, "not", unaffected), catching->err);
    return rows_hold(catching->live->binder, keys, NULL, catching->err);
}

/* Rows that are known by their values must be there as the query gives them, and no others. */
static bool check_found(const CatchUp *catching, Plan *keys, Names key)
{
    Arena *arena = catching->arena;
    Binder *binder = catching->after->binder;
    Error *err = catching->err;
    Attribute *address;
    Plan *stored =
        rows_match(binder, JOIN_SEMI, write_scan(catching->write, &address, err), keys, key, err);
    int64_t found = rows_count(binder, stored, NULL, err);
    Expr *sum = CALL(arena, "sum", expr_column(arena, LAST(keys->outputs)));
    Plan *total = found < 0 ? NULL : rows_select(binder, keys, VEC_OF(arena, Exprs, sum), err);
    const Batch *had = total ? exec_collect(arena, binder->session, total, err) : NULL;
    if (!had || found == (column_is_null(had->columns, 0) ? 0 : column_integer(had->columns, 0)))
        return had;
    const Flow *flow = catching->live->flow;
    fail(err, "CANNOT_BACKFILL", flow->span,
         "%s was backfilled, and flow %s cannot tell which rows of %s came of that range",
         catching->source, flow->name, flow->target);
    return advise_full_refresh(err, flow);
}

static bool replace(CatchUp *catching)
{
    Error *err = catching->err;
    FlowBatch *after = catching->after;
    Names key = catching->key.len ? catching->key : catching->compared;
    Plan *keys = affected_keys(catching, key);
    if (!keys || (!catching->key.len && !check_found(catching, keys, key)))
        return false;
    keys = rows_named(catching->arena, keys, key);
    if (after->cdc)
        return cdc_replace_events(after, catching->write, keys, catching->rows[AFTER], err);
    Plan *rows = rows_match(after->binder, JOIN_SEMI, catching->rows[AFTER], keys, key, err);
    return rows && write_replace_by_key(catching->write, key, keys, NULL, err) &&
           past_append(after, catching->write, rows, &catching->state, err);
}

/* Its other streams are read again too. */
static bool check_nothing_gone(const CatchUp *catching)
{
    const FlowBatch *live = catching->live;
    json_object *state = live->previous->content;
    Names gone = { 0 };
    if (!gone_files(catching->arena, live->flow, state, &gone, catching->err) ||
        !kafka_inputs_gone(catching->arena, live->flow, live->scans, state, false, &gone,
                           catching->err))
        return false;
    if (!gone.len)
        return true;
    fail(catching->err, INPUT_IS_GONE, live->flow->span,
         "flow %s cannot follow the backfill of %s: %s", live->flow->name, catching->source,
         names_join(catching->arena, gone, "; "));
    return error_hint(catching->err, "Put that input back, or rebuild the table with --force.");
}

static bool commit(CatchUp *catching)
{
    FlowBatch *live = catching->live;
    FlowResult *result = live->result;
    FlowState *state = &catching->state;
    WriteCounts counts = write_counts(catching->write);
    *result = (FlowResult){
        .schema = live->metadata->schema,
        .strategy = STRATEGY_REPLACE_BY_KEY,
        .replaces = true,
        .runs_again = true,
        .reason = arena_printf(catching->arena, "%s was backfilled", catching->source),
        .rows_written = counts.rows_added,
        .rows_upserted = live->cdc ? counts.rows_added : 0,
        .rows_deleted = counts.rows_removed,
        .watermark = json_integer(json_member(state->content, "result"), "watermark", 0)
    };
    live->state = state->content;
    batch_note_result(live);
    if (!past_keep(catching->after, catching->write, state, true, catching->err) ||
        !state_save(catching->write, live->flow->name, state->content, state->side_files,
                    catching->err))
        return false;
    batch_record_inputs(catching->after, catching->write);
    Options parameters = VEC_OF(catching->arena, Options, { "flow", live->flow->name },
                                { "reason", result->reason });
    result->version = write_commit(catching->write, BACKFILL_OPERATION, parameters, catching->err);
    return (result->committed = result->version >= 0);
}

FlowResult *backfill_catch_up(FlowBatch *batch, const char *table, Error *err)
{
    Arena *arena = batch->arena;
    const Flow *flow = batch->flow;
    CatchUp catching = { arena,
                         batch,
                         table,
                         { .content = past_copy(arena, batch->previous->content),
                           .side_files = batch->previous->side_files },
                         .err = err };
    flow->session->remote = NULL;
    cache_drop(flow->cache); /* its other streams have moved on, and its operators are replaced */
    catching.write = batch_begin_write(batch, err);
    if (!catching.write || !check_nothing_gone(&catching) || !run_stages(&catching))
        return NULL;
    write_depends_on_table(catching.write);
    choose_columns(&catching);
    return replace(&catching) && commit(&catching) ? batch->result : NULL;
}
