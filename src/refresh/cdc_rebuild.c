/* The whole memory is written anew, by the plans of the model. */
#include "refresh/cdc_rebuild.h"

#include "exec/exec.h"
#include "refresh/cdc_memory.h"
#include "refresh/selects.h"
#include "refresh/target.h"
#include "write/conform.h"

Names cdc_moment(Arena *arena, const CdcSpec *spec)
{
    Names names = VEC_COPY(arena, spec->keys);
    PUSH(arena, names, CDC_SEQUENCE);
    return names;
}

/* Of a key's heads, those that later ones shadow are of no use. */
Plan *cdc_remembered(FlowBatch *batch, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    if (cdc_needs_history(cdc->model.spec))
        return cdc_memory_scan(batch, cdc->model.event, cdc->memory.events, NULL, err);
    Plan *heads = cdc_greatest(batch->binder, cdc_memory_past(batch, NULL, err),
                               cdc->model.spec->keys, CDC_ARRIVAL, err);
    return heads
               ? cdc_columns(batch->arena, heads, type_field_names(batch->arena, cdc->model.event))
               : NULL;
}

Plan *cdc_remember_only(FlowBatch *batch, TableWrite *write, Plans events, Error *err)
{
    Arena *arena = batch->arena;
    CdcModel *model = &batch->cdc->model;
    CdcMemory *memory = &batch->cdc->memory;
    Conform how = { batch->flow->target, batch->flow->span, .by_name = true, .converts = true };
    Names files = { 0 };
    EACH (part, events) {
        Plan *rows = *part ? conform_plan(batch->binder, *part, model->event, how, err) : NULL;
        if (!rows || !side_write(write, CDC_MEMORY, rows, files, &files, NULL, err))
            return NULL;
    }
    Plan *all = cdc_memory_scan(batch, model->event, files, NULL, err);
    int64_t deletes = select_count(batch->binder, all, cdc_is_operation(arena, CDC_DELETE), err);
    if (deletes < 0)
        return NULL;
    model->has_deletes = deletes;
    Plan *states = cdc_states(batch->binder, model, cdc_entries(arena, model, all), err);
    states = states ? exec_materialize(arena, batch->flow->session, states, NULL, err) : NULL;
    memory->events = cdc_needs_history(model->spec) ? files : (Names){ 0 };
    memory->heads = (Names){ 0 };
    memory->merged_heads = 0;
    Plan *heads =
        cdc_heads(batch->binder, model, states, cdc_head_arrival(batch->target->version), err);
    return cdc_memory_add_heads(write, heads, &memory->heads, err)
               ? cdc_rows(batch->binder, model, states, err)
               : NULL;
}

static bool check_replaceable(const FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    if (flow->cdc->truncate_when || flow->cdc->snapshots) {
        fail_unsupported(err, flow->cdc->span,
                         "a backfill of AUTO CDC from snapshots, or with APPLY AS TRUNCATE");
        return advise_full_refresh(err, flow);
    }
    if (!batch->cdc->retracks)
        return true;
    fail(err, "FLOW_HAS_NOT_RUN", flow->cdc->span, "TRACK HISTORY of %s was edited", flow->target);
    return error_hint(err, "Undo that until the backfill is through, or run the pipeline first.");
}

bool cdc_replace_events(FlowBatch *batch, TableWrite *write, Plan *moments, Plan *events,
                        Error *err)
{
    Arena *arena = batch->arena;
    Binder *binder = batch->binder;
    const CdcSpec *spec = batch->flow->cdc;
    if (!check_replaceable(batch, err) || !cdc_memory_find_edits(batch, err))
        return false;
    Names moment = cdc_moment(arena, spec);
    Plan *kept = cdc_match(binder, JOIN_ANTI, cdc_remembered(batch, err), moments, moment, err);
    /* Where only heads are kept, a head that goes gives way to an earlier event. */
    Plan *taken = cdc_match(binder, JOIN_SEMI, kept ? events : NULL, moments,
                            cdc_needs_history(spec) ? moment : spec->keys, err);
    Plan *rows = cdc_remember_only(batch, write, VEC_OF(arena, Plans, kept, taken), err);
    rows = cdc_match(binder, JOIN_SEMI, rows, moments, spec->keys, err);
    if (!rows || !(rows = target_conform(batch, rows, err)) ||
        !write_replace_by_key(write, spec->keys, cdc_columns(arena, moments, spec->keys), rows,
                              err))
        return false;
    CdcMemory *memory = &batch->cdc->memory;
    if (memory->edited >= 0) /* the new heads say nothing of what another writer has left */
        memory->edited = batch->target->version + 1;
    return cdc_memory_save(batch, write, err);
}
