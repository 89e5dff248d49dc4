/* Carries columns up through a plan that does not output them, such as a row's arrival. */
#include "plan/plan.h"

/* The input whose rows a node's rows follow one by one, or -1. */
static int followed_input(const Plan *plan)
{
    switch (plan->kind) {
    case PLAN_PROJECT:
    case PLAN_FILTER:
    case PLAN_OBSERVE:
    case PLAN_SORT:
    case PLAN_LIMIT:
    case PLAN_GENERATE:
    case PLAN_WATERMARK:
    case PLAN_WITH:
        return plan->inputs.len - 1;
    case PLAN_JOIN:
        if (plan->join == JOIN_INNER)
            return plan_is_streaming(plan->inputs.items[1]);
        return plan->join == JOIN_FULL ? -1 : plan->join == JOIN_RIGHT;
    default:
        return -1;
    }
}

static Attribute *expose_in_union(Arena *arena, Plan **plan)
{
    Plan *wider = plan_copy(arena, *plan);
    EACH (input, wider->inputs)
        if (!(*input = plan_with_arrival(arena, *input)))
            return NULL;
    PUSH(arena, wider->outputs, attribute_new(arena, ARRIVAL_COLUMN, type_of(T_LONG)));
    *plan = plan_hide_last(arena, wider);
    return LAST(wider->outputs);
}

static Attribute *hide(Arena *arena, Plan *plan, Attribute *arrival)
{
    if (!plan_provides(plan, arrival))
        PUSH(arena, plan->hidden, arrival);
    return arrival;
}

Attribute *plan_expose_arrival(Arena *arena, Plan **plan)
{
    Plan *copy = plan_copy(arena, *plan);
    if (copy->kind == PLAN_SET && copy->set == SET_UNION && !copy->distinct)
        return expose_in_union(arena, plan);
    int followed = followed_input(copy);
    Attribute *arrival = copy->scan      ? copy->scan->arrival
                         : copy->arrival ? copy->arrival
                         : followed >= 0 ? plan_expose_arrival(arena, &copy->inputs.items[followed])
                                         : NULL;
    if (!arrival)
        return NULL;
    *plan = copy;
    return hide(arena, copy, arrival);
}

static bool collect_followed(Arena *arena, const Plan *plan, Scans *scans)
{
    if (plan->scan) {
        PUSH(arena, *scans, plan->scan);
        return true;
    }
    if (plan->kind == PLAN_SET && plan->set == SET_UNION && !plan->distinct) {
        EACH (input, plan->inputs)
            if (!collect_followed(arena, *input, scans))
                return false;
        return true;
    }
    int followed = plan->arrival ? -1 : followed_input(plan);
    return followed >= 0 && collect_followed(arena, plan->inputs.items[followed], scans);
}

Scans plan_arrival_scans(Arena *arena, const Plan *plan)
{
    Scans scans = { 0 };
    return collect_followed(arena, plan, &scans) ? scans : (Scans){ 0 };
}

static bool repeats_arrival(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->kind == PLAN_GENERATE || plan->kind == PLAN_SET ||
           (plan->kind == PLAN_JOIN && plan->join != JOIN_SEMI && plan->join != JOIN_ANTI);
}

bool plan_may_share_arrival(const Plan *plan)
{
    return plan_any(plan, repeats_arrival, NULL);
}

Plan *plan_with_arrival(Arena *arena, Plan *plan)
{
    Attribute *arrival = plan_expose_arrival(arena, &plan);
    return arrival ? plan_extend(arena, plan, expr_column(arena, arrival), ARRIVAL_COLUMN) : NULL;
}

Plan *plan_in_order_of_arrival(Arena *arena, Plan *rows)
{
    Plan *with_arrival = plan_with_arrival(arena, rows);
    if (!with_arrival)
        return rows;
    Plan *sorted = plan_above(arena, PLAN_SORT, with_arrival);
    PUSH(arena, sorted->order,
         expr_sort(arena, expr_column(arena, LAST(with_arrival->outputs)), false));
    sorted->outputs = VEC_COPY(arena, rows->outputs);
    return sorted;
}

Plan *plan_arriving_by_last(Arena *arena, Plan *plan)
{
    Plan *shorter = plan_hide_last(arena, plan);
    shorter->arrival = LAST(plan->outputs);
    return shorter;
}

bool plan_provides(const Plan *plan, const Attribute *attribute)
{
    const Attributes lists[] = { plan->outputs, plan->hidden };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        EACH (column, lists[i])
            if ((*column)->id == attribute->id)
                return true;
    return false;
}

Plan *plan_row_by_row_input(const Plan *plan)
{
    bool passes = plan->kind == PLAN_PROJECT || plan->kind == PLAN_FILTER ||
                  plan->kind == PLAN_SORT || plan->kind == PLAN_OBSERVE;
    passes |= plan->kind == PLAN_JOIN && (plan->join == JOIN_SEMI || plan->join == JOIN_ANTI);
    return passes ? plan->inputs.items[0] : NULL;
}

Plan *plan_expose(Arena *arena, Plan *plan, Attribute *column)
{
    if (plan_provides(plan, column))
        return plan;
    Plan *input = plan_row_by_row_input(plan);
    bool is_beside = plan->scan && (column == plan->scan->arrival || column == plan->scan->address);
    if (!is_beside && (!input || !(input = plan_expose(arena, input, column))))
        return NULL;
    plan = plan_copy(arena, plan);
    if (input)
        plan->inputs.items[0] = input;
    PUSH(arena, plan->hidden, column);
    return plan;
}
