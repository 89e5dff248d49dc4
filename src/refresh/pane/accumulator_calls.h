/* refresh/pane/accumulator_calls.h: any aggregate call as accumulators, and an expression of their
 * results. Nothing here runs a plan. */
#pragma once
#include "bind/binder.h"
#include "refresh/pane/accumulator.h"

typedef struct AccumulatorCalls {
    Binder *binder;
    const Plan *input; /* of the aggregate */
    int64_t batch_number;

    CellLayout layout;
    Attributes results; /* a column for each accumulator */
    Attribute *arrival; /* that arguments read the rows' arrival from, or NULL if none does */
} AccumulatorCalls;

/* Adds what the bound call needs, and gives its value from `results`. */
[[nodiscard]] Expr *accumulate_call(AccumulatorCalls *calls, const Expr *call, Error *err);
/* Adds the greatest of some times. */
void accumulate_latest(AccumulatorCalls *calls, Expr *time);

/* Once all calls are added: */

/* The input with the hidden column `arrival`, if that is read. */
Plan *accumulator_calls_input(const AccumulatorCalls *calls, Plan *rows);
/* Those of each accumulator in turn. */
Exprs accumulator_calls_arguments(const AccumulatorCalls *calls);
/* For a layout: each accumulator after a comma. */
const char *accumulator_calls_describe(const AccumulatorCalls *calls);
