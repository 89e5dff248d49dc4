/* bind/provenance.h: where the rows of a bound plan come from, and each of its columns. */
#pragma once
#include "plan/plan.h"

typedef struct Origin {
    /* As catalog/lineage.h has it; NULL for the run itself, whose clock or chance gives a value. */
    const char *place;
    const char *column; /* "" for the place as a whole */
    bool is_copy;
    bool is_direct;   /* not read through a stored view */
    bool is_raw_text; /* the reader of files puts rescued data or corrupt records there */
    Names forms;      /* see bind/forms.h; none is a copy's */
} Origin;
typedef VEC(Origin) Origins;

typedef struct TracedColumn {
    const char *name;
    Origins origins;
} TracedColumn;

typedef struct Provenance {
    Origins places;
    VEC(TracedColumn) columns; /* one for each output */
} Provenance;

/* The result does not point into the plan. */
Provenance *provenance_trace(Arena *arena, const Plan *plan);
/* Adds that of other rows of the same table, whose columns are matched by name. */
void provenance_add(Arena *arena, Provenance *provenance, const Provenance *more);

/* The same rows, which a trace takes to be those of the stored view with that full name. */
Plan *provenance_mark_view(Arena *arena, const Plan *rows, const char *view);

/* A path as a place: as it was written, unless that is relative. */
const char *provenance_path(Arena *arena, const char *written, const char *resolved);
