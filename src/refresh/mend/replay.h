/* refresh/mend/replay.h: a batch that reads again what its flow left out: rejected rows if the flow
 * `replays`, and records whose setting aside was undone. The same commit takes them from the
 * rejected rows, so each comes once. */
#pragma once
#include "refresh/flow.h"
#include "write/side.h"

struct FlowBatch;

/* Of a state: the time of the last backfill, which may have let in any row rejected before it. */
#define BACKFILLED_MEMBER "backfilled"

/* A flow's rejected rows, by what a replay does with them. */
typedef struct ReplayCounts {
    int64_t replayed, aside, others;
} ReplayCounts;

/* Adds to the counts, and changes nothing. */
[[nodiscard]] bool replay_count(Arena *arena, const Flow *flow, ReplayCounts *counts, Error *err);

/* After inputs_advance(): adds them to the streams. Sets *news if there are any. */
[[nodiscard]] bool replay_choose(struct FlowBatch *batch, const char **news, Error *err);
/* After the batch's own rows are written. */
[[nodiscard]] bool replay_write(struct FlowBatch *batch, TableWrite *write, RejectedRows *rejected,
                                Error *err);
