/* Each kind of bound plan node as a DuckDB SELECT. */
#include "bind/access.h"
#include "bind/function.h"
#include "bind/routine.h"
#include "exec/common_calls.h"
#include "exec/emit.h"
#include "exec/emit_condition.h"
#include "exec/emit_order.h"
#include "exec/kafka_scan.h"
#include "exec/kept_rows.h"
#include "exec/observer.h"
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

/* Spark shows the group of 0.0 and -0.0 as 0.0, and DuckDB as whichever came first. */
static Exprs as_group_keys(Arena *arena, Exprs keys)
{
    static const Function plus_zero = { "plus_zero", .sql = "$1 + CAST(0 AS $T)" };
    keys = VEC_COPY(arena, keys);
    EACH (key, keys)
        if (type_is_real((*key)->type))
            *key = APPLY(arena, &plus_zero, (*key)->type, *key);
    return keys;
}

static void emit_select_of_groups(Emitter *out, Attributes columns)
{
    emit_select(out, as_group_keys(out->arena, expr_columns(out->arena, columns)), columns);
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

static bool has_real_output(const Plan *plan)
{
    EACH (column, plan->outputs)
        if (type_is_real((*column)->type))
            return true;
    return false;
}

static void emit_set(Emitter *out, const Plan *plan)
{
    static const char *const kinds[] = { [SET_UNION] = "UNION",
                                         [SET_INTERSECT] = "INTERSECT",
                                         [SET_EXCEPT] = "EXCEPT" };
    bool shows_zeros = (plan->distinct || plan->set != SET_UNION) && has_real_output(plan);
    if (shows_zeros) {
        emit_select_of_groups(out, plan->outputs);
        emit(out, " FROM (");
    }
    EACH (input, plan->inputs) {
        if (input != plan->inputs.items)
            emit(out, " %s%s ", kinds[plan->set], plan->distinct ? "" : " ALL");
        emit(out, "(");
        emit_outputs(out, *input, plan->outputs);
        emit(out, ")");
    }
    emit(out, shows_zeros ? ")" : "");
}

static void emit_distinct(Emitter *out, const Plan *plan)
{
    emit_select_of_groups(out, plan->outputs);
    emit(out, " FROM (SELECT DISTINCT ");
    emit_attributes(out, plan->outputs);
    emit_from(out, plan->inputs.items[0]);
    emit(out, ")");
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
    Exprs computed = as_group_keys(out->arena, plan->keys);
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
        return emit_distinct(out, plan);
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
