#include "refresh/mend/outlook.h"

#include "refresh/mend/reread.h"
#include "refresh/stream/operator_nodes.h"
#include "refresh/stream/shape.h"

struct Outlook {
    FlowBatch *batch;
};

const Outlook *outlook_bind(Arena *arena, const Flow *flow)
{
    g_auto(Error) unbound = { 0 };
    FlowBatch *batch = reread_bind(arena, flow, &unbound);
    return batch ? NEW(arena, Outlook, batch) : NULL;
}

bool outlook_recomputes(const Outlook *outlook)
{
    return outlook && outlook->batch->recomputes;
}

static const char *what_stays(const FlowBatch *batch, const Scan *scan, Reach reach)
{
    Arena *arena = batch->arena;
    bool is_followed = false;
    Scans followed = reread_scans(batch);
    EACH (other, followed)
        is_followed |= *other == scan;
    if (batch->flow->cdc && batch->flow->cdc->snapshots)
        return "its next snapshot is without them, but its past versions cannot be withdrawn";
    if (scan->constants.len)
        return arena_printf(
            arena,
            "what it took from the change feed of %s cannot be withdrawn; the feed reports deletes",
            scan->name);
    if (!is_followed || (scan->snapshot && !scan->streaming))
        return arena_printf(arena,
                            "what its rows took from %s when they were written cannot be withdrawn",
                            scan->name);
    if (reach == REACH_IN_PLACE)
        return arena_printf(
            arena, "the rows that it streamed from %s, which changes in place, cannot be withdrawn",
            scan->name);
    return NULL;
}

const char *outlook_effect(const Outlook *outlook, ReachTest *reach, const void *data, bool *stays)
{
    const FlowBatch *batch = outlook ? outlook->batch : NULL;
    *stays = false;
    if (!batch || !batch->previous->content)
        return batch ? "has not run yet" : "cannot be bound as its inputs are now";
    if (batch->recomputes)
        return "catches up";
    *stays = true;
    if (batch->sink)
        return "is a sink: what it has been sent cannot be withdrawn";
    Scans scans = plan_scans(batch->arena, batch->defined);
    bool reads_file = false;
    EACH (scan, scans) {
        Reach how = reach(data, *scan);
        const char *text = how ? what_stays(batch, *scan, how) : NULL;
        if (text)
            return text;
        reads_file |= how && (*scan)->source;
    }
    if (plan_any(operator_nodes(batch->arena, batch->rows, batch->flow->mode),
                 shape_aggregates_stream, NULL))
        return "open windows lose them, but they cannot be withdrawn from a closed window";
    *stays = false;
    return batch->cdc   ? "forgets their events"
           : reads_file ? "moves them to its rejected rows"
                        : "loses the rows that came of them";
}
