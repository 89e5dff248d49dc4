/* exec/observer.h: shows a plan's rows to C code as they pass through DuckDB. */
#pragma once
#include "exec/emit.h"

void emit_observer(Emitter *out, const Plan *plan);
/* A filter, below which DuckDB can move nothing. */
void emit_barrier(Emitter *out, const Plan *filter);
