#include "refresh/verify/outline.h"

#include "refresh/flow_lineage.h"
#include "refresh/view/clock.h"

static bool is_static(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && !plan->scan->streaming && !plan->scan->rows;
}

FlowOutline *flow_outline(Arena *arena, const Flow *flow, Error *err)
{
    Flow *checked = arena_copy(arena, flow, sizeof *flow);
    checked->checking = true;
    FlowBatch *batch = flow_bind(arena, checked, err);
    if (!batch)
        return NULL;
    const Plan *rows = batch->defined;
    return NEW(arena, FlowOutline, rows, batch->metadata->schema, batch_provenance(arena, batch),
               batch_note_definition(batch),
               !batch->recomputes &&
                   (plan_any(rows, is_static, NULL) || clock_trace(arena, rows).decides));
}

Names flow_names_in(Arena *arena, const DeltaSnapshot *table)
{
    Names stored = state_flows(arena, table), flows = { 0 };
    EACH (name, stored) {
        g_auto(Error) unreadable = { 0 };
        const FlowState *state = state_load(arena, table, *name, &unreadable);
        if (state && state->content && !g_str_equal(*name, CDC_MEMORY))
            PUSH(arena, flows, *name);
    }
    return flows;
}
