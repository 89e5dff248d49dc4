/* write/withdrawal.h: commits that take rows back, as if they had never been in the table.
 * A stream passes over such a commit, and one that has yet to read those rows never gets them: it
 * finds the rows that it is owed by their arrival, so the files that held them may be deleted.
 * A reader of the change data feed sees an ordinary commit. */
#pragma once
#include "base/ranges.h"
#include "write/write.h"

/* Makes the write such a commit. With `passes_on`, streams do get the rows that it has appended so
 * far; else they get none. */
void write_withdraws(TableWrite *write, bool passes_on);

/* write_delete() of rows of the base that files_by_arrival() has found. */
[[nodiscard]] bool write_delete_rows(TableWrite *write, DeltaFiles files, Error *err);
/* What the next append adds to its rows' arrival. */
int64_t write_next_arrival(const TableWrite *write);

/* A number that rises with each withdrawal, and is at most its version; -1 for none. */
int64_t withdrawal_last(const DeltaSnapshot *table);
/* That number if the commit is one, else -1. */
int64_t withdrawal_number(const DeltaCommit *commit);
/* Whether streams get the rows of a file that a withdrawal added. */
bool withdrawal_passes_on(const DeltaFile *added);

/* Replaces *files, which the table had at some time, by those of their rows that it has now. */
[[nodiscard]] bool withdrawal_apply(Arena *arena, const DeltaSnapshot *table, DeltaFiles *files,
                                    Error *err);

/* Appends to *found, for a scan, the rows of the files whose arrival is among `arrivals`. That is
 * the arrival as the log counts it, which a row keeps when it is copied. */
[[nodiscard]] bool files_by_arrival(Arena *arena, const DeltaSnapshot *table, DeltaFiles files,
                                    Ranges arrivals, DeltaFiles *found, Error *err);
/* Adds the arrivals of the rows that a scan of the files gives, and settles the set. */
[[nodiscard]] bool files_arrivals(Arena *arena, const DeltaSnapshot *table, DeltaFiles files,
                                  Ranges *arrivals, Error *err);
/* The least and one above the greatest, by the log. Empty if some file has none. */
Range files_arrival_bounds(DeltaFiles files);
