/* Which files a stream takes from a Delta table's commits, and which commits stop it. */
#include "refresh/input/table_stream.h"

#include "base/json.h"
#include "base/value_text.h"
#include "delta/changes.h"
#include "delta/feed.h"
#include "delta/history.h"
#include "refresh/batch.h"
#include "refresh/cutover/backfill.h"
#include "write/withdrawal.h"

#define REBUILT "DIFFERENT_DELTA_TABLE_READ_BY_STREAMING_SOURCE"
#define CHANGED "DELTA_SOURCE_TABLE_IGNORE_CHANGES"
#define DELETED "DELTA_SOURCE_IGNORE_DELETE"
#define RESHAPED "DELTA_STREAMING_INCOMPATIBLE_SCHEMA_CHANGE"
#define LOG_CLEANED "DELTA_MISSING_FILES_UNEXPECTED_VERSION"

static bool is_operation(const DeltaCommit *commit, const char *operation)
{
    return g_strcmp0(commit->operation, operation) == 0;
}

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
    if (withdrawal_number(commit) >= 0) {
        EACH (file, commit->adds)
            if (withdrawal_passes_on(*file) && !(*file)->deleted)
                PUSH(arena, *files, *file);
        return true;
    }
    /* The rows that a RESTORE adds have been in the table before. */
    bool changes_rows =
        commit->removes.len || (commit->adds.len && is_operation(commit, "RESTORE"));
    if (changes_rows && options_flag(scan->options, "skipChangeCommits", false))
        return true;
    DeltaChanges changes = { 0 };
    if (!delta_commit_changes(arena, scan->snapshot, commit, &changes, err))
        return false;
    bool only_deletes = !changes.added.len;
    if (changes_rows && !options_flag(scan->options, "ignoreChanges", false) &&
        !(only_deletes && options_flag(scan->options, "ignoreDeletes", false)))
        return fail_changed(flow, scan, commit, only_deletes, err);
    PUSH_ALL(arena, *files, changes.added);
    return true;
}

bool table_stream_is_feed(const Scan *scan)
{
    return options_flag(scan->options, "readChangeFeed", false);
}

bool table_stream_passes_deletes(const Scan *scan)
{
    return options_flag(scan->options, "skipChangeCommits", false) ||
           options_flag(scan->options, "ignoreChanges", false) ||
           options_flag(scan->options, "ignoreDeletes", false);
}

static bool has_start(const Scan *scan)
{
    return options_get(scan->options, "startingVersion") ||
           options_get(scan->options, "startingTimestamp");
}

bool table_stream_refuse_swap(const Flow *flow, Scans scans, json_object *positions, Error *err)
{
    const Scan *added = NULL;
    EACH (each, scans) {
        const Scan *scan = *each;
        if (!scan->streaming)
            continue;
        bool is_named_table =
            !scan->source && !scan_reads_offsets(scan) && !strchr(scan->name, '/');
        if (!is_named_table || json_member(positions, scan->name) || has_start(scan))
            return true;
        added = scan;
    }
    if (!added || !positions || !json_object_object_length(positions))
        return true;
    fail(err, REBUILT, flow->span,
         "flow %s now streams from %s in place of another table, so %s could get its rows twice",
         flow->name, added->name, flow->target);
    return error_hint(err,
                      "Rebuild the table with `lochan run --full-refresh %s`. To keep its rows and "
                      "add to them, give the stream the option startingVersion: 0 or 'latest'.",
                      flow->target);
}

