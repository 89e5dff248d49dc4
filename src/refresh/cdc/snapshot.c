/* The flow's state holds the version of the last snapshot, so it becomes true with that commit. */
#include "refresh/cdc/snapshot.h"

#include "base/json.h"
#include "bind/function.h"
#include "exec/remote_observer.h"
#include "refresh/cdc/memory.h"
#include "refresh/rows.h"
#include "write/conform.h"

#define VERSION_KEY "snapshot"
#define COPIES "__cdc_copies"
#define HELD "__cdc_held"

enum { MOST_SKIPPED = 10000, POLL_INTERVAL = G_USEC_PER_SEC };

static const Type *version_type(const json_object *version)
{
    const char *name = json_string(version, "type");
    return type_of(name_equal(name, "bigint")   ? T_LONG
                   : name_equal(name, "string") ? T_STRING
                   : name_equal(name, "date")   ? T_DATE
                                                : T_TIMESTAMP);
}

/* One of another type counts as later, and is refused when its batch is bound. */
static bool is_later(const json_object *version, const json_object *last)
{
    if (!last || version_type(version) != version_type(last))
        return true;
    return version_type(version)->kind == T_STRING
               ? strcmp(json_string(version, "value"), json_string(last, "value")) > 0
               : json_integer(version, "value", 0) > json_integer(last, "value", 0);
}

static json_object *last_version(const FlowBatch *batch)
{
    return json_member(batch->previous->content, VERSION_KEY);
}

/* The clock may have been set back. */
static json_object *version_now(const FlowBatch *batch)
{
    json_object *version = json_object_new_object();
    json_set_string(version, "type", "timestamp");
    json_set_integer(version, "value",
                     MAX(batch->binder->now, json_integer(last_version(batch), "value", 0) + 1));
    return version;
}

Expr *cdc_snapshot_sequence(FlowBatch *batch, Error *err)
{
    Arena *arena = batch->arena;
    const char *given = batch->flow->cdc->snapshots->version;
    json_object *version = given ? json_tokener_parse(given) : version_now(batch);
    json_object_object_add(batch->state, VERSION_KEY, version);
    const Type *type = version_type(version);
    const json_object *last = last_version(batch);
    if (last && version_type(last) != type) {
        fail(err, "INCOMPATIBLE_AUTO_CDC", batch->flow->span,
             "the snapshots of %s have had versions of type %s, not %s", batch->flow->target,
             type_sql(arena, version_type(last)), type_sql(arena, type));
        return advise_full_refresh(err, batch->flow);
    }
    return type->kind == T_STRING ? expr_string(arena, json_string(version, "value"))
                                  : expr_integer(arena, type, json_integer(version, "value", 0));
}

/* Comparing a snapshot with the table. */

static Expr *column_of(Arena *arena, const Plan *plan, const char *name)
{
    return expr_column(arena, plan_output(plan, name));
}

/* The open rows, with the model's columns and HELD. */
static Plan *current_rows(FlowBatch *batch, Error *err)
{
    Arena *arena = batch->arena;
    const CdcModel *model = &batch->cdc->model;
    Plan *rows = bind_delta_scan(batch->binder, &(Plan){ PLAN_TABLE }, batch->flow->target,
                                 batch->target, err);
    if (rows && model->spec->scd_type == 2 && plan_output(rows, CDC_END))
        rows = plan_filter(arena, rows,
                           FUNCTION(batch->binder, err, "isnull", column_of(arena, rows, CDC_END)));
    if (!rows)
        return NULL;
    Attributes kept = { 0 };
    EACH (column, rows->outputs)
        if (type_find_field(model->columns, (*column)->name) >= 0)
            PUSH(arena, kept, *column);
    rows = conform_plan(batch->binder, plan_keep(arena, rows, kept), model->columns,
                        (Conform){ batch->flow->target, batch->flow->span, .by_name = true }, err);
    return rows ? plan_rename(arena, plan_extend(arena, rows, expr_boolean(arena, true), HELD))
                : NULL;
}

