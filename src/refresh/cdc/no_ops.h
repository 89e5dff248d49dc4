/* refresh/cdc/no_ops.h: finds the change events that repeat their key's state, far more cheaply
 * than a sort of whole rows would, so that the model need not sort them. */
#pragma once
#include "bind/binder.h"

/* The attributes are outputs of `events`. */
typedef struct NoOpSearch {
    Plan *events; /* bound; it is run more than once */
    int64_t most_events;
    Attributes keys, tracked;
    Attribute *sequence;
} NoOpSearch;

/* The events less most of those that are in the middle of a run of equal tracked values. Those of
 * one key and sequence stay or go together. Gives `events` itself where it cannot help, and else
 * sets *left to an estimate of how many stay. */
[[nodiscard]] Plan *cdc_without_no_ops(Binder *binder, const NoOpSearch *search, int64_t *left,
                                       Error *err);
