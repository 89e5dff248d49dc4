/* write/record.h: what a commit says of where it came from: who, which run and code, what input.
 * docs/commit-history.md gives the form. */
#pragma once
#include "base/json.h"
#include "delta/transaction.h"
#include "write/write.h"

/* Has the commit record the session's user and authorship. write_commit() does this. */
void record_author(DeltaTransaction *change, const Session *session);

/* The record's entry for the input of that name, which is made if need be. */
json_object *record_input(DeltaTransaction *change, const char *name);
/* Adds the tables and files that the bound plan reads. */
void record_inputs(DeltaTransaction *change, const Plan *plan);
void record_flow(DeltaTransaction *change, const char *flow);