bool table_stream_is_whole(const Scan *scan)
{
    return !has_start(scan) && !table_stream_is_feed(scan);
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

/* The version that a RESTORE went back to, or -1. */
static int64_t restored_version(const DeltaCommit *commit)
{
    json_object *info =
        is_operation(commit, "RESTORE") ? json_tokener_parse(commit->info ?: "") : NULL;
    int64_t version = json_integer(json_member(info, "operationParameters"), "version", -1);
    json_object_put(info);
    return version;
}

/* A RESTORE and the commits that it undoes come to nothing, if none of them has been read. */
static DeltaCommits without_undone(Arena *arena, DeltaCommits commits, int64_t first_unread)
{
    DeltaCommits kept = { 0 };
    EACH (commit, commits) {
        int64_t version = restored_version(commit);
        bool undoes_unread = version >= 0 && version + 1 >= first_unread;
        PUSH(arena, kept, *commit);
        while (undoes_unread && kept.len && LAST(kept).version > version)
            kept.len--;
        if (undoes_unread) /* a later one may go back to what this has undone */
            first_unread = commit->version + 1;
    }
    return kept;
}

static bool take_commits(Arena *arena, const Flow *flow, const Scan *scan, DeltaCommits commits,
                         DeltaFiles *files, Error *err)
{
    EACH (commit, commits)
        if (commit->removes.len && g_strcmp0(commit->operation, FULL_REFRESH_OPERATION) == 0)
            return fail_rebuilt(flow, scan, "fully refreshed", err);
    /* Its flows will write the same rows again, which passing over the commit would double. */
    EACH (commit, commits)
        if (is_operation(commit, "RESTORE") && commit->txns.len && commit->removes.len &&
            !table_stream_is_feed(scan))
            return fail_rebuilt(flow, scan, "restored to an earlier version", err);
    if (table_stream_is_feed(scan))
        return delta_feed_of_commits(arena, scan->snapshot, commits, files, err);
    EACH (commit, commits)
        if (!take_commit(arena, flow, scan, commit, files, err))
            return false;
    return delta_check_commits_readable(scan->snapshot, commits, RESHAPED, err);
}

/* One batch's walk along a table's log. */
typedef struct Reading {
    Arena *arena;
    const Flow *flow;
    const Scan *scan;
    const DeltaSnapshot *table;
    StreamPosition *position, until;
    BatchLimit limit, taken;
    DeltaFiles *files;
} Reading;

/* Those of the files after the position that the batch has room for. */
static DeltaFiles take_part(Reading *reading, DeltaFiles files)
{
    int64_t first = MIN(reading->position->files, files.len), end = first, most = files.len;
    if (reading->position->version == reading->until.version &&
        reading->position->in_snapshot == reading->until.in_snapshot)
        most = MIN(most, reading->until.files);
    while (end < most && limit_admits(reading->limit, &reading->taken, files.items[end]->size))
        end++;
    reading->position->files = end;
    return first == end ? (DeltaFiles){ 0 } : (DeltaFiles){ files.items + first, end - first };
}

static int by_arrival(const void *left, const void *right)
{
    const DeltaFile *a = *(const DeltaFile *const *)left, *b = *(const DeltaFile *const *)right;
    if (a->has_arrival != b->has_arrival)
        return a->has_arrival ? -1 : 1;
    int64_t first = a->has_arrival ? a->arrival_min : a->modified;
    int64_t second = b->has_arrival ? b->arrival_min : b->modified;
    return first == second ? strcmp(a->path, b->path) : first < second ? -1 : 1;
}

static bool read_snapshot(Reading *reading, Error *err)
{
    Arena *arena = reading->arena;
    StreamPosition *position = reading->position;
    const DeltaSnapshot *table = reading->table;
    if (position->version != table->version &&
        !(table = delta_open_version(arena, table->duck, table->location, position->version, err)))
        return false;
    DeltaSnapshot *part = arena_copy(arena, table, sizeof *table);
    part->files = VEC_COPY(arena, table->files);
    if (part->files.len && (position->files || reading->until.in_snapshot || reading->limit.files ||
                            reading->limit.bytes))
        qsort(part->files.items, part->files.len, sizeof *part->files.items, by_arrival);
    part->files = take_part(reading, part->files);
    position->in_snapshot = position->files < table->files.len;
    if (!position->in_snapshot)
        position->files = 0;
    *reading->files = part->files;
    return !table_stream_is_feed(reading->scan) ||
           delta_feed_of_snapshot(arena, part, reading->files, err);
}

static bool read_commit(const Reading *reading, int64_t version, DeltaCommits *commits, Error *err)
{
    DeltaSnapshot then = *reading->table;
    then.version = version;
    if (!delta_commits_since(reading->arena, &then, version - 1, commits, err))
        return false;
    const DeltaCommit *commit = commits->items;
    if (commit->txns.len || commit->adds.len || commit->removes.len)
        reading->position->in_backlog =
            commit->info && strstr(commit->info, "\"" BACKLOG_PARAMETER "\":\"true\"");
    return true;
}

static bool is_before(StreamPosition a, StreamPosition b)
{
    return a.version < b.version || (a.version == b.version && a.files < b.files);
}

/* Only a commit that does nothing but add files is split between batches. */
static bool read_commits(Reading *reading, Error *err)
{
    StreamPosition *position = reading->position;
    DeltaCommits commits = { 0 };
    int64_t first_unread = position->version + 1 + (position->files > 0);
    for (bool whole = true; whole && is_before(*position, reading->until);) {
        DeltaCommits next;
        if (!read_commit(reading, position->version + 1, &next, err))
            return false;
        DeltaCommit commit = next.items[0];
        if (is_operation(&commit, BACKFILL_OPERATION) && reading->flow->sink) {
            notice("flow %s passes over the backfill of %s, as all flows into sinks do",
                   reading->flow->name, reading->scan->name);
            commit = (DeltaCommit){ commit.version, .metadata = commit.metadata };
        }
        if ((position->before_backfill =
                 is_operation(&commit, BACKFILL_OPERATION) && !table_stream_is_feed(reading->scan)))
            break;
        DeltaFiles part = take_part(reading, commit.adds);
        bool splits =
            !commit.removes.len && !commit.change_files.len && !is_operation(&commit, "RESTORE");
        whole = position->files == commit.adds.len || (!splits && part.len);
        if (splits)
            commit.adds = part;
        if (whole || part.len)
            PUSH(reading->arena, commits, commit);
        if (whole) {
            position->version++;
            position->files = 0;
        }
    }
    DeltaFiles gained = { 0 };
    if (!table_stream_is_feed(reading->scan))
        commits = without_undone(reading->arena, commits, first_unread);
    if (!take_commits(reading->arena, reading->flow, reading->scan, commits, &gained, err))
        return false;
    PUSH_ALL(reading->arena, *reading->files, gained);
    return true;
}

static bool find_start(Reading *reading, Error *err)
{
    DeltaSnapshot then = *reading->table;
    then.version = reading->until.version;
    StreamPosition *position = reading->position;
    *position = (StreamPosition){ then.metadata.id, then.version };
    if (has_start(reading->scan)) {
        position->version = starting_version(reading->flow, reading->scan, &then, err) - 1;
        return position->version >= -1;
    }
    position->in_snapshot = true;
    /* Only a checkpoint may be left of the last commit. */
    g_auto(Error) gone = { 0 };
    DeltaCommits last;
    read_commit(reading, then.version, &last, &gone);
    return true;
}

/* Rows may have been withdrawn since the version that the position is at. */
static bool read_on(Reading *reading, Error *err)
{
    const StreamPosition *position = reading->position;
    bool is_outdated =
        withdrawal_last(reading->table) > position->version && !table_stream_is_feed(reading->scan);
    if (is_outdated) /* files of one commit cannot be told apart by their bounds */
        reading->limit = (BatchLimit){ 0 };
    return (!position->in_snapshot || read_snapshot(reading, err)) &&
           (position->in_snapshot || read_commits(reading, err)) &&
           (!is_outdated || withdrawal_apply(reading->arena, reading->table, reading->files, err));
}

bool table_stream_advance(Arena *arena, const Flow *flow, Scan *scan, const DeltaSnapshot *table,
                          StreamPosition *position, StreamPosition until, BatchLimit limit,
                          Error *err)
{
    Reading reading = { arena,    flow,  scan,  table,
                        position, until, limit, .files = NEW(arena, DeltaFiles, 0) };
    scan->files = reading.files;
    if (position->table_id &&
        (strcmp(position->table_id, table->metadata.id) != 0 || position->version > table->version))
        return fail_rebuilt(flow, scan, "dropped and created again", err);
    if ((position->table_id || find_start(&reading, err)) && read_on(&reading, err))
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
