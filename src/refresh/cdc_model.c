/* Per key, events stand in the order of their sequence, and of equal ones the last to arrive
 * counts. Type 1 shows the last event unless it is a delete. Type 2 shows each run of upserts with
 * equal tracked values, from its first sequence to the next event's, with its last values.
 * Each step here is an unbound SELECT over the one before; they are bound together at the end. */
#include "refresh/cdc_model.h"

#include "refresh/cdc_no_ops.h"

#define ARRIVAL "__cdc_arrival"

enum { FEW_EVENTS = 20000 }; /* that are sorted as they are */

typedef struct Model {
    Arena *arena;
    const CdcSpec *spec;
    CdcEvents input;
    Exprs keys;
} Model;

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
                  expr_sort(arena, expr_name(arena, ARRIVAL), true));
}

static Plan *latest_of_each(Arena *arena, Plan *events, Exprs partition)
{
    Expr *position = expr_call(arena, "row_number", (Exprs){ 0 });
    position->window = NEW(arena, Window, .partition = partition, .order = latest_first(arena));
    Plan *select = where(arena, events, NULL);
    select->qualify = CALL(arena, "=", position, expr_integer(arena, type_of(T_INT), 1));
    return select;
}

static Plan *name_arrival(Arena *arena, Plan *events)
{
    Attribute *arrival = plan_expose_arrival(arena, &events);
    return plan_extend(arena, events, expr_column(arena, arrival), ARRIVAL);
}

/* Only what follows the last truncate, which also rules out the truncates themselves. */
static Plan *after_truncates(const Model *model, Plan *events)
{
    Arena *arena = model->arena;
    Plan *truncates = where(arena, name_arrival(arena, model->input.truncates),
                            cdc_is_operation(arena, CDC_TRUNCATE));
    Expr *sequence = expr_name(arena, CDC_SEQUENCE), *arrival = expr_name(arena, ARRIVAL);
    Plan *last = select_from(arena, latest_of_each(arena, truncates, (Exprs){ 0 }),
                             VEC_OF(arena, Exprs, expr_alias(arena, sequence, "__cdc_cut_sequence"),
                                    expr_alias(arena, arrival, "__cdc_cut_arrival")));
    Expr *cut = expr_name(arena, "__cdc_cut_sequence");
    Expr *later_tie = CALL(arena, "and", CALL(arena, "=", sequence, cut),
                           CALL(arena, ">", arrival, expr_name(arena, "__cdc_cut_arrival")));
    return NEW(arena, Plan, .kind = PLAN_JOIN, .inputs = VEC_OF(arena, Plans, events, last),
               .condition = CALL(arena, "or", CALL(arena, ">", sequence, cut), later_tie));
}

static Plan *without_tie_losers(const Model *model, Plan *events)
{
    Exprs moment = VEC_COPY(model->arena, model->keys);
    PUSH(model->arena, moment, expr_name(model->arena, CDC_SEQUENCE));
    return latest_of_each(model->arena, events, moment);
}

static bool is_key(const Model *model, const Field *column)
{
    return names_find(model->spec->keys, column->name) >= 0;
}

