/* refresh/stream/event_time.h: which columns of a bound plan a watermark applies to. As in Spark,
 * those are the column that it names under any name, a window of such a column, and that window's
 * time.
 */
#pragma once
#include "bind/binder.h"

/* The PLAN_WATERMARK that applies to a column of the plan, or NULL. */
const Plan *event_time_source(const Plan *plan, const Attribute *column);

/* The time that such a column is judged by: itself, or a window's end. */
Expr *event_time_of(Binder *binder, Attribute *column);
Expr *event_time_of_value(Binder *binder, Expr *value);

/* The node's delay in microseconds, in whole milliseconds. A month has 31 days. */
[[nodiscard]] bool event_time_delay(Binder *binder, const Plan *watermark, int64_t *delay,
                                    Error *err);

/* Spark moves filters as far down as they go, also below a watermark, so the rows that they drop do
 * not move it. Given the conditions that have come down to `plan`, these go on to that input.
 * Each may rely on those before it to guard it. */
Exprs event_time_filters(Arena *arena, const Plan *plan, Exprs conditions, int input);
