/* Reads every flow's past again, and swaps the rows that are in the range. */
#include "refresh/cutover/backfill.h"

#include "base/json.h"
#include "refresh/cdc/memory.h"
#include "refresh/cdc/rebuild.h"
#include "refresh/cutover/adopt.h"
#include "refresh/cutover/gone.h"
#include "refresh/cutover/past.h"
#include "refresh/flow_lineage.h"
#include "refresh/input/kafka.h"
#include "refresh/rows.h"
#include "refresh/view/clock.h"
#include "sql/parse.h"
#include "sql/unparse.h"
#include "write/conform.h"
#include "write/metadata.h"

typedef struct Past {
    FlowBatch *batch;
    FlowState *state;
    Plan *rows;    /* that it gives now */
    bool is_whole; /* none of its input is gone */
} Past;

typedef struct Filling {
    Arena *arena;
    const Backfill *request;
    Backfilled *outcome;
    DeltaSnapshot *table;
    VEC(Past) pasts;
    FlowBatch *last; /* has the table's metadata */
    Expr *in_range;  /* unbound */
    Names gone;
    Error *err;
} Filling;

static bool add_flow(Filling *filling, const Flow *flow)
{
    Arena *arena = filling->arena;
    Error *err = filling->err;
    FlowState *state = state_load(arena, filling->table, flow->name, err);
    if (!state)
        return false;
    if (!state->content) {
        fail(err, "FLOW_HAS_NOT_RUN", flow->span, "flow %s has read nothing yet", flow->name);
        return error_hint(err, "Run the pipeline first.");
    }
    if (json_member(state->content, "inputs")) {
        fail(err, "CANNOT_BACKFILL", flow->span,
             "%s always holds what its query gives over all its input", flow->target);
        return error_hint(err, "Backfill the streaming table that it reads, and it follows.");
    }
    int known = filling->gone.len;
    const Type *schema = filling->last ? filling->last->metadata->schema : NULL;
    FlowBatch *batch = past_bind(arena, flow, schema, state->content, err);
    if (!batch || !gone_files(arena, flow, state->content, &filling->gone, err) ||
        !kafka_inputs_gone(arena, flow, batch->scans, state->content, false, &filling->gone, err))
        return false;
    PUSH(arena, filling->pasts, (Past){ batch, state, .is_whole = filling->gone.len == known });
    filling->last = batch;
    return true;
}

/* The columns that may say when a row's event took place, as SQL. */
static Names time_columns(const FlowBatch *batch)
{
    Arena *arena = batch->arena;
    ClockTrace clock = clock_trace(arena, batch->defined);
    Names names = { 0 };
    EACH (each, batch->defined->outputs) {
        const Attribute *column = *each;
        int start = column->type->kind == T_STRUCT ? type_find_field(column->type, "start") : -1;
        if (start >= 0 && type_is_datetime(column->type->fields.items[start].type))
            PUSH(arena, names, unparse_name(arena, VEC_OF(arena, Names, column->name, "start")));
        else if (type_is_datetime(column->type) && !clock_is_stamp(&clock, column))
            PUSH(arena, names, unparse_name(arena, VEC_OF(arena, Names, column->name)));
    }
    return names;
}

static Expr *choose_column(Filling *filling)
{
    Arena *arena = filling->arena;
    const Flow *flow = filling->last->flow;
    const char *given = filling->request->column;
    if (flow->cdc) {
        filling->outcome->column = "its sequence";
        return given ? fail(filling->err, "CANNOT_BACKFILL", NOWHERE,
                            "AUTO CDC is backfilled by its sequence, and takes no --column")
                     : expr_name(arena, CDC_SEQUENCE);
    }
    Names times = time_columns(filling->last);
    if ((filling->outcome->column = given ?: times.len == 1 ? times.items[0] : NULL))
        return parse_expression(arena, filling->outcome->column, filling->err);
    fail(filling->err, "CANNOT_BACKFILL", NOWHERE, "%s has %s with a date or a time", flow->target,
         times.len ? "several columns" : "no column");
    return error_hint(filling->err, "Say with --column which one the range is of%s%s.",
                      times.len ? ": " : "", names_join(arena, times, ", "));
}

