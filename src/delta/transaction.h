/* delta/transaction.h: one atomic change to a Delta table.
 *
 *     DeltaTransaction *change = delta_begin(arena, snapshot, "WRITE");
 *     delta_set_metadata(change, metadata, err);    to create the table, or change its schema
 *     delta_check_writable(change, err);            then write the data files
 *     PUSH(arena, change->adds, file);
 *     snapshot = delta_commit(change, err);
 */
#pragma once
#include "delta/snapshot.h"

/* A part of the table that a change has read. */
typedef struct DeltaRead {
    /* Whether a row of the file could be in that part. */
    bool (*may_include)(void *data, const DeltaFile *file);
    void *data;
} DeltaRead;

typedef struct DeltaTransaction {
    Arena *arena;
    const DeltaSnapshot *base;
    /* What the table has once this commits, and so what data files must follow. Read only. */
    DeltaMetadata metadata;
    DeltaProtocol protocol;
    bool metadata_changed;

    /* For the caller to fill: */
    DeltaFiles adds;    /* a file's data_change is written as it stands */
    DeltaFiles removes; /* files of `base` */
    /* cdc actions, of which only the path, partition values and size count. If there is one, they
     * must hold every change of the commit. */
    DeltaFiles change_files;
    DeltaTxns txns;
    DeltaDomains domains;
    const char *operation;       /* as Spark names it: WRITE, STREAMING UPDATE, MERGE ... */
    Options parameters, metrics; /* operationParameters and operationMetrics */
    const char *user_metadata;   /* or NULL */
    struct json_object *record;  /* further members of the commitInfo, or NULL */
    /* The rows that the change depends on: all, or those of `reads`. Removing files with a change
     * of data implies all, unless there are `reads`. Leave both empty for a blind append. */
    bool read_table;
    VEC(DeltaRead) reads;
    /* The removes only make way for adds that hold the same rows. */
    bool compaction;
} DeltaTransaction;

DeltaTransaction *delta_begin(Arena *arena, const DeltaSnapshot *base, const char *operation);

/* Takes the schema, partition columns, properties, name and description from `wanted`, after
 * checking them. Under column mapping, a field without an id and physical name gets those of its
 * namesake in `base`, or new ones. Raises the protocol as far as needed and no further.
 * Metadata equal to the table's is no change. Writes nothing, so a dry run can call it. */
[[nodiscard]] bool delta_set_metadata(DeltaTransaction *change, DeltaMetadata wanted, Error *err);

/* Refuses a table that asks of its writers something that lochan does not do. NOT NULL is the
 * caller's to enforce. delta_commit checks too; this spares writing files in vain. */
[[nodiscard]] bool delta_check_writable(const DeltaTransaction *change, Error *err);

/* Commits at the next free version, passing concurrent commits that do not conflict, and writes
 * a checkpoint when one is due. A conflict fails with a class that starts DELTA_CONCURRENT_,
 * or with DELTA_METADATA_CHANGED or DELTA_PROTOCOL_CHANGED. The new snapshot is in the
 * transaction's arena and shares memory with `base` and with the added files. */
[[nodiscard]] DeltaSnapshot *delta_commit(DeltaTransaction *change, Error *err);

/* Whether a commit failed because of a concurrent one, and so is certain not to have happened. */
bool delta_is_conflict(const Error *err);

/* Counts the attempts at one piece of work. Start it as all zeros. */
typedef struct DeltaRetry {
    int conflicts;
} DeltaRetry;

/* Whether to do the failed work again, from a fresh snapshot: after a conflict, up to a limit.
 * If so, it has waited a random while and cleared the error. */
bool delta_should_retry(DeltaRetry *retry, Error *err);
