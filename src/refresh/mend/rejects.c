/* A row that an expectation dropped is stored with its number, and gets its file and line only when
 * it is read, so that a run spends nothing on them. */
#include "refresh/mend/rejects.h"

#include "bind/function.h"
#include "exec/exec.h"
#include "refresh/mend/trace.h"
#include "refresh/rows.h"
#include "refresh/stream/stateful.h"
#include "refresh/view/fold.h"

/* A state does not list them, so they are the Parquet files that nothing else claims. */
Names rejects_files(Arena *arena, const FlowState *state)
{
    Names claimed = fold_files(arena, state), files = { 0 };
    PUSH_ALL(arena, claimed, stateful_files(arena, state));
    EACH (file, state->side_files)
        if (names_find(claimed, *file) < 0 && g_str_has_suffix(*file, ".parquet"))
            PUSH(arena, files, *file);
    return files;
}

typedef struct Visit {
    RejectTest *test;
    void *data;
    int64_t count;
    RejectedRows *kept; /* or NULL */
} Visit;

static bool visit_rows(void *data, const Batch *batch, Error *err)
{
    Visit *visit = data;
    g_autoptr(Arena) arena = arena_new();
    for (int64_t at = 0; at < batch->rows; at++) {
        RejectedRow row = rejected_row_at(arena, batch, at);
        if (visit->test(visit->data, &row))
            visit->count++;
        else if (!rejected_add(visit->kept, &row, err))
            return false;
    }
    return true;
}

static bool visit_files(const FlowBatch *batch, Names files, Visit *visit, Error *err)
{
    if (!files.len)
        return true;
    Plan *rows = side_scan(batch->binder, batch->target->location, rejected_schema(batch->arena),
                           files, err);
    return rows && exec_stream(batch->flow->session, rows, visit_rows, visit, err);
}

bool rejects_count(const FlowBatch *batch, RejectTest *test, void *data, int64_t *count, Error *err)
{
    Visit visit = { test, data };
    bool done = visit_files(batch, rejects_files(batch->arena, batch->previous), &visit, err);
    *count = visit.count;
    return done;
}

bool rejects_drop(FlowBatch *batch, RejectTest *test, void *data, RejectedRows *rejected,
                  Error *err)
{
    Names files = batch->rejected_files;
    batch->rejected_files = (Names){ 0 };
    return visit_files(batch, files, &(Visit){ test, data, .kept = rejected }, err);
}

typedef struct Locating {
    Trace *trace;
    const FlowOrigins *origins;
    Batch *places; /* number, file and line */
} Locating;

static bool locate_numbers(void *data, const Batch *numbers, [[maybe_unused]] Error *err)
{
    const Locating *locating = data;
    Column *places = locating->places->columns;
    for (int64_t row = 0; row < numbers->rows; row++) {
        if (column_is_null(numbers->columns, row))
            continue;
        int64_t number = VALUES(int64_t, numbers->columns)[row];
        TraceEnd end = trace_follow(locating->trace, locating->origins, number);
        if (!end.stretch || end.stretch->table_id)
            continue;
        g_autofree char *file = g_utf8_make_valid(end.stretch->shown, -1);
        column_append_integer(&places[0], number);
        column_append_string(&places[1], file);
        if (end.row)
            column_append_integer(&places[2], end.row);
        else
            column_append_null(&places[2]);
        locating->places->rows++;
    }
    return true;
}

static Plan *with_places(Binder *binder, Plan *rows, Trace *trace, const FlowOrigins *origins,
                         Error *err)
{
    Arena *arena = binder->arena;
    const Type *schema =
        type_struct(arena, VEC_OF(arena, Fields, { "number", type_of(T_LONG) },
                                  { "file", type_of(T_STRING) }, { "line", type_of(T_LONG) }));
    Locating locating = { trace, origins, batch_new(arena, schema) };
    Attribute *number = LAST(rows->outputs);
    Plan *numbers =
        plan_above(arena, PLAN_DISTINCT, plan_keep(arena, rows, VEC_OF(arena, Attributes, number)));
    if (!exec_stream(binder->session, numbers, locate_numbers, &locating, err))
        return NULL;
    if (!locating.places->rows)
        return rows;
    Plan *places = plan_rows(arena, schema, locating.places);
    Exprs values = expr_columns(arena, rows->outputs);
    EACH (value, values) {
        Attribute *found = plan_output(places, (*value)->attribute->name);
        if (found &&
            !(*value = FUNCTION(binder, err, "coalesce", *value, expr_column(arena, found))))
            return NULL;
    }
    Expr *same = FUNCTION(binder, err, "=", expr_column(arena, number),
                          expr_column(arena, places->outputs.items[0]));
    return same ? plan_project(arena, plan_join(arena, JOIN_LEFT, rows, places, same), values,
                               type_field_names(arena, rejected_schema(arena)))
                : NULL;
}

static Plan *rows_of_flow(Binder *binder, const DeltaSnapshot *table, const FlowState *state,
                          Trace *trace, Error *err)
{
    Arena *arena = binder->arena;
    Names files = rejects_files(arena, state);
    const FlowOrigins *origins = origins_load(arena, binder->session, table, state, err);
    Plan *rows =
        origins ? side_scan(binder, table->location, rejected_schema(arena), files, err) : NULL;
    if (rows && origins->stretches.len)
        rows = with_places(binder, rows, trace, origins, err);
    return rows ? plan_keep(arena, rows, (Attributes){ rows->outputs.items, rows->outputs.len - 1 })
                : NULL;
}

Plan *flow_rejected_rows(Binder *binder, const DeltaSnapshot *table, Error *err)
{
    if (!state_recheck_files(table->location, err))
        return NULL;
    Arena *arena = binder->arena;
    Trace *trace = trace_new(arena, binder->session);
    Names flows = state_flows(arena, table);
    Plans parts = { 0 };
    EACH (flow, flows) {
        if (strcmp(*flow, CDC_MEMORY) == 0)
            continue;
        const FlowState *state = state_load(arena, table, *flow, err);
        if (!state)
            return NULL;
        if (!rejects_files(arena, state).len)
            continue;
        PUSH(arena, parts, rows_of_flow(binder, table, state, trace, err));
        if (!LAST(parts))
            return NULL;
    }
    return rows_union_all(arena, parts)
               ?: rejected_scan(binder, table->location, (Names){ 0 }, err);
}
