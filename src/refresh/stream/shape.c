/* Sorts streaming queries into those that append, those that are recomputed and the rest. */
#include "refresh/stream/shape.h"

#include "refresh/stream/operator.h"
#include "refresh/stream/operator_nodes.h"
#include "refresh/stream/stateful.h"

static bool streams(const Plan *plan);

static bool is_stream_leaf(const Plan *plan, [[maybe_unused]] void *data)
{
    if (plan->kind == PLAN_CTE_READ)
        return streams(plan->cte);
    return plan->scan && plan->scan->streaming;
}

static bool streams(const Plan *plan)
{
    return plan_any(plan, is_stream_leaf, NULL);
}

static bool is_watermark(const Plan *plan, void *data)
{
    return plan->kind == PLAN_WATERMARK ||
           (plan->kind == PLAN_CTE_READ && plan_any(plan->cte, is_watermark, data));
}

bool shape_aggregates_stream(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_AGGREGATE && streams(plan);
}

static bool is_streaming_subquery(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr->query && streams(expr->query);
}

static bool is_increasing_id(const Expr *expr, [[maybe_unused]] void *data)
{
    return expr_is_call(expr, "monotonically_increasing_id");
}

static const char *join_obstacle(const Plan *join)
{
    bool left = streams(join->inputs.items[0]), right = streams(join->inputs.items[1]);
    if (left && right && join->join != JOIN_ANTI)
        return "a lateral or recursive join of two streams";
    if (left && right)
        return "an ANTI join of two streams";
    if (join->join == JOIN_INNER || (join->join == JOIN_RIGHT ? right : left))
        return join->join == JOIN_FULL ? "a FULL JOIN of a stream" : NULL;
    if (join->join == JOIN_SEMI || join->join == JOIN_ANTI)
        return "a stream on the right of a SEMI or ANTI join";
    return "a stream on the side of an outer join that gets NULLs";
}

static const char *set_obstacle(const Plan *set)
{
    if (set->set != SET_UNION)
        return "INTERSECT or EXCEPT on a stream";
    EACH (input, set->inputs)
        if (!streams(*input))
            return set->distinct ? "UNION of a stream and a batch query"
                                 : "UNION ALL of a stream and a batch query";
    return set->distinct ? "UNION without ALL on a stream" : NULL;
}

/* What keeps this one node from working batch by batch, or NULL. */
static const char *obstacle(const Plan *plan)
{
    if (plan_any_expr(plan, is_streaming_subquery, NULL))
        return "a stream in a subquery expression";
    if (plan_any_expr(plan, is_increasing_id, NULL)) /* each batch would repeat its numbers */
        return "monotonically_increasing_id() on a stream";
    if (stateful_is_operator(plan, NULL))
        return NULL;
    switch (plan->kind) {
    case PLAN_FILTER:
        return plan->deduplication ? "dropDuplicates on a stream" : NULL;
    case PLAN_PROJECT:
        return plan_any_expr(plan, expr_is_window_call, NULL) ? "a window function on a stream"
                                                              : NULL;
    case PLAN_DISTINCT:
        return "DISTINCT on a stream";
    case PLAN_SORT:
        return "ORDER BY on a stream";
    case PLAN_JOIN:
        return join_obstacle(plan);
    case PLAN_SET:
        return set_obstacle(plan);
    default:
        return NULL;
    }
}

static bool is_watermarked_aggregate(const Plan *plan, [[maybe_unused]] void *data)
{
    return shape_aggregates_stream(plan, NULL) && plan_any(plan, is_watermark, NULL);
}

bool shape_streams_unaggregated(const Plan *plan)
{
    if (plan->kind == PLAN_AGGREGATE)
        return false;
    EACH (input, plan->inputs)
        if (shape_streams_unaggregated(*input))
            return true;
    return is_stream_leaf(plan, NULL) || plan_any_expr(plan, is_streaming_subquery, NULL);
}

/* In complete mode each batch has all rows of an aggregate, so anything may stand above one. */
static bool check_nodes(const Plan *plan, const Flow *flow, Error *err)
{
    bool is_whole = flow->mode == OUTPUT_COMPLETE && plan->kind != PLAN_AGGREGATE &&
                    !shape_streams_unaggregated(plan);
    bool may_limit =
        flow->is_query && flow->mode == OUTPUT_APPEND && stateful_is_operator(plan, NULL);
    const char *what =
        plan->kind == PLAN_LIMIT && !may_limit ? "LIMIT or OFFSET on a stream" : obstacle(plan);
    if (what && !is_whole && streams(plan)) {
        fail_unsupported(err, plan->span, what);
        return error_hint(
            err, "Define a materialized view instead, and read its inputs without STREAM.");
    }
    EACH (input, plan->inputs)
        if (!check_nodes(*input, flow, err))
            return false;
    return true;
}

bool shape_of(const Flow *flow, const Plan *plan, StreamShape *shape, Error *err)
{
    bool aggregates = plan_any(plan, shape_aggregates_stream, NULL);
    if (aggregates && !flow->sink && flow->mode == OUTPUT_APPEND &&
        !plan_any(plan, is_watermarked_aggregate, NULL)) {
        *shape = SHAPE_AGGREGATE;
        return true;
    }
    g_autoptr(Arena) arena = arena_new();
    plan = operator_nodes(arena, (Plan *)plan, flow->mode);
    *shape = streams(plan) ? SHAPE_APPEND : SHAPE_BATCH;
    if (flow->mode == OUTPUT_COMPLETE && shape_streams_unaggregated(plan))
        return fail(err, OUTPUT_MODE_ERROR, flow->span,
                    "the complete output mode needs an aggregate over every stream");
    return check_nodes(plan, flow, err);
}
