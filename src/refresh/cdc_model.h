/* refresh/cdc_model.h: the rows that a table's change events come to, as a plan. */
#pragma once
#include "bind/binder.h"
#include "plan/definition.h"

/* An event has the target's columns, and then these two. */
#define CDC_SEQUENCE "__cdc_sequence"
#define CDC_OPERATION "__cdc_operation"
typedef enum CdcOperation { CDC_UPSERT, CDC_DELETE, CDC_TRUNCATE } CdcOperation;

#define CDC_START "__START_AT"
#define CDC_END "__END_AT"

/* Whether the model needs the name for a column of its own. */
bool cdc_is_reserved(const char *column, int scd_type);
/* An unbound condition on an event. */
Expr *cdc_is_operation(Arena *arena, CdcOperation operation);

typedef struct CdcEvents {
    const Type *columns; /* the target's, keys included */
    Plan *events;        /* bound, with arrival: all of them for each key that has any */
    Plan *truncates;     /* bound, with arrival: holds every truncate; NULL if there are none */
    bool has_deletes;
    int64_t most_events; /* that `events` can have */
} CdcEvents;

/* A bound plan of the columns, and for SCD type 2 of CDC_START and CDC_END too. */
[[nodiscard]] Plan *cdc_model(Binder *binder, const CdcSpec *spec, CdcEvents events, Error *err);
