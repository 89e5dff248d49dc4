#include "refresh/view/incremental.h"

#include "bind/function.h"
#include "plan/terms.h"
#include "refresh/rows.h"
#include "refresh/view/clock.h"
#include "refresh/view/net.h"
#include "write/lookup.h"

typedef VEC(int) Positions;

struct Incremental {
    FlowBatch *batch;
    Arena *arena;
    const Part *root; /* the table's columns, and then the arrival if the query has one */
    int width;        /* of the table */
    bool *compared;   /* for each output of the root */
    /* The keyed part that all of the change comes from, or NULL; and the columns that hold its
     * keys, if all of them reach the table. */
    const Part *top;
    Positions keys;
    bool keeps_firsts; /* as Changes has it */
    bool checks_top;   /* expectations stand above it */
};

/* The input that all of an unkeyed part's change comes from, row by row; else NULL. */
static const Part *sole_source(const Part *part)
{
    if (part->history || part->plan->kind == PLAN_SET || part->plan->kind == PLAN_LIMIT)
        return NULL;
    if (part->plan->kind != PLAN_JOIN)
        return part->inputs.len ? part->inputs.items[0] : NULL;
    int lead = part_leading_input(part);
    return part->inputs.items[!lead]->changed ? NULL : part->inputs.items[lead];
}

/* Rewrites those of `columns` that are outputs of the plan as what a projection computes. */
static void look_through(Arena *arena, const Plan *plan, Exprs columns)
{
    Exprs outputs = expr_columns(arena, plan->outputs);
    EACH (column, columns) {
        int position = plan->kind == PLAN_PROJECT ? exprs_find(outputs, *column) : -1;
        if (position >= 0)
            *column = plan->exprs.items[position];
    }
}

/* Delta stores an empty partition value as NULL, so such a column may not hold the key itself. */
static bool holds_key(const Incremental *view, int position)
{
    const DeltaMetadata *metadata = view->batch->metadata;
    const Field *field = &metadata->schema->fields.items[position];
    return view->compared[position] && !(type_is_text(field->type) &&
                                         names_find(metadata->partition_columns, field->name) >= 0);
}

static bool keeps_firsts(const Part *part, Exprs ones)
{
    const Expr *call = part_sole_window(part);
    return call && expr_is_call(call, "row_number") && exprs_find(ones, call) >= 0 &&
           !part->inputs.items[0]->loses && !plan_any_expr(part->plan, expr_is_subquery, NULL);
}

static void find_top(Incremental *view)
{
    Arena *arena = view->arena;
    const Part *part = view->root;
    Exprs columns = expr_columns(arena, (Attributes){ part->plan->outputs.items, view->width });
    Exprs ones = { 0 };
    for (; part; part = sole_source(part)) {
        look_through(arena, part->plan, columns);
        look_through(arena, part->plan, ones);
        if (part->check) /* it is to see the other rows too */
            ones.len = 0;
        else if (part->plan->kind == PLAN_FILTER)
            PUSH_ALL(arena, ones, condition_ones(arena, part->plan->condition));
        view->checks_top |= part->check != NULL;
        if (part->keyed)
            break;
    }
    if (!part || !part->changed || part->plan->kind == PLAN_JOIN)
        return;
    view->top = part;
    Exprs keys = part->plan->kind == PLAN_SET ? expr_columns(arena, part->plan->outputs)
                                              : part->keys.items[0];
    EACH (key, keys) {
        int position = exprs_find(columns, *key);
        if (position < 0 || !holds_key(view, position)) {
            view->keys.len = 0;
            return;
        }
        PUSH(arena, view->keys, position);
    }
    view->keeps_firsts = view->keys.len && keeps_firsts(part, ones);
}

Incremental *incremental_new(FlowBatch *batch, Histories histories, Error *err)
{
    Arena *arena = batch->arena;
    Plan *with_arrival = plan_with_arrival(arena, batch->rows);
    Plan *rows = with_arrival ? with_arrival : batch->rows;
    const Part *root = parts_of(batch->binder, rows, histories, err);
    if (!root)
        return NULL;
    Incremental *view = NEW(arena, Incremental, batch, arena, root, batch->rows->outputs.len,
                            NEW_ARRAY(arena, bool, rows->outputs.len));
    ClockTrace clock = clock_trace(arena, rows);
    for (int i = 0; i < view->width; i++)
        view->compared[i] = !clock_is_stamp(&clock, rows->outputs.items[i]);
    find_top(view);
    return view;
}

