/* exec/exec.h: runs bound plans on DuckDB. */
#pragma once
#include "bind/session.h"
#include "duck/duck.h"

/* Hands the rows to `handle` in order, on the calling thread. */
[[nodiscard]] bool exec_stream(Session *session, Plan *plan, BatchHandler *handle, void *data,
                               Error *err);

/* All rows in one batch, for small results. This is the session's PlanEvaluator. */
[[nodiscard]] Batch *exec_collect(Arena *arena, Session *session, Plan *plan, Error *err);

/* Runs the plan on all threads for what its observers do, and discards the rows. */
[[nodiscard]] bool exec_drain(Session *session, Plan *plan, Error *err);
