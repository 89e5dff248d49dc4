#include "refresh/stream/operator_nodes.h"

#include "bind/time_window.h"
#include "refresh/rows.h"
#include "refresh/stream/event_time.h"
#include "refresh/stream/shape.h"

static Plan *deduplication(Arena *arena, Plan *input, Exprs keys, Deduplication kind)
{
    Plan *node = plan_above(arena, PLAN_DISTINCT, input);
    node->keys = keys;
    node->deduplication = kind;
    return node;
}

static Plan *from_numbering(Arena *arena, const Plan *filter)
{
    Plan *rows = plan_copy(arena, filter->inputs.items[0]);
    const Expr *number = LAST(rows->exprs);
    LAST(rows->exprs) = expr_integer(arena, number->type, 1);
    return deduplication(arena, rows, number->window->partition, filter->deduplication);
}

/* Spark takes DISTINCT for an aggregate, and so refuses to append it without an event time. There,
 * a row can simply come out when it is first seen. */
static Plan *from_distinct(Arena *arena, Plan *input, OutputMode mode)
{
    bool is_aggregate = mode != OUTPUT_APPEND;
    EACH (column, input->outputs)
        is_aggregate |= event_time_source(input, *column) != NULL;
    return is_aggregate ? plan_aggregate(arena, input, input->outputs)
                        : deduplication(arena, input, expr_columns(arena, input->outputs),
                                        DEDUPLICATE_ALWAYS);
}

static Plan *from_aggregate(Arena *arena, Plan *plan)
{
    EACH (key, plan->keys) {
        Plan *input = sessions_unmerged(arena, plan->inputs.items[0], (*key)->attribute);
        if (!input)
            continue;
        Plan *node = plan_copy(arena, plan);
        node->inputs.items[0] = input;
        node->order = VEC_OF(arena, Exprs, *key);
        return node;
    }
    return plan;
}

static bool all_stream(Plans plans)
{
    EACH (plan, plans)
        if (!plan_is_streaming(*plan))
            return false;
    return true;
}

static Plan *own_node(Arena *arena, Plan *plan, OutputMode mode)
{
    bool is_union = plan->kind == PLAN_SET && plan->set == SET_UNION && plan->distinct;
    bool is_join = plan->kind == PLAN_JOIN && plan->join != JOIN_ANTI && !plan->lateral;
    if (!(is_union || is_join || plan->kind == PLAN_DISTINCT || plan->kind == PLAN_AGGREGATE ||
          plan->deduplication) ||
        !all_stream(plan->inputs))
        return plan;
    if (plan->kind == PLAN_AGGREGATE)
        return from_aggregate(arena, plan);
    if (mode == OUTPUT_COMPLETE && !shape_streams_unaggregated(plan))
        return plan; /* each batch gives it all rows */
    if (plan->kind == PLAN_FILTER)
        return from_numbering(arena, plan);
    if (plan->kind == PLAN_DISTINCT)
        return from_distinct(arena, plan->inputs.items[0], mode);
    Plan *copy = plan_copy(arena, plan);
    copy->distinct = false;
    copy->streaming = is_join;
    return is_join ? copy : from_distinct(arena, copy, mode);
}

static Plan *convert(Arena *arena, Plan *plan, OutputMode mode, GHashTable *done)
{
    Plan *result = g_hash_table_lookup(done, plan);
    if (result)
        return result;
    result = plan;
    for (int i = 0; i < plan->inputs.len; i++) {
        Plan *input = convert(arena, plan->inputs.items[i], mode, done);
        if (input != plan->inputs.items[i] && result == plan)
            result = plan_copy(arena, plan);
        result->inputs.items[i] = input;
    }
    result = own_node(arena, result, mode);
    g_hash_table_insert(done, plan, result);
    return result;
}

Plan *operator_nodes(Arena *arena, Plan *plan, OutputMode mode)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    return convert(arena, plan, mode, done);
}

typedef struct Reads {
    Arena *arena;
    bool (*wanted)(const Plan *, void *unused);
    GHashTable *ids; /* of the columns that the nodes so far read */
    GHashTable *by_node;
} Reads;

static bool is_read(const Reads *reads, const Attribute *column)
{
    return g_hash_table_contains(reads->ids, GINT_TO_POINTER(column->id));
}

static void note_column(Reads *reads, const Attribute *column)
{
    g_hash_table_add(reads->ids, GINT_TO_POINTER(column->id));
}

static void note_plan(Reads *reads, const Plan *plan, bool all_outputs);

static bool note_expr(const Expr *expr, void *reads)
{
    if (expr->kind == EXPR_COLUMN)
        note_column(reads, expr->attribute);
    if (expr->query)
        note_plan(reads, expr->query, true);
    return false;
}

static void record(Reads *reads, const Plan *plan)
{
    Attributes *read = NEW_ARRAY(reads->arena, Attributes, 1);
    Attributes columns = rows_all_columns(reads->arena, plan);
    EACH (column, columns)
        if (is_read(reads, *column))
            PUSH(reads->arena, *read, *column);
    g_hash_table_insert(reads->by_node, (void *)plan, read);
}

/* Whether it reads its inputs' columns without naming them. */
static bool reads_whole_rows(const Plan *plan)
{
    return plan->kind == PLAN_CTE || (plan->kind == PLAN_DISTINCT && !plan->deduplication) ||
           (plan->kind == PLAN_SET && (plan->set != SET_UNION || plan->distinct));
}

static void note_plan(Reads *reads, const Plan *plan, bool all_outputs)
{
    for (int i = 0; all_outputs && i < plan->outputs.len; i++)
        note_column(reads, plan->outputs.items[i]);
    if (reads->wanted(plan, NULL))
        record(reads, plan);
    if (plan->arrival)
        note_column(reads, plan->arrival);
    if (plan->kind != PLAN_PROJECT)
        plan_any_expr(plan, note_expr, reads);
    for (int i = 0; i < plan->outputs.len; i++) {
        if (!is_read(reads, plan->outputs.items[i]))
            continue;
        if (plan->kind == PLAN_PROJECT)
            expr_any(plan->exprs.items[i], note_expr, reads);
        for (int input = 0; plan->kind == PLAN_SET && input < plan->inputs.len; input++)
            note_column(reads, plan->inputs.items[input]->outputs.items[i]);
    }
    for (int i = plan->inputs.len - 1; i >= 0; i--) /* a lateral input reads the one before it */
        note_plan(reads, plan->inputs.items[i], reads_whole_rows(plan));
}

GHashTable *operator_nodes_read(Arena *arena, const Plan *plan,
                                bool (*wanted)(const Plan *, void *unused))
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    Reads reads = { arena, wanted, ids,
                    OWN(arena, g_hash_table_new(NULL, NULL), g_hash_table_unref) };
    note_plan(&reads, plan, true);
    return reads.by_node;
}
