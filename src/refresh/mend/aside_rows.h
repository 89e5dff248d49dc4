/* refresh/mend/aside_rows.h: which of its pipeline's asides a flow has dealt with, and their
 * records as its rejected rows. A state's "aside" has a member for each that it has. */
#pragma once
#include "plan/aside.h"
#include "refresh/mend/reread.h"

/* The asides about the batch's files that the last state does not have, or with `undone`, those
 * that it has and that were taken back. They may or may not have been loaded. */
Losses aside_rows_pending(const FlowBatch *batch, bool undone);
/* The file, if it still has what was set aside; else NULL. */
const LandingFile *aside_rows_file(const Loss *loss);

/* Adds the records from the file, which must have them. */
[[nodiscard]] bool aside_rows_reject(const FlowBatch *batch, const Loss *loss,
                                     RejectedRows *rejected, Error *err);
/* Adds rows as JSON, in place of records. Their arrivals plus `shift` are those that `origins` has,
 * or without it, their lines. */
[[nodiscard]] bool aside_rows_reject_plan(const FlowBatch *batch, Plan *rows, const char *file,
                                          const FlowOrigins *origins, int64_t shift,
                                          RejectedRows *rejected, Error *err);

/* For a batch that reads on: rejects the records of the pending ones, and notes them in its state.
 */
[[nodiscard]] bool aside_rows_write(FlowBatch *batch, RejectedRows *rejected, Error *err);
/* Only notes them. Those that were undone stay in it unless they have been `restored`. */
void aside_rows_note(const FlowBatch *batch, json_object *state, bool restored);
