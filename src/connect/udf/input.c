/* connect/udf/input.c: finds where batches and groups end, and encodes them. */
#include "connect/udf/input.h"

#include "arrow/ipc.h"
#include "base/zone.h"

#include <math.h>

enum { USUAL_ROWS = 10000, MOST_BYTES = 64 << 20, MOST_GROUPS = 1024 };

typedef struct Table {
    int first_column;
    IpcEncoder *rows;
    GString *ends;
} Table;

struct UdfInput {
    UdfInputHandler *handle;
    void *data;
    int64_t most_rows;
    VEC(Table) tables;
    /* With groups: */
    IpcEncoder *keys;
    Batch *last_key; /* of the group that is open; has no rows before the first */
    int64_t groups_sent;
};

static bool is_grouped(const Plan *apply)
{
    return apply->condition;
}

Plan *udf_input_query(Arena *arena, const Plan *apply)
{
    Exprs columns = VEC_COPY(arena, apply->keys);
    if (is_grouped(apply))
        PUSH(arena, columns, apply->condition);
    Plan *sorted = plan_above(arena, PLAN_SORT, apply->inputs.items[0]);
    for (int i = 0; i < apply->keys.len + (apply->rows.len > 1); i++)
        PUSH(arena, sorted->order, expr_sort(arena, columns.items[i], false));
    PUSH_ALL(arena, sorted->order, apply->order);
    Plan *rows = sorted->order.len ? sorted : apply->inputs.items[0];
    EACH (table, apply->rows)
        PUSH_ALL(arena, columns, *table);
    Attributes outputs = { 0 };
    EACH (column, columns)
        PUSH(arena, outputs, (*column)->attribute);
    return plan_rename(arena, plan_keep(arena, rows, outputs));
}

static const Type *schema_of(Arena *arena, Exprs columns)
{
    Fields fields = { 0 };
    EACH (column, columns)
        PUSH(arena, fields, (Field){ (*column)->attribute->name, (*column)->type });
    return type_struct(arena, fields);
}

static int64_t rows_per_batch(const Session *session)
{
    const char *set = options_get(session->conf, "spark.sql.execution.arrow.maxRecordsPerBatch");
    int64_t rows = set ? g_ascii_strtoll(set, NULL, 10) : USUAL_ROWS;
    return rows > 0 ? MIN(rows, INT32_MAX) : INT32_MAX;
}

UdfInput *udf_input_new(Arena *arena, const Plan *apply, const Session *session,
                        UdfInputHandler *handle, void *data)
{
    const char *zone = zone_id(session->zone);
    UdfInput *input = NEW(arena, UdfInput, handle, data, rows_per_batch(session));
    int column = apply->keys.len + is_grouped(apply);
    EACH (table, apply->rows) {
        PUSH(arena, input->tables,
             (Table){ column, ipc_encoder_new(arena, schema_of(arena, *table), zone),
                      arena_string(arena) });
        column += table->len;
    }
    if (is_grouped(apply)) {
        input->keys = ipc_encoder_new(arena, schema_of(arena, apply->keys), zone);
        input->last_key = batch_new(arena, schema_of(arena, apply->keys));
    }
    return input;
}

static void append_stream(GString *frames, IpcEncoder *encoder)
{
    size_t length;
    const char *stream = ipc_encoder_finish(encoder, &length);
    frame_append(frames, FRAME_PART, stream, length);
}

static bool hand_over(UdfInput *input, Error *err)
{
    GString *frames = g_string_new(NULL);
    if (input->keys) {
        input->groups_sent += ipc_encoder_rows(input->keys);
        append_stream(frames, input->keys);
    }
    EACH (table, input->tables) {
        if (input->keys)
            frame_append(frames, FRAME_PART, table->ends->str, table->ends->len);
        g_string_truncate(table->ends, 0);
        append_stream(frames, table->rows);
    }
    frame_append(frames, FRAME_MORE, "", 0);
    return input->handle(input->data, frames, err);
}

