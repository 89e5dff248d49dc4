/* The Kafka sink. A batch that is repeated sends its messages again: at least once. */
#include "refresh/sink/format.h"

#include "write/kafka_writer.h"

static KafkaWriter *writer_of(const Flow *flow, Error *err)
{
    CacheSlot *slot = cache_slot(flow->cache, "kafka sink");
    if (!slot->value)
        slot->value = kafka_writer_new(slot->arena, flow->session, flow->sink->options,
                                       flow->sink->span, err);
    return slot->value;
}

static bool check(FlowBatch *batch, Error *err)
{
    const KafkaWriter *writer = writer_of(batch->flow, err);
    return writer && kafka_writer_bind(batch->arena, writer, batch->rows, err);
}

static bool begin(void *batch, Error *err)
{
    return sink_begin(batch, err);
}

static int64_t send(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    KafkaWriter *writer = writer_of(flow, err);
    Plan *messages = writer ? kafka_writer_bind(batch->arena, writer, batch->rows, err) : NULL;
    if (!messages || (cache_waker(flow->cache) && !kafka_writer_connect(writer, err)))
        return -1;
    /* So that the messages of one key follow each other as their events did. */
    return kafka_writer_send(writer, flow->session,
                             plan_in_order_of_arrival(batch->arena, messages),
                             (KafkaGate){ begin, batch }, err);
}

const SinkFormat kafka_sink = { "kafka", check, send };
