/* Finds what a flow has lost, takes its rows out of the table, and commits. A state's "mended" has,
 * for each table that it streams, the last withdrawal that it has dealt with. */
#include "refresh/mend/mend.h"

#include "base/json.h"
#include "refresh/input/table_stream.h"
#include "refresh/mend/aside_rows.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/rejects.h"
#include "refresh/mend/row_sets.h"
#include "refresh/rows.h"
#include "refresh/stream/stateful.h"
#include "refresh/target.h"
#include "write/record.h"
#include "write/withdrawal.h"

/* Among the commit's parameters: the arrivals of the rows that went. */
#define WITHDRAWN_PARAMETER "withdrawnArrivals"

void mend_caveat(const Mend *mend, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *table = mend->batch->flow->target;
    notice("%s: %s. `lochan run --full-refresh %s` rebuilds it without what was set aside.", table,
           text, table);
}

/* Finding the losses. */

static Ranges withdrawn_by(Arena *arena, const DeltaCommit *commit)
{
    json_object *info = json_parse(arena, commit->info ?: "{}");
    return ranges_parse(arena,
                        json_string(json_member(info, "operationParameters"), WITHDRAWN_PARAMETER));
}

static bool add_table_losses(Mend *mend, const Scan *scan, Error *err)
{
    const FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    const DeltaSnapshot *table = scan->snapshot;
    StreamPosition position = inputs_position(batch->inputs, scan);
    int64_t done = json_integer(json_member(batch->previous->content, "mended"), scan->name, -1);
    if (withdrawal_last(table) <= MAX(done, position.version) ||
        g_strcmp0(position.table_id, table->metadata.id) != 0)
        return true;
    EACH (loss, mend->losses)
        if (!g_strcmp0(loss->input.table_id, table->metadata.id))
            return true;
    Ranges unread;
    DeltaCommits commits = { 0 };
    if (!reread_unread(batch, scan, &unread, err) ||
        !delta_commits_since(arena, table, position.version, &commits, err))
        return false;
    EACH (commit, commits) {
        Ranges rows =
            withdrawal_number(commit) > done ? withdrawn_by(arena, commit) : (Ranges){ 0 };
        rows = ranges_intersect(arena, rows, ranges_invert(arena, unread));
        DeltaFiles found = { 0 };
        g_auto(Error) vacuumed = { 0 };
        if (!files_by_arrival(arena, table, commit->removes, rows, &found, &vacuumed) || found.len)
            PUSH(arena, mend->losses,
                 (Loss){ { table->location, table->metadata.id, rows }, commit->removes });
    }
    return true;
}

static bool add_if_loaded(Mend *mend, const Loss *loss, Error *err)
{
    Loading loading;
    if (!source_find_loaded(loss->source, loss->input.path, &loading, err))
        return false;
    if (loading != LOADED_NEVER || (!file_source_request(loss->source)->streaming &&
                                    origins_last_load(mend->origins, loss->input.path)))
        PUSH(mend->batch->arena, mend->losses, *loss);
    return true;
}

/* Rows that have no origins, as those of an earlier release. */

/* Rows that share an arrival go together, so those that are to stay are added again. */
static bool remove_rows(Mend *mend, Plan *rows, int64_t count, int64_t shift, Error *err)
{
    FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    Ranges arrivals = { 0 };
    DeltaFiles files = { 0 };
    if (!rows_collect_arrivals(batch, rows, shift, &arrivals, err) ||
        !files_by_arrival(arena, batch->target, batch->target->files, arrivals, &files, err))
        return false;
    PUSH_ALL(arena, mend->arrivals, arrivals);
    ranges_settle(&mend->arrivals);
    if (delta_row_count(files) == count)
        return true;
    Plan *all = rows_picked(batch->binder, batch->flow->target, batch->target, files, err);
    PUSH(arena, mend->additions,
         all ? rows_paired(batch->binder, JOIN_ANTI, all, rows,
                           rows_shared_columns(arena, all, rows), err)
             : NULL);
    return LAST(mend->additions);
}

/* Those of the table's other flows are not this one's. */
static bool find_unplaced(const Mend *mend, DeltaFiles *files, Error *err)
{
    const FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    Names flows = state_flows(arena, batch->target);
    Ranges placed = { 0 };
    EACH (flow, flows) {
        const FlowState *state = state_load(arena, batch->target, *flow, err);
        const FlowOrigins *origins =
            state ? origins_load(arena, batch->flow->session, batch->target, state, err) : NULL;
        if (!origins)
            return false;
        EACH (placing, origins->placings)
            PUSH(arena, placed, placing->arrivals);
    }
    ranges_settle(&placed);
    return files_by_arrival(arena, batch->target, batch->target->files,
                            ranges_invert(arena, placed), files, err);
}

