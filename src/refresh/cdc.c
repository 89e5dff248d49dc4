/* AUTO CDC. The table's memory holds every event that its flows have read, no-ops and deletes
 * included, in side files. A batch adds its events, and the rows of the keys that arrived are made
 * again from all of their events, so the order of arrival does not matter. */
#include "refresh/cdc.h"

#include "base/json.h"
#include "delta/schema.h"
#include "refresh/cdc_model.h"
#include "refresh/target.h"
#include "write/conform.h"

typedef struct CdcBatch {
    const Flow *flow;
    FlowState *memory;   /* without content before the first batch */
    const Type *columns; /* of the target that events fill, from any flow */
    const Type *event;   /* those, CDC_SEQUENCE and CDC_OPERATION */
    bool retracks;       /* TRACK HISTORY was edited, so every key's versions may differ */
    _Atomic int64_t counts[CDC_TRUNCATE + 1];
} CdcBatch;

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

static const char *choice_text(Arena *arena, const ColumnChoice *choice)
{
    return arena_printf(arena, "%s%s", choice->except ? "* except " : "",
                        arena_lower(arena, names_join(arena, choice->names, ", ")));
}

/* The clauses that give remembered events their meaning. */
static const char *model_text(Arena *arena, const CdcSpec *spec)
{
    GString *text = arena_string(arena);
    g_string_printf(text, "KEYS (%s) SCD TYPE %d",
                    arena_lower(arena, names_join(arena, spec->keys, ", ")), spec->scd_type);
    if (spec->ignore_null_updates)
        g_string_append(text, " IGNORE NULL UPDATES");
    if (spec->ignore_null_columns.names.len)
        g_string_append_printf(text, " ON %s", choice_text(arena, &spec->ignore_null_columns));
    return text->str;
}

static bool check_same_model(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    json_object *memory = batch->cdc->memory->content;
    const char *model = model_text(batch->arena, flow->cdc);
    batch->cdc->retracks = g_strcmp0(json_string(memory, "tracked"),
                                     choice_text(batch->arena, &flow->cdc->track_history)) != 0;
    if (g_strcmp0(json_string(memory, "model"), model) != 0)
        fail(err, "INCOMPATIBLE_AUTO_CDC", flow->cdc->span, "%s was built with %s, not %s",
             flow->target, json_string(memory, "model"), model);
    else if (batch->cdc->retracks && flow->other_flows.len)
        fail(err, "INCOMPATIBLE_AUTO_CDC", flow->cdc->span,
             "%s was built with another TRACK HISTORY clause", flow->target);
    else
        return true;
    return error_hint(err,
                      "All flows into a table must agree on this. After an edit, rebuild the "
                      "table with `lochan run --full-refresh %s`.",
                      flow->target);
}

/* The schema of the events in memory; one without fields before the first batch. */
static const Type *load_memory(FlowBatch *batch, Error *err)
{
    CdcBatch *cdc = batch->cdc;
    cdc->memory = batch->flow->full_refresh
                      ? NEW(batch->arena, FlowState, .version = -1)
                      : state_load(batch->arena, batch->target, CDC_MEMORY, err);
    if (!cdc->memory)
        return NULL;
    if (!cdc->memory->content)
        return type_struct(batch->arena, (Fields){ 0 });
    if (!check_same_model(batch, err))
        return NULL;
    return delta_schema_from_json(batch->arena, json_string(cdc->memory->content, "schema"), err);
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
    CdcBatch *cdc = batch->cdc;
    Fields fields = { 0 };
    EACH (field, batch->metadata->schema->fields)
        if (plan_output(chosen, field->name) || type_find_field(remembered, field->name) >= 0)
            PUSH(arena, fields, (Field){ field->name, field->type });
    cdc->columns = type_struct(arena, VEC_COPY(arena, fields));
    PUSH(arena, fields, (Field){ CDC_SEQUENCE, sequence });
    PUSH(arena, fields, (Field){ CDC_OPERATION, type_of(T_BYTE) });
    cdc->event = type_struct(arena, fields);
}

