/* exec/emit_condition.h: writes conditions so that a term that can fail sees only the rows that
 * the terms and filters before it let through, as in Spark. */
#pragma once
#include "exec/emit.h"

/* A call of `and` or `or`. */
void emit_connective(Emitter *out, const Expr *call);
void emit_filter(Emitter *out, const Plan *filter);
/* What follows ON. */
void emit_join_condition(Emitter *out, const Plan *join);
/* Whether the condition requires a value of one side to equal one of the other. */
bool join_has_key(Arena *arena, const Plan *join);
