/* pipeline/engine.h: the Spark cluster that computes an update's flows. */
#pragma once
#include "pipeline/events.h"

/* Before the check, which then refuses what cannot run on a cluster. Contacts none. */
[[nodiscard]] bool engine_choose(Pipeline *pipeline, const char *address, Error *err);
/* "sc://HOST:PORT", or "local". */
const char *engine_name(const Pipeline *pipeline);

/* After the check and before any write: reports the flows' caveats, connects, and makes sure that
 * the cluster shares our storage. Without one, only clears up after a run on one that was killed.
 */
[[nodiscard]] bool engine_prepare(const EventLog *log, Error *err);
/* For a process that is about to end by a signal: stops its jobs on the cluster, if it has one. */
void engine_halt(const Pipeline *pipeline);
/* Deletes what Spark has left in the table's folder, also for a run that was killed. */
void engine_tidy(const Pipeline *pipeline, const Dataset *table);
