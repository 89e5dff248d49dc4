#include "delta/history.h"

#include "base/json.h"
#include "delta/deletion_vector.h"
#include "delta/log.h"
#include "delta/protocol.h"
#include "store/store.h"

static int64_t fail_too_late(const DeltaSnapshot *table, Error *err)
{
    fail(err, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT", NOWHERE,
         "that time is after the latest version of %s", table->location);
    error_hint(err, "The latest is version %" G_GINT64_FORMAT ".", table->version);
    return -1;
}

int64_t delta_version_at(const DeltaSnapshot *table, int64_t micros, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    VersionTimes times;
    if (!delta_version_times(arena, table, &times, err))
        return -1;
    for (int i = times.len; i-- > 0;)
        if (times.items[i].timestamp <= micros / 1000)
            return times.items[i].version;
    fail(err, "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION", NOWHERE,
         "that time is before the earliest version that %s has", table->location);
    return -1;
}

int64_t delta_version_from(const DeltaSnapshot *table, int64_t micros, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    VersionTimes times;
    if (!delta_version_times(arena, table, &times, err))
        return -1;
    EACH (time, times)
        if (time->timestamp >= micros / 1000)
            return time->version;
    return fail_too_late(table, err);
}

DeltaSnapshot *delta_open_timestamp(Arena *arena, struct Duck *duck, const char *location,
                                    int64_t micros, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const DeltaSnapshot *latest = delta_open(scratch, duck, location, err);
    int64_t version = latest ? delta_version_at(latest, micros, err) : -1;
    if (version < 0 || (version == latest->version && delta_version_from(latest, micros, err) < 0))
        return NULL;
    return delta_open_version(arena, duck, location, version, err);
}

bool delta_commits_between(Arena *arena, const DeltaSnapshot *table, int64_t first, int64_t last,
                           DeltaCommits *commits, Error *err)
{
    DeltaSnapshot end = { .location = table->location, .version = last };
    return delta_commits_since(arena, &end, first - 1, commits, err);
}

json_object *delta_commit_info(Arena *arena, const DeltaSnapshot *table, int64_t version,
                               Error *err)
{
    DeltaCommit commit;
    if (!log_read_info(arena, table->location, version, &commit, err)) {
        if (error_is(err, "PATH_NOT_FOUND"))
            error_clear(err);
        return NULL;
    }
    json_object *info = json_parse(arena, commit.info);
    if (!json_object_is_type(info, json_type_object))
        info = OWN(arena, json_object_new_object(), json_object_put);
    json_set_integer(info, "version", version);
    json_set_integer(info, "timestamp", json_integer(info, "timestamp", commit.timestamp));
    return info;
}

static DeltaFiles files_not_in(Arena *arena, DeltaFiles files, DeltaFiles others)
{
    GHashTable *set = file_set_new(arena);
    DeltaFiles rest = { 0 };
    file_set_add(set, others);
    file_set_keep_others(arena, set, files, &rest);
    return rest;
}

static bool check_still_there(const DeltaSnapshot *table, const DeltaFile *file, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntry entry;
    const char *path = delta_file_location(arena, table, file, err);
    if (path && store_stat(path, &entry, err) &&
        (!file->deleted || deletion_vector_read(arena, table, file->deleted, err)))
        return true;
    if (!error_is(err, "PATH_NOT_FOUND"))
        return false;
    fail(err, "DELTA_RESTORE_MISSING_DATA_FILES", NOWHERE,
         "version %" G_GINT64_FORMAT " needs a file that is gone: %s", table->version,
         arena_strdup(arena, err->message));
    return error_hint(err, "VACUUM deletes the files of versions older than the retention period.");
}

/* How commits are timed belongs to the log, which does not go back. */
static Options restored_properties(Arena *arena, Options earlier, Options current)
{
    Options properties = { 0 };
    EACH (property, earlier)
        if (!strstr(property->key, "nCommitTimestamp"))
            PUSH(arena, properties, *property);
    EACH (property, current)
        if (strstr(property->key, "nCommitTimestamp"))
            PUSH(arena, properties, *property);
    return properties;
}

bool delta_restore(DeltaTransaction *change, const DeltaSnapshot *earlier, const Type *schema,
                   Error *err)
{
    Arena *arena = change->arena;
    const DeltaSnapshot *base = change->base;
    DeltaMetadata metadata = earlier->metadata;
    metadata.schema = schema;
    metadata.properties =
        restored_properties(arena, metadata.properties, base->metadata.properties);
    if (!delta_set_metadata(change, metadata, err))
        return false;
    change->read_table = true;
    change->removes = files_not_in(arena, base->files, earlier->files);
    change->adds = files_not_in(arena, earlier->files, base->files);
    EACH (file, change->adds) {
        if (!check_still_there(earlier, *file, err))
            return false;
        DeltaFile *again = arena_copy(arena, *file, sizeof **file);
        again->data_change = true;
        *file = again;
    }
    return true;
}

int64_t delta_total_size(DeltaFiles files)
{
    int64_t size = 0;
    EACH (file, files)
        size += (*file)->size;
    return size;
}
