/* Opening a table: the newest whole checkpoint, then the commits after it. */
#include "delta/history.h"
#include "delta/log.h"
#include "delta/protocol.h"
#include "store/remote.h"

#include <roaring/roaring64.h>

enum { PROBED_AHEAD = 10, PROBED_BACK = 250 };

static bool is_commit(const char *name)
{
    return log_version_of(name) >= 0 && g_str_equal(name + VERSION_DIGITS, ".json");
}

/* The names in the log, sorted, and the last version that they hold: -1 if there is none. */
typedef struct Listing {
    Names names;
    int64_t latest;
} Listing;

static bool list_log_from(Arena *arena, const char *location, int64_t first, Listing *listing,
                          Error *err)
{
    *listing = (Listing){ .latest = -1 };
    if (!log_survey(arena, location, first, -1, &listing->names, err))
        return false;
    for (int i = listing->names.len; i-- > 0 && listing->latest < 0;) {
        const char *name = listing->names.items[i];
        if (is_commit(name) || log_checkpoint_paths(arena, location, name).len)
            listing->latest = log_version_of(name);
    }
    return true;
}

static bool list_log(Arena *arena, const char *location, Listing *listing, Error *err)
{
    return list_log_from(arena, location, 0, listing, err);
}

static bool has_commit(const char *location, int64_t version)
{
    g_autoptr(Arena) arena = arena_new();
    return store_exists(log_path(arena, location, version, ".json"));
}

/* The name of the nearest classic checkpoint at or a little before the version; none if the log
 * must be listed to find one. */
static Names probe_checkpoint(Arena *arena, const char *location, int64_t version)
{
    for (int64_t at = version; at >= 0 && at > version - PROBED_BACK; at--) {
        const char *path = log_path(arena, location, at, ".checkpoint.parquet");
        if (store_exists(path))
            return VEC_OF(arena, Names, strrchr(path, '/') + 1);
    }
    return (Names){ 0 };
}

/* A remote log can be listed from any name on, which takes one request where probing takes many. */
static bool list_from_checkpoint(Arena *arena, const char *location, int64_t version,
                                 Listing *listing)
{
    g_auto(Error) met_again = { 0 };
    if (!list_log_from(arena, location, version, listing, &met_again))
        return false;
    EACH (name, listing->names)
        if (log_checkpoint_paths(arena, location, *name).len)
            return true;
    return false;
}

/* What opening the latest version needs of a listing, at a cost that the log's length does not
 * change. False if _last_checkpoint is of no help, or the log has a gap. */
static bool probe_log(Arena *arena, const char *location, Listing *listing)
{
    g_auto(Error) missing = { 0 };
    size_t size;
    const char *text = store_read(arena, store_join(arena, location, "_delta_log/_last_checkpoint"),
                                  &size, &missing);
    const JsonNode *pointer = text ? node_parse(arena, (Bytes){ text, size }) : NULL;
    int64_t pointed = node_integer(node_member(pointer, "version"), -1), latest = pointed;
    if (latest < 0 || latest > INT64_MAX / 2)
        return false;
    if (store_is_remote(location))
        return list_from_checkpoint(arena, location, pointed, listing);
    for (int64_t next = 0; next >= 0; latest += next >= 0)
        if (!log_find_commit_time(location, latest + 1, &next, &missing))
            return false;
    for (int ahead = 2; ahead <= PROBED_AHEAD; ahead++)
        if (has_commit(location, latest + ahead))
            return false;
    /* Asked last: clean-up goes oldest first, so it has not taken the one after. */
    if (!has_commit(location, latest))
        return false;
    *listing = (Listing){ probe_checkpoint(arena, location, latest), latest };
    if (!listing->names.len && latest - pointed >= PROBED_BACK)
        listing->names = probe_checkpoint(arena, location, pointed);
    return listing->names.len;
}

static void *fail_no_table(const char *location, Error *err)
{
    return fail(err, "DELTA_MISSING_DELTA_TABLE", NOWHERE, "%s is not a Delta table", location);
}

static bool list_table(Arena *arena, const char *location, Listing *listing, Error *err)
{
    if (!list_log(arena, location, listing, err))
        return false;
    return listing->latest >= 0 || fail_no_table(location, err);
}

