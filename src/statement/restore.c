/* statement/restore.c: RESTORE. That of a pipeline's table takes its flows back with its rows. */
#include "statement/table_change.h"

#include "delta/history.h"
#include "store/store.h"
#include "write/identity.h"
#include "write/record.h"
#include "write/state.h"

static bool is_whole(Arena *arena, const DeltaSnapshot *table, const FlowState *state)
{
    EACH (file, state->side_files)
        if (!store_exists(store_join(arena, table->location, *file)))
            return false;
    return true;
}

/* An empty one for a flow that had not run; NULL if it has been cleaned away. */
static const FlowState *state_then(Arena *arena, const DeltaSnapshot *then, const char *flow)
{
    if (names_find(state_flows(arena, then), flow) < 0)
        return NEW(arena, FlowState, .version = -1);
    g_auto(Error) cleaned = { 0 };
    const FlowState *state = state_load(arena, then, flow, &cleaned);
    return state && is_whole(arena, then, state) ? state : NULL;
}

/* Rows from before any flow are another engine's, which the flows would add again. */
static bool can_rewind(Arena *arena, const DeltaSnapshot *then)
{
    Names flows = state_flows(arena, then);
    EACH (flow, flows)
        if (!state_then(arena, then, *flow))
            return false;
    return flows.len;
}

static int64_t oldest_rewindable(const DeltaSnapshot *table)
{
    enum { MOST_TRIED = 100 };
    int64_t oldest = table->version;
    for (; oldest > MAX(table->version - MOST_TRIED, 0); oldest--) {
        g_autoptr(Arena) arena = arena_new();
        g_auto(Error) gone = { 0 };
        const DeltaSnapshot *then =
            delta_open_version(arena, table->duck, table->location, oldest - 1, &gone);
        if (!then || !can_rewind(arena, then))
            break;
    }
    return oldest;
}

static bool refuse(const Target *target, int64_t version, Error *err)
{
    fail(err, "TABLE_OWNED_BY_PIPELINE", NOWHERE,
         "cannot restore %s to version %" G_GINT64_FORMAT ": it belongs to the pipeline %s, and "
         "what its flows had read by then is no longer on record",
         target->label, version, target->entry->owner.name);
    return error_hint(err,
                      "It can go back as far as version %" G_GINT64_FORMAT ". Else reprocess the "
                      "wrong rows with `lochan backfill`, rebuild it with `lochan run "
                      "--full-refresh %s`, or copy the old rows out with VERSION AS OF.",
                      oldest_rewindable(target->table), target->label);
}

/* A write that has the flows' states as of the earlier version. */
static TableWrite *rewind_flows(Execution *run, const Target *target, const DeltaSnapshot *earlier,
                                Error *err)
{
    Arena *arena = run->arena;
    if (!hold_owners(run, target->entry, &(Names){ 0 }, err) ||
        (!can_rewind(arena, earlier) && !refuse(target, earlier->version, err)))
        return NULL;
    TableWrite *write = write_begin(arena, run->session, target->label, target->table, NULL, err);
    Names flows = state_flows(arena, target->table);
    for (int i = 0; write && i < flows.len; i++) {
        const FlowState *then = state_then(arena, earlier, flows.items[i]),
                        *now = state_then(arena, target->table, flows.items[i]);
        if (!then) {
            refuse(target, earlier->version, err);
            return NULL;
        }
        if ((!now || now->version != then->version) &&
            !state_save(write, flows.items[i], then->content, then->side_files, err))
            return NULL;
    }
    return write;
}

static void report_restore(Execution *run, DeltaTransaction *change, const DeltaSnapshot *earlier)
{
    Arena *arena = run->arena;
    change->parameters =
        VEC_OF(arena, Options, { "version", arena_number(arena, earlier->version) });
    change->metrics =
        VEC_OF(arena, Options,
               { "tableSizeAfterRestore", arena_number(arena, delta_total_size(earlier->files)) },
               { "numOfFilesAfterRestore", arena_number(arena, earlier->files.len) },
               { "numRemovedFiles", arena_number(arena, change->removes.len) },
               { "numRestoredFiles", arena_number(arena, change->adds.len) },
               { "removedFilesSize", arena_number(arena, delta_total_size(change->removes)) },
               { "restoredFilesSize", arena_number(arena, delta_total_size(change->adds)) });
    listing_begin(run, "table_size_after_restore BIGINT, num_of_files_after_restore BIGINT, "
                       "num_removed_files BIGINT, num_restored_files BIGINT, "
                       "removed_files_size BIGINT, restored_files_size BIGINT");
    Names values = { 0 };
    EACH (metric, change->metrics)
        PUSH(arena, values, metric->value);
    listing_add(run, values.items);
}

bool restore_table(Execution *run, const Target *target, Error *err)
{
    Arena *arena = run->arena;
    const Plan *rows = bind_query(run->binder, run->statement->query, err);
    if (!rows)
        return false;
    while (!rows->scan) /* a policy may read other tables */
        rows = rows->inputs.items[0];
    const DeltaSnapshot *earlier = rows->scan->snapshot;
    /* An identity value is never given out twice, even if its row is gone. */
    const Type *schema = identity_continue(arena, earlier->metadata.schema, target->schema);
    TableWrite *write = NULL;
    if (target->entry && target->entry->owner.name &&
        !(write = rewind_flows(run, target, earlier, err)))
        return false;
    DeltaTransaction *change =
        write ? write_transaction(write) : delta_begin(arena, target->table, "RESTORE");
    if (!delta_restore(change, earlier, schema, err))
        return false;
    report_restore(run, change, earlier);
    record_inputs(change, rows);
    if (write)
        return write_commit(write, "RESTORE", change->parameters, err) >= 0;
    record_author(change, run->session);
    return delta_commit(change, err);
}
