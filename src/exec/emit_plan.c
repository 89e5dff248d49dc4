/* Each kind of bound plan node as a DuckDB SELECT. */
#include "bind/access.h"
#include "bind/function.h"
#include "bind/routine.h"
#include "exec/common_calls.h"
#include "exec/emit.h"
#include "exec/emit_condition.h"
#include "exec/kafka_scan.h"
#include "exec/kept_rows.h"
#include "exec/observer.h"
#include "exec/own_scan.h"
#include "exec/row_scan.h"
#include "source/file_skipping.h"
#include "source/rate.h"

#include <stdarg.h>

void emit(Emitter *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (strchr(format, '%'))
        g_string_append_vprintf(out->sql, format, args);
    else
        g_string_append(out->sql, format);
    va_end(args);
}

void emit_attribute(Emitter *out, const Attribute *attribute)
{
    emit(out, "c%d", attribute->id);
}

void emit_handle(Emitter *out, const void *handle)
{
    emit(out, "%" G_GINT64_FORMAT "::BIGINT", (int64_t)(intptr_t)handle);
}

static void emit_attributes(Emitter *out, Attributes attributes)
{
    EACH (attribute, attributes)
        emit(out, "%sc%d", attribute == attributes.items ? "" : ", ", (*attribute)->id);
}

/* SQL has no empty select list, so a plan without outputs gets a column that nobody reads. */
static void emit_select(Emitter *out, Exprs exprs, Attributes names)
{
    emit(out, names.len ? "SELECT " : "SELECT 0");
    for (int i = 0; i < names.len; i++) {
        const Expr *expr = exprs.items[i];
        emit(out, i ? ", " : "");
        emit_expr(out, expr);
        /* DuckDB would look for an outer query's column in its own alias. */
        if (expr->kind != EXPR_COLUMN || expr->attribute->id != names.items[i]->id)
            emit(out, " AS c%d", names.items[i]->id);
    }
}

void emit_from(Emitter *out, const Plan *plan)
{
    emit(out, " FROM (");
    emit_plan(out, plan);
    emit(out, ")");
}

void emit_dependent(Emitter *out, const Plan *plan)
{
    out->dependents_above++;
    emit_plan(out, plan);
    out->dependents_above--;
}

static void emit_project(Emitter *out, const Plan *plan)
{
    CommonCalls common = common_calls_find(out->arena, plan);
    emit_select(out, common.exprs, plan->outputs);
    emit(out, plan->hidden.len ? ", " : "");
    emit_attributes(out, plan->hidden);
    for (int i = 0; i < common.calls.len; i++) {
        emit(out, i ? ", " : " FROM (SELECT *, ");
        emit_expr(out, common.calls.items[i]);
        emit(out, " AS c%d", common.results.items[i]->attribute->id);
    }
    emit_from(out, plan->inputs.items[0]);
    emit(out, common.calls.len ? ")" : "");
}

void emit_outputs(Emitter *out, const Plan *plan, Attributes names)
{
    if (plan->kind != PLAN_PROJECT || plan->hidden.len) {
        emit_select(out, expr_columns(out->arena, plan->outputs), names);
        return emit_from(out, plan);
    }
    Plan renamed = *plan;
    renamed.outputs = names;
    emit_plan(out, &renamed);
}

void emit_no_rows(Emitter *out, Attributes columns)
{
    Attributes present = { 0 };
    Exprs nulls = { 0 };
    EACH (column, columns) {
        if (!*column)
            continue;
        PUSH(out->arena, present, *column);
        PUSH(out->arena, nulls, expr_null(out->arena, (*column)->type));
    }
    emit_select(out, nulls, present);
    emit(out, " WHERE false");
}

static bool needs_computing(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->kind != EXPR_LITERAL || type_is_nested(expr->type);
}

