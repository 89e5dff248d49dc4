/* Asks refresh/cutover/gone.h about each streaming table that is to be rebuilt. */
#include "pipeline/guard.h"

#include "pipeline/resolve.h"
#include "refresh/cutover/gone.h"

/* The first flow empties the table, so one that fails after it would leave its rows out. */
static void find_failing_flows(Arena *arena, const Dataset *table, Names *gone)
{
    for (int i = 1; i < table->flows.len; i++) {
        const PipelineFlow *flow = table->flows.items[i];
        if (flow->error.code)
            PUSH(arena, *gone,
                 arena_printf(arena, "its flow %s cannot read its input: %s", flow->short_name,
                              flow->error.message));
    }
}

static bool find_losses(Arena *arena, Pipeline *pipeline, Dataset *table, bool asks_brokers,
                        GString *losses, Error *err)
{
    const DeltaSnapshot *stored = resolve_snapshot(pipeline, table, err);
    if (!stored || !stored->files.len)
        return stored;
    VEC(Flow) flows = { 0 };
    EACH (flow, table->flows)
        PUSH(arena, flows, resolve_flow(arena, pipeline, *flow));
    Names gone = { 0 };
    if (!gone_from_table(arena, flows.items, flows.len, stored, asks_brokers, &gone, err))
        return false;
    find_failing_flows(arena, table, &gone);
    for (int i = 0; i < gone.len; i++)
        if (names_find(gone, gone.items[i]) == i)
            g_string_append_printf(losses, "\n  `%s`: %s", table->shown_name, gone.items[i]);
    return true;
}

bool guard_full_refresh(Pipeline *pipeline, const Selection *selection, bool asks_brokers,
                        Error *err)
{
    if (selection->force)
        return true;
    g_autoptr(GString) losses = g_string_new(NULL);
    bool done = true;
    pipeline->checking = true;
    EACH (each, pipeline->datasets) {
        Dataset *table = *each;
        if (!done || !table->full_refresh || table->kind != ENTRY_STREAMING_TABLE || table->sink)
            continue;
        g_autoptr(Arena) arena = arena_new();
        done = find_losses(arena, pipeline, table, asks_brokers, losses, err);
    }
    pipeline->checking = false;
    if (!done || !losses->len)
        return done;
    fail(err, INPUT_IS_GONE, NOWHERE,
         "a full refresh would lose rows whose input cannot be read again:%s", losses->str);
    return error_hint(err, "Nothing was written. Put the input back, name only other tables in "
                           "--full-refresh, or add --force to give up those rows.");
}
