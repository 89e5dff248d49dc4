/* pipeline/stale.h: computes the views again that an erasure has left stale, and nothing else. */
#pragma once
#include "pipeline/pipeline.h"

/* Appends those of the `views`, which are full names, that it has refreshed. The settings are those
 * that the first one's last run recorded, and then `conf`. They need not be all that it ran with,
 * so this stops at a view whose definition they change. */
[[nodiscard]] bool stale_refresh(Arena *arena, const Session *session, PipelineId id, Options conf,
                                 PythonLoader *load_python, Names views, Names *refreshed,
                                 Error *err);
