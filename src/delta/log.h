/* delta/log.h: the files in _delta_log and the actions in them. Private to delta/. */
#pragma once
#include "delta/json.h"
#include "delta/snapshot.h"

/* Versions and times are cut to this, so that arithmetic on them cannot overflow. */
#define LOG_LARGEST_NUMBER (INT64_C(1) << 52)
/* How a commit of ours starts. A checksum of the rest comes next. */
#define COMMIT_OPENING "{\"commitInfo\":{"
#define LOG_REMEDY "Restore the file from a backup. Or drop the table, and load it again."
/* On the removal of a file that a busy flow had only just written. Checkpoints forget those. */
#define SHORT_LIVED_TAG "lochan.shortLived"

enum { VERSION_DIGITS = 20, CHECKPOINT_INTERVAL = 10 };

/* log.c */

/* <location>/_delta_log/<version in 20 digits><suffix> */
char *log_path(Arena *arena, const char *location, int64_t version, const char *suffix);
/* The version that a name in the log starts with, or -1. */
int64_t log_version_of(const char *name);
/* The paths of the checkpoint that has a file of this name; none unless all are there. */
Names log_checkpoint_paths(Arena *arena, const char *location, const char *name);
/* The place of a file that the log names by a URI, which must be inside `folder`. */
[[nodiscard]] char *log_resolve(Arena *arena, const char *folder, const char *uri, Error *err);
/* When the commit's file was written, in microseconds, or -1 if there is none. */
[[nodiscard]] bool log_find_commit_time(const char *location, int64_t version, int64_t *time,
                                        Error *err);
/* The same, or now if the store fails to say: nothing is then taken for missing or old. */
int64_t log_commit_time(const char *location, int64_t version);
/* The first version whose commit the log still has. */
int64_t log_earliest_commit(const DeltaSnapshot *table);
/* Fails with PATH_NOT_FOUND if there is no such commit. */
[[nodiscard]] bool log_read_commit(Arena *arena, const char *location, int64_t version,
                                   DeltaCommit *commit, Error *err);
/* The same for what its commitInfo says, and no more. */
[[nodiscard]] bool log_read_info(Arena *arena, const char *location, int64_t version,
                                 DeltaCommit *commit, Error *err);
/* Appends to *commits. Fails as delta_commits_since() does. */
[[nodiscard]] bool log_read_commits(Arena *arena, const char *location, int64_t first, int64_t last,
                                    DeltaCommits *commits, Error *err);
/* store_survey() of the versions from `first` to `last`, or on if that is -1, in a remote log. */
[[nodiscard]] bool log_survey(Arena *arena, const char *location, int64_t first, int64_t last,
                              Names *names, Error *err);

/* actions.c */

/* Adds the actions in `text`, one to a line, to *commit. The paths that sidecar actions name go
 * to *sidecars, unless that is NULL. `path` is for messages. */
[[nodiscard]] bool actions_parse(Arena *arena, const char *path, const char *text,
                                 DeltaCommit *commit, Names *sidecars, Error *err);
/* The same, but it may pass over any action other than the commitInfo. */
[[nodiscard]] bool actions_parse_info(Arena *arena, const char *path, const char *text,
                                      DeltaCommit *commit, Error *err);
/* Files a file that was just read under the commit's adds or removes, and fills in what its
 * statistics and tags say. */
[[nodiscard]] bool actions_add_file(Arena *arena, DeltaCommit *commit, DeltaFile *file, bool is_add,
                                    Error *err);
/* The file's tags, with those for its arrival. */
Options actions_file_tags(Arena *arena, const DeltaFile *file);
/* Appends a line for each of the commit's actions. */
void actions_print(GString *out, const DeltaCommit *commit);
void actions_print_options(GString *out, const char *key, Options options);

/* replay.c */

/* The table after further commits. */
DeltaSnapshot *log_advance(Arena *arena, const DeltaSnapshot *base, DeltaCommits commits);
/* A set of DeltaFile pointers in which a file is its path and its deletion vector. */
GHashTable *file_set_new(Arena *arena);
void file_set_add(GHashTable *set, DeltaFiles files);
/* Appends to *rest those of the files that the set lacks. */
void file_set_keep_others(Arena *arena, GHashTable *set, DeltaFiles files, DeltaFiles *rest);

/* snapshot.c */

/* What delta_open_or_absent() gives, read from the log alone. */
[[nodiscard]] DeltaSnapshot *log_load_latest(Arena *arena, struct Duck *duck, const char *location,
                                             Error *err);
/* The version of a checkpoint that `failure` says cannot be read, from the log before it. If that
 * cannot be done either, the failure stands. */
[[nodiscard]] DeltaSnapshot *log_pass_checkpoint(Arena *arena, const DeltaSnapshot *table,
                                                 const char *checkpoint, Error *failure);

/* checkpoint.c */

/* Adds the actions of a checkpoint, given by its files, to *commit. If it leaves the removes out,
 * it says so in *table. */
[[nodiscard]] bool checkpoint_read(Arena *arena, DeltaSnapshot *table, Names paths,
                                   DeltaCommit *commit, Error *err);
/* All of the snapshot's tombstones, read or not. */
[[nodiscard]] bool checkpoint_tombstones(Arena *arena, const DeltaSnapshot *snapshot,
                                         DeltaFiles *tombstones, Error *err);
[[nodiscard]] bool checkpoint_write(const DeltaSnapshot *snapshot, Error *err);

/* retention.c */

/* Writes one every `interval` commits, unless the table names its own, and then cleans the log.
 * Returns whether it did. A failure is a notice, since a later checkpoint makes up for it. */
bool log_checkpoint_if_due(DeltaSnapshot *snapshot, int64_t interval);

/* follow.c. A table that is found stays until the arena is freed; NULL if it is not followed. */
typedef struct Followed Followed;
Followed *follow_find(Arena *arena, const char *location);
[[nodiscard]] DeltaSnapshot *follow_open(Arena *arena, Followed *table, struct Duck *duck,
                                         Error *err);
/* These take NULL too. A hold keeps the table from being opened. */
bool follow_is_tended(const Followed *table);
GMutexLocker *follow_hold(Followed *table);
