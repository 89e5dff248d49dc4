/* write/zorder.h: puts rows in an order in which those that are close in each of several columns
 * lie together, so that statistics can skip on any of the columns. Private to write/. */
#pragma once
#include "bind/binder.h"

/* A PLAN_SORT of a bound plan that has about `count` rows. It runs the plan to sample the columns,
 * which are named as write/clustering.h says. */
[[nodiscard]] Plan *zorder_sort(Binder *binder, Plan *rows, int64_t count, Names columns,
                                Error *err);
