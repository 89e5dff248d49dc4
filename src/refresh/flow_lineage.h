/* refresh/flow_lineage.h: a flow's lineage, which is looked at once in a run and not in each batch.
 */
#pragma once
#include "bind/provenance.h"
#include "refresh/batch.h"

/* What the flow writes to, as the lineage names it; NULL for a function. */
const char *flow_place(Arena *arena, const Flow *flow);

/* Of the columns of the flow's target, for a batch that is bound. */
Provenance *batch_provenance(Arena *arena, const FlowBatch *batch);

/* For a batch that is about to commit, or with `is_idle` for one that will not, which only gives
 * lineage to a table that lacks it. */
[[nodiscard]] bool batch_record_lineage(const FlowBatch *batch, bool is_idle, Error *err);

/* Has the write's commit record the flow, and the versions, files and offsets that it read. */
void batch_record_inputs(const FlowBatch *batch, TableWrite *write);
