/* write/table_write.h: a write in progress. Private to write/. */
#pragma once
#include "delta/transaction.h"
#include "write/write.h"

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
    int64_t next_arrival;
    GHashTable *removed; /* the DeltaFiles that are in change->removes */
    VEC(SavedState) states;

    GMutex lock;        /* over `created` */
    GPtrArray *created; /* the paths to delete if the write is abandoned */
};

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
/* How the name of a side file starts, if it is for the flow's next state. */
const char *state_side_prefix(TableWrite *write, const char *flow);
/* After the commit: deletes what no state of the flow can need again. */
void state_clean(TableWrite *write, const SavedState *saved);
