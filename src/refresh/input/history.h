/* refresh/input/history.h: how a Delta table that a view reads differs from an earlier version of
 * it. */
#pragma once
#include "delta/snapshot.h"
#include "plan/plan.h"

/* The lists are files for a scan. Each names every file that any of them reads, if only to read no
 * rows of it, so that a row has the same arrival in all four. */
typedef struct History {
    const Scan *scan;
    DeltaFiles now, before, added, removed;
    int64_t rows_added, rows_removed;
    int64_t first_added; /* no added row has an arrival below this */
    bool loses;          /* whether rows were removed */
    bool renumbered;     /* the arrival of the rows that stayed has shifted */
} History;
typedef VEC(History *) Histories;

/* Sets *history, or leaves it NULL if no commit after that version has changed rows. */
[[nodiscard]] bool history_since(Arena *arena, const Scan *scan, int64_t version, History **history,
                                 Error *err);

/* About how many rows the plan's Delta scans read. */
int64_t history_rows_read(Arena *arena, const Plan *plan);