/* Starts *commits with the last checkpoint up to that version, if there is one. In place of one
 * that cannot be read, *table becomes its version. */
static bool read_last_checkpoint(Arena *arena, DeltaSnapshot *table, Names names, int64_t version,
                                 DeltaCommits *commits, Error *err)
{
    for (int i = names.len; i-- > 0;) {
        DeltaCommit state = { .version = log_version_of(names.items[i]) };
        Names paths = { 0 };
        if (state.version <= version)
            paths = log_checkpoint_paths(arena, table->location, names.items[i]);
        if (!paths.len)
            continue;
        if (!checkpoint_read(arena, table, paths, &state, err)) {
            const DeltaSnapshot *rebuilt = log_pass_checkpoint(arena, table, paths.items[0], err);
            if (rebuilt)
                *table = *rebuilt;
            return rebuilt;
        }
        table->checkpoint_version = state.version;
        PUSH(arena, *commits, state);
        break;
    }
    return true;
}

/* When a version was committed, in milliseconds. Only in-commit timestamps need the contents. */
static bool read_timestamp(const DeltaSnapshot *table, int64_t version, int64_t *timestamp,
                           Error *err)
{
    int64_t written;
    if (!log_find_commit_time(table->location, version, &written, err))
        return false;
    *timestamp = written / 1000;
    if (written < 0 || !protocol_stamps_commits(&table->protocol, &table->metadata))
        return true;
    g_autoptr(Arena) arena = arena_new();
    DeltaCommit commit;
    if (!log_read_info(arena, table->location, version, &commit, err))
        return false;
    *timestamp = commit.timestamp;
    return true;
}

static DeltaSnapshot *load(Arena *arena, DeltaSnapshot *absent, Names names, int64_t version,
                           Error *err)
{
    DeltaCommits commits = { 0 };
    if (!read_last_checkpoint(arena, absent, names, version, &commits, err) ||
        !log_read_commits(arena, absent->location,
                          MAX(absent->version, absent->checkpoint_version) + 1, version, &commits,
                          err))
        return NULL;
    DeltaSnapshot *snapshot = commits.len ? log_advance(arena, absent, commits) : absent;
    if (!snapshot->metadata.id || !snapshot->protocol.reader)
        return fail(err, "DELTA_STATE_RECOVER_ERROR", NOWHERE,
                    "the log of %s has no protocol or no metadata", absent->location);
    if (!protocol_check_readable(snapshot, err))
        return NULL;
    bool timed = version > snapshot->checkpoint_version ||
                 read_timestamp(snapshot, version, &snapshot->timestamp, err);
    return timed ? snapshot : NULL;
}

DeltaSnapshot *log_pass_checkpoint(Arena *arena, const DeltaSnapshot *table, const char *checkpoint,
                                   Error *failure)
{
    g_autoptr(Arena) scratch = arena_new();
    g_auto(Error) no_way = { 0 };
    int64_t version = log_version_of(strrchr(checkpoint, '/') + 1);
    DeltaSnapshot *rebuilt = NULL;
    Listing log;
    if (error_is(failure, "OPERATION_CANCELED"))
        return NULL;
    error_prefix(failure, "cannot read the checkpoint %s: ", checkpoint);
    if (list_log(scratch, table->location, &log, &no_way)) {
        Names earlier = { 0 };
        EACH (name, log.names)
            if (log_version_of(*name) < version)
                PUSH(scratch, earlier, *name);
        rebuilt = load(arena, delta_absent(arena, table->duck, table->location), earlier, version,
                       &no_way);
    }
    if (!rebuilt)
        return failure->hint ? NULL : error_hint(failure, LOG_REMEDY);
    notice("%s. The commits before it are read in its place, until the table's next commit writes "
           "a new one.",
           failure->message);
    error_clear(failure);
    return rebuilt;
}

DeltaSnapshot *delta_absent(Arena *arena, struct Duck *duck, const char *location)
{
    return NEW(arena, DeltaSnapshot, .location = arena_strdup(arena, location), .duck = duck,
               .version = -1, .metadata.schema = type_of(T_STRUCT), .checkpoint_version = -1,
               .commit_time = -1);
}

