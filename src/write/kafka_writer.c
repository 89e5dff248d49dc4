/* One thread hands the rows to librdkafka, whose queue is bounded and keeps each partition's order.
 */
#include "write/kafka_writer.h"

#include "bind/kafka.h"
#include "bind/kernel.h"
#include "exec/exec.h"
#include "source/kafka_client.h"

enum { TOPIC, KEY, VALUE, HEADERS, PARTITION };
enum { WAIT_MS = 50 };

struct KafkaWriter {
    Arena *arena;
    const KafkaSettings *settings;
    const struct Duck *caller;
    const char *topic;   /* of every message, or NULL */
    KafkaClient *client; /* NULL until it is needed */
};

KafkaWriter *kafka_writer_new(Arena *arena, const Session *session, Options options, Span span,
                              Error *err)
{
    if (!bind_kafka_options(arena, session, &options, err) ||
        !kafka_check_option_names(arena, options, span, err))
        return NULL;
    const KafkaSettings *settings = kafka_settings_new(arena, KAFKA_PRODUCER, options, span, err);
    const char *topic = options_get(options, "topic");
    return settings ? NEW(arena, KafkaWriter, arena, settings, session->duck,
                          topic ? g_strstrip(arena_strdup(arena, topic)) : NULL)
                    : NULL;
}

bool kafka_writer_connect(KafkaWriter *writer, Error *err)
{
    if (writer->client)
        return true;
    KafkaClient *client = kafka_client_open(writer->arena, writer->settings, writer->caller, err);
    if (client && writer->topic)
        kafka_client_topic(client, writer->topic);
    if (client && kafka_client_connect(client, err))
        writer->client = client;
    return writer->client;
}

static bool is_bytes(const Type *type)
{
    return type_is_text(type) && !type_is_encoded(type);
}

static bool is_headers(const Type *type)
{
    if (type->kind != T_ARRAY || type->element->kind != T_STRUCT)
        return false;
    Fields fields = type->element->fields;
    return fields.len == 2 && fields.items[0].type->kind == T_STRING &&
           is_bytes(fields.items[1].type);
}

static bool is_string(const Type *type)
{
    return type->kind == T_STRING;
}

static bool is_int(const Type *type)
{
    return type->kind == T_INT;
}

Plan *kafka_writer_bind(Arena *arena, const KafkaWriter *writer, Plan *rows, Error *err)
{
    static const struct {
        const char *name, *expected;
        bool (*fits)(const Type *);
    } columns[] = {
        [TOPIC] = { "topic", "a STRING", is_string },
        [KEY] = { "key", "a STRING or BINARY", is_bytes },
        [VALUE] = { "value", "a STRING or BINARY", is_bytes },
        [HEADERS] = { "headers", "an ARRAY<STRUCT<key STRING, value BINARY>>", is_headers },
        [PARTITION] = { "partition", "an INT", is_int },
    };
    Span span = writer->settings->span;
    Exprs exprs = { 0 };
    Names names = { 0 };
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        Attribute *column = i == TOPIC && writer->topic ? NULL : plan_output(rows, columns[i].name);
        if (!column && (i == VALUE || (i == TOPIC && !writer->topic))) {
            fail(err, "KAFKA_SINK_MISSING_COLUMN", span, "rows for Kafka need a column `%s`",
                 columns[i].name);
            return error_hint(err, i == VALUE ? "Try to_json(struct(*)) AS value."
                                              : "Or give the option topic.");
        }
        if (column && column->type->kind != T_VOID && !columns[i].fits(column->type))
            return fail(err, "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", span,
                        "the column `%s` of rows for Kafka must be %s, not %s", columns[i].name,
                        columns[i].expected, type_sql(arena, column->type));
        PUSH(arena, exprs, column ? expr_column(arena, column) : expr_null(arena, type_of(T_VOID)));
        PUSH(arena, names, columns[i].name);
    }
    return plan_project(arena, rows, exprs, names);
}

typedef struct Sending {
    KafkaWriter *writer;
    KafkaGate gate;
    GString *topic_name; /* of the last message */
    rd_kafka_topic_t *topic;
    int64_t count;
} Sending;

/* NULL has no data, and an empty value has some. */
static Bytes bytes_at(const Column *column, int64_t row)
{
    return column_is_null(column, row) ? (Bytes){ 0 } : column_bytes(column, row);
}

