#include "refresh/cdc/retention.h"

#include "base/datetime.h"
#include "exec/remote_observer.h"
#include "refresh/retention.h"
#include "refresh/rows.h"

/* The memory is rewritten each time that the horizon has moved by this part of the retention. */
enum { SWEEPS_PER_RETENTION = 8 };

typedef struct CdcRetention {
    const CdcBatch *cdc;
    RejectedRows *rejected;
    int64_t length, horizon;
    const char *reason;
    GMutex lock;
    int64_t greatest;
} CdcRetention;

/* Unbound, in microseconds; NULL if the sequence is no time and does not start with one. A date or
 * a wall-clock time counts as one of UTC. */
static Expr *sequence_time(Arena *arena, const CdcModel *model, const char *column)
{
    const Type *type = cdc_sequence_field(model).type;
    Expr *time = expr_name(arena, column);
    for (; type->kind == T_STRUCT; type = type->fields.items[0].type)
        time = NEW(arena, Expr, EXPR_FIELD, .args = VEC_OF(arena, Exprs, time),
                   .name = type->fields.items[0].name);
    if (type->kind == T_TIMESTAMP)
        return CALL(arena, "unix_micros", time);
    const Type *wall = type_of(T_TIMESTAMP_NTZ);
    return type_is_datetime(type)
               ? CALL(arena, "timestampdiff", expr_string(arena, "MICROSECOND"),
                      expr_integer(arena, wall, 0), expr_cast(arena, time, wall, CAST_ANSI))
               : NULL;
}

static Expr *is_before(Arena *arena, const CdcModel *model, int64_t horizon)
{
    return CALL(arena, "<", sequence_time(arena, model, CDC_SEQUENCE),
                expr_integer(arena, type_of(T_LONG), horizon));
}

/* Sees each event's time, and if it is too old its values. */
static bool check_times(void *data, [[maybe_unused]] void **local, const Batch *events, bool *keep,
                        Error *err)
{
    CdcRetention *retention = data;
    Type shown = *retention->cdc->model.event;
    shown.fields.len--;
    g_autoptr(GString) record = g_string_new(NULL);
    int64_t greatest = INT64_MIN;
    for (int64_t row = 0; row < events->rows; row++) {
        if (column_is_null(events->columns, row))
            continue;
        int64_t time = VALUES(int64_t, events->columns)[row];
        greatest = MAX(greatest, time);
        if ((keep[row] = time >= retention->horizon))
            continue;
        g_string_truncate(record, 0);
        quality_append_row(record, retention->cdc->flow->session, &shown, events->columns + 1, row);
        RejectedRow old = { retention->reason, .record = record->str,
                            .record_length = record->len };
        if (!rejected_add(retention->rejected, &old, err))
            return false;
    }
    G_MUTEX_AUTO_LOCK(&retention->lock, locked);
    retention->greatest = MAX(retention->greatest, greatest);
    return true;
}

/* It is shown the events that are too old, and the greatest time of the others. */
static Plan *check_times_by_plans(Binder *binder, const Plan *node, Error *err)
{
    Arena *arena = binder->arena;
    Expr *is_old = LAST(node->exprs);
    Plan *kept = observer_keep(binder, node, observer_unless(arena, is_old), err);
    Exprs latest_once = VEC_OF(arena, Exprs, CALL(arena, "max", node->exprs.items[0]),
                               expr_integer(arena, type_of(T_LONG), 1));
    Plan *latest = kept ? observer_groups(binder, kept, (Exprs){ 0 }, latest_once, err) : NULL;
    return latest && observer_show(binder, node, is_old, err) &&
                   observer_repeat(binder, node, latest, err)
               ? kept
               : NULL;
}

/* A horizon outlasts the setting, since what was forgotten stays so. */
bool cdc_retention_reject(FlowBatch *batch, RejectedRows *rejected, Error *err)
{
    Arena *arena = batch->arena;
    CdcBatch *cdc = batch->cdc;
    CdcRetention *retention = NEW(arena, CdcRetention, cdc, rejected,
                                  .horizon = cdc->memory.horizon, .greatest = INT64_MIN);
    if (!retention_read(batch, CDC_RETENTION, &retention->length, err))
        return false;
    if (retention->length < 0)
        retention->horizon = cdc->memory.horizon = cdc->memory.forgotten;
    if (retention->length < 0 && retention->horizon == INT64_MIN)
        return true;
    Expr *time = sequence_time(arena, &cdc->model, CDC_SEQUENCE);
    if (!time)
        return fail_unsupported(err, batch->flow->cdc->span,
                                CDC_RETENTION " with a sequence that is no date or timestamp");
    char text[DATETIME_TEXT_MAX];
    int length = retention->horizon == INT64_MIN
                     ? 0
                     : timestamp_format_iso(text, retention->horizon, NULL, 6, true);
    retention->reason =
        arena_printf(arena, "older than the retention: the horizon was %.*s", length, text);
    g_mutex_init(&retention->lock);
    OWN(arena, &retention->lock, g_mutex_clear);
    cdc->retention = retention;
    Attributes shown = { batch->rows->outputs.items, batch->rows->outputs.len - 1 };
    time = bind_expression(batch->binder, batch->rows, time, err);
    batch->rows = time ? observe_faults(batch->binder, batch->rows, VEC_OF(arena, Exprs, time),
                                        is_before(arena, &cdc->model, retention->horizon), shown,
                                        NEW(arena, Observer, check_times, retention,
                                            .by_plans = check_times_by_plans),
                                        err)
                       : NULL;
    return batch->rows;
}

