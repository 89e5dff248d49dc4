/* refresh/view/changes.h: how a query's rows differ from those of its last refresh, worked out from
 * how its inputs differ. */
#pragma once
#include "refresh/view/parts.h"

/* The code of an error whose message says why a view must be recomputed after all. */
#define RECOMPUTE_NEEDED "RECOMPUTE_NEEDED"

/* The rows now are those before, with `added`, less `removed`, and with `fresh`. Each is a bound
 * plan with the part's outputs, or NULL for no rows. A row may be both added and removed, even one
 * that was never there; the fresh ones need not be compared with anything. */
typedef struct Change {
    Plan *fresh, *added, *removed;
    /* If not negative: the fresh rows have an arrival from this up, and not far above it. */
    int64_t first_fresh;
    bool counts; /* `fresh` and `added` pass expectations, so each must be run exactly once */
} Change;

typedef struct Changes {
    Binder *binder;
    /* Where more rows than this would be read again, RECOMPUTE_NEEDED is raised. */
    int64_t most_rows;
    int64_t fewest_searched; /* the other side of a join is read whole if it has fewer rows */

    /* A keyed part whose old rows the caller has, or NULL. They are left out of the change, which
     * adds all rows of the keys that changed. */
    const Part *stored;
    /* It is one row_number() over an input that only gained rows, and just the rows numbered 1
     * matter. Then a key has changed only if a new row comes first, which alone is added. */
    bool keeps_firsts;
    int64_t most_stored_keys; /* worth reading more than `most_rows` for */
    Plan *stored_keys;        /* set to those keys, unless there are none */
} Changes;

/* For a part without an obstacle. Runs what the plans will need, but not the plans themselves. */
[[nodiscard]] bool changes_of(Changes *changes, const Part *part, Change *change, Error *err);

/* All of the change as one plan, with a last output of 1 or -1. NULL if there is none. */
Plan *change_signed(Arena *arena, Change change);
