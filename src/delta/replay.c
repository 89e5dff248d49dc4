/* Applies commits to a snapshot. The last action on a file, application or domain wins. */
#include "base/checksum.h"
#include "delta/log.h"

static guint hash_file(const void *file)
{
    const char *path = ((const DeltaFile *)file)->path;
    return checksum_of(path, strlen(path));
}

static gboolean same_file(const void *left, const void *right)
{
    const DeltaFile *a = left, *b = right;
    if (!g_str_equal(a->path, b->path))
        return false;
    if (!a->deleted || !b->deleted)
        return a->deleted == b->deleted;
    return a->deleted->storage == b->deleted->storage && a->deleted->offset == b->deleted->offset &&
           g_str_equal(a->deleted->data, b->deleted->data);
}

GHashTable *file_set_new(Arena *arena)
{
    return OWN(arena, g_hash_table_new(hash_file, same_file), g_hash_table_unref);
}

void file_set_add(GHashTable *set, DeltaFiles files)
{
    EACH (file, files)
        g_hash_table_add(set, (void *)*file);
}

void file_set_keep_others(Arena *arena, GHashTable *set, DeltaFiles files, DeltaFiles *rest)
{
    EACH (file, files)
        if (!g_hash_table_contains(set, *file))
            PUSH(arena, *rest, *file);
}

/* Commits are walked from the newest back, so the first action that is seen on a thing wins. */
typedef struct Replay {
    Arena *arena;
    DeltaSnapshot *result;
    GHashTable *files, *txns, *domains;
} Replay;

static void take_files(Replay *replay, DeltaFiles files, DeltaFiles *winners)
{
    for (int i = files.len; i-- > 0;)
        if (g_hash_table_add(replay->files, (void *)files.items[i]))
            PUSH(replay->arena, *winners, files.items[i]);
}

static void take_commit(Replay *replay, const DeltaCommit *commit)
{
    DeltaSnapshot *result = replay->result;
    take_files(replay, commit->compaction_adds, &result->files);
    take_files(replay, commit->adds, &result->files);
    take_files(replay, commit->compaction_removes, &result->tombstones);
    take_files(replay, commit->removes, &result->tombstones);
    for (int i = commit->txns.len; i-- > 0;)
        if (g_hash_table_add(replay->txns, (void *)commit->txns.items[i].app_id))
            PUSH(replay->arena, result->txns, commit->txns.items[i]);
    EACH (domain, commit->domains)
        if (g_hash_table_add(replay->domains, (void *)domain->name) && !domain->removed)
            PUSH(replay->arena, result->domains, *domain);
}

DeltaSnapshot *log_advance(Arena *arena, const DeltaSnapshot *base, DeltaCommits commits)
{
    DeltaSnapshot *result =
        NEW(arena, DeltaSnapshot, .location = base->location, .duck = base->duck,
            .version = LAST(commits).version, .timestamp = LAST(commits).timestamp,
            .protocol = base->protocol, .metadata = base->metadata,
            .unread_tombstones = base->unread_tombstones,
            .unread_arrival_end = base->unread_arrival_end,
            .checkpoint_version = base->checkpoint_version,
            .commit_time = log_commit_time(base->location, LAST(commits).version));
    EACH (commit, commits) {
        if (commit->protocol)
            result->protocol = *commit->protocol;
        if (commit->metadata)
            result->metadata = *commit->metadata;
    }

    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) txns = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) domains = g_hash_table_new(g_str_hash, g_str_equal);
    Replay replay = { arena, result, file_set_new(scratch), txns, domains };
    for (int i = commits.len; i-- > 0;)
        take_commit(&replay, &commits.items[i]);
    take_commit(&replay, &(DeltaCommit){ .txns = base->txns, .domains = base->domains });
    /* The base names no file twice, so its many files need only be looked up among the few. */
    DeltaFiles added = result->files;
    result->files = (DeltaFiles){ 0 };
    file_set_keep_others(arena, replay.files, base->files, &result->files);
    file_set_keep_others(arena, replay.files, base->tombstones, &result->tombstones);
    while (added.len)
        PUSH(arena, result->files, added.items[--added.len]);
    return result;
}
