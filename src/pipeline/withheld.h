/* pipeline/withheld.h: what a reader is shown of rejected rows and of the event log, which quote
 * rows as text that no policy can be applied to. */
#pragma once
#include "bind/binder.h"
#include "catalog/pipelines.h"

/* `rows` are all the rejected rows of the table. */
[[nodiscard]] Plan *withhold_rejected_rows(Binder *binder, Names table, Plan *rows, Error *err);
/* Leaves the events about tables that the session may read, and the updates around them. */
[[nodiscard]] bool withhold_events(Arena *arena, const Session *session, PipelineId pipeline,
                                   Events *events, Error *err);
