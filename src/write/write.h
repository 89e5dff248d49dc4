/* write/write.h: changes a Delta table: any number of writes, then one commit.
 * Nothing shows before the commit. If the arena is freed without one, the new files are deleted. */
#pragma once
#include "bind/binder.h"
#include "delta/snapshot.h"

typedef struct TableWrite TableWrite;

/* Inside a table's folder: where a cluster writes files, which then move to their places. */
#define STAGING_FOLDER "_lochan/_staging"

/* `base` is the version that the write builds on; the table may have no commit yet. `metadata` is
 * what the table has from this commit on, or NULL to leave it as it is. `name` is for messages.
 * Refuses a table whose protocol lochan cannot write. */
[[nodiscard]] TableWrite *write_begin(Arena *arena, Session *session, const char *name,
                                      DeltaSnapshot *base, const DeltaMetadata *metadata,
                                      Error *err);

/* `rows` is a bound plan whose outputs have the types of the table's columns, in order (see
 * write/conform.h). Each of these runs it at once, checks NOT NULL, CHECK constraints and
 * invariants, and stores each row's arrival: plan_with_arrival()'s, else the order of writing. */

[[nodiscard]] bool write_append(TableWrite *write, Plan *rows, Error *err);
/* Numbers the rows as they are written. This is for rows that may come from the table itself, whose
 * range of arrival would otherwise double with each write. */
[[nodiscard]] bool write_append_unordered(TableWrite *write, Plan *rows, Error *err);
/* Removes every file of `base`. `rows` may be NULL for none. */
[[nodiscard]] bool write_overwrite(TableWrite *write, Plan *rows, Error *err);
/* Removes the rows of `base` whose `columns` equal, as by <=>, the outputs of some row of `keys`,
 * and adds `rows`, which may be NULL. Implies write_pair_changes() on those columns. */
[[nodiscard]] bool write_replace_by_key(TableWrite *write, Names columns, Plan *keys, Plan *rows,
                                        Error *err);

/* A new bound scan of `base`, with the schema that the table is about to have. It never shows what
 * this write has done. Its rows' addresses are the hidden column *address. */
[[nodiscard]] Plan *write_scan(TableWrite *write, Attribute **address, Error *err);

/* Removes rows of `base`. The last output of `addresses`, which is run at once, holds addresses
 * from any write_scan() of this write; NULLs and repeats do no harm. *count, unless that is NULL,
 * gets the number of rows that no earlier call had removed. The commit writes deletion vectors if
 * the table enables them, and else copies the other rows of the files to new ones. */
[[nodiscard]] bool write_delete(TableWrite *write, Plan *addresses, int64_t *count, Error *err);
/* The same for all rows of some of the files of `base`, without reading them. */
[[nodiscard]] bool write_delete_files(TableWrite *write, DeltaFiles files, Error *err);

/* Runs `addresses` as write_delete() does, and gives a plan that reads just those rows. Its outputs
 * are the table's columns, the address, and the arrival as the files store it. */
[[nodiscard]] Plan *write_fetch(TableWrite *write, Plan *addresses, Error *err);
/* Puts each of `rows`, whose outputs are laid out as write_fetch() gives them, in the place of the
 * row at its address. No address may repeat. */
[[nodiscard]] bool write_update(TableWrite *write, Plan *rows, Error *err);

/* For the change data feed: a removed row and an appended one that agree in these columns are an
 * update, and not a delete and an insert. */
void write_pair_changes(TableWrite *write, Names columns);

/* How write_rewrite() lays rows out. All zeros is in no order, in files of the usual size. */
typedef struct Layout {
    /* Gets a bound plan whose outputs are the table's columns and then one more, and gives one
     * with the same rows and outputs. If that is a PLAN_SORT, the files follow its order. */
    Plan *(*arrange)(void *data, Binder *binder, Plan *rows, Error *err);
    void *data;
    int64_t file_bytes; /* a file ends with the row group that takes it past this */
} Layout;

/* Moves the live rows of some of the files of `base` to new files, with their arrival, in a commit
 * that changes no data. It may be called many times, but not beside the other writes. */
[[nodiscard]] bool write_rewrite(TableWrite *write, DeltaFiles files, Layout layout, Error *err);

typedef struct WriteCounts {
    int64_t rows_added;   /* from the `rows` plans */
    int64_t rows_removed; /* by address or by key */
    int64_t files_added, files_removed, bytes_added, bytes_removed;
    /* Final only after write_settle() or the commit, as are the files and bytes: */
    int64_t rows_copied; /* unchanged, from files that were rewritten */
    int64_t vectors_added, vectors_removed, change_files;
} WriteCounts;

WriteCounts write_counts(const TableWrite *write);

/* Writes what the removal of rows calls for: deletion vectors, rewritten files and change data.
 * No rows may be added or removed afterwards. write_commit() does this if it has not been done. */
[[nodiscard]] bool write_settle(TableWrite *write, Error *err);

/* The commit in the making, to say what it has read or to give it metrics of its own. */
struct DeltaTransaction *write_transaction(TableWrite *write);

/* For a caller that keeps erased keys out itself, as appends otherwise do (see bind/erased.h). */
void write_trust_rows(TableWrite *write);

/* Makes the commit depend on all rows of `base`, for a write whose plans read the table itself.
 * Overwrite and replace-by-key imply it. */
void write_depends_on_table(TableWrite *write);

/* Commits, with the txn of the flow state if one was saved (see write/state.h). `operation` and
 * `parameters` go into the table's history. Returns the new version, or -1. */
[[nodiscard]] int64_t write_commit(TableWrite *write, const char *operation, Options parameters,
                                   Error *err);
