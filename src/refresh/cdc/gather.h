/* refresh/cdc/gather.h: collects rows in memory, up to a share of the memory limit. Private to AUTO
 * CDC. */
#pragma once
#include "bind/session.h"

typedef struct Gathering {
    Arena *arena;
    Session *session;
    Batch *rows;
    Plan *scan;   /* of `rows` */
    bool is_full; /* some rows did not fit */
    /* Private: */
    bool passes_on;
    int64_t bytes;
    GMutex lock;
} Gathering;

Gathering *gather_new(Arena *arena, Session *session, const Type *schema);

/* Adds all of the rows or none, and says which. Thread-safe. */
bool gather_add(Gathering *gathering, const Batch *rows);
/* Runs the bound plan, and stops it if the gathering fills up. */
[[nodiscard]] bool gather_all(Gathering *gathering, Plan *plan, Error *err);
/* A plan that gathers the rows as they pass. It gives them all, or only those that do not fit. */
Plan *gather_passing(Gathering *gathering, Plan *plan, bool gives_all);

/* Guesses: how many gatherings so many rows need, and how many rows a plan's streams will give. */
int64_t gather_parts(const Session *session, const Type *schema, int64_t rows);
int64_t gather_streamed_rows(Arena *arena, const Plan *plan);
