/* Parses the source's options, with Spark's defaults and its rules for streams and batches. */
#include "source/kafka_options.h"

#include "base/json.h"

#include <stdarg.h>
#include <stdlib.h>

static int compare_positions(const void *left, const void *right)
{
    const KafkaPosition *a = left, *b = right;
    return strcmp(a->topic, b->topic) ?: a->partition - b->partition;
}

void kafka_positions_sort(KafkaPositions positions)
{
    if (positions.len)
        qsort(positions.items, positions.len, sizeof *positions.items, compare_positions);
}

KafkaPosition *kafka_positions_find(KafkaPositions positions, const char *topic, int32_t partition)
{
    KafkaPosition key = { topic, partition };
    return positions.len
               ? bsearch(&key, positions.items, positions.len, sizeof key, compare_positions)
               : NULL;
}

KafkaPositions kafka_positions_copy(Arena *arena, KafkaPositions positions)
{
    KafkaPositions copy = VEC_COPY(arena, positions);
    EACH (position, copy)
        position->topic = arena_strdup(arena, position->topic);
    return copy;
}

static bool parse_partition(const char *text, int32_t *partition)
{
    gint64 number = 0;
    bool valid = text && g_ascii_string_to_signed(text, 10, 0, INT32_MAX, &number, NULL);
    *partition = number;
    return valid;
}

bool kafka_positions_parse(Arena *arena, json_object *document, KafkaPositions *positions)
{
    *positions = (KafkaPositions){ 0 };
    if (!json_object_is_type(document, json_type_object))
        return false;
    json_object_object_foreach (document, topic, partitions) {
        if (!json_object_is_type(partitions, json_type_object))
            return false;
        KafkaPosition position = { arena_strdup(arena, topic) };
        json_object_object_foreach (partitions, partition, offset) {
            position.offset = json_object_get_int64(offset);
            if (!parse_partition(partition, &position.partition) ||
                !json_object_is_type(offset, json_type_int) || position.offset < KAFKA_EARLIEST)
                return false;
            PUSH(arena, *positions, position);
        }
    }
    kafka_positions_sort(*positions);
    return true;
}

void kafka_positions_write(KafkaPositions positions, json_object *document)
{
    EACH (position, positions) {
        json_object *offsets =
            json_member(document, position->topic) ?: json_add_object(document, position->topic);
        char partition[16];
        g_snprintf(partition, sizeof partition, "%d", position->partition);
        json_set_integer(offsets, partition, position->offset);
    }
}

/* Readers and writers often share one set of options, and each passes over the other's. */
bool kafka_check_option_names(Arena *arena, Options options, Span span, Error *err)
{
    const char *names[] = { "subscribe", "subscribePattern", "assign", "startingOffsets",
                            "startingTimestamp", "startingOffsetsByTimestamp",
                            "startingOffsetsByTimestampStrategy", "endingOffsets",
                            "endingTimestamp", "endingOffsetsByTimestamp", "includeHeaders",
                            "failOnDataLoss", "maxOffsetsPerTrigger", "topic", "checkpointLocation",
                            "queryName",
                            /* These only tune Spark's tasks, retries and timing. */
                            "minPartitions", "maxRecordsPerPartition", "minOffsetsPerTrigger",
                            "maxTriggerDelay", "groupIdPrefix", "fetchOffset.numRetries",
                            "fetchOffset.retryIntervalMs", "kafkaConsumer.pollTimeoutMs" };
    Names known = { names, G_N_ELEMENTS(names) };
    EACH (option, options) {
        if (kafka_is_client_option(option->key) || names_find(known, option->key) >= 0)
            continue;
        fail_unsupported(err, span, arena_printf(arena, "the Kafka option %s", option->key));
        const char *near = names_nearest(known, option->key);
        return near ? error_hint(err, "Did you mean %s?", near)
                    : error_hint(err, "Options of the Kafka client start with `kafka.`.");
    }
    return true;
}

