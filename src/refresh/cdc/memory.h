/* refresh/cdc/memory.h: what a table remembers of its change events, in the side files of a state
 * that all of its AUTO CDC flows share. Private to AUTO CDC. */
#pragma once
#include "refresh/batch.h"
#include "refresh/cdc/model.h"

typedef struct CdcMemory {
    Names events;         /* all since the last truncate; none unless cdc_needs_history() */
    Names heads;          /* of a key's heads, the one with the greatest arrival counts */
    Names cut;            /* the sequence of the last truncate, if there was one */
    int64_t merged_heads; /* how many there were when each key last had just one, or 0 */
    int64_t seen;         /* the version of the table that the last batch built on, or -1 */
    int64_t edited;       /* the last version in which another writer changed rows, or -1 */
    bool has_deletes;
    /* See refresh/cdc/retention.h. The latter is the horizon when the memory was last thinned. */
    int64_t horizon, forgotten;
} CdcMemory;

typedef struct CdcBatch {
    const Flow *flow;
    const Plan *source;
    CdcModel model;
    CdcMemory memory;
    struct CdcRetention *retention; /* or NULL */
    bool retracks; /* TRACK HISTORY was edited, so every key's versions may differ */
    _Atomic int64_t counts[CDC_TRUNCATE + 1];
} CdcBatch;

/* The arrival of the heads that are made from that version of the table. */
static inline int64_t cdc_head_arrival(int64_t version)
{
    return INT64_MIN / 2 + version;
}

/* Sets batch->cdc->memory, and gives the schema of its events: one without fields if it is new.
 * Refuses a flow whose clauses would give those events another meaning. */
[[nodiscard]] const Type *cdc_memory_load(FlowBatch *batch, Error *err);
/* Brings the memory's `edited` up to date. */
[[nodiscard]] bool cdc_memory_find_edits(FlowBatch *batch, Error *err);

/* A scan of some of the memory's files. `count` may be NULL. */
[[nodiscard]] Plan *cdc_memory_scan(FlowBatch *batch, const Type *schema, Names files,
                                    int64_t *count, Error *err);
/* The entries from which the target can be made: the events if they are kept, else the heads. */
[[nodiscard]] Plan *cdc_memory_past(FlowBatch *batch, int64_t *count, Error *err);
/* Appends to *files. Fails if `heads` is NULL. */
[[nodiscard]] bool cdc_memory_add_heads(TableWrite *write, Plan *heads, Names *files, Error *err);

/* Merges files where that is due, and saves the state. */
[[nodiscard]] bool cdc_memory_save(FlowBatch *batch, TableWrite *write, Error *err);

/* refresh/cdc/apply.c: makes the table and its memory what they would be had `lost` events never
 * come. `kept` are all the other events that it has read; it is run once. */
[[nodiscard]] bool cdc_withdraw(FlowBatch *batch, TableWrite *write, Plan *lost, Plan *kept,
                                Error *err);
