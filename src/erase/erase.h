/* erase/erase.h: removes one person from a table and from all that was made of it, past included.
 * Tables are dealt with from the end of the lineage back, so whatever a kill leaves can still be
 * found from the tables above it. */
#pragma once
#include "bind/session.h"

typedef enum EraseMode {
    ERASE_REPORT, /* changes nothing */
    ERASE_REMOVE,
    ERASE_LIFT, /* lets the key into the tables again */
} EraseMode;

typedef struct EraseRequest {
    Names table; /* as written */
    const char *column, *value;
    EraseMode mode;
} EraseRequest;

/* What a table held of the person. */
typedef struct ErasedTable {
    const char *name;
    bool is_dropped;
    const char *found_by;
    int64_t rows, past_rows; /* the latter are in older versions, change files and stray files */
    int64_t rejected_rows, state_rows, files;
    int64_t redacted_rows; /* of others, which mention the person */
    /* Its flows must compute it again, as the person's rows may have counted in others: */
    bool is_stale;
    bool can_wait; /* for the next run: it is no view, or a large one that shows the key */
    PipelineId owner;
} ErasedTable;

typedef struct EraseReport {
    VEC(ErasedTable *) tables; /* each after those that it reads */
    int64_t log_entries;
    Names unfollowed; /* what may still owe something to the person, and why */
    Names elsewhere;  /* tables and definitions that hold the value and are left alone */
    Names outside;    /* sinks, topics and backups */
    Names landing_files;
} EraseReport;

[[nodiscard]] EraseReport *erase_run(Arena *arena, Session *session, const EraseRequest *request,
                                     Error *err);
