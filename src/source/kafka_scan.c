/* Messages as rows, whose keys and values point into librdkafka's buffers. They come from those
 * that the reader holds, or else from a consumer of the scan's own, a batch of rows at a time. */
#include "source/kafka_source.h"

enum { KEY, VALUE, TOPIC, PARTITION, OFFSET, TIMESTAMP, TIMESTAMP_TYPE, HEADERS };
enum { POLL_MS = 50, DEFAULT_PATIENCE_MS = 120000 };

struct KafkaScan {
    Arena *arena;
    KafkaSource *source;
    const bool *wanted;
    int64_t *arrival_bases; /* for each partition: what to add to an offset */
    GMutex lock;            /* over the arena and all that follows */
    guint next_held;
    KafkaFetcher *fetcher;
};

typedef struct ScanThread {
    KafkaSource *source;
    const KafkaScan *scan;
    Batch *rows;
    GArray *fetched;
    const KafkaMessage *messages; /* those behind `rows`; changed under the source's lock */
    int count;
} ScanThread;

const Type *kafka_scan_schema(Arena *arena, const KafkaSource *source)
{
    Fields fields = VEC_COPY(arena, source->schema->fields);
    PUSH(arena, fields, (Field){ ARRIVAL_COLUMN, type_of(T_LONG) });
    return type_struct(arena, fields);
}

KafkaScan *kafka_scan_start(Arena *arena, KafkaSource *source, const bool *wanted)
{
    KafkaRanges ranges = source->batch.ranges;
    KafkaScan *scan =
        NEW(arena, KafkaScan, arena, source, wanted, NEW_ARRAY(arena, int64_t, ranges.to.len));
    for (int64_t i = 0, arrival = 0; i < ranges.to.len; i++) {
        scan->arrival_bases[i] = arrival - ranges.from.items[i].offset;
        arrival = scan->arrival_bases[i] + ranges.to.items[i].offset;
    }
    source->rows_read = 0;
    return scan;
}

static bool start_fetching(KafkaScan *scan, Error *err)
{
    KafkaRanges ranges = scan->source->batch.ranges;
    KafkaClient *client =
        kafka_client_open(scan->arena, scan->source->options->settings, scan->source->caller, err);
    if (!client)
        return false;
    scan->fetcher = kafka_fetcher_new(scan->arena, client, ranges.from, NULL);
    if (!kafka_client_connect(client, err))
        return false;
    for (int i = 0; i < ranges.to.len; i++)
        if (ranges.from.items[i].offset < ranges.to.items[i].offset &&
            !kafka_fetcher_start(scan->fetcher, &scan->fetcher->cursors.items[i], err))
            return false;
    return true;
}

/* Goes on from the partition's first message, if that lies ahead. A partition whose broker has only
 * just come back may seem to be gone, and has lost nothing. */
static bool pass_loss(KafkaScan *scan, KafkaCursor *cursor, KafkaPosition end, Error *err)
{
    KafkaPosition first = { end.topic, end.partition, KAFKA_EARLIEST },
                  last = { end.topic, end.partition, KAFKA_LATEST };
    KafkaClient *client = scan->fetcher->client;
    if (!kafka_client_look_up(client, (KafkaPositions){ &first, 1 }, err) ||
        !kafka_client_look_up(client, (KafkaPositions){ &last, 1 }, err))
        return false;
    int64_t next = last.offset <= cursor->position
                       ? end.offset
                       : CLAMP(first.offset, cursor->position, end.offset);
    if (next > cursor->position &&
        !kafka_report_loss(scan->source->options, "COULD_NOT_READ_OFFSET_RANGE", err,
                           "offsets %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT " of %s-%d are gone",
                           cursor->position, next - 1, end.topic, end.partition))
        return false;
    cursor->position = next;
    return next == end.offset || kafka_fetcher_start(scan->fetcher, cursor, err);
}

/* Stops the partitions that are done. */
static bool tend_cursors(KafkaScan *scan, bool *is_done, Error *err)
{
    KafkaPositions to = scan->source->batch.ranges.to;
    *is_done = true;
    for (int i = 0; i < to.len; i++) {
        KafkaCursor *cursor = &scan->fetcher->cursors.items[i];
        if (cursor->position < to.items[i].offset && (cursor->is_lost || cursor->is_at_end) &&
            !pass_loss(scan, cursor, to.items[i], err))
            return false;
        if (cursor->position >= to.items[i].offset)
            kafka_fetcher_stop(cursor);
        *is_done &= !cursor->is_running;
    }
    return true;
}

/* Leaves `messages` empty at the end. */
static bool fetch(KafkaScan *scan, GArray *messages, Error *err)
{
    const KafkaOptions *options = scan->source->options;
    int64_t patience = DEFAULT_PATIENCE_MS;
    if (!kafka_number_option(options->written, "kafkaConsumer.pollTimeoutMs", 1, INT64_MAX,
                             &patience, options->span, err) ||
        (!scan->fetcher && !start_fetching(scan, err)))
        return false;
    bool is_done = false, moved;
    for (int64_t waited = 0; !messages->len; waited += POLL_MS) {
        if (!tend_cursors(scan, &is_done, err) || is_done)
            return !err->code;
        if (waited >= patience)
            return kafka_client_fail(scan->fetcher->client, "read from",
                                     RD_KAFKA_RESP_ERR__TIMED_OUT, err);
        if (!kafka_fetcher_poll(scan->fetcher, POLL_MS, messages, &moved, err))
            return false;
    }
    return true;
}

