/* Which files a stream takes from a Delta table's commits, and which commits stop it. */
#include "refresh/table_stream.h"

#include "refresh/batch.h"

#define REBUILT "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE"
#define CHANGED "DELTA_SOURCE_TABLE_IGNORE_CHANGES"
#define DELETED "DELTA_SOURCE_IGNORE_DELETE"
#define LOG_CLEANED "DELTA_MISSING_FILES_UNEXPECTED_VERSION"

static bool fail_rebuilt(const Flow *flow, const Scan *scan, const char *how, Error *err)
{
    fail(err, REBUILT, flow->span, "flow %s streams from %s, which was %s since it was last read",
         flow->name, scan->name, how);
    return advise_full_refresh(err, flow);
}

static bool fail_changed(const Flow *flow, const Scan *scan, const DeltaCommit *commit, Error *err)
{
    fail(err, commit->adds.len ? CHANGED : DELETED, flow->span,
         "flow %s streams from %s, whose version %" G_GINT64_FORMAT " (%s) %s rows", flow->name,
         scan->name, commit->version, commit->operation ? commit->operation : "unnamed operation",
         commit->adds.len ? "changed" : "deleted");
    return error_hint(err,
                      "Read it WITH (SKIPCHANGECOMMITS) to pass over such commits, use a "
                      "materialized view, or start again with `lochan run --full-refresh %s`.",
                      flow->target);
}

static bool take_commit(Arena *arena, const Flow *flow, const Scan *scan, const DeltaCommit *commit,
                        DeltaFiles *files, Error *err)
{
    if (commit->removes.len) {
        if (g_strcmp0(commit->operation, FULL_REFRESH_OPERATION) == 0)
            return fail_rebuilt(flow, scan, "fully refreshed", err);
        if (options_flag(scan->options, "skipChangeCommits", false))
            return true;
        bool allowed = options_flag(scan->options, "ignoreChanges", false) ||
                       (!commit->adds.len && options_flag(scan->options, "ignoreDeletes", false));
        if (!allowed)
            return fail_changed(flow, scan, commit, err);
    }
    PUSH_ALL(arena, *files, commit->adds);
    return true;
}

/* Sets *after to the version after which a first read starts, if the scan asks for one. */
static bool starting_version(const Flow *flow, const Scan *scan, const DeltaSnapshot *to,
                             int64_t *after, Error *err)
{
    const char *text = options_get(scan->options, "startingVersion");
    gint64 first = to->version + 1;
    if (!name_equal(text, "latest") && !g_ascii_string_to_signed(text, 10, 0, first, &first, NULL))
        return fail(err, "DELTA_ILLEGAL_OPTION", flow->span,
                    "startingVersion of %s must be 'latest' or from 0 to %" G_GINT64_FORMAT
                    ", not '%s'",
                    scan->name, to->version + 1, text);
    *after = first - 1;
    return true;
}

bool table_stream_advance(Arena *arena, const Flow *flow, Scan *scan, StreamPosition from,
                          const DeltaSnapshot *to, Error *err)
{
    if (!from.table_id && !options_get(scan->options, "startingVersion")) {
        scan->files = &to->files;
        return true;
    }
    if (!from.table_id && !starting_version(flow, scan, to, &from.version, err))
        return false;
    if (from.table_id &&
        (strcmp(from.table_id, to->metadata.id) != 0 || from.version > to->version))
        return fail_rebuilt(flow, scan, "dropped and created again", err);

    DeltaCommits commits = { 0 };
    if (!delta_commits_since(arena, to, from.version, &commits, err))
        return error_is(err, LOG_CLEANED) && advise_full_refresh(err, flow);
    DeltaFiles *files = NEW(arena, DeltaFiles, 0);
    EACH (commit, commits)
        if (!take_commit(arena, flow, scan, commit, files, err))
            return false;
    scan->files = files;
    return true;
}

bool table_stream_is_broken(const Error *err)
{
    return error_is(err, REBUILT) || error_is(err, CHANGED) || error_is(err, DELETED) ||
           error_is(err, LOG_CLEANED);
}
