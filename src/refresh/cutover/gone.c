/* Compares what flows' states say was read with what the folders and brokers hold now. */
#include "refresh/cutover/gone.h"

#include "base/json.h"
#include "catalog/paths.h"

#include "refresh/cdc/model.h"
#include "refresh/cdc/snapshot.h"
#include "refresh/cutover/adopt.h"
#include "refresh/input/kafka.h"
#include "refresh/rows.h"
#include "source/loaded.h"
#include "source/reread.h"

static bool count_files(Arena *arena, const Flow *flow, json_object *memory, Names *gone,
                        Error *err)
{
    const char *shown = json_string(memory, "shown_root");
    if (!shown)
        return true;
    g_auto(Error) no_volume = { 0 };
    const char *root =
        catalog_resolve_path(arena, flow->session->catalog, flow->session->conf, shown, &no_volume);
    if (error_is(&no_volume, "CATALOG_ERROR") || error_is(&no_volume, "IO_ERROR")) {
        error_move(err, &no_volume);
        return false;
    }
    LoadedCount count;
    if (!loaded_count_gone(flow->location, memory, root, &count, err))
        return false;
    if (count.gone)
        PUSH(arena, *gone,
             arena_printf(arena, "%d of the %d files that were loaded from %s %s gone", count.gone,
                          count.loaded, shown, count.gone == 1 ? "is" : "are"));
    return true;
}

bool gone_files(Arena *arena, const Flow *flow, json_object *state, Names *gone, Error *err)
{
    json_object *streams = json_member(state, "files"), *batches = json_member(state, "read_once");
    for (size_t i = 0; i < json_length(streams); i++)
        if (!count_files(arena, flow, json_member(json_object_array_get_idx(streams, i), "memory"),
                         gone, err))
            return false;
    for (size_t i = 0; i < json_length(batches); i++)
        if (!count_files(arena, flow, json_object_array_get_idx(batches, i), gone, err))
            return false;
    return true;
}

static bool starts_at_end(const Scan *scan, const json_object *state)
{
    if (scan->source)
        return file_source_skips_existing(scan->source) && json_member(state, "files");
    return name_equal(options_get(scan->options, "startingVersion") ?: "", "latest") &&
           json_member(json_member(state, "tables"), scan->name);
}

/* What the streams among the scans would not get if they started afresh. */
static bool gone_from_start(Arena *arena, const Flow *flow, Scans scans, json_object *state,
                            Names *gone, Error *err)
{
    EACH (scan, scans)
        if ((*scan)->streaming && starts_at_end(*scan, state))
            PUSH(arena, *gone,
                 arena_printf(arena, "its stream of %s passes over what is there when it starts",
                              (*scan)->name));
    return flow->checking || kafka_inputs_gone(arena, flow, scans, state, true, gone, err);
}

/* The versions that earlier snapshots gave are in no input. */
static bool find_closed_versions(Arena *arena, const Flow *flow, const DeltaSnapshot *table,
                                 Names *gone, Error *err)
{
    const CdcSpec *cdc = flow->cdc;
    if (!cdc || !cdc->snapshots || cdc->snapshots->next || cdc->scd_type != 2)
        return true;
    Binder *binder = binder_new(arena, flow->session);
    Plan *rows =
        bind_delta_scan(binder, &(Plan){ PLAN_TABLE }, flow->target, (DeltaSnapshot *)table, err);
    if (!rows || !plan_output(rows, CDC_END))
        return rows;
    int64_t closed =
        rows_count(binder, rows, CALL(arena, "isnotnull", expr_name(arena, CDC_END)), err);
    if (closed > 0)
        PUSH(arena, *gone, "its history comes from earlier snapshots");
    return closed >= 0;
}

/* One that fails its check has said so, and the files that it has loaded are still counted. */
static bool add_scans(Arena *arena, const Flow *flow, Scans *scans, Error *err)
{
    g_auto(Error) reported = { 0 };
    const FlowCheck *check = flow->query ? flow_check(arena, flow, NULL, &reported) : NULL;
    if (error_is(&reported, "IO_ERROR")) {
        error_move(err, &reported);
        return false;
    }
    if (check && check->rows)
        PUSH_ALL(arena, *scans, plan_scans(arena, check->rows));
    return true;
}

bool gone_from_table(Arena *arena, const Flow *flows, int count, const DeltaSnapshot *table,
                     bool asks_brokers, Names *gone, Error *err)
{
    Scans scans = { 0 };
    for (int i = 0; i < count; i++)
        if (!add_scans(arena, &flows[i], &scans, err))
            return false;
    Flow any = flows[0];
    any.checking = !asks_brokers;
    bool is_adopted = false;
    Names names = state_flows(arena, table);
    EACH (name, names) {
        const FlowState *state = state_load(arena, table, *name, err);
        /* A full refresh is the remedy for a state that is damaged or missing. */
        if (!state && !error_is(err, "FLOW_STATE_DAMAGED") && !error_is(err, "PATH_NOT_FOUND"))
            return false;
        error_clear(err);
        if (!state || !state->content)
            continue;
        is_adopted |= adopted_version(state->content) >= 0;
        if (!gone_files(arena, &any, state->content, gone, err) &&
            !error_is(err, "FLOW_STATE_DAMAGED"))
            return false;
        error_clear(err);
        if (!gone_from_start(arena, &any, scans, state->content, gone, err))
            return false;
    }
    if (is_adopted)
        PUSH(arena, *gone, "its first rows were adopted, and no flow made them");
    return find_closed_versions(arena, &any, table, gone, err);
}
