/* refresh/cutover/gone.h: which of the input that a table was built from cannot be read again. */
#pragma once
#include "refresh/flow.h"

struct DeltaSnapshot;
struct json_object;

/* The class of the error for a command that would lose the rows which came of such input. */
#define INPUT_IS_GONE "EARLIER_INPUT_IS_GONE"

/* Each adds a few words to *gone for each thing that it finds. `state` is a flow's content. */

/* Loaded files that are no longer where they were. */
[[nodiscard]] bool gone_files(Arena *arena, const Flow *flow, struct json_object *state,
                              Names *gone, Error *err);

/* All that a full refresh would lose, by the states of the table's flows, removed ones too. The
 * flows are set for one. Without `asks_brokers`, Kafka's offsets are left out. */
[[nodiscard]] bool gone_from_table(Arena *arena, const Flow *flows, int count,
                                   const struct DeltaSnapshot *table, bool asks_brokers,
                                   Names *gone, Error *err);
