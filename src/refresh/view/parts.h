/* refresh/view/parts.h: a view's query, with what is known of each node before anything runs:
 * whether its rows have changed, whether it may have lost some, and by which keys its rows hang
 * together.
 */
#pragma once
#include "bind/binder.h"
#include "refresh/input/history.h"

typedef struct Part Part;

struct Part {
    /* Its rows as they are now. It has no hidden columns and no observers, and few columns that
     * nothing needs. Attributes keep the ids that they had in the query. */
    Plan *plan;
    VEC(Part *) inputs;
    const History *history; /* of a changed scan, which stands under the projection `plan` */
    const Plan *check;      /* the observer of expectations, for which `plan` drops rows silently */
    bool changed, loses;
    bool changed_subquery; /* one of its expressions reads a table that changed */
    bool under_window;     /* so the arrival of its rows may decide ties */

    /* A keyed part's rows with given keys depend only on its inputs' rows with those keys. Here are
     * the keys over each input. For a join they are the two sides of its equalities. */
    ExprLists keys;
    bool keyed;
    bool matches_nulls; /* some equality of a join holds between NULLs */
    /* Whether computing the same rows again may give: */
    bool unrepeatable; /* others, where the order of rows decides, as for first() */
    bool inexact;      /* other last digits, as for a sum of DOUBLEs */
};

/* The root has exactly the outputs of `rows`, which must not call a random function. */
[[nodiscard]] Part *parts_of(Binder *binder, Plan *rows, Histories histories, Error *err);

/* Why the change of the part cannot be worked out from its inputs' changes, or NULL. The rows that
 * `exempt` had before are known in another way. */
const char *parts_obstacle(const Part *root, const Part *exempt);

/* The part's node over other rows in place of one input. */
Plan *part_over(Arena *arena, const Part *part, int input, Plan *rows);
/* The same for a join, with `others` in place of its other input. */
Plan *part_join(Arena *arena, const Part *join, int input, Plan *rows, Plan *others);
/* Its rows at the last refresh. */
Plan *part_before(Arena *arena, const Part *part);

/* For a join: the input whose arrival its rows have, and which keeps its rows if only one does. */
int part_leading_input(const Part *join);
/* For a projection: whether it has window calls, and none but row_number(). */
bool part_only_numbers(const Part *part);
/* Its window call, if it has just one; else NULL. */
Expr *part_sole_window(const Part *part);
