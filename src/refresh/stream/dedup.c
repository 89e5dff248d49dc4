/* The stateful operator that passes on the first row of each key. Keys that expire are items of the
 * state, at the time of their expiry. The others go to an archive. */
#include "bind/function.h"
#include "exec/exec.h"
#include "exec/narrowing.h"
#include "exec/repeated_keys.h"
#include "refresh/rows.h"
#include "refresh/state/row_bytes.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/operator_rows.h"

#define F(...) FUNCTION(op->binder, err, __VA_ARGS__)

enum { FEW_ROWS = 20000 }; /* up to here, sorting all rows is quicker than finding the repeats */

typedef struct StreamDedup {
    Attributes columns, keys;
    Attribute *event_time; /* or NULL */
    bool expires, archives;
    int64_t lifetime; /* of a key, from its first row's event time */
    HeldRows fresh;   /* those that repeat a key get marked */
    Plan *firsts;     /* what the batch emits */
    bool has_rows;
} StreamDedup;

static bool matches(const Plan *node)
{
    return node->kind == PLAN_DISTINCT && node->deduplication;
}

static bool keep_within_watermark(Operator *op, Error *err)
{
    StreamDedup *self = op->self;
    if (!self->event_time) {
        fail(err, "UNSUPPORTED_OPERATION_FOR_STREAMING", op->node->span,
             "dropDuplicatesWithinWatermark is not supported on a stream without a watermark");
        return error_hint(err,
                          "Call withWatermark first and keep its column, or use dropDuplicates.");
    }
    self->expires = true;
    return event_time_delay(op->binder,
                            event_time_source(op->node->inputs.items[0], self->event_time),
                            &self->lifetime, err);
}

static bool prepare(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const Plan *node = op->node, *input = node->inputs.items[0];
    bool is_within = node->deduplication == DEDUPLICATE_WITHIN;
    StreamDedup *self = op->self = NEW_ARRAY(arena, StreamDedup, 1);
    EACH (key, node->keys)
        PUSH(arena, self->keys, (*key)->attribute);
    Exprs needed = VEC_COPY(arena, node->keys);
    /* A row is late or not whatever the query goes on to select. */
    bool reads_time = false;
    Attributes read = operator_columns(op, input, needed);
    EACH (column, read)
        reads_time |= event_time_source(input, *column) != NULL;
    EACH (column, input->outputs)
        if ((is_within || !reads_time) && event_time_source(input, *column)) {
            PUSH(arena, needed, expr_column(arena, *column));
            reads_time = true;
        }
    self->columns = operator_columns(op, input, needed);
    if (!operator_event_time(op, input, self->columns, &self->event_time, err))
        return false;
    self->expires =
        self->event_time && plan_provides(&(Plan){ .outputs = self->keys }, self->event_time);
    if (is_within && !keep_within_watermark(op, err))
        return false;
    self->archives = !self->expires && archive_suits(self->keys);
    op->stored[0] = self->keys;
    op->layout = arena_printf(arena, "keys %s%s", operator_types(op, self->keys),
                              is_within       ? ", within the watermark"
                              : self->expires ? ", watermarked"
                                              : "");
    return true;
}

static bool drop_known_keys(void *state, [[maybe_unused]] void **local, const Batch *batch,
                            bool *keep, [[maybe_unused]] Error *err)
{
    g_auto(Buffer) key = { 0 };
    for (int64_t row = 0; row < batch->rows; row++, key.length = 0) {
        row_bytes_write_keys(&key, batch->columns, batch->width, row);
        keep[row] = !state_has_key(state, buffer_bytes(&key));
    }
    return true;
}

/* The rows whose key may be another row's too. */
static Plan *possible_repeats(const Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    Plan *rows = self->fresh.rows;
    if (self->fresh.count <= FEW_ROWS || !self->keys.len)
        return rows;
    Expr *hash = key_hash(arena, op->node->keys);
    Plan *hashes = plan_project(arena, rows, VEC_OF(arena, Exprs, hash), VEC_OF(arena, Names, ""));
    Plan *groups = plan_aggregate(arena, hashes, hashes->outputs);
    Expr *one = expr_integer(arena, type_of(T_LONG), 1), *count = F("count", one);
    Expr *repeats = count ? F(">", plan_aggregate_output(arena, groups, count), one) : NULL;
    Expr *same = F("=", hash, groups->keys.items[0]);
    return repeats && same
               ? plan_join(arena, JOIN_SEMI, rows, plan_filter(arena, groups, repeats), same)
               : NULL;
}

