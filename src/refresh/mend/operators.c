/* Stateful operators are rebuilt: they start empty, take all the input that remains as one batch,
 * and close what the saved watermark had closed. What a deduplication or a join gives then, against
 * what it gives with the lost rows, is how its table must change. */
#include "base/json.h"
#include "refresh/mend/mend.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/row_sets.h"
#include "refresh/rows.h"
#include "refresh/stream/operator_nodes.h"
#include "refresh/stream/shape.h"
#include "refresh/stream/stateful.h"
#include "write/withdrawal.h"

static bool run_afresh(FlowBatch *batch, Error *err)
{
    stateful_forget(batch);
    return stateful_plan(batch, err) && stateful_run(batch, PACE_BACKLOG, NULL, err);
}

static bool keep_operators(Mend *mend, FlowBatch *rebuilt, Error *err)
{
    if (!stateful_save(rebuilt, mend->write, err))
        return false;
    json_object *before = json_member(mend->batch->previous->content, "stateful");
    json_object_object_add(json_member(rebuilt->state, "stateful"), "watermark",
                           json_object_get(json_member(before, "watermark")));
    mend->noted = rebuilt;
    return true;
}

typedef struct Sifting {
    Arena *arena;
    Ranges arrivals;
} Sifting;

static Plan *sift_stream(Plan *node, void *data)
{
    const Sifting *sifting = data;
    return node->scan && node->scan->streaming
               ? rows_arriving_in(sifting->arena, node, sifting->arrivals)
               : NULL;
}

/* Both runs read the same rows, so that they agree on their arrivals. */
static bool mend_deduplication(Mend *mend, Error *err)
{
    Arena *arena = mend->batch->arena;
    const Flow *flow = mend->batch->flow;
    Reread with, without;
    Ranges winners = { 0 };
    if (!reread(arena, flow, REREAD_BOTH, mend->losses, &with, err) ||
        !reread(arena, flow, REREAD_BOTH, mend->losses, &without, err))
        return false;
    if (with.lost_too)
        mend_caveat(mend,
                    "rows that lost to those of %s cannot come back, since that file has changed "
                    "or gone",
                    with.lost_too);
    quality_relax(with.batch->quality);
    notes_number(with.batch, with.scans);
    if (!run_afresh(with.batch, err) ||
        !rows_collect_arrivals(with.batch, with.batch->rows, 0, &winners, err))
        return false;
    Ranges lost = losses_numbers(arena, notes_origins(with.batch), mend->losses);
    if (!mend_by_values(mend, rows_arriving_in(arena, with.batch->rows, lost), with.batch->defined,
                        err))
        return false;

    FlowBatch *batch = without.batch;
    notes_number(batch, without.scans);
    batch->rows = rows_rewrite(arena, batch->rows, sift_stream,
                               &(Sifting){ arena, ranges_invert(arena, lost) });
    if (!run_afresh(batch, err))
        return false;
    notes_follow(batch);
    int64_t start = write_next_arrival(mend->write);
    if (!batch->notes)
        mend_caveat(mend, "rows that lost to those set aside cannot be told, and do not come back");
    else if (!write_append(mend->write,
                           rows_arriving_in(arena, batch->rows, ranges_invert(arena, winners)),
                           err))
        return false;
    if (write_next_arrival(mend->write) == start)
        batch->notes = NULL;
    notes_place(batch, mend->write, start, notes_first_number(batch));
    return keep_operators(mend, batch, err);
}

static Plan *held_rows(FlowBatch *batch, Error *err)
{
    quality_relax(batch->quality);
    return run_afresh(batch, err) ? rows_hold(batch->binder, batch->rows, NULL, err) : NULL;
}

static bool mend_join(Mend *mend, FlowBatch *kept, Error *err)
{
    Arena *arena = mend->batch->arena;
    Binder *binder = mend->batch->binder;
    Reread both;
    if (!reread(arena, mend->batch->flow, REREAD_BOTH, mend->losses, &both, err))
        return false;
    if (both.lost_too)
        mend_caveat(mend,
                    "the pairs made of %s cannot be withdrawn, since that file has changed or gone",
                    both.lost_too);
    Plan *with = held_rows(both.batch, err), *without = with ? held_rows(kept, err) : NULL;
    if (!without)
        return false;
    Names columns = rows_steady_columns(arena, kept->defined, with);
    if (!mend_by_values(mend, rows_paired(binder, JOIN_ANTI, with, without, columns, err),
                        kept->defined, err))
        return false;
    PUSH(arena, mend->additions, rows_paired(binder, JOIN_ANTI, without, with, columns, err));
    return LAST(mend->additions) && keep_operators(mend, kept, err);
}

bool mend_operators(Mend *mend, Error *err)
{
    Arena *arena = mend->batch->arena;
    Reread kept;
    if (!reread(arena, mend->batch->flow, REREAD_KEPT, mend->losses, &kept, err))
        return false;
    Plan *nodes = operator_nodes(arena, kept.batch->rows, mend->batch->flow->mode);
    bool aggregates = plan_any(nodes, shape_aggregates_stream, NULL);
    if (aggregates)
        mend_caveat(mend,
                    "what was set aside cannot be withdrawn from a window that has closed, and "
                    "the watermark does not move back");
    if (kept.lacks) {
        mend_caveat(mend, "what was set aside stays in its state, since %s cannot be read again",
                    kept.lacks);
        return true;
    }
    if (!plan_any(nodes, stateful_merges_node, NULL))
        return mend_deduplication(mend, err);
    if (!aggregates)
        return mend_join(mend, kept.batch, err);
    quality_relax(kept.batch->quality);
    return run_afresh(kept.batch, err) && keep_operators(mend, kept.batch, err);
}
