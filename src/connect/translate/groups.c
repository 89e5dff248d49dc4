/* connect/translate/groups.c: groupBy and its kin, with rollups and cubes spelled out as grouping
 * sets. */
#include "connect/translate/translation.h"

enum { MOST_CUBE_KEYS = 12 };

static bool add_cube(Arena *arena, Plan *plan, Error *err)
{
    int count = plan->keys.len;
    if (count > MOST_CUBE_KEYS)
        return fail(err, "GROUPING_SIZE_LIMIT_EXCEEDED", NOWHERE,
                    "a cube can have at most %d columns", MOST_CUBE_KEYS);
    for (int left_out = 0; left_out < 1 << count; left_out++) {
        Exprs set = { 0 };
        for (int i = 0; i < count; i++)
            if (!(left_out >> (count - 1 - i) & 1))
                PUSH(arena, set, plan->keys.items[i]);
        PUSH(arena, plan->grouping_sets, set);
    }
    return true;
}

static bool add_listed_sets(Request *request, const PB(Aggregate) * aggregate, Plan *plan,
                            Error *err)
{
    size_t count;
    const PB(Aggregate_GroupingSets) *const *sets = PB(Aggregate_grouping_sets)(aggregate, &count);
    for (size_t i = 0; i < count; i++) {
        Exprs set = { 0 };
        if (!EXPRESSIONS(request, PB(Aggregate_GroupingSets_grouping_set), sets[i], &set, err))
            return false;
        PUSH(request->arena, plan->grouping_sets, set);
    }
    return true;
}

static bool add_pivot(Request *request, const PB(Aggregate_Pivot) * pivot, Plan *plan, Error *err)
{
    Exprs values = { 0 };
    if (!(plan->condition =
              translate_expression(request, pivot ? PB(Aggregate_Pivot_col)(pivot) : NULL, err)) ||
        !REPEATED(translate_literals, request, PB(Aggregate_Pivot_values), pivot, &values, err))
        return false;
    PUSH(request->arena, plan->rows, values);
    return true;
}

static bool add_grouping(Request *request, const PB(Aggregate) * aggregate, Plan *plan, Error *err)
{
    switch (PB(Aggregate_group_type)(aggregate)) {
    case PB(Aggregate_GROUP_TYPE_GROUPBY):
        return true;
    case PB(Aggregate_GROUP_TYPE_ROLLUP):
        for (int count = plan->keys.len; count >= 0; count--)
            PUSH(request->arena, plan->grouping_sets, (Exprs){ plan->keys.items, count });
        return true;
    case PB(Aggregate_GROUP_TYPE_CUBE):
        return add_cube(request->arena, plan, err);
    case PB(Aggregate_GROUP_TYPE_GROUPING_SETS):
        return add_listed_sets(request, aggregate, plan, err);
    case PB(Aggregate_GROUP_TYPE_PIVOT):
        return add_pivot(request, PB(Aggregate_pivot)(aggregate), plan, err);
    default:
        return fail_unsupported(err, NOWHERE, "this type of grouping");
    }
}

Plan *translate_aggregate(Request *request, const PB(Aggregate) * aggregate, Error *err)
{
    bool is_pivot = PB(Aggregate_group_type)(aggregate) == PB(Aggregate_GROUP_TYPE_PIVOT);
    Plan *plan = translate_step(request, is_pivot ? STEP_PIVOT : STEP_AGGREGATE,
                                PB(Aggregate_input)(aggregate), err);
    if (!plan ||
        !EXPRESSIONS(request, PB(Aggregate_grouping_expressions), aggregate, &plan->keys, err) ||
        !EXPRESSIONS(request, PB(Aggregate_aggregate_expressions), aggregate, &plan->exprs, err) ||
        !add_grouping(request, aggregate, plan, err))
        return NULL;
    EACH (set, plan->grouping_sets) { /* a number is not a position here */
        *set = VEC_COPY(request->arena, *set);
        EACH (key, *set)
            *key = expr_alias(request->arena, *key, "");
    }
    return plan;
}