/* DuckDB plans each value that is written in SQL. */
static void emit_values_from_memory(Emitter *out, const Plan *plan)
{
    const Type *schema = plan_schema(out->arena, plan);
    Batch *batch = batch_new(out->arena, schema);
    batch->rows = plan->rows.len;
    EACH (row, plan->rows)
        for (int i = 0; i < row->len; i++)
            value_append(&batch->columns[i], &row->items[i]->value);
    Plan *scan = plan_rows(out->arena, schema, batch);
    scan->outputs = plan->outputs;
    emit_row_scan(out, scan);
}

static void emit_values(Emitter *out, const Plan *plan)
{
    enum { MOST_ROWS_AS_SQL = 50 };
    if (plan->rows.len == 1)
        return emit_select(out, plan->rows.items[0], plan->outputs);
    if (plan->rows.len > MOST_ROWS_AS_SQL && !plan_any_expr(plan, needs_computing, NULL))
        return emit_values_from_memory(out, plan);
    emit(out, "SELECT * FROM (VALUES ");
    EACH (row, plan->rows) {
        emit(out, row == plan->rows.items ? "(" : ", (");
        emit_exprs(out, *row);
        emit(out, ")");
    }
    emit(out, ") AS t(");
    emit_attributes(out, plan->outputs);
    emit(out, ")");
}

/* Where the bounds of both sides show that an inequality always holds, DuckDB gives an anti join no
 * rows, though the right side may be empty. */
static void emit_join(Emitter *out, const Plan *plan)
{
    static const char *const kinds[] = {
        [JOIN_INNER] = "INNER", [JOIN_LEFT] = "LEFT", [JOIN_RIGHT] = "RIGHT",
        [JOIN_FULL] = "FULL",   [JOIN_SEMI] = "SEMI", [JOIN_ANTI] = "ANTI",
    };
    emit(out, "SELECT *");
    emit_from(out, plan->inputs.items[0]);
    bool hides_bounds = plan->join == JOIN_ANTI && !join_has_key(out->arena, plan);
    emit(out, " %s JOIN (", kinds[plan->join]);
    emit(out, hides_bounds ? "SELECT " OPAQUE "(COLUMNS(*)) FROM (" : "");
    if (plan->lateral)
        emit_dependent(out, plan->inputs.items[1]);
    else
        emit_plan(out, plan->inputs.items[1]);
    emit(out, hides_bounds ? ")) ON " : ") ON ");
    if (plan->condition)
        emit_join_condition(out, plan);
    else
        emit(out, "true");
}

static void emit_set(Emitter *out, const Plan *plan)
{
    static const char *const kinds[] = { [SET_UNION] = "UNION",
                                         [SET_INTERSECT] = "INTERSECT",
                                         [SET_EXCEPT] = "EXCEPT" };
    EACH (input, plan->inputs) {
        if (input != plan->inputs.items)
            emit(out, " %s%s ", kinds[plan->set], plan->distinct ? "" : " ALL");
        emit(out, "(");
        emit_outputs(out, *input, plan->outputs);
        emit(out, ")");
    }
}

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
static void emit_limit(Emitter *out, const Plan *plan)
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
static void emit_sort(Emitter *out, const Plan *plan)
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

static void emit_generate(Emitter *out, const Plan *plan)
{
    const Plan *input = plan->inputs.items[0];
    int first = input->outputs.len, id = plan->outputs.items[first]->id;
    emit(out, "SELECT *");
    for (int i = first; i < plan->outputs.len; i++)
        emit(out, ", element%d.f%d AS c%d", id, i - first, plan->outputs.items[i]->id);
    emit(out, " FROM (SELECT *, unnest(");
    if (plan->outer)
        emit(out, "CASE WHEN len(list%d) > 0 THEN list%d ELSE [NULL] END", id, id);
    else
        emit(out, "list%d", id);
    emit(out, ") AS element%d FROM (SELECT *, ", id);
    emit_expr(out, plan->exprs.items[0]);
    emit(out, " AS list%d", id);
    emit_from(out, input);
    emit(out, "))");
}

