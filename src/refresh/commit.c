#include "refresh/commit.h"

#include "base/json.h"
#include "exec/remote.h"
#include "refresh/cdc/cdc.h"
#include "refresh/cutover/adopt.h"
#include "refresh/flow_lineage.h"
#include "refresh/mend/aside_rows.h"
#include "refresh/mend/origin_notes.h"
#include "refresh/mend/rejects.h"
#include "refresh/mend/replay.h"
#include "refresh/retention.h"
#include "refresh/sink/sink.h"
#include "refresh/stream/stateful.h"
#include "refresh/view/changes.h"
#include "refresh/view/view.h"
#include "write/withdrawal.h"

static bool write_rows(FlowBatch *batch, TableWrite *write, RejectedRows *rejected, Error *err)
{
    if (batch->result->strategy == STRATEGY_SKIP)
        return true;
    notes_begin(batch);
    if (!stateful_run(batch, stateful_pace(batch), rejected, err))
        return false;
    notes_follow(batch);
    if (batch->sink)
        return sink_write(batch, err);
    if (batch->cdc)
        return cdc_write(batch, write, rejected, err);
    int64_t start = write_next_arrival(write);
    bool overwrites = batch->flow->full_refresh || batch->flow->mode == OUTPUT_COMPLETE;
    if (batch->recomputes ? !view_write(batch, write, err)
                          : !(overwrites ? write_overwrite : write_append)(write, batch->rows, err))
        return false;
    if (batch->notes)
        notes_place(batch, write, start, notes_first_number(batch));
    return true;
}

/* Those of flows that are no longer defined too. */
static bool forget_other_states(FlowBatch *batch, TableWrite *write, Error *err)
{
    Names flows = state_flows(batch->arena, batch->target);
    EACH (other, flows) {
        bool is_saved = strcmp(*other, batch->flow->name) == 0 ||
                        (batch->cdc && strcmp(*other, CDC_MEMORY) == 0);
        if (!is_saved && !state_save(write, *other, NULL, (Names){ 0 }, err))
            return false;
    }
    return true;
}

static bool write_batch(FlowBatch *batch, TableWrite *write, Error *err)
{
    FlowResult *result = batch->result;
    RejectedRows *rejected = batch_begin_rejects(batch, write);
    write_trust_rows(write);
    batch->rejected_files = rejects_files(batch->arena, batch->previous);
    quality_start(batch->quality, rejected);
    inputs_start(batch->inputs, rejected);
    if (!write_rows(batch, write, rejected, err) || !stateful_save(batch, write, err) ||
        !replay_write(batch, write, rejected, err) || !aside_rows_write(batch, rejected, err) ||
        !notes_save(batch, write, err) || !inputs_finish(batch->inputs, err) ||
        !rejected_finish(rejected, &batch->rejected_files, &result->rows_rejected, err))
        return false;
    if (!batch->recomputes && !inputs_save(batch->inputs, write, &batch->side_files, err))
        return false;
    if (flow_runs_once(batch->flow))
        inputs_note_batch_files(batch->inputs, batch->state);
    if (adopted_version(batch->previous->content) >= 0)
        json_set_integer(batch->state, ADOPTED_KEY, adopted_version(batch->previous->content));
    result->rows_read = inputs_rows_read(batch->inputs);
    if (!batch->sink)
        result->rows_written = write_counts(write).rows_added;
    if (result->strategy != STRATEGY_SKIP)
        quality_report(batch->quality, result);
    batch_note_result(batch);
    PUSH_ALL(batch->arena, batch->side_files, batch->rejected_files);
    if (batch->sink)
        return sink_finish(batch, write, err);
    return (!batch->flow->full_refresh || forget_other_states(batch, write, err)) &&
           state_save(write, batch->flow->name, batch->state, batch->side_files, err);
}

static const char *operation_of(const FlowBatch *batch)
{
    static const char *const operations[] = {
        [STRATEGY_SKIP] = "SET TBLPROPERTIES", [STRATEGY_APPEND] = "STREAMING UPDATE",
        [STRATEGY_REPLACE_BY_KEY] = "MERGE",   [STRATEGY_FOLD] = "MERGE",
        [STRATEGY_RECOMPUTE] = "WRITE",        [STRATEGY_CLOSE_WINDOWS] = "STREAMING UPDATE",
    };
    if (batch->recomputes && batch->result->strategy == STRATEGY_APPEND)
        return operations[STRATEGY_RECOMPUTE];
    return batch->flow->full_refresh ? FULL_REFRESH_OPERATION : operations[batch->result->strategy];
}

/* The reason to recompute a view after its write has failed, or NULL. The change of a query can
 * hold rows that its result never does, and read files that are gone, so no error is final
 * but that of the storage itself. */
static const char *why_give_up(const FlowBatch *batch, const Error *err)
{
    if (!batch->recomputes || batch->result->strategy == STRATEGY_RECOMPUTE ||
        error_is(err, "OPERATION_CANCELED") || error_is(err, FILE_SCHEMA_CHANGED) ||
        error_is(err, "IO_ERROR") || remote_is_at_fault(batch->flow->session->remote, err))
        return NULL;
    if (error_is(err, RECOMPUTE_NEEDED))
        return arena_strdup(batch->arena, err->message);
    return arena_printf(batch->arena, "working out its change failed: [%s] %s", err->code,
                        err->message);
}

/* Whether any flow of the table has left input behind, this one with its present batch. */
static bool table_in_backlog(const FlowBatch *batch)
{
    bool found = inputs_in_backlog(batch->inputs);
    EACH (other, batch->flow->other_flows) {
        if (found || batch->flow->full_refresh)
            break;
        g_auto(Error) unreadable = { 0 }; /* which that flow reports */
        const FlowState *state = state_load(batch->arena, batch->target, *other, &unreadable);
        found = state && json_boolean(state->content, "backlog");
    }
    return found;
}

bool commit_batch(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    FlowResult *result = batch->result;
    result->schema = batch->metadata->schema;
    result->replaces = batch->recomputes || batch->cdc;
    result->runs_again |= inputs_have_more(batch->inputs) || inputs_await_backfill(batch->inputs);
    bool advances = result->strategy != STRATEGY_SKIP || batch->edited;
    if (!retention_expire_rejected(batch, err))
        return false;
    if (!advances && !batch_redefines(batch))
        return batch_record_lineage(batch, true, err);
    TableWrite *write = batch_begin_write(batch, err);
    if (!write)
        return false;
    if (advances && !write_batch(batch, write, err)) {
        batch->gave_up = why_give_up(batch, err);
        return false;
    }
    if (!batch_record_lineage(batch, false, err))
        return false;
    if (batch->sink)
        return true;
    Options parameters =
        VEC_OF(batch->arena, Options, { "flow", flow->name },
               { "strategy", strategy_name(result->strategy) }, { "reason", result->reason });
    if (flow->session->remote)
        PUSH(batch->arena, parameters, (Option){ "engine", flow->remote->name });
    if (table_in_backlog(batch))
        PUSH(batch->arena, parameters, (Option){ BACKLOG_PARAMETER, "true" });
    batch_record_inputs(batch, write);
    result->version = write_commit(write, operation_of(batch), parameters, err);
    result->committed = result->version >= 0;
    if (result->committed && advances)
        cache_note_state(flow->cache, state_saved_version(write, flow->name));
    if (result->committed && batch->edited)
        notice("flow %s was edited: the rows already in %s keep the old logic, until `lochan run "
               "--full-refresh %s`",
               flow->name, flow->target, flow->target);
    return result->committed;
}
