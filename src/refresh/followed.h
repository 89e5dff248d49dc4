/* refresh/followed.h: the Delta tables that a flow reads and writes over many batches. Their
 * snapshots are advanced and not loaded again, an input's commits wake the flow, and what it
 * writes is compacted and checkpointed beside its batches. */
#pragma once
#include "refresh/flow.h"

typedef struct FollowedTables FollowedTables;

/* Without a waker, nothing is followed before a second batch. */
FollowedTables *followed_new(Arena *arena, Session *session, Waker *waker);

/* These two are for each batch, and do nothing if `tables` is NULL. */

/* The tables that a bound plan reads. Its streams wake the flow; if it is read `whole`, all do. */
void followed_note_inputs(FollowedTables *tables, const Plan *plan, bool whole);
/* A table that the flow commits to. `name` is for messages. */
void followed_note_output(FollowedTables *tables, const char *name, const char *location);

/* After a batch that is not the last: starts the upkeep that is due. */
void followed_after_batch(FollowedTables *tables, const FlowResult *result);
