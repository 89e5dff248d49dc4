/* backup/backup.h: a copy of a whole lakehouse as it was at one instant, and a lakehouse from that.
 * docs/recovery.md has the format. After a kill, the same call starts over. */
#pragma once
#include "bind/session.h"

typedef struct BackupSummary {
    const char *home; /* of the lakehouse that it is of */
    int64_t time;     /* the instant, in microseconds since 1970 */
    int64_t files, bytes;
    Options outside; /* the folders outside the lakehouse, as OutsidePlaces.with_state has them */
    Names left_out;  /* tables with a LOCATION that another engine writes */
} BackupSummary;

/* Runs go on meanwhile; their commits wait while the files are listed. `folder` must be missing or
 * empty. With `only_counts` nothing is written. */
[[nodiscard]] BackupSummary *backup_take(Arena *arena, Session *session, const char *folder,
                                         bool only_counts, Error *err);

typedef struct Restoration {
    const char *backup;
    const char *home; /* which must be missing or empty */
    Options moves;    /* old folders with their new places; restoring adds those that it chooses */
    bool only_checks;
} Restoration;

/* Fails, leaving no lakehouse, unless every file is as it was written. */
[[nodiscard]] BackupSummary *backup_restore(Arena *arena, Restoration *request, Error *err);
