/* The stateful operator for GROUP BY session_window. A batch's rows go into panes of one
 * microsecond, which are then merged, in order of time, with their key's open sessions. An item of
 * the state is one session: its bounds and its cell. */
#include "bind/fields.h"
#include "bind/time_window.h"
#include "exec/exec.h"
#include "refresh/pane/accumulator_calls.h"
#include "refresh/pane/intake.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/operator_rows.h"

typedef struct StreamSession {
    Attribute *window;
    Attributes keys; /* the others */
    AccumulatorCalls calls;
    Expr *start, *end; /* of a row's own session */
    Exprs results;     /* of the node's aggregates */
    PaneIntake *intake;
} StreamSession;

typedef struct Bounds {
    int64_t start, end;
} Bounds;

typedef struct SavedSession {
    Bounds bounds;
    Bytes cell;
} SavedSession;

/* The sessions that are being merged and emitted. */
typedef struct Merger {
    const Operator *op;
    const StreamSession *self;
    const CellLayout *layout;
    PaneSet *set;
    Buffer *ends;  /* int64_t, for each of the set's panes */
    Buffer *saved; /* SavedSession, of one key */
    Buffer *value;
    Batch *rows, *scratch; /* the keys, the bounds, and the accumulators' results */
    const uint64_t *cells[BATCH_ROWS];
    int cell_count; /* of the last of `rows`, whose results are yet to be added */
    CellRange each[BATCH_ROWS];
    Boxes boxes; /* of those cells */
} Merger;

static bool matches(const Plan *node)
{
    return node->kind == PLAN_AGGREGATE && node->order.len;
}

static bool check(const Operator *op, Error *err)
{
    const StreamSession *self = op->self;
    const Plan *node = op->node;
    if (op->mode == OUTPUT_UPDATE)
        return fail(err, OUTPUT_MODE_ERROR, node->span,
                    "the update output mode is not supported for session_window");
    if (op->mode == OUTPUT_APPEND && !event_time_source(node->inputs.items[0], self->window))
        return fail(err, OUTPUT_MODE_ERROR, node->span,
                    "the append output mode does not allow a session_window of a column without a "
                    "WATERMARK, since no session would ever be final");
    if (self->keys.len)
        return true;
    fail(err, "UNSUPPORTED_OPERATION_FOR_STREAMING", node->span,
         "a global aggregation with a session window is not supported on a stream");
    return error_hint(err, "Group by another key too.");
}

static bool prepare(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node;
    Expr *window = node->order.items[0];
    op->needs_every_row = "a session window";
    StreamSession *self = op->self =
        NEW(arena, StreamSession, window->attribute,
            .calls = { op->binder, node->inputs.items[0], op->batch_number },
            field_at(op->binder, window, 0), field_at(op->binder, window, 1));
    EACH (key, node->keys)
        if (!expr_equal(*key, window))
            PUSH(arena, self->keys, (*key)->attribute);
    if (!check(op, err))
        return false;
    accumulate_latest(&self->calls, self->end); /* so it is the first */
    EACH (call, node->exprs) {
        PUSH(arena, self->results, accumulate_call(&self->calls, *call, err));
        if (!LAST(self->results))
            return false;
    }
    op->stored[0] = self->keys;
    op->layout = arena_printf(arena, "keys %s%s%s", operator_types(op, self->keys),
                              op->mode == OUTPUT_APPEND ? ", appending" : "",
                              accumulator_calls_describe(&self->calls));
    return true;
}

static bool absorb(Operator *op, Plans inputs, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamSession *self = op->self;
    Exprs values = VEC_OF(arena, Exprs, self->start);
    PUSH_ALL(arena, values, expr_columns(arena, self->keys));
    PUSH_ALL(arena, values, accumulator_calls_arguments(&self->calls));
    Plan *rows = accumulator_calls_input(&self->calls, inputs.items[0]);
    rows = operator_rows_on_time(op, rows, operator_columns(op, rows, values),
                                 op->mode == OUTPUT_APPEND ? self->window : NULL);
    self->intake = pane_intake_new(arena, op->binder->session, &self->calls.layout,
                                   (PaneGrid){ .length = 1 }, self->keys.len);
    return exec_drain(op->binder->session,
                      plan_observe(arena, rows, values, pane_intake_observer(self->intake)), err);
}

