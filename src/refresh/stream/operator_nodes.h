/* refresh/stream/operator_nodes.h: gives each stateful operator of a bound plan a node of its own.
 * Binding spells a query out for all of its input at once, so deduplication and sessions come as
 * window functions. The nodes that take their place cannot be run, only stood in for:
 *   deduplication   a PLAN_DISTINCT with `deduplication` and `keys`
 *   sessions        a PLAN_AGGREGATE whose `order` has the key that holds each row's own session
 *   a join          a PLAN_JOIN with `streaming` */
#pragma once
#include "refresh/flow.h"

/* Parts that have no such operator are shared with `plan`. */
Plan *operator_nodes(Arena *arena, Plan *plan, OutputMode mode);

/* For each node that `wanted` holds for, the Attributes * among its outputs and hidden columns that
 * are read above it. */
GHashTable *operator_nodes_read(Arena *arena, const Plan *plan,
                                bool (*wanted)(const Plan *, void *unused));
