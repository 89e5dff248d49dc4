/* A flow's state has "kafka": [{servers, subscription, offsets, batch_from, first}], the last three
 * in Spark's form. It holds no other option, and so no secret. As with other streams, what an edit
 * takes out keeps its offsets, so that putting it back loads nothing twice. */
#include "refresh/input/kafka.h"

#include "base/json.h"
#include "source/kafka_source.h"

#define REWOUND "rewound"

/* The scans that have equal options read the same messages. */
typedef struct KafkaStream {
    const char *identity;
    const KafkaOptions *options;
    VEC(KafkaSource *) sources;
    int entry; /* its place in the state, or -1 */
} KafkaStream;
typedef VEC(KafkaStream) KafkaStreams;

static const char *identity_of(Arena *arena, const KafkaOptions *options)
{
    return arena_printf(arena, "kafka %s",
                        json_into_text(arena, json_of_options(options->written)));
}

static KafkaStreams streams_of(Arena *arena, Scans scans)
{
    KafkaStreams streams = { 0 };
    EACH (scan, scans) {
        KafkaSource *source = (*scan)->kafka;
        if (!source || !(*scan)->streaming)
            continue;
        const char *identity = identity_of(arena, source->options);
        int i = 0;
        while (i < streams.len && strcmp(streams.items[i].identity, identity) != 0)
            i++;
        if (i == streams.len)
            PUSH(arena, streams, (KafkaStream){ identity, source->options, .entry = -1 });
        PUSH(arena, streams.items[i].sources, source);
    }
    return streams;
}

typedef enum Likeness { SAME, SAME_SUBSCRIPTION, SHARES_A_TOPIC, SAME_SERVERS, UNLIKE } Likeness;

static KafkaPositions positions_in(Arena *arena, const json_object *entry, const char *key)
{
    KafkaPositions positions;
    kafka_positions_parse(arena, json_member(entry, key), &positions);
    return positions;
}

static Likeness likeness(Arena *arena, const KafkaOptions *options, const json_object *entry)
{
    bool same_servers = g_strcmp0(json_string(entry, "servers"), options->settings->servers) == 0;
    if (g_strcmp0(json_string(entry, "subscription"), options->subscription) == 0)
        return same_servers ? SAME : SAME_SUBSCRIPTION;
    KafkaPositions read = positions_in(arena, entry, "offsets");
    EACH (position, read)
        if (kafka_subscribes_to(options, position->topic, position->partition))
            return SHARES_A_TOPIC;
    return same_servers ? SAME_SERVERS : UNLIKE;
}

/* A stream whose options were edited takes over the entry that is most like it. */
static void claim_entries(Arena *arena, KafkaStreams streams, const json_object *entries)
{
    int count = json_length(entries);
    bool *claimed = NEW_ARRAY(arena, bool, count);
    for (Likeness wanted = SAME; wanted < UNLIKE; wanted++)
        EACH (stream, streams)
            for (int i = 0; stream->entry < 0 && i < count; i++)
                if (!claimed[i] && likeness(arena, stream->options,
                                            json_object_array_get_idx(entries, i)) == wanted)
                    claimed[stream->entry = i] = true;
}

static KafkaReader *reader_of(const Flow *flow, const KafkaStream *stream, Error *err)
{
    CacheSlot *slot = cache_slot(flow->cache, stream->identity);
    if (slot->value)
        return slot->value;
    const KafkaOptions *options = kafka_options_copy(slot->arena, stream->options, err);
    if (options)
        slot->value = kafka_reader_open(slot->arena, options, cache_waker(flow->cache),
                                        flow->session->duck, err);
    return slot->value;
}

static json_object *document_of(KafkaPositions positions)
{
    json_object *document = json_object_new_object();
    kafka_positions_write(positions, document);
    return document;
}

/* Where the stream began in a partition. A state from before that was kept does not say. */
static int64_t first_offset(KafkaPositions firsts, const KafkaPosition *partition)
{
    const KafkaPosition *first =
        kafka_positions_find(firsts, partition->topic, partition->partition);
    return first ? first->offset : 0;
}

static json_object *firsts_of(Arena *arena, const json_object *last, KafkaPositions resumed,
                              KafkaRanges ranges)
{
    KafkaPositions firsts = positions_in(arena, last, "first");
    EACH (from, ranges.from)
        if (!kafka_positions_find(resumed, from->topic, from->partition))
            PUSH(arena, firsts, *from);
    return document_of(firsts);
}

