/* refresh/input/kafka.h: how far a flow has read its Kafka streams, and what it reads next. */
#pragma once
#include "refresh/batch.h"

typedef struct KafkaInputs {
    const char *news; /* as inputs_advance gives it */
    bool is_cut;      /* maxOffsetsPerTrigger has left messages for the next batch */
    VEC(struct KafkaSource *) sources;
} KafkaInputs;

/* Gives each Kafka stream among the scans its messages, and notes their end in `state`. `previous`
 * is the last state, or NULL. With `replayed`, a state that an earlier attempt noted, the streams
 * end where that says. */
[[nodiscard]] bool kafka_inputs_advance(Arena *arena, const Flow *flow, Scans scans,
                                        json_object *previous, json_object *replayed,
                                        json_object *state, KafkaInputs *inputs, Error *err);

/* Makes a state, when it is replayed, cover all that its streams have read and Kafka still has. */
void kafka_inputs_rewind(json_object *state);
/* Notes in a new state that the streams have read up to `offsets`, which are in Spark's form. Adds
 * a few words on each to *starts. */
[[nodiscard]] bool kafka_inputs_start_at(Arena *arena, const Flow *flow, Scans scans,
                                         json_object *offsets, json_object *state, Names *starts,
                                         Error *err);
/* Adds a few words to *gone for each partition of which the state has read more than Kafka still
 * has; or with `afresh`, than the streams would get if they started again. */
[[nodiscard]] bool kafka_inputs_gone(Arena *arena, const Flow *flow, Scans scans,
                                     json_object *state, bool afresh, Names *gone, Error *err);

/* Where messages go whose value a function could not decode. */
void kafka_inputs_on_reject(const KafkaInputs *inputs, RejectHandler *handler, void *data);
int64_t kafka_inputs_rows_read(const KafkaInputs *inputs);