static bool define_range(Filling *filling)
{
    Arena *arena = filling->arena;
    Expr *column = choose_column(filling);
    if (!column)
        return false;
    filling->in_range =
        CALL(arena, "and", CALL(arena, ">=", column, expr_string(arena, filling->request->from)),
             CALL(arena, "<", column, expr_string(arena, filling->request->until)));
    return true;
}

static bool has_adopted_rows(const Filling *filling, int64_t version)
{
    const DeltaSnapshot *table = filling->table;
    Binder *binder = filling->last->binder;
    g_auto(Error) unknown = { 0 };
    DeltaSnapshot *then =
        delta_open_version(filling->arena, table->duck, table->location, version, &unknown);
    Plan *rows = then ? bind_delta_scan(binder, &(Plan){ PLAN_TABLE }, filling->last->flow->target,
                                        then, &unknown)
                      : NULL;
    return filling->last->cdc || rows_count(binder, rows, filling->in_range, &unknown) != 0;
}

static void find_other_origins(Filling *filling)
{
    Arena *arena = filling->arena;
    const Flow *flow = filling->last->flow;
    int64_t adopted = -1;
    Names flows = state_flows(arena, filling->table);
    EACH (name, flows) {
        g_auto(Error) unreadable = { 0 };
        const FlowState *state = state_load(arena, filling->table, *name, &unreadable);
        if (g_str_equal(*name, CDC_MEMORY) || !state || !state->content)
            continue;
        adopted = MAX(adopted, adopted_version(state->content));
        if (!g_str_equal(*name, flow->name) && names_find(flow->other_flows, *name) < 0)
            PUSH(arena, filling->gone,
                 arena_printf(arena, "its flow %s is no longer defined", *name));
    }
    if (adopted >= 0 && has_adopted_rows(filling, adopted))
        PUSH(arena, filling->gone,
             "rows of the range may have been adopted, and no flow made those");
}

static void find_shrunk_sources(Filling *filling)
{
    EACH (past, filling->pasts)
        EACH (scan, past->batch->scans)
            if (table_stream_passes_deletes(*scan))
                PUSH(filling->arena, filling->gone,
                     arena_printf(filling->arena, "rows may have been deleted from %s",
                                  (*scan)->name));
}

static bool check_nothing_lost(Filling *filling)
{
    const Backfilled *outcome = filling->outcome;
    find_other_origins(filling);
    if (outcome->after < outcome->before)
        find_shrunk_sources(filling);
    if (!filling->gone.len || !outcome->before || filling->request->force)
        return true;
    fail(filling->err, INPUT_IS_GONE, NOWHERE,
         "a backfill of %s could lose rows whose input cannot be read again:\n  %s",
         filling->last->flow->target, names_join(filling->arena, filling->gone, "\n  "));
    return error_hint(filling->err,
                      "Nothing was written. The range has %" G_GINT64_FORMAT
                      " rows, and would have %" G_GINT64_FORMAT
                      ". If all of its own input is there, add --force.",
                      outcome->before, outcome->after);
}

/* The range is picked below the table's expectations, which other rows must not fail. */
static Plan *keep_range(const Filling *filling, Binder *binder, Plan *rows)
{
    g_auto(Error) not_there = { 0 };
    Plan *below = rows->kind == PLAN_PROJECT ? rows->inputs.items[0] : rows;
    Plan *picked = below->kind == PLAN_OBSERVE
                       ? rows_where(binder, below->inputs.items[0], filling->in_range, &not_there)
                       : NULL;
    if (!picked)
        return rows_where(binder, rows, filling->in_range, filling->err);
    Plan *checked = plan_copy(filling->arena, below), *top = plan_copy(filling->arena, rows);
    checked->inputs.items[0] = picked;
    top->inputs.items[0] = checked;
    return below == rows ? checked : top;
}

