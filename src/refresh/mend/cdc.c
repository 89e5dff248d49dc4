/* AUTO CDC forgets the events at the keys and sequences of the lost ones, and takes from its
 * sources again those that remain. */
#include "base/json.h"
#include "refresh/cdc/memory.h"
#include "refresh/mend/mend.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/row_sets.h"
#include "refresh/rows.h"
#include "write/conform.h"

static Plan *as_events(const Mend *mend, Plan *rows, Error *err)
{
    const FlowBatch *batch = mend->batch;
    Conform how = { batch->flow->target, batch->flow->span, .by_name = true };
    return conform_plan(batch->binder, rows, batch->cdc->model.event, how, err);
}

static bool add_kept_events(const Mend *mend, const Flow *flow, Plans *parts, Error *err)
{
    Arena *arena = mend->batch->arena;
    Reread kept;
    if (!reread(arena, flow, REREAD_KEPT, mend->losses, &kept, err))
        return false;
    if (!kept.batch->previous->content)
        return true;
    if (kept.lacks && !cdc_needs_history(flow->cdc))
        mend_caveat(mend,
                    "%s no longer has all that it gave, so a key may have lost its earlier state",
                    kept.lacks);
    quality_relax(kept.batch->quality);
    notes_number(kept.batch, kept.scans);
    PUSH(arena, *parts, as_events(mend, kept.batch->rows, err));
    return LAST(*parts);
}

static Plan *kept_events(const Mend *mend, Error *err)
{
    const Flow *flow = mend->batch->flow;
    Plans parts = { 0 };
    if (!add_kept_events(mend, flow, &parts, err))
        return NULL;
    for (int i = 0; flow->siblings && i < flow->other_flows.len; i++)
        if (!add_kept_events(mend, &flow->siblings[i], &parts, err))
            return NULL;
    return rows_union_all(mend->batch->arena, parts);
}

bool mend_cdc(Mend *mend, Error *err)
{
    FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    Reread lost;
    if (json_member(batch->previous->content, "stateful")) {
        mend_caveat(mend, "events that have passed a deduplication or a join of streams in its own "
                          "query cannot be withdrawn");
        return true;
    }
    if (!reread(arena, batch->flow, REREAD_LOST, mend->losses, &lost, err))
        return false;
    if (lost.lost_too)
        mend_caveat(mend,
                    "the events of %s cannot be withdrawn, since that file has changed or gone",
                    lost.lost_too);
    if (batch->cdc->memory.forgotten > INT64_MIN && cdc_needs_history(batch->flow->cdc))
        mend_caveat(mend, "events that are older than its retention may not be withdrawn");
    int64_t count;
    Plan *events = as_events(mend, rows_unchecked(arena, lost.batch->rows), err);
    if (!(events = rows_hold(batch->binder, events, &count, err)))
        return false;
    Plan *kept = count ? kept_events(mend, err) : NULL;
    return !count || (kept && cdc_withdraw(batch, mend->write, events, kept, err));
}
