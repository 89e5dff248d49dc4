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

/* Builders that the strategies share. */

/* UNION ALL with the first's attributes. Either may be NULL. */
Plan *rows_union(Arena *arena, Plan *first, Plan *second);
/* The expressions as new attributes. */
Plan *rows_values(Arena *arena, Plan *rows, Exprs exprs);
/* Whether each expression equals its counterpart, as by <=>, though it be a map. */
[[nodiscard]] Expr *rows_equal(Binder *binder, Exprs left, Exprs right, Error *err);
/* The rows with one more output, which numbers those of each partition from 1. */
Plan *rows_number(Arena *arena, Plan *rows, Exprs partition, Exprs order);
