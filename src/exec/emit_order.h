/* exec/emit_order.h: writes ORDER BY and LIMIT so that DuckDB's shortcuts keep the answer. */
#pragma once
#include "exec/emit.h"

void emit_sort(Emitter *out, const Plan *plan);
void emit_limit(Emitter *out, const Plan *plan);
