/* What VACUUM must spare, and the clean-up of the log itself. */
#include "delta/retention.h"

#include "base/interval.h"
#include "delta/archive.h"
#include "delta/deletion_vector.h"
#include "delta/log.h"
#include "delta/protocol.h"
#include "store/store.h"

/* The log is cleaned once it is this part older than it need be, and so not at every checkpoint. */
enum { SLACK_DIVISOR = 30 };

static bool read_duration(const DeltaMetadata *metadata, const char *property, const char *fallback,
                          int64_t *micros, Error *err)
{
    const char *text = options_get(metadata->properties, property) ?: fallback;
    if (!interval_parse_duration(text, micros, err))
        return error_prefix(err, "cannot read %s: ", property);
    return *micros >= 0 ||
           fail(err, "INVALID_CONF_VALUE", NOWHERE, "%s cannot be negative", property);
}

bool delta_file_retention(const DeltaMetadata *metadata, int64_t *micros, Error *err)
{
    return read_duration(metadata, RETENTION_PROPERTY, "interval 7 days", micros, err);
}

static bool list_file(Arena *arena, const DeltaSnapshot *table, const DeltaFile *file,
                      Names *places, Error *err)
{
    PUSH(arena, *places, delta_file_location(arena, table, file, err));
    if (LAST(*places) && file->deleted && file->deleted->storage != 'i')
        PUSH(arena, *places, deletion_vector_location(arena, table, file->deleted, err));
    return LAST(*places);
}

static bool list_files(Arena *arena, const DeltaSnapshot *table, DeltaFiles files, Names *places,
                       Error *err)
{
    EACH (file, files)
        if (!list_file(arena, table, *file, places, err))
            return false;
    return true;
}

/* The commits tell of change data, and of removals that a checkpoint has forgotten. */
static bool list_from_commits(Arena *arena, const DeltaSnapshot *table, int64_t cutoff,
                              bool whole_log, DeltaHistoryFiles *files, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    for (int64_t version = table->version; version >= 0; version--) {
        int64_t written;
        if (!log_find_commit_time(table->location, version, &written, err))
            return false;
        if (written < 0 || (written <= cutoff && !whole_log))
            break;
        arena_reset(scratch);
        DeltaCommit commit;
        Names *places = written > cutoff ? &files->needed : &files->past;
        if (!log_read_commit(scratch, table->location, version, &commit, err) ||
            !list_files(arena, table, commit.removes, places, err) ||
            !list_files(arena, table, commit.compaction_removes, places, err) ||
            !list_files(arena, table, commit.change_files, places, err))
            return false;
    }
    return true;
}

bool delta_history_files(Arena *arena, const DeltaSnapshot *table, int64_t cutoff, bool whole_log,
                         DeltaHistoryFiles *files, Error *err)
{
    *files = (DeltaHistoryFiles){ 0 };
    DeltaFiles tombstones;
    if (!list_files(arena, table, table->files, &files->needed, err) ||
        !checkpoint_tombstones(arena, table, &tombstones, err))
        return false;
    EACH (file, tombstones)
        if (!list_file(arena, table, *file,
                       (*file)->modified > cutoff / 1000 ? &files->needed : &files->past, err))
            return false;
    return list_from_commits(arena, table, cutoff, whole_log, files, err);
}

/* The first version to keep: the one that was the latest at the cutoff. Or an earlier one, since a
 * flow that has read all of the rows does not move on for commits that change none. */
static int64_t first_needed(const DeltaSnapshot *table, int64_t earliest, int64_t cutoff)
{
    int64_t version = earliest;
    while (version < table->version && log_commit_time(table->location, version + 1) <= cutoff)
        version++;
    for (; version > earliest; version--) {
        g_autoptr(Arena) arena = arena_new();
        g_auto(Error) unreadable = { 0 };
        DeltaCommit commit;
        if (log_read_commit(arena, table->location, version, &commit, &unreadable) &&
            (commit.adds.len || commit.removes.len))
            break;
    }
    return version;
}

/* Oldest first, so that a kill leaves no gap. */
static bool delete_before(const DeltaSnapshot *table, int64_t version, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *folder = store_join(arena, table->location, "_delta_log");
    Names names;
    if (!store_list_names(arena, folder, &names, err))
        return false;
    int64_t checkpoint = -1;
    EACH (name, names)
        if (log_version_of(*name) <= version &&
            log_checkpoint_paths(arena, table->location, *name).len)
            checkpoint = log_version_of(*name);
    EACH (name, names) {
        const char *path = store_join(arena, folder, *name);
        int64_t own = log_version_of(*name);
        if ((own >= 0 ? own < checkpoint : store_is_stale_draft(path)) && !store_delete(path, err))
            return false;
    }
    return true;
}

/* Deletes the commits and checkpoints that delta.logRetentionDuration no longer asks for, once
 * the archive has them. Another engine may be the one that cleans the log, so the archive does not
 * wait for that. */
static bool clean_log(const DeltaSnapshot *table, Error *err)
{
    int64_t now = g_get_real_time(), hour_ago = now - G_TIME_SPAN_HOUR, retention;
    if (!options_flag(table->metadata.properties, "delta.enableExpiredLogCleanup", true))
        return delta_archive_commits(table, hour_ago, err);
    if (!read_duration(&table->metadata, "delta.logRetentionDuration", "interval 30 days",
                       &retention, err))
        return false;
    int64_t cutoff = now - retention, earliest = log_earliest_commit(table);
    if (log_commit_time(table->location, earliest) + retention / SLACK_DIVISOR > cutoff)
        return delta_archive_commits(table, hour_ago, err);
    return delta_archive_commits(table, MAX(hour_ago, cutoff), err) &&
           delete_before(table, first_needed(table, earliest, cutoff), err);
}

bool log_checkpoint_if_due(DeltaSnapshot *snapshot, int64_t interval)
{
    const char *text = options_get(snapshot->metadata.properties, INTERVAL_PROPERTY);
    int64_t wanted = text ? g_ascii_strtoll(text, NULL, 10) : 0;
    if (wanted > 0)
        interval = wanted;
    if (snapshot->version / interval <= MAX(snapshot->checkpoint_version, 0) / interval)
        return false;
    g_auto(Error) err = { 0 };
    if (!checkpoint_write(snapshot, &err)) {
        notice("could not write a checkpoint of %s: %s", snapshot->location, err.message);
        return false;
    }
    snapshot->checkpoint_version = snapshot->version;
    if (!clean_log(snapshot, &err))
        notice("could not clean the log of %s: %s", snapshot->location, err.message);
    return true;
}