/* The first inputs have a group each, so that a few costly groups still reach every core. */
static bool is_full(const UdfInput *input)
{
    int64_t rows = 0;
    size_t bytes = 0;
    EACH (table, input->tables) {
        rows += ipc_encoder_rows(table->rows);
        bytes += ipc_encoder_bytes(table->rows);
    }
    return rows >= input->most_rows || bytes >= MOST_BYTES ||
           (input->keys &&
            ipc_encoder_rows(input->keys) > MIN(input->groups_sent / 8, MOST_GROUPS));
}

static bool add_batches(UdfInput *input, const Batch *batch, Error *err)
{
    IpcEncoder *rows = input->tables.items[0].rows;
    for (int64_t first = 0, end; first < batch->rows; first = end) {
        end = MIN(batch->rows, first + input->most_rows - ipc_encoder_rows(rows));
        if (!ipc_encoder_add_rows(rows, batch, first, end, err) ||
            (is_full(input) && !hand_over(input, err)))
            return false;
    }
    return true;
}

/* As grouping compares: NULL equals NULL, NaN equals NaN, and the zeros are one. */
static bool same_value(const Column *a, int64_t i, const Column *b, int64_t j)
{
    const Type *type = a->type;
    if (column_is_null(a, i) || column_is_null(b, j))
        return column_is_null(a, i) && column_is_null(b, j);
    if (type_is_text(type)) {
        Bytes x = column_bytes(a, i), y = column_bytes(b, j);
        return x.length == y.length && memcmp(x.data, y.data, x.length) == 0;
    }
    if (type->kind == T_FLOAT || type->kind == T_DOUBLE) {
        double x = column_real(a, i), y = column_real(b, j);
        return x == y || (isnan(x) && isnan(y));
    }
    if (!type_is_nested(type))
        return column_integer(a, i) == column_integer(b, j);
    bool same = true;
    if (type->element) {
        Slice x = VALUES(Slice, a)[i], y = VALUES(Slice, b)[j];
        same = x.length == y.length;
        for (uint64_t k = 0; same && k < x.length; k++)
            same = same_value(a->children, x.offset + k, b->children, y.offset + k);
    }
    for (int k = 0; same && k < type->fields.len; k++)
        same = same_value(&a->children[k], i, &b->children[k], j);
    return same;
}

static bool in_open_group(const UdfInput *input, const Batch *batch, int64_t row)
{
    const Batch *key = input->last_key;
    bool same = key->rows;
    for (int i = 0; same && i < key->width; i++)
        same = same_value(&key->columns[i], 0, &batch->columns[i], row);
    return same;
}

static void close_group(UdfInput *input)
{
    EACH (table, input->tables) {
        int64_t end = ipc_encoder_rows(table->rows);
        g_string_append_len(table->ends, (const char *)&end, sizeof end);
    }
    batch_clear(input->last_key);
}

static bool open_group(UdfInput *input, const Batch *batch, int64_t row, Error *err)
{
    Batch *key = input->last_key;
    if (key->rows) {
        close_group(input);
        if (is_full(input) && !hand_over(input, err))
            return false;
    }
    for (int i = 0; i < key->width; i++)
        column_append_from(&key->columns[i], &batch->columns[i], row);
    key->rows = 1;
    return ipc_encoder_add(input->keys, key, err);
}

static bool add_groups(UdfInput *input, const Batch *batch, Error *err)
{
    const bool *is_second = batch->columns[input->last_key->width].values;
    for (int64_t first = 0, end; first < batch->rows; first = end) {
        if (!in_open_group(input, batch, first) && !open_group(input, batch, first, err))
            return false;
        end = first + 1;
        while (end < batch->rows && is_second[end] == is_second[first] &&
               in_open_group(input, batch, end))
            end++;
        const Table *table = &input->tables.items[is_second[first]];
        Batch columns = { .columns = batch->columns + table->first_column };
        if (!ipc_encoder_add_rows(table->rows, &columns, first, end, err))
            return false;
    }
    return true;
}

bool udf_input_add(void *input, const Batch *batch, Error *err)
{
    return (((UdfInput *)input)->keys ? add_groups : add_batches)(input, batch, err);
}

bool udf_input_flush(UdfInput *input, Error *err)
{
    if (!ipc_encoder_rows(input->keys ?: input->tables.items[0].rows))
        return true;
    if (input->keys)
        close_group(input);
    return hand_over(input, err);
}