/* The results of one accumulator, valid until the next are computed. */
static const Column *results_of(Merger *merger, int position, const uint64_t *const *cells,
                                int count)
{
    Column *results = &merger->scratch->columns[merger->self->keys.len + 2 + position];
    column_clear(results);
    accumulator_results(&merger->layout->accumulators.items[position], &merger->boxes, cells,
                        merger->each, count, results);
    return results;
}

static void finish_rows(Merger *merger)
{
    Column *columns = merger->rows->columns + merger->self->keys.len + 2;
    for (int i = 0; merger->cell_count && i < merger->layout->accumulators.len; i++) {
        const Column *results = results_of(merger, i, merger->cells, merger->cell_count);
        for (int row = 0; row < merger->cell_count; row++)
            column_append_from(&columns[i], results, row);
    }
    merger->cell_count = 0;
    boxes_clear(&merger->boxes);
}

static uint64_t *new_cell(const Merger *merger)
{
    return NEW_ARRAY(merger->boxes.arena, uint64_t, merger->layout->words);
}

static void add_row(Merger *merger, Bytes key, Bounds bounds, const uint64_t *cell)
{
    Column *column = merger->rows->columns;
    for (int i = 0; i < merger->self->keys.len; i++)
        key.data = row_bytes_read(key.data, column++);
    APPEND(int64_t, column, bounds.start);
    APPEND(int64_t, column + 1, bounds.end);
    merger->rows->rows++;
    merger->cells[merger->cell_count++] = cell;
    if (merger->cell_count == BATCH_ROWS)
        finish_rows(merger);
}

static SavedSession read_session(Bytes value)
{
    return (SavedSession){
        { load_word(value.data), load_word(value.data + sizeof(int64_t)) },
        { value.data + sizeof(Bounds), value.length - sizeof(Bounds) },
    };
}

static bool note_saved(void *saved, [[maybe_unused]] Bytes key, [[maybe_unused]] int64_t time,
                       Bytes value)
{
    *(SavedSession *)buffer_extend(saved, sizeof(SavedSession)) = read_session(value);
    return true;
}

static bool add_saved_row(void *data, Bytes key, [[maybe_unused]] int64_t time, Bytes value)
{
    Merger *merger = data;
    SavedSession session = read_session(value);
    uint64_t *cell = new_cell(merger);
    cell_read(merger->layout, &merger->boxes, session.cell, cell);
    add_row(merger, key, session.bounds, cell);
    return true;
}

/* Where nothing expires it is the start, which seldom changes and so leaves few removed items. */
static int64_t item_time(const Merger *merger, Bounds bounds)
{
    return merger->op->mode == OUTPUT_APPEND ? bounds.end : bounds.start;
}

static void finish_session(Merger *merger, Bytes key, Bounds bounds, const uint64_t *cell)
{
    const Operator *op = merger->op;
    if (op->mode == OUTPUT_APPEND && bounds.end <= op->evict_until)
        return add_row(merger, key, bounds, cell);
    merger->value->length = 0;
    store_word(buffer_extend(merger->value, sizeof bounds.start), bounds.start);
    store_word(buffer_extend(merger->value, sizeof bounds.end), bounds.end);
    cell_write(merger->layout, &merger->boxes, cell, merger->value);
    state_put(op->state, key, item_time(merger, bounds), buffer_bytes(merger->value));
}

static void take_saved(Merger *merger, Bytes key, SavedSession session, uint64_t *into)
{
    uint64_t *cell = new_cell(merger);
    cell_read(merger->layout, &merger->boxes, session.cell, cell);
    cell_merge(merger->layout, &merger->boxes, into, cell);
    state_remove(merger->op->state, key, item_time(merger, session.bounds));
}

/* Merges the panes of the key of pane `next`, and returns the first of another key. A key's saved
 * sessions do not meet, so they are in order of both bounds. */