/* Each state's values as an event, at the sequence in that column. */
static Plan *as_events(Arena *arena, const CdcModel *model, Plan *states, const char *sequence)
{
    Names names = type_field_names(arena, model->event), read = VEC_COPY(arena, names);
    read.items[model->columns->fields.len] = sequence;
    return plan_rename(arena,
                       plan_project(arena, states, rows_named(arena, states, read)->exprs, names));
}

/* The fewest events that give the same rows as the old ones: the last of each version and a copy
 * of it at the version's start, or for type 1 the last of each key that was not deleted. */
static Plan *summarize(FlowBatch *batch, Plan *old, Error *err)
{
    Arena *arena = batch->arena;
    Binder *binder = batch->binder;
    const CdcModel *model = &batch->cdc->model;
    Plan *states = old ? cdc_states(binder, model, cdc_entries(arena, model, old), err) : NULL;
    if (!(states = rows_hold(binder, states, NULL, err)))
        return NULL;
    Expr *is_upsert = cdc_is_operation(arena, CDC_UPSERT);
    if (model->spec->scd_type == 2)
        is_upsert =
            CALL(arena, "and", is_upsert,
                 CALL(arena, "<", expr_name(arena, CDC_START), expr_name(arena, CDC_SEQUENCE)));
    Plan *lasts = rows_where(binder, states, is_upsert, err);
    if (!lasts)
        return NULL;
    lasts = as_events(arena, model, lasts, CDC_SEQUENCE);
    return model->spec->scd_type == 2
               ? plan_union(arena,
                            VEC_OF(arena, Plans, as_events(arena, model, states, CDC_START), lasts))
               : lasts;
}

static bool forget_events(FlowBatch *batch, TableWrite *write, Error *err)
{
    Arena *arena = batch->arena;
    const CdcModel *model = &batch->cdc->model;
    CdcMemory *memory = &batch->cdc->memory;
    Expr *is_old = is_before(arena, model, memory->horizon);
    Plan *old = summarize(
        batch,
        rows_where(batch->binder, cdc_memory_scan(batch, model->event, memory->events, NULL, err),
                   is_old, err),
        err);
    Plan *others =
        old ? rows_where(
                  batch->binder, cdc_memory_scan(batch, model->event, memory->events, NULL, err),
                  CALL(arena, "not", CALL(arena, "<=>", is_old, expr_boolean(arena, true))), err)
            : NULL;
    Names files = { 0 };
    if (!others || !side_write(write, CDC_MEMORY, old, files, &files, NULL, err) ||
        !side_write(write, CDC_MEMORY, others, files, &files, NULL, err))
        return false;
    memory->events = files;
    return true;
}

static bool forget_heads(FlowBatch *batch, TableWrite *write, Error *err)
{
    Arena *arena = batch->arena;
    const CdcModel *model = &batch->cdc->model;
    CdcMemory *memory = &batch->cdc->memory;
    Plan *heads =
        cdc_greatest(batch->binder, cdc_memory_scan(batch, model->entry, memory->heads, NULL, err),
                     model->spec->keys, CDC_ARRIVAL, err);
    Expr *is_old_delete = CALL(arena, "and", cdc_is_operation(arena, CDC_DELETE),
                               is_before(arena, model, memory->horizon));
    heads = rows_where(
        batch->binder, heads,
        CALL(arena, "not", CALL(arena, "<=>", is_old_delete, expr_boolean(arena, true))), err);
    memory->heads = (Names){ 0 };
    memory->merged_heads = 0;
    return cdc_memory_add_heads(write, heads, &memory->heads, err);
}

bool cdc_retention_forget(FlowBatch *batch, TableWrite *write, Error *err)
{
    const CdcRetention *retention = batch->cdc->retention;
    CdcMemory *memory = &batch->cdc->memory;
    if (!retention || retention->length < 0 || retention->greatest == INT64_MIN)
        return true;
    Int128 horizon = (Int128)MIN(retention->greatest, batch->binder->now) - retention->length;
    memory->horizon = MAX(memory->horizon, horizon);
    if ((Int128)memory->horizon - memory->forgotten <= retention->length / SWEEPS_PER_RETENTION)
        return true;
    memory->forgotten = memory->horizon;
    return forget_heads(batch, write, err) &&
           (!memory->events.len || forget_events(batch, write, err));
}
