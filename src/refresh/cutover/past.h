/* refresh/cutover/past.h: runs a flow's query over all the input that a state says it has read, as
 * one batch. So no row is late, and the watermark stays where the state has it. */
#pragma once
#include "refresh/batch.h"

/* `state` is a flow's content. `schema` is as for flow_check(). Afterwards the batch's `scans` are
 * set, and its streams are narrowed to that input. */
[[nodiscard]] FlowBatch *past_bind(Arena *arena, const Flow *flow, const Type *schema,
                                   json_object *state, Error *err);

/* Runs the operators, and gives a plan of what the flow's table would get; it can be run once.
 * Rejected rows are not kept. A state without a watermark gets one from the input. */
[[nodiscard]] Plan *past_rows(FlowBatch *batch, TableWrite *write, const json_object *state,
                              Error *err);

/* Appends some of those rows, and notes where they came from. */
[[nodiscard]] bool past_append(FlowBatch *batch, TableWrite *write, Plan *rows,
                               const FlowState *state, Error *err);

/* Afterwards: adds those notes to the state. With `operators`, it gets what the batch left in them.
 */
[[nodiscard]] bool past_keep(FlowBatch *batch, TableWrite *write, FlowState *state, bool operators,
                             Error *err);

/* A copy that is released with the arena. */
json_object *past_copy(Arena *arena, json_object *document);
