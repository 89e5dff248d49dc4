/* connect/stream/memory_sink.h: a query's rows in memory, which a temporary view shows as they are
 * now. */
#pragma once
#include "bind/session.h"
#include "plan/definition.h"

/* With `replaces`, each batch takes the place of the rows so far. */
SinkCallback memory_sink_new(Arena *arena, bool replaces);
/* The view's unbound query, in the same arena. Call it before the first batch. */
Plan *memory_sink_query(Arena *arena, SinkCallback callback, const Type *schema);
