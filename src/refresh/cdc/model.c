/* Per key, events stand in the order of their sequence, and of equal ones the last to arrive
 * counts. Type 1 shows the last event unless it is a delete. Type 2 shows each run of upserts with
 * equal tracked values, from its first sequence to the next event's, with its last values.
 * Most steps here are an unbound SELECT over the one before, and are bound together at the end. */
#include "refresh/cdc/model.h"

#include "bind/function.h"
#include "refresh/cdc/no_ops.h"
#include "refresh/rows.h"

enum { FEW_EVENTS = 20000 }; /* that are not thinned */

typedef struct Model {
    Arena *arena;
    const CdcSpec *spec;
    const CdcModel *input;
    Exprs keys;
} Model;

static const Type *with_fields(Arena *arena, const Type *type, Fields more)
{
    Fields fields = VEC_COPY(arena, type->fields);
    PUSH_ALL(arena, fields, more);
    return type_struct(arena, fields);
}

CdcModel cdc_model_new(Arena *arena, const CdcSpec *spec, Fields columns, const Type *sequence)
{
    CdcModel model = { spec, type_struct(arena, columns) };
    model.row = model.columns;
    model.event = with_fields(
        arena, model.columns,
        VEC_OF(arena, Fields, { CDC_SEQUENCE, sequence }, { CDC_OPERATION, type_of(T_BYTE) }));
    model.entry =
        with_fields(arena, model.event, VEC_OF(arena, Fields, { CDC_ARRIVAL, type_of(T_LONG) }));
    if (spec->scd_type == 2) {
        model.entry =
            with_fields(arena, model.entry, VEC_OF(arena, Fields, { CDC_SINCE, sequence }));
        model.row =
            with_fields(arena, model.columns,
                        VEC_OF(arena, Fields, { CDC_START, sequence }, { CDC_END, sequence }));
    }
    return model;
}

Names cdc_moment(Arena *arena, const CdcSpec *spec)
{
    Names names = VEC_COPY(arena, spec->keys);
    PUSH(arena, names, CDC_SEQUENCE);
    return names;
}

Names cdc_row_key(Arena *arena, const CdcSpec *spec)
{
    Names names = VEC_COPY(arena, spec->keys);
    if (spec->scd_type == 2)
        PUSH(arena, names, CDC_START);
    return names;
}

const Type *cdc_row_fields(Arena *arena, const CdcModel *model, Names names)
{
    Fields fields = { 0 };
    EACH (name, names)
        PUSH(arena, fields, model->row->fields.items[type_find_field(model->row, *name)]);
    return type_struct(arena, fields);
}

bool cdc_is_reserved(const char *column, int scd_type)
{
    return g_ascii_strncasecmp(column, "__cdc_", strlen("__cdc_")) == 0 ||
           (scd_type == 2 && (name_equal(column, CDC_START) || name_equal(column, CDC_END)));
}

static Plan *select_from(Arena *arena, Plan *input, Exprs exprs)
{
    return NEW(arena, Plan, .kind = PLAN_SELECT, .inputs = VEC_OF(arena, Plans, input),
               .exprs = exprs);
}

static Plan *where(Arena *arena, Plan *input, Expr *condition)
{
    Plan *select = select_from(arena, input, VEC_OF(arena, Exprs, NEW(arena, Expr, EXPR_STAR)));
    select->condition = condition;
    return select;
}

static Plan *with_columns(Arena *arena, Plan *input, Exprs more)
{
    Plan *select = where(arena, input, NULL);
    PUSH_ALL(arena, select->exprs, more);
    return select;
}

Expr *cdc_is_operation(Arena *arena, CdcOperation operation)
{
    return CALL(arena, "=", expr_name(arena, CDC_OPERATION),
                expr_integer(arena, type_of(T_BYTE), operation));
}

/* The call over the partition's events in the order of their sequence. */
static Expr *in_sequence(Arena *arena, Expr *call, Exprs partition)
{
    Exprs order = VEC_OF(arena, Exprs, expr_sort(arena, expr_name(arena, CDC_SEQUENCE), false));
    Window *window = NEW(arena, Window, .partition = partition, .order = order);
    if (!expr_is_call(call, "lead") && !expr_is_call(call, "lag")) {
        window->frame = FRAME_ROWS;
        window->start.kind = BOUND_UNBOUNDED_PRECEDING;
        window->end.kind = BOUND_CURRENT_ROW;
    }
    call->window = window;
    return call;
}

static Exprs latest_first(Arena *arena)
{
    return VEC_OF(arena, Exprs, expr_sort(arena, expr_name(arena, CDC_SEQUENCE), true),
                  expr_sort(arena, expr_name(arena, CDC_ARRIVAL), true));
}

static Plan *latest_of_each(Arena *arena, Plan *events, Exprs partition)
{
    Expr *position = expr_call(arena, "row_number", (Exprs){ 0 });
    position->window = NEW(arena, Window, .partition = partition, .order = latest_first(arena));
    Plan *select = where(arena, events, NULL);
    select->qualify = CALL(arena, "=", position, expr_integer(arena, type_of(T_INT), 1));
    return select;
}