/* `values` are the event's columns and its sequence. */
static bool fail_null(const CdcBatch *cdc, const Column *values, int64_t row, Error *err)
{
    const Flow *flow = cdc->flow;
    g_autoptr(GString) record = g_string_new(NULL);
    Type shown = *cdc->event;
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
    if (!(events = conform_plan(batch->binder, events, batch->cdc->event, how, err)))
        return NULL;
    Attributes shown = events->outputs;
    Expr *operation = expr_column(arena, shown.items[--shown.len]);
    events = quality_check_table(batch->quality, batch->binder, events,
                                 exempt_from_rules(arena, flow->cdc), shown, err);
    Expr *invalid = CALL(arena, "or", CALL(arena, "isnull", expr_name(arena, CDC_SEQUENCE)),
                         CALL(arena, "not", is_keyed(arena, flow->cdc)));
    if (!events || !(invalid = bind_expression(batch->binder, events, invalid, err)))
        return NULL;
    return observe_faults(batch->binder, events, VEC_OF(arena, Exprs, operation, invalid), invalid,
                          shown, NEW(arena, Observer, check_events, batch->cdc), err);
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

    Expr *sequence = bind_expression(batch->binder, source, spec->sequence_by, err);
    Expr *operation = sequence ? bind_operation(batch->binder, spec, source, err) : NULL;
    const Type *remembered = operation ? load_memory(batch, err) : NULL;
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

static Plan *scan_events(FlowBatch *batch, Names files, Error *err)
{
    return side_scan(batch->binder, batch->target->location, batch->cdc->event, files, err);
}

static Plan *distinct_keys(FlowBatch *batch, Names files, Error *err)
{
    Arena *arena = batch->arena;
    Plan *events = scan_events(batch, files, err);
    if (!events)
        return NULL;
    Plan *keys = NEW(arena, Plan, .kind = PLAN_SELECT, .inputs = VEC_OF(arena, Plans, events),
                     .distinct = true);
    EACH (key, batch->flow->cdc->keys)
        PUSH(arena, keys->exprs, expr_name(arena, *key));
    return bind_query(batch->binder, keys, err);
}

/* The events in `all` of the keys that are in `arrived`. */
static Plan *events_of_keys(FlowBatch *batch, Names all, Names arrived, Error *err)
{
    Arena *arena = batch->arena;
    Plan *events = scan_events(batch, all, err);
    Plan *keys = events ? distinct_keys(batch, arrived, err) : NULL;
    if (!keys)
        return NULL;
    Expr *same = expr_boolean(arena, true);
    EACH (key, keys->outputs)
        same = CALL(arena, "and", same,
                    CALL(arena, "=", expr_column(arena, plan_output(events, (*key)->name)),
                         expr_column(arena, *key)));
    Plan *join = NEW(arena, Plan, .kind = PLAN_JOIN, .inputs = VEC_OF(arena, Plans, events, keys),
                     .join = JOIN_SEMI, .condition = same);
    return bind_query(batch->binder, join, err);
}

static bool has_ever(const CdcBatch *cdc, CdcOperation operation, const char *key)
{
    return cdc->counts[operation] || json_boolean(cdc->memory->content, key);
}

static int64_t events_so_far(const CdcBatch *cdc)
{
    return json_integer(cdc->memory->content, "events", 0) + cdc->counts[CDC_UPSERT] +
           cdc->counts[CDC_DELETE];
}

Plan *cdc_expected_rows(FlowBatch *batch, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    CdcEvents events = { cdc->columns, scan_events(batch, cdc->memory->side_files, err),
                         .has_deletes = true };
    if (!events.events || (has_ever(cdc, CDC_TRUNCATE, "has_truncates") &&
                           !(events.truncates = scan_events(batch, cdc->memory->side_files, err))))
        return NULL;
    Plan *rows = cdc_model(batch->binder, batch->flow->cdc, events, err);
    return rows ? target_conform(batch, rows, err) : NULL;
}

static bool apply(FlowBatch *batch, TableWrite *write, Names all, Names arrived, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    bool replaces_all = batch->flow->full_refresh || cdc->counts[CDC_TRUNCATE] || cdc->retracks;
    if (!arrived.len && !replaces_all)
        return true;
    CdcEvents events = { cdc->columns, .has_deletes = has_ever(cdc, CDC_DELETE, "has_deletes"),
                         .most_events = events_so_far(cdc) };
    events.events = replaces_all || all.len == arrived.len
                        ? scan_events(batch, all, err)
                        : events_of_keys(batch, all, arrived, err);
    if (!events.events || (has_ever(cdc, CDC_TRUNCATE, "has_truncates") &&
                           !(events.truncates = scan_events(batch, all, err))))
        return false;
    Plan *rows = cdc_model(batch->binder, batch->flow->cdc, events, err);
    if (!rows || !(rows = target_conform(batch, rows, err)))
        return false;
    if (replaces_all || !batch->target->files.len)
        return write_overwrite(write, rows, err);
    Plan *keys = distinct_keys(batch, arrived, err);
    return keys && write_replace_by_key(write, batch->flow->cdc->keys, keys, rows, err);
}

static bool save_memory(FlowBatch *batch, TableWrite *write, Names files, Error *err)
{
    Arena *arena = batch->arena;
    const CdcBatch *cdc = batch->cdc;
    json_object *memory = OWN(arena, json_object_new_object(), json_object_put);
    json_set_string(memory, "model", model_text(arena, batch->flow->cdc));
    json_set_string(memory, "tracked", choice_text(arena, &batch->flow->cdc->track_history));
    json_set_string(memory, "schema", delta_schema_to_json(arena, cdc->event));
    json_set_integer(memory, "events", events_so_far(cdc));
    json_set_boolean(memory, "has_deletes", has_ever(cdc, CDC_DELETE, "has_deletes"));
    json_set_boolean(memory, "has_truncates", has_ever(cdc, CDC_TRUNCATE, "has_truncates"));
    return state_save(write, CDC_MEMORY, memory, files, err);
}

bool cdc_write(FlowBatch *batch, TableWrite *write, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    Names all = VEC_COPY(batch->arena, cdc->memory->side_files), arrived = { 0 };
    if (!side_write(write, CDC_MEMORY, batch->rows, all, &arrived, NULL, err))
        return false;
    PUSH_ALL(batch->arena, all, arrived);
    if (!apply(batch, write, all, arrived, err))
        return false;
    batch->result->rows_upserted = write_counts(write).rows_added;
    batch->result->rows_deleted = cdc->counts[CDC_DELETE];
    return save_memory(batch, write, all, err);
}
