/* exec/details.h: lets an observer have its details from the files, by the address of each row
 * that needs them, so that a scan does not read those columns for all the other rows. */
#pragma once
#include "exec/carried.h"

/* Changes a PLAN_OBSERVE within the carried rows. `names` has, for each of its details, the name
 * in the files, or NULL if it is computed. */
void details_fetch_by_address(Arena *arena, Plan *observing, const Carried *carried, Names names);