static bool parse_assign(Arena *arena, KafkaOptions *options)
{
    json_object *document = json_parse(arena, options->subscription);
    if (!json_object_is_type(document, json_type_object))
        return false;
    json_object_object_foreach (document, topic, partitions) {
        if (!json_object_is_type(partitions, json_type_array))
            return false;
        PUSH(arena, options->topics, topic);
        for (size_t i = 0; i < json_object_array_length(partitions); i++) {
            KafkaPosition position = { topic };
            if (!parse_partition(json_object_get_string(json_object_array_get_idx(partitions, i)),
                                 &position.partition))
                return false;
            PUSH(arena, options->assigned, position);
        }
    }
    kafka_positions_sort(options->assigned);
    return options->assigned.len;
}

/* A topic that is listed twice is read once. */
static bool parse_topics(Arena *arena, KafkaOptions *options)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    char **topics = OWN(arena, g_strsplit(options->subscription, ",", -1), g_strfreev);
    for (char **topic = topics; *topic; topic++)
        if (*g_strstrip(*topic) && g_hash_table_add(seen, *topic))
            PUSH(arena, options->topics, *topic);
    return options->topics.len;
}

static bool parse_pattern(Arena *arena, KafkaOptions *options)
{
    const char *whole = arena_printf(arena, "^(?:%s)$", options->subscription);
    options->pattern = *options->subscription ? g_regex_new(whole, 0, 0, NULL) : NULL;
    return options->pattern && OWN(arena, options->pattern, g_regex_unref);
}

static bool parse_subscription(Arena *arena, KafkaOptions *options, Error *err)
{
    static const struct {
        const char *key, *expected;
        bool (*parse)(Arena *, KafkaOptions *);
    } ways[] = {
        { "subscribe", "a list of topics", parse_topics },
        { "subscribePattern", "a regular expression", parse_pattern },
        { "assign", "JSON such as {\"topic\": [0, 1]}", parse_assign },
    };
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
        const char *text = options_get(options->written, ways[i].key);
        if (!text)
            continue;
        count++;
        options->subscription = text;
        if (!ways[i].parse(arena, options))
            return kafka_fail_option(err, options->span, ways[i].key, text, ways[i].expected);
    }
    return count == 1 ||
           fail(err, count ? "INVALID_OPTION_VALUE" : "REQUIRED_PARAMETER_NOT_FOUND", options->span,
                "Kafka needs exactly one of the options subscribe, subscribePattern and assign");
}

/* `side` is "starting" or "ending". A time overrules offsets. */
static bool parse_bound(Arena *arena, const KafkaOptions *options, const char *side,
                        KafkaBound *bound, Error *err)
{
    const char *suffixes[] = { "Timestamp", "OffsetsByTimestamp", "Offsets" }, *text = NULL;
    size_t form = 0;
    for (; form < G_N_ELEMENTS(suffixes); form++) {
        const char *key = arena_printf(arena, "%s%s", side, suffixes[form]);
        if ((text = options_get(options->written, key))) {
            bound->option = key;
            break;
        }
    }
    if (!text)
        return true;
    bound->is_time = form < 2;
    if (form == 0)
        return kafka_number_option(options->written, bound->option, 0, INT64_MAX,
                                   &bound->everywhere, options->span, err);
    const char *word = g_strstrip(arena_strdup(arena, text));
    if (!bound->is_time && (name_equal(word, "earliest") || name_equal(word, "latest"))) {
        bound->everywhere = name_equal(word, "latest") ? KAFKA_LATEST : KAFKA_EARLIEST;
        return true;
    }
    bound->is_by_partition = true;
    return kafka_positions_parse(arena, json_parse(arena, text), &bound->by_partition) ||
           kafka_fail_option(err, options->span, bound->option, text,
                             bound->is_time ? "JSON such as {\"topic\": {\"0\": 1700000000000}}"
                                            : "earliest, latest or JSON such as {\"topic\": "
                                              "{\"0\": 23, \"1\": -2}}");
}

static bool check_never_at(const KafkaOptions *options, const KafkaBound *bound, int64_t end,
                           Error *err)
{
    bool is_at = !bound->is_by_partition && bound->everywhere == end;
    EACH (position, bound->by_partition)
        is_at |= position->offset == end;
    return !is_at ||
           fail(err, "INVALID_OPTION_VALUE", options->span, "%s cannot be %s in a batch query",
                bound->option, end == KAFKA_LATEST ? "latest" : "earliest");
}

