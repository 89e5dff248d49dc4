/* refresh/pane/intake.h: a batch's rows, each added once to the cell of its key and pane.
 * Cells are kept in partitions by key, in memory or spilled, so that threads can take them apart.
 */
#pragma once
#include "bind/session.h"
#include "refresh/pane/set.h"

enum { PARTITION_BITS = 8, PARTITIONS = 1 << PARTITION_BITS };

/* Beyond the number of any pane, and far enough from overflow. */
#define PANE_LIMIT (INT64_C(1) << 62)

static inline int partition_of(uint64_t hash)
{
    return hash >> (64 - PARTITION_BITS);
}

/* Pane n holds the times from origin + n * length on. With a length of 0 there is no time, and
 * only pane 0. */
typedef struct PaneGrid {
    int64_t origin, length;
    bool keeps_null; /* rows without a time go to pane PANE_LIMIT, instead of nowhere */
} PaneGrid;

typedef struct PaneIntake PaneIntake;

PaneIntake *pane_intake_new(Arena *arena, Session *session, const CellLayout *layout, PaneGrid grid,
                            int key_count);

/* Wants the time if there is one, the keys, and the arguments of the accumulators. It keeps no row.
 */
const Observer *pane_intake_observer(PaneIntake *intake);

/* Afterwards, from any thread: */

int64_t pane_intake_size(const PaneIntake *intake, int partition);
/* Adds the partition's cells in the panes from `first` to `last` to the set. */
[[nodiscard]] bool pane_intake_read(const PaneIntake *intake, int partition, int64_t first,
                                    int64_t last, PaneSet *set, Error *err);
