/* refresh/stream/watermark.h: a flow's watermark in one batch, and the rows that come after it.
 * Times are in microseconds, though a watermark is a whole number of milliseconds. */
#pragma once
#include "refresh/flow.h"
#include "write/side.h"

#include <json-c/json.h>

struct FlowBatch;
typedef struct Watermarks Watermarks;

/* `saved` is what watermarks_save() gave last, or NULL. */
Watermarks *watermarks_new(Binder *binder, const Flow *flow, const json_object *saved);

/* Adds a PLAN_WATERMARK, whose rows count only where all `filters` hold. Returns its position, or
 * -1. All are added before anything else is done. */
[[nodiscard]] int watermarks_add(Watermarks *watermarks, const Plan *node, Exprs filters,
                                 Error *err);

/* The watermark as the last batch left it. */
int64_t watermarks_last(const Watermarks *watermarks);
/* What the events that have been seen so far allow. */
int64_t watermarks_reached(const Watermarks *watermarks);

/* `rejected` may be NULL, to count late rows and no more. */
void watermarks_start(Watermarks *watermarks, struct FlowBatch *batch, RejectedRows *rejected);
/* A plan that stands for that node and notes the times of its rows, given its input. */
Plan *watermarks_observe(Watermarks *watermarks, int position, Plan *input);
/* See operator_drop_late(). `watermark` is the one to name. */
Plan *watermarks_drop_late(Watermarks *watermarks, Plan *input, Expr *time, int64_t until,
                           int64_t watermark);
/* The input less its rows for which `is_lost` holds. They are rejected for that reason. */
Plan *watermarks_reject(Watermarks *watermarks, Plan *input, Expr *is_lost, const char *reason);

/* Makes `next` the watermark of the next batch. Adds to the result, and tells of a jump. */
json_object *watermarks_save(Watermarks *watermarks, int64_t next, FlowResult *result);