static bool choose_topic(Sending *sending, const Batch *batch, int64_t row, Error *err)
{
    const KafkaWriter *writer = sending->writer;
    Bytes name =
        writer->topic ? string_bytes(writer->topic) : bytes_at(&batch->columns[TOPIC], row);
    if (!name.data)
        return fail(err, "KAFKA_NULL_TOPIC_IN_DATA", writer->settings->span,
                    "a row for Kafka has NULL as its topic");
    GString *last = sending->topic_name;
    if (sending->topic && last->len == name.length && !memcmp(last->str, name.data, name.length))
        return true;
    g_string_append_len(g_string_truncate(last, 0), name.data, name.length);
    bool is_legal =
        last->len && strspn(last->str, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-") == last->len;
    sending->topic = is_legal ? kafka_client_topic(writer->client, last->str) : NULL;
    return sending->topic || fail(err, "KAFKA_INVALID_TOPIC", writer->settings->span,
                                  "'%s' cannot be the name of a Kafka topic", last->str);
}

static rd_kafka_headers_t *headers_at(const Column *column, int64_t row)
{
    if (column_is_null(column, row))
        return NULL;
    Slice slice = VALUES(Slice, column)[row];
    const Column *entries = column->children;
    rd_kafka_headers_t *headers = rd_kafka_headers_new(slice.length);
    for (uint64_t i = slice.offset; i < slice.offset + slice.length; i++) {
        if (column_is_null(entries, i))
            continue;
        Bytes key = bytes_at(&entries->children[0], i), value = bytes_at(&entries->children[1], i);
        rd_kafka_header_add(headers, key.data ?: "", key.length, value.data, value.length);
    }
    return headers;
}

static bool send_row(Sending *sending, const Column *columns, int64_t row, Error *err)
{
    KafkaClient *client = sending->writer->client;
    Bytes key = bytes_at(&columns[KEY], row), value = bytes_at(&columns[VALUE], row);
    bool is_placed = !column_is_null(&columns[PARTITION], row);
    int32_t partition =
        is_placed ? VALUES(int32_t, &columns[PARTITION])[row] : RD_KAFKA_PARTITION_UA;
    rd_kafka_headers_t *headers = headers_at(&columns[HEADERS], row);
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION;
    while (!is_placed || partition >= 0) {
        code = rd_kafka_producev(kafka_client_handle(client), RD_KAFKA_V_RKT(sending->topic),
                                 RD_KAFKA_V_PARTITION(partition),
                                 RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                                 RD_KAFKA_V_KEY(key.data, key.length),
                                 RD_KAFKA_V_VALUE((void *)value.data, value.length),
                                 RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
        if (code != RD_KAFKA_RESP_ERR__QUEUE_FULL || !kafka_client_serve(client, WAIT_MS, err))
            break;
    }
    if (!code)
        return true;
    g_clear_pointer(&headers, rd_kafka_headers_destroy);
    g_autofree char *action = g_strdup_printf("write to %s in", sending->topic_name->str);
    return !err->code && kafka_client_fail(client, action, code, err);
}

static bool send_batch(void *data, const Batch *batch, Error *err)
{
    Sending *sending = data;
    if (!batch->rows)
        return true;
    if (!sending->count && (!kafka_writer_connect(sending->writer, err) ||
                            (sending->gate.open && !sending->gate.open(sending->gate.data, err))))
        return false;
    for (int64_t row = 0; row < batch->rows; row++)
        if (!choose_topic(sending, batch, row, err) || !send_row(sending, batch->columns, row, err))
            return false;
    sending->count += batch->rows;
    return kafka_client_serve(sending->writer->client, 0, err);
}

/* This ends, since each message times out. */
static bool flush(KafkaClient *client, Error *err)
{
    bool is_done;
    do
        is_done = !rd_kafka_flush(kafka_client_handle(client), WAIT_MS);
    while (kafka_client_serve(client, 0, err) && !is_done);
    return !err->code;
}

int64_t kafka_writer_send(KafkaWriter *writer, Session *session, Plan *messages, KafkaGate gate,
                          Error *err)
{
    g_autoptr(GString) topic_name = g_string_new(NULL);
    Sending sending = { writer, gate, topic_name };
    bool sent = exec_stream(session, messages, send_batch, &sending, err) &&
                (!sending.count || flush(writer->client, err));
    return sent ? sending.count : -1;
}
