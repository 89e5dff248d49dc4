/* refresh/view/net.h: cancels the rows that came against the equal ones that went. */
#pragma once
#include "bind/binder.h"

typedef struct Net {
    /* Kept rows, one for each that differs: its columns, a number of its own, and how many more of
     * it there are, which may be negative. */
    Plan *rows;
    int64_t gained, lost;
    bool repeats; /* some row came or went more than once */
} Net;

/* The outputs of the plan, which may be NULL, and then `sign`. */
Plan *net_signed(Arena *arena, Plan *rows, int sign);

/* Runs both plans once; `added` may be NULL. Only the outputs marked in `compared` tell rows apart,
 * and each of the others takes its greatest value. */
[[nodiscard]] bool net_of(Binder *binder, Plan *added, Plan *removed, const bool *compared,
                          Net *net, Error *err);

/* The rows that came, for the sign 1, or that went, for -1, each as often as it did. NULL if there
 * are none. */
Plan *net_rows(Arena *arena, const Net *net, int sign);

/* The rows of `stored` that those which went stand for. Its first outputs are theirs, by position.
 * There are fewer than net->lost if some are missing. */
[[nodiscard]] Plan *net_match(Binder *binder, const Net *net, Plan *stored, const bool *compared,
                              Error *err);
