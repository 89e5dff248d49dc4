#include "refresh/mend/culprit.h"

#include "base/json_text.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/cdc/memory.h"
#include "refresh/mend/mend.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/replay.h"
#include "refresh/mend/row_sets.h"
#include "refresh/rows.h"
#include "refresh/target.h"
#include "source/parquet_rows.h"
#include "source/scan.h"
#include "write/constraints.h"
#include "write/identity.h"
#include "write/withdrawal.h"

typedef struct Search {
    FlowBatch *batch;
    const Error *failure;
    Plan *root;     /* the part of the query that is run */
    Scans followed; /* by its rows */
} Search;

typedef struct Suspect {
    Culprit culprit;
    bool has_value; /* that the error quotes */
    Error *error;
} Suspect;

static bool see_nothing([[maybe_unused]] void *data, [[maybe_unused]] void **local,
                        [[maybe_unused]] const Batch *batch, [[maybe_unused]] bool *keep,
                        [[maybe_unused]] Error *err)
{
    return true;
}

static bool fails(const Search *search, Plan *rows, Error *err)
{
    static const Observer computer = { see_nothing };
    g_autoptr(Arena) arena = arena_new();
    error_clear(err);
    rows = plan_observe(arena, rows, expr_columns(arena, rows->outputs), &computer);
    const char *place = search->failure->place; /* which Spark's errors lack */
    return !exec_drain(search->batch->flow->session, rows, err) &&
           error_is(err, search->failure->code) && (!place || !g_strcmp0(err->place, place));
}

static bool is_among(Scans scans, const Scan *scan)
{
    EACH (other, scans)
        if (*other == scan)
            return true;
    return false;
}

/* One scan's rows, held so that any part of them can be tried. */
typedef struct Trial {
    const Search *search;
    const Scan *scan;
    Plan *held;
    Range part;
} Trial;

static Plan *part_of(const Trial *trial)
{
    Binder *binder = trial->search->batch->binder;
    Arena *arena = binder->arena;
    g_auto(Error) none = { 0 };
    Plan *rows = trial->held;
    Expr *arrival = expr_column(arena, plan_expose_arrival(arena, &rows));
    rows = plan_filter(arena, rows,
                       FUNCTION(binder, &none, "between", arrival,
                                expr_integer(arena, arrival->type, trial->part.start),
                                expr_integer(arena, arrival->type, trial->part.end - 1)));
    rows->is_barrier = true;
    return rows;
}

/* The other sides of a union are emptied, since they may have bad rows of their own. */
static Plan *replace_scan(Plan *node, void *data)
{
    const Trial *trial = data;
    Scans followed = trial->search->followed;
    Arena *arena = trial->search->batch->arena;
    if (node->scan == trial->scan)
        return part_of(trial);
    if (!node->scan || !is_among(followed, trial->scan) || !is_among(followed, node->scan))
        return NULL;
    Plan *none = plan_filter(arena, node, expr_boolean(arena, false));
    none->is_barrier = true;
    return none;
}

static bool part_fails(Trial *trial, int64_t start, int64_t end, Error *err)
{
    const Search *search = trial->search;
    trial->part = (Range){ start, end };
    return fails(search, rows_rewrite(search->batch->arena, search->root, replace_scan, trial),
                 err);
}

/* Leaves the trial at one row that fails, if there is such a row. */
static bool narrow(Trial *trial, Ranges arrivals, Error *err)
{
    if (!arrivals.len || part_fails(trial, 0, 0, err) ||
        (trial->search->followed.len > 1 && !part_fails(trial, 0, LAST(arrivals).end, err)))
        return false;
    Range left = { arrivals.items->start, LAST(arrivals).end };
    while (arrivals.len > 1 || left.end - left.start > 1) {
        int half = arrivals.len / 2;
        int64_t middle =
            half ? arrivals.items[half].start : left.start + (left.end - left.start) / 2;
        bool is_in_first = part_fails(trial, left.start, middle, err);
        if (half)
            arrivals = is_in_first ? (Ranges){ arrivals.items, half }
                                   : (Ranges){ arrivals.items + half, arrivals.len - half };
        left = half          ? (Range){ arrivals.items->start, LAST(arrivals).end }
               : is_in_first ? (Range){ left.start, middle }
                             : (Range){ middle, left.end };
    }
    return part_fails(trial, left.start, left.end, err);
}