Plan *cdc_greatest(Binder *binder, Plan *rows, Names keys, const char *column, Error *err)
{
    Arena *arena = binder->arena;
    if (!rows)
        return NULL;
    Plan *greatest = select_from(arena, rows, (Exprs){ 0 });
    EACH (key, keys)
        PUSH(arena, greatest->keys, expr_name(arena, *key));
    greatest->exprs = VEC_COPY(arena, greatest->keys);
    PUSH(arena, greatest->exprs,
         expr_alias(arena, CALL(arena, "max", expr_name(arena, column)), column));
    Names names = VEC_COPY(arena, keys);
    PUSH(arena, names, column);
    return rows_match(binder, JOIN_SEMI, rows, bind_query(binder, greatest, err), names, err);
}

Plan *cdc_entries(Arena *arena, const CdcModel *model, Plan *events)
{
    Attribute *arrival = plan_expose_arrival(arena, &events);
    Exprs values = expr_columns(arena, events->outputs);
    PUSH(arena, values,
         arrival ? expr_column(arena, arrival) : expr_integer(arena, type_of(T_LONG), 0));
    if (model->spec->scd_type == 2)
        PUSH(arena, values, expr_null(arena, LAST(model->entry->fields).type));
    return plan_project(arena, events, values, type_field_names(arena, model->entry));
}

Plan *cdc_last_truncate(Binder *binder, Plan *entries, Error *err)
{
    Arena *arena = binder->arena;
    if (!entries)
        return NULL;
    Plan *truncates = where(arena, entries, cdc_is_operation(arena, CDC_TRUNCATE));
    Exprs place =
        VEC_OF(arena, Exprs, expr_name(arena, CDC_SEQUENCE), expr_name(arena, CDC_ARRIVAL));
    return bind_query(
        binder, select_from(arena, latest_of_each(arena, truncates, (Exprs){ 0 }), place), err);
}

static Expr *compare_column(Binder *binder, const char *name, const Plan *left,
                            const char *comparison, const Plan *right, Error *err)
{
    Arena *arena = binder->arena;
    return FUNCTION(binder, err, comparison, expr_column(arena, plan_output(left, name)),
                    expr_column(arena, plan_output(right, name)));
}

Plan *cdc_after(Binder *binder, Plan *rows, Plan *cut, Error *err)
{
    if (!rows || !cut)
        return NULL;
    cut = plan_rename(binder->arena, cut);
    Expr *after = compare_column(binder, CDC_SEQUENCE, rows, ">=", cut, err);
    if (after && plan_output(cut, CDC_ARRIVAL)) {
        Expr *wins_tie = compare_column(binder, CDC_ARRIVAL, rows, ">", cut, err);
        Expr *is_later = compare_column(binder, CDC_SEQUENCE, rows, ">", cut, err);
        after =
            FUNCTION(binder, err, "and", after, FUNCTION(binder, err, "or", is_later, wins_tie));
    }
    return after ? plan_join(binder->arena, JOIN_SEMI, rows, cut, after) : NULL;
}

static Plan *without_tie_losers(const Model *model, Plan *events)
{
    Exprs moment = VEC_COPY(model->arena, model->keys);
    PUSH(model->arena, moment, expr_name(model->arena, CDC_SEQUENCE));
    return latest_of_each(model->arena, events, moment);
}

static bool is_key(const CdcSpec *spec, const Field *column)
{
    return names_find(spec->keys, column->name) >= 0;
}

/* A NULL takes the last value that its column had since the key was last deleted. */
static Plan *fill_nulls(const Model *model, Plan *events)
{
    Arena *arena = model->arena;
    Exprs life = VEC_COPY(arena, model->keys);
    Expr *operation = expr_name(arena, CDC_OPERATION);
    if (model->input->has_deletes) {
        Expr *deleted = CALL(arena, "case", cdc_is_operation(arena, CDC_DELETE), operation);
        Expr *deletes = in_sequence(arena, CALL(arena, "count", deleted), model->keys);
        events = with_columns(arena, events,
                              VEC_OF(arena, Exprs, expr_alias(arena, deletes, "__cdc_life")));
        PUSH(arena, life, expr_name(arena, "__cdc_life"));
    }
    Exprs filled = VEC_OF(arena, Exprs, expr_name(arena, CDC_SEQUENCE), operation,
                          expr_name(arena, CDC_ARRIVAL));
    EACH (column, model->input->columns->fields) {
        Expr *value = expr_name(arena, column->name);
        if (!is_key(model->spec, column) &&
            column_choice_has(&model->spec->ignore_null_columns, column->name)) {
            value = CALL(arena, "last_value",
                         CALL(arena, "case", cdc_is_operation(arena, CDC_UPSERT), value));
            value->flags |= CALL_IGNORE_NULLS;
            value = expr_alias(arena, in_sequence(arena, value, life), column->name);
        }
        PUSH(arena, filled, value);
    }
    return select_from(arena, events, filled);
}