/* The rows whose position among those of their key compares so with 1. */
static Plan *rows_by_position(const Operator *op, Plan *rows, Attributes order,
                              const char *comparison, Error *err)
{
    Arena *arena = op->binder->arena;
    Window *window = NEW(arena, Window, .partition = op->node->keys);
    EACH (column, order)
        if (*column)
            PUSH(arena, window->order, expr_sort(arena, expr_column(arena, *column), false));
    Expr *position = expr_call(arena, "row_number", (Exprs){ 0 });
    position->window = window;
    if (!rows || !(position = function_bind(op->binder, position, err)))
        return NULL;
    rows = plan_extend(arena, rows, position, "");
    Expr *holds = F(comparison, expr_column(arena, LAST(rows->outputs)),
                    expr_integer(arena, position->type, 1));
    return holds ? plan_filter(arena, rows, holds) : NULL;
}

static Plan *later_rows(const Operator *op, Error *err)
{
    const HeldRows *fresh = &((const StreamDedup *)op->self)->fresh;
    Attributes order =
        VEC_OF(op->binder->arena, Attributes, fresh->rows->scan->arrival, fresh->number);
    return rows_by_position(op, possible_repeats(op, err), order, ">", err);
}

/* The rows that do (JOIN_SEMI) or do not (JOIN_ANTI) have the key of a row of `known`. */
static Plan *match_keys(const Operator *op, JoinKind join, Plan *rows, Plan *known, Error *err)
{
    Arena *arena = op->binder->arena;
    Expr *same = expr_boolean(arena, true);
    for (int i = 0; known && i < op->node->keys.len; i++)
        same = F("and", same,
                 F("<=>", op->node->keys.items[i], expr_column(arena, known->outputs.items[i])));
    return known && same ? plan_join(arena, join, rows, known, same) : NULL;
}

static Plan *match_archive(const Operator *op, JoinKind join, Plan *rows, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    Plan *wanted = plan_rename(arena, plan_keep(arena, rows, self->keys));
    Attributes names = plan_rename(arena, wanted)->outputs;
    return match_keys(op, join, rows,
                      archive_find(op->binder, op->archives, names, names, wanted, err), err);
}

static bool add_repeats(const Operator *op, Plans *markings, Plan *repeats)
{
    Arena *arena = op->binder->arena;
    if (repeats)
        PUSH(arena, *markings,
             held_rows_mark(arena, &((const StreamDedup *)op->self)->fresh, repeats));
    return repeats;
}

static Plan *without_watermarks(Arena *arena, Plan *plan)
{
    if (plan->inputs.len != 1)
        return plan;
    plan = plan_copy(arena, plan);
    plan->inputs.items[0] = without_watermarks(arena, plan->inputs.items[0]);
    return plan->kind == PLAN_WATERMARK ? plan->inputs.items[0] : plan;
}

/* Shows the watermark the times of `input`, and rejects what is late of `rows`, which are the same
 * and can be read again. Returns the others. */
static Plan *reread_on_time(Operator *op, Plan *input, Plan *rows, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    Plans checks = VEC_OF(arena, Plans, input);
    if (self->event_time) {
        Expr *time = event_time_of(op->binder, self->event_time);
        Expr *is_late = F("<=", time, expr_integer(arena, time->type, op->late_until));
        Expr *is_on_time = F("or", F("isnull", time), F("not", is_late));
        if (!is_on_time)
            return NULL;
        PUSH(arena, checks,
             operator_drop_late(op, plan_filter(arena, rows, is_late), time, op->late_until));
        rows = plan_filter(arena, rows, is_on_time);
    }
    return held_rows_run(op->binder, checks, err) ? rows : NULL;
}

/* The first load of a table is not held, which would copy all its columns. Its first rows are found
 * from their keys, and read from the table again. */
static bool absorb_table(Operator *op, Plan *input, Plan *rows, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamDedup *self = op->self;
    if (!(rows = reread_on_time(op, input, rows, err)))
        return false;
    Attribute *arrival = plan_expose_arrival(arena, &rows),
              *address = plan_scans(arena, rows).items[0]->address;
    rows = rows_by_position(op, plan_expose(arena, rows, address),
                            VEC_OF(arena, Attributes, arrival, address), "=", err);
    if (!rows || !(rows = find_first_rows(arena, op->binder->session, rows, err)))
        return false;
    self->firsts = plan_keep(arena, rows, self->columns);
    return self->has_rows = true;
}

static bool append_key(void *data, Bytes key, [[maybe_unused]] int64_t time,
                       [[maybe_unused]] Bytes value)
{
    Batch *keys = data;
    for (int i = 0; i < keys->width; i++)
        key.data = row_bytes_read(key.data, &keys->columns[i]);
    keys->rows++;
    return true;
}

static Plan *keys_in_state(const Operator *op)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    const Type *schema = plan_schema(arena, &(Plan){ .outputs = self->keys });
    Batch *keys = batch_new(arena, schema);
    state_visit_until(op->state, STATE_FOREVER, append_key, keys);
    return plan_rows(arena, schema, keys);
}

