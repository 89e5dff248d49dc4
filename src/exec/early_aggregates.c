/*   aggregate                  aggregate of the partial results
 *     joins, filters     =>      joins, filters
 *       table                      aggregate by each of its columns that those read
 *                                    table, with the filters that read it alone
 */
#include "exec/early_aggregates.h"

#include "bind/function.h"
#include "exec/narrowing.h"
#include "parquet/reader.h"
#include "plan/terms.h"
#include "store/remote.h"

enum { FEWEST_ROWS = 100000, FEWEST_ROWS_PER_GROUP = 16 };

typedef struct Star {
    Arena *arena;
    GTimeZone *zone;
    Plans path;      /* from the aggregate down to the node above `rows` */
    Plan *rows;      /* projections and filters of `scan` */
    Plan *scan;      /* the largest table */
    Attributes keys; /* the columns of `rows` that the path reads */
    Exprs own_terms; /* of the path's filters */
} Star;

static int64_t rows_of(const Plan *plan)
{
    return plan && plan->scan && plan->scan->snapshot
               ? delta_row_estimate(delta_scan_files(plan->scan))
               : 0;
}

static bool is_unsteady(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_reads_other_rows(expr, NULL) || (expr->flags & (CALL_RANDOM | CALL_ROUTINE));
}

static bool is_row_by_row(const Plan *plan)
{
    return (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER) &&
           !plan_any_expr(plan, is_unsteady, NULL);
}

static bool joins_by_equal_columns(Arena *arena, const Plan *plan)
{
    if (plan->kind != PLAN_JOIN || plan->lateral || plan->join == JOIN_FULL)
        return false;
    Exprs terms = condition_terms(arena, plan->condition);
    EACH (term, terms)
        if (!expr_is_call(*term, "=") || (*term)->args.items[0]->kind != EXPR_COLUMN ||
            (*term)->args.items[1]->kind != EXPR_COLUMN)
            return false;
    return terms.len;
}

/* The nodes from `plan` down to the largest table whose rows never get NULLs, last first. */
static Plans way_down(Arena *arena, Plan *plan)
{
    Plans way = { 0 };
    if (is_row_by_row(plan)) {
        way = way_down(arena, plan->inputs.items[0]);
    } else if (joins_by_equal_columns(arena, plan)) {
        way = way_down(arena, plan->inputs.items[plan->join == JOIN_RIGHT]);
        Plans other = plan->join == JOIN_INNER ? way_down(arena, LAST(plan->inputs)) : way;
        way = rows_of(other.items[0]) > rows_of(way.items[0]) ? other : way;
    }
    PUSH(arena, way, plan);
    return way;
}

static bool find_table(Star *star, Plan *aggregate)
{
    Plans way = way_down(star->arena, aggregate->inputs.items[0]);
    int join = 0;
    while (join < way.len && way.items[join]->kind != PLAN_JOIN)
        join++;
    if (join == way.len || rows_of(way.items[0]) < FEWEST_ROWS)
        return false;
    star->scan = way.items[0];
    star->rows = way.items[join - 1];
    PUSH(star->arena, star->path, aggregate);
    while (way.len > join)
        PUSH(star->arena, star->path, way.items[--way.len]);
    return true;
}

/* It is now also computed of rows that a join drops, so it must not be able to fail. */
static bool can_be_split(const Star *star, const Expr *call)
{
    enum { MOST_DIGITS = 28 };
    bool merges = expr_is_call(call, "sum") || expr_is_call(call, "count") ||
                  expr_is_call(call, "min") || expr_is_call(call, "max");
    if (!merges || (call->flags & CALL_DISTINCT) || call->filter || call->args.len != 1)
        return false;
    const Expr *value = call->args.items[0];
    return value->type->precision <= MOST_DIGITS &&
           (value->kind == EXPR_LITERAL ||
            (value->kind == EXPR_COLUMN && plan_provides(star->rows, value->attribute)));
}

static bool note_key(const Expr *expr, void *data)
{
    Star *star = data;
    if (expr->kind == EXPR_COLUMN && plan_provides(star->rows, expr->attribute) &&
        !plan_provides(&(Plan){ .outputs = star->keys }, expr->attribute))
        PUSH(star->arena, star->keys, expr->attribute);
    return false;
}

static bool must_stay_above(const Expr *expr, void *rows)
{
    return kernel_can_fail(expr) ||
           (expr->kind == EXPR_COLUMN && !plan_provides(rows, expr->attribute));
}

static bool note_keys_of(Star *star, const Plan *node)
{
    Exprs terms = condition_terms(star->arena, node->condition);
    EACH (term, terms) {
        if (node->kind == PLAN_FILTER && !expr_any(*term, must_stay_above, star->rows))
            PUSH(star->arena, star->own_terms, *term);
        else
            expr_any(*term, note_key, star);
    }
    EACH (key, node->keys)
        expr_any(*key, note_key, star);
    for (int i = 0; node->kind == PLAN_PROJECT && i < node->exprs.len; i++) {
        if (expr_is_attribute(node->exprs.items[i], node->outputs.items[i]))
            continue;
        if (plan_provides(star->rows, node->outputs.items[i]))
            return false;
        expr_any(node->exprs.items[i], note_key, star);
    }
    return !node->is_barrier;
}