/* Sees whether each row's key is repeated, and if so the key. */
static bool check_unique(void *data, [[maybe_unused]] void **local, const Batch *rows,
                         [[maybe_unused]] bool *keep, Error *err)
{
    const CdcBatch *cdc = data;
    const bool *repeated = rows->columns[0].values, *first = memchr(repeated, true, rows->rows);
    if (!first)
        return true;
    g_autoptr(Arena) arena = arena_new();
    GString *key = arena_string(arena);
    quality_append_row(key, cdc->flow->session,
                       cdc_row_fields(arena, &cdc->model, cdc->flow->cdc->keys), &rows->columns[1],
                       first - repeated);
    fail(err, "APPLY_CHANGES_FROM_SNAPSHOT_ERROR.DUPLICATE_KEY_VIOLATION", cdc->flow->span,
         "a snapshot of %s has several rows with the key %s", cdc->flow->target, key->str);
    return error_hint(err, "Keep one row for each key, or add columns to `keys`.");
}

static Plan *with_unique_keys(FlowBatch *batch, Plan *events, Error *err)
{
    Arena *arena = batch->arena;
    Names keys = batch->flow->cdc->keys;
    Expr *one = expr_integer(arena, type_of(T_LONG), 1), *count = CALL(arena, "count", one);
    count->window = NEW(arena, Window, .partition = rows_named(arena, events, keys)->exprs);
    Plan select = { PLAN_SELECT, .inputs = VEC_OF(arena, Plans, events),
                    .exprs = VEC_OF(arena, Exprs, NEW(arena, Expr, EXPR_STAR),
                                    expr_alias(arena, CALL(arena, ">", count, one), COPIES)) };
    Plan *counted = bind_query(batch->binder, &select, err);
    if (!counted)
        return NULL;
    Expr *repeated = column_of(arena, counted, COPIES);
    return observe_faults(
        batch->binder, counted, VEC_OF(arena, Exprs, repeated), repeated,
        rows_named(arena, counted, keys)->outputs,
        NEW(arena, Observer, check_unique, batch->cdc, .by_plans = observer_by_counts), err);
}

Plan *cdc_snapshot_changes(FlowBatch *batch, Plan *events, Error *err)
{
    Arena *arena = batch->arena;
    Binder *binder = batch->binder;
    const CdcModel *model = &batch->cdc->model;
    Names names = type_field_names(arena, model->event), keys = model->spec->keys;
    Plan *given = with_unique_keys(batch, events, err);
    if (!given || batch->flow->full_refresh || !batch->target->files.len)
        return given ? rows_named(arena, given, names) : NULL;

    Plan *held = current_rows(batch, err);
    Names columns = type_field_names(arena, model->columns);
    Expr *same_key = held ? rows_agree(binder, given, held, keys, err) : NULL;
    Expr *same_row = same_key ? rows_agree(binder, given, held, columns, err) : NULL;
    Expr *sequence = same_row ? cdc_snapshot_sequence(batch, err) : NULL;
    if (!sequence)
        return NULL;
    Expr *gone = CALL(arena, "isnull", column_of(arena, given, CDC_OPERATION));
    Expr *is_new = CALL(arena, "isnull", column_of(arena, held, HELD));
    Plan select = { PLAN_SELECT,
                    .inputs =
                        VEC_OF(arena, Plans, plan_join(arena, JOIN_FULL, given, held, same_key)),
                    .condition = CALL(arena, "or", CALL(arena, "or", gone, is_new),
                                      CALL(arena, "not", same_row)) };
    EACH (name, columns) {
        Expr *value = column_of(arena, given, *name);
        if (names_find(keys, *name) >= 0)
            value = CALL(arena, "coalesce", value, column_of(arena, held, *name));
        PUSH(arena, select.exprs, expr_alias(arena, value, *name));
    }
    const Type *byte = type_of(T_BYTE);
    Expr *operation = CALL(arena, "case", gone, expr_integer(arena, byte, CDC_DELETE),
                           expr_integer(arena, byte, CDC_UPSERT));
    PUSH(arena, select.exprs, expr_alias(arena, sequence, CDC_SEQUENCE));
    PUSH(arena, select.exprs, expr_alias(arena, operation, CDC_OPERATION));
    return bind_query(binder, &select, err);
}