static bool has_quoted_value(const Trial *trial, const Error *error)
{
    Arena *arena = trial->search->batch->arena;
    Session *session = trial->search->batch->flow->session;
    const char *start = strchr(error->message, '\''), *end = start ? strchr(start + 1, '\'') : NULL;
    if (!end || end == start + 1)
        return true;
    g_auto(Error) err = { 0 };
    const Batch *row = exec_collect(arena, session, part_of(trial), &err);
    GString *text = arena_string(arena), *value = arena_string(arena);
    if (row && row->rows)
        quality_append_row(text, session, plan_schema(arena, trial->held), row->columns, 0);
    json_append_string(value, start + 1, end - start - 1);
    return strstr(text->str, g_string_truncate(value, value->len - 1)->str + 1);
}

static Suspect try_scan(const Search *search, Plan *scan)
{
    FlowBatch *batch = search->batch;
    Arena *arena = batch->arena;
    Error *error = OWN(arena, NEW(arena, Error, 0), error_clear);
    Ranges arrivals = { 0 };
    if (!notes_number(batch, VEC_OF(arena, Scans, scan->scan)))
        return (Suspect){ 0 };
    Trial trial = { search, scan->scan,
                    rows_hold_whole(batch->binder, scan, scan->scan->streaming, error) };
    const FlowOrigins *origins = notes_origins(batch);
    if (!rows_collect_arrivals(batch, trial.held, 0, &arrivals, error) ||
        !narrow(&trial, arrivals, error))
        return (Suspect){ 0 };
    return (Suspect){ { origins, trial.part.start }, has_quoted_value(&trial, error), error };
}

/* The scans that no aggregate below the root stands over, and those aggregates. */
static void find_parts(Arena *arena, Plan *plan, bool is_root, Plans *scans, Plans *aggregates)
{
    if (plan->scan)
        PUSH(arena, *scans, plan);
    else if (plan->kind == PLAN_AGGREGATE && !is_root)
        PUSH(arena, *aggregates, plan);
    else if (plan->kind != PLAN_CTE)
        EACH (input, plan->inputs)
            find_parts(arena, *input, false, scans, aggregates);
}

/* A joined pair fails without either of its rows, so the one with the bad value is preferred. */
static Suspect search_below(FlowBatch *batch, const Error *failure, Plan *root)
{
    Arena *arena = batch->arena;
    Plan *rows = root->kind == PLAN_AGGREGATE ? root->inputs.items[0] : root;
    Search search = { batch, failure, root, plan_arrival_scans(arena, rows) };
    if (!search.followed.len && plan_is_streaming(rows))
        search.followed = reread_scans(batch);
    Plans scans = { 0 }, aggregates = { 0 };
    find_parts(arena, root, true, &scans, &aggregates);
    g_auto(Error) err = { 0 };
    Suspect best = { 0 };
    if (!fails(&search, root, &err))
        return best;
    for (int is_joined = 0; is_joined <= 1; is_joined++)
        EACH (scan, scans) {
            if (best.has_value || is_among(search.followed, (*scan)->scan) == is_joined)
                continue;
            Suspect suspect = try_scan(&search, *scan);
            best = suspect.has_value || !best.error ? suspect : best;
        }
    EACH (aggregate, aggregates) {
        Suspect suspect = best.has_value ? best : search_below(batch, failure, *aggregate);
        best = suspect.error ? suspect : best;
    }
    return best;
}

/* The rows that events would make. */
static Plan *upserted_rows(FlowBatch *batch, Error *err)
{
    Arena *arena = batch->arena;
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, (Plan *)batch->defined),
                    .condition = cdc_is_operation(arena, CDC_UPSERT) };
    EACH (field, batch->cdc->model.columns->fields)
        PUSH(arena, select.exprs, expr_name(arena, field->name));
    if (batch->flow->cdc->scd_type == 2)
        PUSH(arena, select.exprs, expr_alias(arena, expr_name(arena, CDC_SEQUENCE), CDC_START));
    Plan *rows = bind_query(batch->binder, &select, err);
    return rows ? target_conform(batch, rows, err) : NULL;
}