/* The name in the table's files of a column of `rows`; NULL if it is computed or not stored. */
static const char *stored_name(const Plan *rows, const ParquetScan *stored, Attribute *column)
{
    for (; column && !rows->scan; rows = rows->inputs.items[0])
        for (int i = 0; rows->kind == PLAN_PROJECT && i < rows->outputs.len; i++)
            if (rows->outputs.items[i]->id == column->id) {
                column = rows->exprs.items[i]->attribute;
                break;
            }
    for (int i = 0; column && i < stored->columns.len; i++)
        if (stored->columns.items[i]->id == column->id)
            return stored->schema->fields.items[i].name;
    return NULL;
}

/* Judged by the first row group of the largest file. Whatever is wrong with that file is left to
 * the query to report. */
static bool has_few_groups(const Star *star)
{
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) unread = { 0 };
    DeltaFiles files = delta_scan_files(star->scan->scan);
    const DeltaFile *largest = files.items[0];
    EACH (file, files)
        largest = (*file)->size > largest->size ? *file : largest;
    ParquetScan stored;
    if (store_is_remote(star->scan->scan->snapshot->location) ||
        !parquet_rows_of_table(arena,
                               plan_with_files(arena, star->scan, (DeltaFiles){ &largest, 1 }),
                               star->zone, &stored, &files, &unread) ||
        !files.len)
        return false;
    const ParquetFooter *footer = parquet_read_footer(arena, stored.files.items->path, &unread);
    StoreReader *file = footer ? store_open(arena, footer->path, &unread) : NULL;
    if (!file || !footer->is_ours || !footer->groups.len)
        return false;
    double groups = 1;
    EACH (key, star->keys) {
        const char *name = stored_name(star->rows, &stored, *key);
        const StoredColumn *column = name ? parquet_find_column(footer, name) : NULL;
        if (!column || !parquet_can_read(column, (*key)->type))
            return false;
        ColumnReader *reader = column_reader_new(arena, (*key)->type);
        column_reader_start(reader, file, footer->groups.items, column, footer->groups.items->rows);
        int64_t values;
        if (!column_reader_count_values(reader, &values, &unread))
            return false;
        groups *= (double)values;
    }
    return groups * FEWEST_ROWS_PER_GROUP <= (double)footer->groups.items->rows;
}

/* A group would make one value of 0.0 and -0.0, which the nodes above it can tell apart. */
static bool has_suitable_keys(const Star *star)
{
    bool has_text = false;
    EACH (key, star->keys) {
        if (type_is_real((*key)->type))
            return false;
        has_text |= type_is_text((*key)->type);
    }
    return has_text;
}

static Expr *all_of(Arena *arena, Exprs terms)
{
    int half = terms.len / 2;
    if (terms.len < 2)
        return terms.len ? terms.items[0] : expr_boolean(arena, true);
    return APPLY(arena, function_find("and"), type_of(T_BOOLEAN),
                 all_of(arena, (Exprs){ terms.items, half }),
                 all_of(arena, (Exprs){ terms.items + half, terms.len - half }));
}

/* Makes a node between the two aggregates pass on the columns of `groups` for those of the rows. */
static void pass_groups(const Star *star, Plan *node, const Plan *groups)
{
    Arena *arena = star->arena;
    Attributes outputs = VEC_COPY(arena, groups->outputs);
    Exprs exprs = expr_columns(arena, outputs);
    for (int i = 0; i < node->outputs.len + node->hidden.len; i++) {
        Attribute *column = i < node->outputs.len ? node->outputs.items[i]
                                                  : node->hidden.items[i - node->outputs.len];
        if (plan_provides(star->rows, column))
            continue;
        PUSH(arena, outputs, column);
        PUSH(arena, exprs, i < node->exprs.len ? node->exprs.items[i] : expr_column(arena, column));
    }
    node->outputs = outputs;
    node->hidden = (Attributes){ 0 };
    node->exprs = node->kind == PLAN_PROJECT ? exprs : node->exprs;
    if (node->kind != PLAN_FILTER)
        return;
    Exprs terms = condition_terms(arena, node->condition), left = { 0 };
    EACH (term, terms)
        if (expr_any(*term, must_stay_above, star->rows))
            PUSH(arena, left, *term);
    node->condition = all_of(arena, left);
}

static void split(const Star *star)
{
    static const Function total = { "sum", .flags = FN_AGGREGATE, .sql = "coalesce(sum($1), 0)" };
    Arena *arena = star->arena;
    Plan *groups = plan_aggregate(
        arena, plan_filter(arena, star->rows, all_of(arena, star->own_terms)), star->keys);
    EACH (call, star->path.items[0]->exprs) {
        Expr *partial = plan_aggregate_output(arena, groups, *call);
        *call = expr_is_call(*call, "count") ? APPLY(arena, &total, (*call)->type, partial)
                                             : expr_copy(arena, *call);
        (*call)->args.items[0] = partial;
    }
    for (int i = 1; i < star->path.len; i++)
        pass_groups(star, star->path.items[i], groups);
    Plan *join = LAST(star->path);
    join->inputs.items[join->inputs.items[0] != star->rows] = groups;
}

static bool split_if_it_pays(const Plan *plan, void *blank)
{
    Star star = *(Star *)blank;
    if (plan->kind != PLAN_AGGREGATE || plan_any_expr(plan, is_unsteady, NULL) ||
        !find_table(&star, (Plan *)plan))
        return false;
    EACH (call, plan->exprs)
        if (!can_be_split(&star, *call))
            return false;
    EACH (node, star.path)
        if (!note_keys_of(&star, *node))
            return false;
    if (has_suitable_keys(&star) && has_few_groups(&star))
        split(&star);
    return false;
}

void aggregate_early(Arena *arena, GTimeZone *zone, Plan *plan)
{
    plan_any(plan, split_if_it_pays, &(Star){ arena, zone });
}