/* What an event must share with the one before to continue its version. Deletes count too. */
static Attributes tracked_columns(Arena *arena, const CdcModel *model, const Plan *events)
{
    Attributes tracked = { 0 };
    if (model->has_deletes)
        PUSH(arena, tracked, plan_output(events, CDC_OPERATION));
    EACH (column, model->columns->fields)
        if (!is_key(model->spec, column) &&
            column_choice_has(&model->spec->track_history, column->name))
            PUSH(arena, tracked, plan_output(events, column->name));
    return tracked;
}

static Expr *ends_version(const Model *model, const Plan *events, Expr *next_sequence)
{
    Arena *arena = model->arena;
    Expr *continues = CALL(arena, "isnotnull", next_sequence);
    Attributes tracked = tracked_columns(arena, model->input, events);
    EACH (column, tracked) {
        Expr *value = rows_comparable(arena, *column);
        Expr *next = in_sequence(arena, CALL(arena, "lead", value), model->keys);
        continues = CALL(arena, "and", continues, CALL(arena, "<=>", value, next));
    }
    return CALL(arena, "not", continues);
}

Plan *cdc_thin(Binder *binder, const CdcModel *model, Plan *entries, int64_t *count, Error *err)
{
    Arena *arena = binder->arena;
    const CdcSpec *spec = model->spec;
    if (!entries || spec->scd_type != 2 || spec->ignore_null_updates || *count <= FEW_EVENTS)
        return entries;
    NoOpSearch search = { entries, *count, rows_named(arena, entries, spec->keys)->outputs,
                          tracked_columns(arena, model, entries),
                          plan_output(entries, CDC_SEQUENCE) };
    return cdc_without_no_ops(binder, &search, count, err);
}

/* One sort keeps the last event of each version; a version starts where the one before it
 * ended, which a second sort, of those few, finds. `events` is bound. */
static Plan *versions(const Model *model, Plan *events)
{
    Arena *arena = model->arena;
    Expr *sequence = expr_name(arena, CDC_SEQUENCE);
    Expr *next = in_sequence(arena, CALL(arena, "lead", sequence), model->keys);
    Expr *first = in_sequence(arena, CALL(arena, "first_value", sequence), model->keys);
    Plan *last_events = with_columns(arena, events,
                                     VEC_OF(arena, Exprs, expr_alias(arena, next, CDC_END),
                                            expr_alias(arena, first, "__cdc_first")));
    last_events->qualify = ends_version(model, events, next);
    Expr *earlier_end =
        in_sequence(arena, CALL(arena, "lag", expr_name(arena, CDC_END)), model->keys);
    Expr *start = CALL(arena, "coalesce", earlier_end, expr_name(arena, "__cdc_first"));
    return with_columns(arena, last_events,
                        VEC_OF(arena, Exprs, expr_alias(arena, start, CDC_START)));
}

Plan *cdc_states(Binder *binder, const CdcModel *model, Plan *entries, Error *err)
{
    Arena *arena = binder->arena;
    const CdcSpec *spec = model->spec;
    if (!entries)
        return NULL;
    Model steps = { arena, spec, model };
    EACH (key, spec->keys)
        PUSH(arena, steps.keys, expr_name(arena, *key));
    if (cdc_needs_history(spec))
        entries = without_tie_losers(&steps, entries);
    else if (!(entries = cdc_greatest(binder, entries, spec->keys, CDC_SEQUENCE, err)))
        return NULL;
    if (spec->ignore_null_updates)
        entries = fill_nulls(&steps, entries);
    if (!(entries = bind_query(binder, entries, err)))
        return NULL;
    return bind_query(binder,
                      spec->scd_type == 2 ? versions(&steps, entries)
                                          : latest_of_each(arena, entries, steps.keys),
                      err);
}

static Plan *select_fields(Arena *arena, Plan *input, const Type *type)
{
    Plan *select = select_from(arena, input, (Exprs){ 0 });
    EACH (field, type->fields)
        PUSH(arena, select->exprs, expr_name(arena, field->name));
    return select;
}

Plan *cdc_rows(Binder *binder, const CdcModel *model, Plan *states, Error *err)
{
    if (!states)
        return NULL;
    Plan *rows = select_fields(binder->arena, states, model->row);
    rows->condition = model->has_deletes ? cdc_is_operation(binder->arena, CDC_UPSERT) : NULL;
    return bind_query(binder, rows, err);
}

Plan *cdc_heads(Binder *binder, const CdcModel *model, Plan *states, int64_t arrival, Error *err)
{
    Arena *arena = binder->arena;
    if (!states)
        return NULL;
    Plan *heads = select_fields(arena, states, model->event);
    PUSH(arena, heads->exprs,
         expr_alias(arena, expr_integer(arena, type_of(T_LONG), arrival), CDC_ARRIVAL));
    if (model->spec->scd_type == 2) {
        PUSH(arena, heads->exprs, expr_alias(arena, expr_name(arena, CDC_START), CDC_SINCE));
        heads->condition = CALL(arena, "isnull", expr_name(arena, CDC_END));
    }
    return bind_query(binder, heads, err);
}
