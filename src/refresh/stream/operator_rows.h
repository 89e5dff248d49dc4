/* refresh/stream/operator_rows.h: for operators that pass rows on, and so must hold a batch's rows.
 * Held rows have numbers, by which one plan marks some of them and another picks those out. */
#pragma once
#include "refresh/stream/operator.h"

/* Those columns of one of the node's inputs that are read above it, or by `exprs`. */
Attributes operator_columns(const Operator *op, const Plan *input, Exprs exprs);
/* Sets *found to the one of these columns of the input that has a watermark, if there is one. */
[[nodiscard]] bool operator_event_time(const Operator *op, const Plan *input, Attributes columns,
                                       Attribute **found, Error *err);
/* "(string, int)", for a layout. */
const char *operator_types(const Operator *op, Attributes columns);

/* Just those columns of the input's rows that are not late by `event_time`, which may be NULL. */
Plan *operator_rows_on_time(Operator *op, Plan *input, Attributes columns, Attribute *event_time);
/* The rows with the node's columns. Those that they lack, since nothing reads them, are NULL. */
Plan *operator_output(const Operator *op, Plan *rows);

typedef struct HeldRows {
    Plan *rows;        /* may be run any number of times */
    Attribute *number; /* a hidden column of them: from 0 up, without gaps */
    int64_t count;
    _Atomic bool *marks; /* by number */
} HeldRows;

/* Runs the plan once. */
[[nodiscard]] bool held_rows_keep(Binder *binder, Plan *rows, HeldRows *held, Error *err);
/* The rows of a batch, as `columns`. */
HeldRows held_rows_of(Arena *arena, const Batch *batch, Attributes columns);

/* Passes on the rows of a plan that has the numbers, and marks them when it runs. */
Plan *held_rows_mark(Arena *arena, const HeldRows *held, Plan *rows);
/* Those of such a plan's rows that are marked when it runs, or those that are not. */
Plan *held_rows_pick(Arena *arena, const HeldRows *held, Plan *rows, bool marked);
/* Runs the plans, of any columns, as one. */
[[nodiscard]] bool held_rows_run(Binder *binder, Plans markings, Error *err);
