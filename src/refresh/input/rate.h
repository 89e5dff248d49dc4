/* refresh/input/rate.h: how far a flow has read its rate sources. */
#pragma once
#include "refresh/input/inputs.h"

/* Gives each rate source among the scans its rows, and notes their end in `state`. The other two
 * states are as for kafka_inputs_advance(). Returns whether any source has moved on. */
bool rate_inputs_advance(const Flow *flow, Scans scans, json_object *previous,
                         json_object *replayed, json_object *state);
