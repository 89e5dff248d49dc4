/* web/pipelines.h: pipelines for the pages: their graphs, updates and events; starting, stopping.
 */
#pragma once
#include "web/exchange.h"

/* Those that are served, then the others that have run on the lakehouse, which have no `folder`. */
[[nodiscard]] bool pipelines_all(const Exchange *exchange, ServedPipelines *all, Error *err);

Handler pipelines_list, pipelines_describe, pipelines_events, pipelines_start, pipelines_stop;