bool mend_by_values(Mend *mend, Plan *rows, const Plan *query, Error *err)
{
    FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    DeltaFiles files = { 0 };
    if (!rows || !find_unplaced(mend, &files, err))
        return false;
    if (!files.len)
        return true;
    int64_t wanted, found;
    Plan *stored = rows_picked(batch->binder, batch->flow->target, batch->target, files, err);
    if (!stored || !(rows = rows_hold(batch->binder, rows, &wanted, err)))
        return false;
    Plan *paired = rows_paired(batch->binder, JOIN_SEMI, stored, rows,
                               rows_steady_columns(arena, query, stored), err);
    if (!(paired = rows_hold(batch->binder, paired, &found, err)))
        return false;
    if (found < wanted && !batch->flow->table->expectations.len && !mend->numbers.len)
        mend_caveat(mend,
                    "its older rows are known only by their values, and %" G_GINT64_FORMAT
                    " of %" G_GINT64_FORMAT " were not found",
                    wanted - found, wanted);
    return remove_rows(mend, paired, found, files_arrival_bounds(files).start, err);
}

static Losses uncovered_losses(const Mend *mend)
{
    Arena *arena = mend->batch->arena;
    Losses uncovered = { 0 };
    EACH (each, mend->losses) {
        Loss loss = *each;
        if (loss.aside) {
            EACH (stretch, mend->origins->stretches)
                if (!stretch->is_part && g_str_equal(stretch->path, loss.input.path))
                    loss.input.rows.len = 0;
        } else {
            Ranges covered = origins_covered(arena, mend->origins, loss.input.table_id);
            loss.input.rows =
                ranges_intersect(arena, loss.input.rows, ranges_invert(arena, covered));
        }
        if (loss.input.rows.len)
            PUSH(arena, uncovered, loss);
    }
    return uncovered;
}

static bool mend_appended(Mend *mend, Error *err)
{
    Arena *arena = mend->batch->arena;
    Losses uncovered = uncovered_losses(mend);
    Reread lost;
    if (!uncovered.len)
        return true;
    if (!reread(arena, mend->batch->flow, REREAD_LOST, uncovered, &lost, err))
        return false;
    if (lost.lost_too)
        mend_caveat(mend,
                    "its rows from %s cannot be withdrawn, since they are known only by their "
                    "values, and that file has changed or gone",
                    lost.lost_too);
    Plan *rows = rows_unchecked(arena, lost.batch->rows);
    return mend_by_values(mend, rows, rows, err);
}

/* Rejected rows. */

static bool is_of_a_loss(void *data, const RejectedRow *row)
{
    const Mend *mend = data;
    if (row->has_number)
        return ranges_contain(mend->numbers, row->number);
    g_autoptr(Arena) arena = arena_new();
    EACH (loss, mend->losses)
        if (loss->aside && row->file && !g_str_equal(row->reason, ASIDE_REASON) &&
            !g_strcmp0(row->file, source_shown_path(arena, loss->source, loss->input.path)) &&
            ranges_contain(loss->input.rows, row->line))
            return true;
    return false;
}

/* What the table has of a file that no longer has its records. */
static bool reject_stored(const Mend *mend, const Loss *loss, RejectedRows *rejected, Error *err)
{
    const FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    Ranges numbers = losses_numbers(arena, mend->origins, VEC_OF(arena, Losses, *loss));
    DeltaFiles files = { 0 };
    if (!files_by_arrival(arena, batch->target, batch->target->files,
                          origins_arrivals(arena, mend->origins, numbers), &files, err))
        return false;
    Plan *rows = rows_picked(batch->binder, batch->flow->target, batch->target, files, err);
    return rows && aside_rows_reject_plan(
                       batch, rows, source_shown_path(arena, loss->source, loss->input.path),
                       mend->origins, files_arrival_bounds(files).start, rejected, err);
}

static bool mend_rejected(Mend *mend, Losses pending, Error *err)
{
    FlowBatch *batch = mend->batch;
    RejectedRows *rejected = batch_begin_rejects(batch, mend->write);
    batch->rejected_files = rejects_files(batch->arena, batch->previous);
    int64_t count = 0;
    if ((mend->losses.len && !rejects_count(batch, is_of_a_loss, mend, &count, err)) ||
        (count && !rejects_drop(batch, is_of_a_loss, mend, rejected, err)))
        return false;
    EACH (loss, pending)
        if (aside_rows_file(loss) && !aside_rows_reject(batch, loss, rejected, err))
            return false;
    EACH (loss, mend->losses)
        if (loss->aside && !aside_rows_file(loss) && !reject_stored(mend, loss, rejected, err))
            return false;
    return rejected_finish(rejected, &batch->rejected_files, &batch->result->rows_rejected, err);
}

/* The commit. */

static bool change_rows(Mend *mend, Options *parameters, Error *err)
{
    FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    DeltaFiles files = { 0 };
    if (!files_by_arrival(arena, batch->target, batch->target->files, mend->arrivals, &files,
                          err) ||
        !write_delete_rows(mend->write, files, err))
        return false;
    EACH (rows, mend->additions) {
        Plan *conformed = target_conform(batch, *rows, err);
        if (!conformed || !write_append_unordered(mend->write, conformed, err))
            return false;
    }
    if (batch->cdc && write_counts(mend->write).rows_removed)
        write_withdraws(mend->write, false);
    if (!batch->cdc && files.len) {
        write_withdraws(mend->write, true);
        PUSH(arena, *parameters,
             (Option){ WITHDRAWN_PARAMETER, ranges_text(arena, mend->arrivals) });
    }
    return true;
}

