/* AUTO CDC: checks a flow's clauses, and turns its source into events.
 * refresh/cdc/memory.h says what a table remembers of them, and refresh/cdc/apply.c how a batch
 * changes it. */
#include "refresh/cdc/cdc.h"

#include "exec/remote_observer.h"
#include "refresh/cdc/memory.h"
#include "refresh/cdc/snapshot.h"
#include "refresh/target.h"
#include "write/conform.h"

static bool check_names(Arena *arena, const Plan *rows, Names names, const char *clause, Span span,
                        Error *err)
{
    Names known = type_field_names(arena, plan_schema(arena, rows));
    EACH (name, names) {
        if (names_find(known, *name) >= 0)
            continue;
        fail(err, "UNRESOLVED_COLUMN", span, "%s names %s, which is not among the columns: %s",
             clause, name_quote(arena, *name), names_join(arena, known, ", "));
        const char *near = names_nearest(known, *name);
        return near && error_hint(err, "Try %s.", name_quote(arena, near));
    }
    return true;
}

static bool check_choice(Arena *arena, const Plan *rows, const ColumnChoice *choice,
                         const char *clause, Error *err)
{
    return check_names(arena, rows, choice->names, clause, choice->span, err);
}

static bool check_spec(Arena *arena, const CdcSpec *spec, const Plan *source, const Plan *chosen,
                       Error *err)
{
    if (spec->scd_type == 2 && spec->truncate_when)
        return fail(err, "INVALID_AUTO_CDC", spec->truncate_when->span,
                    "APPLY AS TRUNCATE needs SCD TYPE 1");
    if (spec->scd_type != 2 && spec->track_history.names.len)
        return fail(err, "INVALID_AUTO_CDC", spec->track_history.span,
                    "TRACK HISTORY needs STORED AS SCD TYPE 2");
    if (!check_names(arena, source, spec->keys, "KEYS", spec->span, err) ||
        !check_choice(arena, source, &spec->columns, "COLUMNS", err) ||
        !check_choice(arena, spec->track_history.except ? source : chosen, &spec->track_history,
                      "TRACK HISTORY", err) ||
        !check_choice(arena, source, &spec->ignore_null_columns, "IGNORE NULL UPDATES", err))
        return false;
    EACH (key, spec->keys) {
        const Attribute *column = plan_output(chosen, *key);
        if (!column || type_contains(column->type, T_MAP))
            return fail(err, "INVALID_AUTO_CDC", spec->span,
                        column ? "the key %s holds a map" : "COLUMNS leaves out the key %s",
                        name_quote(arena, *key));
    }
    EACH (column, chosen->outputs)
        if (cdc_is_reserved((*column)->name, spec->scd_type)) {
            fail(err, "INVALID_AUTO_CDC", spec->span, "AUTO CDC reserves the column name %s",
                 name_quote(arena, (*column)->name));
            return error_hint(err,
                              "Rename it in the source, or leave it out with COLUMNS * EXCEPT.");
        }
    return true;
}

static Expr *bind_operation(Binder *binder, const CdcSpec *spec, const Plan *source, Error *err)
{
    Arena *arena = binder->arena;
    Expr *conditions[] = { [CDC_DELETE] = spec->delete_when, [CDC_TRUNCATE] = spec->truncate_when };
    Expr *operation = expr_integer(arena, type_of(T_BYTE), CDC_UPSERT);
    for (CdcOperation kind = CDC_DELETE; kind <= CDC_TRUNCATE; kind++)
        if (conditions[kind]) {
            operation = CALL(arena, "case", conditions[kind],
                             expr_integer(arena, type_of(T_BYTE), kind), operation);
            operation->span = conditions[kind]->span;
        }
    return bind_expression(binder, source, operation, err);
}

