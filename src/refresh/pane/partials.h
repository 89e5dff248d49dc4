/* refresh/pane/partials.h: has a cluster aggregate a batch by key and pane, so that the intake gets
 * partial results in place of rows. */
#pragma once
#include "bind/binder.h"
#include "refresh/pane/intake.h"

/* Whether every accumulator can take partial results. */
bool pane_partials_suit(const CellLayout *layout);

typedef struct PanePartials {
    Plan *rows;
    Exprs values;      /* over those, as pane_intake_observer() wants them */
    CellLayout layout; /* of the same cells, for accumulators that take partial results */
} PanePartials;

/* `time` is NULL if the grid has none. */
[[nodiscard]] PanePartials *pane_partials(Binder *binder, Plan *rows, Expr *time, PaneGrid grid,
                                          Exprs keys, const CellLayout *layout, Error *err);
