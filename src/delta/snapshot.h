/* delta/snapshot.h: a Delta table at one version, and the commits that led to it.
 * A snapshot is immutable and lives in the arena that it was opened in. */
#pragma once
#include "base/error.h"
#include "base/type.h"

struct Duck; /* reads Parquet checkpoints; not started unless one is read */

typedef struct DeletionVector {
    char storage;     /* 'u' beside the table, 'p' at an absolute path, 'i' inline */
    const char *data; /* pathOrInlineDv */
    int64_t offset;   /* -1 if absent */
    int64_t size, cardinality;
} DeletionVector;

/* An add or remove action. */
typedef struct DeltaFile {
    const char *path;         /* as the log has it, URI-encoded: see delta_file_location */
    Options partition_values; /* by physical name; a NULL value is SQL's NULL */
    int64_t size;
    int64_t modified; /* milliseconds since 1970; in a remove, when it was removed */
    bool data_change;
    int64_t rows;      /* in the file, deleted ones too; -1 if unknown */
    const char *stats; /* JSON, or NULL */
    Options tags;
    const DeletionVector *deleted; /* or NULL */
    /* Not in the log. In a copy made for a scan, the rows to read, whether deleted or not. */
    const struct roaring64_bitmap_s *only;
    /* Kept in the tags: the bounds of its rows' arrival, which is the file's ARRIVAL_COLUMN plus
     * the shift. Only a commit that had to pass a concurrent one sets a shift. */
    bool has_arrival;
    int64_t arrival_min, arrival_max, arrival_shift;
} DeltaFile;

/* A list, as VEC makes them. */
typedef struct DeltaFiles {
    const DeltaFile **items;
    int len, cap;
} DeltaFiles;

enum { READER_WITH_FEATURES = 3, WRITER_WITH_FEATURES = 7 };

typedef struct DeltaProtocol {
    int reader, writer;
    Names reader_features, writer_features;
} DeltaProtocol;

/* The features that the protocol lists, or that its versions stand for, sorted. */
Names delta_table_features(Arena *arena, const DeltaProtocol *protocol);

typedef struct DeltaMetadata {
    const char *id;
    const char *name, *description; /* either may be NULL; the description is the comment */
    const Type *schema;             /* with the partition columns */
    Names partition_columns;
    Options properties;
    int64_t created; /* milliseconds since 1970 */
    /* The schema as the log has it. delta_set_metadata sets this, the id and the time. */
    const char *schema_json;
} DeltaMetadata;

typedef struct DeltaTxn {
    const char *app_id;
    int64_t version;
    int64_t updated; /* milliseconds since 1970, or 0 */
} DeltaTxn;
typedef VEC(DeltaTxn) DeltaTxns;

typedef struct DeltaDomain {
    const char *name, *configuration;
    bool removed;
} DeltaDomain;
typedef VEC(DeltaDomain) DeltaDomains;

typedef struct DeltaSnapshot {
    const char *location; /* the table's folder */
    struct Duck *duck;
    int64_t version;   /* -1 for a table that does not exist yet */
    int64_t timestamp; /* of that version, in milliseconds since 1970 */
    DeltaProtocol protocol;
    DeltaMetadata metadata; /* a table that does not exist yet has no id and no columns */
    DeltaFiles files;       /* the live ones */
    DeltaTxns txns;
    /* Kept for the next checkpoint: */
    DeltaFiles tombstones;
    /* A checkpoint with more of them, which opening left unread; and where their arrival ends. */
    const char *unread_tombstones;
    int64_t unread_arrival_end;
    DeltaDomains domains;
    int64_t checkpoint_version; /* of the last that is known, or -1 */
    int64_t commit_time;        /* of the version's file, which tells it from a namesake's */
} DeltaSnapshot;

/* The latest version. Fails with DELTA_MISSING_DELTA_TABLE where there is no table. */
[[nodiscard]] DeltaSnapshot *delta_open(Arena *arena, struct Duck *duck, const char *location,
                                        Error *err);
/* The same, but where there is no table, gives what delta_absent gives. */
[[nodiscard]] DeltaSnapshot *delta_open_or_absent(Arena *arena, struct Duck *duck,
                                                  const char *location, Error *err);
[[nodiscard]] DeltaSnapshot *delta_open_version(Arena *arena, struct Duck *duck,
                                                const char *location, int64_t version, Error *err);
/* The last version committed at or before a time in microseconds since 1970. As in Spark, a
 * time after the latest version is refused. */
[[nodiscard]] DeltaSnapshot *delta_open_timestamp(Arena *arena, struct Duck *duck,
                                                  const char *location, int64_t micros, Error *err);
/* Version -1 of a table; the first commit on it creates the table. Touches no file. */
DeltaSnapshot *delta_absent(Arena *arena, struct Duck *duck, const char *location);

/* The version that the last txn action of that application holds, or -1. */
int64_t delta_txn_version(const DeltaSnapshot *snapshot, const char *app_id);
/* A number above the arrival of every row of the files. */
int64_t delta_arrival_end(DeltaFiles files);
/* The same for every row that the table holds or lately held. */
int64_t delta_next_arrival(const DeltaSnapshot *snapshot);
/* The rows that are not deleted, or -1 if some file does not say. */
int64_t delta_row_count(DeltaFiles files);
/* The same, but such a file's are guessed from its size, and are at least one. */
int64_t delta_row_estimate(DeltaFiles files);
/* Where the file is in the store. Refuses a place outside the table's folder. */
[[nodiscard]] char *delta_file_location(Arena *arena, const DeltaSnapshot *snapshot,
                                        const DeltaFile *file, Error *err);

/* The actions of one version. */
typedef struct DeltaCommit {
    int64_t version;
    int64_t timestamp;                              /* milliseconds since 1970 */
    const char *operation;                          /* NULL if the commit does not say */
    const char *info;                               /* the commitInfo as JSON, or NULL */
    const DeltaProtocol *protocol;                  /* NULL if unchanged */
    const DeltaMetadata *metadata;                  /* NULL if unchanged */
    DeltaFiles adds, removes;                       /* with data_change */
    DeltaFiles compaction_adds, compaction_removes; /* without */
    DeltaTxns txns;
    DeltaDomains domains;
    DeltaFiles change_files; /* the cdc actions */
    bool blind_append;       /* it says that it read nothing of the table */
} DeltaCommit;
typedef VEC(DeltaCommit) DeltaCommits;

/* The commits after version `after`, up to and with the snapshot's own. Fails with
 * DELTA_MISSING_FILES_UNEXPECTED_VERSION if the log no longer has one of them. */
[[nodiscard]] bool delta_commits_since(Arena *arena, const DeltaSnapshot *snapshot, int64_t after,
                                       DeltaCommits *commits, Error *err);
