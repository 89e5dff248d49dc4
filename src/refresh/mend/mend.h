/* refresh/mend/mend.h: how a flow takes back what came of input that has been set aside.
 * It learns of files and records from its pipeline's list, and of a table's rows from the
 * withdrawals in that table's log. Before it reads on, it makes a commit of its own for them, which
 * is a withdrawal to the flows after it. So any run finishes what a killed one began. */
#pragma once
#include "refresh/mend/culprit.h"
#include "refresh/mend/reread.h"

#define MEND_OPERATION "SET ASIDE"

/* For a bound batch. If it commits, the batch's result says so, and the batch is over. */
[[nodiscard]] bool mend_flow(FlowBatch *batch, Error *err);

/* What is private to the files that mend. */
typedef struct Mend {
    FlowBatch *batch;
    TableWrite *write;
    Losses losses; /* that the flow has read */
    const FlowOrigins *origins;
    Ranges numbers;   /* of the losses */
    Ranges arrivals;  /* of the rows that are to go */
    Plans additions;  /* rows that come back, or that only shared an arrival with one that goes */
    FlowBatch *noted; /* the batch whose notes and operators the next state has */
} Mend;

/* Makes one of the table's rows go for each of `rows` that no origins tell of. `query` says which
 * of their columns can be compared. */
[[nodiscard]] bool mend_by_values(Mend *mend, Plan *rows, const Plan *query, Error *err);
/* Tells the user what stays, and how to be rid of it. */
void mend_caveat(const Mend *mend, const char *format, ...) G_GNUC_PRINTF(2, 3);

[[nodiscard]] bool mend_cdc(Mend *mend, Error *err);
[[nodiscard]] bool mend_operators(Mend *mend, Error *err);
