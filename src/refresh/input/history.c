#include "refresh/input/history.h"

#include "delta/changes.h"
#include "delta/deletion_vector.h"
#include "exec/narrowing.h"

int64_t history_rows_read(Arena *arena, const Plan *plan)
{
    Scans scans = plan_scans(arena, plan);
    int64_t rows = 0;
    EACH (scan, scans)
        if ((*scan)->snapshot)
            rows += delta_row_estimate(delta_scan_files(*scan));
    return rows;
}

static GHashTable *by_path(DeltaFiles files)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (file, files)
        g_hash_table_insert(table, (void *)(*file)->path, (void *)*file);
    return table;
}

/* Works out the files before the commits from those after them. Fails if one of them is no longer
 * in the table, since a remove action does not say all about a file. */
static bool undo_commits(Arena *arena, DeltaFiles now, DeltaCommits commits, DeltaFiles *before)
{
    g_autoptr(GHashTable) present = by_path(now), earlier = by_path(now);
    for (int i = commits.len - 1; i >= 0; i--) {
        const DeltaCommit *commit = &commits.items[i];
        EACH (added, commit->adds)
            g_hash_table_remove(earlier, (*added)->path);
        EACH (removed, commit->removes) {
            const DeltaFile *file = g_hash_table_lookup(present, (*removed)->path);
            if (!file)
                return false;
            DeltaFile *was = arena_copy(arena, file, sizeof *file);
            was->deleted = (*removed)->deleted;
            g_hash_table_insert(earlier, (void *)was->path, was);
        }
    }
    EACH (file, now)
        if (g_hash_table_contains(earlier, (*file)->path))
            PUSH(arena, *before, g_hash_table_lookup(earlier, (*file)->path));
    return true;
}

static bool same_rows(const DeltaFile *a, const DeltaFile *b)
{
    if (!a->deleted || !b->deleted)
        return a->deleted == b->deleted;
    return a->deleted->offset == b->deleted->offset &&
           strcmp(a->deleted->data, b->deleted->data) == 0;
}

static DeltaFiles files_not_in(Arena *arena, DeltaFiles files, DeltaFiles others)
{
    g_autoptr(GHashTable) known = by_path(others);
    DeltaFiles missing = { 0 };
    EACH (file, files) {
        const DeltaFile *other = g_hash_table_lookup(known, (*file)->path);
        if (!other || !same_rows(*file, other))
            PUSH(arena, missing, *file);
    }
    return missing;
}

/* Adds those of `all` that *files lacks, with no rows to read. */
static void pad(Arena *arena, DeltaFiles *files, DeltaFiles all)
{
    const roaring64_bitmap_t *none = OWN(arena, roaring64_bitmap_create(), roaring64_bitmap_free);
    g_autoptr(GHashTable) known = by_path(*files);
    *files = VEC_COPY(arena, *files);
    EACH (file, all)
        if (!g_hash_table_contains(known, (*file)->path))
            PUSH(arena, *files, delta_file_rows(arena, *file, none));
}

/* The least arrival that the files store, or -1 if one of them stores none. */
static int64_t least_arrival(DeltaFiles files)
{
    int64_t least = INT64_MAX;
    EACH (file, files)
        least = MIN(least, (*file)->has_arrival ? (*file)->arrival_min : -1);
    return least;
}

static void align_arrival(Arena *arena, History *history)
{
    int64_t now = least_arrival(history->now), before = least_arrival(history->before),
            added = least_arrival(history->added);
    history->renumbered = history->before.len && (now != before || (now < 0 && history->loses));
    pad(arena, &history->now, history->before);
    pad(arena, &history->now, history->added);
    pad(arena, &history->now, history->removed);
    int64_t least = least_arrival(history->now);
    history->first_added = least < 0 || !history->added.len ? 0 : added - least;
    pad(arena, &history->before, history->now);
    pad(arena, &history->added, history->now);
    pad(arena, &history->removed, history->now);
}

bool history_since(Arena *arena, const Scan *scan, int64_t version, History **found, Error *err)
{
    const DeltaSnapshot *table = scan->snapshot;
    DeltaCommits commits = { 0 };
    if (!delta_commits_since(arena, table, version, &commits, err))
        return false;
    for (; commits.len && !commits.items->adds.len && !commits.items->removes.len; commits.len--)
        version = commits.items++->version; /* it holds the same rows, in files that last longer */
    if (!commits.len)
        return true;
    bool compacts = false;
    EACH (commit, commits)
        compacts |= commit->compaction_adds.len || commit->compaction_removes.len;

    History *history = NEW(arena, History, scan, table->files);
    if (compacts || !undo_commits(arena, table->files, commits, &history->before)) {
        const DeltaSnapshot *old =
            delta_open_version(arena, table->duck, table->location, version, err);
        if (!old)
            return false;
        history->before = old->files;
    }
    /* As one commit, the rows that came and went again do not show. */
    if (!compacts)
        commits = VEC_OF(arena, DeltaCommits,
                         { .adds = files_not_in(arena, history->now, history->before),
                           .removes = files_not_in(arena, history->before, history->now) });
    DeltaChanges rows = { 0 };
    EACH (commit, commits)
        if (!delta_commit_changes(arena, table, commit, &rows, err))
            return false;
    history->added = rows.added;
    history->removed = rows.removed;
    history->rows_added = delta_row_estimate(rows.added);
    history->rows_removed = delta_row_estimate(rows.removed);
    history->loses = history->rows_removed;
    align_arrival(arena, history);
    *found = history->rows_added || history->rows_removed ? history : NULL;
    return true;
}
