/* pipeline/upkeep.c: compaction, old key indexes, old events and dropped tables. */
#include "pipeline/upkeep.h"

#include "base/interval.h"
#include "catalog/dropped.h"
#include "catalog/pipelines.h"
#include "pipeline/resolve.h"
#include "store/store.h"
#include "write/compact.h"
#include "write/lookup.h"
#include "write/vacuum.h"

#define EVENT_RETENTION_SETTING "lochan.event_log.retention"

static const PipelineFlow *committed_flow(const Dataset *table)
{
    EACH (flow, table->flows)
        if ((*flow)->status == STATUS_COMPLETED && !table->sink)
            return *flow;
    return NULL;
}

void upkeep_table(Pipeline *pipeline, Dataset *table)
{
    const PipelineFlow *flow = committed_flow(table);
    if (!flow)
        return;
    g_autoptr(Arena) arena = arena_new();
    g_auto(Error) err = { 0 };
    g_mutex_unlock(&pipeline->lock);
    DeltaSnapshot *snapshot = resolve_snapshot(pipeline, table, &err);
    const Compacted *done = snapshot ? compact_automatically(arena, flow->query.session,
                                                             table->full_name, snapshot, &err)
                                     : NULL;
    g_mutex_lock(&pipeline->lock);
    if (!done)
        notice("%s was not compacted: %s", table->full_name, err.message);
    if (!done || done->removed.len)
        table->snapshot = NULL;
}

static bool forget_indexes(Pipeline *pipeline, Dataset *table, Error *err)
{
    if (!committed_flow(table) ||
        !store_exists(store_join(pipeline->arena, table->location, KEY_INDEX_FOLDER)))
        return true;
    const DeltaSnapshot *snapshot = resolve_snapshot(pipeline, table, err);
    return snapshot && vacuum_indexes(snapshot, err);
}

static bool forget_events(const Pipeline *pipeline, Error *err)
{
    const char *text = options_get(pipeline->session->conf, EVENT_RETENTION_SETTING);
    int64_t retention;
    if (!interval_parse_duration(text ?: "60 days", &retention, err))
        return error_prefix(err, "cannot read " EVENT_RETENTION_SETTING ": ");
    return catalog_trim_events(pipeline->session->catalog, pipeline->spec->id,
                               g_get_real_time() - MAX(retention, 0), err);
}

void upkeep_events(const Pipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    if (!forget_events(pipeline, &err))
        notice("old events were left in the event log: %s", err.message);
    if (!dropped_expire(pipeline->session->catalog, &err))
        notice("dropped tables were kept past their time: %s", err.message);
}

void upkeep_finish(Pipeline *pipeline)
{
    g_auto(Error) err = { 0 };
    EACH (table, pipeline->datasets)
        if (!forget_indexes(pipeline, *table, &err))
            notice("old key indexes of %s were left behind: %s", (*table)->full_name, err.message);
    upkeep_events(pipeline);
}
