#include "refresh/view/view.h"

#include "base/json.h"
#include "refresh/view/clock.h"
#include "refresh/view/fold.h"
#include "refresh/view/incremental.h"

enum {
    /* To find, compare and remove a row costs about as much as to recompute this many. */
    CHANGE_COST = 4,
    FEW_ROWS = 100000, /* reading these again is never worth giving up for */
};

typedef enum Preference { INCREMENTAL_AUTO, INCREMENTAL_ALWAYS, INCREMENTAL_NEVER } Preference;

typedef struct ViewRefresh {
    Preference preference;
    Fold *fold;
    const Part *folded; /* the input of the fold */
    Incremental *incremental;
} ViewRefresh;

static bool read_preference(const Flow *flow, Preference *preference, Error *err)
{
    static const char *words[] = { "auto", "always", "never" };
    const char *value = options_get(flow->session->conf, "lochan.incremental");
    int found = value ? names_find((Names){ words, G_N_ELEMENTS(words) }, value) : 0;
    *preference = MAX(found, 0);
    return found >= 0 || fail(err, "INVALID_CONF_VALUE", NOWHERE,
                              "lochan.incremental must be auto, always or never, not '%s'", value);
}

const char *view_why_volatile(const FlowBatch *batch)
{
    if (plan_has(batch->rows, CALL_RANDOM))
        return "it calls a random function";
    return batch->binder->folded_clock || clock_trace(batch->arena, batch->rows).decides
               ? "it depends on the clock"
               : NULL;
}

/* Why the rows in the table are of no use, or NULL. */
static const char *why_afresh(FlowBatch *batch)
{
    bool edited = batch_note_definition(batch);
    if (batch->flow->full_refresh)
        return "full refresh";
    if (!batch->previous->content)
        return "first load";
    if (json_boolean(batch->previous->content, ERASED_MEMBER))
        return ERASED_REASON;
    return edited ? "its definition changed" : NULL;
}

static bool is_own_commit(const FlowBatch *batch, const DeltaCommit *commit)
{
    EACH (txn, commit->txns)
        if (txn->version == batch->previous->version)
            return true;
    return false;
}

/* Why the table may not hold what the last refresh left in it, or NULL. */
static const char *why_unknown(const FlowBatch *batch)
{
    const DeltaSnapshot *table = batch->target;
    if (!type_equal(table->metadata.schema, batch->metadata->schema))
        return "its columns changed";
    int64_t base =
        json_integer(json_member(batch->previous->content, "result"), "base_version", -1);
    g_auto(Error) err = { 0 };
    DeltaCommits commits = { 0 };
    if (table->version > base + 1 &&
        !delta_commits_since(batch->arena, table, base, &commits, &err))
        return "its own history is gone";
    EACH (commit, commits)
        if ((commit->adds.len || commit->removes.len) && !is_own_commit(batch, commit))
            return "another writer changed its table";
    return NULL;
}

/* `cost` is that of a changed row, in rows that are recomputed. */
static const char *why_costly(const FlowBatch *batch, Histories histories, int cost)
{
    int64_t changed = 0;
    EACH (history, histories)
        changed += (*history)->rows_added + (*history)->rows_removed;
    if (batch->view->preference == INCREMENTAL_ALWAYS ||
        changed * cost <= history_rows_read(batch->arena, batch->rows))
        return NULL;
    return cost == 1 ? "its input was rewritten" : "more than a quarter of its input changed";
}

static bool plan_fold(FlowBatch *batch, Histories histories, const char **obstacle, Error *err)
{
    ViewRefresh *view = batch->view;
    if (!(view->folded = parts_of(batch->binder, fold_input(view->fold), histories, err)))
        return false;
    *obstacle = parts_obstacle(view->folded, NULL);
    if (!*obstacle)
        *obstacle = why_costly(batch, histories, 1);
    if (!*obstacle && !fold_can_resume(view->fold))
        *obstacle = "it has no partial results yet";
    batch->result->strategy = STRATEGY_FOLD;
    return true;
}

