/* connect/udf/input.h: cuts the rows below a PLAN_APPLY into inputs for workers.
 * Without groups, an input is one Arrow stream. With them it is a stream of whole groups' keys, and
 * for each table the row at which each group ends, in 64 bits, and a stream of the rows. */
#pragma once
#include "connect/udf/udf.h"

typedef struct UdfInput UdfInput;

/* Takes over the frames. */
typedef bool UdfInputHandler(void *data, GString *frames, Error *err);

/* The query whose rows are to be added, in its order. */
Plan *udf_input_query(Arena *arena, const Plan *apply);

UdfInput *udf_input_new(Arena *arena, const Plan *apply, const Session *session,
                        UdfInputHandler *handle, void *data);
/* A BatchHandler. */
[[nodiscard]] bool udf_input_add(void *input, const Batch *batch, Error *err);
/* Hands over what is left. */
[[nodiscard]] bool udf_input_flush(UdfInput *input, Error *err);
