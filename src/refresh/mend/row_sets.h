/* refresh/mend/row_sets.h: plans over rows that are picked by their arrival, or paired by their
 * values. All plans are bound. Those that take an Error give NULL for an input that is NULL. */
#pragma once
#include "base/ranges.h"
#include "refresh/batch.h"

/* Some rows of a table, from files_by_arrival(). Its arrival counts from their bounds' start. */
[[nodiscard]] Plan *rows_picked(Binder *binder, const char *name, const DeltaSnapshot *table,
                                DeltaFiles files, Error *err);
/* The rows whose arrival is among those. They must have one. */
Plan *rows_arriving_in(Arena *arena, Plan *rows, Ranges arrivals);
/* Runs the plan, adds its rows' arrivals plus `shift`, and settles the set. */
[[nodiscard]] bool rows_collect_arrivals(const FlowBatch *batch, Plan *rows, int64_t shift,
                                         Ranges *arrivals, Error *err);

/* The plan without its expectations and other checks. */
Plan *rows_unchecked(Arena *arena, Plan *plan);

/* The columns of both that can be compared. */
Names rows_shared_columns(Arena *arena, const Plan *rows, const Plan *stored);
/* Of those, the ones that the query `rows` will give the same value each time. */
Names rows_steady_columns(Arena *arena, const Plan *rows, const Plan *stored);
/* Pairs each row of `left` with at most one of `right` that agrees in those columns. Gives the rows
 * of `left` that have a partner (JOIN_SEMI), or that have none (JOIN_ANTI). */
[[nodiscard]] Plan *rows_paired(Binder *binder, JoinKind join, Plan *left, Plan *right,
                                Names columns, Error *err);