static bool plan_incremental(FlowBatch *batch, Histories histories, const char **obstacle,
                             Error *err)
{
    Incremental *incremental = batch->view->incremental = incremental_new(batch, histories, err);
    if (!incremental)
        return false;
    bool removes = incremental_may_remove(incremental);
    *obstacle = incremental_obstacle(incremental);
    if (!*obstacle)
        *obstacle = why_costly(batch, histories, removes ? CHANGE_COST : 1);
    batch->result->strategy = removes ? STRATEGY_REPLACE_BY_KEY : STRATEGY_APPEND;
    batch->result->technique = incremental_technique(incremental);
    return true;
}

static bool reads_table(const Plan *plan, [[maybe_unused]] void *data)
{
    return plan->scan && !plan->scan->source && !plan->scan->rows &&
           !scan_reads_offsets(plan->scan);
}

bool view_choose(FlowBatch *batch, Error *err)
{
    const Flow *flow = batch->flow;
    if (!batch_check_only_flow(batch, err))
        return false;
    ViewRefresh *view = batch->view = NEW(batch->arena, ViewRefresh, 0);
    const char *afresh = why_afresh(batch), *unsteady = view_why_volatile(batch), *unfoldable;
    InputChanges inputs;
    if (!read_preference(flow, &view->preference, err) ||
        !inputs_compare(batch->inputs, batch->rows, !afresh, batch->state, &inputs, err))
        return false;
    if ((unsteady || inputs.is_unversioned) && cache_waker(flow->cache))
        waker_wake_at(cache_waker(flow->cache), g_get_monotonic_time() + G_TIME_SPAN_MINUTE);
    if (!afresh && !unsteady && !inputs.news)
        return batch_choose(batch, STRATEGY_SKIP, "its inputs are unchanged");
    if (!unsteady && plan_has(batch->rows, CALL_ROUTINE))
        unsteady = "it calls a Python function";
    bool never = view->preference == INCREMENTAL_NEVER;
    if (!unsteady && !never && plan_any(batch->rows, reads_table, NULL))
        view->fold = fold_new(batch, &unfoldable);

    const char *obstacles[] = { afresh, unsteady, inputs.obstacle, batch->gave_up,
                                never ? "lochan.incremental is never" : NULL },
               *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < G_N_ELEMENTS(obstacles); i++)
        obstacle = obstacles[i];
    if (!obstacle)
        obstacle = why_unknown(batch);
    if (!obstacle &&
        !(view->fold ? plan_fold : plan_incremental)(batch, inputs.tables, &obstacle, err))
        return false;
    if (!obstacle)
        return batch_choose(batch, batch->result->strategy, inputs.news);
    batch->result->technique = TECHNIQUE_USUAL;
    return batch_choose(batch, STRATEGY_RECOMPUTE, obstacle);
}

static Changes limits_of(const FlowBatch *batch)
{
    if (batch->view->preference == INCREMENTAL_ALWAYS)
        return (Changes){ batch->binder, .most_rows = INT64_MAX };
    int64_t input = history_rows_read(batch->arena, batch->rows);
    return (Changes){ batch->binder, .most_rows = MAX(input / CHANGE_COST, FEW_ROWS),
                      .fewest_searched = FEW_ROWS,
                      .most_stored_keys = delta_row_estimate(batch->target->files) / CHANGE_COST };
}

static bool write_fold(FlowBatch *batch, TableWrite *write, bool *overwrote, Error *err)
{
    const ViewRefresh *view = batch->view;
    Changes changes = limits_of(batch);
    Change change;
    if (!changes_of(&changes, view->folded, &change, err))
        return false;
    FoldChange signed_rows = { change_signed(batch->arena, change), change.removed != NULL,
                               view->folded->plan };
    return fold_change(view->fold, write, signed_rows, &batch->side_files, overwrote, err);
}

bool view_write(FlowBatch *batch, TableWrite *write, Error *err)
{
    const ViewRefresh *view = batch->view;
    if (batch->result->strategy == STRATEGY_RECOMPUTE) {
        batch->rejected_files.len = 0;
        return view->fold ? fold_load(view->fold, write, &batch->side_files, err)
                          : write_overwrite(write, batch->rows, err);
    }
    write_depends_on_table(write);
    if (!view->fold)
        return incremental_write(view->incremental, limits_of(batch), write, err);
    bool overwrote = false;
    if (!write_fold(batch, write, &overwrote, err))
        return false;
    if (overwrote && !plan_any(fold_input(view->fold), plan_is_observer, NULL))
        batch->rejected_files.len = 0;
    return true;
}