static bool choose_for_query(FlowBatch *batch, bool edited, Error *err)
{
    InputChanges changes;
    if (!inputs_compare(batch->inputs, batch->cdc->source, batch->previous->content && !edited,
                        batch->state, &changes, err))
        return false;
    const char *news = changes.news;
    if (!batch->previous->content)
        news = batch->flow->full_refresh ? "full refresh" : "first load";
    else if (edited)
        news = "its definition changed";
    else if (json_boolean(batch->previous->content, ERASED_MEMBER))
        news = ERASED_REASON;
    else if (plan_has(batch->cdc->source, CALL_RANDOM | CALL_CLOCK) || batch->binder->folded_clock)
        news = "its source may differ at any time";
    return news ? batch_choose(batch, STRATEGY_REPLACE_BY_KEY, news)
                : batch_choose(batch, STRATEGY_SKIP, "no input changed");
}

bool cdc_snapshot_choose(FlowBatch *batch, Error *err)
{
    bool edited = batch_note_definition(batch);
    if (!batch->flow->cdc->snapshots->version)
        return choose_for_query(batch, edited, err);
    return is_later(json_member(batch->state, VERSION_KEY), last_version(batch))
               ? batch_choose(batch, STRATEGY_REPLACE_BY_KEY, "its function has a new snapshot")
               : batch_choose(batch, STRATEGY_SKIP, "no new snapshot");
}

/* Taking snapshots from a function. */

bool cdc_snapshot_last(Arena *arena, const Flow *flow, Snapshot *after, Error *err)
{
    *after = (Snapshot){ 0 };
    if (flow->full_refresh)
        return true;
    const DeltaSnapshot *target =
        delta_open_or_absent(arena, flow->session->duck, flow->location, err);
    if (!target || target->version < 0)
        return target;
    const FlowState *state = state_load(arena, target, flow->name, err);
    json_object *version = state ? json_member(state->content, VERSION_KEY) : NULL;
    if (!version)
        return state;
    Plan *none = NEW(arena, Plan, PLAN_SELECT, .condition = expr_boolean(arena, false));
    EACH (field, target->metadata.schema->fields)
        if (!cdc_is_reserved(field->name, flow->cdc->scd_type))
            PUSH(arena, none->exprs, expr_alias(arena, expr_null(arena, field->type), field->name));
    *after = (Snapshot){ none, json_plain_text(version) };
    return true;
}

static FlowResult *run_with(Arena *arena, const Flow *flow, Snapshot snapshot,
                            FlowProgress *progress, Error *err)
{
    CdcSpec *spec = arena_copy(arena, flow->cdc, sizeof *spec);
    spec->snapshots = NEW(arena, SnapshotSource, .version = snapshot.version);
    Flow *one = arena_copy(arena, flow, sizeof *flow);
    one->cdc = spec;
    one->query = snapshot.query;
    return flow_run(arena, one, progress, err);
}

/* Old snapshots are passed over. A function that gives the same one again has no other. */
static bool find_next(Arena *arena, const Flow *flow, const char *last, Snapshot *next, Error *err)
{
    const SnapshotSource *source = flow->cdc->snapshots;
    for (Names skipped = { 0 }; skipped.len < MOST_SKIPPED;) {
        if (!source->next(source->data, arena, last, next, err))
            return false;
        if (!next->query || is_later(json_parse(arena, next->version), json_parse(arena, last)))
            return true;
        if (names_find(skipped, next->version) >= 0)
            break;
        PUSH(arena, skipped, next->version);
    }
    *next = (Snapshot){ 0 };
    return true;
}

FlowResult *cdc_snapshot_run(Arena *arena, const Flow *flow, FlowProgress *progress, Error *err)
{
    Snapshot last, next = { 0 };
    if (!cdc_snapshot_last(arena, flow, &last, err) ||
        (!(flow->once && last.version) && !find_next(arena, flow, last.version, &next, err)))
        return NULL;
    if (next.query) {
        FlowResult *result = run_with(arena, flow, next, progress, err);
        if (result)
            result->runs_again = true;
        return result;
    }
    if (flow->cache && cache_waker(flow->cache))
        waker_wake_at(cache_waker(flow->cache), g_get_monotonic_time() + POLL_INTERVAL);
    if (last.query) /* the table's properties may have been edited */
        return run_with(arena, flow, last, progress, err);
    if (flow->full_refresh)
        return fail(err, "SNAPSHOT_NOT_FOUND", flow->span, "%s cannot be rebuilt: " NO_SNAPSHOT_YET,
                    flow->target);
    return NEW(arena, FlowResult, .version = -1, .reason = NO_SNAPSHOT_YET);
}
