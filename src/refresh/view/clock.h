/* refresh/view/clock.h: follows the clock up through a plan. A value that is only carried to the
 * output is an audit timestamp; used in any other way, the clock decides what the rows are. */
#pragma once
#include "plan/plan.h"

typedef struct ClockTrace {
    GHashTable *stamps; /* ids of the attributes that hold such a value */
    bool decides;
} ClockTrace;

ClockTrace clock_trace(Arena *arena, const Plan *plan);
bool clock_is_stamp(const ClockTrace *trace, const Attribute *attribute);
