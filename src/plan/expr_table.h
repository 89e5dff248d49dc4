/* plan/expr_table.h: finds a bound expression among many, by what it computes. */
#pragma once
#include "plan/expr.h"

/* Its keys are expressions, which are the same where expr_equal() says so. Freed with the arena. */
GHashTable *expr_table_new(Arena *arena);
