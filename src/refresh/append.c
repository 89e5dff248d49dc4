#include "refresh/append.h"

#include "base/json.h"
#include "refresh/mend/replay.h"
#include "refresh/stream/stateful.h"

bool append_choose(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    Strategy strategy = flow->kind == FLOW_CDC ? STRATEGY_REPLACE_BY_KEY
                        : batch->stateful      ? STRATEGY_CLOSE_WINDOWS
                                               : STRATEGY_APPEND;
    bool edited = batch_note_definition(batch);
    if (edited && flow->kind == FLOW_APPEND && !flow->is_query && !flow->full_refresh &&
        !table_stream_refuse_swap(flow, plan_scans(batch->arena, batch->rows),
                                  json_member(batch->previous->content, "tables"), err))
        return false;
    const char *news = NULL;
    if (!inputs_advance(batch->inputs, batch->rows, batch->state, &news, err) ||
        !replay_choose(batch, &news, err))
        return false;
    batch->scans = plan_scans(batch->arena, batch->rows);
    batch->only_starts =
        flow->is_query && !news && !batch->previous->content && !inputs_are_replayed(batch->inputs);
    if (flow->full_refresh)
        return batch_choose(batch, strategy, "full refresh");
    if (!batch->previous->content)
        return batch_choose(batch, strategy, "first load");
    batch->edited = edited;
    if (edited && flow->kind == FLOW_CDC && !news) /* TRACK HISTORY applies to all events */
        news = "its definition changed";
    if (!news && json_boolean(batch->previous->content, ERASED_MEMBER))
        news = ERASED_REASON;
    if (!news && stateful_is_due(batch))
        news = "its watermark moved";
    if (!news && inputs_are_replayed(batch->inputs))
        news = "its last batch was not finished";
    if (news)
        return batch_choose(batch, strategy, news);
    return batch_choose(batch, STRATEGY_SKIP, "no new input");
}
