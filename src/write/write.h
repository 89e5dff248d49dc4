/* write/write.h: changes a Delta table: any number of writes, then one commit.
 * Nothing shows before the commit. If the arena is freed without one, the new files are deleted. */
#pragma once
#include "bind/binder.h"
#include "delta/snapshot.h"

typedef struct TableWrite TableWrite;

/* `base` is the version that the write builds on; the table may have no commit yet. `metadata` is
 * what the table has from this commit on, or NULL to leave it as it is. `name` is for messages.
 * Refuses a table whose protocol lochan cannot write. */
[[nodiscard]] TableWrite *write_begin(Arena *arena, Session *session, const char *name,
                                      DeltaSnapshot *base, const DeltaMetadata *metadata,
                                      Error *err);

/* The three writes. `rows` is a bound plan whose outputs have the types of the table's columns, in
 * order (see write/conform.h). Each runs it at once, checks NOT NULL, CHECK constraints and
 * invariants, and stores each row's arrival if plan_with_arrival() knows it. */

[[nodiscard]] bool write_append(TableWrite *write, Plan *rows, Error *err);
/* Removes every file of `base`. `rows` may be NULL for none. */
[[nodiscard]] bool write_overwrite(TableWrite *write, Plan *rows, Error *err);
/* Removes the rows of `base` whose `columns` equal, as by <=>, the outputs of some row of `keys`,
 * and adds `rows`, which may be NULL. Only the files that hold such rows are rewritten. `keys` is
 * run twice, so it must give the same rows each time. */
[[nodiscard]] bool write_replace_by_key(TableWrite *write, Names columns, Plan *keys, Plan *rows,
                                        Error *err);

typedef struct WriteCounts {
    int64_t rows_added;   /* from the `rows` plans */
    int64_t rows_removed; /* by replace-by-key */
    int64_t rows_copied;  /* unchanged, from files that were rewritten */
    int64_t files_added, files_removed, bytes_added;
} WriteCounts;

WriteCounts write_counts(const TableWrite *write);

/* Makes the commit depend on all rows of `base`, for a write whose plans read the table itself.
 * Overwrite and replace-by-key imply it. */
void write_depends_on_table(TableWrite *write);

/* Commits, with the txn of the flow state if one was saved (see write/state.h). `operation` and
 * `parameters` go into the table's history. Returns the new version, or -1. */
[[nodiscard]] int64_t write_commit(TableWrite *write, const char *operation, Options parameters,
                                   Error *err);
