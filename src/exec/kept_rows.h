/* exec/kept_rows.h: the scan that exec_materialize returns, or one of rows computed in C. */
#pragma once
#include "exec/emit.h"

/* A table in DuckDB, with the columns f0, f1, ... for the outputs and then the arrival.
 * If the scan is given an `address`, that numbers the rows from 0. */
typedef struct KeptRows {
    Duck *duck;
    const char *table;
    const BatchSource *source; /* in place of a table; it has no arrival */
    Plan *shared;              /* or a plan that reads those columns where a cluster has put them */
} KeptRows;

void emit_kept_rows(Emitter *out, const Plan *plan);