static size_t merge_key(Merger *merger, size_t next)
{
    const Pane *panes = ITEMS(Pane, *merger->set->panes);
    const int64_t *ends = ITEMS(int64_t, *merger->ends);
    size_t count = pane_set_size(merger->set);
    uint32_t number = panes[next].key;
    Bytes key = pane_set_key(merger->set, number);
    merger->saved->length = 0;
    state_visit_key(merger->op->state, key, INT64_MIN, INT64_MAX, note_saved, merger->saved);
    const SavedSession *saved = ITEMS(SavedSession, *merger->saved);
    size_t old = 0, old_count = merger->saved->length / sizeof *saved;
    while (next < count && panes[next].key == number) {
        Bounds bounds = { panes[next].number, panes[next].number };
        uint64_t *cell = new_cell(merger);
        while (old < old_count && saved[old].bounds.end < bounds.start)
            old++;
        for (;;) {
            if (next < count && panes[next].key == number && panes[next].number <= bounds.end) {
                cell_merge(merger->layout, &merger->boxes, cell, panes[next].cell);
                bounds.end = MAX(bounds.end, ends[next]);
                next++;
            } else if (old < old_count && saved[old].bounds.start <= bounds.end) {
                bounds.start = MIN(bounds.start, saved[old].bounds.start);
                bounds.end = MAX(bounds.end, saved[old].bounds.end);
                take_saved(merger, key, saved[old++], cell);
            } else {
                break;
            }
        }
        finish_session(merger, key, bounds, cell);
    }
    return next;
}

static void merge_set(Merger *merger)
{
    pane_set_merge(merger->set);
    const Pane *panes = ITEMS(Pane, *merger->set->panes);
    size_t count = pane_set_size(merger->set);
    merger->ends->length = 0;
    for (size_t first = 0; first < count; first += BATCH_ROWS) {
        const uint64_t *cells[BATCH_ROWS];
        int some = MIN(count - first, BATCH_ROWS);
        for (int i = 0; i < some; i++)
            cells[i] = panes[first + i].cell;
        buffer_append(merger->ends, results_of(merger, 0, cells, some)->values,
                      some * sizeof(int64_t));
    }
    for (size_t next = 0; next < count;)
        next = merge_key(merger, next);
    finish_rows(merger);
    pane_set_clear(merger->set);
}

static Merger *merger_new(Arena *arena, const Operator *op, const Type *schema)
{
    const StreamSession *self = op->self;
    Merger *merger = NEW(arena, Merger, op, self, &self->calls.layout,
                         pane_set_new(arena, &self->calls.layout), buffer_new(arena),
                         buffer_new(arena), buffer_new(arena), batch_new(op->binder->arena, schema),
                         batch_new(arena, schema), .boxes = boxes_new(arena));
    for (uint32_t i = 0; i < BATCH_ROWS; i++)
        merger->each[i] = (CellRange){ i, i };
    return merger;
}

/* Brings the state up to date too. */
static Batch *merge_sessions(const Operator *op, const Type *schema, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Merger *merger = merger_new(arena, op, schema);
    for (int i = 0; i < PARTITIONS; i++) {
        if (!pane_intake_read(merger->self->intake, i, INT64_MIN, INT64_MAX, merger->set, err))
            return NULL;
        if (pane_set_size(merger->set) >= BATCH_ROWS || i == PARTITIONS - 1)
            merge_set(merger);
    }
    bool closes = op->mode == OUTPUT_APPEND;
    state_visit_until(op->state, closes ? op->evict_until : INT64_MAX, add_saved_row, merger);
    finish_rows(merger);
    if (closes)
        state_expire(op->state, op->evict_until);
    return merger->rows;
}

static Plan *emit(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamSession *self = op->self;
    Attribute *start = attribute_new(arena, "", self->start->type),
              *end = attribute_new(arena, "", self->end->type);
    Attributes columns = VEC_COPY(arena, self->keys);
    PUSH_ALL(arena, columns, VEC_OF(arena, Attributes, start, end));
    PUSH_ALL(arena, columns, self->calls.results);
    const Batch *sessions =
        merge_sessions(op, plan_schema(arena, &(Plan){ .outputs = columns }), err);
    if (!sessions)
        return NULL;
    Plan *rows = NEW(arena, Plan, PLAN_PROJECT, op->node->span,
                     VEC_OF(arena, Plans, held_rows_of(arena, sessions, columns).rows),
                     VEC_COPY(arena, op->node->outputs));
    EACH (key, op->node->keys)
        PUSH(arena, rows->exprs,
             expr_is_attribute(*key, self->window)
                 ? session_of(arena, (*key)->type, expr_column(arena, start),
                              expr_column(arena, end))
                 : *key);
    PUSH_ALL(arena, rows->exprs, self->results);
    return rows;
}

const OperatorKind session_operator = { "an aggregate of sessions", matches, prepare, absorb,
                                        emit };
