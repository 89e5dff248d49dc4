/* source/kafka_options.h: which messages to read, from the options of Spark's Kafka source. */
#pragma once
#include "source/kafka_settings.h"

struct json_object;

/* Spark's numbers for the two ends of a partition, which are the Kafka protocol's too. */
enum { KAFKA_LATEST = -1, KAFKA_EARLIEST = -2 };

typedef struct KafkaPosition {
    const char *topic;
    int32_t partition;
    int64_t offset; /* or a time in milliseconds, where that is said */
} KafkaPosition;
typedef VEC(KafkaPosition) KafkaPositions; /* in the order of topic and partition */

void kafka_positions_sort(KafkaPositions positions);
/* The entry for that partition, or NULL. */
KafkaPosition *kafka_positions_find(KafkaPositions positions, const char *topic, int32_t partition);
KafkaPositions kafka_positions_copy(Arena *arena, KafkaPositions positions);
/* From Spark's form, {"topic": {"0": 23}}. False if the document has another. */
bool kafka_positions_parse(Arena *arena, struct json_object *document, KafkaPositions *positions);
/* The other way: sets them in such a document. */
void kafka_positions_write(KafkaPositions positions, struct json_object *document);

/* Where reading starts or ends. */
typedef struct KafkaBound {
    const char *option; /* that says so */
    bool is_time, is_by_partition;
    int64_t everywhere;
    KafkaPositions by_partition;
} KafkaBound;

typedef struct KafkaOptions {
    Options written;
    bool streaming;
    const KafkaSettings *settings;
    const char *subscription; /* as written, for messages and the flow's state */
    Names topics;             /* empty with a pattern */
    KafkaPositions assigned;  /* empty unless only these partitions are read */
    GRegex *pattern;
    KafkaBound start, end;
    bool start_may_be_latest; /* in a partition that has no message from the starting time on */
    bool include_headers, fail_on_data_loss;
    int64_t max_offsets; /* in a batch; 0 for no limit */
    Span span;
} KafkaOptions;

/* Refuses a name that neither Spark's source nor its sink knows. */
[[nodiscard]] bool kafka_check_option_names(Arena *arena, Options options, Span span, Error *err);

/* Copies the options, checks them all, and contacts no broker. */
[[nodiscard]] const KafkaOptions *kafka_options_new(Arena *arena, Options given, bool streaming,
                                                    Span span, Error *err);
/* With the bounds that they have now, which need not be those that were written. */
[[nodiscard]] KafkaOptions *kafka_options_copy(Arena *arena, const KafkaOptions *options,
                                               Error *err);
bool kafka_subscribes_to(const KafkaOptions *options, const char *topic, int32_t partition);

/* Fails with KAFKA_DATA_LOSS.<kind>, or only gives a notice if the options allow a loss. */
[[nodiscard]] bool kafka_report_loss(const KafkaOptions *options, const char *kind, Error *err,
                                     const char *format, ...) G_GNUC_PRINTF(4, 5);
