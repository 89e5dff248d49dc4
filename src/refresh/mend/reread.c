#include "refresh/mend/reread.h"

#include "plan/aside.h"
#include "refresh/input/table_stream.h"
#include "write/withdrawal.h"

Ranges losses_numbers(Arena *arena, const FlowOrigins *origins, Losses losses)
{
    InputRowsList inputs = { 0 };
    EACH (loss, losses)
        PUSH(arena, inputs, loss->input);
    Ranges numbers = { 0 };
    origins_numbers(arena, origins, inputs, &numbers);
    return numbers;
}

FlowBatch *reread_bind(Arena *arena, const Flow *flow, Error *err)
{
    Flow *apart = flow_apart(arena, flow);
    apart->session = session_fork(arena, flow->session);
    apart->session->remote = NULL;
    apart->rereads = true;
    FlowBatch *batch = flow_bind(arena, apart, err);
    if (batch)
        inputs_start(batch->inputs, NULL);
    return batch;
}

Scans reread_scans(const FlowBatch *batch)
{
    Scans all = plan_scans(batch->arena, batch->defined), streams = { 0 };
    EACH (scan, all)
        if ((*scan)->streaming)
            PUSH(batch->arena, streams, *scan);
    return streams.len ? streams : plan_arrival_scans(batch->arena, batch->defined);
}

/* As they were written, with any rows that have been withdrawn since. */
static bool unread_files(const FlowBatch *batch, const Scan *scan, DeltaFiles *files, Error *err)
{
    DeltaSnapshot table = *scan->snapshot;
    table.txns = (DeltaTxns){ 0 };
    Scan copy = *scan;
    StreamPosition position = inputs_position(batch->inputs, scan);
    if (!table_stream_advance(batch->arena, batch->flow, &copy, &table, &position,
                              (StreamPosition){ .version = table.version }, (BatchLimit){ 0 }, err))
        return false;
    *files = *copy.files;
    return true;
}

bool reread_unread(const FlowBatch *batch, const Scan *scan, Ranges *arrivals, Error *err)
{
    DeltaFiles files;
    *arrivals = (Ranges){ 0 };
    return unread_files(batch, scan, &files, err) &&
           files_arrivals(batch->arena, scan->snapshot, files, arrivals, err);
}

/* Whether a stream that reads on past changes has had any to read past. */
static bool may_have_lost_rows(Arena *arena, const Scan *scan)
{
    if (!table_stream_passes_deletes(scan))
        return false;
    DeltaCommits commits = { 0 };
    g_auto(Error) cleaned = { 0 };
    bool has_lost = !delta_commits_since(arena, scan->snapshot, 0, &commits, &cleaned);
    EACH (commit, commits)
        has_lost |= commit->removes.len && withdrawal_number(commit) < 0;
    return has_lost;
}

static bool add_kept_rows(Reread *result, const Scan *scan, DeltaFiles *files, Error *err)
{
    Arena *arena = result->batch->arena;
    const DeltaSnapshot *table = scan->snapshot;
    Ranges unread = { 0 };
    if (scan->streaming && !reread_unread(result->batch, scan, &unread, err))
        return false;
    if (!table_stream_is_whole(scan) || may_have_lost_rows(arena, scan) ||
        (table->files.len && !files_arrival_bounds(table->files).end))
        result->lacks = scan->name;
    return files_by_arrival(arena, table, table->files, ranges_invert(arena, unread), files, err);
}

static bool narrow_table(Reread *result, Scan *scan, Rereading which, Losses losses, Error *err)
{
    Arena *arena = result->batch->arena;
    DeltaFiles *files = NEW(arena, DeltaFiles, 0);
    if ((which & REREAD_KEPT) && !add_kept_rows(result, scan, files, err))
        return false;
    EACH (loss, losses)
        if ((which & REREAD_LOST) &&
            !g_strcmp0(loss->input.table_id, scan->snapshot->metadata.id) &&
            !files_by_arrival(arena, scan->snapshot, loss->removed, loss->input.rows, files, err))
            return false;
    scan->files = files;
    return true;
}

static Ranges lost_lines(Arena *arena, Losses losses, const char *path)
{
    Ranges lines = { 0 };
    EACH (loss, losses)
        if (loss->aside && g_str_equal(loss->input.path, path))
            PUSH_ALL(arena, lines, loss->input.rows);
    ranges_settle(&lines);
    return lines;
}

/* A lost file that has changed or gone is not missed among those that are kept. */
static bool forget_unreadable(Reread *result, FileSource *source, Losses losses, Error *err)
{
    EACH (loss, losses) {
        Loading loading = LOADED_NEVER;
        if (loss->aside && !source_find_loaded(source, loss->input.path, &loading, err))
            return false;
        if (loading != LOADED_OTHERWISE)
            continue;
        result->lost_too = source_shown_path(result->batch->arena, source, loss->input.path);
        if (!loss->aside->line)
            source_forget_loaded(source, loss->input.path);
    }
    return true;
}

static bool narrow_files(Reread *result, const Scan *scan, Rereading which, Losses losses,
                         Error *err)
{
    Arena *arena = result->batch->arena;
    LandingFiles loaded = source_listed_files(scan->source), files = { 0 };
    bool are_all = true;
    if (scan->streaming && (!forget_unreadable(result, scan->source, losses, err) ||
                            !source_loaded_files(scan->source, &loaded, &are_all, err)))
        return false;
    if (!are_all)
        result->lacks = scan->name;
    EACH (file, loaded) {
        Ranges lines = which & REREAD_LOST ? lost_lines(arena, losses, file->path) : (Ranges){ 0 };
        if ((which & REREAD_KEPT) && !file->is_aside)
            PUSH_ALL(arena, lines, ranges_invert(arena, file->skipped));
        ranges_settle(&lines);
        LandingFile whole = *file;
        whole.skipped = (Ranges){ 0 };
        if (lines.len)
            PUSH(arena, files, landing_file_part(arena, &whole, lines));
    }
    return source_read_only(scan->source, files, err);
}

bool reread(Arena *arena, const Flow *flow, Rereading which, Losses losses, Reread *result,
            Error *err)
{
    *result = (Reread){ reread_bind(arena, flow, err) };
    if (!result->batch)
        return false;
    Scans scans = reread_scans(result->batch);
    EACH (each, scans) {
        Scan *scan = *each;
        if (scan_reads_offsets(scan) || scan->constants.len) {
            result->lacks = scan->name;
            scan->kafka = NULL;
            scan->rate = NULL;
            scan->snapshot = NULL;
        }
        if (scan->source ? !narrow_files(result, scan, which, losses, err)
                         : scan->snapshot && !narrow_table(result, scan, which, losses, err))
            return false;
        if (scan->source || scan->snapshot)
            PUSH(arena, result->scans, scan);
    }
    return true;
}
