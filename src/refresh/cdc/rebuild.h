/* refresh/cdc/rebuild.h: gives an AUTO CDC table another past, for adoption and backfills.
 * Plans are bound; events have the columns of the batch's model. */
#pragma once
#include "refresh/batch.h"

/* The events that the table remembers. */
[[nodiscard]] Plan *cdc_remembered(FlowBatch *batch, Error *err);

/* Forgets the remembered events at the `moments`, takes those of `events` in their place, and makes
 * the rows of those keys follow. Both plans can be read many times. */
[[nodiscard]] bool cdc_replace_events(FlowBatch *batch, TableWrite *write, Plan *moments,
                                      Plan *events, Error *err);

/* Rows that another engine made. Each plan can be read many times. */
typedef struct AdoptedRows {
    Plan *rows;     /* with the columns of batch->metadata */
    Plan *events;   /* that it made them from, as far as they can still be read; or NULL */
    Expr *sequence; /* unbound: of the last event of a type 1 row; or NULL */
} AdoptedRows;

/* Refuses rows that no events could give. Unless `write` is NULL, makes the table remember events
 * that give just those rows. */
[[nodiscard]] bool cdc_adopt(FlowBatch *batch, TableWrite *write, AdoptedRows adopted, Error *err);
/* For the batch of such a table, before its events are read: its model has all of the columns. */
void cdc_cover_table(FlowBatch *batch);
