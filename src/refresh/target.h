/* refresh/target.h: the schema and properties that a flow's table is to have. */
#pragma once
#include "refresh/batch.h"

/* Sets batch->metadata for rows of the `incoming` schema. A table that is recomputed takes that
 * schema; any other only gains columns. */
[[nodiscard]] bool target_define(FlowBatch *batch, const Type *incoming, Error *err);

/* A bound plan of the rows with the columns of batch->metadata. */
[[nodiscard]] Plan *target_conform(FlowBatch *batch, Plan *rows, Error *err);

/* Refuses values of type `incoming` for a column that holds `stored`, unless none would change. */
[[nodiscard]] bool target_check_type(FlowBatch *batch, const char *column, const Type *stored,
                                     const Type *incoming, Error *err);
