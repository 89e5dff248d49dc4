/* refresh/cdc/model.h: the rows that a table's change events come to, as a plan. */
#pragma once
#include "bind/binder.h"
#include "plan/definition.h"

/* An event has the target's columns, and then these two. */
#define CDC_SEQUENCE "__cdc_sequence"
#define CDC_OPERATION "__cdc_operation"
typedef enum CdcOperation { CDC_UPSERT, CDC_DELETE, CDC_TRUNCATE } CdcOperation;

/* An entry is an event with its arrival, and for SCD type 2 one more column.
 * A key's head is the entry that sums up its past: the last event, with NULLs filled, and in that
 * last column the start of its version. A head's arrival is below zero, so before any event's. */
#define CDC_ARRIVAL "__cdc_arrival"
#define CDC_SINCE "__cdc_since"

#define CDC_START "__START_AT"
#define CDC_END "__END_AT"

typedef struct CdcModel {
    const CdcSpec *spec;
    const Type *columns; /* of the target that events fill, from any flow; keys included */
    const Type *event, *entry;
    const Type *row;  /* the columns, and for SCD type 2 CDC_START and CDC_END */
    bool has_deletes; /* among the events of any run */
} CdcModel;

CdcModel cdc_model_new(Arena *arena, const CdcSpec *spec, Fields columns, const Type *sequence);

static inline Field cdc_sequence_field(const CdcModel *model)
{
    return model->event->fields.items[model->columns->fields.len];
}

/* Whether a late event can need more than its key's head. */
static inline bool cdc_needs_history(const CdcSpec *spec)
{
    return spec->scd_type == 2 || spec->ignore_null_updates;
}

/* Whether the model needs the name for a column of its own. */
bool cdc_is_reserved(const char *column, int scd_type);
/* An unbound condition on an event. */
Expr *cdc_is_operation(Arena *arena, CdcOperation operation);
/* The columns that tell the target's rows apart. */
Names cdc_row_key(Arena *arena, const CdcSpec *spec);
/* A key's columns, and then CDC_SEQUENCE. */
Names cdc_moment(Arena *arena, const CdcSpec *spec);
/* The struct of those columns of the model's rows. */
const Type *cdc_row_fields(Arena *arena, const CdcModel *model, Names names);

/* Plans below are bound. Those that take an Error give NULL for an input that is NULL. */

/* The rows that have their key's greatest value of `column`. `rows` is read twice. */
[[nodiscard]] Plan *cdc_greatest(Binder *binder, Plan *rows, Names keys, const char *column,
                                 Error *err);

Plan *cdc_entries(Arena *arena, const CdcModel *model, Plan *events);
/* Of entries: the sequence and arrival of the last truncate, if there is one. */
[[nodiscard]] Plan *cdc_last_truncate(Binder *binder, Plan *entries, Error *err);
/* The rows that follow `cut`, which has one row. Without CDC_ARRIVAL it is older than them all. */
[[nodiscard]] Plan *cdc_after(Binder *binder, Plan *rows, Plan *cut, Error *err);
/* The entries less many that cannot matter, if there are enough for that to pay. Lowers *count, the
 * most that they can be, to an estimate of those left. */
[[nodiscard]] Plan *cdc_thin(Binder *binder, const CdcModel *model, Plan *entries, int64_t *count,
                             Error *err);

/* From all entries of some keys, without truncates: the last entry of each state that a key has
 * been in, deleted too, with its CDC_START and CDC_END. For SCD type 1, each key's last entry. */
[[nodiscard]] Plan *cdc_states(Binder *binder, const CdcModel *model, Plan *entries, Error *err);
/* Of states: the rows that the target shows, and the heads. */
[[nodiscard]] Plan *cdc_rows(Binder *binder, const CdcModel *model, Plan *states, Error *err);
[[nodiscard]] Plan *cdc_heads(Binder *binder, const CdcModel *model, Plan *states, int64_t arrival,
                              Error *err);
