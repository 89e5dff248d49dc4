/* exec/emit_kernel.h: lets DuckDB call the kernels of bind/kernel.h. */
#pragma once
#include "exec/emit.h"

/* Writes a bound call whose function is a kernel. */
void emit_kernel(Emitter *out, const Expr *call);
