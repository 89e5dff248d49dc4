/* delta/conflict.h: whether a change still holds after commits that it did not see.
 * Private to delta/. */
#pragma once
#include "delta/transaction.h"

/* Start it with the change alone. */
typedef struct ConflictCheck {
    const DeltaTransaction *change;
    GHashTable *files;   /* by path: those of the base and of the winners so far */
    GHashTable *removed; /* the paths that the change removes */
} ConflictCheck;

/* Give it each commit after the change's base, in order. */
[[nodiscard]] bool conflict_check(ConflictCheck *check, const DeltaCommit *winner, Error *err);

/* What the commit says of itself. */
const char *conflict_isolation_level(const DeltaTransaction *change);
bool conflict_is_blind_append(const DeltaTransaction *change);