/* Writes the next level's value of a counter, which fails above a limit that is not negative. */
static void emit_counter(Emitter *out, const char *value, const Expr *limit, const char *unit)
{
    int64_t most = limit->value.integer < 0 ? INT64_MAX : (int64_t)limit->value.integer;
    emit(out,
         ", CASE WHEN %s > %" G_GINT64_FORMAT " THEN error('[RECURSION_%s_LIMIT_EXCEEDED] "
         "a recursive CTE has not ended within its limit of %" G_GINT64_FORMAT " %ss\n  hint: "
         "If it does end, raise spark.sql.cteRecursion%sLimit.') ELSE %s END",
         value, most, (char *)OWN(out->arena, g_ascii_strup(unit, -1), g_free), most,
         arena_lower(out->arena, unit), unit, value);
}

/* Each row carries its level, and the number of rows in the levels before it. */
static void emit_recursion(Emitter *out, const Plan *cte)
{
    emit(out, "SELECT *, 1::BIGINT AS level, 0::BIGINT AS earlier FROM (");
    emit_outputs(out, cte->inputs.items[0], cte->outputs);
    emit(out, ") UNION ALL SELECT step.*");
    emit_counter(out, "next_level", cte->exprs.items[0], "Level");
    emit_counter(out, "so_far", cte->exprs.items[1], "Row");
    emit(out, " FROM (");
    emit_outputs(out, cte->inputs.items[1], cte->outputs);
    emit(out,
         ") AS step, (SELECT max(level) + 1 AS next_level, max(earlier) + count(*) AS so_far "
         "FROM cte%d)",
         cte->outputs.items[0]->id);
}

static bool is_sorted(const Plan *plan)
{
    while (plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER || plan->kind == PLAN_LIMIT)
        plan = plan->inputs.items[0];
    return plan->kind == PLAN_SORT;
}

/* DuckDB loses the order of a CTE that it materializes. Left to choose, it does as Spark does: it
 * spells out one that is read once, and materializes a random one that is read again. */
static void emit_with(Emitter *out, const Plan *plan)
{
    for (int i = 0; i < plan->inputs.len - 1; i++) {
        const Plan *cte = plan->inputs.items[i];
        bool keeps_order = !cte->recursive && is_sorted(cte->inputs.items[0]);
        emit(out, "%s cte%d AS %s(", i ? "," : "WITH RECURSIVE", cte->outputs.items[0]->id,
             keeps_order ? "" : "MATERIALIZED ");
        if (cte->recursive)
            emit_recursion(out, cte);
        else
            emit_outputs(out, cte->inputs.items[0], cte->outputs);
        emit(out, ")");
    }
    emit(out, " SELECT *");
    emit_from(out, LAST(plan->inputs));
}

static void emit_aggregate(Emitter *out, const Plan *plan)
{
    Exprs computed = VEC_COPY(out->arena, plan->keys);
    PUSH_ALL(out->arena, computed, plan->exprs);
    emit_select(out, computed, plan->outputs);
    emit_from(out, plan->inputs.items[0]);
    if (!plan->grouping_sets.len) {
        emit(out, plan->keys.len ? " GROUP BY " : " GROUP BY ()");
        emit_exprs(out, plan->keys);
        return;
    }
    emit(out, " GROUP BY GROUPING SETS (");
    EACH (set, plan->grouping_sets) {
        emit(out, set == plan->grouping_sets.items ? "(" : ", (");
        emit_exprs(out, *set);
        emit(out, ")");
    }
    /* The empty set would give a row even for no input, which Spark's does not. */
    emit(out, ") HAVING count(*) > 0");
}

static void emit_empty_scan(Emitter *out, const Plan *plan)
{
    Attributes columns = VEC_OF(out->arena, Attributes, plan->scan->arrival, plan->scan->metadata);
    PUSH_ALL(out->arena, columns, plan->outputs);
    emit_no_rows(out, columns);
}

