/* refresh/cutover/backfill.h: replaces a range of a streaming table's rows by what its flows make
 * now of the input that they have read. No flow moves on in its input, and no watermark moves.
 *
 * The commit is a BACKFILL_OPERATION. A sink's stream passes over it. Any other stream stops before
 * it, and its flow then catches up by a backfill of its own, of the rows that the commit bears on.
 */
#pragma once
#include "refresh/flow.h"

#define BACKFILL_OPERATION "BACKFILL"

typedef struct Backfill {
    const char *column;       /* an expression; NULL for the one that holds the rows' time */
    const char *from, *until; /* as text; `until` is not in the range */
    bool force;               /* goes on though input is gone */
    bool only_counts;
} Backfill;

typedef struct Backfilled {
    const char *column;
    int64_t before, after; /* the rows in the range; of AUTO CDC, the events */
} Backfilled;

/* `flows` are all of the table's. */
[[nodiscard]] Backfilled *backfill_table(Arena *arena, const Flow *flows, int count,
                                         const Backfill *request, Error *err);

struct FlowBatch;

/* For a batch whose stream of that table has nothing to read before a backfill. Commits. */
[[nodiscard]] FlowResult *backfill_catch_up(struct FlowBatch *batch, const char *table, Error *err);
