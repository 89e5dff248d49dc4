/* write/reads.h: tells a write which rows of its own table it depends on, so that it conflicts only
 * with concurrent commits that could have changed its outcome. */
#pragma once
#include "write/write.h"

/* Makes the commit depend on what the bound plan reads of the write's table, in subqueries too:
 * for each scan, the files that the filters right above it may match. The plan is not run, so it
 * may be made for this purpose, such as a scan under the part of a MERGE's condition that names
 * the target alone. It must last until the commit. All that it reads goes on the commit's record.
 */
void write_depends_on_plan(TableWrite *write, const Plan *plan);