/* The times of `rate` are spread evenly over the seconds that it gives, to the millisecond. */
static void emit_rate_scan(Emitter *out, const Plan *plan)
{
    const RateSource *rate = plan->scan->rate;
    int64_t first = rate_value_at(rate, rate->from), count = rate_row_count(rate);
    int64_t time = rate_time_at(rate, rate->from);
    emit(out,
         "SELECT epoch_ms(%" G_GINT64_FORMAT " + round(range::DOUBLE * %" G_GINT64_FORMAT
         " / %" G_GINT64_FORMAT ")::BIGINT) AS c%d, range + %" G_GINT64_FORMAT
         " AS c%d, range AS c%d FROM range(%" G_GINT64_FORMAT ")",
         time, rate->by_batch ? 0 : rate_time_at(rate, rate->to) - time, MAX(count, 1),
         plan->outputs.items[0]->id, first, plan->outputs.items[1]->id, plan->scan->arrival->id,
         count);
}

static void emit_scan(Emitter *out, const Plan *plan)
{
    if (!access_record_read(out->session, plan->scan, out->err))
        return;
    if (plan->scan->refusal)
        error_copy(out->err, plan->scan->refusal);
    else if (plan->scan->snapshot)
        emit_delta_scan(out, plan);
    else if (plan->scan->source)
        emit_file_scan(out, plan);
    else if (plan->scan->kafka)
        emit_kafka_scan(out, plan);
    else if (plan->scan->rate)
        emit_rate_scan(out, plan);
    else if (plan->scan->kept)
        emit_kept_rows(out, plan);
    else if (plan->scan->rows)
        emit_row_scan(out, plan);
    else
        emit_empty_scan(out, plan);
}

static void emit_by_kind(Emitter *out, const Plan *plan)
{
    const Plan *input = plan->inputs.len ? plan->inputs.items[0] : NULL;
    switch (plan->kind) {
    case PLAN_SCAN:
        return emit_scan(out, plan);
    case PLAN_VALUES:
        return emit_values(out, plan);
    case PLAN_PROJECT:
        return emit_project(out, plan);
    case PLAN_JOIN:
        return emit_join(out, skipping_push_on(out->arena, plan));
    case PLAN_SET:
        return emit_set(out, plan);
    case PLAN_AGGREGATE:
        return emit_aggregate(out, plan);
    case PLAN_LIMIT:
        return emit_limit(out, plan);
    case PLAN_GENERATE:
        return emit_generate(out, plan);
    case PLAN_WITH:
        return emit_with(out, plan);
    case PLAN_OBSERVE:
        return emit_observer(out, plan);
    case PLAN_APPLY:
        return plan->routine->emit(out, plan);
    case PLAN_WATERMARK:
        return emit_plan(out, input);
    case PLAN_FILTER:
        return plan->is_barrier && out->filters_above > 1 ? emit_barrier(out, plan)
                                                          : emit_filter(out, plan);
    case PLAN_SORT:
        return emit_sort(out, plan);
    case PLAN_DISTINCT:
        emit(out, "SELECT DISTINCT ");
        emit_attributes(out, plan->outputs);
        return emit_from(out, input);
    case PLAN_RANGE:
        emit(out, "SELECT range AS c%d FROM range(", plan->outputs.items[0]->id);
        emit_exprs(out, plan->exprs);
        return emit(out, ")");
    case PLAN_CTE_READ:
        emit_select(out, expr_columns(out->arena, plan->cte->outputs), plan->outputs);
        return emit(out, " FROM cte%d", plan->cte->outputs.items[0]->id);
    default:
        g_assert_not_reached(); /* unbound */
    }
}

void emit_plan(Emitter *out, const Plan *plan)
{
    bool filters = plan->kind == PLAN_FILTER || plan->kind == PLAN_JOIN ||
                   plan->kind == PLAN_WITH || plan_any_expr(plan, expr_is_subquery, NULL);
    out->filters_above += filters;
    emit_by_kind(out, plan);
    out->filters_above -= filters;
}
