/* The names in a log, and reading its commits. */
#include "delta/log.h"

#include "base/checksum.h"
#include "store/remote.h"

enum { PART_DIGITS = 10 };

char *log_path(Arena *arena, const char *location, int64_t version, const char *suffix)
{
    return arena_printf(arena, "%s/_delta_log/%020" G_GINT64_FORMAT "%s", location, version,
                        suffix);
}

int64_t log_version_of(const char *name)
{
    bool numbered = strspn(name, G_CSET_DIGITS) == VERSION_DIGITS && name[VERSION_DIGITS] == '.';
    return numbered ? MIN(g_ascii_strtoll(name, NULL, 10), LOG_LARGEST_NUMBER) : -1;
}

Names log_checkpoint_paths(Arena *arena, const char *location, const char *name)
{
    int64_t version = log_version_of(name);
    Names paths = { 0 };
    if (version < 0 || !g_str_has_prefix(name + VERSION_DIGITS, ".checkpoint.") ||
        !(g_str_has_suffix(name, ".parquet") || g_str_has_suffix(name, ".json")))
        return paths;
    const char *part = name + VERSION_DIGITS + strlen(".checkpoint.");
    if (strspn(part, G_CSET_DIGITS) != PART_DIGITS || part[PART_DIGITS] != '.')
        return VEC_OF(arena, Names, log_path(arena, location, version, name + VERSION_DIGITS));
    long long parts = g_ascii_strtoll(part + PART_DIGITS + 1, NULL, 10);
    for (long long i = 1; i <= parts; i++) {
        char *suffix = arena_printf(arena, ".checkpoint.%010lld.%010lld.parquet", i, parts);
        PUSH(arena, paths, log_path(arena, location, version, suffix));
        if (!store_exists(LAST(paths)))
            return (Names){ 0 };
    }
    return paths;
}

bool log_find_commit_time(const char *location, int64_t version, int64_t *time, Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    StoreEntry entry = { .modified = -1 };
    if (!store_stat(log_path(arena, location, version, ".json"), &entry, err) &&
        !error_is(err, "PATH_NOT_FOUND"))
        return false;
    error_clear(err);
    *time = entry.modified;
    return true;
}

int64_t log_commit_time(const char *location, int64_t version)
{
    g_auto(Error) unknown = { 0 };
    int64_t time;
    return log_find_commit_time(location, version, &time, &unknown) ? time : g_get_real_time();
}

/* A log has no gaps, so this needs no listing. */
int64_t log_earliest_commit(const DeltaSnapshot *table)
{
    int64_t low = 0, high = table->version;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (log_commit_time(table->location, middle) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool read_commit(Arena *arena, const char *location, int64_t version, bool only_info,
                        DeltaCommit *commit, Error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const char *path = log_path(scratch, location, version, ".json");
    size_t size;
    int64_t written;
    const char *text = store_read(scratch, path, &size, err);
    if (!text || !log_find_commit_time(location, version, &written, err))
        return false;
    *commit = (DeltaCommit){ version, written / 1000 };
    if (!checksum_check_member(text, size, COMMIT_OPENING))
        fail(err, "DELTA_CORRUPT_LOG", NOWHERE, "%s is not as it was written", path);
    else if (only_info ? actions_parse_info(arena, path, text, commit, err)
                       : actions_parse(arena, path, text, commit, NULL, err))
        return true;
    return error_is(err, "DELTA_CORRUPT_LOG") && error_hint(err, LOG_REMEDY);
}

bool log_read_commit(Arena *arena, const char *location, int64_t version, DeltaCommit *commit,
                     Error *err)
{
    return read_commit(arena, location, version, false, commit, err);
}

bool log_read_info(Arena *arena, const char *location, int64_t version, DeltaCommit *commit,
                   Error *err)
{
    return read_commit(arena, location, version, true, commit, err);
}

bool log_survey(Arena *arena, const char *location, int64_t first, int64_t last, Names *names,
                Error *err)
{
    return store_survey(arena, store_join(arena, location, "_delta_log"),
                        first > 0 ? arena_printf(arena, "%020" G_GINT64_FORMAT, first) : NULL,
                        last >= 0 ? arena_printf(arena, "%020" G_GINT64_FORMAT "~", last) : NULL,
                        names, err);
}

/* One listing gives the commits' times, and they are fetched side by side. */
static bool expect_commits(Arena *arena, const char *location, int64_t first, int64_t last,
                           Error *err)
{
    Names names = { 0 };
    StoreObjects commits = { 0 };
    if (!log_survey(arena, location, first, last, &names, err))
        return false;
    for (int64_t version = first; version <= last && commits.len < names.len; version++)
        PUSH(arena, commits, (StoreObject){ log_path(arena, location, version, ".json") });
    store_expect(arena, commits);
    return true;
}

bool log_read_commits(Arena *arena, const char *location, int64_t first, int64_t last,
                      DeltaCommits *commits, Error *err)
{
    g_autoptr(Arena) surveyed = store_is_remote(location) && first <= last ? arena_new() : NULL;
    if (surveyed && !expect_commits(surveyed, location, first, last, err))
        return false;
    for (int64_t version = first; version <= last; version++) {
        DeltaCommit commit;
        if (log_read_commit(arena, location, version, &commit, err)) {
            PUSH(arena, *commits, commit);
            continue;
        }
        if (!error_is(err, "PATH_NOT_FOUND"))
            return false;
        fail(err, "DELTA_MISSING_FILES_UNEXPECTED_VERSION", NOWHERE,
             "version %" G_GINT64_FORMAT " is missing from the log of %s", version, location);
        return error_hint(err, "Unless it has expired, restore %s from a backup.",
                          log_path(arena, location, version, ".json"));
    }
    return true;
}

bool delta_commits_since(Arena *arena, const DeltaSnapshot *snapshot, int64_t after,
                         DeltaCommits *commits, Error *err)
{
    *commits = (DeltaCommits){ 0 };
    return log_read_commits(arena, snapshot->location, after + 1, snapshot->version, commits, err);
}

char *log_resolve(Arena *arena, const char *folder, const char *uri, Error *err)
{
    g_autofree char *decoded = g_uri_unescape_string(uri, NULL);
    const char *path = decoded ? decoded : uri, *scheme = g_uri_peek_scheme(uri);
    if (scheme && uri[strlen(scheme) + 1] != '/')
        scheme = NULL; /* a colon in a relative path that its writer left as it was */
    if (!scheme && *path != '/' && !strstr(path, ".."))
        return store_join(arena, folder, path);

    bool is_known = !scheme || g_str_equal(scheme, "file") || store_is_remote(path);
    if (scheme && !store_is_remote(path))
        path += strlen(scheme) + strspn(path + strlen(scheme) + 1, "/");
    g_autoptr(Arena) scratch = arena_new();
    const char *root = store_canonical(scratch, folder);
    const char *resolved =
        store_canonical(scratch, scheme || *path == '/' ? path : store_join(scratch, root, path));
    if (is_known && g_str_has_prefix(resolved, root) && resolved[strlen(root)] == '/')
        return arena_strdup(arena, resolved);
    return fail_unsupported(
        err, NOWHERE,
        arena_printf(arena, "a Delta log that names a file outside its table: %s is not in %s", uri,
                     folder));
}

char *delta_file_location(Arena *arena, const DeltaSnapshot *snapshot, const DeltaFile *file,
                          Error *err)
{
    return log_resolve(arena, snapshot->location, file->path, err);
}
