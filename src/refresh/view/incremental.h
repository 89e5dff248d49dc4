/* refresh/view/incremental.h: the strategies append and replace by key, for a view: the change of
 * its query is applied to its table. */
#pragma once
#include "refresh/batch.h"
#include "refresh/view/changes.h"

typedef struct Incremental Incremental;

/* Takes batch->rows apart, and runs nothing. */
[[nodiscard]] Incremental *incremental_new(FlowBatch *batch, Histories histories, Error *err);

/* Why the view must be recomputed, or NULL. */
const char *incremental_obstacle(const Incremental *view);
/* Whether rows may have to be removed from the table. */
bool incremental_may_remove(const Incremental *view);
Technique incremental_technique(const Incremental *view);

/* `changes` gives the limits. Sets the result's strategy by what it came to. May fail with
 * RECOMPUTE_NEEDED, having written rows. */
[[nodiscard]] bool incremental_write(Incremental *view, Changes changes, TableWrite *write,
                                     Error *err);
