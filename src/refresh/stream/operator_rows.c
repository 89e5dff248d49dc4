#include "refresh/stream/operator_rows.h"

#include "exec/exec.h"
#include "refresh/rows.h"
#include "refresh/stream/event_time.h"

Attributes operator_columns(const Operator *op, const Plan *input, Exprs exprs)
{
    Arena *arena = op->binder->arena;
    Attributes offered = rows_all_columns(arena, input), columns = { 0 };
    bool reads_any = plan_any_expr(&(Plan){ .exprs = exprs }, expr_is_subquery, NULL);
    EACH (column, offered)
        if ((reads_any || plan_provides(&(Plan){ .outputs = op->read }, *column) ||
             plan_any_expr(&(Plan){ .exprs = exprs }, expr_is_attribute, *column)) &&
            !plan_provides(&(Plan){ .outputs = columns }, *column))
            PUSH(arena, columns, *column);
    return columns;
}

bool operator_event_time(const Operator *op, const Plan *input, Attributes columns,
                         Attribute **found, Error *err)
{
    *found = NULL;
    EACH (column, columns) {
        if (!event_time_source(input, *column))
            continue;
        if (*found) {
            fail(err, "MULTIPLE_EVENT_TIME_COLUMNS", op->node->span,
                 "an input of %s can have only one event time, not `%s` and `%s`", op->kind->name,
                 (*found)->name, (*column)->name);
            return error_hint(err,
                              "Drop one of them first, or compute it anew, as in "
                              "timestamp_micros(unix_micros(%s)).",
                              (*found)->name);
        }
        *found = *column;
    }
    return true;
}

const char *operator_types(const Operator *op, Attributes columns)
{
    Arena *arena = op->binder->arena;
    Names types = { 0 };
    EACH (column, columns)
        PUSH(arena, types, type_name(arena, (*column)->type));
    return arena_printf(arena, "(%s)", names_join(arena, types, ", "));
}

Plan *operator_rows_on_time(Operator *op, Plan *input, Attributes columns, Attribute *event_time)
{
    Arena *arena = op->binder->arena;
    /* A late row is shown whole, but before there is a watermark that is not worth parsing it. */
    if (event_time && op->late_until == 0)
        input = plan_keep(arena, input, columns);
    if (event_time)
        input =
            operator_drop_late(op, input, event_time_of(op->binder, event_time), op->late_until);
    return plan_keep(arena, input, columns);
}

Plan *operator_output(const Operator *op, Plan *rows)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node;
    Plan *all = NEW(arena, Plan, PLAN_PROJECT, node->span, VEC_OF(arena, Plans, rows),
                    VEC_COPY(arena, node->outputs));
    PUSH_ALL(arena, all->outputs, node->hidden);
    EACH (column, all->outputs)
        PUSH(arena, all->exprs,
             plan_provides(rows, *column) ? expr_column(arena, *column)
                                          : expr_null(arena, (*column)->type));
    Plan *output = plan_keep(arena, all, node->outputs);
    output->hidden = VEC_COPY(arena, node->hidden);
    return output;
}

static HeldRows hold(Arena *arena, Plan *scan, Attribute *number, int64_t count)
{
    PUSH(arena, scan->hidden, number);
    return (HeldRows){ scan, number, count, NEW_ARRAY(arena, _Atomic bool, count) };
}

bool held_rows_keep(Binder *binder, Plan *rows, HeldRows *held, Error *err)
{
    Arena *arena = binder->arena;
    int64_t count;
    Plan *kept = rows_hold(binder, rows, &count, err);
    if (!kept)
        return false;
    kept->scan->address = attribute_new(arena, "", type_of(T_LONG));
    *held = hold(arena, kept, kept->scan->address, count);
    return true;
}

HeldRows held_rows_of(Arena *arena, const Batch *batch, Attributes columns)
{
    Plan *scan = plan_rows(arena, plan_schema(arena, &(Plan){ .outputs = columns }), batch);
    scan->outputs = VEC_COPY(arena, columns);
    return hold(arena, scan, scan->scan->arrival, batch->rows);
}

typedef struct Marking {
    HeldRows held;
    bool wanted;
} Marking;

static int64_t number_at(const Marking *marking, const Batch *batch, int64_t row)
{
    int64_t number = VALUES(int64_t, batch->columns)[row];
    g_assert(number >= 0 && number < marking->held.count);
    return number;
}

static bool mark_rows(void *data, [[maybe_unused]] void **local, const Batch *batch,
                      [[maybe_unused]] bool *keep, [[maybe_unused]] Error *err)
{
    const Marking *marking = data;
    for (int64_t row = 0; row < batch->rows; row++)
        atomic_store_explicit(&marking->held.marks[number_at(marking, batch, row)], true,
                              memory_order_relaxed);
    return true;
}

static bool pick_rows(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                      [[maybe_unused]] Error *err)
{
    const Marking *marking = data;
    for (int64_t row = 0; row < batch->rows; row++)
        keep[row] = marking->held.marks[number_at(marking, batch, row)] == marking->wanted;
    return true;
}

Plan *held_rows_mark(Arena *arena, const HeldRows *held, Plan *rows)
{
    return plan_observe(arena, rows, VEC_OF(arena, Exprs, expr_column(arena, held->number)),
                        NEW(arena, Observer, mark_rows, NEW(arena, Marking, *held)));
}

Plan *held_rows_pick(Arena *arena, const HeldRows *held, Plan *rows, bool marked)
{
    return plan_observe(arena, rows, VEC_OF(arena, Exprs, expr_column(arena, held->number)),
                        NEW(arena, Observer, pick_rows, NEW(arena, Marking, *held, marked)));
}

bool held_rows_run(Binder *binder, Plans markings, Error *err)
{
    Arena *arena = binder->arena;
    Plans parts = { 0 };
    EACH (marking, markings)
        PUSH(arena, parts, plan_keep(arena, *marking, (Attributes){ 0 }));
    return !parts.len || exec_drain(binder->session, plan_union(arena, parts), err);
}
