/* pipeline/guard.h: keeps a full refresh from losing rows whose input cannot be read again. */
#pragma once
#include "pipeline/pipeline.h"

/* After the check, and before any write. Without `asks_brokers`, it contacts no server. */
[[nodiscard]] bool guard_full_refresh(Pipeline *pipeline, const Selection *selection,
                                      bool asks_brokers, Error *err);
