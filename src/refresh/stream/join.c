/* The stateful operator for a join of two streams. Each side's new rows are joined with the other's
 * new rows, and with those of its earlier rows that have their keys. Rows that expire wait in the
 * state, and the others in an archive. */
#include "base/calendar.h"
#include "bind/clauses.h"
#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/rows.h"
#include "refresh/stream/join_model.h"
#include "refresh/stream/waiting_rows.h"
#include "refresh/stream/watermark.h"

#define F(...) FUNCTION(op->binder, err, __VA_ARGS__)

enum { FEW_ROWS = 10000 }; /* that are joined by their keys alone */

typedef struct Side {
    const JoinSide *model;
    bool tracks;  /* whether it matters which rows have had a partner; those get marked */
    bool is_semi; /* the left of a semi join, whose rows are done with at their first partner */
    Attributes keys,
        archived; /* the latter are the columns and the keys; none without an archive */
    WaitingRows *waiting;
    HeldRows fresh, earlier; /* the latter has no `rows` if there are none */
} Side;

typedef struct StreamJoin {
    JoinModel model;
    Side sides[2];
} StreamJoin;

static bool matches(const Plan *node)
{
    return node->kind == PLAN_JOIN && node->streaming;
}

static const char *prepare_side(Operator *op, int position)
{
    Arena *arena = op->binder->arena;
    StreamJoin *self = op->self;
    const JoinSide *model = &self->model.sides[position];
    Side *side = &self->sides[position];
    *side = (Side){ model, .is_semi = op->node->join == JOIN_SEMI && !position };
    side->tracks = side->is_semi || (model->is_outer && model->time);
    Attributes archived = VEC_COPY(arena, model->columns);
    EACH (key, model->keys) {
        bool is_column = (*key)->kind == EXPR_COLUMN;
        PUSH(arena, side->keys,
             is_column ? (*key)->attribute : attribute_new(arena, "", (*key)->type));
        if (!is_column)
            PUSH(arena, archived, LAST(side->keys));
    }
    if (!model->time && !side->tracks && archive_suits(archived))
        side->archived = archived;
    op->stored[position] = side->archived.len ? archived : model->columns;
    return arena_printf(
        arena, "rows %s by keys %s%s%s", operator_types(op, model->columns),
        operator_types(op, side->keys), side->tracks ? ", noting partners" : "",
        model->time ? arena_printf(arena, ", waiting %" G_GINT64_FORMAT, model->patience) : "");
}

static bool prepare(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamJoin *self = op->self = NEW_ARRAY(arena, StreamJoin, 1);
    if (!join_model(op, &self->model, err))
        return false;
    op->needs_every_row = "a join of two streams";
    op->layout = arena_printf(arena, "%s; and %s", prepare_side(op, 0), prepare_side(op, 1));
    return true;
}

static Plan *filter_unless_true(Arena *arena, Plan *rows, Expr *condition)
{
    bool holds = condition->kind == EXPR_LITERAL && condition->value.integer;
    return holds ? rows : plan_filter(arena, rows, condition);
}

/* Without a time, an outer row finds no partner and never stops waiting for one. */
static Plan *reject_untimed(const Operator *op, const JoinSide *side, Plan *rows, Error *err)
{
    if (!side->time)
        return rows;
    Expr *is_lost = F("and", side->can_match, F("isnull", side->time));
    return is_lost ? watermarks_reject(op->watermarks, rows, is_lost,
                                       "its event time is NULL, so the outer join cannot emit it")
                   : NULL;
}

static bool absorb(Operator *op, Plans inputs, Error *err)
{
    Arena *arena = op->binder->arena;
    Side *sides = ((StreamJoin *)op->self)->sides;
    for (int i = 0; i < 2; i++)
        sides[i].waiting =
            waiting_new(arena, op->state, i, sides[i].model->columns, sides[i].is_semi);
    for (int i = 0; i < 2; i++) {
        const JoinSide *model = sides[i].model;
        Plan *rows = operator_rows_on_time(op, inputs.items[i], model->columns, model->event_time);
        rows = model->is_outer ? reject_untimed(op, model, rows, err)
                               : filter_unless_true(arena, rows, model->can_match);
        if (!rows)
            return false;
        if (!sides[!i].archived.len && !state_is_empty(op->state))
            rows = plan_observe(arena, rows, model->keys, waiting_observer(sides[!i].waiting));
        if (!held_rows_keep(op->binder, rows, &sides[i].fresh, err))
            return false;
    }
    return true;
}