/* A NULL takes the last value that its column had since the key was last deleted. */
static Plan *fill_nulls(const Model *model, Plan *events)
{
    Arena *arena = model->arena;
    Exprs life = VEC_COPY(arena, model->keys);
    Expr *operation = expr_name(arena, CDC_OPERATION);
    if (model->input.has_deletes) {
        Expr *deleted = CALL(arena, "case", cdc_is_operation(arena, CDC_DELETE), operation);
        Expr *deletes = in_sequence(arena, CALL(arena, "count", deleted), model->keys);
        events = with_columns(arena, events,
                              VEC_OF(arena, Exprs, expr_alias(arena, deletes, "__cdc_life")));
        PUSH(arena, life, expr_name(arena, "__cdc_life"));
    }
    Exprs filled =
        VEC_OF(arena, Exprs, expr_name(arena, CDC_SEQUENCE), operation, expr_name(arena, ARRIVAL));
    EACH (column, model->input.columns->fields) {
        Expr *value = expr_name(arena, column->name);
        if (!is_key(model, column) &&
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
static Attributes tracked_columns(const Model *model)
{
    const Plan *events = model->input.events;
    Attributes tracked = { 0 };
    if (model->input.has_deletes)
        PUSH(model->arena, tracked, plan_output(events, CDC_OPERATION));
    EACH (column, model->input.columns->fields)
        if (!is_key(model, column) && column_choice_has(&model->spec->track_history, column->name))
            PUSH(model->arena, tracked, plan_output(events, column->name));
    return tracked;
}

static Expr *ends_version(const Model *model, Expr *next_sequence)
{
    Arena *arena = model->arena;
    Expr *continues = CALL(arena, "isnotnull", next_sequence);
    Attributes tracked = tracked_columns(model);
    EACH (column, tracked) {
        Expr *value = expr_name(arena, (*column)->name);
        if (type_contains((*column)->type, T_MAP)) /* maps have no equality */
            value = CALL(arena, "to_json", value);
        Expr *next = in_sequence(arena, CALL(arena, "lead", value), model->keys);
        continues = CALL(arena, "and", continues, CALL(arena, "<=>", value, next));
    }
    return CALL(arena, "not", continues);
}

static Plan *without_no_ops(Binder *binder, const Model *model, Error *err)
{
    Plan *events = model->input.events;
    NoOpSearch search = { events, model->input.most_events, .tracked = tracked_columns(model),
                          .sequence = plan_output(events, CDC_SEQUENCE) };
    EACH (column, model->input.columns->fields) {
        if (is_key(model, column))
            PUSH(model->arena, search.keys, plan_output(events, column->name));
        else /* untracked values are those of a version's last event */
            search.keeps_last |= !column_choice_has(&model->spec->track_history, column->name);
    }
    return cdc_without_no_ops(binder, &search, err);
}

/* One sort keeps the last event of each version; a version starts where the one before it
 * ended, which a second sort, of those few, finds. */
static Plan *versions(const Model *model, Plan *events)
{
    Arena *arena = model->arena;
    Expr *sequence = expr_name(arena, CDC_SEQUENCE);
    Expr *next = in_sequence(arena, CALL(arena, "lead", sequence), model->keys);
    Expr *first = in_sequence(arena, CALL(arena, "first_value", sequence), model->keys);
    Plan *last_events = with_columns(arena, events,
                                     VEC_OF(arena, Exprs, expr_alias(arena, next, CDC_END),
                                            expr_alias(arena, first, "__cdc_first")));
    last_events->qualify = ends_version(model, next);
    Expr *earlier_end =
        in_sequence(arena, CALL(arena, "lag", expr_name(arena, CDC_END)), model->keys);
    Expr *start = CALL(arena, "coalesce", earlier_end, expr_name(arena, "__cdc_first"));
    return with_columns(arena, last_events,
                        VEC_OF(arena, Exprs, expr_alias(arena, start, CDC_START)));
}

Plan *cdc_model(Binder *binder, const CdcSpec *spec, CdcEvents events, Error *err)
{
    Arena *arena = binder->arena;
    Model model = { arena, spec, events };
    EACH (key, spec->keys)
        PUSH(arena, model.keys, expr_name(arena, *key));

    Plan *rows = events.events;
    if (spec->scd_type == 2 && !spec->ignore_null_updates && events.most_events > FEW_EVENTS &&
        !(rows = without_no_ops(binder, &model, err)))
        return NULL;
    rows = name_arrival(arena, rows);
    if (events.truncates)
        rows = after_truncates(&model, rows);
    if (spec->scd_type == 2 || spec->ignore_null_updates)
        rows = without_tie_losers(&model, rows);
    if (spec->ignore_null_updates)
        rows = fill_nulls(&model, rows);
    rows = spec->scd_type == 2 ? versions(&model, rows) : latest_of_each(arena, rows, model.keys);

    Plan *shown = select_from(arena, rows, (Exprs){ 0 });
    EACH (column, events.columns->fields)
        PUSH(arena, shown->exprs, expr_name(arena, column->name));
    if (spec->scd_type == 2) {
        PUSH(arena, shown->exprs, expr_name(arena, CDC_START));
        PUSH(arena, shown->exprs, expr_name(arena, CDC_END));
    }
    shown->condition = events.has_deletes ? cdc_is_operation(arena, CDC_UPSERT) : NULL;
    return bind_query(binder, shown, err);
}
