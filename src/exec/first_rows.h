/* exec/first_rows.h: the addresses of the rows that a partitioned row_number() gives the number 1.
 */
#pragma once
#include "plan/plan.h"

/* A plan whose one output is those addresses. `numbering` is a projection over a row-by-row plan of
 * `scan`, and computes the number at `position`. */
Plan *first_row_addresses(Arena *arena, Plan *numbering, int position, const Scan *scan);