static void show(ScanThread *thread, const KafkaMessage *messages, int count)
{
    G_MUTEX_AUTO_LOCK(&thread->source->lock, locked);
    thread->messages = messages;
    thread->count = count;
    g_ptr_array_remove_fast(thread->source->threads, thread);
    if (count)
        g_ptr_array_add(thread->source->threads, thread);
}

static void leave(ScanThread *thread)
{
    show(thread, NULL, 0);
}

static bool take_messages(KafkaScan *scan, ScanThread *thread, Error *err)
{
    const KafkaBatch *batch = &scan->source->batch;
    leave(thread);
    g_array_set_size(thread->fetched, 0);
    G_MUTEX_AUTO_LOCK(&scan->lock, locked);
    if (batch->held) {
        int count = MIN(batch->held->len - scan->next_held, BATCH_ROWS);
        if (count)
            show(thread, &g_array_index(batch->held, KafkaMessage, scan->next_held), count);
        scan->next_held += count;
        return true;
    }
    if (kafka_ranges_size(batch->ranges) && !fetch(scan, thread->fetched, err))
        return false;
    show(thread, (KafkaMessage *)thread->fetched->data, thread->fetched->len);
    return true;
}

static void append_bytes(Column *column, const void *bytes, size_t length)
{
    if (bytes)
        APPEND(Text, column, text_view(bytes, length));
    else
        column_append_null(column);
}

/* As in Spark, a message without headers has NULL. */
static void append_headers(Column *column, const rd_kafka_message_t *message)
{
    rd_kafka_headers_t *headers;
    if (rd_kafka_message_headers(message, &headers) || !rd_kafka_header_cnt(headers)) {
        column_append_null(column);
        return;
    }
    Column *entries = column->children;
    int64_t first = entries->rows;
    const char *key;
    const void *value;
    size_t length;
    for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &key, &value, &length); i++) {
        g_autofree char *valid = g_utf8_make_valid(key, -1);
        column_append_row(entries);
        column_append_string(&entries->children[0], valid);
        append_bytes(&entries->children[1], value, length);
    }
    column_append_slice(column, first);
}

static void append_message(const KafkaScan *scan, Batch *rows, const KafkaMessage *message)
{
    const rd_kafka_message_t *native = message->native;
    Column *columns = rows->columns;
    append_bytes(&columns[KEY], native->key, native->key_len);
    append_bytes(&columns[VALUE], native->payload, native->len);
    if (scan->wanted[TOPIC]) {
        const char *topic = scan->source->batch.ranges.to.items[message->cursor].topic;
        append_bytes(&columns[TOPIC], topic, strlen(topic));
    }
    APPEND(int32_t, &columns[PARTITION], native->partition);
    APPEND(int64_t, &columns[OFFSET], native->offset);
    rd_kafka_timestamp_type_t type;
    int64_t milliseconds = rd_kafka_message_timestamp(native, &type);
    APPEND(int64_t, &columns[TIMESTAMP],
           CLAMP(milliseconds, INT64_MIN / 1000, INT64_MAX / 1000) * 1000);
    APPEND(int32_t, &columns[TIMESTAMP_TYPE], (int)type - 1); /* Java counts from "none" at -1 */
    if (scan->source->options->include_headers && scan->wanted[HEADERS])
        append_headers(&columns[HEADERS], native);
    APPEND(int64_t, &columns[rows->width - 1],
           scan->arrival_bases[message->cursor] + native->offset);
    rows->rows++;
}

static bool is_in_batch(const KafkaSource *source, const KafkaMessage *message)
{
    return message->native->offset < source->batch.ranges.to.items[message->cursor].offset;
}

bool kafka_scan_next(KafkaScan *scan, Arena *arena, void **local, const Batch **batch, Error *err)
{
    if (!*local) {
        Batch *rows = batch_new(arena, kafka_scan_schema(arena, scan->source));
        GArray *fetched = kafka_messages_new(arena);
        *local = OWN(arena, NEW(arena, ScanThread, scan->source, scan, rows, fetched), leave);
    }
    ScanThread *thread = *local;
    if (!take_messages(scan, thread, err))
        return false;
    batch_clear(thread->rows);
    for (int i = 0; i < thread->count; i++)
        if (is_in_batch(scan->source, &thread->messages[i]))
            append_message(scan, thread->rows, &thread->messages[i]);
    scan->source->rows_read += thread->rows->rows;
    *batch = thread->count ? thread->rows : NULL;
    return true;
}

static void reject(const ScanThread *thread, const KafkaMessage *message, const char *reason)
{
    KafkaSource *source = thread->source;
    const rd_kafka_message_t *native = message->native;
    int64_t arrival = thread->scan->arrival_bases[message->cursor] + native->offset;
    if (!is_in_batch(source, message) || !roaring64_bitmap_add_checked(source->rejected, arrival))
        return;
    g_autofree char *text = g_utf8_make_valid(native->payload, native->len);
    g_autofree char *place =
        g_strdup_printf("kafka:%s-%d@%" G_GINT64_FORMAT, rd_kafka_topic_name(native->rkt),
                        native->partition, native->offset);
    source->on_reject(source->reject_data, &(RejectedRecord){ place, 0, reason, text });
}

void kafka_source_reject_value(KafkaSource *source, const char *bytes, size_t length,
                               const char *reason)
{
    G_MUTEX_AUTO_LOCK(&source->lock, locked);
    for (guint t = 0; source->on_reject && length && t < source->threads->len; t++) {
        const ScanThread *thread = source->threads->pdata[t];
        for (const KafkaMessage *at = thread->messages; at < thread->messages + thread->count; at++)
            if (at->native->len == length && memcmp(at->native->payload, bytes, length) == 0)
                reject(thread, at, reason);
    }
}