/* What all flows give now; for AUTO CDC, also outside the range. It can be read many times. */
static Plan *new_rows(Filling *filling, TableWrite *write)
{
    const FlowBatch *last = filling->last;
    const Type *schema = last->cdc ? last->cdc->model.event : last->metadata->schema;
    Conform how = { last->flow->target, last->flow->span, .by_name = true };
    Plans parts = { 0 };
    EACH (past, filling->pasts) {
        FlowBatch *batch = past->batch;
        Plan *rows = past_rows(batch, write, past->state->content, filling->err);
        if (rows && !last->cdc)
            rows = keep_range(filling, batch->binder, rows);
        if (rows && batch != last)
            rows = conform_plan(batch->binder, rows, schema, how, filling->err);
        if (!(rows = rows_hold(batch->binder, rows, NULL, filling->err)))
            return NULL;
        PUSH(filling->arena, parts, past->rows = rows);
    }
    return rows_union_all(filling->arena, parts);
}

static bool replace_events(const Filling *filling, TableWrite *write, Plan *old, Plan *events)
{
    Arena *arena = filling->arena;
    FlowBatch *last = filling->last;
    Names moment = cdc_moment(arena, last->flow->cdc);
    Plan *both = plan_union(arena, VEC_OF(arena, Plans, rows_named(arena, old, moment),
                                          rows_named(arena, events, moment)));
    Plan *moments = rows_where(last->binder, both, filling->in_range, filling->err);
    moments = rows_hold(last->binder, moments, NULL, filling->err);
    return moments && cdc_replace_events(last, write, moments, events, filling->err);
}

static bool replace_rows(const Filling *filling, TableWrite *write)
{
    Attribute *address;
    Plan *old = rows_where(filling->last->binder, write_scan(write, &address, filling->err),
                           filling->in_range, filling->err);
    if (!old ||
        !write_delete(write,
                      plan_keep(filling->arena, old, VEC_OF(filling->arena, Attributes, address)),
                      NULL, filling->err))
        return false;
    EACH (past, filling->pasts)
        if (!past_append(past->batch, write, past->rows, past->state, filling->err))
            return false;
    return true;
}

/* Open windows are mended too, unless they may hold what cannot be read again. */
static bool commit(Filling *filling, TableWrite *write)
{
    Error *err = filling->err;
    EACH (past, filling->pasts) {
        FlowState *state = past->state;
        batch_record_inputs(past->batch, write);
        if (!past_keep(past->batch, write, state, past->is_whole, err) ||
            !state_save(write, past->batch->flow->name, state->content, state->side_files, err))
            return false;
    }
    Options parameters =
        VEC_OF(filling->arena, Options, { "column", filling->outcome->column },
               { "from", filling->request->from }, { "until", filling->request->until });
    return write_commit(write, BACKFILL_OPERATION, parameters, err) >= 0;
}

static bool fill(Filling *filling)
{
    Error *err = filling->err;
    FlowBatch *last = filling->last;
    Backfilled *outcome = filling->outcome;
    bool redefines = !metadata_equal(&filling->table->metadata, last->metadata);
    TableWrite *write = write_begin(filling->arena, last->flow->session, last->flow->target,
                                    filling->table, redefines ? last->metadata : NULL, err);
    if (!write)
        return false;
    write_depends_on_table(write);
    Attribute *address;
    Plan *old = last->cdc ? cdc_remembered(last, err) : write_scan(write, &address, err), *rows;
    if ((outcome->before = rows_count(last->binder, old, filling->in_range, err)) < 0 ||
        !(rows = new_rows(filling, write)) ||
        (outcome->after = rows_count(last->binder, rows, filling->in_range, err)) < 0 ||
        !check_nothing_lost(filling))
        return false;
    if (filling->request->only_counts)
        return true;
    return (last->cdc ? replace_events(filling, write, old, rows) : replace_rows(filling, write)) &&
           commit(filling, write);
}

Backfilled *backfill_table(Arena *arena, const Flow *flows, int count, const Backfill *request,
                           Error *err)
{
    Filling filling = { arena, request, NEW(arena, Backfilled, 0), .err = err };
    if (!(filling.table = delta_open_or_absent(arena, flows->session->duck, flows->location, err)))
        return NULL;
    for (int i = 0; i < count; i++)
        if (!add_flow(&filling, &flows[i]))
            return NULL;
    return define_range(&filling) && fill(&filling) ? filling.outcome : NULL;
}
