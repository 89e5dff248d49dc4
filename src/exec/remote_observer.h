/* exec/remote_observer.h: the makings of Observer.by_plans. The cluster picks out or counts rows,
 * and the observer's own `see` is shown the outcome, so its rules stand once. `node` is always the
 * PLAN_OBSERVE. Conditions and expressions may be unbound, over the columns of its input. */
#pragma once
#include "bind/binder.h"

/* Shows it the rows that meet the condition, or all if that is NULL, with their details. */
[[nodiscard]] bool observer_show(Binder *binder, const Plan *node, Expr *condition, Error *err);

/* A row for each group of `rows` by the bound `keys`: those, and then the aggregate calls. */
[[nodiscard]] Plan *observer_groups(Binder *binder, Plan *rows, Exprs keys, Exprs calls,
                                    Error *err);
/* count(1) */
Expr *observer_count(Arena *arena);
/* Shows it each of the rows, less the last output, as many times as that output says. */
[[nodiscard]] bool observer_repeat(Binder *binder, const Plan *node, Plan *counted, Error *err);

/* The whole form, for one that sees few distinct values apart from its details, and keeps all. */
[[nodiscard]] Plan *observer_by_counts(Binder *binder, const Plan *node, Error *err);

/* The input's rows that meet the condition. */
[[nodiscard]] Plan *observer_keep(Binder *binder, const Plan *node, Expr *condition, Error *err);
/* Whether the condition is false or NULL. */
Expr *observer_unless(Arena *arena, Expr *condition);
