/* pipeline/references.h: which datasets a query reads, told from its unbound plan. */
#pragma once
#include "pipeline/pipeline.h"

/* Fills in query->inputs. `reader` is the view, or the flow's target. */
[[nodiscard]] bool references_find(const Pipeline *pipeline, const Dataset *reader, Query *query,
                                   Error *err);

/* The one argument of event_log or rejected_rows: TABLE(name) sets *table, and a string *text. */
[[nodiscard]] bool references_argument(Binder *binder, const Plan *call, Names *table,
                                       const char **text, Error *err);
