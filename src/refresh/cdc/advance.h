/* refresh/cdc/advance.h: moves keys on from their heads by the events that arrived, in memory.
 * It gives what refresh/cdc/model.h would, without the sorts of whole rows that a plan needs. */
#pragma once
#include "refresh/cdc/model.h"

typedef struct CdcStep {
    const CdcModel *model;
    int64_t arrival; /* of the heads that it makes */
    /* The target has no rows of these keys and the entries are their whole past, heads included. */
    bool starts_afresh;
    /* A head of lower arrival may not match the target. If this is set, nor may the lack of one. */
    int64_t trusted_from;
    bool repeats_heads;     /* gives the heads that did not change too */
    bool sets_closed_apart; /* from `rows` */
} CdcStep;

/* Scans that refer to the entries. Each is NULL if it would have no rows. */
typedef struct CdcOutcome {
    Plan *heads;         /* entries */
    Plan *rows, *closed; /* to add to the target, as the model's rows in the order of arrival */
    Plan *stale;         /* the cdc_row_key() of the open rows to remove from it */
    Plan *late;          /* the keys that need their history; they are in none of the above */
} CdcOutcome;

/* `entries` are events without truncates, and any number of heads for each key. NULLs are filled in
 * place. */
CdcOutcome cdc_advance(Arena *arena, const CdcStep *step, Batch *entries);