static bool recall(Operator *op, int position, Error *err)
{
    Arena *arena = op->binder->arena;
    Side *sides = ((StreamJoin *)op->self)->sides, *side = &sides[position];
    const Side *other = &sides[!position];
    if (!side->archived.len) {
        if (side->model->is_outer && side->tracks)
            waiting_recall_unmatched(side->waiting, op->evict_until);
        side->earlier = waiting_recalled(side->waiting);
        side->earlier.rows = side->earlier.count ? side->earlier.rows : NULL;
        return true;
    }
    if (!op->archives[position].files.len || !other->fresh.count)
        return true;
    Plan *found = archive_find(op->binder, &op->archives[position], side->archived, side->keys,
                               rows_values(arena, other->fresh.rows, other->model->keys), err);
    side->earlier.rows = found ? plan_keep(arena, found, side->model->columns) : NULL;
    return found;
}

/* The two sides' rows that are to be joined. */
typedef struct Meeting {
    const HeldRows *rows[2];
} Meeting;
typedef VEC(Meeting) Meetings;

static Meetings meetings_of(const Operator *op)
{
    Arena *arena = op->binder->arena;
    const Side *left = ((const StreamJoin *)op->self)->sides, *right = left + 1;
    Meetings meetings = { 0 };
    if (left->fresh.count && right->fresh.count)
        PUSH(arena, meetings, (Meeting){ { &left->fresh, &right->fresh } });
    if (left->fresh.count && right->earlier.rows)
        PUSH(arena, meetings, (Meeting){ { &left->fresh, &right->earlier } });
    if (left->earlier.rows && right->fresh.count)
        PUSH(arena, meetings, (Meeting){ { &left->earlier, &right->fresh } });
    return meetings;
}

/* Rows meet only within stretches of time, so that a backlog does not compare each row of a key
 * with every other. A row of the smaller side goes into the two stretches that it can reach, of
 * which the second is NULL if they are the same. */
static Expr *cut_into_stretches(const Operator *op, Plan **rows, int smaller, Error *err)
{
    static const Function own = { "stretch", .sql = "epoch_us($1) // $2" };
    static const Function reached = {
        "stretches",
        .sql = "[{'f0': (epoch_us($1) - $2) // $4}, "
               "{'f0': nullif((epoch_us($1) + $3) // $4, (epoch_us($1) - $2) // $4)}]",
    };
    Arena *arena = op->binder->arena;
    const JoinModel *model = &((const StreamJoin *)op->self)->model;
    const JoinSide *small = &model->sides[smaller], *large = &model->sides[!smaller];
    const Type *number = type_of(T_LONG);
    Expr *length =
        expr_integer(arena, number, MAX(2 * (small->reach + large->reach), MICROS_PER_MILLI));
    const Type *list = type_array(arena, type_struct(arena, VEC_OF(arena, Fields, { "", number })));
    Attribute *stretch = attribute_new(arena, "", number);
    rows[smaller] = plan_generate(arena, rows[smaller],
                                  APPLY(arena, &reached, list, small->time,
                                        expr_integer(arena, number, large->reach),
                                        expr_integer(arena, number, small->reach), length),
                                  VEC_OF(arena, Attributes, stretch));
    return F("and",
             F("=", expr_column(arena, stretch), APPLY(arena, &own, number, large->time, length)),
             model->condition);
}

static Plan *join_rows(const Operator *op, const Meeting *meeting, Error *err)
{
    const JoinModel *model = &((const StreamJoin *)op->self)->model;
    const HeldRows *left = meeting->rows[0], *right = meeting->rows[1];
    Plan *rows[] = { left->rows, right->rows };
    bool cuts = model->sides[0].reach < NO_REACH && model->sides[1].reach < NO_REACH &&
                left->count + right->count > FEW_ROWS;
    Expr *condition =
        cuts ? cut_into_stretches(op, rows, right->count < left->count, err) : model->condition;
    return condition
               ? plan_join(op->binder->arena, op->node->join == JOIN_SEMI ? JOIN_SEMI : JOIN_INNER,
                           rows[0], rows[1], condition)
               : NULL;
}

static bool mark_partners(const Operator *op, Meetings meetings, Error *err)
{
    Arena *arena = op->binder->arena;
    const Side *sides = ((const StreamJoin *)op->self)->sides;
    Plans markings = { 0 };
    if (!sides[0].tracks && !sides[1].tracks)
        return true;
    EACH (meeting, meetings) {
        Plan *pairs = join_rows(op, meeting, err);
        if (!pairs)
            return false;
        for (int i = 0; i < 2; i++)
            if (sides[i].tracks)
                pairs = held_rows_mark(arena, meeting->rows[i], pairs);
        PUSH(arena, markings, pairs);
    }
    return held_rows_run(op->binder, markings, err);
}

/* Whether a row's time is up; NULL as a value if it has none. */
static Expr *has_expired(const Operator *op, const JoinSide *side, Error *err)
{
    Arena *arena = op->binder->arena;
    return side->time ? F("<=", side->time,
                          expr_integer(arena, side->time->type, op->evict_until - side->patience))
                      : expr_boolean(arena, false);
}

/* Adds the rows that come out by themselves: of a semi join those that have just found a partner,
 * and of an outer one those that now never will. */