/* For a cluster, to which the keys that have not expired are sent. */
static bool absorb_by_plans(Operator *op, Plan *input, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamDedup *self = op->self;
    Plan *rows = operator_rows_on_time(op, input, self->columns, self->event_time);
    Attribute *arrival = plan_expose_arrival(arena, &rows);
    int64_t count;
    if (!(rows = rows_by_position(op, rows, VEC_OF(arena, Attributes, arrival), "=", err)) ||
        !(rows = rows_hold(op->binder, plan_keep(arena, rows, self->columns), &count, err)))
        return false;
    self->has_rows = count;
    if (op->archives->files.len)
        rows = match_archive(op, JOIN_ANTI, rows, err);
    if (rows && !state_is_empty(op->state))
        rows = match_keys(op, JOIN_ANTI, rows, keys_in_state(op), err);
    return (self->firsts = rows);
}

static bool absorb(Operator *op, Plans inputs, Error *err)
{
    Arena *arena = op->binder->arena;
    StreamDedup *self = op->self;
    if (op->binder->session->remote)
        return absorb_by_plans(op, inputs.items[0], err);
    Plan *source = without_watermarks(arena, op->node->inputs.items[0]);
    if (state_is_empty(op->state) && !op->archives->files.len && self->keys.len &&
        first_rows_can_be_found(source))
        return absorb_table(op, inputs.items[0], source, err);
    Plan *rows = operator_rows_on_time(op, inputs.items[0], self->columns, self->event_time);
    if (!state_is_empty(op->state))
        rows = plan_observe(arena, rows, op->node->keys,
                            NEW(arena, Observer, drop_known_keys, op->state));
    if (!held_rows_keep(op->binder, rows, &self->fresh, err))
        return false;
    self->firsts = held_rows_pick(arena, &self->fresh, self->fresh.rows, false);
    self->has_rows = self->fresh.count;
    Plans markings = { 0 };
    return (self->fresh.count < 2 || add_repeats(op, &markings, later_rows(op, err))) &&
           (!self->fresh.count || !op->archives->files.len ||
            add_repeats(op, &markings, match_archive(op, JOIN_SEMI, self->fresh.rows, err))) &&
           held_rows_run(op->binder, markings, err);
}

static Plan *emit(Operator *op, [[maybe_unused]] Error *err)
{
    return operator_output(op, ((const StreamDedup *)op->self)->firsts);
}

/* Sees the keys, and then the event time if they expire. Without one, a key that is kept within the
 * watermark counts from 1970, as in Spark. */
static bool remember_keys(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    const Operator *op = data;
    const StreamDedup *self = op->self;
    const Column *times = batch->columns + self->keys.len;
    int64_t untimed =
        op->node->deduplication == DEDUPLICATE_WITHIN ? self->lifetime : STATE_FOREVER;
    g_auto(Buffer) key = { 0 };
    for (int64_t row = 0; row < batch->rows; row++, key.length = 0) {
        int64_t expiry = self->expires && !column_is_null(times, row)
                             ? state_time_after(VALUES(int64_t, times)[row], self->lifetime)
                             : untimed;
        if (self->expires && expiry <= op->evict_until)
            continue;
        row_bytes_write_keys(&key, batch->columns, self->keys.len, row);
        state_put(op->state, buffer_bytes(&key), expiry, (Bytes){ "", 0 });
    }
    return true;
}

/* Less the keys that remember_keys() would pass over. */
static Plan *unexpired(const Operator *op, Plan *keys, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    Expr *time = expr_column(arena, LAST(keys->outputs));
    Expr *lasts = F("or", F("isnull", time),
                    F(">", F("unix_micros", time),
                      expr_integer(arena, type_of(T_LONG), op->evict_until - self->lifetime)));
    return lasts ? plan_filter(arena, keys, lasts) : NULL;
}

static bool settle(Operator *op, Error *err)
{
    Arena *arena = op->binder->arena;
    const StreamDedup *self = op->self;
    if (self->expires)
        state_expire(op->state, op->evict_until);
    if (!self->has_rows)
        return true;
    Plan *keys = plan_keep(arena, self->firsts, self->keys);
    if (self->archives) {
        op->archives->added = keys;
        return true;
    }
    if (self->expires) {
        PUSH(arena, keys->exprs, event_time_of(op->binder, self->event_time));
        PUSH(arena, keys->outputs, attribute_new(arena, "", LAST(keys->exprs)->type));
    }
    if (self->expires && op->binder->session->remote && !(keys = unexpired(op, keys, err)))
        return false;
    return exec_stream(op->binder->session, keys, remember_keys, op, err);
}

const OperatorKind dedup_operator = { "a deduplication", matches, prepare, absorb, emit, settle };