const char *incremental_obstacle(const Incremental *view)
{
    if (view->root->loses && !memchr(view->compared, true, view->width))
        return "all of its columns come from the clock";
    return parts_obstacle(view->root, view->keys.len ? view->top : NULL);
}

bool incremental_may_remove(const Incremental *view)
{
    return view->root->loses;
}

Technique incremental_technique(const Incremental *view)
{
    if (!view->top)
        return TECHNIQUE_USUAL;
    return view->top->plan->kind == PLAN_PROJECT ? TECHNIQUE_WINDOW : TECHNIQUE_AGGREGATE;
}

/* Whether the old rows of the keys that changed are better read from the table than computed. */
static bool reads_old_rows(const Incremental *view)
{
    const Part *top = view->top;
    if (!view->keys.len)
        return false;
    if (view->keeps_firsts || top->inexact || (top->unrepeatable && !part_only_numbers(top)))
        return true;
    if (top->plan->kind != PLAN_AGGREGATE && !top->inputs.items[0]->loses && top->inputs.len == 1)
        return false;
    /* Rows of the table come too late to keep those that stay from being counted again. */
    return top->unrepeatable || !view->checks_top;
}

static Exprs columns_at(Arena *arena, const Plan *rows, Positions positions)
{
    Exprs columns = { 0 };
    EACH (position, positions)
        PUSH(arena, columns, expr_column(arena, rows->outputs.items[*position]));
    return columns;
}

/* The table's rows that have the wanted values in those columns, with their addresses. */
static Plan *find_stored(const Incremental *view, TableWrite *write, Positions columns,
                         Plan *wanted, Error *err)
{
    Arena *arena = view->arena;
    Attribute *address;
    Plan *table = write_scan(write, &address, err);
    if (!table)
        return NULL;
    Exprs outputs = expr_columns(arena, table->outputs);
    PUSH(arena, outputs, expr_column(arena, address));
    table = rows_values(arena, table, outputs);
    return lookup_rows(view->batch->binder, table, columns_at(arena, table, columns), wanted, err);
}

/* Rows of the table as the root would give them. */
static Plan *as_removed(const Incremental *view, Plan *stored)
{
    Arena *arena = view->arena;
    Exprs columns = expr_columns(arena, stored->outputs);
    LAST(columns) = expr_null(arena, type_of(T_LONG));
    columns.len = view->root->plan->outputs.len;
    return rows_values(arena, stored, columns);
}

static Positions search_columns(const Incremental *view)
{
    Positions columns = { 0 };
    for (int i = 0; i < view->width && !view->keys.len; i++)
        if (view->compared[i] && !type_contains(view->root->plan->outputs.items[i]->type, T_MAP))
            PUSH(view->arena, columns, i);
    return view->keys.len ? view->keys : columns;
}

static void pair_by_key(const Incremental *view, TableWrite *write)
{
    Names names = { 0 };
    EACH (position, view->keys)
        PUSH(view->arena, names, view->batch->metadata->schema->fields.items[*position].name);
    if (names.len)
        write_pair_changes(write, names);
}

/* `stored` holds the rows to remove, or is NULL if they are yet to be looked for. */
static bool remove_rows(const Incremental *view, TableWrite *write, const Net *net, Plan *stored,
                        Error *err)
{
    Arena *arena = view->arena;
    Positions columns = search_columns(view);
    if (!columns.len)
        return fail(err, RECOMPUTE_NEEDED, NOWHERE, "it has no column by which to find a row");
    if (!stored) {
        Plan *gone = net_rows(arena, net, -1);
        Plan *wanted = rows_values(arena, gone, columns_at(arena, gone, columns));
        stored = find_stored(view, write, columns, wanted, err);
    }
    Plan *matches =
        stored ? net_match(view->batch->binder, net, stored, view->compared, err) : NULL;
    int64_t *count = &view->batch->result->rows_deleted;
    pair_by_key(view, write);
    return matches && write_delete(write, matches, count, err) &&
           (*count == net->lost ||
            fail(err, RECOMPUTE_NEEDED, NOWHERE, "a row that it should lose is not in its table"));
}

/* Replaces the last output. */
static Plan *with_last(Arena *arena, Plan *rows, int width, Expr *value)
{
    Exprs columns = expr_columns(arena, (Attributes){ rows->outputs.items, width });
    PUSH(arena, columns, value);
    return rows_values(arena, rows, columns);
}

