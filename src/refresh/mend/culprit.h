/* refresh/mend/culprit.h: finds the input row that a flow fails on, by running its query on ever
 * fewer. Nothing is written. Whatever goes wrong in the search only means that nothing is found. */
#pragma once
#include "refresh/flow.h"
#include "refresh/mend/trace.h"

/* How the message starts of an error in withdrawing rows. */
#define MEND_FAILED "cannot withdraw what was set aside: "

/* A row of a flow's input, for trace_follow(). */
typedef struct Culprit {
    const FlowOrigins *origins; /* NULL if there is none */
    int64_t number;
} Culprit;

/* For the error with which flow_run() has just failed. Of several rows that fail in that way it
 * takes the first, and makes the error that row's. */
Culprit culprit_find(Arena *arena, const Flow *flow, Error *failure);

/* The input row that gave the row with that arrival in the flow's table, going by its values. */
Culprit culprit_of_row(Arena *arena, const Flow *flow, const DeltaSnapshot *table, int64_t arrival);
