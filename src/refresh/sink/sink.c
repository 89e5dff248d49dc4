/* A batch's intent is {time, backlog, pace, inputs}, where `inputs` is its next state as far as the
 * inputs have noted it. Its watermark follows from those and the last state. A batch that turns out
 * to have no effect is finished without having been begun, which spares its sync. */
#include "refresh/sink/format.h"

#include "base/json.h"
#include "bind/provenance.h"
#include "exec/exec.h"
#include "refresh/stream/stateful.h"

/* The rows are computed before the function is called, so that a query that fails has no effect. */
static int64_t call_back(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    SinkCallback callback = flow->sink->callback;
    Arena *arena = arena_new();
    SinkRows rows = { arena, .batch_id = journal_batch_id(batch->sink->journal) };
    rows.plan = exec_materialize(arena, flow->session, batch->rows, &rows.count, err);
    if (rows.plan) {
        rows.plan->scan->provenance = provenance_trace(arena, batch->defined);
        EACH (output, rows.plan->outputs)
            *output = attribute_new(arena, arena_strdup(arena, (*output)->name),
                                    type_copy(arena, (*output)->type));
    }
    bool taken = rows.plan && sink_begin(batch, err) &&
                 callback.take(callback.data, flow->session, &rows, err);
    g_clear_pointer(&rows.arena, arena_free);
    return taken ? rows.count : -1;
}

static const SinkFormat *format_of(const SinkDefinition *sink)
{
    static const SinkFormat callback_sink = { .write = call_back };
    if (!sink->format)
        return &callback_sink;
    return name_equal(sink->format, delta_sink.name)   ? &delta_sink
           : name_equal(sink->format, kafka_sink.name) ? &kafka_sink
                                                       : NULL;
}

static bool check_format(const SinkDefinition *sink, Error *err)
{
    if (format_of(sink))
        return true;
    g_autofree char *what = g_strdup_printf("a sink of the format %s", sink->format);
    fail_unsupported(err, sink->span, what);
    return error_hint(err, "The formats are delta and kafka. A foreach-batch function can write "
                           "anything else.");
}

bool sink_open(Arena *arena, FlowBatch *start, Error *err)
{
    const Flow *flow = start->flow;
    CacheSlot *slot = cache_slot(flow->cache, "journal");
    if (!check_format(flow->sink, err))
        return false;
    if (!slot->value || flow->full_refresh)
        slot->value = journal_open(slot->arena, flow->location, flow->full_refresh, err);
    Journal *journal = slot->value;
    if (!journal)
        return false;
    start->sink = NEW(arena, SinkBatch, journal, journal_intent(arena, journal));
    start->target = delta_absent(arena, flow->session->duck, flow->location);
    start->target->metadata.id = arena_strdup(arena, journal_id(journal));
    start->target->version = journal_batch_id(journal) - 1;
    start->previous = journal_state(arena, journal);
    start->inputs = inputs_new(arena, flow, start->previous->content);
    json_object *replayed = start->sink->replayed;
    if (replayed)
        inputs_replay(start->inputs, json_member(replayed, "inputs"),
                      json_boolean(replayed, "backlog"));
    return true;
}

void sink_set_clock(const FlowBatch *batch)
{
    batch->binder->now = json_integer(batch->sink->replayed, "time", batch->binder->now);
}

bool sink_check(FlowBatch *batch, Error *err)
{
    const SinkFormat *format = format_of(batch->flow->sink);
    return !format->check || format->check(batch, err) ||
           error_locate(err, batch->flow->sink->span);
}

bool sink_begin(FlowBatch *batch, Error *err)
{
    if (!inputs_finish(batch->inputs, err))
        return false;
    json_object *intent = OWN(batch->arena, json_object_new_object(), json_object_put);
    json_set_integer(intent, "time", batch->binder->now);
    json_set_boolean(intent, "backlog", inputs_in_backlog(batch->inputs));
    json_set_integer(intent, "pace", stateful_pace(batch));
    json_object_object_add(intent, "inputs", json_object_get(batch->state));
    return journal_begin(batch->sink->journal, intent, err);
}

bool sink_write(FlowBatch *batch, Error *err)
{
    if (batch->only_starts)
        return true;
    batch->result->rows_written = format_of(batch->flow->sink)->write(batch, err);
    return batch->result->rows_written >= 0;
}

bool sink_finish(FlowBatch *batch, TableWrite *write, Error *err)
{
    const Flow *flow = batch->flow;
    Journal *journal = batch->sink->journal;
    FlowResult *result = batch->result;
    JournalEnd end = { flow->name, batch->state, batch->side_files,
                       .was_batch = result->strategy != STRATEGY_SKIP && !batch->only_starts,
                       .durable = !cache_waker(flow->cache) };
    result->committed = journal_finish(journal, write, end, err);
    result->version = journal_batch_id(journal) - 1;
    result->runs_again |= batch->sink->replayed != NULL;
    return result->committed;
}

FlowState *sink_state(Arena *arena, const char *folder, Error *err)
{
    const Journal *journal = journal_open(arena, folder, false, err);
    return journal ? journal_state(arena, journal) : NULL;
}
