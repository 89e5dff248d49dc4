/* refresh/view/fold_partials.h: an aggregate's partial results, and the plans that make and merge
 * them. A plan of partial results has a row per group: the keys, its number of rows, and other
 * parts. Nothing here runs a plan. */
#pragma once
#include "bind/binder.h"

typedef struct Partials Partials;

/* For a PLAN_AGGREGATE. NULL, with *obstacle set, if its results cannot be merged. */
Partials *partials_new(Binder *binder, const Plan *aggregate, const char **obstacle);

const Type *partials_schema(const Partials *partials);
/* The aggregate's input, with only the outputs that are used. */
Plan *partials_input(const Partials *partials);

/* In the following, `rows` has the outputs of partials_input() by position. */

Plan *partials_of_rows(const Partials *partials, Plan *rows);
/* `rows` has a sign too. Gives the keys and the parts of the rows that came, and then, if it
 * `retracts`, the parts of those that went. */
[[nodiscard]] Plan *partials_of_change(const Partials *partials, Plan *rows, bool retracts,
                                       Error *err);

/* Joins plans whose first outputs are the keys. NULL gives NULL and leaves *err. */
[[nodiscard]] Plan *partials_join(const Partials *partials, JoinKind join, Plan *left, Plan *right,
                                  Error *err);

/* What partials_merge() says of each group, in BOOLEAN outputs after the parts. None is NULL. */
typedef enum GroupFact {
    GROUP_CHANGED,
    GROUP_EXISTED,
    GROUP_EXISTS,
    GROUP_UNSURE, /* its parts are of no use: it has to be computed from its rows */
    GROUP_FACT_COUNT,
} GroupFact;

/* Applies partials_of_change() to `old`, which has at least those of its groups that existed. Gives
 * the groups of the change, and if it `keeps_all`, the others of `old` too. */
[[nodiscard]] Plan *partials_merge(const Partials *partials, Plan *old, Plan *change,
                                   bool keeps_all, Error *err);

/* Of `versions`, whose last output is a BIGINT, each group's row in which that is greatest. */
[[nodiscard]] Plan *partials_newest(const Partials *partials, Plan *versions, Error *err);
/* Without the groups that have no rows left. NULL gives NULL and leaves *err. */
[[nodiscard]] Plan *partials_existing(const Partials *partials, Plan *groups, Error *err);
/* A plan that can stand in for the aggregate. */
Plan *partials_finish(const Partials *partials, Plan *groups);
