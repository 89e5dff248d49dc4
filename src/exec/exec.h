/* exec/exec.h: runs bound plans: on DuckDB, or on the session's cluster (exec/remote.h). */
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

/* Runs the plan once and keeps its rows, in memory or spilled, until the arena is freed. Returns a
 * scan of them with the same outputs, hidden columns aside, and with their arrival if the plan
 * knows it. `count` may be NULL. To join it with itself, give one side plan_rename(). */
[[nodiscard]] Plan *exec_materialize(Arena *arena, Session *session, Plan *plan, int64_t *count,
                                     Error *err);
