/* A followed table's latest snapshot is shared, and counts its users. The actions that it points
 * into pile up in an arena of their own, which is replaced whenever the table is loaded anew. */
#include "delta/follow.h"

#include "delta/log.h"
#include "delta/protocol.h"
#include "delta/revision.h"

enum { COMMITS_PER_LOAD = 2048, BUSY_INTERVAL = 100, FILES_PER_COMMIT = 20 };

typedef struct Actions {
    Arena *arena;
    int commits;
} Actions;

typedef struct Version {
    Arena *arena;
    Actions *actions;
    const DeltaSnapshot *snapshot;
} Version;

struct Followed {
    char *location;
    int users, tenders; /* under the registry's lock */
    GMutex tending;
    GMutex lock; /* over `latest`, and held while a commit is made durable */
    Version *latest;
};

static GMutex registry_lock;
static GHashTable *registry; /* by location; NULL while it is empty */

static void clear_actions(void *actions)
{
    arena_free(((Actions *)actions)->arena);
}

static void clear_version(void *handle)
{
    Version *version = handle;
    arena_free(version->arena);
    g_atomic_rc_box_release_full(version->actions, clear_actions);
}

static void release_version(Version *version)
{
    if (version)
        g_atomic_rc_box_release_full(version, clear_version);
}

static void release_followed(Followed *table)
{
    G_MUTEX_AUTO_LOCK(&registry_lock, locked);
    if (--table->users)
        return;
    g_hash_table_remove(registry, table->location);
    if (!g_hash_table_size(registry))
        g_clear_pointer(&registry, g_hash_table_unref);
    release_version(table->latest);
    g_mutex_clear(&table->lock);
    g_mutex_clear(&table->tending);
    g_free(table->location);
    g_free(table);
}

static void stop_tending(Followed *table)
{
    g_atomic_int_add(&table->tenders, -1);
}

void delta_follow(Arena *arena, const char *location, bool tends)
{
    G_MUTEX_AUTO_LOCK(&registry_lock, locked);
    registry = registry ?: g_hash_table_new(g_str_hash, g_str_equal);
    Followed *table = g_hash_table_lookup(registry, location);
    if (!table) {
        table = g_new0(Followed, 1);
        table->location = g_strdup(location);
        g_mutex_init(&table->lock);
        g_mutex_init(&table->tending);
        g_hash_table_insert(registry, table->location, table);
    }
    table->users++;
    OWN(arena, table, release_followed);
    if (tends) {
        g_atomic_int_inc(&table->tenders);
        OWN(arena, table, stop_tending);
    }
}

Followed *follow_find(Arena *arena, const char *location)
{
    G_MUTEX_AUTO_LOCK(&registry_lock, locked);
    Followed *table = registry ? g_hash_table_lookup(registry, location) : NULL;
    if (table)
        table->users++;
    return OWN(arena, table, release_followed);
}

bool follow_is_tended(const Followed *table)
{
    return table && g_atomic_int_get(&table->tenders);
}

GMutexLocker *follow_hold(Followed *table)
{
    return table ? g_mutex_locker_new(&table->lock) : NULL;
}

static Version *load_version(struct Duck *duck, const char *location, Error *err)
{
    Version *version = g_atomic_rc_box_new0(Version);
    version->actions = g_atomic_rc_box_new0(Actions);
    version->actions->arena = arena_new();
    version->snapshot = log_load_latest(version->actions->arena, duck, location, err);
    if (!version->snapshot)
        g_clear_pointer(&version, release_version);
    return version;
}

static void set_latest(Followed *table, Version *version)
{
    release_version(table->latest);
    table->latest = version;
}

/* False if the table must be loaded anew, which also finds what is wrong with it. */
static bool catch_up(Followed *table)
{
    const DeltaSnapshot *known = table->latest->snapshot;
    Actions *actions = table->latest->actions;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    DeltaCommits commits = { 0 };
    g_autoptr(Arena) surveyed = arena_new();
    if (!log_survey(surveyed, table->location, known->version, -1, NULL, &err))
        return false;
    for (int64_t at = known->version + 1; log_commit_time(table->location, at) >= 0; at++) {
        DeltaCommit commit;
        if (++actions->commits > COMMITS_PER_LOAD ||
            !log_read_commit(actions->arena, table->location, at, &commit, &err) ||
            g_strcmp0(commit.operation, ERASE_OPERATION) == 0) /* the past has changed */
            return false;
        PUSH(arena, commits, commit);
    }
    /* Asked last: it may have been replaced, or the commit after it cleaned away. */
    if (known->commit_time < 0 ||
        log_commit_time(table->location, known->version) != known->commit_time)
        return false;
    if (!commits.len)
        return true;
    Version next = { arena, g_atomic_rc_box_acquire(actions), log_advance(arena, known, commits) };
    arena = NULL;
    set_latest(table, g_atomic_rc_box_dup(sizeof next, &next));
    return protocol_check_readable(next.snapshot, &err);
}

DeltaSnapshot *follow_open(Arena *arena, Followed *table, struct Duck *duck, Error *err)
{
    G_MUTEX_AUTO_LOCK(&table->lock, locked);
    if (!table->latest || !catch_up(table))
        set_latest(table, load_version(duck, table->location, err));
    if (!table->latest)
        return NULL;
    OWN(arena, g_atomic_rc_box_acquire(table->latest), release_version);
    DeltaSnapshot *snapshot = arena_copy(arena, table->latest->snapshot, sizeof *snapshot);
    snapshot->duck = duck;
    return snapshot;
}

bool delta_tend(struct Duck *duck, const char *location, bool busy, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    Followed *table = follow_find(arena, location);
    G_MUTEX_AUTO_LOCK(&table->tending, alone);
    DeltaSnapshot *snapshot = follow_open(arena, table, duck, err);
    if (!snapshot)
        return false;
    int interval = MAX(BUSY_INTERVAL, snapshot->files.len / FILES_PER_COMMIT);
    if (!log_checkpoint_if_due(snapshot, busy ? interval : CHECKPOINT_INTERVAL) || !busy)
        return true;
    Version *fresh = load_version(duck, location, err);
    if (!fresh)
        return false;
    G_MUTEX_AUTO_LOCK(&table->lock, locked);
    set_latest(table, fresh);
    return true;
}
