/* Delta's conflict rules. Under WriteSerializable, a blind append that won counts as having come
 * after the change, which therefore need not have read it. */
#include "delta/conflict.h"

#include "delta/protocol.h"

enum { MOST_CONFLICTS = 30, FIRST_WAIT_MICROS = 20000, LONGEST_WAIT_MICROS = 1000000 };

static bool reads_everything(const DeltaTransaction *change)
{
    return change->read_table ||
           (change->removes.len && !change->compaction && !change->reads.len) ||
           !metadata_same_partitions(&change->metadata, &change->base->metadata);
}

/* New metadata must hold for every row, and a flow's state describes the whole table. */
static bool is_serializable(const DeltaTransaction *change)
{
    const char *level = options_get(change->metadata.properties, "delta.isolationLevel");
    return change->metadata_changed || change->txns.len ||
           (level && name_equal(level, "Serializable"));
}

const char *conflict_isolation_level(const DeltaTransaction *change)
{
    return change->compaction        ? "SnapshotIsolation"
           : is_serializable(change) ? "Serializable"
                                     : "WriteSerializable";
}

bool conflict_is_blind_append(const DeltaTransaction *change)
{
    return !change->read_table && !change->reads.len && !change->removes.len;
}

static void remember_files(ConflictCheck *check, DeltaFiles files)
{
    EACH (file, files)
        g_hash_table_insert(check->files, (void *)(*file)->path, (void *)*file);
}

/* Put off until a commit is lost, which most are not. */
static void index_files(ConflictCheck *check)
{
    const DeltaTransaction *change = check->change;
    Arena *arena = change->arena;
    check->files = arena_string_table(arena);
    check->removed = arena_string_table(arena);
    remember_files(check, change->base->files);
    EACH (file, change->removes)
        g_hash_table_add(check->removed, (void *)(*file)->path);
}

/* A remove action need not have statistics or partition values, so its add is asked. */
static bool has_read_any(const ConflictCheck *check, DeltaFiles files)
{
    if (reads_everything(check->change))
        return files.len;
    EACH (file, files) {
        const DeltaFile *added = g_hash_table_lookup(check->files, (*file)->path);
        EACH (read, check->change->reads)
            if (!added || read->may_include(read->data, added))
                return true;
    }
    return false;
}

static bool removes_any(const ConflictCheck *check, DeltaFiles files)
{
    EACH (file, files)
        if (g_hash_table_contains(check->removed, (*file)->path))
            return true;
    return false;
}

static bool shares_application(DeltaTxns ours, DeltaTxns theirs)
{
    EACH (a, ours)
        EACH (b, theirs)
            if (g_str_equal(a->app_id, b->app_id))
                return true;
    return false;
}

static bool shares_domain(DeltaDomains ours, DeltaDomains theirs)
{
    EACH (a, ours)
        EACH (b, theirs)
            if (g_str_equal(a->name, b->name))
                return true;
    return false;
}

static bool fail_conflict(const DeltaTransaction *change, const DeltaCommit *winner,
                          const char *code, const char *deed, Error *err)
{
    fail(err, code, NOWHERE, "a concurrent commit to %s (version %" G_GINT64_FORMAT ", %s) %s",
         change->base->location, winner->version, winner->operation ? winner->operation : "unnamed",
         deed);
    return error_hint(err, "Nothing was written. Try again.");
}

static bool check_files(ConflictCheck *check, const DeltaCommit *winner, Error *err)
{
    const DeltaTransaction *change = check->change;
    if (!check->files)
        index_files(check);
    remember_files(check, winner->adds);
    remember_files(check, winner->compaction_adds);
    if (removes_any(check, winner->removes) || removes_any(check, winner->compaction_removes))
        return fail_conflict(change, winner, "DELTA_CONCURRENT_DELETE_DELETE",
                             "removed a file that this write removes too", err);
    bool comes_after = winner->blind_append && !is_serializable(change);
    if (!comes_after && has_read_any(check, winner->adds))
        return fail_conflict(change, winner, "DELTA_CONCURRENT_APPEND",
                             "added rows that this write should have read", err);
    /* Compaction of files that were only read leaves their rows as they were. */
    if (has_read_any(check, winner->removes))
        return fail_conflict(change, winner, "DELTA_CONCURRENT_DELETE_READ",
                             "removed rows that this write has read", err);
    return true;
}

bool conflict_check(ConflictCheck *check, const DeltaCommit *winner, Error *err)
{
    const DeltaTransaction *change = check->change;
    if (winner->protocol)
        return fail_conflict(change, winner, "DELTA_PROTOCOL_CHANGED",
                             winner->version ? "changed its protocol" : "created it", err);
    if (winner->metadata)
        return fail_conflict(change, winner, "DELTA_METADATA_CHANGED",
                             "changed its schema or properties", err);
    if (shares_application(change->txns, winner->txns))
        return fail_conflict(change, winner, "DELTA_CONCURRENT_TRANSACTION",
                             "came from the same stream", err);
    if (shares_domain(change->domains, winner->domains))
        return fail_conflict(change, winner, "DELTA_CONCURRENT_TRANSACTION",
                             "set the same domain metadata", err);
    return check_files(check, winner, err);
}

bool delta_is_conflict(const Error *err)
{
    return (err->code && g_str_has_prefix(err->code, "DELTA_CONCURRENT_")) ||
           error_is(err, "DELTA_METADATA_CHANGED") || error_is(err, "DELTA_PROTOCOL_CHANGED");
}

bool delta_should_retry(DeltaRetry *retry, Error *err)
{
    if (!delta_is_conflict(err))
        return false;
    if (++retry->conflicts == MOST_CONFLICTS)
        return error_hint(err,
                          "Nothing was written: all %d attempts met a conflict. Try again "
                          "when the table is less busy.",
                          MOST_CONFLICTS);
    g_debug("trying again after [%s] %s", err->code, err->message);
    error_clear(err);
    int longest = MIN(FIRST_WAIT_MICROS << MIN(retry->conflicts - 1, 8), LONGEST_WAIT_MICROS);
    g_usleep(g_random_int_range(0, longest));
    return true;
}
