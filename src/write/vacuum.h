/* write/vacuum.h: deletes the files in a table's folder that no retained version needs. */
#pragma once
#include "delta/snapshot.h"

typedef struct Vacuum {
    /* In microseconds since 1970, and no later than the opening of the snapshot. Whatever was in
     * use or was written since then stays. */
    int64_t cutoff;
    bool lite; /* only files that the log names */
} Vacuum;

/* The places of the files that may be deleted, in order, and then of old folders that this may
 * leave empty. Refuses a table whose protocol lochan cannot write. */
[[nodiscard]] bool vacuum_find(Arena *arena, const DeltaSnapshot *table, Vacuum request,
                               Names *files, Names *folders, Error *err);
/* Deletes them, and does what vacuum_indexes() does. */
[[nodiscard]] bool vacuum_delete(const DeltaSnapshot *table, Names files, Names folders,
                                 Error *err);

/* Deletes the key indexes of files that are no longer part of the table or of a flow's state. */
[[nodiscard]] bool vacuum_indexes(const DeltaSnapshot *table, Error *err);
