/* refresh/mend/origin_notes.h: a batch's part in what refresh/mend/origins.h describes.
 * It goes: notes_begin() once its streams are narrowed, notes_follow() once its rows are final,
 * notes_place() after they are appended, and notes_save(). */
#pragma once
#include "refresh/batch.h"
#include "refresh/mend/origins.h"

/* Gives the rows of the scans arrivals that do not overlap. Does nothing, and says so, unless all
 * are of landing files or of rows that lochan wrote. */
bool notes_number(FlowBatch *batch, Scans scans);
/* The same for the scans that the batch's rows follow, if they follow any. */
void notes_begin(FlowBatch *batch);
/* Makes the rows that expectations drop keep their numbers. */
void notes_follow(FlowBatch *batch);
/* plan_expose_arrival(), if that is one of the batch's numbers; else NULL. */
Attribute *notes_expose(FlowBatch *batch, Plan **rows);
/* The number of the batch's row with the arrival 0. */
int64_t notes_first_number(const FlowBatch *batch);
/* The write has appended rows since its next arrival was `start`, which stands for that number. */
void notes_place(FlowBatch *batch, const TableWrite *write, int64_t start, int64_t number);
/* Adds to batch->state and batch->side_files, also if the batch was not numbered. */
[[nodiscard]] bool notes_save(FlowBatch *batch, TableWrite *write, Error *err);

/* After the scans have run: the origins of just this batch, whose numbers are its arrivals. */
FlowOrigins *notes_origins(const FlowBatch *batch);
