#include "exec/direct_read.h"

#include "source/parquet_rows.h"
#include "store/remote.h"

static bool is_computed(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind != EXPR_COLUMN || type_is_nested(expr->type);
}

bool reads_directly(const Plan *plan)
{
    enum { MOST_FILES = 200 }; /* our reader takes all their footers before the first row */
    const Plan *below = plan;
    while (below->kind == PLAN_PROJECT ? !plan_any_expr(below, is_computed, NULL)
                                       : below->kind == PLAN_LIMIT && !below->offset)
        below = below->inputs.items[0];
    const Scan *scan = below->scan;
    return plan->outputs.len && scan && scan->snapshot &&
           !store_is_remote(scan->snapshot->location) && delta_scan_files(scan).len <= MOST_FILES;
}

static void *id_of(const Attribute *column)
{
    return GINT_TO_POINTER(column->id);
}

/* Maps the id of each of the plan's columns to its field of the source, counted from 1. */
static GHashTable *trace_columns(const DirectRead *read, const Plan *plan)
{
    if (plan->kind == PLAN_LIMIT)
        return trace_columns(read, plan->inputs.items[0]);
    GHashTable *fields = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) below = plan->scan ? NULL : trace_columns(read, plan->inputs.items[0]);
    for (int i = 0; plan->scan && i < read->columns.len; i++)
        g_hash_table_insert(fields, id_of(read->columns.items[i]), GINT_TO_POINTER(i + 1));
    for (int i = 0; !plan->scan && i < plan->exprs.len; i++)
        g_hash_table_insert(fields, id_of(plan->outputs.items[i]),
                            g_hash_table_lookup(below, id_of(plan->exprs.items[i]->attribute)));
    return fields;
}

static int64_t limit_of(const Plan *plan)
{
    int64_t below = plan->scan ? INT64_MAX : limit_of(plan->inputs.items[0]);
    return plan->limit ? MIN(below, (int64_t)plan->limit->value.integer) : below;
}

bool direct_read_run(const DirectRead *read, const Duck *duck, BatchHandler *handle, void *data,
                     Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GHashTable) by_id = trace_columns(read, read->plan);
    int64_t left = limit_of(read->plan);
    Attributes outputs = read->plan->outputs;
    int *fields = NEW_ARRAY(arena, int, outputs.len);
    bool *wanted = NEW_ARRAY(arena, bool, read->columns.len);
    for (int i = 0; i < outputs.len; i++) {
        fields[i] = GPOINTER_TO_INT(g_hash_table_lookup(by_id, id_of(outputs.items[i]))) - 1;
        if (fields[i] < 0)
            return fail(err, "INTERNAL_ERROR", NOWHERE, "the scan lacks column %d", i + 1);
        wanted[fields[i]] = true;
    }
    void *state = read->source->start(read->source->data, arena, wanted), *local = NULL;
    Batch shown = { 0, outputs.len, NEW_ARRAY(arena, Column, outputs.len) };
    for (unsigned seen = duck_interruptions(duck); left > 0; left -= shown.rows) {
        const Batch *batch;
        if (!duck_check_interrupted(duck, seen, err) ||
            !read->source->next(state, arena, &local, &batch, err))
            return false;
        if (!batch)
            return true;
        shown.rows = MIN(batch->rows, left);
        for (int i = 0; i < shown.width; i++) {
            shown.columns[i] = batch->columns[fields[i]];
            shown.columns[i].rows = shown.rows;
        }
        if (shown.rows && !handle(data, &shown, err))
            return false;
    }
    return true;
}