static bool parse_bounds(Arena *arena, KafkaOptions *options, Error *err)
{
    options->start.everywhere = options->streaming ? KAFKA_LATEST : KAFKA_EARLIEST;
    options->end.everywhere = KAFKA_LATEST;
    if (!parse_bound(arena, options, "starting", &options->start, err) ||
        !parse_bound(arena, options, "ending", &options->end, err))
        return false;
    if (!options->streaming)
        return check_never_at(options, &options->start, KAFKA_LATEST, err) &&
               check_never_at(options, &options->end, KAFKA_EARLIEST, err);
    return !options->end.option || fail(err, "INVALID_OPTION_VALUE", options->span,
                                        "a stream cannot have the option %s", options->end.option);
}

/* Leaves *flag as it is if the option is not given. */
static bool parse_choice(const KafkaOptions *options, const char *key, const char *yes,
                         const char *no, bool *flag, Error *err)
{
    const char *text = options_get(options->written, key);
    if (!text)
        return true;
    *flag = name_equal(text, yes);
    g_autofree char *expected = g_strdup_printf("%s or %s", yes, no);
    return *flag || name_equal(text, no) ||
           kafka_fail_option(err, options->span, key, text, expected);
}

const KafkaOptions *kafka_options_new(Arena *arena, Options given, bool streaming, Span span,
                                      Error *err)
{
    KafkaOptions *options = NEW(arena, KafkaOptions, VEC_COPY(arena, given), streaming,
                                .fail_on_data_loss = true, .span = span);
    EACH (option, options->written)
        *option = (Option){ arena_strdup(arena, option->key), arena_strdup(arena, option->value) };
    bool valid =
        kafka_check_option_names(arena, given, span, err) &&
        parse_subscription(arena, options, err) && parse_bounds(arena, options, err) &&
        parse_choice(options, "startingOffsetsByTimestampStrategy", "latest", "error",
                     &options->start_may_be_latest, err) &&
        parse_choice(options, "includeHeaders", "true", "false", &options->include_headers, err) &&
        parse_choice(options, "failOnDataLoss", "true", "false", &options->fail_on_data_loss,
                     err) &&
        kafka_number_option(given, "maxOffsetsPerTrigger", 1, INT64_MAX, &options->max_offsets,
                            span, err) &&
        (options->settings =
             kafka_settings_new(arena, KAFKA_CONSUMER, options->written, span, err));
    return valid ? options : NULL;
}

static KafkaBound copy_bound(Arena *arena, KafkaBound bound)
{
    bound.option = arena_strdup(arena, bound.option);
    bound.by_partition = kafka_positions_copy(arena, bound.by_partition);
    return bound;
}

KafkaOptions *kafka_options_copy(Arena *arena, const KafkaOptions *options, Error *err)
{
    KafkaOptions *copy = (KafkaOptions *)kafka_options_new(arena, options->written,
                                                           options->streaming, options->span, err);
    if (copy) {
        copy->start = copy_bound(arena, options->start);
        copy->end = copy_bound(arena, options->end);
    }
    return copy;
}

bool kafka_subscribes_to(const KafkaOptions *options, const char *topic, int32_t partition)
{
    if (options->pattern)
        return strcmp(topic, "__consumer_offsets") != 0 &&
               strcmp(topic, "__transaction_state") != 0 &&
               g_regex_match(options->pattern, topic, 0, NULL);
    if (options->assigned.len)
        return kafka_positions_find(options->assigned, topic, partition);
    EACH (name, options->topics)
        if (strcmp(*name, topic) == 0)
            return true;
    return false;
}

bool kafka_report_loss(const KafkaOptions *options, const char *kind, Error *err,
                       const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    if (!options->fail_on_data_loss) {
        notice("Kafka messages may have been lost: %s. Going on, as failOnDataLoss is false", what);
        return true;
    }
    g_autofree char *code = g_strconcat("KAFKA_DATA_LOSS.", kind, NULL);
    fail(err, code, options->span, "Kafka messages may have been lost: %s", what);
    error_hint(err, "They may have aged out, or the topic was deleted. To go on without them, set "
                    "the option failOnDataLoss to false.");
    return error_blame_input(err);
}
