#include "refresh/mend/row_sets.h"

#include "bind/function.h"
#include "bind/provenance.h"
#include "exec/exec.h"
#include "refresh/rows.h"

#define COPY_NUMBER "_lochan_copy"

Plan *rows_picked(Binder *binder, const char *name, const DeltaSnapshot *table, DeltaFiles files,
                  Error *err)
{
    DeltaSnapshot *part = arena_copy(binder->arena, table, sizeof *table);
    part->files = files;
    return bind_delta_scan(binder, &(Plan){ PLAN_TABLE }, name, part, err);
}

static bool keep_arrivals(void *data, [[maybe_unused]] void **local, const Batch *batch, bool *keep,
                          [[maybe_unused]] Error *err)
{
    for (int64_t row = 0; row < batch->rows; row++)
        keep[row] = ranges_contain(*(Ranges *)data, VALUES(int64_t, batch->columns)[row]);
    return true;
}

Plan *rows_arriving_in(Arena *arena, Plan *rows, Ranges arrivals)
{
    Attribute *arrival = plan_expose_arrival(arena, &rows);
    return plan_observe(
        arena, rows, VEC_OF(arena, Exprs, expr_column(arena, arrival)),
        NEW(arena, Observer, keep_arrivals, arena_copy(arena, &arrivals, sizeof arrivals)));
}

typedef struct Collecting {
    Arena *arena;
    int64_t shift;
    Ranges arrivals;
} Collecting;

static bool collect_arrivals(void *data, const Batch *batch, [[maybe_unused]] Error *err)
{
    Collecting *collecting = data;
    for (int64_t row = 0; row < batch->rows; row++) {
        int64_t arrival = VALUES(int64_t, batch->columns)[row] + collecting->shift;
        ranges_add(collecting->arena, &collecting->arrivals, arrival, arrival + 1);
    }
    return true;
}

bool rows_collect_arrivals(const FlowBatch *batch, Plan *rows, int64_t shift, Ranges *arrivals,
                           Error *err)
{
    Arena *arena = batch->arena;
    if (!rows)
        return false;
    if (!(rows = plan_with_arrival(arena, rows)))
        return true;
    Collecting collecting = { arena_child(arena), shift };
    rows = plan_keep(arena, rows, VEC_OF(arena, Attributes, LAST(rows->outputs)));
    if (!exec_stream(batch->flow->session, rows, collect_arrivals, &collecting, err))
        return false;
    PUSH_ALL(arena, *arrivals, collecting.arrivals);
    ranges_settle(arrivals);
    return true;
}

static Plan *drop_observer(Plan *node, void *arena)
{
    return node->kind == PLAN_OBSERVE ? rows_unchecked(arena, node->inputs.items[0]) : NULL;
}

Plan *rows_unchecked(Arena *arena, Plan *plan)
{
    return rows_rewrite(arena, plan, drop_observer, arena);
}

Names rows_shared_columns(Arena *arena, const Plan *rows, const Plan *stored)
{
    Names names = { 0 };
    EACH (each, rows->outputs) {
        const Type *type = (*each)->type;
        const Attribute *other = plan_output(stored, (*each)->name);
        const char *metadata = other && other->declared ? other->declared->metadata : NULL;
        if (other && type_equal(other->type, type) && !type_contains(type, T_MAP) &&
            !type_contains(type, T_VARIANT) && !(metadata && strstr(metadata, "delta.identity.")))
            PUSH(arena, names, (*each)->name);
    }
    return names;
}

/* The clock, chance, or a table that is only joined, which may have changed. */
static bool is_unsteady(const Origin *origin, Scans all, Scans followed)
{
    bool is_joined = false;
    EACH (scan, all)
        is_joined |=
            followed.len && !g_strcmp0((*scan)->name, origin->place) && !(*scan)->streaming;
    EACH (scan, followed)
        is_joined &= g_strcmp0((*scan)->name, origin->place) != 0;
    return !origin->place || is_joined;
}

Names rows_steady_columns(Arena *arena, const Plan *rows, const Plan *stored)
{
    Names shared = rows_shared_columns(arena, rows, stored), steady = { 0 };
    Scans all = plan_scans(arena, rows), followed = plan_arrival_scans(arena, rows);
    const Provenance *provenance = provenance_trace(arena, rows);
    EACH (column, provenance->columns) {
        bool is_steady = names_find(shared, column->name) >= 0;
        EACH (origin, column->origins)
            is_steady &= !is_unsteady(origin, all, followed);
        if (is_steady)
            PUSH(arena, steady, column->name);
    }
    return steady;
}

static Plan *with_copy_number(Binder *binder, Plan *rows, Names columns, Error *err)
{
    Arena *arena = binder->arena;
    if (!rows)
        return NULL;
    Exprs keys = rows_named(arena, rows, columns)->exprs;
    Expr *number = expr_call(arena, "row_number", (Exprs){ 0 });
    number->window = NEW(arena, Window, .partition = keys,
                         .order = VEC_OF(arena, Exprs, expr_sort(arena, keys.items[0], false)));
    number = function_bind(binder, number, err);
    return number ? plan_extend(arena, rows, number, COPY_NUMBER) : NULL;
}

Plan *rows_paired(Binder *binder, JoinKind join, Plan *left, Plan *right, Names columns, Error *err)
{
    Arena *arena = binder->arena;
    if (!left || !right)
        return NULL;
    if (!columns.len)
        return fail_unsupported(err, NOWHERE, "telling rows apart that have no column to compare");
    Attributes outputs = left->outputs;
    Names compared = VEC_COPY(arena, columns);
    PUSH(arena, compared, COPY_NUMBER);
    if (join == JOIN_SEMI) /* so that only those are sorted */
        left = rows_match(binder, JOIN_SEMI, left, right, columns, err);
    Plan *rows = rows_match(binder, join, with_copy_number(binder, left, columns, err),
                            with_copy_number(binder, right, columns, err), compared, err);
    return rows ? plan_keep(arena, rows, outputs) : NULL;
}