static bool add_lone_rows(const Operator *op, const Side *side, Plans *parts, Error *err)
{
    Arena *arena = op->binder->arena;
    const JoinSide *model = side->model;
    if (!side->is_semi && !model->is_outer)
        return true;
    Expr *is_due = side->is_semi ? expr_boolean(arena, true)
                                 : F("or", F("not", model->can_match), has_expired(op, model, err));
    const HeldRows *both[] = { &side->fresh, &side->earlier };
    for (int i = 0; is_due && i < 2; i++)
        if (both[i]->count)
            PUSH(arena, *parts,
                 held_rows_pick(arena, both[i], filter_unless_true(arena, both[i]->rows, is_due),
                                side->is_semi));
    return is_due;
}

static Plan *unite(const Operator *op, Plans parts)
{
    Arena *arena = op->binder->arena;
    if (parts.len < 2)
        return operator_output(op, parts.len ? parts.items[0]
                                             : plan_scan(arena, type_struct(arena, (Fields){ 0 }),
                                                         NEW(arena, Scan, .name = "rows")));
    EACH (part, parts)
        *part = plan_keep(arena, operator_output(op, *part), op->read);
    Plan *all = plan_union(arena, parts);
    all->outputs = VEC_COPY(arena, op->read);
    return operator_output(op, all);
}

static Plan *emit(Operator *op, Error *err)
{
    const Side *sides = ((const StreamJoin *)op->self)->sides;
    if (!recall(op, 0, err) || !recall(op, 1, err))
        return NULL;
    Meetings meetings = meetings_of(op);
    Plans parts = { 0 };
    EACH (meeting, meetings)
        if (op->node->join != JOIN_SEMI)
            PUSH(op->binder->arena, parts, join_rows(op, meeting, err));
    return !err->code && mark_partners(op, meetings, err) &&
                   add_lone_rows(op, &sides[0], &parts, err) &&
                   add_lone_rows(op, &sides[1], &parts, err)
               ? unite(op, parts)
               : NULL;
}

/* Sees the keys, the columns, the number and, if rows expire, the time. */
static bool add_waiting_rows(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    const Side *side = data;
    const JoinSide *model = side->model;
    const Column *numbers = batch->columns + model->keys.len + model->columns.len;
    for (int64_t row = 0; row < batch->rows; row++) {
        bool matched = side->fresh.marks[VALUES(int64_t, numbers)[row]];
        int64_t expiry = model->time
                             ? state_time_after(VALUES(int64_t, numbers + 1)[row], model->patience)
                             : STATE_FOREVER;
        if (!matched || !side->is_semi)
            waiting_add(side->waiting, batch->columns, model->keys.len, row, expiry, matched);
    }
    return true;
}

static Plan *with_keys(Arena *arena, const Side *side, Plan *rows)
{
    rows = plan_keep(arena, rows, side->model->columns);
    rows->outputs = side->archived;
    EACH (key, side->model->keys)
        if ((*key)->kind != EXPR_COLUMN)
            PUSH(arena, rows->exprs, *key);
    return rows;
}

static bool keep_fresh_rows(Operator *op, int position, Error *err)
{
    Arena *arena = op->binder->arena;
    Side *side = &((StreamJoin *)op->self)->sides[position];
    const JoinSide *model = side->model;
    Expr *waits = F("and", model->can_match, F("not", has_expired(op, model, err)));
    if (!waits || !side->fresh.count)
        return waits;
    Plan *rows = plan_filter(arena, side->fresh.rows, waits);
    if (side->archived.len) {
        op->archives[position].added = with_keys(arena, side, rows);
        return true;
    }
    Exprs values = VEC_COPY(arena, model->keys);
    PUSH_ALL(arena, values, expr_columns(arena, model->columns));
    PUSH(arena, values, expr_column(arena, side->fresh.number));
    if (model->time)
        PUSH(arena, values, model->time);
    return exec_stream(op->binder->session, rows_values(arena, rows, values), add_waiting_rows,
                       side, err);
}

static bool settle(Operator *op, Error *err)
{
    Side *sides = ((StreamJoin *)op->self)->sides;
    for (int i = 0; i < 2; i++)
        if (sides[i].tracks)
            waiting_save_marks(sides[i].waiting, &sides[i].earlier);
    state_expire(op->state, op->evict_until);
    return keep_fresh_rows(op, 0, err) && keep_fresh_rows(op, 1, err);
}

/* A row may come out for as long as it waits. */
static int64_t output_watermark(const Operator *op, int64_t watermark)
{
    const JoinSide *sides = ((const StreamJoin *)op->self)->model.sides;
    return watermark - MAX(0, MAX(sides[0].patience, sides[1].patience));
}

const OperatorKind join_operator = { "a join", matches, prepare,         absorb,
                                     emit,     settle,  output_watermark };