/* The type in which the table's events are ordered: that of the first. */
static const Type *sequence_type(FlowBatch *batch, const Type *remembered, const Expr *sequence,
                                 Error *err)
{
    if (type_contains(sequence->type, T_MAP) || sequence->type->kind == T_VOID)
        return fail(err, "DATATYPE_MISMATCH.INVALID_ORDERING_TYPE", batch->flow->cdc->span,
                    "SEQUENCE BY gives %s, which has no order",
                    type_sql(batch->arena, sequence->type));
    int at = type_find_field(remembered, CDC_SEQUENCE);
    const Type *stored = at < 0 ? sequence->type : remembered->fields.items[at].type;
    if (type_is_nested(stored) && !type_equal(stored, sequence->type)) {
        fail(err, "INCOMPATIBLE_AUTO_CDC", batch->flow->cdc->span, "%s is sequenced by %s, not %s",
             batch->flow->target, type_sql(batch->arena, stored),
             type_sql(batch->arena, sequence->type));
        return advise_full_refresh(err, batch->flow);
    }
    return target_check_type(batch, "SEQUENCE BY", stored, sequence->type, err) ? stored : NULL;
}

static bool define_target(FlowBatch *batch, const Plan *chosen, const Type *sequence, Error *err)
{
    Arena *arena = batch->arena;
    Fields fields = plan_schema(arena, chosen)->fields;
    if (batch->flow->cdc->scd_type == 2) {
        PUSH(arena, fields, (Field){ CDC_START, sequence });
        PUSH(arena, fields, (Field){ CDC_END, sequence });
    }
    const Type *incoming = type_struct(arena, fields);
    return target_define(batch, incoming, err) &&
           target_conform(batch, plan_scan(arena, incoming, NEW(arena, Scan, .name = "")), err);
}

/* Events take the target's types, so that they are compared as the table will show them. */
static void define_events(FlowBatch *batch, const Type *remembered, const Plan *chosen,
                          const Type *sequence)
{
    Arena *arena = batch->arena;
    Fields fields = { 0 };
    EACH (field, batch->metadata->schema->fields)
        if (plan_output(chosen, field->name) || type_find_field(remembered, field->name) >= 0)
            PUSH(arena, fields, (Field){ field->name, field->type });
    batch->cdc->model = cdc_model_new(arena, batch->flow->cdc, fields, sequence);
}

/* `values` are the event's columns and its sequence. */
static bool fail_null(const CdcBatch *cdc, const Column *values, int64_t row, Error *err)
{
    const Flow *flow = cdc->flow;
    g_autoptr(GString) record = g_string_new(NULL);
    Type shown = *cdc->model.event;
    shown.fields.len--;
    quality_append_row(record, flow->session, &shown, values, row);
    if (column_is_null(&values[shown.fields.len - 1], row))
        fail(err, "AUTOCDC_NULL_SEQUENCE", flow->cdc->sequence_by->span,
             "flow %s read an event whose sequence is NULL: %s", flow->name, record->str);
    else
        fail(err, "AUTOCDC_NULL_KEY", flow->cdc->span, "flow %s read an event with a NULL key: %s",
             flow->name, record->str);
    return error_hint(err, "Drop such events with an expectation on the flow's source.");
}

/* Sees each event's operation, whether it is invalid, and if so its values. */
static bool check_events(void *data, [[maybe_unused]] void **local, const Batch *events,
                         [[maybe_unused]] bool *keep, Error *err)
{
    CdcBatch *cdc = data;
    const int8_t *operations = events->columns[0].values;
    const bool *invalid = events->columns[1].values;
    const bool *first_invalid = memchr(invalid, true, events->rows);
    if (first_invalid)
        return fail_null(cdc, &events->columns[2], first_invalid - invalid, err);
    int64_t deletes = 0, truncates = 0;
    for (int64_t row = 0; row < events->rows; row++) {
        deletes += operations[row] == CDC_DELETE;
        truncates += operations[row] == CDC_TRUNCATE;
    }
    cdc->counts[CDC_UPSERT] += events->rows - deletes - truncates;
    cdc->counts[CDC_DELETE] += deletes;
    cdc->counts[CDC_TRUNCATE] += truncates;
    return true;
}