DeltaSnapshot *log_load_latest(Arena *arena, struct Duck *duck, const char *location, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Listing log;
    if (!probe_log(scratch, location, &log) && !list_log(scratch, location, &log, err))
        return NULL;
    DeltaSnapshot *absent = delta_absent(arena, duck, location);
    return log.latest < 0 ? absent : load(arena, absent, log.names, log.latest, err);
}

DeltaSnapshot *delta_open_or_absent(Arena *arena, struct Duck *duck, const char *location,
                                    Error *err)
{
    Followed *followed = follow_find(arena, location);
    return followed ? follow_open(arena, followed, duck, err)
                    : log_load_latest(arena, duck, location, err);
}

DeltaSnapshot *delta_open(Arena *arena, struct Duck *duck, const char *location, Error *err)
{
    DeltaSnapshot *snapshot = delta_open_or_absent(arena, duck, location, err);
    return !snapshot || snapshot->version >= 0 ? snapshot : fail_no_table(location, err);
}

DeltaSnapshot *delta_open_version(Arena *arena, struct Duck *duck, const char *location,
                                  int64_t version, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Listing log = { .latest = version };
    if (version >= 0 && !log_survey(scratch, location, version - PROBED_BACK, version, NULL, err))
        return NULL;
    if (has_commit(location, version))
        log.names = probe_checkpoint(scratch, location, version);
    if (!log.names.len && !list_table(scratch, location, &log, err))
        return NULL;
    if (version < 0 || version > log.latest)
        return fail(err, "DELTA_VERSION_NOT_FOUND", NOWHERE,
                    "%s has no version %" G_GINT64_FORMAT "; its latest is %" G_GINT64_FORMAT,
                    location, version, log.latest);
    return load(arena, delta_absent(arena, duck, location), log.names, version, err);
}

bool delta_version_times(Arena *arena, const DeltaSnapshot *table, VersionTimes *times, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    Listing log;
    if (!list_table(scratch, table->location, &log, err))
        return false;
    /* Files' times need not rise, so a version counts as at least a millisecond after the last.
     * In-commit timestamps do rise, and a copied table's files may be younger than they are. */
    bool stamped = protocol_stamps_commits(&table->protocol, &table->metadata);
    *times = (VersionTimes){ 0 };
    EACH (name, log.names) {
        VersionTime time = { log_version_of(*name) };
        if (!is_commit(*name) || time.version > table->version)
            continue;
        if (!read_timestamp(table, time.version, &time.timestamp, err))
            return false;
        if (!stamped && times->len)
            time.timestamp = MAX(time.timestamp, LAST(*times).timestamp + 1);
        PUSH(arena, *times, time);
    }
    return true;
}

int64_t delta_txn_version(const DeltaSnapshot *snapshot, const char *app_id)
{
    EACH (txn, snapshot->txns)
        if (g_str_equal(txn->app_id, app_id))
            return txn->version;
    return -1;
}

int64_t delta_arrival_end(DeltaFiles files)
{
    int64_t end = 0;
    EACH (file, files)
        if ((*file)->has_arrival)
            end = MAX(end, (*file)->arrival_max + 1);
    return end;
}

int64_t delta_next_arrival(const DeltaSnapshot *snapshot)
{
    int64_t live = delta_arrival_end(snapshot->files);
    int64_t removed = delta_arrival_end(snapshot->tombstones);
    return MAX(live, MAX(removed, snapshot->unread_arrival_end));
}

int64_t delta_row_count(DeltaFiles files)
{
    int64_t rows = 0;
    EACH (file, files) {
        if ((*file)->only)
            rows += roaring64_bitmap_get_cardinality((*file)->only);
        else if ((*file)->rows < 0)
            return -1;
        else
            rows += (*file)->rows - ((*file)->deleted ? (*file)->deleted->cardinality : 0);
    }
    return rows;
}

int64_t delta_row_estimate(DeltaFiles files)
{
    enum { GUESSED_ROW_BYTES = 50 };
    int64_t all = 0;
    EACH (file, files) {
        int64_t rows = delta_row_count((DeltaFiles){ file, 1 });
        all += rows < 0 ? (*file)->size / GUESSED_ROW_BYTES + 1 : rows;
    }
    return all;
}
