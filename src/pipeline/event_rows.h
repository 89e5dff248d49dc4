/* pipeline/event_rows.h: a pipeline's event log as a table, with Databricks' columns. */
#pragma once
#include "bind/session.h"
#include "catalog/catalog.h"
#include "plan/plan.h"

/* A bound plan of its events so far. */
[[nodiscard]] Plan *event_rows_read(Arena *arena, const Session *session, PipelineId pipeline,
                                    Error *err);