static json_object *entry_of(Arena *arena, const KafkaOptions *options, const json_object *last,
                             KafkaPositions resumed, KafkaRanges ranges)
{
    KafkaPositions offsets = VEC_COPY(arena, ranges.to);
    EACH (old, resumed)
        if (!kafka_subscribes_to(options, old->topic, old->partition))
            PUSH(arena, offsets, *old);
    json_object *entry = json_object_new_object();
    json_set_string(entry, "servers", options->settings->servers);
    json_set_string(entry, "subscription", options->subscription);
    json_object_object_add(entry, "offsets", document_of(offsets));
    json_object_object_add(entry, "batch_from", document_of(ranges.from));
    json_object_object_add(entry, "first", firsts_of(arena, last, resumed, ranges));
    return entry;
}

/* From the start of each partition, or with `afresh` from where the options start, up to `end`,
 * or if that is NULL to the partitions' ends. */
static bool survey(Arena *arena, const Flow *flow, const KafkaOptions *written, bool afresh,
                   const KafkaBound *end, KafkaRanges *ranges, Error *err)
{
    g_autoptr(Arena) asking = arena_new();
    KafkaOptions options = *written;
    if (!afresh)
        options.start = (KafkaBound){ .everywhere = KAFKA_EARLIEST };
    options.end = end ? *end : (KafkaBound){ .everywhere = KAFKA_LATEST };
    options.fail_on_data_loss |= end != NULL;
    KafkaClient *client = kafka_client_open(asking, options.settings, flow->session->duck, err);
    return client && kafka_ranges_survey(arena, client, &options, NULL, ranges, err);
}

/* All that the entry has read, of what is left. */
static bool ranges_so_far(Arena *arena, const Flow *flow, const KafkaOptions *options,
                          const json_object *entry, KafkaRanges *ranges, Error *err)
{
    KafkaPositions firsts = positions_in(arena, entry, "first"),
                   ends = positions_in(arena, entry, "offsets");
    if (!survey(arena, flow, options, false, NULL, ranges, err))
        return false;
    for (int i = 0; i < ranges->to.len; i++) {
        KafkaPosition *from = &ranges->from.items[i], *to = &ranges->to.items[i];
        const KafkaPosition *end = kafka_positions_find(ends, to->topic, to->partition);
        from->offset = CLAMP(first_offset(firsts, from), from->offset, to->offset);
        to->offset = CLAMP(end ? end->offset : 0, from->offset, to->offset);
    }
    return true;
}

static KafkaRanges ranges_in(Arena *arena, const json_object *entry)
{
    KafkaRanges ranges = { positions_in(arena, entry, "batch_from") };
    KafkaPositions ends = positions_in(arena, entry, "offsets");
    EACH (from, ranges.from)
        PUSH(arena, ranges.to, *(kafka_positions_find(ends, from->topic, from->partition) ?: from));
    return ranges;
}

static const char *news_of(Arena *arena, const KafkaOptions *options, KafkaRanges ranges,
                           const json_object *last, const json_object *next)
{
    int64_t size = kafka_ranges_size(ranges);
    if (size)
        return arena_printf(arena, "%" G_GINT64_FORMAT " new offset%s in %s", size,
                            size == 1 ? "" : "s", options->subscription);
    return json_object_equal(json_member(last, "offsets"), json_member(next, "offsets"))
               ? NULL
               : arena_printf(arena, "its place in %s has changed", options->subscription);
}

typedef struct Advance {
    Arena *arena;
    const Flow *flow;
    json_object *entries;  /* of the next state; they start as those of the last */
    json_object *replayed; /* the entries of the attempt that is being repeated, or NULL */
    KafkaInputs *inputs;
} Advance;

static bool advance_stream(const Advance *advance, const KafkaStream *stream, Error *err)
{
    Arena *arena = advance->arena;
    size_t place = stream->entry < 0 ? json_length(advance->entries) : stream->entry;
    json_object *last = json_object_array_get_idx(advance->entries, place),
                *next = advance->replayed
                            ? json_object_get(json_object_array_get_idx(advance->replayed, place))
                            : NULL;
    KafkaBatch batch = { ranges_in(arena, next) };
    if (json_boolean(next, REWOUND) &&
        !ranges_so_far(arena, advance->flow, stream->options, next, &batch.ranges, err)) {
        json_object_put(next);
        return false;
    }
    if (!next) {
        KafkaPositions resumed = positions_in(arena, last, "offsets");
        KafkaReader *reader = reader_of(advance->flow, stream, err);
        int64_t limit = advance->flow->unlimited ? 0 : stream->options->max_offsets;
        if (reader && advance->flow->is_awaited)
            kafka_reader_ask_again(reader);
        if (!reader ||
            !kafka_reader_next(arena, reader, last ? &resumed : NULL, limit, &batch, err))
            return false;
        next = entry_of(arena, stream->options, last, resumed, batch.ranges);
    }
    KafkaInputs *inputs = advance->inputs;
    inputs->news = inputs->news ?: news_of(arena, stream->options, batch.ranges, last, next);
    inputs->is_cut |= batch.is_cut;
    json_object_array_put_idx(advance->entries, place, next);
    EACH (source, stream->sources)
        kafka_source_set_batch(*source, batch);
    PUSH_ALL(arena, inputs->sources, stream->sources);
    return true;
}