static json_object *next_state(const Mend *mend, Scans streams)
{
    const FlowBatch *batch = mend->batch;
    json_object *state = NULL, *mended = json_object_new_object();
    EACH (loss, mend->losses)
        if (loss->aside && !loss->aside->line)
            source_forget_loaded((FileSource *)loss->source, loss->input.path);
    json_object_deep_copy(batch->previous->content, &state, NULL);
    json_object_object_foreach (mend->noted->state, key, value)
        json_object_object_add(state, key, json_object_get(value));
    EACH (scan, streams)
        if ((*scan)->snapshot)
            json_set_integer(mended, (*scan)->name, withdrawal_last((*scan)->snapshot));
    json_object_object_add(state, "mended", mended);
    aside_rows_note(batch, state, false);
    return OWN(batch->arena, state, json_object_put);
}

static Names next_side_files(const Mend *mend)
{
    const FlowBatch *batch = mend->batch;
    Arena *arena = batch->arena;
    Names replaced = rejects_files(arena, batch->previous), files = { 0 };
    PUSH_ALL(arena, replaced, origins_files(arena, batch->previous));
    if (json_member(mend->noted->state, "stateful"))
        PUSH_ALL(arena, replaced, stateful_files(arena, batch->previous));
    EACH (file, batch->previous->side_files)
        if (names_find(replaced, *file) < 0)
            PUSH(arena, files, *file);
    PUSH_ALL(arena, files, mend->noted->side_files);
    PUSH_ALL(arena, files, batch->rejected_files);
    return files;
}

static bool withdraw(Mend *mend, Error *err)
{
    FlowBatch *batch = mend->batch;
    mend->numbers = losses_numbers(batch->arena, mend->origins, mend->losses);
    mend->arrivals = origins_arrivals(batch->arena, mend->origins, mend->numbers);
    if (batch->cdc)
        return batch->flow->cdc->snapshots || mend_cdc(mend, err);
    return json_member(batch->previous->content, "stateful") ? mend_operators(mend, err)
                                                             : mend_appended(mend, err);
}

static bool commit(Mend *mend, Scans streams, Losses pending, Error *err)
{
    FlowBatch *batch = mend->batch;
    const Flow *flow = batch->flow;
    flow->session->remote = NULL;
    Options parameters = VEC_OF(batch->arena, Options, { "flow", flow->name });
    TableWrite *write = mend->write = batch_begin_write(batch, err);
    if (!write)
        return false;
    write_trust_rows(write);
    if ((mend->losses.len && !withdraw(mend, err)) || !change_rows(mend, &parameters, err) ||
        !mend_rejected(mend, pending, err) || !notes_save(mend->noted, write, err) ||
        !state_save(write, flow->name, next_state(mend, streams), next_side_files(mend), err))
        return false;
    FlowResult *result = batch->result;
    batch_choose(batch, STRATEGY_REPLACE_BY_KEY, "some of its input was set aside");
    result->schema = batch->metadata->schema;
    result->rows_withdrawn = write_counts(write).rows_removed;
    result->rows_written = write_counts(write).rows_added;
    result->replaces = result->runs_again = true;
    record_flow(write_transaction(write), flow->name);
    result->version = write_commit(write, MEND_OPERATION, parameters, err);
    cache_drop(flow->cache);
    return result->committed = result->version >= 0;
}

static bool find_and_commit(Mend *mend, Error *err)
{
    FlowBatch *batch = mend->batch;
    Scans streams = reread_scans(batch);
    EACH (scan, streams)
        if ((*scan)->streaming && (*scan)->snapshot && !(*scan)->constants.len &&
            !add_table_losses(mend, *scan, err))
            return false;
    Losses pending = aside_rows_pending(batch, false);
    if (!mend->losses.len && !pending.len)
        return true;
    if (!(mend->origins = origins_load(batch->arena, batch->flow->session, batch->target,
                                       batch->previous, err)))
        return false;
    bool has_records = false;
    EACH (loss, pending) {
        has_records |= aside_rows_file(loss) != NULL;
        if (!add_if_loaded(mend, loss, err))
            return false;
    }
    if (batch->sink && mend->losses.len && !batch->flow->checking)
        notice(
            "the sink %s was given rows that have since been set aside, which cannot be withdrawn",
            batch->flow->target);
    return batch->sink || (!mend->losses.len && !has_records) ||
           commit(mend, streams, pending, err);
}

bool mend_flow(FlowBatch *batch, Error *err)
{
    if (batch->recomputes || !batch->previous->content ||
        find_and_commit(&(Mend){ batch, .noted = batch }, err))
        return true;
    return table_stream_is_broken(err) ? NULL : error_prefix(err, MEND_FAILED);
}
