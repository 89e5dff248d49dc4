#include "refresh/erased.h"

#include "base/fingerprints.h"
#include "bind/erased.h"
#include "refresh/flow_lineage.h"

Plan *batch_guard(FlowBatch *batch, Plan *rows, Error *err)
{
    Arena *arena = batch->arena;
    const Flow *flow = batch->flow;
    const char *place = flow_place(arena, flow);
    ErasedKeys keys = { 0 };
    if (place && !erasures_of(arena, flow->session->catalog, place, &keys, err))
        return NULL;
    if (!keys.len)
        return rows;
    Names names = type_field_names(arena, plan_schema(arena, rows));
    typeof(flow->table->columns) declared = flow->table->columns;
    for (int i = 0; i < MIN(names.len, declared.len) && !declared.items[0].field.type; i++)
        names.items[i] = declared.items[i].field.name;
    batch->erased = fingerprints_parse(arena, erased_prints(arena, keys));
    return erased_guard_flow(batch->binder, rows, names, keys);
}

bool flow_check_same_view(const Flow *flow, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    FlowBatch *batch = flow_bind(arena, flow, err);
    return batch &&
           ((batch->recomputes && !batch_note_definition(batch) && !batch_redefines(batch)) ||
            fail(err, "DEFINITION_CHANGED", NOWHERE, "%s is not defined as when it last ran",
                 flow->target));
}
