/* write/table_write.h: a write in progress. Private to write/. */
#pragma once
#include "delta/transaction.h"
#include "write/row_set.h"

typedef struct SavedState {
    const char *flow;
    int64_t version;
    Names side_files;
} SavedState;

struct TableWrite {
    Arena *arena;
    Binder *binder;
    const char *name;
    DeltaTransaction *change;
    WriteCounts counts;
    bool trusts_rows;
    int64_t next_arrival;
    GHashTable *removed; /* the DeltaFiles that are in change->removes */
    VEC(SavedState) states;

    /* What write_settle() has to act on. The sets are NULL until they are needed. */
    RowSet *deleted;
    RowSet *updated;                /* those of `deleted` that write_update() has replaced */
    DeltaFiles inserts, postimages; /* from appends, and from write_update() */
    Names paired_by;
    bool settled;

    /* For scans by row: the files of the base, each with its number of rows, and the arrival from
     * which the rows of those that store none are numbered. */
    DeltaFiles counted_files;
    int64_t unstored_arrival;

    GMutex lock;        /* over `created` */
    GPtrArray *created; /* the paths to delete if the write is abandoned */
};

/* write_begin() without its checks. */
TableWrite *write_new(Arena *arena, Session *session, const char *name, DeltaTransaction *change);

/* The place in the store for a new file, named from the table's folder. The file is deleted
 * unless the write commits. Thread-safe. */
const char *write_claim_path(TableWrite *write, Arena *arena, const char *name);

/* A bound scan of all of the snapshot's files. */
[[nodiscard]] Plan *scan_snapshot(Binder *binder, const char *name, DeltaSnapshot *snapshot,
                                  Error *err);

/* Gives a finished side file its lasting name, and appends that to *files. */
struct SinkFile;
[[nodiscard]] bool side_name_file(TableWrite *write, const struct SinkFile *file, Names *files,
                                  Error *err);
/* A bound scan of files in the table's folder, with the schema that the table is about to have. */
[[nodiscard]] Plan *scan_files(TableWrite *write, DeltaFiles files, Error *err);

/* Checks that `rows` fits the table, and gives it with the table's constraints. */
[[nodiscard]] Plan *write_checked(TableWrite *write, Plan *rows, Error *err);
struct SinkRequest;
/* For rows whose first outputs are the table's columns. It asks for no arrival. */
struct SinkRequest *write_request(TableWrite *write, Plan *rows);
/* Runs the request into files that the commit adds, and appends them to *files unless that is
 * NULL. Adds their rows to *count. */
[[nodiscard]] bool write_add_files(TableWrite *write, const struct SinkRequest *request,
                                   DeltaFiles *files, int64_t *count, Error *err);
/* Makes the commit remove a file of the base, and says whether it did not already. */
bool write_remove_file(TableWrite *write, const DeltaFile *file);

/* change_data.c: writes every change of the commit to change data files. */
[[nodiscard]] bool change_data_write(TableWrite *write, Error *err);

/* How the name of a side file starts, if it is for the flow's next state. */
const char *state_side_prefix(TableWrite *write, const char *flow);
/* After the commit: deletes what no state of the flow can need again. */
void state_clean(TableWrite *write, const SavedState *saved);
