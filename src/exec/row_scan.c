#include "exec/row_scan.h"

typedef struct RowCursor {
    const Scan *scan;
    int64_t next;
    Batch *part; /* the values that cannot be shown where they are, and the arrival */
    Batch view;
} RowCursor;

Plan *plan_picked_rows(Arena *arena, const Type *schema, const Batch *rows,
                       const int32_t *const *picks)
{
    Plan *plan = plan_rows(arena, schema, rows);
    plan->scan->picks = picks;
    return plan;
}

static void *start_rows(void *data, Arena *arena, [[maybe_unused]] const bool *wanted)
{
    const Scan *scan = data;
    Fields fields = { 0 };
    for (int i = 0; i < scan->rows->width; i++)
        PUSH(arena, fields, (Field){ "", scan->rows->columns[i].type });
    PUSH(arena, fields, (Field){ "", type_of(T_LONG) });
    return NEW(arena, RowCursor, scan, .part = batch_new(arena, type_struct(arena, fields)),
               .view = { 0, fields.len, NEW_ARRAY(arena, Column, fields.len) });
}

static Column view_rows(const Column *from, const int32_t *picks, int64_t first, int64_t count,
                        Column *room)
{
    if (picks)
        column_append_picked(room, from, picks + first, count);
    else if (type_is_nested(from->type))
        for (int64_t row = first; row < first + count; row++)
            column_append_from(room, from, row);
    else
        return (Column){ from->type, count, VALUES(char, from) + first * type_width(from->type),
                         from->validity ? from->validity + first / 64 : NULL };
    return *room;
}

static bool next_rows(void *state, [[maybe_unused]] Arena *arena, [[maybe_unused]] void **local,
                      const Batch **batch, [[maybe_unused]] Error *err)
{
    RowCursor *cursor = state;
    const Scan *scan = cursor->scan;
    int64_t first = cursor->next, count = MIN(scan->rows->rows - first, BATCH_ROWS);
    cursor->next += count;
    cursor->view.rows = count;
    *batch = count ? &cursor->view : NULL;
    batch_clear(cursor->part);
    for (int i = 0; count && i < scan->rows->width; i++)
        cursor->view.columns[i] =
            view_rows(&scan->rows->columns[i], scan->picks ? scan->picks[i] : NULL, first, count,
                      &cursor->part->columns[i]);
    Column *arrival = &cursor->part->columns[scan->rows->width];
    for (int64_t row = first; row < cursor->next; row++)
        APPEND(int64_t, arrival, row);
    cursor->view.columns[scan->rows->width] = *arrival;
    return true;
}

void emit_row_scan(Emitter *out, const Plan *plan)
{
    Plan columns = { .outputs = VEC_COPY(out->arena, plan->outputs) };
    PUSH(out->arena, columns.outputs, plan->scan->arrival);
    BatchSource source = { plan_schema(out->arena, &columns),
                           plan->scan->rows->rows,
                           .max_threads = 1,
                           start_rows,
                           next_rows,
                           plan->scan };
    emit_batch_source(out, &source, columns.outputs);
}
