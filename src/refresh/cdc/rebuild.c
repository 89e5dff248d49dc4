/* A backfill withdraws the events at some moments, and the sources give them again. */
#include "refresh/cdc/rebuild.h"

#include "refresh/cdc/memory.h"
#include "refresh/rows.h"

/* Of a key's heads, those that later ones shadow are of no use. */
Plan *cdc_remembered(FlowBatch *batch, Error *err)
{
    const CdcBatch *cdc = batch->cdc;
    if (cdc_needs_history(cdc->model.spec))
        return cdc_memory_scan(batch, cdc->model.event, cdc->memory.events, NULL, err);
    Plan *heads = cdc_greatest(batch->binder, cdc_memory_past(batch, NULL, err),
                               cdc->model.spec->keys, CDC_ARRIVAL, err);
    return heads ? rows_named(batch->arena, heads, type_field_names(batch->arena, cdc->model.event))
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
    Expr *upsert = expr_integer(batch->arena, type_of(T_BYTE), CDC_UPSERT);
    return check_replaceable(batch, err) &&
           cdc_withdraw(batch, write, plan_extend(batch->arena, moments, upsert, CDC_OPERATION),
                        events, err);
}