bool kafka_inputs_advance(Arena *arena, const Flow *flow, Scans scans, json_object *previous,
                          json_object *replayed, json_object *state, KafkaInputs *inputs,
                          Error *err)
{
    *inputs = (KafkaInputs){ 0 };
    KafkaStreams streams = streams_of(arena, scans);
    json_object *last = json_member(previous, "kafka");
    if (!streams.len && !last)
        return true;
    Advance advance = { arena, flow, json_object_new_array(), json_member(replayed, "kafka"),
                        inputs };
    json_object_object_add(state, "kafka", advance.entries);
    for (size_t i = 0; i < json_length(last); i++)
        json_object_array_add(advance.entries, json_object_get(json_object_array_get_idx(last, i)));
    claim_entries(arena, streams, advance.entries);
    EACH (stream, streams) {
        if (flow->checking)
            inputs->news =
                arena_printf(arena, "%s may have new messages", stream->options->subscription);
        else if (!advance_stream(&advance, stream, err))
            return false;
    }
    return true;
}

static size_t entry_count(const json_object *state)
{
    return json_length(json_member(state, "kafka"));
}

void kafka_inputs_rewind(json_object *state)
{
    for (size_t i = 0; i < entry_count(state); i++)
        json_set_boolean(json_object_array_get_idx(json_member(state, "kafka"), i), REWOUND, true);
}

bool kafka_inputs_start_at(Arena *arena, const Flow *flow, Scans scans, json_object *offsets,
                           json_object *state, Names *starts, Error *err)
{
    KafkaStreams streams = streams_of(arena, scans);
    KafkaPositions stated;
    if (!streams.len)
        return true;
    if (!kafka_positions_parse(arena, offsets, &stated))
        return fail(err, "INVALID_OPTION_VALUE", NOWHERE,
                    "offsets are written as {\"topic\": {\"0\": 23}}");
    json_object *entries = json_add_array(state, "kafka");
    EACH (stream, streams) {
        KafkaBound end = { "--offsets", .is_by_partition = true };
        EACH (position, stated)
            if (kafka_subscribes_to(stream->options, position->topic, position->partition))
                PUSH(arena, end.by_partition, *position);
        KafkaRanges ranges;
        if (!survey(arena, flow, stream->options, false, &end, &ranges, err))
            return false;
        json_object_array_add(
            entries, entry_of(arena, stream->options, NULL, (KafkaPositions){ 0 }, ranges));
        PUSH(arena, *starts,
             arena_printf(arena, "Kafka: read on from %s",
                          json_into_text(arena, document_of(ranges.to))));
    }
    return true;
}

static void find_gone(Arena *arena, const KafkaOptions *options, const json_object *entry,
                      KafkaRanges now, Names *gone)
{
    KafkaPositions firsts = positions_in(arena, entry, "first"),
                   ends = positions_in(arena, entry, "offsets");
    EACH (end, ends) {
        int64_t first = first_offset(firsts, end);
        if (end->offset <= first || !kafka_subscribes_to(options, end->topic, end->partition))
            continue;
        const KafkaPosition *from = kafka_positions_find(now.from, end->topic, end->partition),
                            *to = kafka_positions_find(now.to, end->topic, end->partition);
        bool is_same_log = from && to->offset >= end->offset;
        if (!is_same_log || from->offset > first)
            PUSH(arena, *gone,
                 arena_printf(arena,
                              "the offsets %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT
                              " of %s-%d are gone, or before where its stream starts",
                              first, MIN(is_same_log ? from->offset : INT64_MAX, end->offset) - 1,
                              end->topic, end->partition));
    }
}

bool kafka_inputs_gone(Arena *arena, const Flow *flow, Scans scans, json_object *state, bool afresh,
                       Names *gone, Error *err)
{
    KafkaStreams streams = entry_count(state) ? streams_of(arena, scans) : (KafkaStreams){ 0 };
    EACH (stream, streams) {
        KafkaRanges now;
        if (!survey(arena, flow, stream->options, afresh, NULL, &now, err))
            return false;
        for (size_t i = 0; i < entry_count(state); i++)
            find_gone(arena, stream->options,
                      json_object_array_get_idx(json_member(state, "kafka"), i), now, gone);
    }
    return true;
}

void kafka_inputs_on_reject(const KafkaInputs *inputs, RejectHandler *handler, void *data)
{
    EACH (source, inputs->sources) {
        (*source)->on_reject = handler;
        (*source)->reject_data = data;
    }
}

int64_t kafka_inputs_rows_read(const KafkaInputs *inputs)
{
    int64_t rows = 0;
    EACH (source, inputs->sources)
        rows += (*source)->rows_read;
    return rows;
}
