/* Which files a stream takes from a Delta table's commits, and which commits stop it. */
#include "refresh/table_stream.h"

#include "base/value_text.h"
#include "delta/changes.h"
#include "delta/feed.h"
#include "delta/history.h"
#include "refresh/batch.h"

#define REBUILT "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE"
#define CHANGED "DELTA_SOURCE_TABLE_IGNORE_CHANGES"
#define DELETED "DELTA_SOURCE_IGNORE_DELETE"
#define RESHAPED "DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE"
#define LOG_CLEANED "DELTA_MISSING_FILES_UNEXPECTED_VERSION"

static bool fail_rebuilt(const Flow *flow, const Scan *scan, const char *how, Error *err)
{
    fail(err, REBUILT, flow->span, "flow %s streams from %s, which was %s since it was last read",
         flow->name, scan->name, how);
    return advise_full_refresh(err, flow);
}

static bool fail_changed(const Flow *flow, const Scan *scan, const DeltaCommit *commit,
                         bool only_deletes, Error *err)
{
    fail(err, only_deletes ? DELETED : CHANGED, flow->span,
         "flow %s streams from %s, whose version %" G_GINT64_FORMAT " (%s) %s rows", flow->name,
         scan->name, commit->version, commit->operation ? commit->operation : "unnamed operation",
         only_deletes ? "deleted" : "changed");
    return error_hint(err,
                      "Read it WITH (SKIPCHANGECOMMITS) to pass over such commits, use a "
                      "materialized view, or start again with `lochan run --full-refresh %s`.",
                      flow->target);
}

/* A file that only got a new deletion vector is added again, but its rows are not new. */
static bool take_commit(Arena *arena, const Flow *flow, const Scan *scan, const DeltaCommit *commit,
                        DeltaFiles *files, Error *err)
{
    if (commit->removes.len && options_flag(scan->options, "skipChangeCommits", false))
        return true;
    DeltaChanges changes = { 0 };
    if (!delta_commit_changes(arena, scan->snapshot, commit, &changes, err))
        return false;
    bool only_deletes = !changes.added.len;
    if (commit->removes.len && !options_flag(scan->options, "ignoreChanges", false) &&
        !(only_deletes && options_flag(scan->options, "ignoreDeletes", false)))
        return fail_changed(flow, scan, commit, only_deletes, err);
    PUSH_ALL(arena, *files, changes.added);
    return true;
}

static bool is_feed(const Scan *scan)
{
    return options_flag(scan->options, "readChangeFeed", false);
}

static bool has_start(const Scan *scan)
{
    return options_get(scan->options, "startingVersion") ||
           options_get(scan->options, "startingTimestamp");
}

bool table_stream_is_whole(const Scan *scan)
{
    return !has_start(scan) && !is_feed(scan);
}

static int64_t version_from_time(const Flow *flow, const Scan *scan, const DeltaSnapshot *to,
                                 Error *err)
{
    g_autoptr(Arena) arena = arena_new();
    const char *text = options_get(scan->options, "startingTimestamp");
    Column time;
    column_init(arena, &time, type_of(T_TIMESTAMP));
    if (value_parse(&time, text, strlen(text), flow->session->zone) == PARSE_OK)
        return delta_version_from(to, column_integer(&time, 0), err);
    fail(err, "DELTA_ILLEGAL_OPTION", flow->span, "startingTimestamp of %s is not a time: '%s'",
         scan->name, text);
    return -1;
}

/* The version that a first read starts with, for a scan that asks for one; -1 on error. */
static int64_t starting_version(const Flow *flow, const Scan *scan, const DeltaSnapshot *to,
                                Error *err)
{
    const char *text = options_get(scan->options, "startingVersion");
    gint64 first = to->version + 1;
    if (!text)
        return version_from_time(flow, scan, to, err);
    if (name_equal(text, "latest") || g_ascii_string_to_signed(text, 10, 0, first, &first, NULL))
        return first;
    fail(err, "DELTA_ILLEGAL_OPTION", flow->span,
         "startingVersion of %s must be 'latest' or from 0 to %" G_GINT64_FORMAT ", not '%s'",
         scan->name, to->version + 1, text);
    return -1;
}

static bool take_commits(Arena *arena, const Flow *flow, const Scan *scan, DeltaCommits commits,
                         DeltaFiles *files, Error *err)
{
    EACH (commit, commits)
        if (commit->removes.len && g_strcmp0(commit->operation, FULL_REFRESH_OPERATION) == 0)
            return fail_rebuilt(flow, scan, "fully refreshed", err);
    if (is_feed(scan))
        return delta_feed_of_commits(arena, scan->snapshot, commits, files, err);
    EACH (commit, commits)
        if (!take_commit(arena, flow, scan, commit, files, err))
            return false;
    return delta_check_commits_readable(scan->snapshot, commits, RESHAPED, err);
}

bool table_stream_advance(Arena *arena, const Flow *flow, Scan *scan, StreamPosition from,
                          const DeltaSnapshot *to, Error *err)
{
    DeltaFiles *files = NEW(arena, DeltaFiles, 0);
    scan->files = files;
    if (!from.table_id && !has_start(scan)) {
        *files = to->files;
        return !is_feed(scan) || delta_feed_of_snapshot(arena, to, files, err);
    }
    if (from.table_id &&
        (strcmp(from.table_id, to->metadata.id) != 0 || from.version > to->version))
        return fail_rebuilt(flow, scan, "dropped and created again", err);
    int64_t first = from.table_id ? from.version + 1 : starting_version(flow, scan, to, err);
    DeltaCommits commits;
    if (first >= 0 && delta_commits_since(arena, to, first - 1, &commits, err) &&
        take_commits(arena, flow, scan, commits, files, err))
        return true;
    if (!err->hint && table_stream_is_broken(err))
        advise_full_refresh(err, flow);
    return error_locate(err, flow->span);
}

bool table_stream_is_broken(const Error *err)
{
    static const char *const codes[] = { REBUILT,     CHANGED,           DELETED,      RESHAPED,
                                         LOG_CLEANED, FEED_NOT_RECORDED, FEED_RESHAPED };
    for (size_t i = 0; i < G_N_ELEMENTS(codes); i++)
        if (error_is(err, codes[i]))
            return true;
    return false;
}