static Suspect search_batch(FlowBatch *batch, const Error *failure)
{
    g_auto(Error) err = { 0 };
    Plan *rows = (Plan *)batch->defined;
    if (error_is(failure, CHECK_VIOLATED) || error_is(failure, NOT_NULL_VIOLATED) ||
        error_is(failure, "DELTA_EXCEED_CHAR_VARCHAR_LIMIT")) {
        if (batch->cdc && !(rows = upserted_rows(batch, &err)))
            return (Suspect){ 0 };
        identity_fill(batch->arena, batch->metadata->schema, &rows);
        rows = constraints_enforce(batch->binder, batch->flow->target, batch->metadata, rows, &err);
    }
    return rows ? search_below(batch, failure, rows) : (Suspect){ 0 };
}

static bool reads_messages(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && scan_reads_offsets(plan->scan);
}

static FlowBatch *failed_batch(Arena *arena, const Flow *flow, const Error *failure, Error *err)
{
    Reread past;
    if (g_str_has_prefix(failure->message, MEND_FAILED))
        return reread(arena, flow, REREAD_KEPT, (Losses){ 0 }, &past, err) ? past.batch : NULL;
    Flow *exact = arena_copy(arena, flow, sizeof *flow);
    exact->infer_fully = !flow->remote;
    FlowBatch *batch = reread_bind(arena, exact, err);
    const char *news;
    if (!batch || plan_any(batch->rows, reads_messages, NULL))
        return NULL;
    return batch->recomputes ||
                   (inputs_advance(batch->inputs, batch->rows, batch->state, &news, err) &&
                    replay_choose(batch, &news, err))
               ? batch
               : NULL;
}

/* The search runs here, which is no place for all that was given to a cluster. */
static bool is_within_reach(const Flow *flow, const FlowBatch *batch)
{
    enum { MOST_ROWS = 50000000 };
    int64_t rows = 0;
    Scans scans = flow->remote ? plan_scans(batch->arena, batch->rows) : (Scans){ 0 };
    EACH (scan, scans)
        rows += (*scan)->source     ? file_scan_estimate_rows((*scan)->source)
                : (*scan)->snapshot ? delta_row_estimate(delta_scan_files(*scan))
                                    : 0;
    return rows <= MOST_ROWS;
}

Culprit culprit_find(Arena *arena, const Flow *flow, Error *failure)
{
    g_auto(Error) err = { 0 };
    FlowBatch *batch = failed_batch(arena, flow, failure, &err);
    Suspect suspect =
        batch && is_within_reach(flow, batch) ? search_batch(batch, failure) : (Suspect){ 0 };
    if (suspect.error && g_str_has_prefix(failure->message, MEND_FAILED))
        error_prefix(suspect.error, MEND_FAILED);
    if (suspect.error)
        error_copy(failure, suspect.error);
    return suspect.culprit;
}

/* Of equal events the last counts, and of other equal rows the first. */
Culprit culprit_of_row(Arena *arena, const Flow *flow, const DeltaSnapshot *table, int64_t arrival)
{
    g_auto(Error) err = { 0 };
    DeltaFiles files = { 0 };
    Reread past = { flow->kind == FLOW_MATERIALIZED_VIEW ? reread_bind(arena, flow, &err) : NULL };
    if (!files_by_arrival(arena, table, table->files, ranges_of(arena, arrival, arrival + 1),
                          &files, &err) ||
        (flow->kind != FLOW_MATERIALIZED_VIEW &&
         !reread(arena, flow, REREAD_KEPT, (Losses){ 0 }, &past, &err)) ||
        !past.batch)
        return (Culprit){ 0 };
    FlowBatch *batch = past.batch;
    quality_relax(batch->quality);
    Plan *stored = rows_picked(batch->binder, flow->target, table, files, &err);
    Names columns = stored ? rows_steady_columns(arena, batch->rows, stored) : (Names){ 0 };
    Ranges found = { 0 };
    if (!columns.len || !notes_number(batch, plan_arrival_scans(arena, batch->rows)) ||
        !rows_collect_arrivals(
            batch, rows_match(batch->binder, JOIN_SEMI, batch->rows, stored, columns, &err), 0,
            &found, &err) ||
        !found.len)
        return (Culprit){ 0 };
    return (Culprit){ notes_origins(batch), batch->cdc ? LAST(found).end - 1 : found.items->start };
}