/* The table's columns and a new arrival, which keeps the rows' order. A table's arrival grows with
 * each write by the range of that write's, so the range must not be that of the whole input: the
 * fresh rows keep their distances, and the `count` others that came before them close ranks. */
static Plan *rearrive(const Incremental *view, Change change, int64_t count)
{
    static const Function shift = { "shift", .sql = "$1 - $2 + $3" },
                          place = { "place",
                                    .sql = "CASE WHEN $1 >= $2 THEN $1 - $2 + $3 ELSE $4 - 1 END" };
    Arena *arena = view->arena;
    const Type *type = type_of(T_LONG);
    int width = view->width;
    bool has_arrival = view->root->plan->outputs.len > width;
    if (!has_arrival || !change.fresh || change.first_fresh < 0)
        change = (Change){ .added = rows_union(arena, change.fresh, change.added) };
    Expr *first = expr_integer(arena, type, change.first_fresh),
         *room = expr_integer(arena, type, count);
    Plan *fresh = change.fresh, *others = change.added;
    if (others) {
        Expr *arrival = expr_column(arena, LAST(others->outputs));
        Exprs order = VEC_OF(arena, Exprs, expr_sort(arena, arrival, false));
        others = rows_number(arena, others, (Exprs){ 0 }, has_arrival ? order : (Exprs){ 0 });
        Expr *rank = expr_column(arena, LAST(others->outputs));
        others = with_last(arena, others, width,
                           fresh ? APPLY(arena, &place, type, arrival, first, room, rank) : rank);
    }
    if (fresh)
        fresh = with_last(
            arena, fresh, width,
            APPLY(arena, &shift, type, expr_column(arena, LAST(fresh->outputs)), first, room));
    return rows_union(arena, fresh, others);
}

static bool append_rows(const Incremental *view, TableWrite *write, Change change, int64_t count,
                        Error *err)
{
    if (!change.fresh && !change.added)
        return true;
    Plan *rows = rearrive(view, change, count);
    for (int i = 0; i < view->width; i++) /* constraints are bound by name */
        rows->outputs.items[i]->name = view->batch->metadata->schema->fields.items[i].name;
    return write_append(write, plan_arriving_by_last(view->arena, rows), err);
}

static bool replace_firsts(const Incremental *view, TableWrite *write, Plan *keys, Change change,
                           Error *err)
{
    FlowResult *result = view->batch->result;
    if (keys) {
        Plan *displaced = find_stored(view, write, view->keys, keys, err);
        pair_by_key(view, write);
        if (!displaced || !write_delete(write, displaced, &result->rows_deleted, err))
            return false;
    }
    result->strategy = result->rows_deleted ? STRATEGY_REPLACE_BY_KEY : STRATEGY_APPEND;
    return append_rows(view, write, change, 0, err);
}

bool incremental_write(Incremental *view, Changes changes, TableWrite *write, Error *err)
{
    Arena *arena = view->arena;
    FlowBatch *batch = view->batch;
    changes.stored = reads_old_rows(view) ? view->top : NULL;
    changes.keeps_firsts = view->keeps_firsts;
    Change change;
    if (!changes_of(&changes, view->root, &change, err))
        return false;
    if (view->keeps_firsts)
        return replace_firsts(view, write, changes.stored_keys, change, err);
    Plan *stored = NULL;
    if (changes.stored_keys) {
        stored = find_stored(view, write, view->keys, changes.stored_keys, err);
        if (!(stored = rows_hold(batch->binder, stored, NULL, err)))
            return false;
        change.removed = as_removed(view, stored);
    }
    Net net = { 0 };
    if (change.removed) {
        if (!net_of(batch->binder, change.added, change.removed, view->compared, &net, err))
            return false;
        change.added = net_rows(arena, &net, 1);
    } else if (change.added && change.fresh &&
               !(change.added = rows_hold(batch->binder, change.added, &net.gained, err))) {
        return false;
    }
    if (net.lost > changes.most_rows)
        return fail(err, RECOMPUTE_NEEDED, NOWHERE, "too many of its rows change");
    batch->result->strategy = net.lost ? STRATEGY_REPLACE_BY_KEY : STRATEGY_APPEND;
    return (!net.lost || remove_rows(view, write, &net, stored, err)) &&
           append_rows(view, write, change, net.gained, err);
}
