#include "exec/emit_order.h"

#include "bind/function.h"
#include "exec/own_scan.h"

static bool is_large_table(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && plan->scan->snapshot &&
           delta_row_estimate(delta_scan_files(plan->scan)) > FEW_ROWS;
}

/* For ORDER BY with LIMIT, DuckDB sets aside memory for each column, unless it reads the table
 * itself and can fetch the columns afterwards. An OFFSET between the two makes it a plain sort. */
static bool is_too_wide_for_top_rows(const Emitter *out, const Plan *rows)
{
    const int64_t bytes_per_column = 600 << 10;
    return rows->outputs.len * bytes_per_column > duck_memory_limit(out->session->duck) &&
           !plan_any(rows, is_large_table, NULL);
}

/* The same rows with the sort that orders them as the top node; NULL if they have no order. */
static Plan *with_sort_on_top(Arena *arena, const Plan *rows)
{
    if (rows->kind == PLAN_SORT) {
        Plan *sort = plan_copy(arena, rows), *input = rows->inputs.items[0];
        EACH (key, sort->order) {
            *key = expr_copy(arena, *key);
            input = plan_extend(arena, input, (*key)->args.items[0], "key");
            (*key)->args.items[0] = expr_column(arena, LAST(input->outputs));
        }
        sort->inputs.items[0] = input;
        return sort;
    }
    bool keeps_order = rows->kind == PLAN_PROJECT || rows->kind == PLAN_FILTER ||
                       rows->kind == PLAN_LIMIT || rows->kind == PLAN_GENERATE;
    Plan *sort = keeps_order && !plan_any_expr(rows, expr_is_window_call, NULL)
                     ? with_sort_on_top(arena, rows->inputs.items[0])
                     : NULL;
    if (!sort)
        return NULL;
    Plan *node = plan_copy(arena, rows);
    node->inputs.items[0] =
        rows->kind == PLAN_LIMIT ? plan_copy(arena, sort) : sort->inputs.items[0];
    if (rows->kind == PLAN_GENERATE) { /* its outputs begin with those of its input */
        int passed = rows->inputs.items[0]->outputs.len;
        node->outputs = VEC_COPY(arena, node->inputs.items[0]->outputs);
        PUSH_ALL(arena, node->outputs,
                 ((Attributes){ rows->outputs.items + passed, rows->outputs.len - passed }));
    }
    EACH (key, sort->order)
        PUSH(arena, node->hidden, (*key)->args.items[0]->attribute);
    sort->inputs.items[0] = node;
    return sort;
}

/* The SELECT to which a LIMIT is appended. To limit the rows for each row of an outer query, DuckDB
 * numbers them, and heeds only an ORDER BY in that same SELECT. */
static void emit_rows_to_limit(Emitter *out, const Plan *rows)
{
    const Plan *sort = out->dependents_above ? with_sort_on_top(out->arena, rows) : NULL;
    if (sort)
        return emit_plan(out, sort);
    bool sorts_all = is_too_wide_for_top_rows(out, rows);
    emit(out, sorts_all ? "SELECT * FROM (SELECT *" : "SELECT *");
    emit_from(out, rows);
    emit(out, sorts_all ? " OFFSET 0)" : "");
}

/* DuckDB would have the scan below a LIMIT leave out rows that a join or a top-N above it has no
 * use for, and so let others within the limit. */
void emit_limit(Emitter *out, const Plan *plan)
{
    bool is_inner = out->filters_above || out->limits_above;
    emit(out, is_inner ? "SELECT " OPAQUE "(COLUMNS(*)) FROM (" : "");
    out->limits_above++;
    emit_rows_to_limit(out, plan->inputs.items[0]);
    out->limits_above--;
    if (plan->limit)
        emit(out, " LIMIT %" G_GINT64_FORMAT, (int64_t)plan->limit->value.integer);
    if (plan->offset)
        emit(out, " OFFSET %" G_GINT64_FORMAT, (int64_t)plan->offset->value.integer);
    emit(out, is_inner ? ")" : "");
}

static bool adds_nulls(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->grouping_sets.len ||
           (plan->kind == PLAN_JOIN &&
            (plan->join == JOIN_LEFT || plan->join == JOIN_RIGHT || plan->join == JOIN_FULL));
}

/* A top-N has scans skip the values of its first key that come too late. But rows that lose their
 * match in an outer join then get a NULL there, and a rollup's total, which has one, lacks them. */
void emit_sort(Emitter *out, const Plan *plan)
{
    static const Function opaque = { "opaque", .sql = OPAQUE "($1)" };
    const Plan *input = plan->inputs.items[0];
    Exprs order = VEC_COPY(out->arena, plan->order);
    if (out->limits_above && order.items[0]->nulls_first && plan_any(input, adds_nulls, NULL)) {
        Expr *key = order.items[0]->args.items[0];
        order.items[0] = expr_copy(out->arena, order.items[0]);
        order.items[0]->args =
            VEC_OF(out->arena, Exprs, APPLY(out->arena, &opaque, key->type, key));
    }
    emit(out, "SELECT *");
    emit_from(out, input);
    emit(out, " ORDER BY ");
    emit_exprs(out, order);
}