/* An unbound condition: the event has its keys, or needs none. */
static Expr *is_keyed(Arena *arena, const CdcSpec *spec)
{
    Expr *keyed = expr_boolean(arena, true);
    EACH (key, spec->keys)
        keyed = CALL(arena, "and", keyed, CALL(arena, "isnotnull", expr_name(arena, *key)));
    return CALL(arena, "or", keyed, cdc_is_operation(arena, CDC_TRUNCATE));
}

/* Expectations are about the table's rows, which a delete or truncate does not bring. */
static Expr *exempt_from_rules(Arena *arena, const CdcSpec *spec)
{
    if (!spec->delete_when && !spec->truncate_when)
        return NULL;
    return CALL(arena, "and", CALL(arena, "not", cdc_is_operation(arena, CDC_UPSERT)),
                is_keyed(arena, spec));
}

static Plan *checked_events(FlowBatch *batch, Plan *events, Error *err)
{
    Arena *arena = batch->arena;
    const Flow *flow = batch->flow;
    Conform how = { flow->target, flow->span, .by_name = true };
    if (!(events = conform_plan(batch->binder, events, batch->cdc->model.event, how, err)) ||
        (flow->cdc->snapshots && !(events = cdc_snapshot_changes(batch, events, err))))
        return NULL;
    Attributes shown = events->outputs;
    Expr *operation = expr_column(arena, shown.items[--shown.len]);
    events = quality_check_table(batch->quality, batch->binder, events,
                                 exempt_from_rules(arena, flow->cdc), shown, err);
    Expr *invalid = CALL(arena, "or", CALL(arena, "isnull", expr_name(arena, CDC_SEQUENCE)),
                         CALL(arena, "not", is_keyed(arena, flow->cdc)));
    if (!events || !(invalid = bind_expression(batch->binder, events, invalid, err)))
        return NULL;
    return observe_faults(
        batch->binder, events, VEC_OF(arena, Exprs, operation, invalid), invalid, shown,
        NEW(arena, Observer, check_events, batch->cdc, .by_plans = observer_by_counts), err);
}

bool cdc_bind(FlowBatch *batch, Plan *source, Error *err)
{
    Arena *arena = batch->arena;
    const CdcSpec *spec = batch->flow->cdc;
    batch->cdc = NEW(arena, CdcBatch, batch->flow);
    Attributes columns = { 0 };
    EACH (column, source->outputs)
        if (column_choice_has(&spec->columns, (*column)->name))
            PUSH(arena, columns, *column);
    const Plan *chosen = plan_keep(arena, source, columns);
    if (!check_spec(arena, spec, source, chosen, err))
        return false;

    batch->cdc->source = source;
    Expr *sequence = spec->snapshots
                         ? cdc_snapshot_sequence(batch, err)
                         : bind_expression(batch->binder, source, spec->sequence_by, err);
    Expr *operation = sequence ? bind_operation(batch->binder, spec, source, err) : NULL;
    const Type *remembered = operation ? cdc_memory_load(batch, err) : NULL;
    const Type *ordered_as = remembered ? sequence_type(batch, remembered, sequence, err) : NULL;
    if (!ordered_as || !define_target(batch, chosen, ordered_as, err))
        return false;
    define_events(batch, remembered, chosen, ordered_as);

    Exprs exprs = expr_columns(arena, columns);
    Names names = type_field_names(arena, plan_schema(arena, chosen));
    PUSH_ALL(arena, exprs, VEC_OF(arena, Exprs, sequence, operation));
    PUSH_ALL(arena, names, VEC_OF(arena, Names, CDC_SEQUENCE, CDC_OPERATION));
    batch->rows = checked_events(batch, plan_project(arena, source, exprs, names), err);
    return batch->rows;
}

Plan *cdc_expected_rows(FlowBatch *batch, Error *err)
{
    Binder *binder = batch->binder;
    CdcModel model = batch->cdc->model;
    model.has_deletes = batch->cdc->memory.has_deletes;
    int64_t count;
    Plan *entries = cdc_memory_past(batch, &count, err);
    entries = cdc_thin(binder, &model, entries, &count, err);
    Plan *rows = cdc_rows(binder, &model, cdc_states(binder, &model, entries, err), err);
    return rows ? target_conform(batch, rows, err) : NULL;
}
